"""The small models that run on this machine. gitmem must also work without them."""

import os

# Both libraries report to their makers unless told before they are imported. ONNX Runtime's own
# call for this comes too late: by then it has stored a device id and queued an event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
