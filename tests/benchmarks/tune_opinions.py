"""Fit the weights by which gitmem tells an opinion from a fact, by ridge regression.

python -m tests.benchmarks.tune_opinions

`opinions.tsv` is model-written. Each line has an opinion and a fact on one subject, so that the
subject cancels out. The statements of `pairs/tuning.tsv` add instructions, which are no opinions.
"""

from pathlib import Path

import numpy as np

from gitmem.index.models.embedder import Embedder
from gitmem.recall.opinions import WEIGHTS

_RIDGE = 3
# All the further statements together weigh this many times as much as the facts.
_FURTHER = 1.5


def _column(name: str, place: int) -> list[str]:
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()[1:]
    return sorted({line.split("\t")[place] for line in lines})


def main() -> None:
    columns = (("opinions.tsv", 0), ("opinions.tsv", 1), ("pairs/tuning.tsv", 0))
    opinions, facts, further = (Embedder().embed(_column(*column)) for column in columns)
    vectors = np.vstack([opinions, facts, further])
    labels = np.where(np.arange(len(vectors)) < len(opinions), 1, -1)
    shares = np.ones(len(vectors))
    shares[-len(further) :] = _FURTHER * len(facts) / len(further)
    centred = vectors - np.average(vectors, axis=0, weights=shares)
    weighted = centred.T * shares
    slope = np.linalg.solve(weighted @ centred + _RIDGE * np.eye(len(centred.T)), weighted @ labels)
    high, low = (opinions @ slope).mean(), (facts @ slope).mean()
    np.save(WEIGHTS, (np.append(slope, -low) / (high - low)).astype(np.float32))


if __name__ == "__main__":
    main()
