"""Decide what happens to a memory when its line is edited in its file, or removed from it."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from gitmem.importing.draft import Draft, own_words
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.why import events_of
from gitmem.records import lifecycle
from gitmem.records.actor import GITMEM, is_person
from gitmem.records.guard import has_guard
from gitmem.records.kinds import CONFLICT_ADVICE, friction
from gitmem.records.layout import derived_id
from gitmem.records.record import STANDING, Record
from gitmem.records.rights import is_pinned_or_constitutional, is_protected
from gitmem.records.text import folded
from gitmem.remember import frictions

LEFT = "left-its-file"
_MAX_RETURNS = 10
_PERSONAL_OPS = ("decide", "pin", "reopen", "undo", "publish")
_PERSONAL_FIELDS = frozenset({"text", "kind", "tier", "paths", "when", "pinned", "decided_by"})


def id_for(workspace: Workspace, store: str, record: Record) -> str:
    """The first unused id derived from the record's ref.

    Two clones that follow the same commit get the same id. A line that was removed and comes back
    gets the next one.
    """
    ids = (derived_id(store, record.ref or "", str(n)) for n in itertools.count())
    return next(id for id in ids if workspace.catalog.get(id) is None)


def changed_by_a_person(request: Request, records: Sequence[Record]) -> set[str]:
    """The ids of the records that a person has edited, pinned or decided.

    A file cannot end those.
    """
    # If the policy requires signatures, a code commit does not prove that a person made the change.
    is_unproven = request.via == GITMEM and bool(request.policy.people_signers)
    found = {
        record.id
        for record in records
        if is_pinned_or_constitutional(record)
        or has_guard(record)
        or record.decided_by
        or (
            is_protected(record)
            and (is_unproven or not request.is_person or not record.is_from_a_file)
        )
    }
    if not records:
        return found
    for event in events_of(request.workspace, {r.id for r in records} - found):
        if not is_person(event.actor) or event.op == "import":
            continue
        for change in event.changes:
            is_written = change.field == "text" and change.before is None
            if event.op in _PERSONAL_OPS or (change.field in _PERSONAL_FIELDS and not is_written):
                found.add(change.id)
    return found


def _below_the_title(text: str) -> str:
    headings = text.partition("\n")[0].partition(": ")[0]
    return folded(text.partition(" > ")[2] if " > " in headings else text)


def differs_only_in_title(record: Record, draft: Draft) -> bool:
    """Whether only the file's title has changed, where another heading stands below it."""
    return (
        bool(record.own_from and record.topic and draft.context)
        and draft.fields.get("topic") == record.topic
        and tuple(draft.fields.get("paths", ())) == record.paths
        and _below_the_title(draft.text) == _below_the_title(record.text)
    )


def _was_ended_in_gitmem(request: Request, record: Record) -> bool:
    if record.status != "superseded" or record.has_failed:
        return record.status not in STANDING
    later = (entry.record for entry in request.catalog.linking_to(record.id, "supersedes"))
    return not any(one.is_from_a_file and one.thread == record.thread for one in later)


def unchanged_lines(
    request: Request, drafts: Sequence[Draft], stored: Sequence[Record], refs: Collection[str]
) -> dict[str, Record]:
    """By each draft's ref, the memory that stays as it is although the headings above its line
    have changed. `refs` are all that the files have now.

    A new heading must not bring back a line that failed, or was retired or superseded. A new title
    is no reason to ask about one that a person has worked on.
    """
    moved = defaultdict(list)
    for record in stored:
        if record.is_from_a_file and record.ref not in refs:
            moved[record.thread, own_words(record)].append(record)
    pairs = [
        (draft, record)
        for draft in drafts
        if draft.form == "statement"
        for record in moved[draft.fields.get("thread"), folded(draft.text[len(draft.context) :])]
        if record.paths == tuple(draft.fields.get("paths", ()))
    ]
    retitled = [r for d, r in pairs if r.status in STANDING and differs_only_in_title(r, d)]
    worked_on = changed_by_a_person(request, retitled)
    return {
        str(draft.fields["ref"]): record
        for draft, record in pairs
        if _was_ended_in_gitmem(request, record)
        or (record.id in worked_on and differs_only_in_title(record, draft))
    }


def came_from_default_branch(store: str, record: Record) -> bool:
    """Whether the memory was written by following the default branch, as its id shows."""
    ids = (derived_id(store, record.ref or "", str(n)) for n in range(_MAX_RETURNS))
    return record.id in ids


def _frictions_about(request: Request, id: str) -> list[Record]:
    """The frictions, open or closed, that changes to a file have opened about a memory."""
    found = (entry.record for entry in request.catalog.linking_to(id, "about"))
    return [one for one in found if one.id == derived_id("file", *one.about)]


def _friction_for(request: Request, old: Record, new: Record | None = None) -> Record:
    """A friction that asks a person whether to follow the file.

    It has the same id in every clone.
    """
    if new is None:
        says = "no longer has its line"
        advice = f"Run `gitmem retire {old.id}` to follow the file, or dismiss this to keep it."
    elif old.own_from is None:
        says, advice = "was read again after an upgrade, with more of its context", CONFLICT_ADVICE
    elif own_words(old) == own_words(new):
        says, advice = "has new text above its line", CONFLICT_ADVICE
    else:
        says, advice = "has changed its line", CONFLICT_ADVICE
    sides = [old, new] if new else [old]
    id = derived_id("file", *(side.id for side in sides))
    summary = f"A person worked on {old.id}, and {old.thread} {says}."
    return friction(summary, sides, advice, id=id, author=request.actor, created=request.now)


def _rivals(request: Request, old: Record) -> list[Record]:
    """The memories that a person worked on and that are in an open friction with this one."""
    asked = (one for one in _frictions_about(request, old.id) if one.status == "open")
    entries = (request.catalog.get(one.about[0]) for one in asked if one.about[0] != old.id)
    return [entry.record for entry in entries if entry]


def frictions_to_close(
    request: Request, drafts: Sequence[Draft], stored: Sequence[Record]
) -> list[Record]:
    """Close the frictions about removed lines that have come back."""
    refs = {draft.fields.get("ref") for draft in drafts}
    back = (r for r in stored if r.ref in refs and r.status in STANDING and request.is_person)
    asked = (one for record in back for one in _frictions_about(request, record.id))
    return [frictions.closed(one) for one in asked if one.status == "open" and len(one.about) == 1]


def records_to_write(
    request: Request, new: Sequence[Record], replaced: Sequence[Record], gone: Sequence[Record]
) -> list[Record]:
    """The new memories, then those that are superseded or retired, then the new frictions."""
    kept = changed_by_a_person(request, [r for r in (*replaced, *gone) if r.status in STANDING])
    by_id, records, opened = {old.id: old for old in replaced}, [], []
    for record in new:
        older = [by_id[id] for id in record.supersedes if id in by_id]
        record = replace(record, supersedes=tuple(i for i in record.supersedes if i not in kept))
        for old in older:
            rivals = [old] if old.id in kept else _rivals(request, old)
            opened += [_friction_for(request, rival, record) for rival in rivals]
        records.append(record)
    records += [lifecycle.supersede(old) for old in replaced if old.id not in kept]
    records += [replace(lifecycle.retire(old), lapsed=LEFT) for old in gone if old.id not in kept]
    asked = {id for question in opened for id in question.about}
    ending = {record.id for record in records if record.status not in STANDING}
    for old in (old for old in gone if old.id in kept - asked):
        earlier = _frictions_about(request, old.id)
        # Ask only once, unless this change ends the other side of an open friction.
        if not earlier or any(q.status == "open" and ending.intersection(q.about) for q in earlier):
            opened.append(_friction_for(request, old))
    return [*records, *(one for one in opened if request.catalog.get(one.id) is None)]
