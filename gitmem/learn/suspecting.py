"""Which memories are in doubt on this machine, because a command that used them failed."""

from collections.abc import Iterable, Iterator

from gitmem.ledger.suspicions import Suspicion
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING, Record
from gitmem.model.rights import is_protected
from gitmem.recall.groups import group_of
from gitmem.workspace import Workspace


def open_suspicions(workspace: Workspace) -> Iterator[tuple[Suspicion, Entry]]:
    """One is void once its memory says something else, or is out of service anyway."""
    for suspicion in workspace.ledger.suspicions.all():
        entry = workspace.catalog.get(suspicion.id)
        if entry and entry.text == suspicion.text and entry.record.status in STANDING:
            yield suspicion, entry


def can_be_refuted(record: Record) -> bool:
    """A command can show that a fact is stale. That `npm` works does not refute "use pnpm"."""
    return record.kind == "fact" and record.status != "decided" and not is_protected(record)


def tell_the_gate(workspace: Workspace) -> None:
    catalog = workspace.catalog
    # Where two wordings are in doubt, the one with a replacement speaks for the group.
    found = sorted(open_suspicions(workspace), key=lambda pair: bool(pair[0].replacement))
    members = [(one, member) for one, entry in found for member in group_of(catalog, entry)]
    catalog.suspects = {member.id: one.note for one, member in members}
    catalog.refuted = {
        member.id for one, member in members if one.replacement and can_be_refuted(member.record)
    }


def clear(workspace: Workspace, entries: Iterable[Entry]) -> bool:
    """A verdict on one wording answers for its group. True if there was anything to clear."""
    ids = [member.id for entry in entries for member in group_of(workspace.catalog, entry)]
    cleared = workspace.ledger.suspicions.clear(ids)
    tell_the_gate(workspace)
    return cleared > 0
