"""Which commits touched which memory, worked out from diffs since a squash loses trailers."""

import re
from contextlib import suppress
from pathlib import Path

from gitmem.errors import InvalidInput
from gitmem.index import database
from gitmem.model import codec
from gitmem.model.layout import id_of_path, is_memory_path
from gitmem.store import history
from gitmem.store.store import Store

FILE_NAME = "timeline-1.sqlite"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tips (store TEXT PRIMARY KEY, oid TEXT);
CREATE TABLE IF NOT EXISTS touches (id TEXT, store TEXT, oid TEXT);
CREATE INDEX IF NOT EXISTS touches_by_id ON touches (id);
"""


def id_in(data: bytes, path: str) -> str:
    """The id that a file claims, even if the rest of it is broken."""
    # gitmem's own files open with the id, and this saves parsing a whole history.
    if match := re.match(rb"---\nid: ([0-9a-f]{10})\n", data):
        return match[1].decode()
    with suppress(InvalidInput):
        return codec.parse(data, path).id
    match = re.search(rb"(?m)^id: *[\"']?([\w.-]+)", data)
    return match[1].decode() if match else id_of_path(path)


class Timeline:
    def __init__(self, folder: Path) -> None:
        self.db = database.open_database(folder / FILE_NAME, _SCHEMA)

    def catch_up(self, store: Store) -> None:
        with database.transaction(self.db):
            row = self.db.execute("SELECT oid FROM tips WHERE store = ?", (store.name,)).fetchone()
            old, new = row[0] if row else None, store.tip()
            if old == new:
                return
            if not (old and new and history.is_ancestor(store.git, old, new)):
                self.db.execute("DELETE FROM touches WHERE store = ?", (store.name,))
                old = None
            if new:
                self._add(store, f"{old}..{new}" if old else new)
            self.db.execute("INSERT OR REPLACE INTO tips VALUES (?, ?)", (store.name, new))

    def _add(self, store: Store, span: str) -> None:
        versions = [
            (commit.oid, path, entry.oid)
            for commit in history.commits(store.git, span)
            for path, *entries in commit.changes
            for entry in entries
            if entry and entry.is_file and is_memory_path(path)
        ]
        blobs = store.objects.read_blobs([blob for _, _, blob in versions])
        touches = dict.fromkeys(
            (id_in(data, path), store.name, oid)
            for (oid, path, _), data in zip(versions, blobs, strict=True)
        )
        self.db.executemany("INSERT INTO touches VALUES (?, ?, ?)", touches)

    def commits_of(self, ids: set[str], store: str) -> list[str]:
        """The commits that touched any of these memories, oldest first."""
        query = "SELECT rowid, oid FROM touches WHERE id = ? AND store = ?"
        rows = sorted(row for id in ids for row in self.db.execute(query, (id, store)))
        return list(dict.fromkeys(oid for _, oid in rows))

    def ids_starting(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT id FROM touches WHERE id >= ? AND id < ? LIMIT 2"
        return [id for (id,) in self.db.execute(query, (prefix, prefix + "\x7f"))]
