"""Decide whether two pieces of advice are the same, more loosely than `remember` does.

A mistake there merges two memories. A mistake here only makes a proposal that a person declines.
"""

import re
from collections.abc import Sequence

import numpy as np

from gitmem.index import meaning
from gitmem.index.models.embedder import Vectors
from gitmem.index.terms import overlap, term_set
from gitmem.index.workspace import Workspace
from gitmem.records.record import Record
from gitmem.remember import sameness

_MIN_COSINE = 0.7
# A lower cosine is enough if the trouble that led to each piece of advice is similar too.
_MIN_COSINE_WITH_TROUBLE = 0.5
_SPECIFIC = re.compile(
    r"--?[a-z][\w-]*(?<!\w-)|[\w.-]*(?:\d|_|/|\w\.[a-z])[\w./:-]*", re.IGNORECASE
)


def specifics(text: str) -> set[str]:
    """The numbers, paths, flags and identifiers in a text."""
    words = (word.strip("`'\"()[],;:.!?") for word in text.split())
    return {word.lower() for word in words if _SPECIFIC.fullmatch(word)} - {"e.g", "i.e"}


def likeness(workspace: Workspace, texts: Sequence[str], others: Sequence[str]) -> Vectors:
    """A matrix of cosines between `texts` and `others`. Without a model, it uses shared words."""
    if cache := meaning.cache_for(workspace, " ".join(texts[:5])):
        return cache.embedder.calibrated(cache.of(texts) @ cache.of(others).T)
    rows, columns = ([term_set(text) for text in side] for side in (texts, others))
    return np.array([[overlap(a, b) for b in columns] for a in rows], np.float32)


def trouble_of(record: Record) -> str:
    return str(record.trouble or record.incident or "")


def is_same(
    workspace: Workspace, one: tuple[str, str], other: tuple[str, str], cosine: float
) -> bool:
    """`one` and `other` are each (advice, the trouble that led to it).

    `cosine` compares the advice.
    """
    if cosine < _MIN_COSINE_WITH_TROUBLE:
        return False
    mine, theirs = specifics(one[0]), specifics(other[0])
    if not (mine <= theirs or theirs <= mine):
        return False
    [verdict] = sameness.compare(one[0], [other[0]], *workspace.judging_models(one[0]))
    if verdict.relation in ("same", "similar", "conflict"):
        return verdict.relation != "conflict"
    if one[1] and other[1]:
        return bool(likeness(workspace, [one[1]], [other[1]])[0, 0] >= _MIN_COSINE_WITH_TROUBLE)
    return cosine >= _MIN_COSINE


def near_pairs(
    workspace: Workspace, texts: Sequence[str], most: int
) -> list[tuple[int, int, float]]:
    """Pairs of indexes, with their cosine, of the nearest texts that could be the same advice."""
    pairs = {}
    for start in range(0, len(texts), 512):
        for row, cosines in enumerate(
            likeness(workspace, texts[start : start + 512], texts), start
        ):
            for column in map(int, np.argsort(-cosines)[: most + 1]):
                if column != row and cosines[column] >= _MIN_COSINE_WITH_TROUBLE:
                    pairs[min(row, column), max(row, column)] = float(cosines[column])
    return [(*pair, cosine) for pair, cosine in pairs.items()]
