"""The baseline: SQLite's full-text search, with stemming and stop words, ranked by BM25."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from .common import Record, Settings, dated_text


class Driver:
    def __init__(self, db: sqlite3.Connection, stop_words: set[str]) -> None:
        self._db, self._stop_words = db, stop_words

    def add(self, record: Record) -> None:
        self.load([record])

    def load(self, records: list[Record]) -> None:
        with self._db:
            rows = ((record["ref"], dated_text(record)) for record in records)
            self._db.executemany("INSERT INTO memories VALUES (?, ?)", rows)

    def search(self, query: str, k: int) -> list[str]:
        words = dict.fromkeys(re.findall(r"\w\w+|\d", query.lower()))
        match = " OR ".join(f'"{word}"' for word in words if word not in self._stop_words)
        select = "SELECT ref FROM memories WHERE memories MATCH ? ORDER BY rank LIMIT ?"
        return [ref for (ref,) in self._db.execute(select, (match, k))] if match else []


@contextmanager
def opened(settings: Settings) -> Iterator[Driver]:
    with closing(sqlite3.connect(f"{settings.home}/fts5.db")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS memories"
            " USING fts5(ref UNINDEXED, text, tokenize = 'porter unicode61')"
        )
        yield Driver(db, set(settings.stop_words))
