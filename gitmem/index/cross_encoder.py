"""A small BERT that reads a query and a text together, run in numpy from its published weights.

Its makers' weights need no runtime besides this, and no third party's conversion of them.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

Floats = NDArray[np.float32]

FILES = ("config.json", "tokenizer.json", "model.safetensors")
_MAX_TOKENS = 192


def _read_weights(file: Path) -> dict[str, Floats]:
    """A safetensors file is the length of a JSON header, the header, and the raw arrays."""
    data = file.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    weights = {}
    for name, tensor in json.loads(data[8:start]).items():
        if tensor.get("dtype") == "F32":
            first, end = tensor["data_offsets"]
            values = np.frombuffer(data[start + first : start + end], np.float32)
            weights[name.removeprefix("bert.")] = values.reshape(tensor["shape"])
    return weights


def _gelu(x: Floats) -> Floats:
    """By the tanh form, and in place, since this is the largest array."""
    gate = x * x
    gate *= 0.0356774
    gate += 0.7978846
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    x *= gate
    x *= 0.5
    return x


class CrossEncoder:
    """The tokens of all pairs lie end to end in one array, so nothing is spent on padding."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._weights = _read_weights(folder / "model.safetensors")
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

    def _linear(self, name: str, x: Floats) -> Floats:
        result = x @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _norm(self, name: str, x: Floats) -> Floats:
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-12)
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x

    def _attend(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        q, k, v = (
            x.reshape(len(x), self._heads, -1).swapaxes(0, 1) for x in (queries, keys, values)
        )
        scores = q @ k.swapaxes(1, 2) * q.shape[2] ** -0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed: Floats = shares @ v / shares.sum(axis=2, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(queries.shape)

    def _layer(
        self, layer: int, x: Floats, x_ends: NDArray[np.intp], seen: Floats, ends: NDArray[np.intp]
    ) -> Floats:
        """The tokens `x` after one layer, in which each attends to its own pair's in `seen`."""
        name = f"encoder.layer.{layer}"
        queries = np.split(self._linear(f"{name}.attention.self.query", x), x_ends[:-1])
        keys = np.split(self._linear(f"{name}.attention.self.key", seen), ends[:-1])
        values = np.split(self._linear(f"{name}.attention.self.value", seen), ends[:-1])
        mixed = np.concatenate([*map(self._attend, queries, keys, values)])
        x = x + self._linear(f"{name}.attention.output.dense", mixed)
        x = self._norm(f"{name}.attention.output", x)
        wide = _gelu(self._linear(f"{name}.intermediate.dense", x))
        return self._norm(f"{name}.output", x + self._linear(f"{name}.output.dense", wide))
