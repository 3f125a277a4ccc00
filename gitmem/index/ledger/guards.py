"""The soft guards that were drafted on this machine, and what every soft guard has done here."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from gitmem.index.database import from_json
from gitmem.records.dates import format_time

GUARDS_SCHEMA = """
CREATE TABLE IF NOT EXISTS drafted_guards (id TEXT PRIMARY KEY, text TEXT, fields TEXT);
CREATE TABLE IF NOT EXISTS blocks (id TEXT, time TEXT, what TEXT);
"""
_KEPT = timedelta(days=90)


@dataclass(frozen=True)
class DraftedGuard:
    """`text` is what the memory said. With no `fields`, no guard fits it, or none is wanted."""

    id: str
    text: str
    fields: Mapping[str, Any]


class DraftedGuards:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def save(self, drafted: DraftedGuard) -> None:
        values = (drafted.id, drafted.text, json.dumps(drafted.fields))
        self._db.execute("INSERT OR REPLACE INTO drafted_guards VALUES (?, ?, ?)", values)

    def with_fields(self) -> list[DraftedGuard]:
        rows = self._db.execute("SELECT * FROM drafted_guards WHERE fields != '{}' ORDER BY id")
        return [DraftedGuard(id, text, from_json(fields)) for id, text, fields in rows]

    def texts(self) -> dict[str, str]:
        """By id, for every memory that has been looked at."""
        return dict(self._db.execute("SELECT id, text FROM drafted_guards"))


@dataclass(frozen=True)
class Tally:
    """`overridden` counts the blocked acts that the agent then did all the same."""

    blocked: int = 0
    overridden: int = 0


class Blocks:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def note(self, id: str, what: Literal["blocked", "overridden"], now: datetime) -> None:
        self._db.execute("INSERT INTO blocks VALUES (?, ?, ?)", (id, format_time(now), what))

    def tallies(self) -> dict[str, Tally]:
        query = "SELECT id, sum(what = 'blocked'), sum(what = 'overridden') FROM blocks GROUP BY id"
        return {id: Tally(*counts) for id, *counts in self._db.execute(query)}

    def forget(self, id: str) -> None:
        self._db.execute("DELETE FROM blocks WHERE id = ?", (id,))

    def forget_the_old(self, now: datetime) -> None:
        self._db.execute("DELETE FROM blocks WHERE time < ?", (format_time(now - _KEPT),))
