"""gitmem's own four models: how each one is built, and how it cuts a text into tokens.

The graphs are imported only to build, since `onnx` is large and slow to import.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from gitmem.index.models.runner import GRAPH, Files, Runner

Floats = NDArray[np.float32]


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


class _WordPieces(Runner):
    longest: int

    def load_tokenizer(self, folder: Path, read_built: Callable[[str], bytes]) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.longest)


class English(_WordPieces):
    """It gives the vectors that fastembed would, before they are scaled to unit length."""

    longest = 512

    def build(self, folder: Path) -> Files:
        from gitmem.index.models.graphs import bert

        return {GRAPH: bert.english(folder)}

    def embed(self, texts: Sequence[str], batch_size: int) -> list[Floats]:
        return self.run([self._tokenizer.encode(text).ids for text in texts])


class Reranker(_WordPieces):
    longest = 192

    def build(self, folder: Path) -> Files:
        from gitmem.index.models.graphs import bert

        return {GRAPH: bert.reranker(folder)}

    def logits(self, query: str, texts: Sequence[str]) -> Floats:
        """For each text, the log odds that it answers the query: about -11 to 11."""
        pairs = [self._tokenizer.encode(query, text) for text in texts]
        return np.concatenate(self.run([p.ids for p in pairs], [p.type_ids for p in pairs]))


class Multilingual(Runner):
    # It was trained on 128 tokens.
    _LONGEST = 128
    _START, _END, _UNKNOWN = 0, 2, 3

    def build(self, folder: Path) -> Files:
        from gitmem.index.models.graphs import bert

        return {GRAPH: bert.multilingual(folder)}

    def load_tokenizer(self, folder: Path, read_built: Callable[[str], bytes]) -> None:
        published = (folder / "sentencepiece.bpe.model").read_bytes()
        self._tokenizer = SentencePieceProcessor(model_proto=published)

    def tokens(self, text: str) -> list[int]:
        pieces = self._tokenizer.encode(_encodable(text))[: self._LONGEST - 2]
        # The model's ids are one above the tokenizer's, whose 0 is for an unknown piece.
        return [self._START, *(id + 1 if id else self._UNKNOWN for id in pieces), self._END]

    def embed(self, texts: Sequence[str], batch_size: int) -> list[Floats]:
        return self.run([*map(self.tokens, texts)])


class Entailment(Runner):
    """It reads two statements together, and is tuned to those of project memory."""

    # Up to this distance each has an embedding of its own. A longer pair would also take too long.
    _LONGEST = 128
    _START, _END = 1, 2
    _VOCABULARY = "tokenizer.model"

    def __init__(self, folder: Path) -> None:
        # Its steps are too small to share between cores, so each core reads pairs of its own.
        super().__init__(folder, cores=1)

    def build(self, folder: Path) -> Files:
        from gitmem.index.models.graphs import deberta

        graph = deberta.entailment(folder, self._LONGEST)
        return {GRAPH: graph, self._VOCABULARY: deberta.tokenizer(folder)}

    def load_tokenizer(self, folder: Path, read_built: Callable[[str], bytes]) -> None:
        self._tokenizer = SentencePieceProcessor(model_proto=read_built(self._VOCABULARY))

    def tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(_encodable(text)))

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[Floats | None]:
        """For each pair, the probabilities of a conflict, a rewording and neither. None if it is
        too long, since what is cut off could change the answer."""
        end = self._END
        cut = [[self._START, *self.tokens(a), end, *self.tokens(b), end] for a, b in pairs]
        answers = iter(self.run_side_by_side([ids for ids in cut if len(ids) <= self._LONGEST]))
        return [next(answers) if len(ids) <= self._LONGEST else None for ids in cut]
