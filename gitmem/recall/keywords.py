"""BM25, as a share of what a document that held the whole query would score."""

import re
from dataclasses import dataclass

import numpy as np

from gitmem.index.corpus import Corpus, Mask, Scores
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


def score_keywords(corpus: Corpus, query: str) -> KeywordScores:
    """Notes and other memories each have their own word statistics. Otherwise a flood of chatter
    would make a decision's words count for nothing."""
    notes = corpus.of_kind("note")
    pool = notes.astype(np.intp)
    present, lengths = corpus.rows["present"], corpus.rows["length"]
    sizes = np.bincount(pool[present], minlength=2).clip(1)
    mean_lengths = (np.bincount(pool[present], lengths[present], 2) / sizes).clip(1)
    own, nearby, coverage = np.zeros((3, len(corpus)), np.float32)
    has_identifier, has_label = np.zeros((2, len(corpus)), np.bool_)
    weights = [np.full(2, 1e-6)]
    for term in _query_terms(query):
        rows, counts = corpus.postings(term)
        holders = np.bincount(pool[rows], minlength=2).clip(1)
        weights.append(np.log1p((sizes - holders + 0.5) / (holders + 0.5)))
        weight = weights[-1][pool[rows]]
        damping = _K1 * (1 - _B + _B * lengths[rows] / mean_lengths[pool[rows]])
        scores = np.zeros(len(corpus), np.float32)
        scores[rows] = weight * counts * (_K1 + 1) / (counts + damping)
        own += scores
        coverage[rows] += weight + _FOR_ANY_WORD
        has_identifier[rows] |= bool(_IDENTIFIER.search(term))
        if notes[rows].any():
            shares = (share * corpus.shifted(scores, back) for back, share in _NEARBY_TURNS.items())
            scores = np.max([scores, *shares], axis=0)
            has_label[corpus.postings(as_label(term))[0]] = True
        nearby += scores
    whole = np.sort(weights, axis=0)[-_WHOLE_QUERY_TERMS:].sum(axis=0).astype(np.float32)[pool]
    coverage /= whole + _FOR_ANY_WORD * min(len(weights) - 1, _WHOLE_QUERY_TERMS)
    return KeywordScores(own / whole, nearby / whole, coverage, has_identifier, has_label)
