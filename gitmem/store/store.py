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

from gitmem.errors import Refused, StoreError
from gitmem.model.record import StoreName
from gitmem.store import history, trees
from gitmem.store.command import Git, GitFailed
from gitmem.store.libgit2 import open_objects
from gitmem.store.objects import FILE_MODE, Objects, Signature, TreeEntry

BRANCH = "gitmem/main"
REF = f"refs/heads/{BRANCH}"

_WAIT_FOR_WRITERS_SECONDS = 120
_RETRY_SECONDS = 20
# git holds a ref's lock for milliseconds, so one this old was left by a crash.
_STALE_LOCK_SECONDS = 5


class Store:
    def __init__(self, name: StoreName, git_dir: Path) -> None:
        self.name = name
        self.git_dir = git_dir
        self.git = Git(git_dir, is_git_dir=True)

    @functools.cached_property
    def objects(self) -> Objects:
        return open_objects(self.git_dir)

    def tip(self) -> str | None:
        return self.objects.tip(REF) if self.git_dir.is_dir() else None

    def read(self, commit: str, path: str) -> bytes | None:
        entry = trees.entry_at(self.objects, commit, path)
        return self.objects.read_blobs([entry.oid])[0] if entry and entry.is_file else None

    def names_in(self, commit: str | None, folder: str) -> set[str]:
        entry = trees.entry_at(self.objects, commit, folder) if commit else None
        return set(self.objects.tree(entry.oid)) if entry and entry.is_folder else set()

    def birth(self, commit: str, path: str) -> tuple[str, datetime]:
        """Who first committed a file, and when."""
        added = history.commits(self.git, "--full-history", "--diff-filter=A", commit, "--", path)
        first = next(added, None) or next(history.commits(self.git, "-1", commit))
        return first.actor, first.time

    def adopt_fetched_branch(self) -> bool:
        """Start the local branch from a remote's, as a fresh clone needs."""
        pattern = f"refs/remotes/*/{BRANCH}"
        listed = self.git.text("for-each-ref", "--format=%(refname) %(objectname)", pattern)
        fetched = dict(line.split() for line in listed.splitlines())
        if fetched:
            commit = fetched.get(f"refs/remotes/origin/{BRANCH}") or next(iter(fetched.values()))
            self.advance(lambda tip: None if tip else commit, "start from the remote's branch")
        return bool(fetched)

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
        self, parents: Sequence[str], files: Mapping[str, bytes], by: Signature, message: str
    ) -> str:
        """Put files on the first parent's tree. The commit is on disk, but on no branch yet."""
        oids = self.objects.write_blobs(list(files.values()))
        entries = {path: TreeEntry(FILE_MODE, oid) for path, oid in zip(files, oids, strict=True)}
        tree = trees.with_files(self.objects, parents[0] if parents else None, entries)
        return self.objects.write_commit(tree, parents, by, message)

    def advance(self, build: Callable[[str | None], str | None], note: str) -> str | None:
        """Move the branch to the commit that `build` makes from its tip, or nowhere for None.

        The move is a compare-and-swap. If the branch moved meanwhile, `build` runs again.
        """
        with self._writing():
            deadline = time.monotonic() + _RETRY_SECONDS
            while time.monotonic() < deadline:
                tip = self.tip()
                commit = build(tip)
                if commit is None or self._publish(tip, commit, note):
                    return commit
                self._clear_stale_locks()
                time.sleep(random.uniform(0.01, 0.2))
        raise StoreError(
            f"{BRANCH} stayed locked or kept moving, so nothing was written; try again"
        )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Queue gitmem's own writers, so that few races are lost. A kernel lock dies with us."""
        try:
            (self.git_dir / "gitmem").mkdir(exist_ok=True)
            with FileLock(self.git_dir / "gitmem" / "writer", timeout=_WAIT_FOR_WRITERS_SECONDS):
                yield
        except Timeout:
            raise StoreError("another gitmem has been writing for minutes; try again") from None
        except OSError as error:
            raise StoreError(f"cannot write to {self.git_dir}: {error.strerror or error}") from None

    def _publish(self, old: str | None, new: str, note: str) -> bool:
        checkout = self.checkout() if old else None
        if checkout is None:
            return self.objects.swap_if_at(REF, old, new, f"gitmem: {note}")
        # Moving the ref under a checkout would make its next commit revert this one.
        try:
            options = ("--ff-only", "--quiet", "--no-autostash", "--no-verify-signatures")
            Git(checkout).raw("merge", *options, new)
        except GitFailed as error:
            if self.tip() != old or "File exists" in error.said:
                return False
            raise Refused(
                f"{BRANCH} is checked out at {checkout}, where unfinished changes are in the way; "
                "commit or discard them, then try again"
            ) from None
        return True

    def checkout(self) -> Path | None:
        """The work tree in which someone has the memory branch checked out."""
        heads = [self.git_dir / "HEAD", *self.git_dir.glob("worktrees/*/HEAD")]
        with suppress(
            OSError
        ):  # a glance at the files saves a process; reftable keeps no names there
            if not any(
                name in head.read_bytes() for head in heads for name in (b"gitmem", b".invalid")
            ):
                return None
        for block in self.git.text("worktree", "list", "--porcelain").split("\n\n"):
            first, *lines = block.split("\n")
            folder = Path(first.removeprefix("worktree "))
            if f"branch {REF}" in lines and folder.is_dir():
                # For a submodule git names the repository's folder, which knows its work tree.
                return Path(Git(folder).maybe("rev-parse", "--show-toplevel") or folder)
        return None

    def _clear_stale_locks(self) -> None:
        for lock in (self.git_dir / f"{REF}.lock", self.git_dir / "reftable" / "tables.list.lock"):
            with suppress(OSError):
                if abs(time.time() - lock.stat().st_mtime) > _STALE_LOCK_SECONDS:
                    lock.unlink()
