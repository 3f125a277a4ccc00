"""Keys that stay the same when a file is only saved again."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

# Refs that gitmem makes itself. They name a memory whichever file it is found in.
STATEMENT = "md:"
CONTENT = "text:"
MEM0 = "mem0:"

CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_SPACE_IN_CJK = re.compile(f" (?=[{CJK}])|(?<=[{CJK}]) ")
_MARKER = re.compile(r"(\s*)(?:([-*+•])|\d{1,9}[.)])\s+")
_EMPHASIS = re.compile(r"(?<![\w/*.`])(\*\*?|__?)([^\s*_/.][^*_]{0,200})\1(?![\w/*`])")
_RULE = re.compile(r"[-=*_|: ]{3,}")
_FENCE = re.compile(r"```+|~~~+")
_AGENTS_NAME = re.compile(r"\b(?:CLAUDE|AGENTS|GEMINI)\.md\b")
_QUOTES = str.maketrans("‘’“”", "''\"\"")


def digest(*parts: str) -> str:
    """A short hash of text, blind to its white space."""
    folded = "\0".join(" ".join(part.split()) for part in parts)
    data = unicodedata.normalize("NFC", folded).encode("utf-8", "replace")
    return hashlib.sha256(data).hexdigest()[:16]


def _fold(text: str) -> str:
    folded = _EMPHASIS.sub(r"\2", " ".join(text.split()).translate(_QUOTES))
    return _SPACE_IN_CJK.sub("", folded)


def _pieces(text: str) -> list[tuple[int, bool, list[str]]]:
    """(indent, whether its place matters, lines) for each list item and each run of other text."""
    pieces: list[tuple[int, bool, list[str]]] = [(-1, True, [])]
    in_code = after_blank = False
    for line in text.expandtabs(4).split("\n"):
        if not in_code and (marker := _MARKER.match(line)):
            pieces.append((len(marker[1]), not marker[2], []))
            line = line[marker.end() :]
        elif after_blank and not in_code and line[:1].strip():
            pieces.append((-1, True, []))
        after_blank = not line.strip()
        if _FENCE.match(line.lstrip()):
            in_code = not in_code
            line = _FENCE.sub("```", line)
        if in_code or not _RULE.fullmatch(line):
            pieces[-1][2].append(line if in_code else line.lstrip("> "))
    return pieces


def statement_ref(text: str, paths: Iterable[str] = ()) -> str:
    """The key of a statement in its scope: blind to wrapping, marks and the order of bullets."""
    keys, steps = [], 0
    parents: list[tuple[int, str]] = []
    for indent, in_order, lines in _pieces(text):
        while parents and parents[-1][0] >= indent:
            parents.pop()
        steps += in_order
        parent = parents[-1][1] if parents else ""
        keys.append(digest(parent, str(steps * in_order), _fold(" ".join(lines))))
        parents.append((indent, keys[-1]))
    return STATEMENT + digest(*sorted(keys), *sorted(paths))


def size(text: str) -> int:
    """The length of text, however it is wrapped or indented."""
    return len(_SPACE_IN_CJK.sub("", " ".join(text.split())))


def names_of(thread: str) -> list[str]:
    """The names by which other records in the same folder can point to this one."""
    path = PurePosixPath(thread)
    number = re.match(r"(?i)(?:adr[-_]?)?0*(\d+)", path.name)
    return [str(path), *([str(path.with_name(number[1]))] if number else [])]


def without_agents_name(text: str, end: int) -> str:
    """Copies of one file for several agents differ in their title, which ends before `end`."""
    return _AGENTS_NAME.sub("", text[:end]) + text[end:]
