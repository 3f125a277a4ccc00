"""Run a call so that a damaged index or a full disk gives a rebuild or one clear error."""

import errno
import sqlite3
from collections.abc import Callable
from typing import TypeVar

from gitmem.index.database import is_damaged, is_full
from gitmem.index.workspace import Workspace
from gitmem.records.errors import StoreError
from gitmem.store import folders

_R = TypeVar("_R")


def _with_rebuilds(workspace: Workspace, work: Callable[[], _R]) -> _R:
    """On SQLite corruption, rebuild the index and retry, then the ledger too. Never retry after a
    commit."""
    for with_ledger in (False, True):
        moves = workspace.moves
        try:
            return work()
        except sqlite3.Error as error:
            if not is_damaged(error):
                raise
            workspace.discard_index(with_ledger=with_ledger)
            if workspace.moves != moves:
                raise StoreError(
                    "the change was committed, and then the index proved damaged and was discarded",
                    "`gitmem log` shows what was done",
                ) from None
    return work()


def with_recovery(workspace: Workspace, work: Callable[[], _R]) -> _R:
    try:
        return _with_rebuilds(workspace, work)
    except sqlite3.Error as error:
        cause = folders.IS_FULL if is_full(error) else error
        raise StoreError(f"the index in {workspace.folder} failed: {cause}") from None
    except OSError as error:
        if error.errno in (errno.EROFS, errno.ENOSPC):
            raise folders.cannot_write(error.filename or workspace.folder, error) from None
        raise StoreError(f"{error.filename or 'a file'}: {error.strerror or error}") from None
