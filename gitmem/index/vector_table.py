"""The vectors of all documents in memory, and their cosines with a query.

In a large store, reading every vector takes longer than embedding the query. There the signs of the
components give an estimate for every document, and only the nearest are computed exactly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gitmem.index.models.embedder import Vectors

ALL_EXACT_UP_TO = 20_000
# In each class of documents, this share is computed exactly, but no fewer than `_FEWEST_EXACT`.
_EXACT_SHARE = 1 / 24
_FEWEST_EXACT = 600
_GATHERED_AT_ONCE = 256
# A large store keeps its components as 16-bit whole numbers, which halves its memory.
_INT16_SCALE = np.float32(np.iinfo(np.int16).max)


def with_room(array: NDArray[Any], length: int) -> NDArray[Any]:
    """Return the array, or a longer copy. Spare room takes no memory until it is written to."""
    if len(array) >= length:
        return array
    grown = np.zeros((length * 3 // 2 + 64, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def is_estimated(rows: int) -> bool:
    return rows > ALL_EXACT_UP_TO


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    padded = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), np.bool_)
    padded[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(padded, axis=1).view(np.uint64)


def _dot(vectors: Vectors, query: Vectors) -> Vectors:
    # `@` would wake BLAS's threads, which then spin on the cores that the model needs.
    products: Vectors = np.vecdot(vectors, query)
    return products


def _quantised(vectors: Vectors) -> NDArray[np.int16]:
    steps: NDArray[np.int16] = np.rint(vectors * _INT16_SCALE).astype(np.int16)
    return steps


class VectorTable:
    """One vector for each row of the corpus."""

    def __init__(self) -> None:
        self._vectors: NDArray[Any] = np.empty((0, 0), np.float32)
        self._sign_words: list[NDArray[np.uint64]] = []

    @property
    def _is_quantised(self) -> bool:
        return self._vectors.dtype.kind == "i"

    def reserve(self, length: int) -> None:
        if is_estimated(length) and not self._is_quantised:
            self._vectors = _quantised(self._vectors)
        self._vectors = with_room(self._vectors, length)
        self._sign_words = [with_room(word, length) for word in self._sign_words]

    def of(self, rows: int | NDArray[np.intp]) -> Vectors:
        found: Vectors = self._vectors.take(rows, axis=0)
        return found / _INT16_SCALE if self._is_quantised else found

    def put(self, rows: NDArray[np.intp], vectors: Vectors) -> None:
        signs = _signs(vectors).T
        if not self._sign_words:
            length = len(self._vectors)
            self._vectors = np.zeros((length, vectors.shape[1]), self._vectors.dtype)
            self._sign_words = [np.zeros(length, np.uint64) for _ in signs]
        self._vectors[rows] = _quantised(vectors) if self._is_quantised else vectors
        for word, values in zip(self._sign_words, signs, strict=True):
            word[rows] = values

    def _distances(self, query: Vectors, length: int) -> NDArray[np.uint16]:
        """Count the signs that differ from the query's. Its larger components count three times."""
        strong = np.abs(query) - np.median(np.abs(query))
        weak_and_strong, strong_only = np.zeros((2, length), np.uint16)
        for word, own, mask in zip(
            self._sign_words, *_signs(np.stack([query, strong])), strict=True
        ):
            differing = word[:length] ^ own
            weak_and_strong += np.bitwise_count(differing)
            differing &= mask
            strong_only += np.bitwise_count(differing)
        distances: NDArray[np.uint16] = weak_and_strong + 2 * strong_only
        return distances

    def exact(self, query: Vectors, rows: NDArray[np.intp]) -> Vectors:
        """Compute exact cosines, in pieces that fit in the processor's cache."""
        starts = range(0, max(len(rows), 1), _GATHERED_AT_ONCE)
        pieces = (self.of(rows[at : at + _GATHERED_AT_ONCE]) for at in starts)
        return np.concatenate([_dot(piece, query) for piece in pieces])

    def cosines(self, query: Vectors, classes: NDArray[np.intp]) -> Vectors:
        """Return a cosine for each row of `classes`. Class 0 is for rows that do not matter."""
        if not is_estimated(len(classes)):
            scale = _INT16_SCALE if self._is_quantised else 1
            return _dot(self._vectors[: len(classes)], query / scale)
        distances = self._distances(query, len(classes))
        span = int(distances.max()) + 1
        cells = classes * span + distances
        counts = np.bincount(cells, minlength=(classes.max() + 1) * span).reshape(-1, span)
        wanted = np.maximum(counts.sum(axis=1, keepdims=True) * _EXACT_SHARE, _FEWEST_EXACT)
        is_near = counts.cumsum(axis=1) - counts < wanted
        is_near[0] = False
        rows = np.flatnonzero(is_near.ravel().take(cells))
        cosines = self._estimates(query, distances, classes)
        cosines[rows] = self.exact(query, rows)
        return cosines

    def _estimates(
        self, query: Vectors, distances: NDArray[np.uint16], classes: NDArray[np.intp]
    ) -> Vectors:
        """Estimate cosines from distances, by a line fitted to an evenly spaced sample."""
        sample = np.flatnonzero(classes > 0)[:: len(classes) // _GATHERED_AT_ONCE + 1]
        if len(sample) < 2:
            return np.zeros(len(classes), np.float32)
        x, y = distances[sample].astype(np.float32), self.exact(query, sample)
        slope = (x - x.mean()) @ y / len(x) / max(x.var(), 1)
        estimates: Vectors = distances * np.float32(slope) + np.float32(y.mean() - slope * x.mean())
        return estimates
