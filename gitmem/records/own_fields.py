"""The fields that a person needs beside a memory's text, each under a plain label."""

import re

from gitmem.records import kinds, measurements
from gitmem.records.guard import describe_guard
from gitmem.records.record import Record

_FINGERPRINT = re.compile(r"@[0-9a-f]{14}-[\w-]+$")
_LABELS = {
    "measurement": {
        "subject": "of",
        "scope": "scope",
        "window": "window",
        "method": "method",
        "measured_by": "measured by",
    },
    "prediction": {
        "due": "due",
        "uncertain": "uncertain",
        "result": "result",
        "happened": "what happened",
    },
    "hold": {"release": "or until"},
    "lesson": {"trouble": "what failed", "fix": "the fix"},
    "regression": {"incident": "incident"},
    "skill": {"name": "name", "description": "description"},
    "rule": {"mode": "mode"},
}


def _figure(record: Record) -> dict[str, str]:
    if record.kind == "measurement":
        label = "final value" if measurements.is_final(record) else "value"
        return {label: measurements.figure(record)}
    confidence = kinds.confidence_of(record) if record.kind == "prediction" else None
    return {} if confidence is None else {"confidence": f"{confidence:.0%}"}


def own_fields(record: Record) -> dict[str, str]:
    labels = _LABELS.get(record.kind, {})
    found = {
        **_figure(record),
        "last day": record.expires,
        **{label: record.details.get(name) for name, label in labels.items()},
        "stance": record.stance,
        "imported from": record.thread if record.ref else None,
        "cites": ", ".join(_FINGERPRINT.sub("", cite) for cite in record.cites),
        "guard blocks": describe_guard(record),
    }
    return {label: str(value) for label, value in found.items() if value not in (None, "")}
