"""Which commits touched which memory. This is read from diffs, since a squash loses trailers."""

from pathlib import Path

from gitmem.index import database
from gitmem.records.codec import id_in
from gitmem.records.layout import is_memory_path
from gitmem.store import carried, history
from gitmem.store.store import Store

FILE_NAME = "timeline-1.sqlite"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tips (store TEXT PRIMARY KEY, oid TEXT);
CREATE TABLE IF NOT EXISTS touches (id TEXT, store TEXT, oid TEXT);
CREATE INDEX IF NOT EXISTS touches_by_id ON touches (id);
"""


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
        commits = list(history.commits(store.git, span))
        versions = [
            (commit.oid, path, entry.oid)
            for commit in commits
            for path, *entries in commit.changes
            for entry in entries
            if entry and entry.is_file and is_memory_path(path)
        ]
        blobs = store.objects.read_blobs([blob for _, _, blob in versions])
        ids: dict[str, set[str]] = {
            # A declined proposal changes no memory, yet is in the history of those it names.
            commit.oid: set(commit.message.trailers.get("About", "").split())
            for commit in commits
        }
        for (oid, path, _), data in zip(versions, blobs, strict=True):
            ids[oid].add(id_in(data, path))
        # A forge's merge may have removed the changes of a carried commit from the diff.
        for commit in commits:
            ids[commit.oid].update(*(o.fields for o in carried.originals_of(store, commit)))
        touches = [(id, store.name, oid) for oid, touched in ids.items() for id in touched]
        self.db.executemany("INSERT INTO touches VALUES (?, ?, ?)", touches)

    def commits_of(self, ids: set[str], store: str) -> list[str]:
        """The commits that touched any of these memories, oldest first."""
        query = "SELECT rowid, oid FROM touches WHERE id = ? AND store = ?"
        rows = sorted(row for id in ids for row in self.db.execute(query, (id, store)))
        return list(dict.fromkeys(oid for _, oid in rows))

    def ids_starting(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT id FROM touches WHERE id >= ? AND id < ? LIMIT 2"
        return [id for (id,) in self.db.execute(query, (prefix, prefix + "\x7f"))]
