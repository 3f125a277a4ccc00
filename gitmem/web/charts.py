"""The bar charts of the learning page."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Any

from gitmem.web.trends import Period

_GRID_LINES = 4
_MOST_BARS = 12


@dataclass(frozen=True)
class Chart:
    """A stacked bar chart. Each of `series` has a value for each label, and a colour in `tones`."""

    labels: Sequence[str]
    series: Mapping[str, Sequence[int]]
    tones: Sequence[str]

    @property
    def totals(self) -> list[int]:
        return [sum(values) for values in zip(*self.series.values(), strict=True)]

    @property
    def ticks(self) -> range:
        """Round numbers from zero to the tallest bar, or just above it."""
        tallest = max([1, *self.totals])
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(step for step in steps if step * _GRID_LINES >= tallest)
        return range(0, tallest + step, step)


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"


def _labels(periods: Sequence[Period], span: str) -> list[str]:
    return [f"{p.start:%b %Y}" if span == "month" else _day(p.start) for p in periods]


def of_outcomes(periods: Sequence[Period], span: str) -> Chart:
    series = {name: [p.outcomes[name] for p in periods] for name in periods[0].outcomes}
    return Chart(_labels(periods, span), series, ("good", "plain", "bad"))


def of_mistakes(periods: Sequence[Period], span: str) -> Chart:
    series = {
        "rule broken again": [period.breaches for period in periods],
        "memory failed again": [period.relapses for period in periods],
    }
    return Chart(_labels(periods, span), series, ("warn", "bad"))


def of_tiers(periods: Sequence[Period], span: str) -> Chart:
    series = {name: [p.active[name] for p in periods] for name in periods[0].active}
    return Chart(_labels(periods, span), series, ("deep", "mid", "pale"))


def _run_label(day: str) -> str:
    with suppress(ValueError):  # the file may have been written by hand
        return _day(date.fromisoformat(day))
    return day


def of_evals(trend: Sequence[Mapping[str, Any]]) -> Chart:
    runs = trend[-_MOST_BARS:]
    series = {
        "passed": [run["passed"] for run in runs],
        "failed": [run["of"] - run["passed"] for run in runs],
    }
    return Chart([_run_label(run["day"]) for run in runs], series, ("good", "bad"))
