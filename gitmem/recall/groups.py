"""Rewordings of one thing. A write stores the links, so a read only follows them."""

from collections.abc import Iterator

from gitmem.index.catalog import Catalog
from gitmem.model import measurement
from gitmem.model.entry import Entry
from gitmem.model.record import Record

_LARGEST = 500


def scopes_differ(one: Record, other: Record) -> bool:
    """Two rules for different files or moments can neither repeat nor contradict each other."""
    pairs = ((one.paths, other.paths), (one.when, other.when))
    return one.mode != other.mode or any(
        mine and theirs and set(mine).isdisjoint(theirs) for mine, theirs in pairs
    )


def are_apart(one: Record, other: Record) -> bool:
    """Someone has said that these are two things."""
    declared = one.id in other.distinct or other.id in one.distinct
    return declared or one.id in other.supersedes or other.id in one.supersedes


def _are_twins(one: Record, other: Record) -> bool:
    """The same text needs no link: two clones, or two stores, may each have written it."""
    if are_apart(one, other) or scopes_differ(one, other):
        return False
    if any(record.status == "superseded" and not record.has_failed for record in (one, other)):
        return False
    by_fields = measurement.relation(one, other)
    return by_fields is None or by_fields[0] == "same"


def _linked(catalog: Catalog, record: Record) -> Iterator[Entry]:
    yield from filter(None, map(catalog.get, record.similar))
    yield from catalog.linking_to(record.id, "similar")
    yield from (twin for twin in catalog.with_text(record.text) if _are_twins(record, twin.record))


def group_of(catalog: Catalog, entry: Entry) -> list[Entry]:
    """The memory first, then all that are linked to it, in any status."""
    if entry.record.kind == "note":  # a raw record joins no group, but cannot smuggle a failure in
        return [entry, *(twin for twin in catalog.with_text(entry.text) if twin.record.has_failed)]
    if entry.record.kind in ("friction", "prediction", "reference"):
        return [entry]
    members, seen = [entry], {entry.id}
    for member in members:
        for other in _linked(catalog, member.record) if len(members) < _LARGEST else ():
            if other.id not in seen:
                seen.add(other.id)
                members.append(other)
    return members
