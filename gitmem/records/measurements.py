"""Measurements: memories that give a figure for a subject, and how two of them compare."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Literal

from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_flag
from gitmem.records.record import Record

# Each unit as a multiple of its family's base.
_UNITS = {
    name: (base, Decimal(factor))
    for base, factors in {
        "": {"% percent pct": "0.01", "ratio fraction": "1"},
        "s": {
            "ms millisecond": "0.001",
            "s sec second": "1",
            "min minute": "60",
            "h hr hour": "3600",
        },
        "b": {"b byte": "1", "kb": "1e3", "mb": "1e6", "gb": "1e9"},
    }.items()
    for names, factor in factors.items()
    for name in names.split()
}


def _field(record: Record, name: str) -> str:
    value = record.extra.get(name)
    return "" if value is None else str(value)


def _folded(record: Record, name: str) -> str:
    """`Error_rate` and "the error rate" are one name. `p95 < 1` and `p95 > 1` are two."""
    plain = re.sub(r"['’]s\b", "", _field(record, name).casefold())
    words = re.findall(r"[^\W_]+|[<>=!+#≤≥]", plain)
    return " ".join(word for at, word in enumerate(words) if (at, word) != (0, "the"))


def subject_of(record: Record) -> str:
    """What it measures, or nothing where it is no measurement or does not say."""
    return _folded(record, "subject") if record.kind == "measurement" else ""


def is_final(record: Record) -> bool:
    with suppress(InvalidInput):
        return "final" in record.extra and parse_flag(record.extra["final"])
    return False


def labels(record: Record) -> list[str]:
    """The fields that a search should find it by."""
    names = ("subject", "scope", "window", "method") if record.kind == "measurement" else ()
    return [_field(record, name) for name in names]


def figure(record: Record) -> str:
    return f"{_field(record, 'value')} {_field(record, 'unit')}".strip()


def describe_measurement(record: Record) -> str:
    """The figure with all that tells it from its siblings."""
    parts = [
        f"{name}: {_field(record, name)}"
        for name in ("scope", "window", "method")
        if _field(record, name)
    ]
    parts.append(f"by {_field(record, 'measured_by') or record.author}")
    return "; ".join(filter(None, ["final" * is_final(record), figure(record), *parts]))


def _amount(record: Record) -> tuple[object, str]:
    text = figure(record).casefold()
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
    """How two figures stand to each other, and why. None where only their texts can tell."""
    if not (subject_of(one) and subject_of(other)):
        return None
    for name in ("subject", "scope", "window"):
        if _folded(one, name) != _folded(other, name):
            return "related", f"another {name}"
    if not (_field(one, "value") and _field(other, "value")):
        return None
    if _amount(one) == _amount(other):
        return "same", "the same figure for the same scope"
    return "conflict", f"{figure(one)} against {figure(other)} for the same scope"
