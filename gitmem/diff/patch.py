"""Read a unified diff. An agent's view of one may be cut short, so what is there is taken."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# git's usual prefixes, and those of `diff.mnemonicPrefix`.
_PREFIX = re.compile(r"[abciow]/")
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
    """`old_blob` is the start of the old file's hash, if the patch has it."""

    path: str
    old_path: str
    old_blob: str = ""
    is_deleted: bool = False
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


def _paths(old: str, new: str) -> tuple[str, str]:
    old, new = _unquoted(old), _unquoted(new)
    has_prefixes = old != new and all(n == _NO_FILE or _PREFIX.match(n) for n in (old, new))
    old, new = (name[2:] if has_prefixes and name != _NO_FILE else name for name in (old, new))
    return (new if old == _NO_FILE else old), (old if new == _NO_FILE else new)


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
            file.old_path, file.path = _paths(line[4:], lines[at][4:])
            file.is_deleted = lines[at][4:].startswith(_NO_FILE)
        elif file and (header := _HUNK.match(line)):
            at = _read_hunks(header, lines, at, file)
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
