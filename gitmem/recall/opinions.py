"""Tell an opinion ("Kafka would scale better") from a fact ("Kafka keeps a week of events").

Both can echo a question and lie equally near a decision, so no cosine tells them apart. One
direction in the default model's vectors does. `tests/benchmarks/tune_opinions.py` finds it.
"""

import functools
import re
from pathlib import Path

import numpy as np

from gitmem.index.models.embedder import Vectors
from gitmem.records.policy import DEFAULT_MODEL
from gitmem.records.record import Record

# A weight for each component, and then a constant.
WEIGHTS = Path(__file__).with_suffix(".npy")
_CONCRETE = re.compile(r"[\d_/`]|--\w|\w\.\w")


@functools.cache
def _weights() -> Vectors:
    weights: Vectors = np.load(WEIGHTS)
    return weights


def is_unbacked(record: Record) -> bool:
    """It names nothing that could be looked up, and nobody has ever used it."""
    return not (record.hits or record.good or _CONCRETE.search(record.text))


def leaning(record: Record, vector: Vectors | None, model: str) -> float | None:
    """How much something stored as a fact reads as an opinion: 0 for the average fact, and 1 for
    the average opinion. None if that cannot be told, or if it must not count as one.

    A replacement, or a line of the team's own files, was put there on purpose. A search gives no
    vector of the default model for a text in another language.
    """
    if vector is None or model != DEFAULT_MODEL or record.kind != "fact":
        return None
    if record.supersedes or record.is_from_a_file or not is_unbacked(record):
        return None
    return float(vector @ _weights()[:-1] + _weights()[-1])
