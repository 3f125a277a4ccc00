"""A small BERT that reads a query and a text together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from gitmem.index.models.transformer import Floats, Transformer, by_head, softmax

_MAX_TOKENS = 192


class CrossEncoder(Transformer):
    """The tokens of all pairs are joined in one array, so no time is spent on padding."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "bert.")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def logits(self, query: str, texts: Sequence[str]) -> Floats:
        """For each text, the log odds that it answers the query: about -11 to 11."""
        pairs = [self._tokenizer.encode(query, text) for text in texts]
        lengths = [len(pair.ids) for pair in pairs]
        ends = np.cumsum(lengths)
        tokens = self._norm("embeddings", np.concatenate([*map(self._embed, pairs)]))
        for layer in range(self._layers - 1):
            tokens = self._layer(layer, tokens, ends, tokens, ends)
        # Only the first token of a pair is read at the end.
        firsts, each = tokens[ends - lengths], np.arange(1, len(pairs) + 1)
        firsts = self._layer(self._layers - 1, firsts, each, tokens, ends)
        return self._linear("classifier", np.tanh(self._linear("pooler.dense", firsts)))[:, 0]

    def _embed(self, pair: Encoding) -> Floats:
        rows = {"word": pair.ids, "token_type": pair.type_ids, "position": range(len(pair.ids))}
        parts = [self._weights[f"embeddings.{of}_embeddings.weight"][rows[of]] for of in rows]
        total: Floats = np.sum(parts, axis=0)
        return total

    def _attend(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        q, k, v = (by_head(x, self._heads) for x in (queries, keys, values))
        mixed: Floats = softmax(q @ k.swapaxes(1, 2) * q.shape[2] ** -0.5) @ v
        return mixed.swapaxes(0, 1).reshape(queries.shape)

    def _layer(
        self, layer: int, x: Floats, x_ends: NDArray[np.intp], seen: Floats, ends: NDArray[np.intp]
    ) -> Floats:
        """Run one layer on the tokens `x`. Each attends only to its own pair's tokens in `seen`."""
        name = f"encoder.layer.{layer}"
        queries = np.split(self._linear(f"{name}.attention.self.query", x), x_ends[:-1])
        keys = np.split(self._linear(f"{name}.attention.self.key", seen), ends[:-1])
        values = np.split(self._linear(f"{name}.attention.self.value", seen), ends[:-1])
        mixed = np.concatenate([*map(self._attend, queries, keys, values)])
        return self._after_attention(name, x, mixed)
