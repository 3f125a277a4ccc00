"""How much each memory bears on a prompt.

A question is about its answer, but a prompt is about a task, and shares little with the rule for
it. So one rare word counts for more here than in `relevance`, and what is only chat counts for
nothing. The numbers were chosen on the tuning prompts of the languages benchmark.
"""

import math

import numpy as np

from gitmem.index.corpus import Corpus, Scores, until_changed
from gitmem.index.keywords import fragments
from gitmem.index.models.embedder import MULTILINGUAL_MODEL, Embedder, Vectors
from gitmem.recall import relevance
from gitmem.recall.relevance import KeywordScores, Relevance

# They stand for their kind: the multilingual model gives much the same vectors in any language.
_CHAT = (
    "Please continue.",
    "Yes, go ahead.",
    "No, that is not what I meant.",
    "Thanks, that works.",
    "Try it again.",
    "Hello, how are you?",
    "Wait a moment, I will be right back.",
    "Where did we stop?",
)
_chat_by_model: dict[str, Vectors] = {}
# No tuning prompt with a task in it came this close to one of them.
_ONLY_CHAT = 0.65
# The multilingual model finds texts on different subjects more alike than the English one does.
_MULTILINGUAL_SCALE = 0.9

# A prompt of so few words is often a question in other words, and also gets what `recall` gives.
LIKE_A_QUERY = 4

_KEYWORDS = 0.33
_WITH_FRAGMENTS = 0.75
# The floor for a few memories, what ten times as many add to it, and the most that it can be.
_FLOOR, _PER_TENFOLD, _HIGHEST_FLOOR = 0.24, 0.1, 0.42
# A prompt with more words than this is close to more memories by chance.
_SHORT_PROMPT, _PER_DOUBLING = 6, 0.035


def _chat(embedder: Embedder) -> Vectors:
    if embedder.name not in _chat_by_model:
        _chat_by_model[embedder.name] = embedder.embed(_CHAT)
    return _chat_by_model[embedder.name]


def is_only_chat(embedder: Embedder, prompt: Vectors) -> bool:
    return bool(embedder.calibrated(_chat(embedder) @ prompt).max() >= _ONLY_CHAT)


def without_chat(embedder: Embedder, query: Vectors) -> Vectors:
    """The vector, less what it shares with any remark to an agent. A short or vague memory is close
    to all such remarks, and would be served for each."""
    subject = query - _chat(embedder).mean(axis=0)
    if embedder.name == MULTILINGUAL_MODEL:
        subject *= _MULTILINGUAL_SCALE
    return embedder.scaled(subject)


@until_changed
def _floor(corpus: Corpus) -> Scores:
    """It rises as chance matches do. Authoritative memories are counted apart from the rest."""
    firm = corpus.rows["firm"].astype(np.intp)
    sizes = np.bincount(firm[corpus.statements()], minlength=2)
    floors = (_FLOOR + _PER_TENFOLD * np.log10((sizes / 6).clip(1))).clip(max=_HIGHEST_FLOOR)
    floor: Scores = floors.astype(np.float32)[firm]
    return floor


def _shared_words(corpus: Corpus, prompt: str, words: KeywordScores) -> Scores:
    """Other languages inflect and compound more than stemming undoes, so there parts of words
    count too."""
    score = words.in_rare_words
    if corpus.foreign().any():
        parts = relevance.score_fragments(corpus, fragments(prompt, relevance.languages_of(corpus)))
        score = np.where(corpus.foreign() | (parts > 0), _WITH_FRAGMENTS * (score + parts), score)
    shared: Scores = score / np.float32(np.sqrt(max(words.count, 1)))
    return shared


def score_bearing(corpus: Corpus, prompt: str, words: KeywordScores, cosines: Scores) -> Relevance:
    """`cosines` are those of the vector from `without_chat`."""
    parts = {
        "keywords": _KEYWORDS * _shared_words(corpus, prompt, words),
        "meaning": cosines.clip(0),
    }
    floor = _floor(corpus) + _PER_DOUBLING * math.log2(max(words.count / _SHORT_PROMPT, 1))
    bears = (parts["keywords"] + cosines >= floor) | words.has_identifier
    return Relevance(parts, parts["keywords"] + parts["meaning"], bears)
