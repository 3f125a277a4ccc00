"""The gate is yes or no: a memory that fails it is not served, however well it matches."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from gitmem.index.catalog import Catalog
from gitmem.index.ledger.failures import Suspicion
from gitmem.index.workspace import Workspace
from gitmem.records import kinds
from gitmem.records.lifecycle import failure_note
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_protected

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
    by_fields = kinds.relation(one, other)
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


def successors(catalog: Catalog, id: str) -> Iterator[Entry]:
    """The memories that end the supersede chains from this one."""
    pending, seen = [id], {id}
    while pending:
        for entry in catalog.linking_to(pending.pop(), "supersedes"):
            if entry.id not in seen:
                seen.add(entry.id)
                if entry.record.status == "superseded":
                    pending.append(entry.id)
                else:
                    yield entry


def failed_member(group: Sequence[Entry]) -> Record | None:
    """One wording's failure is the whole group's, or the next wording would be served instead."""
    return next((member.record for member in group if member.record.has_failed), None)


def reason_to_withhold(
    catalog: Catalog, record: Record, today: date, failed: Record | None = None
) -> str | None:
    """One line that opens with the cause, or None. `failed` is the group's failed member."""
    how = f"; it {failure_note(record)}" if record.has_failed else ""
    if record.status == "superseded" or catalog.linking_to(record.id, "supersedes"):
        newest = ", ".join(entry.id for entry in successors(catalog, record.id))
        return (f"superseded by {newest}" if newest else "superseded") + how
    if record.status not in STANDING:
        return record.status + how
    if record.is_expired(today):
        return f"expired after {record.expires}"
    if failed and not is_protected(record):
        return f"quarantined as a rewording of {failed.id}, which {failure_note(failed)}"
    if record.id in catalog.missing:
        return f"withheld in this checkout, where {record.thread} no longer says it"
    if record.id in catalog.refuted:
        return f"withheld on this machine: {catalog.suspects[record.id]}"
    return None


def verdict(catalog: Catalog, entry: Entry, today: date) -> str | None:
    """Why one memory is withheld, or None."""
    failed = failed_member(group_of(catalog, entry))
    return reason_to_withhold(catalog, entry.record, today, failed)


def is_for_failure(catalog: Catalog, entry: Entry) -> bool:
    return entry.id in catalog.refuted or failed_member(group_of(catalog, entry)) is not None


def open_suspicions(workspace: Workspace) -> Iterator[tuple[Suspicion, Entry]]:
    """One is void once its memory says something else, or is out of service anyway."""
    for suspicion in workspace.ledger.suspicions.all():
        entry = workspace.catalog.get(suspicion.id)
        if entry and entry.text == suspicion.text and entry.record.status in STANDING:
            yield suspicion, entry


def can_be_refuted(record: Record) -> bool:
    """A command can show that a fact is stale. That `npm` works does not refute "use pnpm"."""
    return record.kind == "fact" and record.status != "decided" and not is_protected(record)


def tell_the_gate(workspace: Workspace) -> None:
    catalog = workspace.catalog
    # Where two wordings are in doubt, the one with a replacement speaks for the group.
    found = sorted(open_suspicions(workspace), key=lambda pair: bool(pair[0].replacement))
    members = [(one, member) for one, entry in found for member in group_of(catalog, entry)]
    catalog.suspects = {member.id: one.note for one, member in members}
    catalog.refuted = {
        member.id for one, member in members if one.replacement and can_be_refuted(member.record)
    }


def clear(workspace: Workspace, entries: Iterable[Entry]) -> bool:
    """A verdict on one wording answers for its group. True if there was anything to clear."""
    ids = [member.id for entry in entries for member in group_of(workspace.catalog, entry)]
    cleared = workspace.ledger.suspicions.clear(ids)
    tell_the_gate(workspace)
    return cleared > 0
