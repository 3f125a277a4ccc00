"""One store: the branch `gitmem/main` of some repository. One class serves all three."""

import functools
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from gitmem.records import codec
from gitmem.records.errors import StoreError
from gitmem.records.record import Record, StoreName
from gitmem.store import git, history, last_tip, refs, timeouts
from gitmem.store.folders import cannot_write
from gitmem.store.git import Git, GitFailed
from gitmem.store.libgit2 import open_objects
from gitmem.store.objects import FILE_MODE, Objects, Signature, TreeEntry


def _contains(file: Path, *words: bytes) -> bool:
    with suppress(OSError):
        content = file.read_bytes()
        return any(word in content for word in words)
    return False


def _git_dirs(common_dir: Path) -> list[Path]:
    return [common_dir, *common_dir.glob("worktrees/*")]


def is_being_rebased(common_dir: Path, ref: str) -> bool:
    """Its checkout is detached meanwhile, and an abort would put the branch back."""
    names = (
        folder / kind / "head-name"
        for folder in _git_dirs(common_dir)
        for kind in ("rebase-merge", "rebase-apply")
    )
    return any(_contains(name, ref.encode()) for name in names)


def work_tree_on(common_dir: Path, ref: str) -> Path | None:
    # A glance at the files saves a process. Reftable keeps no names there.
    if not any(
        _contains(folder / "HEAD", ref.encode(), b".invalid") for folder in _git_dirs(common_dir)
    ):
        return None
    for block in (
        Git(common_dir, is_git_dir=True).text("worktree", "list", "--porcelain").split("\n\n")
    ):
        first, *lines = block.split("\n")
        folder = Path(first.removeprefix("worktree "))
        if f"branch {ref}" in lines and folder.is_dir():
            # For a submodule git names the repository's folder, which knows its work tree.
            return Path(Git(folder).maybe("rev-parse", "--show-toplevel") or folder)
    return None


def fast_forward(work_tree: Path, commit: str) -> bool:
    """git keeps unrelated edits, and refuses if any overlap."""
    try:
        Git(work_tree).raw(
            "merge", "--ff-only", "--quiet", "--no-autostash", "--no-verify-signatures", commit
        )
    except GitFailed:
        return False
    return True


BRANCH = "gitmem/main"
REF = f"refs/heads/{BRANCH}"
# Writes wait here while the branch is checked out with overlapping edits. Reads see them.
_PENDING = "refs/gitmem/pending"

_RETRY_SECONDS = 20
_MOST_FILES_SYNCED_SINGLY = 32


class Store:
    def __init__(self, name: StoreName, git_dir: Path) -> None:
        self.name = name
        self.git_dir = git_dir
        self.git = Git(git_dir, is_git_dir=True)
        self.moves = 0  # how often this object has advanced the branch

    @functools.cached_property
    def _lock(self) -> FileLock:
        return FileLock(self.git_dir / "gitmem" / "writer")

    @functools.cached_property
    def objects(self) -> Objects:
        return open_objects(self.git_dir)

    def reopen(self) -> None:
        """Forget what is cached of the objects, after some were deleted."""
        self.__dict__.pop("objects", None)

    def tip(self) -> str | None:
        """The newest state: the branch, or the writes that wait to get onto it."""
        if not self.git_dir.is_dir():
            return None
        return self.objects.tip_if_any(_PENDING) or self.objects.tip(REF)

    def read(self, commit: str, path: str) -> bytes | None:
        entry = history.entry_at(self.objects, commit, path)
        return self.objects.read_blobs([entry.oid])[0] if entry and entry.is_file else None

    def names_in(self, commit: str | None, folder: str) -> set[str]:
        entry = history.entry_at(self.objects, commit, folder) if commit else None
        return set(self.objects.tree(entry.oid)) if entry and entry.is_folder else set()

    def birth(self, commit: str, path: str) -> tuple[str, datetime]:
        """Who first committed a file, and when."""
        added = history.commits(self.git, "--full-history", "--diff-filter=A", commit, "--", path)
        first = next(added, None) or next(history.commits(self.git, "-1", commit))
        return first.actor, first.time

    def parse(self, data: bytes, commit: str, path: str) -> Record:
        return codec.parse(data, path, functools.partial(self.birth, commit, path))

    def refs(self, *patterns: str) -> dict[str, str]:
        return {name: oid for name, (oid, _) in refs.listed(self.git_dir, *patterns).items()}

    def create_repository(self) -> None:
        """Make the bare repository, whole or not at all. Only its owner can read it."""
        if self.git_dir.is_dir():
            return
        self.git_dir.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self.git_dir.parent, prefix="new-"))
        try:
            Git(draft).raw("init", "--bare", "--quiet", "--template=", "--initial-branch", BRANCH)
            Git(draft, is_git_dir=True).raw("config", "core.logAllRefUpdates", "true")
            draft.rename(self.git_dir)
        except OSError:
            if not self.git_dir.is_dir():  # else another process was first
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def write_commit(
        self, parents: Sequence[str], files: Mapping[str, bytes | None], by: Signature, message: str
    ) -> str:
        """Put files on the first parent's tree. The commit is on disk, but on no branch yet."""
        written = {path: data for path, data in files.items() if data is not None}
        if len(written) > _MOST_FILES_SYNCED_SINGLY:
            tree = self.objects.write_many_files(parents[0] if parents else None, files)
            return self.objects.write_commit(tree, parents, by, message)
        oids = self.objects.write_blobs(list(written.values()))
        entries: dict[str, TreeEntry | None] = dict.fromkeys(files)
        entries |= {
            path: TreeEntry(FILE_MODE, oid) for path, oid in zip(written, oids, strict=True)
        }
        tree = history.with_files(self.objects, parents[0] if parents else None, entries)
        return self.objects.write_commit(tree, parents, by, message)

    def attempts(self) -> Iterator[str | None]:
        """The branch's tip, again after each lost race, until the time is up. Needs `writing`."""
        deadline = time.monotonic() + _RETRY_SECONDS
        while time.monotonic() < deadline:
            tip = self.tip()
            last_tip.follow(self, tip)
            yield tip
            self._clear_stale_locks()
            time.sleep(random.uniform(0.01, 0.2))
        raise StoreError(
            f"{BRANCH} stayed locked or kept moving, so nothing was written", "try again"
        )

    def move(self, tip: str | None, commit: str, note: str) -> bool:
        """Compare and swap. False if the branch is no longer at `tip`."""
        if not self._publish(tip, commit, note):
            return False
        self.moves += 1
        last_tip.note(self, commit)
        return True

    def advance(self, build: Callable[[str | None], str | None], note: str) -> str | None:
        """Move the branch to what `build` makes from its tip, such as a merge. None stays put."""
        with self.writing():
            for tip in self.attempts():
                if (commit := build(tip)) is None or self.move(tip, commit, note):
                    break
        return commit

    def recreate(self, commit: str) -> bool:
        """Put a deleted branch back. False where it is there."""
        with self.writing():
            self._clear_stale_locks()
            return self.objects.swap_if_at(REF, None, commit, "gitmem: restore")

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[None]:
        """Queue gitmem's own writers, so that few races are lost. A kernel lock dies with us."""
        try:
            (self.git_dir / "gitmem").mkdir(exist_ok=True)
            with self._lock.acquire(timeout=timeouts.lock_seconds() if wait else 0):
                yield
        except Timeout:
            raise StoreError("another gitmem is still writing", "try again") from None
        except OSError as error:
            raise cannot_write(self.git_dir, error) from None

    def _move_branch(self, old: str | None, new: str, note: str) -> bool | None:
        """None where someone's unfinished work in a checkout of the branch is in the way."""
        if is_being_rebased(self.git_dir, REF):
            return None
        work_tree = work_tree_on(self.git_dir, REF) if old else None
        if work_tree is None:
            return self.objects.swap_if_at(REF, old, new, f"gitmem: {note}")
        if fast_forward(work_tree, new):
            return True
        return None if self.objects.tip(REF) == old else False

    def _publish(self, old: str | None, new: str, note: str) -> bool:
        if self.is_waiting():
            return self.objects.swap_if_at(_PENDING, old, new, note)
        moved = self._move_branch(old, new, note)
        return self.objects.swap_if_at(_PENDING, None, new, note) if moved is None else moved

    def is_waiting(self) -> bool:
        return self.git_dir.is_dir() and self.objects.tip_if_any(_PENDING) is not None

    def land_waiting(self, merge: Callable[[str, str], str]) -> None:
        """Bring waiting writes onto the branch. `merge` joins them with hand-made commits."""
        with self.writing():
            pending, branch = self.objects.tip_if_any(_PENDING), self.objects.tip(REF)
            if pending and branch and not history.is_ancestor(self.git, branch, pending):
                joined = merge(branch, pending)
                pending = (
                    joined if self.objects.swap_if_at(_PENDING, pending, joined, "merge") else None
                )
            if pending and self._move_branch(branch, pending, "writes that waited"):
                self.git.raw("update-ref", "-d", _PENDING, pending)

    def _clear_stale_locks(self) -> None:
        for name in (REF, _PENDING, git.REFTABLE):
            git.remove_if_stale(self.git_dir / f"{name}.lock")
