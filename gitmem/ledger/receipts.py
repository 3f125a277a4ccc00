"""What each read showed, and to whom."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitmem.errors import NotFound
from gitmem.index import database
from gitmem.index.database import from_json
from gitmem.model.dates import format_time
from gitmem.model.layout import new_id
from gitmem.model.secrets import possible_secret
from gitmem.model.text import one_line

SCHEMA = """
CREATE TABLE IF NOT EXISTS receipts (
    id TEXT PRIMARY KEY, time TEXT, actor TEXT, session TEXT, query TEXT, shown TEXT);
CREATE INDEX IF NOT EXISTS receipts_by_time ON receipts (time);
"""
_KEPT = timedelta(days=90)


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
        query = "(a query that held a secret)" if possible_secret(query) else one_line(query, 300)
        values = (id, format_time(now), actor, session, query, json.dumps(list(shown)))
        with database.transaction(self._db):
            self._db.execute("DELETE FROM receipts WHERE time < ?", (format_time(now - _KEPT),))
            self._db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?)", values)
        return id

    def get(self, id: str) -> Receipt:
        with suppress(sqlite3.Error):
            query = "SELECT * FROM receipts WHERE id = ?"
            if row := self._db.execute(query, (one_line(id),)).fetchone():
                return Receipt(row[0], row[1], row[2], row[3], row[4], tuple(from_json(row[5])))
        raise NotFound(
            f"this clone has no receipt {one_line(id)!r} (they are kept for {_KEPT.days} days); "
            "name the memory by its id"
        )
