"""What an agent may do alone, and what needs a person."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gitmem.records.actor import is_person
from gitmem.records.codec import field_changes
from gitmem.records.guard import GUARD_FIELDS, has_guard
from gitmem.records.record import COUNTS, ENDED, STANDING, Record

# How much each count rose or fell. It may also contain `trust`, which moves with the counts.
Growth = Mapping[str, float]

# These operations import or restore counts that were earned earlier.
_RESTORING = ("import", "undo")

# Finds another memory as it will be once the change is made.
Lookup = Callable[[str], Record | None]

# These record use and report trouble. They change nothing that a reader is given.
_BOOKKEEPING = frozenset({*COUNTS, "used", "last_shown", "failed_checks"})
_REPORT = frozenset({"failure", "failed"})
# Each of these can take a decision out of what is served, or make it say something else.
_SILENCING = frozenset(
    {"text", "kind", "tier", "expires", "paths", "when", "source", "check", "decays"}
)


def growth(before: Record | None, after: Record) -> dict[str, float]:
    """Return how the counts and trust changed. A new memory is compared with the initial counts."""
    start = before or replace(
        after, hits=0, good=0, unhelpful=0, bad=0, repeats=0, conversations=1, breaches=0
    )
    steps = {name: getattr(after, name) - getattr(start, name) for name in (*COUNTS, "trust")}
    return {name: round(step, 3) for name, step in steps.items() if step}


def grown(record: Record, steps: Growth) -> Record:
    """Apply `steps` to the record's counts and trust."""
    counts: dict[str, Any] = {
        name: max(getattr(record, name) + int(steps.get(name, 0)), 0) for name in COUNTS
    }
    counted = replace(record, **counts)
    trust = round(max(record.trust + steps.get("trust", 0), 0.0), 3)
    return replace(counted, trust=min(trust, max(counted.trust_ceiling, record.trust)))


def _earned(name: str, step: float, op: str | None) -> float:
    """Return how much of a count's rise is legitimate.

    A commit made by hand earns nothing. `good` raises trust, so each outcome earns only one.
    """
    if op is None:
        return 0
    return step if name != "good" or op in _RESTORING else int(op == "outcome")


def unearned(earlier: Growth, steps: Growth, op: str | None, *, is_trusted: bool) -> Growth:
    """Return the rises in counts that are still unearned after one more commit.

    A fall in a count cancels an earlier unearned rise.
    """
    owed = dict(earlier)
    for name in COUNTS:
        step = steps.get(name, 0)
        if step < 0:
            owed[name] = owed.get(name, 0) + step
        elif not is_trusted:
            owed[name] = owed.get(name, 0) + max(step - _earned(name, step, op), 0)
    return {name: amount for name, amount in owed.items() if amount > 0}


def is_pinned_or_constitutional(record: Record) -> bool:
    return record.pinned or record.tier == "constitutional"


def is_persons_decision(record: Record) -> bool:
    by_author = record.kind == "decision" and is_person(record.author)
    return by_author or is_person(record.decided_by or "")


def is_protected(record: Record) -> bool:
    """Whether only a person can stop this memory from being served."""
    is_persons_ban = record.kind in ("hold", "regression") and is_person(record.author)
    is_told = record.told_to is not None and is_person(record.author)
    binds = is_persons_decision(record) or is_persons_ban or is_told or has_guard(record)
    return is_pinned_or_constitutional(record) or (record.status in STANDING and binds)


def is_persons_word(record: Record) -> bool:
    """Whether a person wrote it and did not agree to let it decay when it goes unused."""
    return is_person(record.author) and not (record.decays or record.candidate)


def is_untrusted(record: Record) -> bool:
    """Whether it came from an external source, and no person has approved it."""
    return record.source == "external" and not (
        record.reviewed or record.decided_by or is_pinned_or_constitutional(record)
    )


def _protection_name(record: Record) -> str:
    return "constitutional" if record.tier == "constitutional" else "pinned"


def is_moot(friction: Record, lookup: Lookup) -> bool:
    """Whether one side has been superseded or retired, so that nothing is left to settle."""
    return any((side := lookup(id)) and side.status in ENDED for id in friction.about)


def _restricted_friction_change(before: Record, changed: set[str], lookup: Lookup) -> str | None:
    if (
        not before.about
        or before.status != "open"
        or (changed == {"status"} and is_moot(before, lookup))
    ):
        return None
    sides = [side for id in before.about if (side := lookup(id))]
    if len(before.about) == 1 or any(is_protected(side) or side.failure for side in sides):
        return f"settle the friction {before.id}, which is for a person"
    return None


def content_changes(before: Record, after: Record) -> set[str]:
    """Return the changed fields, other than counts of use and reports of failure."""
    changed = field_changes(before, after).keys() - _BOOKKEEPING
    if after.failure:
        changed -= _REPORT
    if after.trust > before.trust and after.good > before.good:
        changed -= {"trust"}
    return changed


def _restricted_supersede(before: Record | None, after: Record, lookup: Lookup) -> str | None:
    added = set(after.supersedes) - set(before.supersedes if before else ())
    for old in filter(None, map(lookup, sorted(added))):
        # The link alone would make the gate withhold the old memory.
        if old.status in STANDING and is_protected(old):
            return f"supersede {old.id}, which only a person may"
        if after.source == "external" and old.source != "external" and not old.has_failed:
            return "let an external source displace a more trusted one"
    return None


def _restricted_change(before: Record, after: Record, changed: set[str]) -> str | None:
    if is_pinned_or_constitutional(before):
        return f"change the {_protection_name(before)} memory {before.id}"
    if is_pinned_or_constitutional(after):
        return f"make {before.id} {_protection_name(after)}"
    if changed.intersection(GUARD_FIELDS):
        return f"change the guard of {before.id}"
    if (
        before.kind == "hold"
        and changed == {"status", "lapsed"}
        and (after.lapsed or before.lapsed)
    ):
        # The nightly job retires a hold that has ended, and brings it back if the clock was wrong.
        return None
    if (
        before.kind == "prediction"
        and is_person(before.author)
        and changed & {"confidence", "text", "kind"}
    ):
        return f"change what a person predicted in {before.id}"
    lowered = after.status not in STANDING or after.trust < before.trust
    if is_protected(before) and (lowered or changed & {*_SILENCING, "failure"}):
        kind = before.kind if before.kind in ("hold", "regression", "rule") else "decision"
        return f"overrule {before.id}, which is a person's {kind}"
    if is_protected(after) and not is_protected(before) and before.status != "quarantined":
        return f"put {before.id} in force as a person's decision"
    if before.failure and "check" in changed:
        return f"change the check of {before.id} while it is failing"
    return None


def _speaks_for_a_person(before: Record | None, after: Record) -> bool:
    if before is None:
        return is_person(after.author) or bool(after.decided_by or after.reviewed)
    vouches = after.reviewed and (after.reviewed, after.text) != (before.reviewed, before.text)
    return bool(vouches) or (after.author, after.decided_by) != (before.author, before.decided_by)


def needs_person(
    before: Record | None, after: Record, lookup: Lookup, *, claims_person: bool = False
) -> str | None:
    """Describe the part of a change that needs a person, or return None if an agent may do it."""
    what = None
    if before is None:
        if is_pinned_or_constitutional(after):
            what = f"write a {_protection_name(after)} memory"
        elif has_guard(after):
            what = "set a guard"
    elif changed := content_changes(before, after):
        what = _restricted_change(before, after, changed) or _restricted_friction_change(
            before, changed, lookup
        )
    if not what and not claims_person and _speaks_for_a_person(before, after):
        what = "write in a person's name"
    return what or _restricted_supersede(before, after, lookup)
