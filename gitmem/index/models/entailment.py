"""Load the entailment model. Every caller must be able to do without it."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.index.models.download import ModelUnavailable, Published
from gitmem.index.models.embedder import Vectors
from gitmem.store.folders import model_folder

if TYPE_CHECKING:
    from gitmem.index.models.built_in import Entailment

MODEL = Published("cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24")

Read = Callable[[Sequence[tuple[str, str]]], Sequence[Vectors | None]]

_loaded: "dict[tuple[Path, int | None], Entailment]" = {}
_cores: ContextVar[int | None] = ContextVar("cores", default=None)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For work that nobody waits for. More cores answer sooner, at up to twice the CPU time."""
    token = _cores.set(1)
    try:
        yield
    finally:
        _cores.reset(token)


def load(*, download: bool = False, show: bool = False) -> "Entailment":
    """Raises `ModelUnavailable`. It is too large for a write to wait for its download."""
    from gitmem.index.models.built_in import Entailment  # reads never need its imports

    key = models, cores = model_folder(), _cores.get()
    if key not in _loaded:
        opening = functools.partial(Entailment, cores=cores)
        _loaded[key] = MODEL.open(opening, models, download=download, show=show)
    return _loaded[key]


def read(pairs: Sequence[tuple[str, str]]) -> Sequence[Vectors | None]:
    """As `Entailment.read`, and None for each pair where there is no model."""
    try:
        return load().read(pairs)
    except ModelUnavailable:
        return [None] * len(pairs)


def release() -> None:
    """Give the model's memory back. It loads again at the next use."""
    _loaded.clear()
