"""The index as arrays with one row for each document, so that a query scores all at once."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from gitmem.index.catalog import Catalog
from gitmem.index.database import Progress, no_progress, part_of
from gitmem.index.models.embedder import Vectors
from gitmem.index.vector_table import VectorTable, is_estimated, with_room
from gitmem.index.vectors import VectorCache
from gitmem.records.record import Entry, Kind

Scores = NDArray[np.float32]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

_P = ParamSpec("_P")
_R = TypeVar("_R")

NO_ROW = -1
_BEFORE_ALL = -(1 << 62)

_KINDS = {kind: number for number, kind in enumerate((*get_args(Kind), "reference"))}
_STORED = {
    "n": "i8",
    "kind": "i1",
    "thread": "i8",
    "position": "i8",
    "created": "i8",
    "firm": "?",
    "failed": "?",
    "length": "f4",
    "asks": "?",
    "dated": "?",
    "gist": "V16",
    "is_foreign": "?",
}
_COLUMNS = {**_STORED, "present": "?", "previous": "i8", "next": "i8"}
# Documents load in pieces, because a process seldom gives back the memory of its peak.
_PIECE = 2048
_MOST_TERMS_KEPT = 20_000


def until_changed(
    work: Callable[Concatenate["Corpus", _P], _R],
) -> Callable[Concatenate["Corpus", _P], _R]:
    """Cache a function of the corpus until a document is added or removed."""

    @functools.wraps(work)
    def kept(corpus: "Corpus", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        key = (work, *args, *kwargs.items())
        if key not in corpus.derived:
            corpus.derived[key] = value = work(corpus, *args, **kwargs)
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        result: _R = corpus.derived[key]
        return result

    return kept


@dataclass
class _Embedded:
    """One model's vectors. The table has those of the rows before `end`."""

    table: VectorTable = field(default_factory=VectorTable)
    end: int = 0


class Corpus:
    """Rows are only appended. The row of a changed or removed document is marked not `present`.

    The rows of followed repositories come first. All rows are loaded again when one of those moves.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._followed: list[tuple[Catalog, dict[str, str]]] = []
        self._clear()

    def _clear(self) -> None:
        self._buffers = {name: np.empty(0, kind) for name, kind in _COLUMNS.items()}
        self.rows: dict[str, NDArray[Any]] = dict(self._buffers)
        self.derived: dict[object, Any] = {}
        self._threads: dict[tuple[int, str], int] = {}
        self._removals_seen: int | None = None
        self._changes = 0
        self._postings: dict[str, tuple[int, Rows, Scores]] = {}
        self._main, self._second = _Embedded(), _Embedded()

    def __len__(self) -> int:
        return len(self.rows["n"])

    def _number_at(self, rows: Sequence[int] | Rows) -> int:
        return int(self.rows["n"][rows[-1]]) if len(rows) else _BEFORE_ALL

    def refresh(self) -> None:
        """Load what changed in the catalog. Call this and read the rows in one transaction."""
        if (followed := [(one, one.marks("")) for one in self.catalog.followed]) != self._followed:
            self._followed = followed
            self._clear()
        known = len(self)
        gone = self._take_in_removals()
        query = f"SELECT {', '.join(_STORED)} FROM documents WHERE n > ? ORDER BY n"
        for index, base in self.catalog.numbered():
            added = index.db.execute(query, (self._number_at(range(known)) - base,))
            while documents := added.fetchmany(_PIECE):
                self._append(documents, base)
        if len(gone) or len(self) > known:
            self._changes += 1
            self.derived.clear()
            self._link_turns(np.concatenate([gone, np.arange(known, len(self))]))

    def _take_in_removals(self) -> Rows:
        db, numbers = self.catalog.db, self.rows["n"]
        seen, query = self._removals_seen, "SELECT coalesce(max(rowid), 0) FROM removed"
        self._removals_seen = db.execute(query).fetchone()[0]
        if seen in (None, self._removals_seen) or not len(self):
            return np.empty(0, np.intp)
        removed = np.ravel(db.execute("SELECT n FROM removed WHERE rowid > ?", (seen,)).fetchall())
        rows = np.searchsorted(numbers, removed).clip(max=len(self) - 1)
        gone: Rows = rows[numbers[rows] == removed]
        self.rows["present"][gone] = False
        return gone

    def _append(self, documents: Sequence[tuple[Any, ...]], base: int) -> None:
        new: dict[str, Any] = dict(zip(_STORED, zip(*documents, strict=True), strict=True))
        new["n"], threads = np.add(new["n"], base), self._threads
        new["thread"] = [
            threads.setdefault((base, name), len(threads)) if name and kind == "note" else -1
            for name, kind in zip(new["thread"], new["kind"], strict=True)
        ]
        new["kind"] = [_KINDS[kind] for kind in new["kind"]]
        new["position"] = [position or 0 for position in new["position"]]
        start, end = len(self), len(self) + len(documents)
        for name, values in (new | {"present": True, "previous": NO_ROW, "next": NO_ROW}).items():
            self._buffers[name] = with_room(self._buffers[name], end)
            self._buffers[name][start:end] = values
        self.rows = {name: column[:end] for name, column in self._buffers.items()}

    def _link_turns(self, changed: Rows) -> None:
        """Put the notes of the threads that changed in order again."""
        rows = self.rows
        threads = rows["thread"][changed]
        if not (threads >= 0).any():
            return
        members = np.flatnonzero(np.isin(rows["thread"], threads[threads >= 0]))
        rows["previous"][members] = rows["next"][members] = NO_ROW
        notes = members[rows["present"][members]]
        ordered = notes[np.lexsort([rows[key][notes] for key in ("position", "created", "thread")])]
        together = rows["thread"][ordered[1:]] == rows["thread"][ordered[:-1]]
        earlier, later = ordered[:-1][together], ordered[1:][together]
        rows["previous"][later], rows["next"][earlier] = earlier, later

    @until_changed
    def of_kind(self, *kinds: str) -> Mask:
        mask = np.zeros(len(self), np.bool_)
        for kind in kinds:
            mask |= self.rows["kind"] == _KINDS.get(kind, -1)
        mask &= self.rows["present"]
        return mask

    @until_changed
    def statements(self) -> Mask:
        """The rows that assert something, and so can repeat or contradict another."""
        mask: Mask = self.rows["present"] & ~self.of_kind("note", "friction", "reference")
        return mask

    @until_changed
    def foreign(self) -> Mask:
        """The rows that are surely not in English."""
        mask: Mask = self.rows["present"] & self.rows["is_foreign"]
        return mask

    def entry(self, row: int) -> Entry:
        return self.catalog.by_number(int(self.rows["n"][row]))

    def entries(self, rows: Rows) -> list[Entry]:
        return self.catalog.by_numbers(self.rows["n"][rows].tolist())

    def _postings_after(self, term: str, n: int) -> list[NDArray[np.int64]]:
        # One string costs far less than a tuple for each document.
        query = "SELECT group_concat(n + ?), group_concat(count) FROM postings"
        found = [
            index.db.execute(f"{query} WHERE term = ? AND n > ?", (base, term, n - base)).fetchone()
            for index, base in self.catalog.numbered()
        ]
        texts = (",".join(filter(None, column)) for column in zip(*found, strict=True))
        return [np.fromstring(text, np.int64, sep=",") for text in texts]

    def postings(self, term: str) -> tuple[Rows, Scores]:
        """Return the rows that contain a term, and how often each does."""
        nothing = (None, np.empty(0, np.intp), np.empty(0, np.float32))
        as_of, rows, counts = self._postings.get(term, nothing)
        if as_of != self._changes:
            numbers, often = self._postings_after(term, self._number_at(rows))
            order, stays = np.argsort(numbers, kind="stable"), self.rows["present"][rows]
            rows = np.concatenate([rows[stays], np.searchsorted(self.rows["n"], numbers[order])])
            counts = np.concatenate([counts[stays], often[order]], dtype=np.float32)
            if len(self._postings) >= _MOST_TERMS_KEPT:
                self._postings.clear()
            self._postings[term] = (self._changes, rows, counts)
        return rows, counts

    @until_changed
    def turns_back(self, steps: int) -> Rows:
        """For each note, the row of the note that many turns earlier in its thread, or `NO_ROW`."""
        one_step = self.rows["previous" if steps > 0 else "next"]
        rows: Rows = one_step.view()
        for _ in range(abs(steps) - 1):
            rows = np.where(rows == NO_ROW, NO_ROW, one_step[rows])
        return rows

    @until_changed
    def _pairs(self, steps: int) -> tuple[Rows, Rows]:
        targets = np.flatnonzero(self.turns_back(steps) != NO_ROW)
        return targets, self.turns_back(steps)[targets]

    def shifted(self, values: Scores, steps: int) -> Scores:
        """For each note, the value of the note that many turns earlier in its thread, or zero."""
        targets, sources = self._pairs(steps)
        result = np.zeros(len(values), values.dtype)
        result[targets] = values.take(sources)
        return result

    @until_changed
    def _in_threads(self) -> tuple[Rows, Rows]:
        rows = np.flatnonzero(self.rows["thread"] >= 0)
        return rows, self.rows["thread"][rows]

    def thread_best(self, values: Scores) -> Scores:
        """The highest value in each row's thread. A row in no thread has its own."""
        rows, threads = self._in_threads()
        best = np.zeros(len(self._threads), values.dtype)
        np.maximum.at(best, threads, values.take(rows))
        result = values.copy()
        result[rows] = best.take(threads)
        return result

    def _embedded(self, by: VectorCache | None) -> _Embedded:
        return self._second if by and by.is_second else self._main

    def embed_more(self, own: VectorCache, progress: Progress, most: int | None = None) -> bool:
        """Embed the documents that have no vector yet, and return True once all have one.

        With `most`, take one short step that embeds at most that many. Raises `ModelUnavailable`.
        """
        embedded = self._embedded(own)
        embedded.table.reserve(len(self))
        first, to_do = embedded.end, len(self) - embedded.end
        while (start := embedded.end) < len(self):
            cache, end = self._piece_from(start, own)
            fresh = start + np.flatnonzero(self.rows["present"][start:end])
            if most and len(unsaved := cache.unsaved(self.rows["gist"][fresh].tolist())) > most:
                fresh, end = fresh[: unsaved[most]], int(fresh[unsaved[most]])
            if len(fresh):
                part = part_of(progress, start - first, end - first, to_do)
                embedded.table.put(fresh, self._vectors_of(fresh, cache, part))
            embedded.end = end
            if most:
                break
        return embedded.end == len(self)

    def _unsaved(self, own: VectorCache) -> Iterator[Rows]:
        start = self._embedded(own).end
        while start < len(self):
            cache, end = self._piece_from(start, own)
            rows = start + np.flatnonzero(self.rows["present"][start:end])
            yield rows[cache.unsaved(self.rows["gist"][rows].tolist())]
            start = end

    def unembedded(self, own: VectorCache) -> Rows:
        """The rows for which no process has computed a vector yet."""
        return np.concatenate([np.empty(0, np.intp), *self._unsaved(own)])

    def lacks_more_than(self, most: int, own: VectorCache, *, ahead: bool = False) -> bool:
        """With `ahead`, look no further than the next step of `embed_more` would."""
        pieces = islice(self._unsaved(own), 1 if ahead else None)
        is_possible = len(self) - self._embedded(own).end > most
        return is_possible and any(n > most for n in accumulate(map(len, pieces)))

    def save_vectors(self, numbers: Rows, own: VectorCache) -> None:
        """Embed these documents, without loading their vectors. Raises `ModelUnavailable`."""
        rows = np.flatnonzero(np.isin(self.rows["n"], numbers) & self.rows["present"])
        while len(rows):
            cache, end = self._piece_from(int(rows[0]), own)
            self._vectors_of(rows[rows < end], cache, no_progress)
            rows = rows[rows >= end]

    def _piece_from(self, start: int, own: VectorCache) -> tuple[VectorCache, int]:
        """The cache for the rows from `start` on, and where they end. A followed repository's
        vectors are kept with its index."""
        numbers, bases = self.rows["n"], [base for _, base in self.catalog.numbered()]
        ends = [int(np.searchsorted(numbers, base)) for base in bases if base > numbers[start]]
        index = self.catalog.index_of(int(numbers[start]))
        cache = own.at(index.folder) if index.origin and index.folder else own
        return cache, min(len(self), start + _PIECE, *ends)

    def _vectors_of(self, rows: Rows, cache: VectorCache, progress: Progress) -> Vectors:
        digests = self.rows["gist"][rows].tolist()
        return cache.by_digest(digests, lambda at: self._gist(rows[at]), progress)

    def _gist(self, row: int) -> str:
        """The row's own, even where a nearer memory with its id hides it."""
        index = self.catalog.index_of(n := int(self.rows["n"][row]))
        return index.by_number(n - dict(self.catalog.numbered())[index]).record.gist

    def vector(self, row: int | Rows, by: VectorCache | None = None) -> Vectors:
        return self._embedded(by).table.of(row)

    @until_changed
    def _classes(self) -> Rows:
        """Group the rows, so that rare kinds and firm or failed memories are not crowded out."""
        rows = self.rows
        kinds = (rows["kind"] + 1) * 2 + (rows["firm"] | rows["failed"])
        classes: Rows = (kinds * rows["present"]).astype(np.intp)
        return classes

    def cosines(
        self, query: Vectors, also: Callable[[], Rows] | None = None, by: VectorCache | None = None
    ) -> Scores:
        """Return each document's cosine with the query. Call `embed_more` first.

        In a large store, those of distant documents are estimates, except for the rows from `also`.
        """
        table = self._embedded(by).table
        cosines = table.cosines(query, self._classes())
        if also and is_estimated(len(self)):
            rows = also()
            cosines[rows] = table.exact(query, rows)
        return cosines
