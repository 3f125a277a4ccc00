"""The conversations that hooks have seen, with the user's prompts."""

import json
import sqlite3
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any

from gitmem.index.database import from_json
from gitmem.model.dates import format_time
from gitmem.model.secrets import without_secrets

SCHEMA = """
CREATE TABLE IF NOT EXISTS conversations (
    turn INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT UNIQUE, last TEXT, state TEXT);
CREATE TABLE IF NOT EXISTS prompts (session TEXT, time TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS prompts_by_session ON prompts (session);
"""
KEPT = timedelta(days=30)
_PROMPT_LENGTH = 20_000


@dataclass
class Conversation:
    """`tip` is the project store's commit at the last event. `failing` maps what a command was
    for to the command that failed at it, and `failures` are those that may yet be retried.
    `outputs` are the latest errors. `doubted` are the memories that it was asked for a verdict on.
    `checked` says, for each reader, in which state of the memory its context was last looked over.
    """

    session: str
    agent: str
    work_tree: str
    started: str
    last: str
    tip: str | None = None
    transcript: str | None = None
    is_calling_gitmem: bool = False
    has_just_started: bool = False
    needs_core: bool = False
    needs_checkpoint: bool = False
    corrections: int = 0
    edits: int = 0
    failing: dict[str, str] = field(default_factory=dict)
    failures: list[dict[str, Any]] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    doubted: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    was_asked_to_wrap_up: bool = False
    has_wrapped_up: bool = False
    was_paused: bool = False
    gleaned: str = ""
    checked: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Prompt:
    time: str
    text: str


def _conversation(state: str) -> Conversation:
    """Another version of gitmem may have written more fields."""
    values, names = from_json(state), {known.name for known in fields(Conversation)}
    return Conversation(**{name: values[name] for name in names & values.keys()})


class Conversations:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, session: str) -> Conversation | None:
        query = "SELECT state FROM conversations WHERE session = ?"
        row = self._db.execute(query, (session,)).fetchone()
        return _conversation(row[0]) if row else None

    def complete(self, prefix: str) -> str | None:
        """The only session that starts so."""
        query = "SELECT session FROM conversations WHERE substr(session, 1, ?) = ? LIMIT 2"
        found = self._db.execute(query, (len(prefix), prefix)).fetchall()
        return found[0][0] if len(found) == 1 and prefix else None

    def since(self, moment: datetime) -> list[Conversation]:
        """Those that were active since then, the latest first."""
        query = "SELECT state FROM conversations WHERE last >= ? ORDER BY turn DESC"
        return [_conversation(row[0]) for row in self._db.execute(query, (format_time(moment),))]

    def save(self, conversation: Conversation) -> None:
        values = (conversation.session, conversation.last, json.dumps(asdict(conversation)))
        self._db.execute("INSERT OR REPLACE INTO conversations VALUES (NULL, ?, ?, ?)", values)

    def amend(self, session: str, **values: object) -> None:
        """From outside a hook: it leaves the order of turns, and the other fields, as they are."""
        query = "UPDATE conversations SET state = json_patch(state, ?) WHERE session = ?"
        self._db.execute(query, (json.dumps(values), session))

    def note_prompt(self, session: str, text: str, now: datetime) -> None:
        values = (session, format_time(now), without_secrets(text[:_PROMPT_LENGTH]))
        self._db.execute("INSERT INTO prompts VALUES (?, ?, ?)", values)

    def prompts(self, session: str) -> list[Prompt]:
        """Oldest first."""
        query = "SELECT time, text FROM prompts WHERE session = ? ORDER BY rowid"
        return [Prompt(*row) for row in self._db.execute(query, (session,))]

    def forget_the_old(self, now: datetime) -> list[str]:
        query = "SELECT session FROM conversations WHERE last < ?"
        old = self._db.execute(query, (format_time(now - KEPT),)).fetchall()
        for table in ("conversations", "prompts"):
            self._db.executemany(f"DELETE FROM {table} WHERE session = ?", old)
        return [session for (session,) in old]
