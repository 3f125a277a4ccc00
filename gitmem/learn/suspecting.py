"""Which memories are withheld on this machine, because a command that relied on them failed."""

from collections.abc import Iterable, Iterator

from gitmem.ledger.suspicions import Suspicion
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING
from gitmem.recall.groups import group_of
from gitmem.workspace import Workspace


def open_suspicions(workspace: Workspace) -> Iterator[tuple[Suspicion, Entry]]:
    """One is void once its memory says something else, or is out of service anyway."""
    for suspicion in workspace.ledger.suspicions.all():
        entry = workspace.catalog.get(suspicion.id)
        if entry and entry.text == suspicion.text and entry.record.status in STANDING:
            yield suspicion, entry


def tell_the_gate(workspace: Workspace) -> None:
    workspace.catalog.suspects = {
        member.id: suspicion.note
        for suspicion, entry in open_suspicions(workspace)
        for member in group_of(workspace.catalog, entry)
    }


def clear(workspace: Workspace, entries: Iterable[Entry]) -> bool:
    """A verdict on one wording answers for its group. True if there was anything to clear."""
    ids = [member.id for entry in entries for member in group_of(workspace.catalog, entry)]
    cleared = workspace.ledger.suspicions.clear(ids)
    tell_the_gate(workspace)
    return cleared > 0
