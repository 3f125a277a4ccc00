"""What was opened and never closed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitmem.index.workspace import Workspace
from gitmem.learning import improve
from gitmem.records import kinds
from gitmem.records.lifecycle import failure_note
from gitmem.records.text import one_line
from gitmem.remember.proposals import waiting
from gitmem.store import history

_LATELY = timedelta(days=14)
_LENGTH = 90


@dataclass(frozen=True)
class OpenLoop:
    """`kind` is prediction, friction, hold, decision, proposal, quarantine, improve, job, hook or
    outcomes."""

    kind: str
    id: str
    text: str


def _of_memories(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    catalog, today = workspace.catalog, now.date()
    for entry in catalog.standing("prediction"):
        if kinds.is_overdue(entry.record, today):
            yield OpenLoop(
                "prediction",
                entry.id,
                f"due on {kinds.due_of(entry.record)}: {one_line(entry.text, _LENGTH)}",
            )
    for entry in catalog.standing("friction"):
        summary = one_line(entry.text.partition("\n")[0], _LENGTH)
        yield OpenLoop("friction", entry.id, f"open since {entry.record.created.date()}: {summary}")
    for entry in catalog.entries(kind="hold"):
        record = entry.record
        is_unanswered = record.status == "active" or record.lapsed
        if is_unanswered and record.is_expired(today) and not record.is_expired(today - _LATELY):
            yield OpenLoop(
                "hold", entry.id, f"lapsed after {record.expires}: {one_line(entry.text, _LENGTH)}"
            )
    for entry in catalog.entries(kind="decision", status="open"):
        if agent := entry.record.extra.get("reopened_by"):
            yield OpenLoop(
                "decision", entry.id, f"reopened by {agent}: {one_line(entry.text, _LENGTH)}"
            )
    for entry in catalog.failed():
        if entry.record.status == "quarantined":
            yield OpenLoop(
                "quarantine", entry.id, one_line(failure_note(entry.record), _LENGTH + 20)
            )


def _silence(workspace: Workspace, now: datetime) -> Iterator[OpenLoop]:
    """A memory that nobody reports on learns nothing."""
    store, since = workspace.stores["project"], now - _LATELY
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
        yield OpenLoop("outcomes", "", f"none has been reported in {_LATELY.days} days")


def open_loops(workspace: Workspace, now: datetime) -> list[OpenLoop]:
    return [
        *_of_memories(workspace, now),
        *(OpenLoop("proposal", name, "waits for a person") for _, name, _ in waiting(workspace)),
        *(OpenLoop("improve", id, "waits for a revision") for id in improve.unfinished(workspace)),
        *_silence(workspace, now),
    ]
