"""A small DeBERTa that reads two statements together, tuned to those of project memory.

Its whole tokenizer takes 100 MB and half a second to build, so each text gets one of its own, from
the few pieces that occur in it.
"""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from tokenizers.models import Unigram

from gitmem.index.models.transformer import Floats, Transformer, by_head, gelu, softmax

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


TUNING = Path(__file__).with_name("deberta-tuning.npz")
# Up to this distance each has an embedding of its own. A longer pair would also take too long.
MOST_PIECES = 128


class Deberta(Transformer):
    """The pieces of all pairs lie end to end in one array, so nothing is spent on padding."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "deberta.")
        self._pieces = Pieces(folder / "tokenizer.json")
        self._threads = ThreadpoolController()
        with np.load(TUNING) as tuning:
            for name in tuning:
                self._weights[name.removeprefix("deberta.")] = tuning[name].astype(np.float32)
        distances = self._weights["encoder.rel_embeddings.weight"]
        middle = len(distances) // 2
        near = self._norm("encoder", distances[middle - MOST_PIECES : middle + MOST_PIECES].copy())
        self._distances = [
            [self._project(layer, part, near) for part in ("query", "key")]
            for layer in range(self._layers)
        ]

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[Floats | None]:
        """For each pair, the probabilities of a conflict, a rewording and neither. None if it is
        too long, since what is cut off could change the answer."""
        cut = [[START, *self._pieces.of(a), END, *self._pieces.of(b), END] for a, b in pairs]
        fitting = [pieces for pieces in cut if len(pieces) <= MOST_PIECES]
        # More threads gain a fifth on an idle machine, and take thrice as long beside a build.
        with self._threads.limit(limits=1, user_api="blas"):
            answers = iter(softmax(self._logits(fitting)) if fitting else ())
        return [next(answers) if len(pieces) <= MOST_PIECES else None for pieces in cut]

    def _logits(self, pairs: Sequence[Sequence[int]]) -> Floats:
        starts = np.cumsum([0, *map(len, pairs[:-1])])
        words = self._weights["embeddings.word_embeddings.weight"]
        x = self._norm("embeddings", words[np.concatenate(pairs)])
        for layer in range(self._layers):
            parts = [self._project(layer, part, x) for part in ("query", "key", "value")]
            each = zip(*(np.split(part, starts[1:], axis=1) for part in parts), strict=True)
            mixed = np.concatenate([self._attend(layer, *pair) for pair in each])
            if layer == self._layers - 1:  # only the first piece of a pair is read at the end
                x, mixed = x[starts], mixed[starts]
            x = self._after_attention(f"encoder.layer.{layer}", x, mixed)
        return self._linear("classifier", gelu(self._linear("pooler.dense", x)))

    def _linear(self, name: str, x: Floats) -> Floats:
        """The published layer, and the low-rank change that the tuning made to it."""
        result = super()._linear(name, x)
        result += x @ self._weights[f"{name}.lora_A"].T @ self._weights[f"{name}.lora_B"].T
        return result

    def _project(self, layer: int, part: str, x: Floats) -> Floats:
        name = f"encoder.layer.{layer}.attention.self.{part}_proj"
        return by_head(self._linear(name, x), self._heads)

    def _attend(self, layer: int, queries: Floats, keys: Floats, values: Floats) -> Floats:
        """A score has three parts: word to word, word to distance, and distance to word."""
        _, length, width = queries.shape
        within = slice(MOST_PIECES - length, MOST_PIECES + length)
        as_queries, as_keys = (part[:, within].swapaxes(1, 2) for part in self._distances[layer])
        rows, columns = np.indices((length, length))
        apart = rows - columns + length
        scores = queries @ keys.swapaxes(1, 2)
        scores += (queries @ as_keys)[:, rows, apart]
        scores += (keys @ as_queries)[:, columns, apart]
        mixed: Floats = softmax(scores * (3 * width) ** -0.5) @ values
        return mixed.swapaxes(0, 1).reshape(length, -1)
