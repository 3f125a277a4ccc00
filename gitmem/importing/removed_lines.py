"""What becomes of a memory when its line is edited in its file, or leaves it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.why import events_of
from gitmem.records import lifecycle
from gitmem.records.actor import GITMEM, is_person
from gitmem.records.kinds import CHOOSE, friction, has_guard
from gitmem.records.layout import derived_id
from gitmem.records.record import STANDING, Record
from gitmem.records.rights import is_pinned_or_constitutional, is_protected

LEFT = "left-its-file"
_PERSONAL_OPS = ("decide", "pin", "reopen", "undo", "publish")
_PERSONAL_FIELDS = frozenset({"text", "kind", "tier", "paths", "when", "pinned", "decided_by"})


def id_for(workspace: Workspace, store: str, record: Record) -> str:
    """Two clones that follow one change write the same memory. A line that comes back is new."""
    ids = (derived_id(store, record.ref or "", str(n)) for n in itertools.count())
    return next(id for id in ids if workspace.catalog.get(id) is None)


def touched(request: Request, records: Sequence[Record]) -> set[str]:
    """Those that a person has edited, pinned or decided in gitmem. No file overrules that."""
    # Where only a signature proves a person, a commit of the code proves nothing.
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
    for event in events_of(request.workspace, {r.id for r in records} - found) if records else ():
        for change in event.changes if is_person(event.actor) and event.op != "import" else ():
            is_written = change.field == "text" and change.before is None
            if event.op in _PERSONAL_OPS or (change.field in _PERSONAL_FIELDS and not is_written):
                found.add(change.id)
    return found


def _question(request: Request, *sides: Record) -> list[Record]:
    """Asked once, by whichever clone comes first."""
    id, old = derived_id("file", *(side.id for side in sides)), sides[0]
    if len(sides) > 1:
        summary = f"{old.thread} now says otherwise than {old.id}, which a person has worked on."
        advice = CHOOSE
    else:
        summary = f"{old.thread} no longer has the line of {old.id}, which a person has worked on."
        advice = f"Run `gitmem retire {old.id}` to follow the file, or dismiss this to keep it."
    if request.catalog.get(id):
        return []
    return [friction(summary, sides, advice, id=id, author=request.actor, created=request.now)]


def consequences(
    request: Request,
    new: Sequence[Record],
    replaced: Sequence[Record],
    gone: Sequence[Record],
) -> list[Record]:
    """The new memories, then those that they supersede or that are retired, then the questions."""
    kept = touched(request, [r for r in (*replaced, *gone) if r.status in STANDING])
    by_id, records, questions = {old.id: old for old in replaced}, [], []
    for record in new:
        if asked := [id for id in record.supersedes if id in kept]:
            record = replace(
                record, supersedes=tuple(i for i in record.supersedes if i not in kept)
            )
            questions += [q for id in asked for q in _question(request, by_id[id], record)]
        records.append(record)
    records += [lifecycle.supersede(old) for old in replaced if old.id not in kept]
    records += [replace(lifecycle.retire(old), lapsed=LEFT) for old in gone if old.id not in kept]
    questions += [q for old in gone if old.id in kept for q in _question(request, old)]
    return [*records, *questions]
