"""Record a read: its receipt, and what it added to a conversation."""

import sqlite3
from collections.abc import Sequence
from datetime import timedelta

from gitmem.index.database import is_damaged
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Conversation, Load
from gitmem.index.request import Request
from gitmem.records.actor import actor_name
from gitmem.records.dates import format_time

_RECENT = timedelta(hours=12)


def conversation_of(request: Request) -> Conversation | None:
    """The conversation that a call comes from. Not every agent tells its shell or MCP server, and a
    server outlives a cleared conversation, so this also goes by the latest hook."""
    conversations = request.ledger.conversations
    named = conversations.get(request.session) if request.session else None
    if request.is_person:
        return named
    here = str(request.checkout.work_tree)
    recent = [c for c in conversations.since(request.now - _RECENT) if c.work_tree == here]
    latest = next((c for c in recent if c.agent == actor_name(request.actor)), None)
    if request.session:
        return latest if latest and latest.is_calling_gitmem else named
    return latest or next(iter(recent), None)


def count_use(request: Request, id: str, how: str, path: str | None = None) -> None:
    """Count one use of a memory, unless capture is paused."""
    if not activity.is_paused(request.folder):
        request.ledger.hits.note([id], request.today, request.session or request.actor, how, path)


def leave_receipt(request: Request, asked: str, ids: Sequence[str], served: Sequence[str]) -> str:
    """`served` are those of `ids` that passed the gate. Returns the receipt's id, or "" if it could
    not be saved, since that must not fail the read."""
    ledger = request.ledger
    asked = "(capture is paused)" if activity.is_paused(request.folder) else asked
    try:
        conversation = conversation_of(request)
        session = conversation.session if conversation else request.session
        ledger.marks.note_days([request.today])
        if session or not request.is_person:
            ledger.hits.note_shown(served, request.today)
        if session:
            loads = [Load(id, "shown", "recall") for id in served]
            ledger.loads.note(session, "", loads, format_time(request.now))
        return ledger.receipts.note(
            asked, ids, actor=request.actor, session=session, now=request.now
        )
    except sqlite3.Error as error:
        if is_damaged(error):
            raise
        return ""
