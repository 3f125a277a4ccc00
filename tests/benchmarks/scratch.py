"""A throwaway repository for a benchmark, filled through the public API."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import gitmem


@contextmanager
def memory_of(records):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GITMEM_USER_STORE"] = str(Path(folder, "user.git"))
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        file = Path(folder, "records.jsonl")
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        with gitmem.Memory(folder, actor="human:benchmark") as memory:
            memory.init()
            imported = memory.import_files(file)
            assert not imported.problems and not imported.notices, imported.to_json()["problems"]
            yield memory
