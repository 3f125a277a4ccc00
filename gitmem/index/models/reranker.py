"""Load the re-ranking model. gitmem must also work without it."""

import functools
from pathlib import Path

from gitmem.index.models.built_in import Reranker
from gitmem.index.models.download import Published
from gitmem.store.folders import model_folder

MODEL = Published("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a")


@functools.cache
def _open(models: Path) -> Reranker:
    return MODEL.open(Reranker, models, download=True)


def load_reranker() -> Reranker:
    """Load the model, downloading it at first use. Raises `ModelUnavailable`."""
    return _open(model_folder())
