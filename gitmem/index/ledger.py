"""Use that is not committed: what each read showed, and to whom. It stays on this machine."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from gitmem.errors import NotFound
from gitmem.index import database
from gitmem.model.dates import format_time
from gitmem.model.layout import new_id
from gitmem.model.secrets import find_secret
from gitmem.model.text import one_line

FILE_NAME = "ledger.sqlite"

_SCHEMA = """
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


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self.db = database.open_database(self._path, _SCHEMA)

    def note_read(
        self, query: str, shown: Sequence[str], *, actor: str, session: str | None, now: datetime
    ) -> str:
        """Leave a receipt and return its id. A read never fails for want of one."""
        id = f"r-{new_id()}"
        query = "(a query that held a secret)" if find_secret(query) else one_line(query, 300)
        values = (id, format_time(now), actor, session, query, json.dumps(list(shown)))
        try:
            with database.transaction(self.db):
                self.db.execute("DELETE FROM receipts WHERE time < ?", (format_time(now - _KEPT),))
                self.db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?)", values)
        except sqlite3.Error as error:
            if database.is_damaged(error):
                self.db.close()
                database.discard(self._path)
                self.db = database.open_database(self._path, _SCHEMA)
        return id

    def receipt(self, id: str) -> Receipt:
        with suppress(sqlite3.Error):
            query = "SELECT * FROM receipts WHERE id = ?"
            if row := self.db.execute(query, (one_line(id),)).fetchone():
                return Receipt(row[0], row[1], row[2], row[3], row[4], tuple(json.loads(row[5])))
        raise NotFound(
            f"this clone has no receipt {one_line(id)!r} (they are kept for {_KEPT.days} days); "
            "name the memory by its id"
        )
