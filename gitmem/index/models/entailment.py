"""Load the entailment model. Every caller must be able to do without it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.index.models.download import ModelUnavailable, Published
from gitmem.index.models.embedder import Vectors
from gitmem.store.folders import model_folder

if TYPE_CHECKING:
    from gitmem.index.models.built_in import Entailment

MODEL = Published("cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24")

Read = Callable[[Sequence[tuple[str, str]]], Sequence[Vectors | None]]

_loaded: "dict[Path, Entailment]" = {}


def load(*, download: bool = False, show: bool = False) -> "Entailment":
    """Raises `ModelUnavailable`. It is too large for a write to wait for its download."""
    from gitmem.index.models.built_in import Entailment  # reads never need its imports

    if (models := model_folder()) not in _loaded:
        _loaded[models] = MODEL.open(Entailment, models, download=download, show=show)
    return _loaded[models]


def read(pairs: Sequence[tuple[str, str]]) -> Sequence[Vectors | None]:
    """As `Entailment.read`, and None for each pair where there is no model."""
    try:
        return load().read(pairs)
    except ModelUnavailable:
        return [None] * len(pairs)


def release() -> None:
    """Give the model's memory back. It loads again at the next use."""
    _loaded.clear()
