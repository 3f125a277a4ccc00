"""The pairs of memories that the local judge could not read, and which of them were asked about."""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from datetime import datetime

from gitmem.index import database
from gitmem.index.ledger.conversations import KEPT
from gitmem.records.dates import format_time

PAIRS_SCHEMA = """
CREATE TABLE IF NOT EXISTS pairs (
    key TEXT PRIMARY KEY, id TEXT, other TEXT, time TEXT, in_bulk INTEGER, similarity REAL,
    attempts INTEGER, asked TEXT);
CREATE INDEX IF NOT EXISTS pairs_by_id ON pairs (id);
CREATE INDEX IF NOT EXISTS pairs_by_asked ON pairs (asked);
"""
# An import of thousands leaves only its closest pairs, so that it cannot run up a bill.
MOST_WAITING = 400
_IN_ORDER = "asked IS NULL ORDER BY in_bulk, similarity DESC, rowid"


@dataclass(frozen=True)
class Pair:
    """`id` is the memory that was new or changed, and `key` changes with either text. It is
    `in_bulk` unless one write made it. `attempts` counts useless answers."""

    key: str
    id: str
    other: str
    time: str
    in_bulk: bool
    similarity: float
    attempts: int = 0


class Pairs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, pairs: Iterable[Pair]) -> None:
        """A pair that is known already stays as it is."""
        query = "INSERT OR IGNORE INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, NULL)"
        surplus = f"SELECT key FROM pairs WHERE {_IN_ORDER} LIMIT -1 OFFSET {MOST_WAITING}"
        with database.transaction(self._db):
            self._db.executemany(query, map(astuple, pairs))
            self._db.execute(f"DELETE FROM pairs WHERE key IN ({surplus})")

    def waiting(self) -> list[Pair]:
        """Those of single writes first, and then the closest."""
        columns = ", ".join(one.name for one in fields(Pair))
        rows = self._db.execute(f"SELECT {columns} FROM pairs WHERE {_IN_ORDER}")
        return [Pair(*row) for row in rows]

    def others_of(self, id: str) -> set[str]:
        return {row[0] for row in self._db.execute("SELECT other FROM pairs WHERE id = ?", (id,))}

    def count_asked(self, start: datetime, end: datetime) -> int:
        query = "SELECT count(*) FROM pairs WHERE asked > ? AND asked <= ?"
        return int(self._db.execute(query, (format_time(start), format_time(end))).fetchone()[0])

    def mark_asked(self, pairs: Iterable[Pair], now: datetime) -> None:
        query = "UPDATE pairs SET asked = ? WHERE key = ?"
        self._db.executemany(query, [(format_time(now), pair.key) for pair in pairs])

    def count_attempt(self, pairs: Iterable[Pair]) -> None:
        query = "UPDATE pairs SET attempts = attempts + 1 WHERE key = ?"
        self._db.executemany(query, [(pair.key,) for pair in pairs])

    def remove(self, pairs: Iterable[Pair]) -> None:
        self._db.executemany("DELETE FROM pairs WHERE key = ?", [(pair.key,) for pair in pairs])

    def forget_the_old(self, now: datetime) -> None:
        """A pair that was asked about stays, so that it is not asked about again."""
        query = "DELETE FROM pairs WHERE asked IS NULL AND time < ?"
        self._db.execute(query, (format_time(now - KEPT),))
