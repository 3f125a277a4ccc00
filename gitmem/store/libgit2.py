"""The same objects and refs through pygit2, which saves a process for each step of a write."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pygit2
from pygit2.enums import FileMode, RepositoryOpenFlag

from gitmem.store.objects import Objects, Signature, TreeEntry

# Above this many blobs, one pack is quicker than syncing each to disk.
_LOOSE_LIMIT = 32
_USUAL_ENTRY = re.compile(rb"(?:100644|40000) [^\0]+\0.{20}", re.DOTALL)
FAILURES = (pygit2.GitError, OSError, KeyError, ValueError)


@functools.lru_cache(maxsize=4096)
def _usual_entry(raw: bytes) -> tuple[str, TreeEntry]:
    mode, _, name = raw[:-21].partition(b" ")
    return name.decode(), TreeEntry(int(mode, 8), raw[-20:].hex())


@functools.lru_cache(maxsize=32)
def _usual_tree(raw: bytes) -> Mapping[str, TreeEntry] | None:
    """None if it has anything but plain files and folders. A folder's versions share nearly all
    their entries, so this is many times quicker than asking pygit2 for each."""
    entries = _USUAL_ENTRY.findall(raw)
    return dict(map(_usual_entry, entries)) if sum(map(len, entries)) == len(raw) else None


def open_repository(git_dir: Path) -> pygit2.Repository:
    """Raises one of `FAILURES` where libgit2 refuses this kind of repository."""
    return pygit2.Repository(str(git_dir), RepositoryOpenFlag.NO_SEARCH)


class Libgit2Objects(Objects):
    """Where libgit2 fails, git tries: it can fetch a missing object, or name the cause."""

    def __init__(self, git_dir: Path) -> None:
        super().__init__(git_dir)
        pygit2.settings.enable_fsync_gitdir(True)
        self._repo = open_repository(git_dir)

    def tip(self, ref: str) -> str | None:
        try:
            return str(self._repo.references[ref].resolve().target)
        except FAILURES:  # a ref can also be missed while `git pack-refs` moves it
            return super().tip(ref)

    def tip_if_any(self, ref: str) -> str | None:
        return self.tip(ref) if ref in self._repo.references else None

    def has_commit(self, oid: str) -> bool:
        return bool(re.fullmatch("[0-9a-f]{40}", oid)) and oid in self._repo

    def tree(self, oid: str) -> Mapping[str, TreeEntry]:
        try:
            tree = self._repo[oid].peel(pygit2.Tree)
            if (usual := _usual_tree(tree.read_raw())) is not None:
                return usual
            return {str(entry.name): TreeEntry(entry.filemode, str(entry.id)) for entry in tree}
        except FAILURES:
            return super().tree(oid)

    def read_blobs(self, oids: Sequence[str]) -> list[bytes]:
        try:
            return [self._repo[oid].read_raw() for oid in oids]
        except FAILURES:
            return super().read_blobs(oids)

    def sizes(self, oids: Sequence[str]) -> dict[str, int]:
        try:
            return {oid: self._repo.odb.read_header(oid)[1] for oid in oids}
        except (*FAILURES, AttributeError):  # an older pygit2 cannot read a header alone
            return super().sizes(oids)

    def write_blobs(self, blobs: Sequence[bytes]) -> list[str]:
        try:
            if len(blobs) <= _LOOSE_LIMIT:
                return [str(self._repo.create_blob(blob)) for blob in blobs]
        except FAILURES:
            pass
        return super().write_blobs(blobs)

    def write_tree(self, base: str | None, changes: Mapping[str, TreeEntry | None]) -> str:
        try:
            repo = self._repo
            builder = repo.TreeBuilder(repo[base].peel(pygit2.Tree)) if base else repo.TreeBuilder()
            for name, entry in changes.items():
                if entry:
                    builder.insert(name, entry.oid, FileMode(entry.mode))
                elif builder.get(name) is not None:
                    builder.remove(name)
            return str(builder.write())
        except FAILURES:
            return super().write_tree(base, changes)

    def write_commit(self, tree: str, parents: Sequence[str], by: Signature, message: str) -> str:
        if by.sign and self._can_sign:  # libgit2 cannot
            return super().write_commit(tree, parents, by, message)
        try:
            author = pygit2.Signature(*by.author, int(by.time.timestamp()), 0)
            committer = pygit2.Signature(*by.committer, int(by.time.timestamp()), 0)
            oid = self._repo.create_commit(None, author, committer, message, tree, list(parents))
            if oid in self._repo:  # libgit2 returns the id even where it could not write
                return str(oid)
        except FAILURES:
            pass
        return super().write_commit(tree, parents, by, message)

    def set_with_reflog(self, ref: str, oid: str) -> None:
        try:
            # Without this setting, libgit2 adds nothing even to a reflog that exists.
            if self._repo.config.get_bool("core.logAllRefUpdates"):
                pygit2.RefdbFsBackend(self._repo).ensure_log(ref)
                self._repo.references.create(ref, oid, force=True)
                return
        except FAILURES:
            pass
        super().set_with_reflog(ref, oid)

    def swap_if_at(self, ref: str, old: str | None, new: str, note: str) -> bool:
        try:
            # set_target compares with the value that this reference object was read at.
            reference = self._repo.references[ref]
            if str(reference.target) != old:
                return False
            reference.set_target(new, note)
        except FAILURES:
            return self.tip(ref) == new or super().swap_if_at(ref, old, new, note)
        return True


def open_objects(git_dir: Path) -> Objects:
    """libgit2 refuses reftable, SHA-256, relative worktrees and more. git takes over there."""
    try:
        return Libgit2Objects(git_dir)
    except FAILURES:
        return Objects(git_dir)
