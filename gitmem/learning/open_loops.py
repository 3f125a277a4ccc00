"""List what is waiting for someone to settle it, for `gitmem status`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitmem.index.workspace import Workspace
from gitmem.learning import guard_use, improve
from gitmem.records import kinds
from gitmem.records.lifecycle import failure_note
from gitmem.records.record import Entry, Record
from gitmem.records.text import one_line
from gitmem.remember.proposals import waiting
from gitmem.store import history

_RECENT = timedelta(days=14)
_LENGTH = 90


@dataclass(frozen=True)
class OpenLoop:
    """Something that is waiting to be settled.

    `kind` is prediction, friction, hold, decision, proposal, quarantine, guard, improve, job, hook
    or outcomes.
    """

    kind: str
    id: str
    text: str


def _commands(kind: str, record: Record) -> list[str]:
    """The usual ways to settle it, each without its reason."""
    resolve = f"resolve {record.id}"
    if kind == "decision":
        return [f"decide {record.id}"]
    if kind == "prediction":
        return [f"{resolve} right", f"{resolve} wrong"]
    if kind == "hold":
        return [f"{resolve} released", f"{resolve} renewed --until DATE"]
    if len(record.about) == 2:
        return [f"{resolve} kept --keep {side}" for side in record.about]
    return [f"{resolve} dismissed", *(f"retire {side}" for side in record.about)]


def _loop(kind: str, entry: Entry, state: str) -> OpenLoop:
    summary = one_line(entry.text.partition("\n")[0], _LENGTH).rstrip(".")
    ways = " or ".join(f"`gitmem {way} --why REASON`" for way in _commands(kind, entry.record))
    return OpenLoop(kind, entry.id, f"{state}: {summary}; settle it with {ways}")


def _of_memories(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    catalog, today = workspace.catalog, now.date()
    for entry in catalog.standing("prediction"):
        if kinds.is_overdue(entry.record, today):
            yield _loop("prediction", entry, f"due on {kinds.due_of(entry.record)}")
    for entry in catalog.standing("friction"):
        yield _loop("friction", entry, f"open since {entry.record.created.date()}")
    for entry in catalog.entries(kind="hold"):
        record = entry.record
        is_unanswered = record.status == "active" or record.lapsed
        if is_unanswered and record.is_expired(today) and not record.is_expired(today - _RECENT):
            yield _loop("hold", entry, f"lapsed after {record.expires}")
    for entry in catalog.entries(kind="decision", status="open"):
        if agent := entry.record.reopened_by:
            yield _loop("decision", entry, f"reopened by {agent}")
    for entry in catalog.failed():
        if entry.record.status == "quarantined":
            failure = one_line(failure_note(entry.record), _LENGTH + 20).rstrip(".")
            fix = f"replace it, or run `gitmem revalidate {entry.id} --why REASON`"
            yield OpenLoop("quarantine", entry.id, f"{failure}; {fix}")


def _no_outcomes(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    """A reminder if no outcome was reported recently, since trust only changes through outcomes."""
    store, since = workspace.stores["project"], now - _RECENT
    tip = store.tip() or ""
    if not history.tip_at(store.git, tip, since):
        return
    lately = (
        "-1",
        "--format=%H",
        f"--max-age={int(since.timestamp())}",
        "--grep=^Gitmem-Outcome: ",
    )
    if not store.git.text("log", *lately, tip):
        yield OpenLoop(
            "outcomes",
            "",
            f"none has been reported in {_RECENT.days} days; "
            "say which memories helped or misled with `gitmem outcome`",
        )


def _unwanted_guards(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    for guard in guard_use.listed(workspace, now):
        if guard.is_mostly_overridden:
            yield OpenLoop(
                "guard",
                guard.id,
                f"it blocks {one_line(guard.blocks, _LENGTH)}, and was overridden "
                f"{guard.overridden} times in {guard.blocked}; "
                f"remove it and keep the rule with `gitmem guards drop {guard.id}`",
            )


def open_loops(workspace: Workspace, now: datetime) -> list[OpenLoop]:
    return [
        *_of_memories(workspace, now),
        *(
            OpenLoop("proposal", name, "waits for a person; see `gitmem review show`")
            for _, name, _ in waiting(workspace)
        ),
        *(
            OpenLoop("improve", id, "waits for a revision; give one with `gitmem improve`")
            for id in improve.unfinished(workspace)
        ),
        *_unwanted_guards(workspace, now),
        *_no_outcomes(workspace, now),
    ]
