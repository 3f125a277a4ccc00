"""The parts that the two cross-encoders share.

They run in numpy on the original weights, so they need no other runtime and no converted copy.
"""

import json
import mmap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def gelu(x: Floats) -> Floats:
    """The tanh approximation of GELU. It works in place, since `x` is the largest array."""
    gate = x * x
    gate *= 0.0356774
    gate += 0.7978846
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    x *= gate
    x *= 0.5
    return x


def softmax(scores: Floats) -> Floats:
    shares: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


def by_head(x: Floats, heads: int) -> Floats:
    return x.reshape(len(x), heads, -1).swapaxes(0, 1)


class Transformer:
    """The weights are memory-mapped, so only those that are used take memory."""

    def __init__(self, folder: Path, prefix: str) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        with (folder / "model.safetensors").open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        # A safetensors file is the length of a JSON header, the header, and the raw arrays.
        start = 8 + int.from_bytes(data[:8], "little")
        self._weights: dict[str, Floats] = {
            name.removeprefix(prefix): np.ndarray(
                tensor["shape"], np.float32, data, start + tensor["data_offsets"][0]
            )
            for name, tensor in json.loads(data[8:start]).items()
            if tensor.get("dtype") == "F32"
        }

    def _linear(self, name: str, x: Floats) -> Floats:
        result = x @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _norm(self, name: str, x: Floats) -> Floats:
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + self._epsilon)
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x

    def _after_attention(self, layer: str, x: Floats, mixed: Floats) -> Floats:
        x = x + self._linear(f"{layer}.attention.output.dense", mixed)
        x = self._norm(f"{layer}.attention.output", x)
        wide = gelu(self._linear(f"{layer}.intermediate.dense", x))
        return self._norm(f"{layer}.output", x + self._linear(f"{layer}.output.dense", wide))
