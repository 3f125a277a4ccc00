"""An ONNX graph that is being written, and the parts that all our transformers share."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

Floats = NDArray[np.float32]
Weights = dict[str, Floats]

_RUNTIME = "com.microsoft"
_OF_THE_RUNTIME = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_STEPS = 127
_NEVER_ZERO = 1e-12
_HIDDEN = -1e4


def read_weights(folder: Path, prefix: str = "") -> Weights:
    published = load_file(folder / "model.safetensors")
    return {name.removeprefix(prefix): weights for name, weights in published.items()}


def _quantise(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Whole numbers of 8 bits, and the size of a step in each row."""
    # x64 processors without VNNI add each two neighbouring products in 16 bits, which overflow
    # unless the sum of the two weights fits in 8 bits too.
    sums = np.abs(rows[:, ::2] + rows[:, 1::2]).max(axis=1)
    steps = np.max([sums, rows.max(axis=1), -rows.min(axis=1)], axis=0).clip(_NEVER_ZERO) / _STEPS
    scaled = rows / steps[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), steps


class Graph:
    """Its inputs are `ids`, `mask` and `types`, one row a text. A value is known by its name."""

    def __init__(self, folder: Path, weights: Weights, *, quantised: bool) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.layers: int = config["num_hidden_layers"]
        self.heads: int = config["num_attention_heads"]
        self.epsilon: float = config["layer_norm_eps"]
        self.weights = weights
        self._is_quantised = quantised
        self._spreads: dict[str, Floats] = {}
        self._names = map("v{}".format, itertools.count())
        self._model = helper.make_model(
            helper.make_graph([], "model", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=9,
        )
        self.length = self.add("Shape", "ids", start=1)
        self.mask = self.add("Cast", "mask", to=onnx.TensorProto.FLOAT)
        # Added to the scores of attention, it keeps every token from seeing the padding.
        padding = self.add("Mul", self.add("Sub", np.float32(1), self.mask), np.float32(_HIDDEN))
        self.padding = self.add("Unsqueeze", padding, [1, 2])

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        tensor = numpy_helper.from_array(np.asarray(value), next(self._names))
        self._model.graph.initializer.append(tensor)
        return str(tensor.name)

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a name becomes a constant."""
        names, output = [*map(self._name, inputs)], next(self._names)
        domain = _RUNTIME if operator in _OF_THE_RUNTIME else ""
        node = helper.make_node(operator, names, [output], domain=domain, **attributes)
        self._model.graph.node.append(node)
        return output

    def words(self) -> str:
        table = self.weights.pop("embeddings.word_embeddings.weight")
        if not self._is_quantised:
            return self.add("Gather", table, "ids")
        whole, steps = _quantise(table)
        rows = self.add("Cast", self.add("Gather", whole, "ids"), to=onnx.TensorProto.FLOAT)
        return self.add("Mul", rows, self.add("Gather", steps[:, None], "ids"))

    def _times(self, x: str, *layers: str) -> list[str]:
        """Multiply by each layer's weights, without its bias."""
        matrices = [self.weights[f"{layer}.weight"] for layer in layers]
        if not self._is_quantised:
            return [self.add("MatMul", x, matrix.T) for matrix in matrices]
        if (spread := self._spreads.get(x)) is not None:
            x, matrices = self.add("Mul", x, 1 / spread), [matrix * spread for matrix in matrices]
        # Each token has a scale of its own. With the runtime's one scale for a batch, the answer
        # for a text would depend on the texts beside it.
        largest = self.add("ReduceMax", self.add("Abs", x), [-1])
        step, zero = np.float32(1 / _STEPS), np.uint8(128)
        whole = self.add("QuantizeLinear", self.add("Div", x, largest), step, zero)
        products = (
            self.add("MatMulIntegerToFloat", whole, rows.T, step, steps, zero)
            for rows, steps in map(_quantise, matrices)
        )
        return [self.add("Mul", product, largest) for product in products]

    def project(self, x: str, *layers: str) -> list[str]:
        products = zip(self._times(x, *layers), layers, strict=True)
        return [self.add("Add", one, self.weights[f"{layer}.bias"]) for one, layer in products]

    def norm(self, x: str, name: str) -> str:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        normed = self.add("LayerNormalization", x, scale, shift, epsilon=self.epsilon)
        # A few components come out twenty times as large as the rest, and would leave those few
        # steps. Moving part of their size into the next weights cuts the error by a third.
        self._spreads[normed] = np.sqrt(np.abs(scale) + np.abs(shift) / 2).clip(_NEVER_ZERO)
        return normed

    def _add_and_norm(self, x: str, change: str, name: str) -> str:
        return self.norm(self.add("Add", x, *self.project(change, f"{name}.dense")), name)

    def attend(self, parts: list[str], offsets: str, **scale: float) -> str:
        """`parts` are the queries, keys and values. `offsets` are added to the scores."""
        return self.add(
            "MultiHeadAttention", *parts, "", "", offsets, num_heads=self.heads, **scale
        )

    def after_attention(self, layer: str, x: str, mixed: str) -> str:
        x = self._add_and_norm(x, mixed, f"{layer}.attention.output")
        name = f"{layer}.intermediate.dense"
        wide = self.add("BiasGelu", *self._times(x, name), self.weights[f"{name}.bias"])
        return self._add_and_norm(x, wide, f"{layer}.output")

    def first_token(self, x: str) -> str:
        return self.add("Slice", x, [0], [1], [1])

    def classify(self, first: str, activation: str) -> str:
        """These two layers are small and decide the answer, so they are never quantised."""

        def dense(x: str, name: str) -> str:
            parts = (self.weights[f"{name}.{part}"] for part in ("weight", "bias"))
            return self.add("Gemm", x, *parts, transB=1)

        pooled = self.add(activation, dense(self.add("Flatten", first), "pooler.dense"))
        return dense(pooled, "classifier")

    def finish(self, output: str) -> bytes:
        graph, kinds = self._model.graph, onnx.TensorProto
        for name in ("ids", "mask", "types"):
            graph.input.append(
                helper.make_tensor_value_info(name, kinds.INT64, ["texts", "tokens"])
            )
        graph.output.append(helper.make_tensor_value_info(output, kinds.FLOAT, None))
        return bytes(self._model.SerializeToString())
