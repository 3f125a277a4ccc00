"""What every method of the API stands on: the open repository, the caller, and one lock."""

import errno
import functools
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from gitmem import patience
from gitmem.caller import Caller, current_actor, current_session, current_time
from gitmem.errors import StoreError
from gitmem.follow import looking
from gitmem.index.database import is_damaged, is_full
from gitmem.index.progress import Progress
from gitmem.learn import suspecting
from gitmem.model.actor import parse_actor
from gitmem.model.dates import parse_time
from gitmem.store import disk
from gitmem.store.code import discover
from gitmem.store.store import BRANCH
from gitmem.team import hooks, sync
from gitmem.workspace import Workspace

_FETCHED = f"refs/remotes/*/{BRANCH}"

_P = ParamSpec("_P")
_R = TypeVar("_R")
_H = TypeVar("_H", bound="Handle")

AnyPath = str | os.PathLike[str]

# The daemon sets this, to hand out the workspace that it keeps warm.
keeper: ContextVar[Callable[[Path | None], Workspace | None] | None] = ContextVar(
    "keeper", default=None
)


def several(value: AnyPath | Sequence[AnyPath]) -> Sequence[str]:
    return [os.fspath(one) for one in ([value] if isinstance(value, str | os.PathLike) else value)]


class Handle:
    def __init__(
        self,
        path: AnyPath | None = None,
        *,
        actor: str | None = None,
        session: str | None = None,
        clock: Callable[[], datetime] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Open the repository around `path`, or around the current folder.

        `actor` is `human:NAME` or `agent:NAME`, and `session` names the conversation. They and
        `clock` default to what the environment says. `progress(task, done, total)` follows
        long work.
        """
        start = None if path is None else Path(path)
        kept = keep(start) if (keep := keeper.get()) else None
        self._workspace = kept or Workspace(discover(start), progress)
        self._is_borrowed = kept is not None
        self._actor = parse_actor(actor) if actor else None
        self._session = session
        self._clock = clock or current_time
        self._lock = threading.RLock()
        self._has_mended_hooks = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the index files."""
        with self._lock:
            if not self._is_borrowed:
                self._workspace.close()

    def _now(self) -> datetime:
        return parse_time(self._clock())

    def _caller(self) -> Caller:
        actor = self._actor or current_actor(self._workspace.checkout)
        return Caller(actor, self._now(), self._session or current_session())

    def _leave_enclosing_project(self) -> None:
        """From here on, work on the submodule or nested clone itself."""
        if inner := self._workspace.checkout.inner:
            progress = self._workspace.progress if self._workspace.shows_progress else None
            self.close()
            self._workspace, self._is_borrowed = Workspace(inner, progress), False

    def _catch_up(self) -> None:
        if not self._has_mended_hooks:
            self._has_mended_hooks = True
            hooks.mend(self._workspace.checkout)
        self._workspace.follow_free_space()
        project = self._workspace.stores["project"]
        # A hook never waits for the network.
        if project.tip() is None and (not patience.is_hurried() or project.refs(_FETCHED)):
            sync.find_teams_memory(self._workspace)
        if project.is_waiting():
            sync.land_waiting_writes(self._workspace, self._caller())
        self._workspace.catch_up()
        looking.look(self._workspace, self._now)
        suspecting.tell_the_gate(self._workspace)

    def _healing(self, work: Callable[[], _R]) -> _R:
        """Damage that outlasts a new index is in the ledger. What was committed is not redone."""
        workspace = self._workspace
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
                        "the change was committed, and then the index proved damaged and was "
                        "discarded; `gitmem log` shows what was done"
                    ) from None
        return work()


def up_to_date(
    method: Callable[Concatenate[_H, _P], _R],
) -> Callable[Concatenate[_H, _P], _R]:
    """Run on an index that is level with the branches. A damaged one is rebuilt from git."""

    @functools.wraps(method)
    def wrapper(self: _H, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        def attempt() -> _R:
            self._catch_up()
            return method(self, *args, **kwargs)

        with self._lock:
            try:
                return self._healing(attempt)
            except sqlite3.Error as error:
                cause = disk.IS_FULL if is_full(error) else error
                raise StoreError(f"the index in {self._workspace.folder} failed: {cause}") from None
            except OSError as error:
                if error.errno in (errno.EROFS, errno.ENOSPC):
                    raise disk.cannot_write(
                        error.filename or self._workspace.folder, error
                    ) from None
                raise StoreError(
                    f"{error.filename or 'a file'}: {error.strerror or error}"
                ) from None

    return wrapper
