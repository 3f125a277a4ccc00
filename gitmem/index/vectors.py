"""A cache of vectors, keyed by the hash of their text so that no text is embedded twice."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from gitmem.index import database
from gitmem.index.database import Progress, no_progress
from gitmem.index.models.embedder import BATCH_SIZE, Embedder, ModelUnavailable, Vectors
from gitmem.store import timeouts

FILE_NAME = "vectors-1.sqlite"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS vectors (
    model TEXT, digest BLOB, vector BLOB, PRIMARY KEY (model, digest));
"""
_SAVE_EVERY = BATCH_SIZE * 16
_ASKED_AT_ONCE = 512
_MOST_IN_A_HOOK = BATCH_SIZE * 2


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class VectorCache:
    """One that `is_second` has the multilingual model, in a project that uses it too."""

    def __init__(self, folder: Path, embedder: Embedder, *, is_second: bool = False) -> None:
        self.embedder, self.is_second = embedder, is_second
        self.db = database.open_database(folder / FILE_NAME, _SCHEMA)
        self._others: dict[Path, VectorCache] = {}

    def at(self, folder: Path) -> "VectorCache":
        """The cache in another folder, which uses the same model and is closed with this one."""
        if folder not in self._others:
            self._others[folder] = VectorCache(folder, self.embedder)
        return self._others[folder]

    def close(self) -> None:
        for cache in (self, *self._others.values()):
            cache.db.close()

    def _saved(self, keys: Sequence[bytes], column: str = "vector") -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        for start in range(0, len(keys), _ASKED_AT_ONCE):
            some = keys[start : start + _ASKED_AT_ONCE]
            marks = ", ".join("?" * len(some))
            query = f"SELECT digest, {column} FROM vectors WHERE model = ? AND digest IN ({marks})"
            found.update(self.db.execute(query, (self.embedder.name, *some)))
        return found

    def unsaved(self, digests: Sequence[bytes]) -> list[int]:
        """Return the positions in `digests` of those that have no saved vector."""
        saved = self._saved(digests, "NULL")
        return [at for at, key in enumerate(digests) if key not in saved]

    def forget(self, digests: Sequence[bytes]) -> None:
        self.db.executemany("DELETE FROM vectors WHERE digest = ?", [(key,) for key in digests])
        database.compact(self.db)

    def _compute(self, texts: dict[bytes, str]) -> dict[bytes, bytes]:
        return self.save(dict(zip(texts, self.embedder.embed([*texts.values()]), strict=True)))

    def save(self, vectors: dict[bytes, Vectors]) -> dict[bytes, bytes]:
        """Save these under their digests, and return them as they are saved."""
        found = {key: vector.tobytes() for key, vector in vectors.items()}
        rows = [(self.embedder.name, *pair) for pair in found.items()]
        with database.transaction(self.db):
            self.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        return found

    def of(self, texts: Sequence[str], progress: Progress = no_progress) -> Vectors:
        """Return one row for each text. Raises `ModelUnavailable`."""
        return self.by_digest([*map(digest, texts)], texts.__getitem__, progress)

    def by_digest(
        self,
        digests: Sequence[bytes],
        text_at: Callable[[int], str],
        progress: Progress,
    ) -> Vectors:
        """Return one row for each digest. `text_at` is called only if no vector is saved."""
        found = self._saved(digests)
        if timeouts.is_in_hook() and len({*digests}) - len(found) > _MOST_IN_A_HOOK:
            raise ModelUnavailable("new memories are still being embedded")
        texts = {key: text_at(at) for at, key in enumerate(digests) if key not in found}
        # A batch is padded to its longest text, so texts of similar length are batched together.
        missing = sorted(texts, key=lambda key: len(texts[key]))
        for start in range(0, len(missing), _SAVE_EVERY):
            keys = missing[start : start + _SAVE_EVERY]
            if start:  # another process may be at the same work
                found |= self._saved(keys)
            if still_missing := {key: texts[key] for key in keys if key not in found}:
                found |= self._compute(still_missing)
            progress("Embedding", start + len(keys), len(missing))
        joined = b"".join(found[key] for key in digests)
        return np.frombuffer(joined, dtype=np.float32).reshape(len(digests), -1)
