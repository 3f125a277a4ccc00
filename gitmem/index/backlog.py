"""Many memories without a vector, as in a fresh clone. A read does not wait for them.

One process computes them and then ends, so that they arrive with or without a daemon. A write does
wait, since it could otherwise miss a conflict.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gitmem import channel
from gitmem.index import database
from gitmem.index.models.embedder import MODEL, MULTILINGUAL, NO_MODEL
from gitmem.index.vectors import VectorCache
from gitmem.index.workspace import Workspace
from gitmem.records.actor import GITMEM
from gitmem.store import timeouts
from gitmem.store.folders import model_folder

# This many take about a second, and a read computes them itself.
AT_ONCE = 200
COMING = "vectors are being computed in the background"
_STEP = 128
# The process has this long to take its lock.
_STARTING_SECONDS = 30
_RETRY_SECONDS = 600


def is_downloaded(name: str) -> bool:
    """This can tell only for gitmem's own models."""
    own = [model for model in (MODEL, MULTILINGUAL) if model.name == name]
    return any(all((m.folder(model_folder()) / file).exists() for file in m.files) for m in own)


def _lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.folder / "embedding")


def _unfinished(workspace: Workspace) -> Path:
    """This file is there from the start of the process until it succeeds."""
    return workspace.folder / "embedding-started"


def _age(workspace: Workspace) -> float | None:
    with suppress(OSError):
        return abs(time.time() - _unfinished(workspace).stat().st_mtime)
    return None


def is_being_worked_on(workspace: Workspace) -> bool:
    if (age := _age(workspace)) is None:
        return False
    try:
        with _lock(workspace).acquire(blocking=False):
            return age < _STARTING_SECONDS
    except OSError as error:
        return isinstance(error, Timeout)


def may_start(workspace: Workspace) -> bool:
    """Nothing outlives a CI job, and nothing that is computed in a sandbox can be saved."""
    return not os.environ.get("CI") and database.is_saved(workspace.vectors.db)


def start(workspace: Workspace) -> None:
    """Start the process, unless it runs or has lately failed."""
    age = _age(workspace)
    is_due = age is None or (age > _RETRY_SECONDS and not is_being_worked_on(workspace))
    if not (is_due and may_start(workspace)):
        return
    with suppress(OSError):
        _unfinished(workspace).touch()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gitmem", "run", "embed"],
            cwd=workspace.checkout.start,
            env=os.environ | {"GITMEM_ACTOR": GITMEM},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=process.wait, daemon=True).start()


def is_large(workspace: Workspace, cache: VectorCache) -> bool:
    """Call this with the corpus refreshed. What a program wrote itself is no backlog, since it
    expects to find that."""
    own_writes = workspace.moves - workspace.moves_when_embedded
    if workspace.corpus.lacks_more_than(AT_ONCE + own_writes, cache):
        return True
    workspace.moves_when_embedded += own_writes
    return False


def is_left_for_later(workspace: Workspace, cache: VectorCache) -> bool:
    """Whether a read should go without these vectors, because they are on their way.

    Raises `ModelUnavailable`.
    """
    if cache.embedder.name == NO_MODEL or not is_large(workspace, cache):
        return False
    if timeouts.is_in_hook():
        # A hook starts no download, and has no use for vectors without a daemon.
        if is_downloaded(cache.embedder.name) and not channel.is_switched_off():
            start(workspace)
    elif _age(workspace) is None:
        start(workspace)
    elif not is_being_worked_on(workspace):
        # The process died, as it does in a sandbox that ends whatever a command has started.
        workspace.corpus.embed_more(cache, workspace.progress)
        with suppress(OSError):
            _unfinished(workspace).unlink()
    return is_being_worked_on(workspace)


@contextmanager
def working(workspace: Workspace) -> Iterator[None]:
    """Wait for any other process that does this work, and then be the one."""
    if not database.is_saved(workspace.vectors.db):
        yield
        return
    with _lock(workspace):
        _unfinished(workspace).touch()
        # From now on, only the lock shows that this process is alive.
        os.utime(_unfinished(workspace), (time.time() - _STARTING_SECONDS,) * 2)
        yield
        _unfinished(workspace).unlink(missing_ok=True)


def work_off(workspace: Workspace, cache: VectorCache) -> int:
    """Save every missing vector, and return how many there were. Raises `ModelUnavailable`.

    It begins with the newest. A write begins with the oldest, so the two share the work.
    """
    corpus = workspace.corpus
    with workspace.catalog.steady():
        corpus.refresh()
        numbers = corpus.rows["n"][corpus.unembedded(cache)][::-1]
    for done in range(0, len(numbers), _STEP):
        if workspace.folder.is_dir():
            workspace.catch_up()  # so that nothing is saved of a memory that was purged meanwhile
        if not workspace.folder.is_dir() or corpus is not workspace.corpus:
            return done  # gitmem was uninstalled, or another model was chosen
        with workspace.catalog.steady():
            corpus.refresh()
            corpus.save_vectors(numbers[done : done + _STEP], cache)
        workspace.progress("Embedding", min(done + _STEP, len(numbers)), len(numbers))
    return len(numbers)
