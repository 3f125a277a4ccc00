"""A second look at memories that fall just short: a reason or an aside dilutes a vector."""

import re

import numpy as np

from gitmem.index.corpus import Corpus, Scores
from gitmem.index.embedder import Vectors
from gitmem.index.vectors import VectorCache
from gitmem.recall.relevance import meaning_floor

_REACH = 0.12
_MOST_MEMORIES = 3
_MOST_CLAUSES = 5
# Behind this many of its like that clear the floor, a near miss is not worth an embedding.
_PLENTY = 10
# Short texts are alike by chance more often, so a clause must clear a higher bar.
_CLAUSE_MARGIN = 0.04
_CLAUSE_END = re.compile(r"[:;,.!?]\s+|\n| (?:because|so|since|but) ")


def _clauses(text: str) -> list[str]:
    parts = _CLAUSE_END.split(text[:1000])
    return [part for part in parts if len(parts) > 1 and len(part.split()) > 2][:_MOST_CLAUSES]


def admit_near_misses(
    corpus: Corpus, cache: VectorCache, query: Vectors, cosines: Scores
) -> Scores:
    """Raise to the floor, and no higher, a memory with one clause that answers the query."""
    floor = meaning_floor(corpus)
    near = corpus.statements() | corpus.of_kind("reference")
    short = cosines < floor
    for firmness in (corpus.rows["firm"], ~corpus.rows["firm"]):
        if np.count_nonzero(near & firmness & ~short) >= _PLENTY:
            near &= ~firmness
    rows = np.flatnonzero(near & short & (cosines >= floor - _REACH))
    # A firm memory goes first: chatter that echoes the question must not hide it.
    rows = rows[np.lexsort((-cosines[rows], ~corpus.rows["firm"][rows]))][:_MOST_MEMORIES]
    clauses = {row: _clauses(corpus.entry(row).record.gist) for row in rows.tolist()}
    if texts := [text for own in clauses.values() for text in own]:
        scores = cache.embedder.calibrated(cache.of(texts) @ query)
        score_of = dict(zip(texts, scores, strict=True))
        for row, own in clauses.items():
            if any(score_of[text] >= floor[row] + _CLAUSE_MARGIN for text in own):
                cosines[row] = floor[row] + 1e-4
    return cosines
