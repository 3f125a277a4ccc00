"""What a reader makes of a file: drafts of memories, and problems."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gitmem.bridge.identity import CONTENT, digest
from gitmem.model.secrets import possible_secret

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
