"""The prompts that wait for the reader, its calls, and what came of them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime
from typing import Literal

from gitmem.index import database
from gitmem.index.database import from_json
from gitmem.index.ledger.conversations import KEPT
from gitmem.records.dates import format_time
from gitmem.records.text import folded

CAPTURE_SCHEMA = """
CREATE TABLE IF NOT EXISTS unread (
    n INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, agent TEXT, provider TEXT, time TEXT,
    text TEXT, before TEXT, shown TEXT, stage TEXT, attempts INTEGER);
CREATE TABLE IF NOT EXISTS queued_prompts (digest TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS reader_calls (time TEXT, agent TEXT, tokens INTEGER, failure TEXT);
CREATE TABLE IF NOT EXISTS heard (
    prompt TEXT, time TEXT, id TEXT, quote TEXT, by_reader INTEGER, is_new INTEGER);
CREATE TABLE IF NOT EXISTS news (time TEXT, line TEXT);
"""

# A prompt's turn is "open", then "over", and then its conversation has "ended".
Stage = Literal["open", "over", "ended"]


def _digest(text: str) -> str:
    return hashlib.sha256(folded(text).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class UnreadPrompt:
    """`provider` says where the agent sent it. `before` is the end of the reply before it, and
    `shown` are the memories that the agent had by then. `attempts` counts useless answers."""

    session: str
    agent: str
    provider: str
    time: str
    text: str
    before: str = ""
    shown: tuple[str, ...] = ()
    stage: Stage = "open"
    attempts: int = 0
    n: int = 0


class Unread:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, prompt: UnreadPrompt) -> None:
        *first, shown, stage, attempts, _ = astuple(prompt)
        values = (*first, json.dumps(shown), stage, attempts)
        with database.transaction(self._db):
            self._db.execute(f"INSERT INTO unread VALUES (NULL{', ?' * len(values)})", values)
            query = "INSERT OR IGNORE INTO queued_prompts VALUES (?)"
            self._db.execute(query, (_digest(prompt.text),))

    def was_ever_added(self, text: str) -> bool:
        query = "SELECT 1 FROM queued_prompts WHERE digest = ?"
        return bool(self._db.execute(query, (_digest(text),)).fetchone())

    def all(self) -> list[UnreadPrompt]:
        """Oldest first."""
        columns = ", ".join(one.name for one in fields(UnreadPrompt))
        rows = self._db.execute(f"SELECT {columns} FROM unread ORDER BY time, n").fetchall()
        return [replace(UnreadPrompt(*row), shown=tuple(from_json(row[6]))) for row in rows]

    def waiting(self) -> list[tuple[str, str, Stage, int, str, int]]:
        """Without their text: each agent, provider, stage and count of attempts, with the time of
        its oldest prompt and the number of prompts."""
        groups = "agent, provider, stage, attempts"
        query = f"SELECT {groups}, min(time), count(*) FROM unread GROUP BY {groups}"
        return self._db.execute(query).fetchall()

    def end_turn(self, session: str) -> None:
        query = "UPDATE unread SET stage = 'over' WHERE session = ? AND stage = 'open'"
        self._db.execute(query, (session,))

    def end_conversations(self) -> None:
        self._db.execute("UPDATE unread SET stage = 'ended' WHERE stage != 'ended'")

    def count_attempt(self, prompts: Iterable[UnreadPrompt]) -> None:
        query = "UPDATE unread SET attempts = attempts + 1 WHERE n = ?"
        self._db.executemany(query, [(prompt.n,) for prompt in prompts])

    def remove(self, prompts: Iterable[UnreadPrompt]) -> None:
        self._db.executemany("DELETE FROM unread WHERE n = ?", [(p.n,) for p in prompts])


@dataclass(frozen=True)
class ReaderCall:
    time: str
    agent: str
    tokens: int
    failure: str | None = None


class ReaderCalls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note(self, call: ReaderCall) -> int:
        query = "INSERT INTO reader_calls VALUES (?, ?, ?, ?)"
        return self._db.execute(query, astuple(call)).lastrowid or 0

    def finish(self, number: int, tokens: int, failure: str | None) -> None:
        query = "UPDATE reader_calls SET tokens = ?, failure = ? WHERE rowid = ?"
        self._db.execute(query, (tokens, failure, number))

    def between(self, start: datetime, end: datetime) -> list[ReaderCall]:
        """Oldest first. A call after `end` was noted by a wrong clock, and is left out."""
        query = "SELECT * FROM reader_calls WHERE time > ? AND time <= ? ORDER BY rowid"
        rows = self._db.execute(query, (format_time(start), format_time(end)))
        return [ReaderCall(*row) for row in rows]


@dataclass(frozen=True)
class HeardRule:
    """`is_new` if the prompt was the first to say it."""

    id: str
    quote: str
    by_reader: bool
    is_new: bool


class Heard:
    """Which rules each prompt gave, so that the agent and the reader do not both count one."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note(self, session: str, prompt: str, rule: HeardRule, now: datetime) -> None:
        values = (f"{session} {_digest(prompt)}", format_time(now), *astuple(rule))
        self._db.execute("INSERT INTO heard VALUES (?, ?, ?, ?, ?, ?)", values)

    def new_since(self, time: datetime) -> set[str]:
        query = "SELECT id FROM heard WHERE is_new AND time >= ?"
        return {id for (id,) in self._db.execute(query, (format_time(time),))}

    def in_prompt(self, session: str, prompt: str) -> list[HeardRule]:
        query = "SELECT id, quote, by_reader, is_new FROM heard WHERE prompt = ?"
        rows = self._db.execute(query, (f"{session} {_digest(prompt)}",))
        return [HeardRule(id, quote, *map(bool, flags)) for id, quote, *flags in rows]


class News:
    """Lines for the person, which wait for a hook that can show them."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, line: str, now: datetime) -> None:
        self._db.execute("INSERT INTO news VALUES (?, ?)", (format_time(now), line))

    def take(self) -> list[str]:
        rows = self._db.execute("SELECT rowid, line FROM news ORDER BY rowid").fetchall()
        if rows:
            self._db.execute("DELETE FROM news WHERE rowid <= ?", rows[-1][:1])
        return [line for _, line in rows]


def forget_the_old(db: sqlite3.Connection, now: datetime) -> None:
    """A prompt from an old transcript has no provider, and waits however old it is."""
    oldest = (format_time(now - KEPT),)
    db.execute("DELETE FROM unread WHERE time < ? AND provider != ''", oldest)
    for table in ("reader_calls", "heard", "news"):
        db.execute(f"DELETE FROM {table} WHERE time < ?", oldest)
