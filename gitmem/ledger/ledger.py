"""The ledger's file, and its parts."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from gitmem import patience
from gitmem.index import database
from gitmem.ledger import conversations, hits, loads, marks, mistakes, receipts, suspicions

FILE_NAME = "ledger.sqlite"

_PARTS = (conversations, hits, loads, marks, mistakes, receipts, suspicions)
_SCHEMA = "".join(part.SCHEMA for part in _PARTS)


class Ledger:
    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        self._hooks = FileLock(folder / "hook")
        with suppress(OSError):  # it holds prompts, so only its owner may read it
            path.touch(0o600, exist_ok=False)
        self.db = database.open_database(path, _SCHEMA)
        self.is_saved = database.is_saved(self.db)
        self.conversations = conversations.Conversations(self.db)
        self.hits = hits.Hits(self.db)
        self.loads = loads.Loads(self.db)
        self.marks = marks.Marks(self.db)
        self.mistakes = mistakes.Mistakes(self.db)
        self.receipts = receipts.Receipts(self.db)
        self.suspicions = suspicions.Suspicions(self.db)

    def one_at_a_time(self) -> AbstractContextManager[object]:
        """Queue hooks. Their work is short, so this waits longer than for any other lock."""
        if not self.is_saved:
            return nullcontext()
        return self._hooks.acquire(timeout=patience.lock_seconds() * 3, poll_interval=0.01)

    def is_sound(self) -> bool:
        try:
            return bool(self.db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
        except sqlite3.Error as error:
            return not database.is_damaged(error)

    def scrub(self, holds: Callable[[str], bool], id: str) -> None:
        """Delete every row with such text, and leave nothing of it in the file."""
        tables = {
            "prompts": "text",
            "receipts": "query",
            "conversations": "state",
            "loads": "detail",
            "mistakes": "details",
            "replacements": "coalesce(value, '')",
            "suspicions": "text || evidence",
        }
        with database.transaction(self.db):
            for table, column in tables.items():
                rows = self.db.execute(f"SELECT rowid, {column} FROM {table}").fetchall()
                doomed = [(rowid,) for rowid, text in rows if holds(text)]
                self.db.executemany(f"DELETE FROM {table} WHERE rowid = ?", doomed)
            self.db.execute("UPDATE loads SET detail = '' WHERE id = ?", (id,))
        database.compact(self.db)

    def forget_the_old(self, now: datetime) -> None:
        with database.transaction(self.db):
            self.loads.forget(self.conversations.forget_the_old(now))
            self.mistakes.forget_the_old(now)
