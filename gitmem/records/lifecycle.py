"""How commands and outcomes change a memory's state. Each step is a pure function of a record.

A function returns the record unchanged if there is nothing to do, and raises `Refused` if the
change makes no sense.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from gitmem.records.actor import is_person
from gitmem.records.codec import field_changes
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import OUTPUT_KEYS, with_fields, with_text
from gitmem.records.record import (
    COUNTS,
    STANDING,
    STARTING_TRUST,
    TRUST_GAIN,
    UNVERIFIED_SOURCES,
    Record,
    Source,
    Status,
)
from gitmem.records.rights import is_persons_decision, is_pinned_or_constitutional
from gitmem.records.text import one_line

# These fields cannot be set directly, so that the log names the command that changed them. Each
# maps to the explanation that the error gives.
_SET_BY = {
    "status": "use decide, reopen or retire",
    "pinned": "use pin or unpin",
    "decided_by": "use decide",
    "supersedes": "use remember --supersedes",
    "id": "it never changes",
    "author": "it is whoever wrote the memory",
    "created": "it is when the memory was written",
    "trust": "it follows from the source and from outcomes",
    **dict.fromkeys(("similar", "distinct"), "use remember --same-as or --distinct"),
    **dict.fromkeys(("repeats", "conversations"), "it counts how often the memory was said"),
    **dict.fromkeys(("branch", "work"), "it follows from your checkout; revalidate renews it"),
    **dict.fromkeys(("good", "unhelpful", "bad", "failure", "failed", "was"), "use outcome"),
    **dict.fromkeys(("quarantines", "failed_checks"), "use revalidate"),
    "reviewed": "a person's approval or revalidation sets it",
    "quote": "it is checked against the user's prompt, so give it as --quote",
    **dict.fromkeys(("told_to", "suspends"), "it follows from what the user told an agent"),
    "last_shown": "it is when an agent was last given the memory",
    "lapsed": "it names the rule that retired it",
    "breaches": "wrap-ups and `gitmem resolve` count them",
    "about": "a friction is about what opened it",
}
_SETTABLE_AT_FIRST = ("status", "pinned", "created", "trust")

# After this many quarantines, or this many failed checks, only a person can revalidate.
MOST_FAILURES = 3
FAILURE_LENGTH = 240

_TRUST_LOSS = 0.2
_TROUBLE = re.compile(
    r"\b(wrong|fail|corrupt|outage|incident|broke|break|crash|damag|destroy|wipe|lost|loses|stale"
    r"|outdated|obsolete|mistake|unsafe|danger|avoid|no longer|caused|error|bug|hang|hung)"
)


def check_settable(fields: Mapping[str, Any], *, is_new: bool) -> None:
    for name in fields:
        if name in OUTPUT_KEYS:
            raise InvalidInput(
                f"{name!r} is reserved and cannot name a field", "choose another name"
            )
        if name in _SET_BY and not (is_new and name in _SETTABLE_AT_FIRST):
            raise InvalidInput(f"the field {name} cannot be set directly: {_SET_BY[name]}")


def _require_standing(record: Record, verb: str) -> None:
    if record.status not in STANDING:
        fixes = {"retired": "reopen it first", "quarantined": "revalidate or supersede it"}
        fix = fixes.get(record.status, f"see `gitmem why {record.id}`")
        raise Refused(f"cannot {verb} {record.id}: it is {record.status}", fix)


def accepted(record: Record) -> Record:
    """Clear the marks of a candidate and of an agent's reopening, because someone has decided."""
    return replace(
        record,
        candidate=None,
        reopened_by=None,
    )


def decide(record: Record, actor: str) -> Record:
    _require_standing(record, "decide")
    decided = replace(
        accepted(record),
        status="decided",
        tier="strategic" if record.tier == "operational" else record.tier,
    )
    own_decision = record.kind == "decision" and record.author == actor
    return replace(decided, decided_by=actor) if is_person(actor) and not own_decision else decided


def reopen(record: Record, actor: str) -> Record:
    """Put a decision back in question, or bring a retired memory back."""
    # Drop the old result, so that the prediction is scored only once.
    if record.kind == "prediction":
        record = replace(record, result=None)
    record = replace(record, lapsed=None)
    if record.status == "retired" and record.failure:
        return replace(record, status="quarantined")
    if record.status == "retired":
        in_question = record.kind in ("decision", "friction", "prediction")
        return replace(record, status="open" if in_question else "active")
    _require_standing(record, "reopen")
    if is_person(actor) or not is_persons_decision(record):
        return replace(
            accepted(record) if record.reopened_by is not None else record, status="open"
        )
    return replace(record, status="open", reopened_by=actor)


def reinstate(record: Record) -> Record:
    """Bring back a memory that a rule retired too soon."""
    is_open = record.kind in ("note", "prediction") or record.candidate
    status: Status = "open" if is_open else "decided" if record.kind == "decision" else "active"
    return replace(record, status=status, lapsed=None)


def retire(record: Record) -> Record:
    if record.status == "superseded":
        raise Refused(f"{record.id} is superseded, so it is not served", "retire its successor")
    return replace(record, status="retired")


def pin(record: Record) -> Record:
    _require_standing(record, "pin")
    return replace(record, pinned=True)


def unpin(record: Record) -> Record:
    return replace(record, pinned=False)


def supersede(record: Record) -> Record:
    return replace(record, status="superseded")


def revert(
    current: Record, before: Record | None, after: Record, *, may_clear: bool = False
) -> Record:
    """Take back the change from `before` to `after`, and keep what has happened since. With
    `may_clear`, a failure that this very change recorded is taken back too."""
    if before is None:
        if current.status == "superseded" and after.status != "superseded":
            raise Refused(f"{current.id} has been superseded since", "undo that first")
        return replace(current, status="retired", supersedes=())
    now = current.to_json()
    restored: dict[str, Any] = {}
    for name, (old, new) in field_changes(before, after).items():
        # These add up over time, so subtract only this change's share.
        if name in (*COUNTS, "trust"):
            value = getattr(current, name) - getattr(after, name) + getattr(before, name)
            restored[name] = _clamp_trust(value) if name == "trust" else max(value, 0)
        elif now.get(name) in (old, new):
            restored[name] = old
        elif name not in ("used", "last_shown"):
            raise Refused(f"the {name} of {current.id} has changed again since", "undo that first")
    reverted = with_fields(with_text(current, restored.pop("text", current.text)), restored)
    most = max(reverted.trust_ceiling, current.trust if "source" not in restored else 0)
    reverted = replace(reverted, trust=min(reverted.trust, most))
    is_its_failure = may_clear and after.bad > before.bad and current.bad == after.bad
    return reverted if is_its_failure else _still_quarantined(current, reverted)


def _still_quarantined(current: Record, reverted: Record) -> Record:
    """Keep a memory in quarantine when the failure is not what is being undone."""
    if not current.has_failed or reverted.status not in STANDING:
        return reverted
    if current.status == "quarantined":
        raise Refused(
            f"{current.id} is quarantined, and only `gitmem revalidate` or a supersede ends that"
        )
    failure = {name: getattr(current, name) for name in ("failure", "failed", "quarantines", "bad")}
    return replace(reverted, status="quarantined", was=reverted.status, **failure)


def _clamp_trust(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 3)


def with_source(record: Record, source: Source) -> Record:
    """Change the source. Trust moves with it, and keeps what outcomes have added or taken."""
    shift = STARTING_TRUST[source] - STARTING_TRUST[record.source]
    moved = replace(record, source=source, trust=_clamp_trust(record.trust + shift))
    return replace(moved, trust=min(moved.trust, moved.trust_ceiling)) if shift else moved


def seen_by(record: Record, actor: str) -> Record:
    """Note that a person has reviewed a memory that a model worded or that is unverified."""
    needs_a_look = record.source in UNVERIFIED_SOURCES or record.told_to
    return replace(record, reviewed=actor) if needs_a_look and is_person(actor) else record


def good(record: Record, now: datetime) -> Record:
    """Count a good outcome, which raises trust."""
    counted = replace(record, good=record.good + 1, hits=record.hits + 1, used=now.date())
    if record.status not in STANDING or is_pinned_or_constitutional(record):
        return counted
    raised = round(record.trust + (1 - record.trust) * TRUST_GAIN, 3)
    return replace(counted, trust=min(raised, max(counted.trust_ceiling, record.trust)))


def unhelpful(record: Record) -> Record:
    return replace(record, unhelpful=record.unhelpful + 1)


def reported(record: Record, reason: str, now: datetime) -> Record:
    """Record a failure without a quarantine. The memory is still served, with a warning."""
    return replace(record, bad=record.bad + 1, failure=one_line(reason, FAILURE_LENGTH), failed=now)


def bad(record: Record, reason: str, now: datetime) -> Record:
    """Record a failure, quarantine the memory and lower its trust."""
    failed = reported(record, reason, now)
    if record.status not in STANDING:
        return failed
    return replace(
        failed,
        status="quarantined",
        was=record.status,
        quarantines=record.quarantines + 1,
        trust=round(max(record.trust - _TRUST_LOSS, 0.0), 3),
    )


def cleared(record: Record, *, by_person: bool) -> Record:
    """Restore the status from before the quarantine. Only a person resets the failure counts."""
    before = record.was if record.was in STANDING else None
    default = "decided" if record.kind == "decision" else "active"
    status = (before or default) if record.status == "quarantined" else record.status
    restored = replace(record, status=status, was=None, failure=None, failed=None)  # type: ignore[arg-type]
    return replace(restored, quarantines=0, failed_checks=0) if by_person else restored


def is_exhausted(record: Record) -> bool:
    """Whether the memory has failed so often that only a person can revalidate it."""
    return max(record.quarantines, record.failed_checks) >= MOST_FAILURES


def failure_note(record: Record) -> str:
    """Say in one line when the memory failed, and why."""
    when = f" on {record.failed.date()}" if record.failed else ""
    return f"failed{when}: {one_line(record.failure or 'no reason was given', FAILURE_LENGTH)}"


def describes_failure(record: Record, failed: Record) -> bool:
    """Whether `record` speaks of trouble and `failed` does not.

    The lesson from a failure shares most of its words with the failed memory, but must not be
    withheld along with it.
    """
    trouble = [set(_TROUBLE.findall(text.lower())) for text in (record.text, failed.text)]
    return bool(trouble[0]) and not trouble[1]
