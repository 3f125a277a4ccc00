"""Whether the memory is learning, period by period, and the charts that show it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from typing import Any, Literal, get_args

from gitmem.index.catalog import json_field
from gitmem.index.workspace import Workspace
from gitmem.learning.outcome import Outcome
from gitmem.records.errors import InvalidInput
from gitmem.records.layout import is_memory_path
from gitmem.records.plan import Message
from gitmem.records.record import STANDING, Tier
from gitmem.store import carried, history
from gitmem.store.store import Store

Span = Literal["week", "month"]

_PERIODS = 12


@dataclass(frozen=True)
class Period:
    """A week from Monday, or a month, in UTC.

    `breaches` count a rule, skill or regression that was broken again, and `relapses` a bad
    outcome of a memory that had one before. `active` counts what stood at its end, by tier.
    """

    start: date
    outcomes: Mapping[str, int]
    breaches: int
    relapses: int
    active: Mapping[str, int]


def _starts(today: date, span: Span) -> list[date]:
    def start_of(day: date) -> date:
        return day - timedelta(days=day.weekday()) if span == "week" else day.replace(day=1)

    starts = [start_of(today)]
    while len(starts) < _PERIODS:
        starts.insert(0, start_of(starts[0] - timedelta(days=1)))
    return starts


def _reports(store: Store, tip: str) -> list[tuple[datetime, Message]]:
    """Outcomes and breaches that were not undone, oldest first, those inside a squash too."""
    acts = {
        original.oid: (original.time, original.message)
        for commit in history.commits(store.git, tip, "--", carried.CARRIED)
        for original in carried.originals_of(store, commit)
    }
    wanted = ("--extended-regexp", "--grep=^Gitmem-Op: (outcome|breach|undo)$")
    for commit in history.commits(store.git, *wanted, tip):
        if not carried.is_copy(commit):
            acts[commit.oid] = commit.time, commit.message
    undone: set[str | None] = set()
    standing = []
    for oid, act in sorted(acts.items(), key=lambda item: item[1][0])[::-1]:
        if oid not in undone:
            undone.add(act[1].trailers.get("Undoes"))
            standing.append(act)
    return standing[::-1]


def _tallies(store: Store, tip: str) -> Iterator[tuple[date, str]]:
    failed: set[str | None] = set()
    for moment, message in _reports(store, tip):
        op, outcome, id = map(message.trailers.get, ("Op", "Outcome", "Id"))
        if op == "breach":
            yield moment.date(), "breach"
        elif op == "outcome" and outcome:
            yield moment.date(), outcome
            if outcome == "bad" and id in failed:
                yield moment.date(), "relapse"
            failed |= {id} if outcome == "bad" else set()


def _active(workspace: Workspace, store: Store, starts: Sequence[date]) -> Iterator[Counter[str]]:
    """The latest period first. It goes back from the index by diffs, and reads only those."""
    query = (
        f"SELECT path, {json_field('tier')} FROM documents WHERE store = ?"
        " AND kind != 'friction' AND status IN ('open', 'active', 'decided')"
    )
    with workspace.catalog.steady():
        tiers: dict[str, str] = dict(workspace.catalog.db.execute(query, (store.name,)))
        tip = later = workspace.catalog.commit_of(store.name)
    for start in reversed(starts):
        yield Counter(tiers.values())
        eve = datetime.combine(start, time.min, UTC) - timedelta(seconds=1)
        if not (tip and (earlier := history.tip_at(store.git, tip, eve))):
            return
        for path, _, entry in history.changed_files(store.objects, later, earlier):
            tiers.pop(path, None)
            if entry and entry.is_file and is_memory_path(path):
                with suppress(InvalidInput):
                    record = store.parse(store.objects.read_blobs([entry.oid])[0], earlier, path)
                    if record.status in STANDING and record.kind != "friction":
                        tiers[path] = record.tier
        later = earlier


def periods(workspace: Workspace, today: date, span: Span) -> list[Period]:
    starts = _starts(today, span)
    counts: list[Counter[str]] = [Counter() for _ in starts]
    for store in workspace.stores.values():
        if tip := store.tip():
            for day, name in _tallies(store, tip):
                if starts[0] <= day <= today:
                    counts[bisect_right(starts, day) - 1][name] += 1
            for tally, tiers in zip(counts[::-1], _active(workspace, store, starts), strict=False):
                tally.update(tiers)
    return [
        Period(
            start,
            {outcome: tally[outcome] for outcome in get_args(Outcome)},
            tally["breach"],
            tally["relapse"],
            {tier: tally[tier] for tier in get_args(Tier)},
        )
        for start, tally in zip(starts, counts, strict=True)
    ]


_GRID_LINES = 4
_MOST_BARS = 12


@dataclass(frozen=True)
class Chart:
    """Each of `series` has one value for each of `labels`, and is drawn in its own of `tones`."""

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
