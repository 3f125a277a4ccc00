"""What `gitmem status` says about the reader."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gitmem.capture.reader import DAY, Readers
from gitmem.index.workspace import Workspace
from gitmem.records.result import JsonResult

_SHOWN = timedelta(days=7)


@dataclass(frozen=True)
class ReaderUsage(JsonResult):
    """`readers` are the models that read, and `problems` say why some or all prompts are not read.
    `calls`, `tokens` and `failures` are of the last seven days."""

    readers: tuple[str, ...]
    problems: tuple[str, ...]
    unread: int
    calls: int
    tokens: int
    failures: int
    calls_left_today: int


def usage(workspace: Workspace, now: datetime) -> ReaderUsage:
    readers, waiting = Readers(), workspace.ledger.unread.waiting()
    calls = workspace.ledger.reader_calls.between(now - _SHOWN, now)
    left = max(0, readers.calls_left(workspace.ledger.reader_calls.between(now - DAY, now)))
    problems = [readers.why_off, *(readers.why_none(row[0]) for row in waiting)]
    if not readers.names() and not any(problems):
        problems.append("no agent that can read prompts is connected on this machine")
    if readers.names() and not left:
        problems.append("the daily cap is met, so the rest is read later")
    problems += [
        f"the last call, at {call.time}, failed: {call.failure}"
        for call in {call.agent: call for call in calls}.values()
        if call.failure
    ]
    return ReaderUsage(
        readers=tuple(readers.names()),
        problems=tuple(dict.fromkeys(filter(None, problems))),
        unread=sum(row[-1] for row in waiting),
        calls=len(calls),
        tokens=sum(call.tokens for call in calls),
        failures=sum(bool(call.failure) for call in calls),
        calls_left_today=left,
    )
