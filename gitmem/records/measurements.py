"""Measurements: memories that give a figure for a subject, and how two of them compare."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Literal

from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_flag
from gitmem.records.record import Record
from gitmem.records.units import UNITS, Unit

# In a field these can only be units, though in a sentence they are seldom that.
_UNITS = (
    UNITS
    | {"b": UNITS["byte"]}
    | dict.fromkeys(("", "ratio", "fraction"), Unit("percent", Decimal(100)))
)


def _field(record: Record, name: str) -> str:
    value = getattr(record, name)
    return "" if value is None else str(value)


def _normalised(record: Record, name: str) -> str:
    """Normalise a field for comparison.

    `Error_rate` and "the error rate" become equal. `p95 < 1` and `p95 > 1` stay different.
    """
    plain = re.sub(r"['’]s\b", "", _field(record, name).casefold())
    words = re.findall(r"[^\W_]+|[<>=!+#≤≥]", plain)
    return " ".join(word for at, word in enumerate(words) if (at, word) != (0, "the"))


def subject_of(record: Record) -> str:
    """Return what the record measures, or "" if it is not a measurement or does not say."""
    return _normalised(record, "subject") if record.kind == "measurement" else ""


def is_final(record: Record) -> bool:
    with suppress(InvalidInput):
        return record.final is not None and parse_flag(record.final)
    return False


def labels(record: Record) -> list[str]:
    """Return the values of the fields by which a search should find a measurement."""
    if record.kind != "measurement":
        return []
    return [_field(record, name) for name in ("subject", "scope", "window", "method")]


def figure(record: Record) -> str:
    return f"{_field(record, 'value')} {_field(record, 'unit')}".strip()


def describe_measurement(record: Record) -> str:
    """Describe the figure, and what sets it apart from other figures for the same subject."""
    parts = ["final"] if is_final(record) else []
    if figure(record):
        parts.append(figure(record))
    for name in ("scope", "window", "method"):
        if value := _field(record, name):
            parts.append(f"{name}: {value}")
    parts.append(f"by {_field(record, 'measured_by') or record.author}")
    return "; ".join(parts)


def _amount(record: Record) -> tuple[object, str]:
    """Return the figure in its base unit, and that unit. What is not a number stays text."""
    text = figure(record).lower()
    match = re.fullmatch(r"([-+\d.,]+(?:e[-+]?\d+)?) *(.*)", text)
    if match:
        unit = match[2] if match[2] in _UNITS else match[2].removesuffix("s")
        base, factor = _UNITS.get(unit, (unit, Decimal(1)))
        with suppress(InvalidOperation, ArithmeticError):
            return Decimal(re.sub(r",(?=\d{3}\b)", "", match[1]).replace(",", ".")) * factor, base
    return text, ""


def relation(
    one: Record, other: Record
) -> tuple[Literal["same", "conflict", "related"], str] | None:
    """Compare two measurements by their fields, and return the relation and the reason for it.

    Return None if the fields cannot decide, so that the texts must.
    """
    if not (subject_of(one) and subject_of(other)):
        return None
    for name in ("subject", "scope", "window"):
        if _normalised(one, name) != _normalised(other, name):
            return "related", f"another {name}"
    if not (_field(one, "value") and _field(other, "value")):
        return None
    if _amount(one) == _amount(other):
        return "same", "the same figure for the same scope"
    return "conflict", f"{figure(one)} against {figure(other)} for the same scope"
