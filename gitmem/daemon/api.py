"""The part of the API that only the daemon uses: keeping a workspace open, and warm."""

import ctypes
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gitmem.capture import schedule
from gitmem.index import backlog, catalog, compared
from gitmem.index.ledger import ledger
from gitmem.index.models import entailment
from gitmem.index.models.embedder import MULTILINGUAL_MODEL, NO_MODEL, Embedder, ModelUnavailable
from gitmem.index.vectors import VectorCache
from gitmem.index.workspace import Workspace
from gitmem.memory import Memory, up_to_date
from gitmem.records.policy import DEFAULT_MODEL
from gitmem.store import history, timeouts
from gitmem.store.checkout import Checkout
from gitmem.store.folders import model_folder, personal_folder, user_store_folder
from gitmem.store.store import BRANCH
from gitmem.team.sync.run import remote_of
from gitmem.upkeep import jobs

# A hook may come at any moment, and waits for one such step.
_AT_A_TIME = 32


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


def give_back_memory() -> None:
    """glibc keeps what was freed until it is asked. Other systems have no such call."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


class WorkspaceCache:
    """One workspace for all the worktrees. It is opened anew if its settings or files change."""

    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._kept: Workspace | None = None
        self._depends_on: object = None
        self._files: dict[Path, int] = {}

    def repositories(self) -> list[Path]:
        return [self._repository, self._repository / "gitmem" / "private.git", user_store_folder()]

    def _files_were_replaced(self) -> bool:
        """The index may be deleted at any time."""
        names = (catalog.FILE_NAME, ledger.FILE_NAME)
        now = {
            path: inode
            for name in names
            if (inode := _inode(path := self._repository / "gitmem" / name))
        }
        before, self._files = self._files, now
        return not before.items() <= now.items()

    def workspace(self, checkout: Checkout, is_personal: bool) -> Workspace | None:
        repository = personal_folder() if is_personal else checkout.common_dir.resolve()
        if repository != self._repository:
            return None
        settings = (self._repository / "config").stat().st_mtime_ns
        depends_on = (user_store_folder(), model_folder(), os.environ.get("GITMEM_MODEL"), settings)
        if self._files_were_replaced() or self._kept is None or depends_on != self._depends_on:
            if self._kept:
                self._kept.close()
            self._kept = Workspace(checkout, None, is_personal=is_personal)
            self._depends_on = depends_on
        self._kept.checkout = checkout
        return self._kept


@dataclass(frozen=True)
class SyncState:
    """What the daemon has to do about the remote, as of `commit`."""

    model: str
    syncs: bool
    fetch_minutes: int
    must_push: bool
    commit: str | None


class DaemonMemory(Memory):
    def __init__(self, repository: Path) -> None:
        super().__init__(repository)
        self._place.is_personal = repository == personal_folder()

    @staticmethod
    def load_model(name: str | None) -> None:
        """Raises `ModelUnavailable`. The daemon downloads nothing."""
        Embedder(name or DEFAULT_MODEL).load(download=False)
        give_back_memory()

    def release_model(self) -> None:
        self._workspace.vectors.embedder.release()
        if self._workspace.wants_multilingual:
            self._workspace.second_vectors.embedder.release()
        entailment.release()
        give_back_memory()

    def _caches(self) -> list[VectorCache]:
        """Those of the models that are switched on, and at hand."""
        workspace = self._workspace
        workspace.corpus.refresh()
        workspace.choose_models(workspace.corpus)
        has_second = workspace.wants_multilingual and backlog.is_downloaded(MULTILINGUAL_MODEL)
        caches = [workspace.vectors, *([workspace.second_vectors] if has_second else [])]
        return [cache for cache in caches if cache.embedder.name != NO_MODEL]

    @up_to_date
    def embed_some(self) -> Literal["more", "done", "left", "unloaded"]:
        """A large backlog is left to a process of its own, so that it holds up no request.
        "unloaded" means that the multilingual model has to be loaded first."""
        workspace = self._workspace
        with timeouts.in_hook(), workspace.catalog.steady():
            for cache in self._caches():
                try:
                    cache.embedder.load()
                    if workspace.corpus.lacks_more_than(backlog.AT_ONCE, cache, ahead=True):
                        backlog.start(workspace)
                        if backlog.is_being_worked_on(workspace):
                            return "left"
                    if not workspace.corpus.embed_more(cache, workspace.progress, _AT_A_TIME):
                        return "more"
                except ModelUnavailable:
                    if cache.is_second:
                        return "unloaded"
        return "done"

    @up_to_date
    def is_far_behind(self) -> bool:
        with self._workspace.catalog.steady():
            lacks = self._workspace.corpus.lacks_more_than
            return any(lacks(backlog.AT_ONCE, cache) for cache in self._caches())

    @up_to_date
    def due_jobs(self) -> dict[str, str]:
        """Each with a name for its cause, so that a failure is not tried again at once."""
        if self._workspace.is_personal:
            return {}
        due: dict[str, str] = {job: job for job, _ in jobs.due(self._workspace, self._now())}
        for first in () if due else compared.waiting(self._workspace.catalog, 1):
            due["compare"] = f"compare {first.id} {hash(first.text)}"
        timeline, store = self._workspace.timeline, self._workspace.stores["project"]
        if not due and timeline.is_far_behind(store):  # every job reads the history first
            due["compare"] = f"history after {timeline.read_through(store)}"
        return due

    def due_to_be_read(self) -> list[tuple[str, str]]:
        return schedule.due(self._workspace, self._now())

    def _has_unshared_failure(self, tip: str, theirs: str | None) -> bool:
        store = self._workspace.stores["project"]
        unshared = history.commits(
            store.git,
            "--grep=^Gitmem-Outcome: bad$",
            "--grep=^Gitmem-Op: check$",
            "-1",
            tip,
            *([f"^{theirs}"] if theirs else []),
        )
        return any(unshared)

    @up_to_date
    def sync_state(self) -> SyncState:
        workspace = self._workspace
        store, policy = workspace.stores["project"], workspace.policy
        model, tip = workspace.vectors.embedder.name, store.tip() or ""
        remote = remote_of(workspace, store, None)
        if not (remote and remote.is_turned_on):
            return SyncState(model, False, 0, False, tip)
        theirs = store.objects.tip(remote.tracking(BRANCH))
        is_ahead = not (theirs and history.is_ancestor(store.git, tip, theirs))
        must_push = is_ahead and (
            policy.sync_push_everything or self._has_unshared_failure(tip, theirs)
        )
        return SyncState(model, True, policy.sync_every_minutes, must_push, tip)
