"""What each conversation was given, and what was kept from it."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from gitmem.index import database

SCHEMA = """
CREATE TABLE IF NOT EXISTS loads (
    session TEXT, reader TEXT, id TEXT, verdict TEXT, via TEXT, detail TEXT, time TEXT,
    in_context INTEGER, PRIMARY KEY (session, reader, id, verdict));
"""

# "warned": the agent was told that it no longer holds. "held": it is in the context already.
Verdict = Literal["shown", "warned", "withheld", "cut", "host", "held"]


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
            if load.verdict != "held"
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

    def drop_context(self, session: str, reader: str) -> None:
        query = "UPDATE loads SET in_context = 0 WHERE session = ? AND reader = ?"
        self._db.execute(query, (session, reader))

    def forget(self, sessions: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM loads WHERE session = ?", [(s,) for s in sessions])
