"""Uses of a memory. A commit for each would drown the log, so they are gathered here."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from gitmem.index import database

SCHEMA = """
CREATE TABLE IF NOT EXISTS hits (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, day TEXT, session TEXT, how TEXT, place TEXT,
    UNIQUE (id, day, session));
CREATE TABLE IF NOT EXISTS shown (id TEXT PRIMARY KEY, day TEXT) WITHOUT ROWID;
"""
_KEPT = timedelta(days=90)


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
            "DELETE FROM hits WHERE n <= ? AND day < ?", (through, (today - _KEPT).isoformat())
        )
