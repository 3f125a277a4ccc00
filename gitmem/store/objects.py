"""The object database and refs through the `git` command, which opens every kind of repository."""

import functools
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from gitmem.records.errors import StoreError
from gitmem.store import signing
from gitmem.store.git import Git, GitFailed

FILE_MODE = 0o100644
FOLDER_MODE = 0o040000

# fast-import builds trees only on a branch. One that is reset before the end is not written.
_NEVER_MADE = b"refs/gitmem/importing"
_QUOTED = re.compile(rb'["\\\n]')


def quoted(path: str) -> bytes:
    """As fast-import reads a path."""
    return b'"%s"' % _QUOTED.sub(
        lambda m: b"\\%03o" % ord(m[0]), path.encode(errors="surrogateescape")
    )


class TreeEntry(NamedTuple):
    mode: int
    oid: str

    @property
    def is_folder(self) -> bool:
        return self.mode == FOLDER_MODE

    @property
    def is_file(self) -> bool:
        """A regular file: neither a link nor a submodule."""
        return self.mode >> 12 == FILE_MODE >> 12


@dataclass(frozen=True)
class Signature:
    """Names and emails: the author acted, on the committer's machine."""

    author: tuple[str, str]
    committer: tuple[str, str]
    time: datetime
    sign: bool = False


class Objects:
    """Every write is on disk when its method returns."""

    def __init__(self, git_dir: Path) -> None:
        self.git = Git(git_dir, is_git_dir=True)

    @functools.cached_property
    def _can_sign(self) -> bool:
        return signing.can_sign(self.git)

    def tip_if_any(self, ref: str) -> str | None:
        """Like `tip`, for a ref that is usually absent."""
        return self.tip(ref)

    def tip(self, ref: str) -> str | None:
        return self.git.maybe("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}")

    def has_commit(self, oid: str) -> bool:
        return self.tip(oid) is not None

    def tree(self, oid: str) -> Mapping[str, TreeEntry]:
        """The entries of a tree, or of a commit's top folder."""
        entries = {}
        for line in self.git.raw("ls-tree", "-z", oid).split(b"\0")[:-1]:
            described, _, name = line.partition(b"\t")
            mode, _, entry_oid = described.decode().split()
            entries[name.decode(errors="surrogateescape")] = TreeEntry(int(mode, 8), entry_oid)
        return entries

    def read_blobs(self, oids: Sequence[str]) -> list[bytes]:
        if not oids:
            return []
        self._fetch_missing(oids)
        output = self.git.raw("cat-file", "--batch", stdin="\n".join(oids).encode() + b"\n")
        blobs, start = [], 0
        for oid in oids:
            end = output.index(b"\n", start)
            size = output[start:end].split()[-1]
            if not size.isdigit():
                raise StoreError(
                    f"the object {oid} is missing", "run `git fsck`, or fetch it again"
                )
            start = end + 1 + int(size) + 1
            blobs.append(output[end + 1 : start - 1])
        return blobs

    def sizes(self, oids: Sequence[str]) -> dict[str, int]:
        """In bytes, without unpacking them. One that is missing counts as empty."""
        if not oids:
            return {}
        self._fetch_missing(oids)
        asked = "\n".join(oids).encode() + b"\n"
        lines = self.git.text("cat-file", "--batch-check=%(objectsize)", stdin=asked).split("\n")
        return {
            oid: int(line) if line.isdigit() else 0 for oid, line in zip(oids, lines, strict=True)
        }

    def _fetch_missing(self, oids: Sequence[str]) -> None:
        """A blobless clone would otherwise fetch them one connection at a time."""
        if len(oids) < 2:
            return
        promisor = self.git.maybe("config", "--get-regexp", r"^remote\..*\.promisor$", "true")
        if not promisor:
            return
        ours = ("--branches=gitmem", "--remotes=*/gitmem/*")
        listing = ("rev-list", "--objects", "--missing=print", *ours)
        missing = {line[1:] for line in self.git.text(*listing).split("\n") if line[:1] == "?"}
        if missing.intersection(oids):
            remote = promisor.split()[0].removeprefix("remote.").removesuffix(".promisor")
            self.git.raw(
                *("fetch", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"),
                *("--filter=blob:none", "--stdin", remote),
                stdin="\n".join(missing).encode() + b"\n",
                env={"GIT_CONFIG_PARAMETERS": "'fetch.negotiationAlgorithm=noop'"},
            )

    def write_blobs(self, blobs: Sequence[bytes]) -> list[str]:
        """Many blobs go into one pack, for one sync to disk in place of one each."""
        stream = b"".join(
            b"blob\nmark :%d\ndata %d\n%s\nget-mark :%d\n" % (mark, len(blob), blob, mark)
            for mark, blob in enumerate(blobs, 1)
        )
        return self.git.text("fast-import", "--quiet", stdin=stream).split()

    def write_many_files(self, parent: str | None, files: Mapping[str, bytes | None]) -> str:
        """The tree of `parent` with these files, in one pack. None removes a file."""
        stream = [b"commit %s\ncommitter gitmem <> 0 +0000\ndata 0\n" % _NEVER_MADE]
        stream += [b"from %s\n" % parent.encode()] if parent else []
        for path, data in files.items():
            name = quoted(path)
            stream.append(
                b"D %s\n" % name
                if data is None
                else b"M 100644 inline %s\ndata %d\n%s\n" % (name, len(data), data)
            )
        stream.append(b'ls ""\n\nreset %s\n\ndone\n' % _NEVER_MADE)
        # Without --done, a stream that a kill cut short would count as whole.
        command = ("-c", "core.ignoreCase=false", "fast-import", "--quiet", "--done")
        listed = self.git.text(*command, stdin=b"".join(stream))
        return listed.split()[2]

    def write_tree(self, base: str | None, changes: Mapping[str, TreeEntry | None]) -> str:
        """None removes an entry."""
        entries = {**(self.tree(base) if base else {}), **changes}
        types = {FOLDER_MODE: "tree", 0o160000: "commit"}
        listing = "".join(
            f"{entry.mode:06o} {types.get(entry.mode, 'blob')} {entry.oid}\t{name}\0"
            for name, entry in entries.items()
            if entry
        )
        stdin = listing.encode(errors="surrogateescape")
        return self.git.text("mktree", "-z", "--missing", stdin=stdin)

    def write_commit(self, tree: str, parents: Sequence[str], by: Signature, message: str) -> str:
        when = f"@{int(by.time.timestamp())} +0000"
        env = {
            f"GIT_{role}_{key}": value
            for role, who in (("AUTHOR", by.author), ("COMMITTER", by.committer))
            for key, value in zip(("NAME", "EMAIL", "DATE"), (*who, when), strict=True)
        }
        options = [part for parent in parents for part in ("-p", parent)]
        if by.sign and self._can_sign:
            with suppress(StoreError):  # an unsigned commit is better than a lost one
                signed = self.git.raw(
                    "commit-tree",
                    "-S",
                    *options,
                    tree,
                    stdin=message.encode(),
                    env=env,
                    timeout=signing.TIMEOUT_SECONDS,
                )
                return signed.decode().strip()
        return self.git.text("commit-tree", *options, tree, stdin=message.encode(), env=env)

    def set_with_reflog(self, ref: str, oid: str) -> None:
        """Point the ref at a commit, and add that commit to the ref's reflog."""
        self.git.raw("update-ref", "--create-reflog", ref, oid)

    def swap_if_at(self, ref: str, old: str | None, new: str, note: str) -> bool:
        """Move the ref only if it is still at `old`. False means that it moved or is locked."""
        try:
            self.git.raw("update-ref", "--create-reflog", "-m", note, ref, new, old or "")
        except GitFailed as error:
            if (
                self.tip(ref) != old
                or "File exists" in error.said
                or "lock references" in error.said
            ):
                return False
            raise
        return True
