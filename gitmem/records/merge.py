"""Merge two changes of one record, field by field."""

from dataclasses import dataclass, replace
from typing import Any

from gitmem.records.fields import record_from_json
from gitmem.records.record import COUNTS, STANDING, Record
from gitmem.records.rights import is_protected, needs_person

_ADDED_UP = (*COUNTS, "quarantines", "failed_checks")
_SETS = ("supersedes", "similar", "distinct", "about", "paths", "when", "cites")
_LATEST_WINS = ("used", "last_shown", "refresh")
_FAILURE = ("failed", "failure", "was")
# If both sides changed the status, the one that comes later here wins, since it serves less.
_STATUS_ORDER = ("active", "decided", "open", "quarantined", "retired", "superseded")


@dataclass(frozen=True)
class Merged:
    """A merged record. `overruled` has our value of each field in which their value won."""

    record: Record
    overruled: dict[str, Any]


def _merge_set(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    dropped = (set(base) - set(ours)) | (set(base) - set(theirs))
    return [item for item in dict.fromkeys([*theirs, *ours]) if item not in dropped]


def _merge_counts(base: Record | None, ours: Record, theirs: Record) -> dict[str, Any]:
    # Both sides added the same memory with the same past, so a sum would count it twice.
    if base is None:
        return {name: max(getattr(ours, name), getattr(theirs, name)) for name in _ADDED_UP}
    sums = {
        name: max(getattr(ours, name) + getattr(theirs, name) - getattr(base, name), 0)
        for name in (*_ADDED_UP, "trust")
    }
    return sums | {"trust": round(float(min(sums["trust"], 1)), 3)}


def _with_new_failure(merged: Record, base: Record | None, ours: Record, theirs: Record) -> Record:
    """Keep a failure that only one side has seen, whatever the other side did."""
    failed = [
        side for side in (theirs, ours) if side.failure and side.bad > (base.bad if base else 0)
    ]
    if not failed:
        return merged
    latest = max(failed, key=lambda side: side.failed or side.created)
    merged = replace(merged, failed=latest.failed, failure=latest.failure)
    if merged.status in STANDING and any(side.status == "quarantined" for side in failed):
        return replace(merged, status="quarantined", was=merged.status)
    return merged


def merge_records(base: Record | None, ours: Record, theirs: Record) -> Merged:
    """Merge two versions. In a conflict `theirs` wins, because the team already has it."""
    old, mine, other = base.to_json() if base else {}, ours.to_json(), theirs.to_json()
    values: dict[str, Any] = {}
    overruled: dict[str, Any] = {}
    for name in {**other, **mine}:
        was, our_value, their_value = old.get(name), mine.get(name), other.get(name)
        if our_value in (their_value, was) or their_value == was:
            values[name] = their_value if our_value == was else our_value
        elif name in _SETS:
            values[name] = _merge_set(was or [], our_value or [], their_value or [])
        elif name in _LATEST_WINS:
            values[name] = max(our_value or "", their_value or "")
        elif name == "status":
            values[name] = max(ours.status, theirs.status, key=_STATUS_ORDER.index)
        else:
            values[name] = their_value
            if name not in (*_ADDED_UP, *_FAILURE, "trust", "created", "author", "reviewed"):
                overruled[name] = our_value
    present = {name: value for name, value in values.items() if value is not None}
    merged = record_from_json(present | _merge_counts(base, ours, theirs))
    ceiling = max(merged.trust_ceiling, ours.trust, theirs.trust)
    merged = replace(merged, trust=min(merged.trust, ceiling))
    return Merged(_with_new_failure(merged, base, ours, theirs), overruled)


def with_text_of(side: Record, merged: Record) -> Record:
    """Return `merged` with one side's text. A failure stays with the text that it is about."""
    failure = {name: getattr(side, name) for name in (*_FAILURE, "quarantines", "failed_checks")}
    status = side.status if merged.status == "quarantined" else merged.status
    trust = side.trust if merged.bad > side.bad else merged.trust
    return replace(merged, text=side.text, status=status, trust=trust, **failure)


def undercuts(base: Record, other: Record, protected: Record, merged: Record) -> bool:
    """Whether `other` made a change that anyone could make to `base`, but that needs a person now
    that the memory is `protected`."""
    return (
        is_protected(protected)
        and needs_person(base, other, lambda id: None) is None
        and needs_person(protected, merged, lambda id: None) is not None
    )


def upheld(protected: Record, merged: Record) -> Record:
    """Return the protected side with both sides' counts. A failure is noted but it stays served."""
    kept = {
        name: getattr(merged, name) for name in (*COUNTS, "used", "last_shown", "failure", "failed")
    }
    return replace(protected, **kept)
