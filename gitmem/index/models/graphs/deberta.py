"""DeBERTa, with gitmem's tuning merged into its weights: the entailment model."""

import base64
import json
from pathlib import Path

import numpy as np
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from gitmem.index.models.graphs.graph import Floats, Graph, Weights, read_weights

_TUNING = Path(__file__).with_name("deberta-tuning.npz")
_TO_THE_END = np.iinfo(np.int64).max


def tokenizer(folder: Path) -> bytes:
    """The vocabulary for SentencePiece. `tokenizers` takes 100 MB and half a second to load it."""
    published = json.loads((folder / "tokenizer.json").read_bytes())
    model, kinds = ModelProto(), ModelProto.SentencePiece
    for piece, score in published["model"]["vocab"]:
        model.pieces.add(piece=piece, score=score)
    # In a text, these are only letters.
    for mark in published["added_tokens"]:
        if mark["id"] < len(model.pieces):
            model.pieces[mark["id"]].type = kinds.CONTROL
    model.pieces[published["model"]["unk_id"]].type = kinds.UNKNOWN
    characters = published["normalizer"]["normalizers"][1]["precompiled_charsmap"]
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(characters)
    return bytes(model.SerializeToString())


def _tuned_weights(folder: Path) -> Weights:
    weights = read_weights(folder, "deberta.")
    with np.load(_TUNING) as tuning:
        for layer in {name.rpartition(".")[0] for name in tuning}:
            down, up = (tuning[f"{layer}.lora_{half}"].astype(np.float32) for half in "AB")
            weights[f"{layer.removeprefix('deberta.')}.weight"] += up @ down
    return weights


class _Distances:
    """DeBERTa scores a token against its distance from each other token, as well as against it."""

    def __init__(self, graph: Graph, longest: int) -> None:
        self._graph, weights, length = graph, graph.weights, graph.length
        every = weights["encoder.rel_embeddings.weight"]
        near = every[len(every) // 2 - longest : len(every) // 2 + longest + 1]
        near = near - near.mean(axis=1, keepdims=True)
        near /= np.sqrt(near.var(axis=1, keepdims=True) + graph.epsilon)
        self._table = near * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]
        self.scale = float((3 * every.shape[1] / graph.heads) ** -0.5)
        self._within = [graph.add(operator, [longest], length) for operator in ("Sub", "Add")]
        self._narrower = graph.add("Concat", [0, 0], length, [-1], axis=0)

    def _by_head(self, name: str, table: Floats) -> Floats:
        weights = self._graph.weights
        projected = (table @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]) * self.scale
        by_head = projected.reshape(len(table), self._graph.heads, -1).transpose(1, 2, 0)
        return by_head.astype(np.float32)

    def _scores(self, tokens: str, distances: Floats) -> str:
        add, length = self._graph.add, self._graph.length
        split = add("Reshape", tokens, [0, 0, self._graph.heads, -1])
        needed = add("Slice", distances, *self._within, [2])
        scores = add("MatMul", add("Transpose", split, perm=[0, 2, 1, 3]), needed)
        # Each row needs the columns one to the left of those of the row above. Cutting the rows
        # anew, one shorter, lines those up.
        flat = add("Slice", add("Reshape", scores, [0, 0, -1]), length, [_TO_THE_END], [2])
        return add("Slice", add("Reshape", flat, self._narrower), [0], length, [3])

    def offsets(self, attention: str, queries: str, keys: str) -> str:
        add = self._graph.add
        ours = self._scores(queries, self._by_head(f"{attention}.key_proj", self._table[::-1]))
        theirs = self._scores(keys, self._by_head(f"{attention}.query_proj", self._table))
        both = add("Add", ours, add("Transpose", theirs, perm=[0, 1, 3, 2]))
        return add("Add", both, self._graph.padding)


def entailment(folder: Path, longest: int) -> bytes:
    graph = Graph(folder, _tuned_weights(folder), quantised=True)
    distances = _Distances(graph, longest)
    x = graph.norm(graph.words(), "embeddings")
    for number in range(graph.layers):
        layer = f"encoder.layer.{number}"
        attention = f"{layer}.attention.self"
        parts = graph.project(x, *(f"{attention}.{of}_proj" for of in ("query", "key", "value")))
        mixed = graph.attend(parts, distances.offsets(attention, *parts[:2]), scale=distances.scale)
        if number == graph.layers - 1:
            x, mixed = graph.first_token(x), graph.first_token(mixed)
        x = graph.after_attention(layer, x, mixed)
    return graph.finish(graph.add("Softmax", graph.classify(x, "Gelu")))
