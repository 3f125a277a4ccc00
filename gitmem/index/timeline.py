"""Which commits touched which memory. This is read from diffs, since a squash loses trailers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gitmem.index import database
from gitmem.records.codec import id_in
from gitmem.records.layout import is_memory_path
from gitmem.records.plan import parse_message
from gitmem.store import carried, history
from gitmem.store.history import Outline
from gitmem.store.store import Store

FILE_NAME = "timeline-1.sqlite"
# Reading this many commits takes about a tenth of a second.
FAR_BEHIND = 2000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tips (store TEXT PRIMARY KEY, oid TEXT);
CREATE TABLE IF NOT EXISTS touches (id TEXT, store TEXT, oid TEXT);
CREATE INDEX IF NOT EXISTS touches_by_id ON touches (id);
"""


def _touches(store: Store, commits: Sequence[Outline]) -> Iterator[tuple[str, str, str]]:
    # The version that one commit writes is the one that a later commit replaces.
    versions = dict.fromkeys(version for commit in commits for version in commit.versions)
    memories = set(filter(is_memory_path, {path for path, _ in versions}))
    wanted = [version for version in versions if version[0] in memories]
    blobs = store.objects.read_blobs([blob for _, blob in wanted])
    id_of = {version: id_in(data, version[0]) for version, data in zip(wanted, blobs, strict=True)}
    for oid, message, own in commits:
        ids = {id_of[version] for version in own if version in id_of}
        # A declined proposal changes no memory, yet is in the history of those it names.
        if "About" in message:
            ids.update(parse_message(message).trailers.get("About", "").split())
        # A forge's merge may have removed the changes of a carried commit from the diff.
        if any(path.startswith(carried.CARRIED) for path, _ in own):
            whole = next(history.commits(store.git, "--no-walk", oid))
            ids.update(*(original.fields for original in carried.originals_of(store, whole)))
        yield from ((id, store.name, oid) for id in ids)


class Timeline:
    def __init__(self, folder: Path) -> None:
        self.db = database.open_database(folder / FILE_NAME, _SCHEMA)

    def read_through(self, store: Store) -> str | None:
        row = self.db.execute("SELECT oid FROM tips WHERE store = ?", (store.name,)).fetchone()
        return row[0] if row else None

    def is_far_behind(self, store: Store) -> bool:
        """Whether so many commits are unread that a person would notice the wait."""
        old, new = self.read_through(store), store.tip()
        if not new or old == new:
            return False
        known = [f"^{old}"] if old and store.objects.has_commit(old) else []
        return bool(store.git.text("rev-list", f"--skip={FAR_BEHIND}", "-1", new, *known))

    def catch_up(self, store: Store) -> None:
        """If another process is reading the same commits, this waits for it and has them too."""
        if self.read_through(store) == store.tip():
            return
        with database.transaction(self.db):
            old, new = self.read_through(store), store.tip()
            if old == new:
                return
            if not (old and new and history.is_ancestor(store.git, old, new)):
                self.db.execute("DELETE FROM touches WHERE store = ?", (store.name,))
                old = None
            for piece in (
                history.outlines(store.git, f"{old}..{new}" if old else new) if new else ()
            ):
                self.db.executemany("INSERT INTO touches VALUES (?, ?, ?)", _touches(store, piece))
            self.db.execute("INSERT OR REPLACE INTO tips VALUES (?, ?)", (store.name, new))

    def commits_of(self, ids: set[str], store: str) -> list[str]:
        """The commits that touched any of these memories, oldest first."""
        query = "SELECT rowid, oid FROM touches WHERE id = ? AND store = ?"
        rows = sorted(row for id in ids for row in self.db.execute(query, (id, store)))
        return list(dict.fromkeys(oid for _, oid in rows))

    def ids_starting(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT id FROM touches WHERE id >= ? AND id < ? LIMIT 2"
        return [id for (id,) in self.db.execute(query, (prefix, prefix + "\x7f"))]
