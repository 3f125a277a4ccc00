"""Fingerprint cited code, and tell later whether it is still there.

A stored cite reads `src/db.py:10-12@HASH-LINES-COPIES-COMMIT`. The hash stands for the text, so no
code is copied to the branch. LINES counts its non-blank lines, or is 0 for a whole file. COPIES is
how often the file contained the block, and COMMIT is where the code stood.
"""

import functools
import hashlib
import os
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gitmem.records.errors import InvalidInput
from gitmem.records.sharing import hashed
from gitmem.records.text import decode, one_line
from gitmem.store.checkout import Checkout
from gitmem.store.git import GitFailed

_CITE = re.compile(
    r"(?P<path>.+?)(?:(?::|#)L?(?P<first>\d{1,9})(?:[-–]L?(?P<last>\d{1,9}))?)?"
    r"(?:@(?P<hash>[0-9a-f]{14})-(?P<size>\d{1,9})-(?P<copies>\d{1,9})(?:-(?P<commit>[0-9a-f]{12}))?)?",
    re.DOTALL,
)
_MAX_FILE_BYTES = 5_000_000
# How many files are searched for a block that has left its own.
_MAX_FILES = 500
# A shorter block is likely to appear elsewhere by chance.
_DISTINCTIVE_LINES = 3


@dataclass(frozen=True)
class _Fingerprint:
    """The hash opens with four digits for the first line alone, which make a search quick."""

    hash: str
    size: int

    def copies_in(self, lines: Sequence[str]) -> int:
        if not self.size:
            return int(_hash(lines) == self.hash)
        return len(self.starts_in(lines))

    def starts_in(self, lines: Sequence[str]) -> list[int]:
        starts = range(len(lines) - self.size + 1)
        likely = (at for at in starts if _short(lines[at].strip(), 4) == self.hash[:4])
        return [at for at in likely if _hash(lines[at : at + self.size]) == self.hash]


def _short(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _hash(lines: Sequence[str]) -> str:
    return _short(lines[0].strip() if lines else "", 4) + _short(
        textwrap.dedent("\n".join(lines)), 10
    )


def _all_lines(data: bytes) -> list[str]:
    try:
        return decode(data).removesuffix("\n").split("\n")
    except InvalidInput:
        return [hashlib.sha256(data).hexdigest()]


def _content(lines: Sequence[str]) -> list[str]:
    """Line ends, trailing space and blank lines do not count as changes."""
    return [line.rstrip() for line in lines if line.strip()]


def _read(root: Path, path: str) -> bytes | None:
    """A cite may come from anyone who can push, so it cannot lead out of the work tree."""
    with suppress(OSError, ValueError):
        file = (root / path).resolve()
        if (
            file.is_relative_to(root.resolve())
            and file.is_file()
            and file.stat().st_size <= _MAX_FILE_BYTES
        ):
            return file.read_bytes()
    return None


def _locate(root: Path, start: Path, given: str) -> tuple[str, bytes]:
    for base in (start, root):
        with suppress(ValueError, OSError):
            file = Path(os.path.normpath(base / given))
            path = (file.parent.resolve() / file.name).relative_to(root.resolve()).as_posix()
            if (data := _read(root, path)) is not None:
                return path, data
    raise InvalidInput(
        f"cites: {one_line(given, 200)!r} is not a file in this project, or is over 5 MB"
    )


def with_path_hashed(cite: str, is_unmerged: Callable[[str], bool]) -> str:
    """The name of a file that only unmerged work has is not for the shared branch."""
    match = _CITE.fullmatch(cite)
    if match and is_unmerged(match["path"]):
        return hashed(match["path"]) + cite[match.end("path") :]
    return cite


def _real_path(path: str, files: Callable[[], list[str]]) -> str:
    return next((f for f in files() if hashed(f) == path), path) if path == hashed(path) else path


def fingerprinted(checkout: Checkout, cite: str) -> str:
    """`PATH[:LINES]`, from the current folder or the project's top, as it is stored."""
    match = _CITE.fullmatch(cite)
    if checkout.work_tree is None or match is None:
        raise InvalidInput("cites: a bare repository has no files to cite")
    path, data = _locate(
        checkout.work_tree, checkout.start, _real_path(match["path"], checkout.files)
    )
    lines = _all_lines(data)
    block, place = lines, path
    if match["first"]:
        first, last = int(match["first"]), int(match["last"] or match["first"])
        if not 1 <= first <= last <= len(lines):
            raise InvalidInput(f"cites: {path} has lines 1 to {len(lines)}, not {first} to {last}")
        block, place = lines[first - 1 : last], f"{path}:{first}"
        if last > first:
            place += f"-{last}"
        if not _content(block):
            raise InvalidInput(f"cites: {place} is blank")
    size = len(_content(block)) if match["first"] else 0
    fingerprint = _Fingerprint(_hash(_content(block)), size)
    parts = [fingerprint.hash, fingerprint.size, fingerprint.copies_in(_content(lines))]
    commit = checkout.head()[0]
    return f"{place}@{'-'.join(map(str, parts))}" + (f"-{commit[:12]}" if commit else "")


@dataclass(frozen=True)
class Block:
    """The lines that a cite stands for, in one version of its file."""

    path: str
    first: int
    last: int
    is_whole_file: bool
    fingerprint: _Fingerprint | None

    @property
    def place(self) -> str:
        lines = f":{self.first}" + (f"-{self.last}" if self.last > self.first else "")
        return self.path if self.is_whole_file else self.path + lines

    def is_in(self, lines: Sequence[str]) -> bool:
        return bool(self.fingerprint and self.fingerprint.copies_in(_content(lines)))


def is_same_code(one: Sequence[str], other: Sequence[str]) -> bool:
    return _content(one) == _content(other)


def block_in(cite: str, paths: list[str], read: Callable[[str], bytes]) -> Block | None:
    """None if it cites none of these files, or code that the file no longer has."""
    match = _CITE.fullmatch(cite)
    if not match or (path := _real_path(match["path"], lambda: paths)) not in paths:
        return None
    first, last = int(match["first"] or 1), int(match["last"] or match["first"] or 1)
    fingerprint = _Fingerprint(match["hash"], int(match["size"])) if match["hash"] else None
    if not (fingerprint and fingerprint.size):
        return Block(path, first, last, not match["first"], fingerprint)
    numbered = [
        (n, line.rstrip()) for n, line in enumerate(_all_lines(read(path)), 1) if line.strip()
    ]
    starts = fingerprint.starts_in([line for _, line in numbered])
    spans = [(numbered[at][0], numbered[at + fingerprint.size - 1][0]) for at in starts]
    nearest = min(spans, key=lambda span: abs(span[0] - first), default=None)
    return nearest and Block(path, *nearest, False, fingerprint)


class CitedCode:
    """Judges cites against one checkout as it is now. Make a new one for each read."""

    def __init__(self, checkout: Checkout, root: Path) -> None:
        self._checkout, self._root = checkout, root
        self._lines = functools.cache(self._read_lines)
        self._files = functools.cache(checkout.files)

    def _read_lines(self, path: str) -> list[str] | None:
        data = _read(self._root, path)
        return None if data is None else _content(_all_lines(data))

    def warning(self, cite: str) -> str | None:
        if not (match := _CITE.fullmatch(cite)):
            return None
        path = _real_path(match["path"], self._files)
        lines = self._lines(path)
        rest = cite[match.end("path") : match.start("hash") - 1 if match["hash"] else None]
        place = one_line(path + rest, 200)
        gone = f"stale: it cites {place}, which is gone from this checkout"
        if not match["hash"]:  # written by hand or imported, so only the file can be checked
            return gone if lines is None else None
        fingerprint = _Fingerprint(match["hash"], int(match["size"]))
        if lines is not None and fingerprint.copies_in(lines) >= int(match["copies"]):
            return None
        if self._has_moved(fingerprint, path, match["commit"]):
            return None
        return gone if lines is None else f"stale: the code that it cites at {place} has changed"

    def _has_moved(self, fingerprint: _Fingerprint, path: str, commit: str | None) -> bool:
        """Whether another file gained the block. A copy that was always there does not count."""
        for other, old in self._files_it_may_have_moved_to(fingerprint, path, commit):
            copies = fingerprint.copies_in(self._lines(other) or [])
            if (
                copies
                and old
                and self._lines(path)
                and self._lines(other) == self._lines_at(old, path)
            ):
                continue  # a backup of the file that changed
            if copies and (not old or copies > fingerprint.copies_in(self._lines_at(old, other))):
                return True
        return False

    def _files_it_may_have_moved_to(
        self, fingerprint: _Fingerprint, path: str, commit: str | None
    ) -> Iterator[tuple[str, str | None]]:
        git = self._checkout.git
        if commit and git.maybe("cat-file", "-t", commit) == "commit":
            files = git.fields("diff-index", "-z", "--name-only", "--no-renames", commit, "--")
            files += git.fields("ls-files", "-z", "--others", "--exclude-standard")
        elif self._lines(path) is None or fingerprint.size >= _DISTINCTIVE_LINES:
            files, commit = self._files(), None  # squashed or never fetched, so any file may be new
        else:
            return
        old = PurePosixPath(path)
        likeliest = sorted(
            (PurePosixPath(file) for file in files if file != path),
            key=lambda file: (
                file.name != old.name,
                file.suffix != old.suffix,
                file.parent != old.parent,
            ),
        )
        yield from ((str(file), commit) for file in likeliest[:_MAX_FILES])

    def _lines_at(self, commit: str, path: str) -> list[str]:
        with suppress(GitFailed):
            return _content(
                _all_lines(self._checkout.git.raw("cat-file", "blob", f"{commit}:{path}"))
            )
        return []
