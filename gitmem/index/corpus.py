"""The index as arrays, one row a document, so that a query scores all of them at once."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from gitmem.index.catalog import Catalog
from gitmem.index.embedder import Vectors
from gitmem.index.progress import Progress
from gitmem.index.vectors import VectorCache
from gitmem.model.entry import Entry
from gitmem.model.record import Kind

Scores = NDArray[np.float32]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

_KINDS = (*get_args(Kind), "reference")
_COLUMNS = np.dtype(
    [
        *(("n", "i8"), ("kind", "i1"), ("thread", "i4"), ("position", "i8"), ("created", "i8")),
        *(
            ("firm", "?"),
            ("failed", "?"),
            ("length", "f4"),
            ("asks", "?"),
            ("dated", "?"),
            ("present", "?"),
        ),
    ]
)


class Corpus:
    """Rows are only appended. A document that changed or went leaves a row that is not present."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.rows: NDArray[Any] = np.empty(0, _COLUMNS)
        self._digests: list[bytes] = []
        self._threads: dict[str, int] = {}
        self._removals_seen = 0
        self._neighbours: dict[int, Rows] = {}
        self._vectors: Vectors = np.empty((0, 0), np.float32)
        self._embedded = 0

    def __len__(self) -> int:
        return len(self.rows)

    def refresh(self) -> None:
        """Take in what changed. Call it, and then read, inside one transaction."""
        db = self.catalog.db
        added = db.execute(
            "SELECT n, kind, thread, position, created, firm, failed, length, asks, dated, digest"
            " FROM documents WHERE n > ? ORDER BY n",
            (int(self.rows["n"][-1]) if len(self) else 0,),
        ).fetchall()
        if added:
            self.rows = np.concatenate([self.rows, np.array([*map(self._row, added)], _COLUMNS)])
            self._digests += [document[-1] for document in added]
        query = "SELECT rowid, n FROM removed WHERE rowid > ? ORDER BY rowid"
        if removed := db.execute(query, (self._removals_seen,)).fetchall():
            self.rows["present"] &= ~np.isin(self.rows["n"], [n for _, n in removed])
            self._removals_seen = removed[-1][0]
        if added or removed:
            self._neighbours.clear()

    def _row(self, document: tuple[Any, ...]) -> tuple[Any, ...]:
        n, kind, thread, position, *rest, _ = document
        in_thread = thread and kind == "note"
        number = self._threads.setdefault(thread, len(self._threads)) if in_thread else -1
        return n, _KINDS.index(kind), number, position or 0, *rest, True

    def of_kind(self, *kinds: str) -> Mask:
        wanted = np.array([kind in kinds for kind in _KINDS])
        mask: Mask = wanted[self.rows["kind"]] & self.rows["present"]
        return mask

    def statements(self) -> Mask:
        """What asserts something, and so can repeat or contradict another."""
        mask: Mask = self.rows["present"] & ~self.of_kind("note", "friction", "reference")
        return mask

    def entry(self, row: int) -> Entry:
        return self.catalog.by_number(int(self.rows["n"][row]))

    def postings(self, term: str) -> tuple[Rows, Scores]:
        """The rows that hold a term, and how often each does."""
        query = "SELECT n, count FROM postings WHERE term = ?"
        found = np.array(self.catalog.db.execute(query, (term,)).fetchall(), np.int64).reshape(
            -1, 2
        )
        return np.searchsorted(self.rows["n"], found[:, 0]), found[:, 1].astype(np.float32)

    def shifted(self, values: Scores, steps: int) -> Scores:
        """For each note, the value of the note that many turns earlier in its thread, or zero."""
        if steps not in self._neighbours:
            rows = self.rows
            notes = np.flatnonzero(rows["present"] & (rows["thread"] >= 0))
            keys = [rows[column][notes] for column in ("position", "created", "thread")]
            ordered = notes[np.lexsort(keys)]
            later, earlier = ordered[abs(steps) :], ordered[: -abs(steps)]
            together = rows["thread"][later] == rows["thread"][earlier]
            pairs = np.stack([later[together], earlier[together]])
            self._neighbours[steps] = pairs if steps > 0 else pairs[::-1]
        targets, sources = self._neighbours[steps]
        result = np.zeros_like(values)
        result[targets] = values[sources]
        return result

    def thread_best(self, values: Scores) -> Scores:
        """The highest value in each row's thread. A row in no thread has its own."""
        threads = self.rows["thread"]
        best = np.zeros(len(self._threads) + 1, np.float32)
        np.maximum.at(best, threads, values)
        return np.where(threads >= 0, best[threads], values)

    def embed_more(self, cache: VectorCache, progress: Progress, most: int | None = None) -> bool:
        """Give the next `most` documents their vectors. True once every one has."""
        end = min(len(self), self._embedded + (most or len(self)))
        fresh = self._embedded + np.flatnonzero(self.rows["present"][self._embedded : end])
        if len(fresh):
            digests = [self._digests[row] for row in fresh]
            vectors = cache.by_digest(digests, lambda at: self.entry(fresh[at]).text, progress)
            self._make_room(vectors.shape[1])
            self._vectors[fresh] = vectors
        self._embedded = end
        return end == len(self)

    def vectors(self, cache: VectorCache, progress: Progress) -> Vectors:
        """One row for each document, embedding those that are new. Raises `ModelUnavailable`."""
        self.embed_more(cache, progress)
        self._make_room(self._vectors.shape[1])
        return self._vectors[: len(self)]

    def _make_room(self, width: int) -> None:
        if len(self._vectors) < len(self) or self._vectors.shape[1] != width:
            grown = np.zeros((len(self) * 9 // 8 + 64, width), np.float32)
            if self._vectors.size:
                grown[: len(self._vectors)] = self._vectors
            self._vectors = grown
