"""Suggestions: changes that one of gitmem's rules proposes, and only a person can approve."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gitmem.index.request import Request
from gitmem.records.errors import Refused
from gitmem.records.plan import Plan
from gitmem.records.record import Record, StoreName
from gitmem.records.text import one_line
from gitmem.remember import eval_cases
from gitmem.remember.commit import commit_plan


@dataclass(frozen=True)
class Suggestion:
    """A change that a rule suggests.

    `subject` identifies it among the rule's suggestions, in every clone. A `plan` that may call a
    model is given as a function, so that it is built only if the suggestion is chosen.
    """

    rule: str
    subject: str
    store: StoreName
    ids: tuple[str, ...]
    value: float
    summary: str
    plan: Plan | Callable[[], Plan]

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.rule} {self.subject}".encode()).hexdigest()[:12]


def suggest(request: Request, suggestion: Suggestion) -> str | None:
    """Propose the suggestion. Return its name, or None if it was declined or breaks the policy."""
    plan = suggestion.plan() if callable(suggestion.plan) else suggestion.plan
    today = request.today
    broken = eval_cases.broken_by(
        request.workspace, request.stores[suggestion.store], plan.records, today
    )
    warnings = [f"This would break the eval case {r.name}: {r.faults[0]}." for r in broken]
    reason = "\n\n".join(
        [plan.reason, *warnings, f"Suggested on {today} by the rule {suggestion.rule}."]
    )
    plan = replace(
        plan, reason=reason, rule=suggestion.rule, title=suggestion.summary, suggests=suggestion.key
    )
    try:
        return commit_plan(request.as_gitmem(), suggestion.store, plan).proposal
    except Refused:
        return None


def listed(records: Sequence[Record], most: int = 30) -> str:
    lines = [f"- {record.id}: {one_line(record.text, 160)}" for record in records[:most]]
    if len(records) > most:
        lines.append(f"- and {len(records) - most:,} more")
    return "\n".join(lines)
