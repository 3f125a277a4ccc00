"""The conversations that hooks have seen: the user's prompts, and what each was given."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal

from gitmem.index import database
from gitmem.index.database import from_json
from gitmem.records.dates import format_time

CONVERSATIONS_SCHEMA = """
CREATE TABLE IF NOT EXISTS conversations (
    turn INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT UNIQUE, last TEXT, state TEXT);
CREATE TABLE IF NOT EXISTS prompts (session TEXT, time TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS prompts_by_session ON prompts (session);
"""
KEPT = timedelta(days=30)


@dataclass
class Conversation:
    """`tip` is the project store's commit at the last event. `failing` maps what a command was
    for to the command that failed at it, and `failures` are those that may yet be retried.
    `outputs` are the latest errors. `doubted` are the memories that it was asked for a verdict on.
    `checked` says, for each reader, in which state of the memory its context was last looked over.
    `blocked` has the acts that a soft guard blocked in this turn, each with whether it was then
    done anyway, and `lifted` the guards that were overridden. `prepared` says after how many edits
    a guard's command last succeeded. `reply` is the end of the agent's last message.
    `findings` are those on a diff that it has been given.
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
    can_show_the_user: bool = False
    needs_core: bool = False
    needs_checkpoint: bool = False
    needs_directive: bool = False
    provider: str = ""
    reply: str = ""
    edits: int = 0
    edits_before_turn: int = 0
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
    blocked: dict[str, bool] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    lifted: list[str] = field(default_factory=list)
    prepared: dict[str, int] = field(default_factory=dict)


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

    def note_prompt(self, session: str, prompt: Prompt) -> None:
        self._db.execute(
            "INSERT INTO prompts VALUES (?, ?, ?)", (session, prompt.time, prompt.text)
        )

    def prompts(self, session: str) -> list[Prompt]:
        """Oldest first."""
        query = "SELECT time, text FROM prompts WHERE session = ? ORDER BY rowid"
        return [Prompt(*row) for row in self._db.execute(query, (session,))]

    def latest_prompts(self, most: int) -> list[str]:
        """Of all conversations."""
        query = "SELECT text FROM prompts ORDER BY rowid DESC LIMIT ?"
        return [text for (text,) in self._db.execute(query, (most,))]

    def forget_the_old(self, now: datetime) -> list[str]:
        query = "SELECT session FROM conversations WHERE last < ?"
        old = self._db.execute(query, (format_time(now - KEPT),)).fetchall()
        for table in ("conversations", "prompts"):
            self._db.executemany(f"DELETE FROM {table} WHERE session = ?", old)
        return [session for (session,) in old]


LOADS_SCHEMA = """
CREATE TABLE IF NOT EXISTS loads (
    session TEXT, reader TEXT, id TEXT, verdict TEXT, via TEXT, detail TEXT, time TEXT,
    in_context INTEGER, PRIMARY KEY (session, reader, id, verdict));
"""

# "warned": the agent was told that it is no longer valid. "already shown" is never stored.
Verdict = Literal["shown", "warned", "withheld", "cut", "host", "already shown"]


@dataclass(frozen=True)
class Load:
    """`via` is what called for the memory: core, prompt, path, moment or recall."""

    id: str
    verdict: Verdict
    via: str
    detail: str = ""
    time: str = ""


class Loads:
    """A `reader` is a sub-agent, which has a context of its own, or "" for the main agent."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note(self, session: str, reader: str, loads: Iterable[Load], time: str) -> None:
        rows = [
            (session, reader, load.id, load.verdict, load.via, load.detail, time)
            for load in loads
            if load.verdict != "already shown"
        ]
        if rows:
            with database.transaction(self._db):
                query = "INSERT OR REPLACE INTO loads VALUES (?, ?, ?, ?, ?, ?, ?, 1)"
                self._db.executemany(query, rows)

    def in_context(self, session: str, reader: str) -> dict[str, Load]:
        """The last word on each memory that was shown or warned of, oldest first."""
        query = (
            "SELECT id, verdict, via, detail, time FROM loads WHERE session = ? AND reader = ? "
            "AND in_context AND verdict IN ('shown', 'warned') ORDER BY rowid"
        )
        return {row[0]: Load(*row) for row in self._db.execute(query, (session, reader))}

    def of(self, session: str) -> list[Load]:
        """Oldest first, sub-agents and compacted contexts included."""
        query = "SELECT id, verdict, via, detail, time FROM loads WHERE session = ? ORDER BY rowid"
        return [Load(*row) for row in self._db.execute(query, (session,))]

    def times_shown(self, via: str) -> dict[str, int]:
        """In how many conversations each memory was shown this way."""
        query = (
            "SELECT id, count(DISTINCT session) FROM loads WHERE verdict = 'shown' AND via = ? "
            "GROUP BY id"
        )
        return dict(self._db.execute(query, (via,)))

    def seen_by(self, agent: str) -> set[str]:
        """The memories that this agent was given, or has in its own files."""
        query = (
            "SELECT DISTINCT id FROM loads WHERE verdict IN ('shown', 'host') AND session IN "
            "(SELECT session FROM conversations WHERE json_extract(state, '$.agent') = ?)"
        )
        return {id for (id,) in self._db.execute(query, (agent,))}

    def drop_context(self, session: str, reader: str) -> None:
        query = "UPDATE loads SET in_context = 0 WHERE session = ? AND reader = ?"
        self._db.execute(query, (session, reader))

    def forget(self, sessions: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM loads WHERE session = ?", [(s,) for s in sessions])
