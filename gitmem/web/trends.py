"""Count outcomes, repeated mistakes and active memories for each week or month."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, NamedTuple, get_args

from gitmem.index.catalog import json_field
from gitmem.index.workspace import Workspace
from gitmem.learning.outcome import Outcome
from gitmem.recall.gate import Gate
from gitmem.records.errors import InvalidInput
from gitmem.records.layout import is_memory_path
from gitmem.records.plan import Message
from gitmem.records.record import STANDING, Tier
from gitmem.store import carried, history, past
from gitmem.store.history import Commit
from gitmem.store.revisions import revisions
from gitmem.store.store import Store

Span = Literal["week", "month"]

_PERIODS = 12
_COUNTS = (*get_args(Outcome), "breaches")
# A check that fails is a bad outcome too.
_REPORTS = ("outcome", "breach", "check")


@dataclass(frozen=True)
class Period:
    """A week that starts on Monday, or a month, in UTC.

    An outcome counts once for each of its memories. `breaches` counts the times that a rule, skill
    or regression was broken again. `relapses` counts bad outcomes of memories that had one before.
    `active` counts by tier the memories that stood, and had not expired, at the period's end. For
    today it leaves out all that is withheld.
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


class _Report(NamedTuple):
    """`counted` has a memory's id and the name of its count, for each count that was changed."""

    time: datetime
    message: Message
    counted: Sequence[tuple[str, str]]


def _counted(store: Store, commit: Commit) -> list[tuple[str, str]]:
    trailers = commit.message.trailers
    if trailers.get("Op") == "undo":
        return []
    if len(commit.changes) == 1 and trailers.get("Outcome") in _COUNTS:  # this saves reading it
        return [(trailers.get("Id", ""), trailers["Outcome"])]
    return [
        (revision.id, name)
        for revision in revisions(store, commit)
        for name in _COUNTS
        if revision.before
        and revision.after
        and getattr(revision.after, name) > getattr(revision.before, name)
    ]


def _reports(store: Store, tip: str) -> list[_Report]:
    """Outcomes and breaches that were not undone, oldest first. Squashed commits are included."""
    reports: dict[str, _Report] = {}
    for commit in history.commits(store.git, tip, "--", carried.CARRIED):
        for one in carried.originals_of(store, commit):
            counted = [(id, n) for id, names in one.fields.items() for n in names if n in _COUNTS]
            is_report = one.message.trailers.get("Op") in _REPORTS
            reports[one.oid] = _Report(one.time, one.message, counted if is_report else ())
    wanted = ("--extended-regexp", f"--grep=^Gitmem-Op: ({'|'.join(_REPORTS)}|undo)$")
    for commit in history.commits(store.git, *wanted, tip):
        if not carried.is_copy(commit):
            reports[commit.oid] = _Report(commit.time, commit.message, _counted(store, commit))
    undone: set[str | None] = set()
    kept = []
    for oid, report in sorted(reports.items(), key=lambda item: item[1].time)[::-1]:
        if oid not in undone:
            undone.add(report.message.trailers.get("Undoes"))
            kept.append(report)
    return kept[::-1]


def _tallies(store: Store, tip: str) -> Iterator[tuple[date, str]]:
    failed: set[str] = set()
    for report in _reports(store, tip):
        for id, name in report.counted:
            yield report.time.date(), name
            if name == "bad" and id in failed:
                yield report.time.date(), "relapse"
            if name == "bad":
                failed.add(id)


def _active(
    gate: Gate, store: Store, starts: Sequence[date], withheld: Collection[str]
) -> Iterator[Counter[str]]:
    """Count the memories in force by tier at the end of each period, latest first. `withheld` are
    the files that today's count leaves out.

    It starts from the index and works backwards, so it reads only the files that changed.
    """
    query = (
        f"SELECT path, {json_field('tier')}, {json_field('expires')} FROM documents WHERE store = ?"
        " AND kind != 'friction' AND status IN ('open', 'active', 'decided')"
    )
    with gate.catalog.steady():
        rows = gate.catalog.db.execute(query, (store.name,))
        standing = {path: (tier, expires) for path, tier, expires in rows}
        tip = later = gate.catalog.commit_of(store.name)
    yield Counter(tier for path, (tier, _) in standing.items() if path not in withheld)
    for start in reversed(starts[1:]):
        end = datetime.combine(start, time.min, UTC) - timedelta(seconds=1)
        if not (tip and (earlier := past.commit_at(store, tip, end))):
            return
        for path, _, entry in history.changed_files(store.objects, later, earlier):
            standing.pop(path, None)
            if entry and entry.is_file and is_memory_path(path):
                with suppress(InvalidInput):
                    record = store.parse(store.objects.read_blobs([entry.oid])[0], earlier, path)
                    if record.status in STANDING and record.kind != "friction":
                        standing[path] = record.tier, record.expires and str(record.expires)
        later, day = earlier, str(end.date())
        yield Counter(tier for tier, expires in standing.values() if (expires or day) >= day)


def periods(workspace: Workspace, today: date, span: Span) -> list[Period]:
    starts = _starts(today, span)
    counts: list[Counter[str]] = [Counter() for _ in starts]
    gate = Gate.local(workspace, today)
    withheld = {entry.path for entry in gate.withheld_though_standing()}
    for store in workspace.stores.values():
        if tip := store.tip():
            for day, name in _tallies(store, tip):
                if starts[0] <= day <= today:
                    counts[bisect_right(starts, day) - 1][name] += 1
            active = _active(gate, store, starts, withheld)
            for tally, tiers in zip(counts[::-1], active, strict=False):
                tally.update(tiers)
    return [
        Period(
            start,
            {outcome: tally[outcome] for outcome in get_args(Outcome)},
            tally["breaches"],
            tally["relapse"],
            {tier: tally[tier] for tier in get_args(Tier)},
        )
        for start, tally in zip(starts, counts, strict=True)
    ]
