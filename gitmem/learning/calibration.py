"""Compare how often predictions came true with how confident their authors were."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import lifecycle
from gitmem.records.fields import build_record
from gitmem.records.kinds import CALIBRATION, confidence_of
from gitmem.records.layout import derived_id
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_protected
from gitmem.records.text import one_line
from gitmem.remember.commit import commit_plan

_MIN_PREDICTIONS = 10
# Several groups are tested, so the limit is stricter than the usual 1.96 standard deviations.
_DEVIATIONS = 2.33
_MIN_GAP = 0.15


@dataclass(frozen=True)
class ConfidenceBand:
    """The predictions that were made with about the same confidence."""

    confidence: float
    right: float
    count: int


@dataclass(frozen=True)
class BrierScore:
    """`brier` is 0 for perfect foresight, and 0.25 for always saying 50%."""

    count: int
    brier: float | None
    too_few: bool
    reliability: tuple[ConfidenceBand, ...]


@dataclass(frozen=True)
class Calibration(JsonResult):
    overall: BrierScore
    by_topic: Mapping[str, BrierScore]
    by_author: Mapping[str, BrierScore]
    bias: str | None

    def to_json(self) -> dict[str, Any]:
        values = super().to_json()
        return {**values.pop("overall"), **values}


def _pairs(records: Sequence[Record]) -> list[tuple[float, bool]]:
    return [(confidence_of(record) or 0, record.result == "right") for record in records]


def _band(pairs: Sequence[tuple[float, bool]]) -> ConfidenceBand:
    sure, right = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
    return ConfidenceBand(round(sure, 3), round(right, 3), len(pairs))


def _score(records: Sequence[Record]) -> BrierScore:
    pairs = _pairs(records)
    bands: dict[int, list[tuple[float, bool]]] = {}
    for pair in sorted(pairs):
        bands.setdefault(int(pair[0] * 10 + 0.5), []).append(pair)
    brier = (
        round(sum((sure - right) ** 2 for sure, right in pairs) / len(pairs), 6) if pairs else None
    )
    return BrierScore(
        len(pairs), brier, len(pairs) < _MIN_PREDICTIONS, tuple(map(_band, bands.values()))
    )


def _grouped(
    records: Sequence[Record], key: Callable[[Record], str | None]
) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        if name := key(record):
            groups.setdefault(name, []).append(record)
    return dict(sorted(groups.items()))


def _by_topic(records: Sequence[Record]) -> dict[str, list[Record]]:
    return _grouped(records, lambda record: (record.topic or "").casefold())


def _bias(records: Sequence[Record]) -> str | None:
    """A sentence about the gap between confidence and results that is least likely to be chance."""
    found: list[tuple[float, str]] = []
    for topic, group in (*_by_topic(records).items(), ("", records)):
        # Being 10% sure of something counts as being 90% sure of its opposite.
        pairs = [
            (sure, right) if sure >= 0.5 else (1 - sure, not right) for sure, right in _pairs(group)
        ]
        for some in ([p for p in pairs if p[0] >= 0.8], [p for p in pairs if p[0] < 0.8]):
            if len(some) < _MIN_PREDICTIONS:
                continue
            band = _band(some)
            spread = math.sqrt(sum(max(sure * (1 - sure), 0.02) for sure, _ in some)) / len(some)
            if (gap := abs(band.confidence - band.right)) >= max(_MIN_GAP, _DEVIATIONS * spread):
                right, sure = (
                    f"{round(share * 10) * 10}%" for share in (band.right, band.confidence)
                )
                of = f" of {one_line(topic, 40)}" if topic else ""
                sentence = f"Predictions here are about {right} right when {sure} sure{of}."
                found.append((gap / spread, sentence))
    return max(found, key=lambda one: one[0])[1] if found else None


def _resolved(workspace: Workspace, store: str | None = None) -> list[Record]:
    entries = workspace.catalog.entries(kind="prediction", status="retired", store=store)
    return [
        e.record
        for e in entries
        if confidence_of(e.record) is not None and e.record.result in ("right", "wrong")
    ]


def calibration(workspace: Workspace) -> Calibration:
    records = _resolved(workspace)
    return Calibration(
        _score(records),
        {topic: _score(group) for topic, group in _by_topic(records).items()},
        {author: _score(group) for author, group in _grouped(records, lambda r: r.author).items()},
        _bias(records),
    )


def update_bias_memory(request: Request) -> None:
    """Update the shared memory that states the bias. It is based only on shared predictions."""
    rule, today = request.as_gitmem(), request.today

    def make_plan() -> Plan | None:
        records = _resolved(request.workspace, "project")
        text = _bias(records)
        lines = [
            e.record
            for e in request.catalog.linking_to(CALIBRATION, "topic")
            if e.record.author == rule.actor
        ]
        old = [line for line in lines if line.status in STANDING and not is_protected(line)]
        # If somebody has retired this same text, do not write it again.
        if any(
            line.text == text and line.status != "superseded" and not line.lapsed for line in lines
        ):
            old, text = [line for line in old if line.text != text], None
        reason = f"From the {len(records)} predictions resolved by {today}."
        if not text:
            gone = [replace(lifecycle.retire(line), lapsed=CALIBRATION) for line in old]
            return Plan("retire", tuple(gone), reason, rule=CALIBRATION) if gone else None
        fields = {
            "tier": "strategic",
            "source": "observed",
            "topic": CALIBRATION,
            "supersedes": [r.id for r in old],
        }
        new = build_record(
            text, fields, id=derived_id(text, str(len(lines))), author=rule.actor, created=rule.now
        )
        return Plan("remember", (new, *map(lifecycle.supersede, old)), reason, rule=CALIBRATION)

    commit_plan(rule, "project", make_plan)
