"""Commands that failed on this machine, and the memories that they put in doubt. The cause may be
local, so the doubt is too."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from datetime import datetime, timedelta

from gitmem.index.database import from_json
from gitmem.records.dates import format_time

MISTAKES_SCHEMA = """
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


SUSPICIONS_SCHEMA = """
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
