"""The gate is yes or no: what fails it is not served, however well it matches."""

from collections.abc import Iterator, Sequence
from datetime import date

from gitmem.index.catalog import Catalog
from gitmem.model.entry import Entry
from gitmem.model.outcomes import failure_note
from gitmem.model.record import STANDING, Record
from gitmem.model.rights import is_protected
from gitmem.recall.groups import group_of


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
