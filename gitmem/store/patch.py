"""Read a unified diff. An agent's view of one may be cut short, so what is there is taken."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

# These keep the user's settings from changing what git prints.
PLAIN_PATCH = (
    *("-U0", "--find-renames", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NO_FILE = "/dev/null"


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Hunk:
    """A run of changed lines. `line` is where it is in the new file, and `after` the number of the
    old line before it. `section` is the function that git names for it."""

    line: int
    after: int
    section: str
    added: list[Line] = field(default_factory=list)
    removed: list[Line] = field(default_factory=list)


@dataclass
class FileDiff:
    """`old_blob` is the start of the old file's hash, if the patch has it. It `is_unreadable` if a
    hunk has no changed line, as in a word diff."""

    path: str
    old_path: str
    old_blob: str = ""
    is_deleted: bool = False
    is_unreadable: bool = False
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def added(self) -> list[Line]:
        return list(chain.from_iterable(hunk.added for hunk in self.hunks))

    @property
    def removed(self) -> list[Line]:
        return list(chain.from_iterable(hunk.removed for hunk in self.hunks))

    @property
    def first_line(self) -> int:
        return self.hunks[0].line if self.hunks else 1


def _unquoted(name: str) -> str:
    """git quotes an unusual name as C does. A tab ends a name, and a date may follow it."""
    name = name.partition("\t")[0]
    if not (name.startswith('"') and name.endswith('"')):
        return name
    try:
        return codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
    except ValueError:
        return name


def _paths(old: str, new: str, known: FileDiff | None = None) -> tuple[str, str]:
    """Two names that differ in their first folder alone have prefixes, as in `a/x` and `b/x`. With
    `known`, git's own header has named the files, and only the prefixes are left to drop."""
    old, new = _unquoted(old), _unquoted(new)
    names = [name for name in (old, new) if name != _NO_FILE] or [old]
    old, new = names[0], names[-1]
    rests = [name.partition("/")[2] for name in (old, new)]
    if (
        known
        and known.path
        and {old, rests[0]} & {known.old_path}
        and {new, rests[1]} & {known.path}
    ):
        return known.old_path, known.path
    is_gits = all(name.startswith(("a/", "b/")) for name in names) and (
        old != new or len(names) == 1
    )
    has_prefixes = is_gits or (old != new and rests[0] == rests[1] != "")
    return (rests[0], rests[1]) if has_prefixes else (old, new)


def _read_hunks(header: re.Match[str], lines: list[str], at: int, file: FileDiff) -> int:
    """Split at the lines of context, so that their number makes no difference. Returns where the
    next header may be."""
    old_left, new_left = int(header[2] or 1), int(header[4] or 1)
    # A side with no lines names the line before it.
    old, new = int(header[1]) + (not old_left), int(header[3]) + (not new_left)
    hunk = None
    while (old_left > 0 or new_left > 0) and at < len(lines) and lines[at][:1] in " +-\\":
        sign, text, at = lines[at][:1], lines[at][1:], at + 1
        if sign in ("+", "-") and hunk is None:
            file.hunks.append(hunk := Hunk(max(new, 1), old - 1, header[5]))
        if hunk and sign == "+":
            hunk.added.append(Line(new, text))
        elif hunk and sign == "-":
            hunk.removed.append(Line(old, text))
        elif sign != "\\":
            hunk = None
        if sign not in ("+", "\\"):
            old, old_left = old + 1, old_left - 1
        if sign not in ("-", "\\"):
            new, new_left = new + 1, new_left - 1
    return at


def _files(lines: list[str]) -> Iterator[FileDiff]:
    at, file = 0, None
    while at < len(lines):
        line, at = lines[at], at + 1
        if line.startswith("diff --git "):
            # The two names are the same, unless later lines give them.
            names = line.removeprefix("diff --git ")
            old, new = _paths(names[: len(names) // 2], names[len(names) // 2 + 1 :])
            yield (file := FileDiff(new, old))
        elif line.startswith("--- ") and "".join(lines[at : at + 1]).startswith("+++ "):
            if file is None or file.hunks:
                yield (file := FileDiff("", ""))
            file.old_path, file.path = _paths(line[4:], lines[at][4:], file)
            file.is_deleted = lines[at][4:].startswith(_NO_FILE)
        elif file and (header := _HUNK.match(line)):
            read, at = len(file.hunks), _read_hunks(header, lines, at, file)
            file.is_unreadable |= len(file.hunks) == read
        elif file and not file.hunks:
            _read_header(line, file)


def _read_header(line: str, file: FileDiff) -> None:
    if line.startswith("index "):
        file.old_blob = line[6:].partition("..")[0]
    elif line.startswith("deleted file mode"):
        file.is_deleted = True
    elif line.startswith(("rename from ", "copy from ")):
        file.old_path = _unquoted(line.split(" ", 2)[2])
    elif line.startswith(("rename to ", "copy to ")):
        file.path = _unquoted(line.split(" ", 2)[2])


def parse(patch: str) -> list[FileDiff]:
    """Text around the patch, such as a commit's message, is passed over."""
    return list(_files(_COLOUR.sub("", patch).replace("\r\n", "\n").split("\n")))
