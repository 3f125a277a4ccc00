"""Helpers for the kinds of memory that have fields of their own: frictions, holds,
predictions and wrap-ups."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from gitmem.records.dates import parse_date
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record
from gitmem.records.record import STANDING, Record
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import one_line, tidy

CONFLICT_ADVICE = (
    "Settle it with `gitmem resolve`: one side is kept, both are scoped, or it is dismissed."
)

_QUOTE_LENGTH = 300

# The topic of the memory that reports a bias in predictions.
CALIBRATION = "calibration"

_NEARLY_OVER_DAYS = 3

# The topic of an open note that the next conversation should pick up.
NEXT_ACTION = "next action"

_NOTHING = re.compile(
    r"(n/?a|none|no|nil|null|-+|(nothing|no (new )?lessons?)( (new|much|special|notable|was|to"
    r"|learn(ed|t)?|report|add|note|change|record|failed|went wrong|here|this time|today))*)?"
)
_OPENING = re.compile(r"^next time[,:]?\s+(\S)", re.IGNORECASE)


def _quote(record: Record) -> str:
    text = (
        "(it contains a secret)"
        if possible_secret(record.text)
        else one_line(record.text, _QUOTE_LENGTH)
    )
    return f"- {record.id}, by {record.author}: {text}"


def friction(
    summary: str, sides: Sequence[Record], advice: str, *, id: str, author: str, created: datetime
) -> Record:
    """Build a friction that quotes its `sides`. Give the earlier side first."""
    text = "\n\n".join([summary, "\n".join(map(_quote, sides)), advice])
    about = [side.id for side in sides]
    fields = {"kind": "friction", "tier": "strategic", "source": "observed", "about": about}
    return build_record(text, fields, id=id, author=author, created=created)


def parse_confidence(value: object) -> float:
    """Parse a confidence. 0.9, 90% and 90 are the same, and 1 means certain."""
    match = re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?|[.,]\d+) ?(%?)", str(value).strip())
    number = float(match[1].replace(",", ".")) if match else -1
    if not match or number > 100:
        raise InvalidInput(
            f"{one_line(str(value))!r} is not a confidence", "write it like 0.8 or 80%"
        )
    return round(number / 100 if match[2] or number > 1 else number, 4)


def confidence_of(record: Record) -> float | None:
    """Return None if the confidence is missing or invalid, as it may be in a hand-written file."""
    with suppress(InvalidInput):
        return parse_confidence(record.confidence)
    return None


def due_of(record: Record) -> date | None:
    with suppress(InvalidInput):
        return parse_date(record.due)
    return None


def with_checked_fields(record: Record, given: Collection[str], today: date) -> Record:
    """Check the kind's own fields that a request has just `given`, and normalise them."""
    if record.kind == "hold" and "expires" in given and record.is_expired(today):
        raise InvalidInput(
            f"expires: {record.expires} is past, so this hold would never be in force"
        )
    if record.mode_name and not re.fullmatch(r"[\w-]{1,40}", record.mode_name):
        raise InvalidInput("mode: its name must be one word, such as review")
    parsers: dict[str, Callable[[object], object]] = {
        "confidence": parse_confidence,
        "due": lambda value: parse_date(value, today=today).isoformat(),
    }
    names = [
        n for n in parsers if record.kind == "prediction" and n in given and n in record.details
    ]
    return record.with_details({n: parsers[n](record.details[n]) for n in names})


def missing_field_warnings(record: Record) -> list[str]:
    """Warn of each field that a prediction needs in order to be followed up and scored."""
    if record.kind != "prediction":
        return []
    warnings = []
    if confidence_of(record) is None:
        warnings.append("it has no confidence, so it will not be scored")
    if due_of(record) is None:
        warnings.append("it has no due date, so nobody will be reminded of it")
    return warnings


def describe_terms(record: Record) -> str | None:
    """Describe a hold's or a prediction's own fields, in words that stay the same every day."""
    if record.kind == "hold":
        release = f", or until: {record.release}" if record.release else ""
        return f"set on {record.created.date()}; holds through {record.expires}{release}"
    if record.kind == "prediction":
        confidence, due = confidence_of(record), due_of(record)
        parts = ["only a prediction"]
        if confidence is not None:
            parts.append(f"{confidence:.0%} sure")
        if due:
            parts.append(f"due {due}")
        if record.uncertain:
            parts.append(f"uncertain: {record.uncertain}")
        return "; ".join(parts)
    return None


def is_overdue(record: Record, today: date) -> bool:
    return record.status in STANDING and (due_of(record) or today) < today


def warning(record: Record, today: date) -> str | None:
    """Warn of a prediction that is overdue, or of a hold that is about to end."""
    if record.kind == "prediction" and is_overdue(record, today):
        return f"this prediction was due on {due_of(record)}; resolve it as right, wrong or void"
    if (
        record.kind == "hold"
        and record.expires
        and 0 <= (record.expires - today).days <= _NEARLY_OVER_DAYS
    ):
        return f"this hold ends after {record.expires}; ask the user whether to renew or release it"
    return None


def unless_nothing(text: str | None) -> str:
    """Return the tidied text, or "" if it only says something like "nothing learned"."""
    text = tidy(text or "")
    return "" if _NOTHING.fullmatch(text.strip(" .!\"'()").lower()) else text


@dataclass(frozen=True)
class WrapUp:
    """An agent's account of a finished task."""

    did: str
    failed: str
    fix: str
    next_time: str

    @property
    def lesson(self) -> str:
        """The advice alone, so that the same advice on another day is recognised as a repeat."""
        if self.next_time:
            return _OPENING.sub(lambda match: match[1].upper(), self.next_time)
        return (
            f"{self.failed.rstrip('.')}. The fix: {self.fix}"
            if self.failed and self.fix
            else self.fix
        )

    @property
    def fields(self) -> dict[str, str]:
        """What failed is stored as `trouble`, because the field `failed` is a timestamp."""
        details = {"trouble": self.failed, "fix": self.fix} if self.next_time else {}
        return {name: text for name, text in {"did": self.did, **details}.items() if text}
