"""Commands that failed on this machine, each with the changed form of it that worked."""

import json
import sqlite3
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from gitmem.index.database import from_json
from gitmem.model.dates import format_time

SCHEMA = """
CREATE TABLE IF NOT EXISTS mistakes (
    failed TEXT, folder TEXT, time TEXT, details TEXT, PRIMARY KEY (failed, folder));
"""
_KEPT = timedelta(days=90)
# Every command is compared with all of them before it runs.
_MOST = 200


@dataclass(frozen=True)
class Mistake:
    """`folder` is where it ran, within the project. `sessions` are the conversations that know of
    it. The last three fields are those of a `Retry`."""

    failed: str
    folder: str
    time: str
    error: str
    worked: str
    sessions: list[str]
    removed: list[str]
    added: list[str]
    is_named: bool


class Mistakes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def mentioning(self, line: str) -> list[Mistake]:
        """Those that the line might repeat, the latest first."""
        rows = self._db.execute("SELECT details FROM mistakes ORDER BY time DESC")
        found = (Mistake(**from_json(details)) for (details,) in rows)
        return [
            one
            for one in found
            if all(word.split()[0] in line for word in one.removed if word.strip())
        ]

    def save(self, mistake: Mistake) -> None:
        values = (mistake.failed, mistake.folder, mistake.time, json.dumps(asdict(mistake)))
        self._db.execute("INSERT OR REPLACE INTO mistakes VALUES (?, ?, ?, ?)", values)

    def forget(self, mistake: Mistake) -> None:
        query = "DELETE FROM mistakes WHERE failed = ? AND folder = ?"
        self._db.execute(query, (mistake.failed, mistake.folder))

    def forget_the_old(self, now: datetime) -> None:
        latest = "SELECT rowid FROM mistakes WHERE time >= ? ORDER BY time DESC LIMIT ?"
        query = f"DELETE FROM mistakes WHERE rowid NOT IN ({latest})"
        self._db.execute(query, (format_time(now - _KEPT), _MOST))
