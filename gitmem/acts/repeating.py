"""Count a repeat on the memory that already says it."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gitmem.audit.story import events_of
from gitmem.caller import Caller
from gitmem.model import lifecycle
from gitmem.model.audit import Act
from gitmem.model.record import STANDING, STARTING_TRUST, Record
from gitmem.model.rights import is_guarded
from gitmem.model.text import one_line
from gitmem.workspace import Workspace

# These say where a repeat came from, and add nothing to what it says.
_ABOUT_THE_SAYING = ("source", "thread", "position", "created", "trust")


def conversation_mark(name: str) -> str:
    """A hash, since a session's id is nobody else's business."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def conversation_trailer(caller: Caller, thread: str | None) -> dict[str, str]:
    """With no session, a day stands for one."""
    name = thread or caller.session or f"{caller.actor} {caller.now.date()}"
    return {"Conversation": conversation_mark(name)}


def adds_nothing(given: Mapping[str, Any], draft: Record, stored: Record) -> bool:
    """Whether every field that the caller gave is one that the stored memory has."""
    new, old = draft.fields(), stored.fields()
    names = given.keys() - set(_ABOUT_THE_SAYING)
    if draft.kind == "measurement":  # already compared, with units converted
        names -= {"subject", "scope", "window", "value", "unit"}
    # A cite's last part is only the commit at which it was made.
    cites = [{cite.rsplit("-", 3)[0] for cite in record.cites} for record in (draft, stored)]
    return cites[0] <= cites[1] and all(
        new.get(name) == old.get(name) for name in names - {"cites"}
    )


def reinforcing(
    workspace: Workspace, caller: Caller, draft: Record, stored: Record, reason: str
) -> Act:
    """Repeats are no evidence and no use, so they move neither trust nor `used`. Only a better
    source, from someone else, does."""
    trailer = conversation_trailer(caller, draft.thread)
    heard = {e.conversation for e in events_of(workspace, {stored.id}) if e.op != "outcome"}
    record = replace(
        stored,
        repeats=stored.repeats + 1,
        conversations=stored.conversations + (trailer["Conversation"] not in heard),
    )
    confirms = caller.is_person and caller.actor != stored.author and stored.status in STANDING
    if (
        confirms
        and STARTING_TRUST[draft.source] > STARTING_TRUST[stored.source]
        and not is_guarded(stored)
    ):
        record = lifecycle.with_source(record, draft.source)
    wording = "Said again." if draft.text == stored.text else f"Said again as: {draft.text}"
    return Act(
        "reinforce",
        (record,),
        f"{wording}\n\n{reason}".strip(),
        one_line(stored.text),
        trailers=trailer,
    )
