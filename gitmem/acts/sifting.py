"""Sift out the candidates that would add nothing."""

import re
from collections.abc import Sequence

from gitmem.bridge.draft import Draft
from gitmem.caller import Caller
from gitmem.errors import InvalidInput
from gitmem.learn import neighbours
from gitmem.model.fields import build_record
from gitmem.model.record import Record
from gitmem.model.secrets import find_secret
from gitmem.workspace import Workspace

_ID = re.compile(r"\b[0-9a-f]{10}\b")


def is_unjudged(record: Record) -> bool:
    """Whether it is a candidate that nobody has kept, dropped or changed."""
    untouched = record.status in ("open", "superseded") and not (record.pinned or record.reviewed)
    return untouched and bool(record.extra.get("candidate"))


def _is_known(workspace: Workspace, caller: Caller, draft: Draft) -> bool:
    try:
        record = build_record(
            draft.text, draft.fields, id="", author=caller.actor, created=caller.now
        )
    except InvalidInput:
        return False  # the plan reports it, as it does a secret
    if find_secret(record.text):
        return False
    # A note that names a memory's id was copied from what gitmem showed.
    if any(map(workspace.catalog.get, _ID.findall(record.text))):
        return True
    same = [entry.record for entry in workspace.catalog.with_text(record.text)]
    if any(not other.extra.get("undone") for other in same):
        return True
    judged, is_note = neighbours.find(workspace, record), draft.form != "entry"
    # Words that were only overheard must not become the rival of what stands.
    if not is_note and any(j.is_conflict and not is_unjudged(j.entry.record) for j in judged):
        return True
    twins = (j.entry.record for j in judged if j.is_duplicate)
    # An edited note is near its own earlier version, which it is to replace.
    return any(not (is_note and is_unjudged(t) and t.thread == record.thread) for t in twins)


def unknown(workspace: Workspace, caller: Caller, drafts: Sequence[Draft]) -> list[Draft]:
    """Without those that any store has, in these or other words, or that someone has judged.

    A note's candidates that still wait stay in, since an edit is told by what left its file.
    """
    if not drafts:
        return []
    workspace.catch_up()
    stored = [entry.record for entry in workspace.catalog.entries() if entry.record.ref]
    waiting = {record.ref for record in stored if is_unjudged(record)}
    taken = {r.ref for r in stored if not is_unjudged(r) and not r.extra.get("undone")}
    kept = []
    for draft in drafts:
        ref = draft.fields["ref"]
        if ref not in taken and (ref in waiting or not _is_known(workspace, caller, draft)):
            kept.append(draft)
        if draft.form == "entry":
            taken.add(ref)
    return kept
