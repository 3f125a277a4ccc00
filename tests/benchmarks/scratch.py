"""A throwaway repository for a benchmark, filled through the public API."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import gitmem


@contextmanager
def memory_in(folder):
    """Opens the repository in `folder`, which also holds the user store and gitmem's own data."""
    os.environ["GITMEM_USER_STORE"] = str(Path(folder, "user.git"))
    os.environ["GITMEM_DATA_DIR"] = str(Path(folder, "data"))
    with gitmem.Memory(folder, actor="human:benchmark") as memory:
        yield memory


@contextmanager
def imported_into(folder, files):
    """`files` maps a path in the new repository to its text. All of them are imported."""
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, encoding="utf-8")
    with memory_in(folder) as memory:
        memory.init()
        imported = memory.import_files([Path(folder, name) for name in files])
        # The copies of real files lack some of the files that they name by `@`.
        assert all("not followed" in one.message for one in imported.problems), imported.problems
        assert not memory.status().model_problem or os.environ.get("GITMEM_MODEL") == "none"
        yield memory


@contextmanager
def memory_of_files(files):
    with tempfile.TemporaryDirectory() as folder, imported_into(folder, files) as memory:
        yield memory


def memory_of(records):
    return memory_of_files({"records.jsonl": "".join(json.dumps(r) + "\n" for r in records)})
