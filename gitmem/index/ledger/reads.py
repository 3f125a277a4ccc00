"""What each read showed, and the uses that it counts. A commit for each would drown the log."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from gitmem.index import database
from gitmem.index.database import from_json
from gitmem.records.dates import format_time
from gitmem.records.errors import NotFound
from gitmem.records.layout import new_id
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import one_line

HITS_SCHEMA = """
CREATE TABLE IF NOT EXISTS hits (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, day TEXT, session TEXT, how TEXT, place TEXT,
    UNIQUE (id, day, session));
CREATE TABLE IF NOT EXISTS shown (id TEXT PRIMARY KEY, day TEXT) WITHOUT ROWID;
"""
_HITS_KEPT = timedelta(days=90)


@dataclass(frozen=True)
class Hit:
    """`how` is command, path, moment, guard or opened. `place` is the file being worked on, if
    any."""

    n: int
    id: str
    day: date
    session: str
    how: str
    place: str | None


class Hits:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note(
        self, ids: Iterable[str], day: date, session: str, how: str, place: str | None = None
    ) -> None:
        """A memory counts once a day in a conversation, however often it is used there."""
        if rows := [(id, day.isoformat(), session, how, place) for id in ids]:
            with database.transaction(self._db):
                self._db.executemany(
                    "INSERT OR IGNORE INTO hits VALUES (NULL, ?, ?, ?, ?, ?)", rows
                )

    def note_shown(self, ids: Iterable[str], day: date) -> None:
        """Being put in front of an agent is no hit, but it keeps a memory from decay."""
        if rows := [(id, day.isoformat()) for id in ids]:
            query = "INSERT OR REPLACE INTO shown VALUES (?, ?)"
            with database.transaction(self._db):
                self._db.executemany(query, rows)

    def last_shown(self) -> dict[str, date]:
        return {id: date.fromisoformat(day) for id, day in self._db.execute("SELECT * FROM shown")}

    def ids(self) -> set[str]:
        return {id for (id,) in self._db.execute("SELECT DISTINCT id FROM hits")}

    def after(self, n: int = 0) -> list[Hit]:
        rows = self._db.execute("SELECT * FROM hits WHERE n > ? ORDER BY n", (n,))
        return [Hit(row[0], row[1], date.fromisoformat(row[2]), *row[3:]) for row in rows]

    def forget(self, through: int, today: date) -> None:
        """Folded hits are kept a while, to tell in which conversations a memory was of use."""
        self._db.execute(
            "DELETE FROM hits WHERE n <= ? AND day < ?", (through, (today - _HITS_KEPT).isoformat())
        )


RECEIPTS_SCHEMA = """
CREATE TABLE IF NOT EXISTS receipts (
    id TEXT PRIMARY KEY, time TEXT, actor TEXT, session TEXT, query TEXT, shown TEXT);
CREATE INDEX IF NOT EXISTS receipts_by_time ON receipts (time);
"""
_RECEIPTS_KEPT = timedelta(days=90)


@dataclass(frozen=True)
class Receipt:
    id: str
    time: str
    actor: str
    session: str | None
    query: str
    shown: tuple[str, ...]


class Receipts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note(
        self, query: str, shown: Sequence[str], *, actor: str, session: str | None, now: datetime
    ) -> str:
        """Leave a receipt and return its id."""
        id = f"r-{new_id()}"
        query = (
            "(a query that contained a secret)" if possible_secret(query) else one_line(query, 300)
        )
        values = (id, format_time(now), actor, session, query, json.dumps(list(shown)))
        with database.transaction(self._db):
            self._db.execute(
                "DELETE FROM receipts WHERE time < ?", (format_time(now - _RECEIPTS_KEPT),)
            )
            self._db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?)", values)
        return id

    def latest_queries(self, most: int) -> list[str]:
        query = "SELECT query FROM receipts ORDER BY rowid DESC LIMIT ?"
        return [text for (text,) in self._db.execute(query, (most,))]

    def get(self, id: str) -> Receipt:
        with suppress(sqlite3.Error):
            query = "SELECT * FROM receipts WHERE id = ?"
            if row := self._db.execute(query, (one_line(id),)).fetchone():
                return Receipt(row[0], row[1], row[2], row[3], row[4], tuple(from_json(row[5])))
        raise NotFound(
            f"this clone has no receipt {one_line(id)!r} "
            f"(they are kept for {_RECEIPTS_KEPT.days} days)",
            "name the memory by its id",
        )
