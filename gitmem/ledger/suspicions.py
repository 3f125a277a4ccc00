"""Memories that a failed command points at. The cause may be local, so the doubt is too."""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass

SCHEMA = """
CREATE TABLE IF NOT EXISTS suspicions (
    id TEXT PRIMARY KEY, text TEXT, time TEXT, used TEXT, evidence TEXT);
CREATE TABLE IF NOT EXISTS replacements (id TEXT PRIMARY KEY, value TEXT);
"""


@dataclass(frozen=True)
class Suspicion:
    """`text` is what the memory said, and `used` the part of it that the command relied on.
    `replacement` is the value with which the same command then worked."""

    id: str
    text: str
    time: str
    used: str
    evidence: str
    replacement: str | None = None

    @property
    def note(self) -> str:
        failure = f"a command that used it failed on {self.time[:10]}: {self.evidence}"
        if self.replacement:
            return (
                f"the command worked with `{self.replacement}` for `{self.used}`, after {failure}"
            )
        return failure


class Suspicions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self) -> list[Suspicion]:
        query = "SELECT * FROM suspicions LEFT JOIN replacements USING (id) ORDER BY id"
        return [Suspicion(*row) for row in self._db.execute(query)]

    def add(self, suspicion: Suspicion) -> None:
        *failure, replacement = astuple(suspicion)
        self._db.execute("INSERT OR REPLACE INTO suspicions VALUES (?, ?, ?, ?, ?)", failure)
        query = "INSERT OR REPLACE INTO replacements VALUES (?, ?)"
        self._db.execute(query, (suspicion.id, replacement))

    def clear(self, ids: Iterable[str]) -> int:
        rows = [(id,) for id in ids]
        self._db.executemany("DELETE FROM replacements WHERE id = ?", rows)
        return self._db.executemany("DELETE FROM suspicions WHERE id = ?", rows).rowcount
