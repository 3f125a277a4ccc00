"""Count outcomes, repeated mistakes and active memories for each week or month."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, get_args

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
    """A week that starts on Monday, or a month, in UTC.

    `breaches` counts the times that a rule, skill or regression was broken again. `relapses` counts
    bad outcomes of memories that had one before. `active` counts the memories that were standing at
    the period's end, by tier.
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
    """Outcomes and breaches that were not undone, oldest first. Squashed commits are included."""
    reports = {
        original.oid: (original.time, original.message)
        for commit in history.commits(store.git, tip, "--", carried.CARRIED)
        for original in carried.originals_of(store, commit)
    }
    wanted = ("--extended-regexp", "--grep=^Gitmem-Op: (outcome|breach|undo)$")
    for commit in history.commits(store.git, *wanted, tip):
        if not carried.is_copy(commit):
            reports[commit.oid] = commit.time, commit.message
    undone: set[str | None] = set()
    kept = []
    for oid, report in sorted(reports.items(), key=lambda item: item[1][0])[::-1]:
        if oid not in undone:
            undone.add(report[1].trailers.get("Undoes"))
            kept.append(report)
    return kept[::-1]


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
            if outcome == "bad":
                failed.add(id)


def _active(workspace: Workspace, store: Store, starts: Sequence[date]) -> Iterator[Counter[str]]:
    """Count standing memories by tier at the end of each period, latest first.

    It starts from the index and works backwards, so it reads only the files that changed.
    """
    query = (
        f"SELECT path, {json_field('tier')} FROM documents WHERE store = ?"
        " AND kind != 'friction' AND status IN ('open', 'active', 'decided')"
    )
    with workspace.catalog.steady():
        tiers: dict[str, str] = dict(workspace.catalog.db.execute(query, (store.name,)))
        tip = later = workspace.catalog.commit_of(store.name)
    for start in reversed(starts):
        yield Counter(tiers.values())
        just_before = datetime.combine(start, time.min, UTC) - timedelta(seconds=1)
        if not (tip and (earlier := history.tip_at(store.git, tip, just_before))):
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
