"""BM25, as a share of what a document that held the whole query would score."""

import re
from dataclasses import dataclass

import numpy as np

from gitmem.index.corpus import Corpus, Mask, Rows, Scores, until_changed
from gitmem.index.terms import as_label, terms

_K1 = 1.2
_B = 0.4
_MAX_TERMS = 64
# Nothing holds every word of a long prompt, so its rarest few count as the whole.
_WHOLE_QUERY_TERMS = 8
# A word that everything holds cannot rank, but it still shows that a memory is on the subject.
_FOR_ANY_WORD = 1.0
# A turn of a conversation leans on those around it: turns back, and the share it takes.
_NEARBY_TURNS = {1: 0.8, 2: 0.6, -1: 0.5, -2: 0.4}
_IDENTIFIER = re.compile(r"_|^--|\w/\w+\W|[a-z]\d\d|\w\w\.[a-z]{2}")


@dataclass(frozen=True)
class KeywordScores:
    own: Scores
    with_nearby: Scores
    coverage: Scores
    has_identifier: Mask
    has_label: Mask


def _query_terms(query: str) -> list[str]:
    found = list(dict.fromkeys(terms(query, is_query=True)))
    half = _MAX_TERMS // 2
    return found if len(found) <= _MAX_TERMS else found[:half] + found[-half:]


@until_changed
def _pools(corpus: Corpus) -> tuple[Rows, Rows, Scores]:
    """Each row's pool, the pools' sizes, and how much each row's length damps a count."""
    pool = corpus.of_kind("note").astype(np.intp)
    present, lengths = corpus.rows["present"], corpus.rows["length"]
    sizes = np.bincount(pool[present], minlength=2).clip(1)
    mean_lengths = (np.bincount(pool[present], lengths[present], 2) / sizes).clip(1)
    return pool, sizes, (_K1 * (1 - _B + _B * lengths / mean_lengths[pool])).astype(np.float32)


class _Spread:
    """Adds up what each term gives a note: its own score, or the best share of a nearby turn's."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        # The last place takes what goes to `NO_ROW`.
        self.total, self._best = np.zeros((2, len(corpus) + 1), np.float32)
        self._shares = np.array([1, *_NEARBY_TURNS.values()], np.float32)[:, None]

    def add(self, rows: Rows, scores: Scores) -> None:
        reached = np.concatenate(
            [rows, *(self._corpus.turns_back(-b)[rows] for b in _NEARBY_TURNS)]
        )
        np.maximum.at(self._best, reached, (self._shares * scores).ravel())
        self.total[reached] += self._best[reached]
        self._best[reached] = 0


def score_keywords(corpus: Corpus, query: str) -> KeywordScores:
    """Notes and other memories each have their own word statistics. Otherwise a flood of chatter
    would make a decision's words count for nothing."""
    notes = corpus.of_kind("note")
    pool, sizes, damping = _pools(corpus)
    own, coverage = np.zeros((2, len(corpus)), np.float32)
    has_identifier, has_label = np.zeros((2, len(corpus)), np.bool_)
    spread = _Spread(corpus)
    weights = [np.full(2, 1e-6, np.float32)]
    for term in _query_terms(query):
        rows, counts = corpus.postings(term)
        is_note = notes[rows]
        in_notes = np.count_nonzero(is_note)
        holders = np.array([max(len(rows) - in_notes, 1), max(in_notes, 1)])
        weights.append(np.log1p((sizes - holders + 0.5) / (holders + 0.5), dtype=np.float32))
        weight = np.where(is_note, weights[-1][1], weights[-1][0])
        scores = weight * counts * (_K1 + 1) / (counts + damping[rows])
        own[rows] += scores
        coverage[rows] += weight + _FOR_ANY_WORD
        if _IDENTIFIER.search(term):
            has_identifier[rows] = True
        if in_notes:
            spread.add(rows[is_note], scores[is_note])
            has_label[corpus.postings(as_label(term))[0]] = True
    nearby = own * ~notes + spread.total[:-1]
    whole = np.sort(weights, axis=0)[-_WHOLE_QUERY_TERMS:].sum(axis=0).take(pool)
    coverage /= whole + _FOR_ANY_WORD * min(len(weights) - 1, _WHOLE_QUERY_TERMS)
    return KeywordScores(own / whole, nearby / whole, coverage, has_identifier, has_label)
