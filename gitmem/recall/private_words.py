"""The words that were left out of a shared commit. They are files in the private store.

The commit's trailer `Gitmem-Words` names its file, since a commit's own id changes when it is
copied or rewritten.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from gitmem.records.record import Entry
from gitmem.records.sharing import WORDS
from gitmem.records.text import printable_json
from gitmem.store.history import Commit
from gitmem.store.store import Store

OP = "words"

_E = TypeVar("_E", bound=Entry)


@dataclass(frozen=True)
class Words:
    reason: str
    quote: str | None = None

    def render(self) -> bytes:
        return printable_json(asdict(self)).encode() + b"\n"


def _read(private: Store, name: str) -> Words | None:
    tip = private.tip()
    with suppress(ValueError, TypeError):
        return Words(**json.loads((tip and private.read(tip, f"{WORDS}/{name}")) or b""))
    return None


def with_private_reason(private: Store, commit: Commit) -> Commit:
    name = commit.message.trailers.get("Words")
    if not (name and (words := _read(private, name))):
        return commit
    return replace(commit, message=replace(commit.message, reason=words.reason))


def quote_of(private: Store, id: str) -> str | None:
    names = sorted(private.names_in(private.tip(), f"{WORDS}/{id}"))
    found = (_read(private, f"{id}/{name}") for name in names)
    return next((words.quote for words in found if words and words.quote), None)


def with_quote(private: Store, entry: _E) -> _E:
    if not (quote := quote_of(private, entry.id)):
        return entry
    record = replace(entry.record, quote=quote)
    return replace(entry, record=record)
