"""Put a read on record: its receipt, and what it added to a conversation."""

import sqlite3
from collections.abc import Sequence
from datetime import timedelta

from gitmem.index.database import is_damaged
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Conversation, Load
from gitmem.index.request import Caller
from gitmem.index.workspace import Workspace
from gitmem.records.actor import actor_name
from gitmem.records.dates import format_time

_A_SITTING = timedelta(hours=12)


def conversation_of(workspace: Workspace, caller: Caller) -> Conversation | None:
    """Not every host tells a shell or an MCP server which conversation it serves, and a server
    outlives a cleared one. The hook before each call does know."""
    conversations = workspace.ledger.conversations
    named = conversations.get(caller.session) if caller.session else None
    if caller.is_person:
        return named
    here = str(workspace.checkout.work_tree)
    recent = [c for c in conversations.since(caller.now - _A_SITTING) if c.work_tree == here]
    latest = next((c for c in recent if c.agent == actor_name(caller.actor)), None)
    if caller.session:
        return latest if latest and latest.is_calling_gitmem else named
    return latest or next(iter(recent), None)


def leave_receipt(
    workspace: Workspace, caller: Caller, asked: str, ids: Sequence[str], served: Sequence[str]
) -> str:
    """`served` are those of `ids` that passed the gate. No read fails for want of a receipt."""
    ledger = workspace.ledger
    asked = "(capture is paused)" if activity.is_paused(workspace.folder) else asked
    try:
        conversation = conversation_of(workspace, caller)
        session = conversation.session if conversation else caller.session
        ledger.marks.note_days([caller.now.date()])
        if session or not caller.is_person:
            ledger.hits.note_shown(served, caller.now.date())
        if session:
            loads = [Load(id, "shown", "recall") for id in served]
            ledger.loads.note(session, "", loads, format_time(caller.now))
        return ledger.receipts.note(asked, ids, actor=caller.actor, session=session, now=caller.now)
    except sqlite3.Error as error:
        if is_damaged(error):
            raise
        return ""
