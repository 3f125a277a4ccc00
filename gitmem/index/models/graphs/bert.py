"""BERT: the two embedding models, and the re-ranker."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from gitmem.index.models.graphs.graph import Graph, Weights, read_weights


def _exported_weights(file: Path) -> Weights:
    """An export turns each matrix round, and leaves its name only on the node that uses it."""
    graph = onnx.load(file).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            layer = ".".join(node.name.split("/")[1:-1])
            weights[f"{layer}.weight"] = weights[node.input[1]].T
    return weights


def _tokens(graph: Graph, *, only_first: bool) -> str:
    positions, types = (
        graph.weights[f"embeddings.{of}_embeddings.weight"] for of in ("position", "token_type")
    )
    x = graph.add("Add", graph.words(), graph.add("Gather", types, "types"))
    x = graph.add("Add", x, graph.add("Slice", positions, [0], graph.length, [0]))
    x = graph.norm(x, "embeddings")
    square = graph.add("Concat", graph.length, graph.length, axis=0)
    padding = graph.add("Expand", graph.padding, square)
    for number in range(graph.layers):
        layer = f"encoder.layer.{number}"
        names = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
        mixed = graph.attend(graph.project(x, *names), padding)
        if only_first and number == graph.layers - 1:
            x, mixed = graph.first_token(x), graph.first_token(mixed)
        x = graph.after_attention(layer, x, mixed)
    return x


def _sum_of_tokens(graph: Graph) -> bytes:
    mask = graph.add("Unsqueeze", graph.mask, np.array([1]))
    sums = graph.add("MatMul", mask, _tokens(graph, only_first=False))
    return graph.finish(graph.add("Flatten", sums))


def english(folder: Path) -> bytes:
    """Not quantised, so that it gives the vectors that are already stored."""
    weights = _exported_weights(folder / "onnx" / "model.onnx")
    return _sum_of_tokens(Graph(folder, weights, quantised=False))


def multilingual(folder: Path) -> bytes:
    return _sum_of_tokens(Graph(folder, read_weights(folder), quantised=True))


def reranker(folder: Path) -> bytes:
    graph = Graph(folder, read_weights(folder, "bert."), quantised=False)
    return graph.finish(graph.classify(_tokens(graph, only_first=True), "Tanh"))
