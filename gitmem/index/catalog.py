"""The search index. It records the commit that it reflects, and catches up by tree diff.

Each followed repository has an index of its own. What finds a memory by its id, its text or a link
looks there too. What lists memories does so only when asked, since upkeep must leave those alone.
"""

import functools
import json
import operator
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gitmem.index import database, indexer
from gitmem.index.database import Progress
from gitmem.index.indexer import entry_from_row
from gitmem.index.vectors import digest
from gitmem.records.errors import InvalidInput, NotFound
from gitmem.records.layout import is_memory_path
from gitmem.records.record import Entry, Record
from gitmem.records.text import one_line, printable
from gitmem.store import history
from gitmem.store.store import Store

FILE_NAME = "index-4.sqlite"

# `files` has every file, and `documents` has one of them for each id. A document's row is replaced
# and never updated, so another process can catch up from `n` and `removed`. The column `firm` is
# `indexer.is_authoritative`.
_TABLES = """
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS files (
    store TEXT, path TEXT, id TEXT, record TEXT, problem TEXT, PRIMARY KEY (store, path));
CREATE INDEX IF NOT EXISTS files_by_id ON files (id);
CREATE INDEX IF NOT EXISTS files_with_problems ON files (store) WHERE problem IS NOT NULL;
CREATE TABLE IF NOT EXISTS documents (
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, store TEXT, path TEXT, kind TEXT,
    status TEXT, thread TEXT, position INTEGER, created INTEGER, firm INTEGER, failed INTEGER,
    length INTEGER, asks INTEGER, dated INTEGER, digest BLOB, gist BLOB, terms TEXT,
    record TEXT, is_foreign INTEGER);
CREATE INDEX IF NOT EXISTS documents_by_thread ON documents (thread, position);
CREATE INDEX IF NOT EXISTS documents_by_digest ON documents (digest);
CREATE INDEX IF NOT EXISTS documents_by_kind ON documents (kind, status);
CREATE INDEX IF NOT EXISTS firm_documents ON documents (n) WHERE firm;
CREATE INDEX IF NOT EXISTS failed_documents ON documents (n) WHERE failed;
CREATE TABLE IF NOT EXISTS compared (id TEXT PRIMARY KEY, says TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS advice_pairs (store TEXT, digest BLOB, is_same INTEGER);
CREATE TABLE IF NOT EXISTS removed (n INTEGER);
CREATE TABLE IF NOT EXISTS postings (
    term TEXT, n INTEGER, count INTEGER, PRIMARY KEY (term, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS links (
    target TEXT, relation TEXT, origin TEXT, PRIMARY KEY (relation, target, origin)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_origin ON links (origin);
"""
LIVE = "status IN ('open', 'active', 'decided', 'quarantined')"


def json_field(name: str) -> str:
    return f"json_extract(record, '$.{name}')"


LAST_DAY = f"max(coalesce({json_field('used')}, ''), substr({json_field('created')}, 1, 10))"
_HAS_FAILURE = f"{json_field('failure')} IS NOT NULL"
# With these indexes, neither a read nor the nightly job has to scan every record.
_BY_FIELD = {
    "documents_with_failure": f"(n) WHERE {_HAS_FAILURE}",
    "documents_by_last_day": f"(store, {json_field('tier')}, {LAST_DAY}) WHERE {LIVE}",
    **{
        f"documents_with_{name}": "(store, {0}) WHERE {0} IS NOT NULL".format(json_field(name))
        for name in ("expires", "refresh", "cites")
    },
}
_SCHEMA = _TABLES + "".join(
    f"CREATE INDEX IF NOT EXISTS {name} ON documents {on};" for name, on in _BY_FIELD.items()
)
_LINKS_TO_IDS = ("supersedes", "similar", "about")
_RAW_KINDS = ("reference", "note", "friction", "prediction")
_SHORTEST_PREFIX = 2
# The links by which a followed memory loads. The others refer to files and people of its project.
_FOLLOWED_LINKS = (*_LINKS_TO_IDS, "paths", "when", "guard", "mode", "measures")
# The documents of each followed index have a range of this many numbers, below zero.
_NUMBERS_EACH = 1 << 40


def _entry(origin: str | None, *row: str) -> Entry:
    entry = entry_from_row(row)
    if origin:
        record = Record.unchecked(vars(entry.record) | {"followed_from": origin})
        return Entry(record, "followed", entry.path)
    return entry


_cached_entry = functools.lru_cache(maxsize=4096)(_entry)


class Catalog:
    """The index of a followed repository has that repository's name as its `origin`."""

    def __init__(
        self, db: sqlite3.Connection, folder: Path | None = None, origin: str | None = None
    ) -> None:
        self.db, self.folder, self.origin = db, folder, origin
        self.followed: Sequence[Catalog] = ()
        # The followed memories that the policy sets aside.
        self.ignored: Sequence[str] = ()
        # Shortcuts that `by_numbers` found for the gate. They are valid only inside `steady`.
        self._is_steady = False
        self._unlinked: set[str] = set()
        self._by_unique_text: dict[str, list[Entry]] = {}

    @classmethod
    def open(cls, folder: Path, origin: str | None = None) -> "Catalog":
        return cls(database.open_database(folder / FILE_NAME, _SCHEMA), folder, origin)

    def scratch_copy(self) -> "Catalog":
        return Catalog(database.in_memory(_SCHEMA, self.db))

    @contextmanager
    def steady(self) -> Iterator[None]:
        """One unchanging view for several queries, whatever other processes write."""
        if self.db.in_transaction:
            yield
            return
        try:
            with database.transaction(self.db, write=False), ExitStack() as others:
                for other in self.followed:
                    others.enter_context(other.steady())
                self._is_steady = True
                yield
        finally:
            self._is_steady = False
            self._drop_shortcuts()

    def _drop_shortcuts(self) -> None:
        self._unlinked.clear()
        self._by_unique_text.clear()

    def marks(self, prefix: str) -> dict[str, str]:
        """What each source looked like when it was last read."""
        query = "SELECT name, value FROM marks WHERE substr(name, 1, ?) = ?"
        return dict(self.db.execute(query, (len(prefix), prefix)))

    def set_mark(self, name: str, value: str | None) -> None:
        self.db.execute("DELETE FROM marks WHERE name = ?", (name,))
        if value is not None:
            self.db.execute("INSERT INTO marks VALUES (?, ?)", (name, value))

    def commit_of(self, store: str) -> str | None:
        row = self.db.execute("SELECT value FROM marks WHERE name = ?", (store,)).fetchone()
        return row[0] if row else None

    def catch_up(self, store: Store, tip: Callable[[], str | None], progress: Progress) -> None:
        if self.commit_of(store.name) == tip():
            return
        with database.transaction(self.db):
            # Asked again under the lock, so that a slow process never moves the index back.
            old, new = self.commit_of(store.name), tip()
            if old and not (new and store.objects.has_commit(old)):
                self.remove_files(store.name)
                old = None
            if new:
                self._apply_diff(store, old, new, progress)
            self.set_mark(store.name, new)

    def _apply_diff(self, store: Store, old: str | None, new: str, progress: Progress) -> None:
        changed = history.changed_files(store.objects, old, new)
        changes = [change for change in changed if is_memory_path(change.path)]
        oids = [entry.oid for _, _, entry in changes if entry and entry.is_file]
        blobs = dict(zip(oids, store.objects.read_blobs(oids), strict=True))
        for done, (path, _, entry) in enumerate(changes, 1):
            content: Record | str | None = None
            try:
                if entry and not (entry.is_file and printable(path) == path):
                    raise InvalidInput("it is a link, or its name is not plain text")
                if entry:
                    content = store.parse(blobs[entry.oid], new, path)
            except InvalidInput as error:
                content = str(error)
            self.put_file(store.name, printable(path), content)
            progress("Indexing", done, len(changes))

    def remove_files(self, store: str, prefix: str = "") -> None:
        query = "SELECT path FROM files WHERE store = ? AND substr(path, 1, ?) = ?"
        for (path,) in self.db.execute(query, (store, len(prefix), prefix)).fetchall():
            self.put_file(store, path, None)

    def put_file(self, store: str, path: str, content: Record | str | None) -> None:
        """Index what a file now contains: a record, a problem, or None because it is gone."""
        self._drop_shortcuts()
        indexer.put_file(self.db, store, path, content)

    def select(self, condition: str, *values: object) -> Iterator[Entry]:
        query = f"SELECT record, store, path FROM documents WHERE {condition}"
        return (_entry(self.origin, *row) for row in self.db.execute(query, values).fetchall())

    def _among(self, ids: Sequence[str]) -> set[str]:
        query = "SELECT id FROM documents WHERE id IN (SELECT value FROM json_each(?))"
        return {id for (id,) in self.db.execute(query, (json.dumps(ids),))} if ids else set()

    def in_followed(self, ask: Callable[["Catalog"], Iterable[Entry]]) -> list[Entry]:
        """Ask each followed index. Of two memories with one id, only the nearer is seen."""
        found = []
        for at, other in enumerate(self.followed):
            ids = [entry.id for entry in entries] if (entries := list(ask(other))) else []
            hidden = {id for nearer in (self, *self.followed[:at]) for id in nearer._among(ids)}
            found += [entry for entry in entries if entry.id not in hidden]
        return found

    def everywhere(self, ask: Callable[["Catalog"], Iterable[Entry]]) -> list[Entry]:
        return [*ask(self), *self.in_followed(ask)]

    def get(self, id: str) -> Entry | None:
        return next((e for one in (self, *self.followed) for e in one.select("id = ?", id)), None)

    def numbered(self) -> list[tuple["Catalog", int]]:
        """Each index, with what is added to its documents' numbers. The lowest come first."""
        indexes = enumerate((self, *self.followed))
        return [(index, -at * _NUMBERS_EACH) for at, index in indexes][::-1]

    def index_of(self, n: int) -> "Catalog":
        return (self, *self.followed)[-(n // _NUMBERS_EACH)]

    def in_store(self, store: str, id: str) -> Entry | None:
        """Unlike `get`, this also finds a memory that is hidden by the same id in another store."""
        query = (
            "SELECT record, store, path FROM files WHERE id = ? AND store = ? AND problem IS NULL"
        )
        row = self.db.execute(query, (id, store)).fetchone()
        return entry_from_row(row) if row else None

    def by_number(self, n: int) -> Entry:
        return next(self.select("n = ?", n)) if n >= 0 else self.by_numbers([n])[0]

    def by_numbers(self, numbers: Sequence[int]) -> list[Entry]:
        """A followed memory that is hidden gives way to the nearer one with its id."""
        found = {}
        for index, base in self.numbered():
            if own := [n - base for n in numbers if 0 <= n - base < _NUMBERS_EACH]:
                for n, entry in zip(own, index._by_own_numbers(own), strict=True):
                    is_hidden = base and self._home_of(entry.id) is not index
                    found[n + base] = (is_hidden and self.get(entry.id)) or entry
        return [found[n] for n in numbers]

    def _home_of(self, id: str) -> "Catalog | None":
        query = "SELECT 1 FROM documents WHERE id = ?"
        indexes = (self, *self.followed)
        return next((one for one in indexes if one.db.execute(query, (id,)).fetchone()), None)

    def _by_own_numbers(self, numbers: Sequence[int]) -> list[Entry]:
        """Most memories have no link, and no other has their text. Finding that out here saves the
        gate four queries for each."""
        query = f"""
            SELECT record, store, path, n,
                EXISTS (SELECT 1 FROM links WHERE relation IN {_LINKS_TO_IDS} AND target = own.id),
                EXISTS (SELECT 1 FROM documents WHERE digest = own.digest AND n != own.n)
            FROM documents AS own WHERE n IN ({", ".join("?" * len(numbers))})"""
        found = {}
        for *row, n, is_linked, has_copy in self.db.execute(query, numbers).fetchall():
            found[n] = entry = _cached_entry(self.origin, *row)
            if self._is_steady and not is_linked:
                self._unlinked.add(entry.id)
            if self._is_steady and not has_copy:
                is_raw = entry.record.kind in _RAW_KINDS
                self._by_unique_text[entry.text] = [] if is_raw else [entry]
        return [found[n] for n in numbers]

    def is_known_alone(self, entry: Entry) -> bool:
        """Whether `by_numbers` has found that no memory links to it or has its text."""
        is_unique = entry.text in self._by_unique_text
        return is_unique and entry.id in self._unlinked and not self.followed

    def find(self, prefix: str) -> Entry:
        """The memory with this id, or the only one whose id starts so."""
        prefix = printable(prefix.strip())
        if exact := self.get(prefix):
            return exact
        starts = "id >= ? AND id < ? AND store != 'reference' ORDER BY id LIMIT 6"
        for start in (prefix, prefix.lower()) if len(prefix) >= _SHORTEST_PREFIX else ():
            found = self.everywhere(operator.methodcaller("select", starts, start, start + "\x7f"))
            if len(found) == 1:
                return found[0]
            if found:
                ids = ", ".join(entry.id for entry in found[:5])
                raise NotFound(f"{prefix!r} fits several memories ({ids})", "type more of the id")
        for store, path, problem in self.problems():
            if prefix and prefix in path.rpartition("-")[2]:
                raise InvalidInput(f"{path} in the {store} store cannot be read: {problem}")
        raise NotFound(f"no memory has the id {one_line(prefix)!r}", "`gitmem list` shows the ids")

    def entries(
        self, *, store: str | None = None, kind: str | None = None, status: str | None = None
    ) -> list[Entry]:
        """Memories, oldest first."""
        wanted = {"store": store, "kind": kind, "status": status}
        given = {name: value for name, value in wanted.items() if value}
        condition = "".join(f" AND {name} = ?" for name in given)
        order = "ORDER BY created, thread, position, id"
        return list(self.select(f"store != 'reference'{condition} {order}", *given.values()))

    def linking_to(self, id: str, relation: str) -> list[Entry]:
        """The memories whose field `relation` names this id, oldest first.

        A followed memory can replace, repeat or dispute only one of its own repository.
        """
        own = self._own_links_to(id, relation)
        if not self.followed or relation not in _FOLLOWED_LINKS:
            return own
        home = self._home_of(id) if relation in _LINKS_TO_IDS else None
        return own + self.in_followed(
            lambda other: other._own_links_to(id, relation) if home in (None, other) else ()
        )

    def _own_links_to(self, id: str, relation: str) -> list[Entry]:
        if id in self._unlinked and relation in _LINKS_TO_IDS:
            return []
        origins = "SELECT origin FROM links WHERE target = ? AND relation = ?"
        return list(self.select(f"id IN ({origins}) ORDER BY created, id", id, relation))

    def targets(self, relation: str) -> list[str]:
        """Every value that the field `relation` has in some memory."""
        query = "SELECT DISTINCT target FROM links WHERE relation = ?"
        indexes = (self, *self.followed) if relation in _FOLLOWED_LINKS else (self,)
        found = (target for one in indexes for (target,) in one.db.execute(query, (relation,)))
        return list(dict.fromkeys(found))

    def count_links(self, relation: str) -> int:
        query = "SELECT count(*) FROM links WHERE relation = ?"
        return int(self.db.execute(query, (relation,)).fetchone()[0])

    def standing(self, *kinds: str) -> list[Entry]:
        condition = "kind = ? AND status IN ('open', 'active', 'decided') ORDER BY created, id"
        return [entry for kind in kinds for entry in self.select(condition, kind)]

    def frictions(self) -> list[Entry]:
        """The open ones. A conflict with a memory that is no longer followed stays stored, so that
        it is back if that is followed again."""
        return [
            entry
            for entry in self.standing("friction")
            if len(entry.record.about) < 2 or all(map(self.get, entry.record.about))
        ]

    def has_kind(self, kind: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM documents WHERE kind = ?", (kind,)).fetchone())

    def in_thread(self, thread: str, status: str | None = None) -> list[Entry]:
        return list(self.select("thread = ? AND status = coalesce(?, status)", thread, status))

    def turn_before(self, id: str) -> Entry | None:
        """The note that this note follows in its thread."""
        condition = """n = (
            SELECT other.n FROM documents AS own JOIN documents AS other USING (thread, kind)
            WHERE own.id = ? AND kind = 'note'
                AND (other.created, other.position) < (own.created, own.position)
            ORDER BY other.created DESC, other.position DESC LIMIT 1)"""
        return next(self.select(condition, id), None)

    def failed(self) -> list[Entry]:
        return list(self.select("failed"))

    def failed_with(self, piece: str) -> list[Entry]:
        """Those with a failure on record, served or not, that contain this lower-case text."""
        condition = f"{_HAS_FAILURE} AND instr(lower(record), ?)"
        return self.everywhere(lambda index: index.select(condition, piece))

    def authoritative(self) -> list[Entry]:
        return list(self.select("firm"))

    def with_text(self, text: str) -> list[Entry]:
        """The statements that have exactly this text. Notes are raw records, and not among them."""
        return self.everywhere(lambda index: index.own_with_text(text))

    def own_with_text(self, text: str) -> list[Entry]:
        if text in self._by_unique_text:
            return list(self._by_unique_text[text])
        condition = f"digest = ? AND kind NOT IN {_RAW_KINDS} ORDER BY created"
        return list(self.select(condition, digest(text)))

    def has_thread(self, thread: str) -> bool:
        return bool(
            self.db.execute("SELECT 1 FROM documents WHERE thread = ?", (thread,)).fetchone()
        )

    def next_position(self, thread: str) -> int:
        query = "SELECT max(position) FROM documents WHERE thread = ?"
        return int(self.db.execute(query, (thread,)).fetchone()[0] or 0) + 1

    def counts(self) -> list[tuple[str, str, str, int]]:
        """How many documents there are by store, kind and status."""
        query = "SELECT store, kind, status, count(*) FROM documents GROUP BY 1, 2, 3"
        return self.db.execute(query).fetchall()

    def problems(self) -> list[tuple[str, str, str]]:
        """The store, path and fault of each file that is skipped."""
        # With ORDER BY, SQLite would walk every file by its key.
        query = "SELECT store, path, problem FROM files WHERE problem IS NOT NULL"
        return sorted(self.db.execute(query))
