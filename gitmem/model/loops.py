"""What holds, predictions and regressions must say, and what a reader is told of them."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import date

from gitmem.errors import InvalidInput
from gitmem.model.dates import parse_date
from gitmem.model.record import STANDING, Record
from gitmem.model.text import one_line

# The topic of the one line that tells of a bias in predictions.
CALIBRATION = "calibration"

_NEARLY_OVER_DAYS = 3


def parse_confidence(value: object) -> float:
    """0.9, 90% and 90 are the same. A bare 1 means certain."""
    match = re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?|[.,]\d+) ?(%?)", str(value).strip())
    number = float(match[1].replace(",", ".")) if match else -1
    if not match or number > 100:
        raise InvalidInput(
            f"{one_line(str(value))!r} is not a confidence; write it like 0.8 or 80%"
        )
    return round(number / 100 if match[2] or number > 1 else number, 4)


def confidence_of(record: Record) -> float | None:
    """A file may have been written by hand."""
    with suppress(InvalidInput):
        return parse_confidence(record.extra.get("confidence"))
    return None


def due_of(record: Record) -> date | None:
    with suppress(InvalidInput):
        return parse_date(record.extra.get("due"))
    return None


def checked(record: Record, given: Collection[str], today: date) -> Record:
    """The record with the fields that a caller has just given in their proper form."""
    if record.kind == "hold" and "expires" in given and record.is_expired(today):
        raise InvalidInput(
            f"expires: {record.expires} is past, so this hold would never be in force"
        )
    if record.mode and not re.fullmatch(r"[\w-]{1,40}", record.mode):
        raise InvalidInput("mode: its name must be one word, such as review")
    parsers: dict[str, Callable[[object], object]] = {
        "confidence": parse_confidence,
        "due": lambda value: parse_date(value, today=today).isoformat(),
    }
    names = [n for n in parsers if record.kind == "prediction" and n in given and n in record.extra]
    return replace(
        record, extra={**record.extra, **{n: parsers[n](record.extra[n]) for n in names}}
    )


def wanting(record: Record) -> list[str]:
    """What its loop cannot close without."""
    if record.kind != "prediction":
        return []
    missing = {
        "it has no confidence, so it will not be scored": confidence_of(record) is None,
        "it has no due date, so nobody will be reminded of it": due_of(record) is None,
    }
    return [complaint for complaint, is_missing in missing.items() if is_missing]


def terms_of(record: Record) -> str | None:
    """A hold's or a prediction's own fields, in a few words that do not change with the day."""
    if record.kind == "hold":
        release = f", or until: {record.extra['release']}" if record.extra.get("release") else ""
        return f"set on {record.created.date()}; holds through {record.expires}{release}"
    if record.kind == "prediction":
        confidence, due = confidence_of(record), due_of(record)
        sure = f"{confidence:.0%} sure" if confidence is not None else ""
        doubt = f"uncertain: {record.extra['uncertain']}" if record.extra.get("uncertain") else ""
        return "; ".join(filter(None, ["only a prediction", sure, f"due {due}" * bool(due), doubt]))
    return None


def is_overdue(record: Record, today: date) -> bool:
    return record.status in STANDING and (due_of(record) or today) < today


def warning(record: Record, today: date) -> str | None:
    if record.kind == "prediction" and is_overdue(record, today):
        return f"this prediction was due on {due_of(record)}; resolve it as right, wrong or void"
    if (
        record.kind == "hold"
        and record.expires
        and 0 <= (record.expires - today).days <= _NEARLY_OVER_DAYS
    ):
        return f"this hold ends after {record.expires}; ask the user whether to renew or release it"
    return None
