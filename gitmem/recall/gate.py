"""The gate is yes or no: what fails it is not served, however well it matches."""

from collections.abc import Iterator
from datetime import date

from gitmem.index.catalog import Catalog
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING, Record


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


def reason_to_withhold(catalog: Catalog, record: Record, today: date) -> str | None:
    """One line that opens with the cause, or None where the memory may be served."""
    if record.status == "superseded" or catalog.linking_to(record.id, "supersedes"):
        newest = ", ".join(entry.id for entry in successors(catalog, record.id))
        return f"superseded by {newest}" if newest else "superseded"
    if record.status not in STANDING:
        return record.status
    if record.is_expired(today):
        return f"expired after {record.expires}"
    return None
