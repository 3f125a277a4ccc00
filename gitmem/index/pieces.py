"""Cuts text into the entailment model's word pieces.

Its whole tokenizer takes 100 MB and half a second to build, so each text gets one of its own, from
the few pieces that occur in it.
"""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers.models import Unigram

START, END = 1, 2
_UNKNOWN = "[UNK]"
# In a text these are only letters.
_MARKS = {"[PAD]", "[CLS]", "[SEP]", "[MASK]", _UNKNOWN}
_WORD_START = "\u2581"
_LONGEST = 32


def _hashes(pieces: Iterable[str]) -> NDArray[np.int64]:
    """Of the bytes, since as strings "00" and U+3030 have the same hash."""
    return np.array([hash(piece.encode()) for piece in pieces], np.int64)


class Pieces:
    def __init__(self, file: Path) -> None:
        vocabulary = json.loads(file.read_bytes())["model"]["vocab"]
        # Hashes take a tenth of the memory that the pieces themselves would.
        hashes = _hashes(piece for piece, _ in vocabulary)
        self._numbers = np.argsort(hashes)
        self._hashes = hashes[self._numbers]
        self._scores = np.array([score for _, score in vocabulary])

    def _known(self, parts: Sequence[str]) -> list[tuple[str, int]]:
        hashes = _hashes(parts)
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        found = np.flatnonzero(self._hashes[places] == hashes).tolist()
        return [(parts[at], int(self._numbers[places[at]])) for at in found]

    def of(self, text: str) -> list[int]:
        plain = unicodedata.normalize("NFKC", text).encode(errors="replace").decode()
        words = [_WORD_START + word for word in plain.split()]
        parts = {
            word[start : start + length]
            for word in words
            for start in range(len(word))
            for length in range(1, min(len(word) - start, _LONGEST) + 1)
        }
        known = self._known([_UNKNOWN, *sorted(parts - _MARKS)])
        model = Unigram([(piece, self._scores[number]) for piece, number in known], 0, False)
        return [known[token.id][1] for word in words for token in model.tokenize(word)]
