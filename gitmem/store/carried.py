"""The file in which a rolling pull request names the commits that it carries.

A squash or a rebase drops those commits and their messages, but keeps this file. Each clone has its
own. The first line names the newest commits carried so far, and each other line describes one
commit of the latest pull request.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from gitmem.records.actor import parse_actor
from gitmem.records.dates import format_time, parse_time
from gitmem.records.errors import InvalidInput
from gitmem.records.plan import Message, parse_message
from gitmem.store.history import Commit
from gitmem.store.store import Store

CARRIED = ".gitmem/carried"


@dataclass(frozen=True)
class Original:
    """A commit that was carried. `fields` are those that it changed, by the id of their memory."""

    oid: str
    actor: str
    time: datetime
    raw_message: str
    fields: dict[str, list[str]]

    @property
    def message(self) -> Message:
        return parse_message(self.raw_message)


@dataclass(frozen=True)
class Marker:
    heads: tuple[str, ...] = ()
    originals: tuple[Original, ...] = ()

    def render(self) -> bytes:
        described = (
            json.dumps([o.oid, o.actor, format_time(o.time), o.raw_message, o.fields])
            for o in self.originals
        )
        return "".join(f"{line}\n" for line in (" ".join(self.heads), *described)).encode()


def _original(line: str) -> Original | None:
    with suppress(ValueError, TypeError, AttributeError, RecursionError, InvalidInput):
        oid, actor, time, message, fields = json.loads(line)
        changed = {id: list(map(str, names)) for id, names in fields.items()}
        return Original(str(oid), parse_actor(actor), parse_time(str(time)), str(message), changed)
    return None


def marker_at(store: Store, commit: str | None, path: str) -> Marker:
    data = (store.read(commit, path) if commit else None) or b""
    first, *rest = data.decode(errors="replace").split("\n")
    heads = tuple(oid for oid in first.split() if oid.isalnum())
    return Marker(heads, tuple(filter(None, map(_original, rest))))


def present(store: Store, oids: Sequence[str]) -> list[str]:
    """Only the clone that made the originals has them."""
    return [oid for oid in oids if store.objects.has_commit(oid)]


def carried(store: Store, tip: str) -> list[str]:
    """Our commits whose changes a tip contains, even if a squash or a rebase dropped them."""
    paths = (f"{CARRIED}/{name}" for name in sorted(store.names_in(tip, CARRIED)))
    return present(store, [oid for path in paths for oid in marker_at(store, tip, path).heads])


def is_copy(commit: Commit) -> bool:
    return any(change.path.startswith(f"{CARRIED}/") for change in commit.changes)


def originals_of(store: Store, commit: Commit) -> list[Original]:
    """The commits that this one is a copy or a squash of, oldest first."""
    found = []
    for path in (c.path for c in commit.changes if c.path.startswith(f"{CARRIED}/")):
        before = marker_at(store, next(iter(commit.parents), None), path).originals
        found += [o for o in marker_at(store, commit.oid, path).originals if o not in before]
    return found
