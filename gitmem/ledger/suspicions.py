"""Memories that a failed command points at. The cause may be local, so the doubt is too."""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass

SCHEMA = """
CREATE TABLE IF NOT EXISTS suspicions (
    id TEXT PRIMARY KEY, text TEXT, time TEXT, used TEXT, evidence TEXT);
"""


@dataclass(frozen=True)
class Suspicion:
    """`text` is what the memory said, and `used` the part of it that the command relied on."""

    id: str
    text: str
    time: str
    used: str
    evidence: str

    @property
    def note(self) -> str:
        return f"failed on {self.time[:10]}: {self.evidence}"


class Suspicions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self) -> list[Suspicion]:
        return [Suspicion(*row) for row in self._db.execute("SELECT * FROM suspicions ORDER BY id")]

    def add(self, suspicion: Suspicion) -> None:
        query = "INSERT OR REPLACE INTO suspicions VALUES (?, ?, ?, ?, ?)"
        self._db.execute(query, astuple(suspicion))

    def clear(self, ids: Iterable[str]) -> int:
        query = "DELETE FROM suspicions WHERE id = ?"
        return self._db.executemany(query, [(id,) for id in ids]).rowcount
