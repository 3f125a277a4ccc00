"""What experience does to a record: pure functions, like those of `lifecycle`."""

import re
from dataclasses import replace
from datetime import datetime

from gitmem.model.record import STANDING, TRUST_GAIN, Record
from gitmem.model.rights import is_guarded
from gitmem.model.text import one_line

# After this many quarantines, or this many failed checks, only a person can revalidate.
MOST_FAILURES = 3
FAILURE_LENGTH = 240

_LOSS = 0.2
_TROUBLE = re.compile(
    r"\b(wrong|fail|corrupt|outage|incident|broke|break|crash|damag|destroy|wipe|lost|loses|stale"
    r"|outdated|obsolete|mistake|unsafe|danger|avoid|no longer|caused|error|bug|hang|hung)"
)


def good(record: Record, now: datetime) -> Record:
    counted = replace(record, good=record.good + 1, hits=record.hits + 1, used=now.date())
    if record.status not in STANDING or is_guarded(record):
        return counted
    raised = round(record.trust + (1 - record.trust) * TRUST_GAIN, 3)
    return replace(counted, trust=min(raised, max(counted.trust_ceiling, record.trust)))


def unhelpful(record: Record) -> Record:
    return replace(record, unhelpful=record.unhelpful + 1)


def reported(record: Record, reason: str, now: datetime) -> Record:
    """A failure is on record, but the memory is served as before, with a warning."""
    return replace(record, bad=record.bad + 1, failure=one_line(reason, FAILURE_LENGTH), failed=now)


def bad(record: Record, reason: str, now: datetime) -> Record:
    failed = reported(record, reason, now)
    if record.status not in STANDING:
        return failed
    return replace(
        failed,
        status="quarantined",
        was=record.status,
        quarantines=record.quarantines + 1,
        trust=round(max(record.trust - _LOSS, 0.0), 3),
    )


def cleared(record: Record, *, by_person: bool) -> Record:
    """Back to the status before the quarantine. Only a person starts the count of failures anew."""
    before = record.was if record.was in STANDING else None
    default = "decided" if record.kind == "decision" else "active"
    status = (before or default) if record.status == "quarantined" else record.status
    restored = replace(record, status=status, was=None, failure=None, failed=None)  # type: ignore[arg-type]
    return replace(restored, quarantines=0, failed_checks=0) if by_person else restored


def is_exhausted(record: Record) -> bool:
    return max(record.quarantines, record.failed_checks) >= MOST_FAILURES


def failure_note(record: Record) -> str:
    """What failed and when, in one line."""
    when = f" on {record.failed.date()}" if record.failed else ""
    return f"failed{when}: {one_line(record.failure or 'no reason was given', FAILURE_LENGTH)}"


def tells_of_trouble(record: Record, failed: Record) -> bool:
    """The lesson from a failure has most of its words, and must not be withheld with it."""
    trouble = [set(_TROUBLE.findall(text.lower())) for text in (record.text, failed.text)]
    return bool(trouble[0]) and not trouble[1]
