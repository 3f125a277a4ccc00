"""Small facts that this clone keeps for itself, such as when a job last ran."""

import sqlite3
from collections.abc import Iterable
from datetime import date

from gitmem.index import database
from gitmem.model.layout import new_id

SCHEMA = """
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS days (day TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Marks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._noted: set[date] = set()

    def get(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set(self, name: str, value: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))

    def claim(self, name: str, value: str = "") -> bool:
        """True for the first caller only."""
        return (
            self._db.execute("INSERT OR IGNORE INTO marks VALUES (?, ?)", (name, value)).rowcount
            > 0
        )

    @property
    def identity(self) -> str:
        """Tells this ledger from every other, and from the one that it may have replaced."""
        self.claim("identity", new_id())
        return self.get("identity") or ""

    def note_days(self, days: Iterable[date]) -> None:
        """Days on which somebody used the project."""
        if not (days := set(days) - self._noted):
            return
        with database.transaction(self._db):
            self._db.executemany(
                "INSERT OR IGNORE INTO days VALUES (?)", [(d.isoformat(),) for d in days]
            )
        self._noted |= days

    def days(self, until: date) -> list[date]:
        """Oldest first."""
        rows = self._db.execute(
            "SELECT day FROM days WHERE day <= ? ORDER BY day", (until.isoformat(),)
        )
        return [date.fromisoformat(day) for (day,) in rows]
