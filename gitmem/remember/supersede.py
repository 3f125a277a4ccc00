"""Supersede memories, with their rewordings, by a new one."""

from collections.abc import Sequence
from dataclasses import replace

from gitmem.index.request import Request
from gitmem.recall.gate import group_of, successors
from gitmem.records import lifecycle
from gitmem.records.errors import Refused
from gitmem.records.lifecycle import is_exhausted
from gitmem.records.record import Entry, Record, StoreName
from gitmem.records.rights import is_protected
from gitmem.remember import neighbours
from gitmem.remember.commit import store_of
from gitmem.remember.neighbours import Judged


def common_store(asked: StoreName | None, entries: Sequence[Entry]) -> StoreName:
    """Return the store to write to. A plan is one commit, so all its memories must be there."""
    name = asked or (store_of(entries[0]) if entries else "project")
    for entry in entries:
        if store_of(entry) != name:
            raise Refused(
                f"{entry.id} is in the {entry.store} store, and one commit cannot also change the "
                f"{name} store",
                f"deal with {entry.id} there, on its own",
            )
    return name


def _refuse_if_unfit(request: Request, record: Record, target: Entry) -> None:
    if target.record.status == "superseded":
        if newest := next(successors(request.catalog, target.id), None):
            raise Refused(
                f"{target.id} is already superseded by {newest.id}", "supersede that one instead"
            )
        raise Refused(f"{target.id} is already superseded")
    if target.record.has_failed:
        judged = neighbours.judge(
            request.workspace, replace(record, supersedes=(), distinct=()), [target]
        )
        # After too many failures only a person can bring it back, so an agent may not reword it.
        is_barred = is_exhausted(target.record) and not request.is_person
        if any(j.verdict.relation == "same" or (is_barred and j.is_duplicate) for j in judged):
            raise Refused(
                f"this says the same as {target.id}, which failed",
                "give a correction, or if it was right after all, "
                f"run `gitmem revalidate {target.id}`",
            )


def replace_memories(
    request: Request, record: Record, targets: Sequence[Entry]
) -> tuple[list[Record], list[Judged]]:
    """Supersede the targets and their rewordings, since a rewording would be served instead.

    Return the records to commit (the successor, the replaced memories and any new frictions), and
    the successor's remaining neighbours.
    """
    replaced = {target.id: target.record for target in targets}
    old_group: set[str] = set()
    for target in targets:
        _refuse_if_unfit(request, record, target)
        for member in group_of(request.catalog, target):
            old_group.add(member.id)
            is_live = member.record.status not in ("superseded", "retired")
            is_allowed = request.is_person or not is_protected(member.record)
            if is_live and is_allowed and member.store == target.store and member.id != record.id:
                replaced.setdefault(member.id, member.record)
    successor = replace(record, supersedes=(*record.supersedes, *replaced))
    judged = [
        j for j in neighbours.find(request.workspace, successor) if j.entry.id not in old_group
    ]
    # A second correction may well resemble the first failure, so only the same statement counts as
    # bringing that back.
    revived = [
        j.entry.record
        for j in judged
        if j.verdict.relation == "same"
        and j.entry.record.has_failed
        and j.entry.store != "followed"
    ]
    if revived and not request.is_person:
        raise Refused(neighbours.failure_warning(revived[0]), "only a person can bring that back")
    # A person may say that what once failed is true again.
    successor = replace(successor, distinct=(*successor.distinct, *(old.id for old in revived)))
    usable = [j for j in judged if not j.entry.record.has_failed]
    successor, *opened = neighbours.linked(request, successor, usable)
    ended = [
        replace(
            lifecycle.supersede(old), similar=tuple(id for id in old.similar if id != record.id)
        )
        for old in replaced.values()
    ]
    return [successor, *ended, *opened], judged
