"""When the daemon starts the reader. It batches the work, and backs off on a failure."""

from datetime import datetime, timedelta
from itertools import takewhile

from gitmem.capture import pairs
from gitmem.capture.reader import DAY, Readers
from gitmem.index.ledger import activity
from gitmem.index.ledger.capture import ReaderCall, Stage
from gitmem.index.workspace import Workspace
from gitmem.records.dates import parse_time

_BETWEEN_CALLS = timedelta(minutes=3)
# An interrupted turn has no end, and a long one should not keep its prompt waiting.
_LONGEST_TURN = timedelta(minutes=5)
_AFTER_A_FAILURE = timedelta(minutes=2)
# Pairs wait this long for others to share their call.
_PAIRS_GATHER = timedelta(minutes=5)
_MOST_DOUBLINGS = 7
# After this many useless answers a prompt is left for `gitmem run capture` and the nightly job.
_MOST_ATTEMPTS = 8


def _next_call(calls: list[ReaderCall], stage: Stage) -> datetime | None:
    """The earliest time for it, or None for at once."""
    failures = len(list(takewhile(lambda call: call.failure, reversed(calls))))
    if failures:
        wait: timedelta = _AFTER_A_FAILURE * 2 ** min(failures - 1, _MOST_DOUBLINGS)
        return parse_time(calls[-1].time) + wait
    return parse_time(calls[-1].time) + _BETWEEN_CALLS if calls and stage != "ended" else None


def has_pairs_due(workspace: Workspace, readers: Readers, agent: str, now: datetime) -> bool:
    batch = pairs.next_batch(workspace, readers, agent, now)
    return any(now - parse_time(question.pair.time) >= _PAIRS_GATHER for question in batch)


def due(workspace: Workspace, now: datetime) -> list[tuple[str, str]]:
    """Each agent and provider that should read now. This runs after many hooks, so it is quick when
    nothing waits."""
    waiting = [
        (agent, provider, stage)
        for agent, provider, stage, attempts, oldest, _ in workspace.ledger.unread.waiting()
        if attempts < _MOST_ATTEMPTS
        if stage != "open" or now - parse_time(oldest) >= _LONGEST_TURN
    ]
    has_pairs = bool(workspace.ledger.pairs.waiting())
    if not (waiting or has_pairs) or activity.is_paused(workspace.folder):
        return []
    readers, calls = Readers(), workspace.ledger.reader_calls.between(now - DAY, now)
    for agent, provider in readers.in_use(workspace.ledger, now) if has_pairs else ():
        if has_pairs_due(workspace, readers, agent, now):
            waiting.append((agent, provider, "over"))
    found = []
    for agent, provider, stage in waiting if readers.calls_left(calls) > 0 else ():
        earliest = _next_call([call for call in calls if call.agent == agent], stage)
        if (earliest or now) <= now and not readers.why_none(agent):
            found.append((agent, provider))
    return list(dict.fromkeys(found))
