"""The drafts and problems that come from reading a file, and the refs that identify drafts."""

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

# These are the prefixes of the refs that gitmem makes. Such a ref does not depend on the file.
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

# A statement is identified by its wording, a document by its file, and an entry by its id or ref.
Form = Literal["statement", "document", "entry"]

# A candidate keeps only these fields, so that an agent's note cannot pin itself, raise its trust or
# replace another memory.
_KEPT_FIELDS = ("kind", "topic", "paths", "thread", "position", "ref", "name", "description")
_CANDIDATE_FIELDS = {
    "source": "inferred",
    "status": "open",
    "tier": "operational",
    "candidate": True,
}


def digest(*parts: str) -> str:
    """A short hash of text that ignores differences in white space."""
    folded = "\0".join(" ".join(part.split()) for part in parts)
    data = unicodedata.normalize("NFC", folded).encode("utf-8", "replace")
    return hashlib.sha256(data).hexdigest()[:16]


def _fold(text: str) -> str:
    folded = _EMPHASIS.sub(r"\2", " ".join(text.split()).translate(_QUOTES))
    return _SPACE_IN_CJK.sub("", folded)


def _pieces(text: str) -> list[tuple[int, bool, list[str]]]:
    """Split text into list items and runs of other text, as (indent, is ordered, lines)."""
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
    """The ref of a statement and its paths. It ignores wrapping, emphasis and bullet order."""
    keys, steps = [], 0
    parents: list[tuple[int, str]] = []
    for indent, in_order, lines in _pieces(text):
        while parents and parents[-1][0] >= indent:
            parents.pop()
        steps += in_order
        parent = parents[-1][1] if parents else ""
        keys.append(digest(parent, str(steps if in_order else 0), _fold(" ".join(lines))))
        parents.append((indent, keys[-1]))
    return STATEMENT + digest(*sorted(keys), *sorted(paths))


def size(text: str) -> int:
    """The length of text, ignoring how it is wrapped or indented."""
    return len(_SPACE_IN_CJK.sub("", " ".join(text.split())))


def names_of(thread: str) -> list[str]:
    """The names by which other records in the same folder can point to this one."""
    path = PurePosixPath(thread)
    number = re.match(r"(?i)(?:adr[-_]?)?0*(\d+)", path.name)
    names = [str(path)]
    if number:
        names.append(str(path.with_name(number[1])))
    return names


def without_agents_name(text: str, end: int) -> str:
    """Remove names such as CLAUDE.md before `end`, so that each agent's copy of a file matches."""
    return _AGENTS_NAME.sub("", text[:end]) + text[end:]


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A memory as it was read from a file. Its fields have not been validated yet."""

    text: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    path: str
    line: int | None = None
    form: Form = "entry"
    # This is the start of `text`: the headings and lead-ins that it shares with its neighbours.
    context: str = ""
    # These refer to other memories by the names that the file uses for them.
    replaces: tuple[str, ...] = ()
    replaced_by: tuple[str, ...] = ()
    # For a line of gitmem's own JSON, this is the store that it was exported from.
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
    """A file's names: `path` is shown, `thread` is stored, and `relative` is within its project."""

    path: str
    thread: str
    relative: str


def as_candidate(draft: Draft) -> Draft:
    """Turn the draft into a candidate, which is a memory that nobody has confirmed yet."""
    fields = {name: draft.fields[name] for name in _KEPT_FIELDS if name in draft.fields}
    fields.setdefault("ref", CONTENT + digest(draft.text))
    return replace(draft, fields=fields | _CANDIDATE_FIELDS, replaces=(), replaced_by=())


def secret_message(kind: str) -> str:
    return (
        f"this contains what looks like {kind}, so it was not imported; "
        "put a placeholder such as <secret> in its place"
    )


def own_words(record: Record) -> str:
    """An imported statement without the headings and lead-ins above it, for comparing."""
    return folded(record.text[record.own_from or 0 :])
