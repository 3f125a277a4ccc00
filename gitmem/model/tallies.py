"""How a record's counts grow, and how much of that an agent has earned."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gitmem.model.record import COUNTS, Record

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
