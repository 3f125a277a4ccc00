"""When the daemon has the unread prompts read. It batches them, and backs off on a failure."""

from datetime import datetime, timedelta
from itertools import takewhile

from gitmem.capture.reader import DAY, Readers
from gitmem.index.ledger import activity
from gitmem.index.ledger.capture import ReaderCall, Stage
from gitmem.index.workspace import Workspace
from gitmem.records.dates import parse_time

_BETWEEN_CALLS = timedelta(minutes=3)
# An interrupted turn has no end, and a long one should not keep its prompt waiting.
_LONGEST_TURN = timedelta(minutes=5)
_AFTER_A_FAILURE = timedelta(minutes=2)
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


def due(workspace: Workspace, now: datetime) -> list[tuple[str, str]]:
    """Each agent and provider whose prompts should be read now. This runs after many hooks, so it
    is quick when there are none."""
    waiting = [
        (agent, provider, stage)
        for agent, provider, stage, attempts, oldest, _ in workspace.ledger.unread.waiting()
        if attempts < _MOST_ATTEMPTS
        if stage != "open" or now - parse_time(oldest) >= _LONGEST_TURN
    ]
    if not waiting or activity.is_paused(workspace.folder):
        return []
    readers, calls = Readers(), workspace.ledger.reader_calls.between(now - DAY, now)
    found = []
    for agent, provider, stage in waiting if readers.calls_left(calls) > 0 else ():
        earliest = _next_call([call for call in calls if call.agent == agent], stage)
        if (earliest or now) <= now and not readers.why_none(agent):
            found.append((agent, provider))
    return list(dict.fromkeys(found))
