"""What an agent may do alone, and what needs a person."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gitmem.records import kinds
from gitmem.records.actor import is_person
from gitmem.records.codec import field_changes
from gitmem.records.record import COUNTS, STANDING, Record

# By how much each count rose or fell. It may hold `trust` too, which moves with them.
Growth = Mapping[str, float]

# These bring along, or put back, counts that were earned before.
_RESTORING = ("import", "undo")


def growth(before: Record | None, after: Record) -> dict[str, float]:
    """A new memory grows from the counts that any starts with."""
    start = before or replace(
        after, hits=0, good=0, unhelpful=0, bad=0, repeats=0, conversations=1, breaches=0
    )
    steps = {name: getattr(after, name) - getattr(start, name) for name in (*COUNTS, "trust")}
    return {name: round(step, 3) for name, step in steps.items() if step}


def grown(record: Record, steps: Growth) -> Record:
    counts: dict[str, Any] = {
        name: max(getattr(record, name) + int(steps.get(name, 0)), 0) for name in COUNTS
    }
    counted = replace(record, **counts)
    trust = round(max(record.trust + steps.get("trust", 0), 0.0), 3)
    return replace(counted, trust=min(trust, max(counted.trust_ceiling, record.trust)))


def _earned(name: str, step: float, op: str | None) -> float:
    """Nothing is earned by hand, and `good`, which lifts trust, only by one outcome at a time."""
    if op is None:
        return 0
    return step if name != "good" or op in _RESTORING else int(op == "outcome")


def unearned(earlier: Growth, steps: Growth, op: str | None, *, is_trusted: bool) -> Growth:
    """What is still unearned after one more commit. A count that falls pays that off."""
    owed = dict(earlier)
    for name in COUNTS:
        step = steps.get(name, 0)
        if step < 0:
            owed[name] = owed.get(name, 0) + step
        elif not is_trusted:
            owed[name] = owed.get(name, 0) + max(step - _earned(name, step, op), 0)
    return {name: amount for name, amount in owed.items() if amount > 0}


# Finds another memory as it will be once the change is made.
Lookup = Callable[[str], Record | None]

# These record use and report trouble. They change nothing that a reader is given.
_BOOKKEEPING = frozenset({*COUNTS, "used", "last_shown", "failed_checks"})
_REPORT = frozenset({"failure", "failed"})
# Each of these can take a decision out of what is served, or make it say something else.
_SILENCING = frozenset(
    {"text", "kind", "tier", "expires", "paths", "when", "source", "check", "decays"}
)
_ENDED = ("superseded", "retired")


def is_pinned_or_constitutional(record: Record) -> bool:
    return record.pinned or record.tier == "constitutional"


def is_persons_decision(record: Record) -> bool:
    by_author = record.kind == "decision" and is_person(record.author)
    return by_author or is_person(record.decided_by or "")


def is_protected(record: Record) -> bool:
    """No agent can stop it from being served."""
    is_persons_ban = record.kind in ("hold", "regression") and is_person(record.author)
    binds = is_persons_decision(record) or is_persons_ban or kinds.has_guard(record)
    return is_pinned_or_constitutional(record) or (record.status in STANDING and binds)


def is_persons_word(record: Record) -> bool:
    """No rule retires it for want of use, unless that person named its tier."""
    return is_person(record.author) and not (record.decays or record.extra.get("candidate"))


def is_untrusted(record: Record) -> bool:
    """It came from outside, and no person has vouched for it."""
    return record.source == "external" and not (
        record.reviewed or record.decided_by or is_pinned_or_constitutional(record)
    )


def _guard_name(record: Record) -> str:
    return "constitutional" if record.tier == "constitutional" else "pinned"


def is_moot(friction: Record, lookup: Lookup) -> bool:
    """One side has been superseded or retired, so there is nothing left to settle."""
    return any((side := lookup(id)) and side.status in _ENDED for id in friction.about)


def _about_a_friction(before: Record, changed: set[str], lookup: Lookup) -> str | None:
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
    """The changed fields that are more than a tally of use, or a report of trouble."""
    changed = field_changes(before, after).keys() - _BOOKKEEPING
    changed -= _REPORT if after.failure else set()
    return (
        changed - {"trust"} if after.trust > before.trust and after.good > before.good else changed
    )


def _about_what_it_supersedes(before: Record | None, after: Record, lookup: Lookup) -> str | None:
    added = set(after.supersedes) - set(before.supersedes if before else ())
    for old in filter(None, map(lookup, sorted(added))):
        if old.status in STANDING and is_protected(old):  # the link alone would close the gate
            return f"supersede {old.id}, which only a person may"
        if after.source == "external" and old.source != "external" and not old.has_failed:
            return "let an external source displace a more trusted one"
    return None


def _about_a_change(before: Record, after: Record, changed: set[str]) -> str | None:
    if is_pinned_or_constitutional(before):
        return f"change the {_guard_name(before)} memory {before.id}"
    if is_pinned_or_constitutional(after):
        return f"make {before.id} {_guard_name(after)}"
    if changed.intersection(kinds.GUARD_FIELDS):
        return f"change the guard of {before.id}"
    if (
        before.kind == "hold"
        and changed == {"status", "lapsed"}
        and (after.lapsed or before.lapsed)
    ):
        return (
            None  # the nightly job tidies away one that has ended, and mends a wrong clock's work
        )
    if (
        before.kind == "prediction"
        and is_person(before.author)
        and changed & {"confidence", "text", "kind"}
    ):
        return f"change what a person predicted in {before.id}"
    lowered = after.status not in STANDING or after.trust < before.trust
    if is_protected(before) and (lowered or changed & {*_SILENCING, "failure"}):
        return (
            f"overrule {before.id}, which is a person's "
            f"{before.kind if before.kind in ('hold', 'regression') else 'decision'}"
        )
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
    """What a person would have to agree to, as a phrase; None where an agent may go ahead."""
    what = None
    if before is None:
        what = (
            f"write a {_guard_name(after)} memory" if is_pinned_or_constitutional(after) else None
        )
        what = what or ("set a guard" if kinds.has_guard(after) else None)
    elif changed := content_changes(before, after):
        what = _about_a_change(before, after, changed) or _about_a_friction(before, changed, lookup)
    if not what and not claims_person and _speaks_for_a_person(before, after):
        what = "write in a person's name"
    return what or _about_what_it_supersedes(before, after, lookup)
