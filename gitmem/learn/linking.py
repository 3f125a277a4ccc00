"""What follows from a memory's neighbours: links to rewordings, and frictions with rivals."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gitmem.caller import Caller
from gitmem.learn import frictions
from gitmem.learn.neighbours import Judged
from gitmem.model.entry import Entry
from gitmem.model.outcomes import failure_note
from gitmem.model.record import Record
from gitmem.recall import gate
from gitmem.recall.authority import precedence
from gitmem.recall.groups import group_of
from gitmem.workspace import Workspace

_MOST_LINKS = 3
# Each one costs a person's attention.
_MOST_FRICTIONS = 3


def _ids(entries: Sequence[Entry]) -> set[str]:
    return {entry.id for entry in entries}


def failure_repeated(workspace: Workspace, judged: Sequence[Judged]) -> Record | None:
    """The failed memory that this text says again, if there is one."""
    groups = (group_of(workspace.catalog, j.entry) for j in judged if j.is_duplicate)
    return next(filter(None, map(gate.failed_member, groups)), None)


def failure_warning(failed: Record) -> str:
    return f"this repeats {failed.id}, which {failure_note(failed)}"


def _in_dispute(workspace: Workspace, one: Collection[str], other: Collection[str]) -> bool:
    """A friction between two groups, open or dismissed, has put the matter already."""
    known = (f.record for id in one for f in workspace.catalog.linking_to(id, "about"))
    return any(set(friction.about) & set(other) - set(one) for friction in known)


def linked(
    workspace: Workspace, caller: Caller, record: Record, judged: Sequence[Judged]
) -> list[Record]:
    """The record with its links, followed by the frictions that it opens."""
    catalog = workspace.catalog
    groups = {
        j.entry.id: group_of(catalog, j.entry) for j in judged if j.is_duplicate or j.is_conflict
    }
    rivals = [j for j in judged if j.is_conflict]
    # A contradiction of one member outweighs a likeness to another. Failure outweighs both.
    opposed = {id for j in rivals for id in _ids(groups[j.entry.id])}
    stored, own = catalog.get(record.id), {record.id}
    links: list[str] = []
    duplicates = [j.entry for j in judged if j.is_duplicate]
    for entry in sorted(duplicates, key=lambda e: not gate.failed_member(groups[e.id])):
        members = _ids(groups[entry.id])
        clashes = entry.id in opposed or _in_dispute(workspace, own, members)
        if len(links) < _MOST_LINKS and (entry.record.has_failed or not clashes):
            links.append(entry.id)
            own |= members
    ours = [*(group_of(catalog, stored) if stored else [Entry(record, "project", "")])]
    ours += [member for id in links for member in groups[id]]
    opened: list[Record] = []
    if not any(gate.failed_member(groups[id]) for id in links):
        for rival in sorted(rivals, key=lambda j: precedence(j.entry.record), reverse=True):
            group = groups[rival.entry.id]
            withheld = gate.reason_to_withhold(
                catalog, rival.entry.record, caller.now.date(), gate.failed_member(group)
            )
            is_new = not _in_dispute(workspace, own, _ids(group)) and not any(
                _ids(group).intersection(f.about) for f in opened
            )
            id = frictions.conflict_id(group, ours)
            if is_new and not (withheld or catalog.get(id)) and len(opened) < _MOST_FRICTIONS:
                sides = rival.entry.record, record
                opened.append(frictions.for_conflict(caller, id, *sides, rival.verdict.reason))
    return [replace(record, similar=tuple(links)), *opened]


def unlinked(workspace: Workspace, record: Record, ids: Collection[str]) -> list[Record]:
    """The record and these others, with the links and frictions between them gone."""
    own = replace(record, similar=tuple(id for id in record.similar if id not in ids))
    others = [
        replace(entry.record, similar=tuple(id for id in entry.record.similar if id != record.id))
        for entry in workspace.catalog.linking_to(record.id, "similar")
        if entry.id in ids
    ]
    disputes = (entry.record for entry in frictions.open_about(workspace, record.id))
    return [own, *others, *(frictions.closed(f) for f in disputes if set(f.about) & set(ids))]


def attached_to(workspace: Workspace, record: Record) -> set[str]:
    """The memories that it is linked to, or in open dispute with."""
    incoming = _ids(workspace.catalog.linking_to(record.id, "similar"))
    sides = {
        id for entry in frictions.open_about(workspace, record.id) for id in entry.record.about
    }
    return {*record.similar, *incoming, *sides} - {record.id}
