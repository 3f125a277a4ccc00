"""The ledger's file and its parts, with the small facts that this clone keeps for itself."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import date, datetime
from pathlib import Path

from filelock import FileLock

from gitmem.index import database
from gitmem.index.ledger import capture, conversations, failures, guards, pairs, reads
from gitmem.records.layout import new_id
from gitmem.store import timeouts

_MARKS_SCHEMA = """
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


FILE_NAME = "ledger.sqlite"

_SCHEMA = "".join(
    [
        capture.CAPTURE_SCHEMA,
        conversations.CONVERSATIONS_SCHEMA,
        conversations.LOADS_SCHEMA,
        failures.MISTAKES_SCHEMA,
        failures.SUSPICIONS_SCHEMA,
        guards.GUARDS_SCHEMA,
        pairs.PAIRS_SCHEMA,
        reads.HITS_SCHEMA,
        reads.RECEIPTS_SCHEMA,
        _MARKS_SCHEMA,
    ]
)


class Ledger:
    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        self._hooks = FileLock(folder / "hook")
        with suppress(OSError):  # it contains prompts, so only its owner may read it
            path.touch(0o600, exist_ok=False)
        self.db = database.open_database(path, _SCHEMA)
        self.is_saved = database.is_saved(self.db)
        self.blocks = guards.Blocks(self.db)
        self.conversations = conversations.Conversations(self.db)
        self.drafted_guards = guards.DraftedGuards(self.db)
        self.heard = capture.Heard(self.db)
        self.hits = reads.Hits(self.db)
        self.loads = conversations.Loads(self.db)
        self.marks = Marks(self.db)
        self.mistakes = failures.Mistakes(self.db)
        self.news = capture.News(self.db)
        self.pairs = pairs.Pairs(self.db)
        self.reader_calls = capture.ReaderCalls(self.db)
        self.receipts = reads.Receipts(self.db)
        self.suspicions = failures.Suspicions(self.db)
        self.unread = capture.Unread(self.db)

    def one_at_a_time(self) -> AbstractContextManager[object]:
        """Queue hooks. Their work is short, so this waits longer than for any other lock."""
        if not self.is_saved:
            return nullcontext()
        return self._hooks.acquire(timeout=timeouts.lock_seconds() * 3, poll_interval=0.01)

    def is_sound(self) -> bool:
        try:
            return bool(self.db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
        except sqlite3.Error as error:
            return not database.is_damaged(error)

    def scrub(self, is_match: Callable[[str], bool], id: str) -> None:
        """Delete every row with such text, and leave nothing of it in the file."""
        tables = {
            "prompts": "text",
            "receipts": "query",
            "conversations": "state",
            "drafted_guards": "text || fields",
            "heard": "quote",
            "loads": "detail",
            "news": "line",
            "unread": "text || ' ' || before",
            "mistakes": "details",
            "replacements": "coalesce(value, '')",
            "suspicions": "text || evidence",
        }
        with database.transaction(self.db):
            for table, column in tables.items():
                rows = self.db.execute(f"SELECT rowid, {column} FROM {table}").fetchall()
                matching = [(rowid,) for rowid, text in rows if is_match(text)]
                self.db.executemany(f"DELETE FROM {table} WHERE rowid = ?", matching)
            self.db.execute("UPDATE loads SET detail = '' WHERE id = ?", (id,))
        database.compact(self.db)

    def forget_the_old(self, now: datetime) -> None:
        with database.transaction(self.db):
            self.loads.forget(self.conversations.forget_the_old(now))
            self.mistakes.forget_the_old(now)
            self.blocks.forget_the_old(now)
            self.pairs.forget_the_old(now)
            capture.forget_the_old(self.db, now)
