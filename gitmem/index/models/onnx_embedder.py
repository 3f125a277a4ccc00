"""Run the default model's files directly. Importing fastembed takes longer than loading them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

_MAX_TOKENS = 512
# A larger batch is no quicker, and the memory for it would stay with the process.
_TOKENS_IN_A_BATCH = 512


class DefaultModel:
    """Gives the same vectors as fastembed. Raises if the files are missing or broken."""

    def __init__(self, files: Path, threads: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(files / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Otherwise its threads spin on after a query, on the cores that the search needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            str(files / "onnx" / "model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def _run(self, texts: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        ids, mask, types = np.zeros((3, len(texts), max(map(len, texts))), np.int64)
        for row, tokens in enumerate(texts):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        states = self._session.run(None, inputs)[0]
        sums: NDArray[np.float32] = np.einsum("btd,bt->bd", states, mask.astype(np.float32))
        return sums

    def embed(self, texts: Sequence[str], batch_size: int) -> Iterator[NDArray[np.float32]]:
        """Return vectors that are not yet of unit length.

        A batch is padded to its longest text, so texts of similar length are batched together.
        """
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        waiting = sorted(range(len(texts)), key=lambda at: -len(tokens[at]))
        vectors: dict[int, NDArray[np.float32]] = {}
        while len(vectors) < len(texts):
            start = len(vectors)
            fitting = max(_TOKENS_IN_A_BATCH // len(tokens[waiting[start]]), 1)
            batch = waiting[start : start + min(fitting, batch_size)]
            vectors |= zip(batch, self._run([tokens[at] for at in batch]), strict=True)
        return map(vectors.__getitem__, range(len(texts)))
