"""Read a hook's input, and log its failure. This must work even when the index does not."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.agents import protocol
from gitmem.index.ledger import activity
from gitmem.index.request import current_time
from gitmem.records.errors import InvalidInput


def event_in(data: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        text = data.decode(json.detect_encoding(data), "replace")
        if isinstance(event := json.loads(text, strict=False), dict):
            return event
    raise InvalidInput("its input was not a JSON object of at most 16 MB")


def note_failure(repository: str | None, data: bytes, cause: str) -> None:
    if repository is None:
        return
    event: dict[str, Any] = {}
    with suppress(InvalidInput):
        event = event_in(data)
    name, session = str(event.get("hook_event_name") or ""), protocol.session_of(event)
    hook = f"the {name} hook" if name else "a hook"
    folder, now = Path(repository, "gitmem"), current_time()
    detail = f"{hook} failed, so the agent went on without memory: {cause}"
    activity.note(folder, now, "hook", detail, ok=False, session=session)
    if protocol.STEPS.get(name) == "compacting":
        activity.note(folder, now, "checkpoint", f"failed: {cause}", ok=False, session=session)
