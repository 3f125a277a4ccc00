"""What each guard has done on this machine, and which ones do more harm than good."""

from dataclasses import dataclass
from datetime import datetime

from gitmem.index.ledger.guards import Tally
from gitmem.index.workspace import Workspace
from gitmem.recall.context import guards
from gitmem.records.guard import describe_guard
from gitmem.records.result import JsonResult

# One or two overrides may be exceptions that the user asked for.
_FEWEST_OVERRIDES = 3


@dataclass(frozen=True)
class Guard(JsonResult):
    """`blocks` says in words what it blocks. A `soft` one lets a retry pass, and a `drafted` one is
    on this machine only. The counts are of the last 90 days."""

    id: str
    text: str
    blocks: str
    soft: bool
    drafted: bool
    blocked: int
    overridden: int
    is_mostly_overridden: bool


def listed(workspace: Workspace, now: datetime) -> list[Guard]:
    tallies = workspace.ledger.blocks.tallies()
    drafted = {entry.id for entry in guards.drafted(workspace)}
    found = []
    for entry in guards.standing(workspace):
        record, tally = entry.record, tallies.get(entry.id, Tally())
        # If the user has corrected the agent since, the overrides were the agent's fault.
        is_unwanted = not record.breaches and tally.overridden >= max(
            _FEWEST_OVERRIDES, tally.blocked // 2 + 1
        )
        if guards.is_in_force(workspace, entry, now):
            about = (entry.id, entry.text, describe_guard(record), record.guard_soft)
            counts = (tally.blocked, tally.overridden, is_unwanted)
            found.append(Guard(*about, entry.id in drafted, *counts))
    return found


def mostly_overridden(workspace: Workspace, now: datetime) -> list[Guard]:
    """The status line asks this, so it is quick when there are none."""
    if all(
        one.overridden < _FEWEST_OVERRIDES for one in workspace.ledger.blocks.tallies().values()
    ):
        return []
    return [guard for guard in listed(workspace, now) if guard.is_mostly_overridden]
