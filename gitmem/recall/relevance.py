"""How well each document answers a query, and which answer it at all."""

import functools
from dataclasses import dataclass
from datetime import date

import numpy as np

from gitmem.index.corpus import Corpus, Mask, Scores, until_changed
from gitmem.recall.keywords import KeywordScores
from gitmem.recall.period import asks_when, period_in

# Weights as (for a memory, for a note). A memory is a statement, and is asked for in other words.
# A note is a turn of a conversation, and is found by its words and by what surrounds it.
_MEANING = (1.0, 0.5)
_KEYWORDS = (0.3, 0.55)
_DATE = (0.15, 0.47)
_THREAD = 0.5
_REPLY = 0.22
_FOLLOWED = 0.1
_LABEL = 0.2
_SAYS_WHEN = 0.2
_BREVITY = 0.13
_FULL_LENGTH = 25

# People write about a day after it far more often than before it.
_DAYS_BEFORE, _DAYS_AFTER = 2, 7
_EPOCH = date(1970, 1, 1)

_MOST_OF_THE_QUERY = 0.7
_ENOUGH_WITHOUT_MEANING = 0.2
_CORROBORATION = 0.1


@dataclass(frozen=True)
class Relevance:
    """`parts` add up to `total`."""

    parts: dict[str, Scores]
    total: Scores
    in_running: Mask


@until_changed
def meaning_floor(corpus: Corpus) -> Scores:
    """The best chance likeness grows with the number of rivals, so the bar does too. Notes, firm
    memories and the rest are counted apart: chatter must not raise the bar for a decision."""
    classes = np.where(corpus.of_kind("note"), 0, 1 + corpus.rows["firm"])
    sizes = np.bincount(classes[corpus.rows["present"]], minlength=3)
    floors: Scores = (0.25 + 0.04 * np.log10((sizes / 6).clip(1))).clip(max=0.36).astype(np.float32)
    return floors[classes]


@until_changed
def _weights(corpus: Corpus, for_a_memory: float, for_a_note: float) -> Scores:
    return np.where(corpus.of_kind("note"), np.float32(for_a_note), np.float32(for_a_memory))


@until_changed
def _brevity(corpus: Corpus) -> Scores:
    shortness = np.log((corpus.rows["length"] + 1) / _FULL_LENGTH).clip(-1.6, 0)
    brevity: Scores = (_BREVITY * shortness).astype(np.float32)
    return brevity


def _closeness_in_time(corpus: Corpus, query: str, today: date) -> Scores:
    if not (period := period_in(query, today)):
        return np.zeros(len(corpus), np.float32)
    days = corpus.rows["created"] // 86_400
    early = ((period[0] - _EPOCH).days - days).clip(0)
    late = (days - (period[1] - _EPOCH).days).clip(0)
    closeness: Scores = np.exp(-early / _DAYS_BEFORE - late / _DAYS_AFTER).astype(np.float32)
    return closeness


def _in_running(
    corpus: Corpus, words: KeywordScores, cosines: Scores | None, dated: Scores
) -> Mask:
    present = corpus.rows["present"]
    if cosines is None:
        answers = words.coverage >= _ENOUGH_WITHOUT_MEANING
    else:
        evidence = cosines + _CORROBORATION * (words.coverage + dated)
        answers = evidence >= meaning_floor(corpus)
        answers |= words.coverage >= _MOST_OF_THE_QUERY
    found = ((answers | words.has_identifier) & present).astype(np.float32)
    # "Yes, on Tuesday" matches nothing by itself, yet answers the turn before it.
    mask: Mask = found + sum(corpus.shifted(found, steps) for steps in (1, 2, -1)) > 0
    return mask


def _conversation_parts(
    corpus: Corpus, query: str, words: KeywordScores, own: Scores
) -> dict[str, Scores]:
    rows = corpus.rows
    replies = _REPLY * corpus.shifted(own * rows["asks"], 1) + _FOLLOWED * corpus.shifted(own, -1)
    return {
        "thread": _THREAD * corpus.thread_best(own) + replies,
        "speaker": np.float32(_LABEL) * words.has_label,
        "says_when": np.float32(_SAYS_WHEN * asks_when(query)) * rows["dated"],
        "brevity": _brevity(corpus),
    }


def score_relevance(
    corpus: Corpus, query: str, words: KeywordScores, cosines: Scores | None, today: date
) -> Relevance:
    """`cosines` is None where there is no model to ask."""
    notes = corpus.of_kind("note")
    meaning = np.zeros(len(corpus), np.float32) if cosines is None else cosines.clip(0)
    dated = _closeness_in_time(corpus, query, today)
    keyword_weights = (1.0, _KEYWORDS[1]) if cosines is None else _KEYWORDS
    parts: dict[str, Scores] = {
        "keywords": _weights(corpus, *keyword_weights) * words.with_nearby,
        "meaning": _weights(corpus, *_MEANING) * meaning,
        "date": _weights(corpus, *_DATE) * dated,
    }
    if notes.any():
        own = (words.own + meaning) / 2 * notes
        in_context = _conversation_parts(corpus, query, words, own)
        parts |= {name: scores * notes for name, scores in in_context.items()}
    total = functools.reduce(np.add, parts.values())
    return Relevance(parts, total, _in_running(corpus, words, cosines, dated))
