"""What a reader makes of a file: drafts of memories, the keys that identify them, and problems."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, Literal

from gitmem.records.record import Record
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import folded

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


# A statement is known by its wording, a document by its file, and an entry by its id or ref.
Form = Literal["statement", "document", "entry"]

# An agent's note cannot pin itself, raise its trust or replace another memory.
_KEPT_FIELDS = ("kind", "topic", "paths", "thread", "position", "ref", "name", "description")
_MARKS = {"source": "inferred", "status": "open", "tier": "operational", "candidate": True}


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A memory as a file gives it. Its fields are not checked yet."""

    text: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    path: str
    line: int | None = None
    form: Form = "entry"
    # How the text starts: the heading and lead-in that it shares with its neighbours.
    context: str = ""
    # Other memories, by whatever name the file has for them.
    replaces: tuple[str, ...] = ()
    replaced_by: tuple[str, ...] = ()
    # For a line of gitmem's own JSON, the store that it is from.
    store: str | None = None


@dataclass(frozen=True)
class Problem:
    """A file, or a part of one, that was not imported as written."""

    path: str
    line: int | None
    message: str

    def __post_init__(self) -> None:
        if kind := possible_secret(self.message):
            object.__setattr__(self, "message", secret_message(kind))

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.message}"


@dataclass(frozen=True)
class Origin:
    """A file's three names: for the user, for the store, and within its own project."""

    path: str
    thread: str
    relative: str


def as_candidate(draft: Draft) -> Draft:
    """The draft as something that nobody has vouched for yet."""
    fields = {name: draft.fields[name] for name in _KEPT_FIELDS if name in draft.fields}
    fields.setdefault("ref", CONTENT + digest(draft.text))
    return replace(draft, fields=fields | _MARKS, replaces=(), replaced_by=())


def secret_message(kind: str) -> str:
    return (
        f"this holds what looks like {kind}, so it was not imported; "
        "put a placeholder such as <secret> in its place"
    )


def own_words(record: Record) -> str:
    """An imported statement without the headings and lead-ins above it, for comparing."""
    return folded(record.text[record.own_from or 0 :])
