"""Judge a text against its candidates: identity first, then the entailment model, with vetoes."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from gitmem.index.language import (
    ENGLISH,
    is_foreign,
    language_of,
    possible_languages,
    sounds_foreign,
    stop_words,
)
from gitmem.index.models.embedder import Embed, Vectors
from gitmem.index.models.entailment import Read
from gitmem.index.terms import overlap
from gitmem.records.sentences import split_sentences
from gitmem.remember.sameness.differences import Difference, contrast, first_difference
from gitmem.remember.sameness.identity import same_letters, surely_same
from gitmem.remember.sameness.quantities import fold_quantities
from gitmem.remember.sameness.tokens import GRAMMAR, Token, tokenise
from gitmem.remember.sameness.wording import only_reordered, seems_reworded

Relation = Literal["same", "similar", "conflict", "related", "unrelated"]
Link = Literal["similar", "conflict"]

# The least probabilities that the entailment model must give, chosen on limits.tsv.
LEAST_CONFLICT = 0.8
LEAST_REWORDING = 0.6
# This is enough where the words alone would link the pair in the same way.
LEAST_SUPPORT = 0.4
# Reading this many pairs takes about as long as the rest of a write.
MOST_IN_DOUBT = 4
_LEAST_COSINE_TO_READ = 0.35
_RELATED = 0.4
# Past these lengths a text is a table or a log, and no statement.
_MOST_CHARACTERS = 1200
_MOST_TOKENS = 200
_MOST_SPLIT_CHARACTERS = 20_000
# Fewer words than this lean on their heading: "Timeout: 30 seconds".
_FEWEST_WORDS_ALONE = 4
_NOT_COMPARED = "not compared, since one is not in English, so it may say the same or the opposite"
_SAYS_PORT = re.compile(r"(?i)\bport\b")
_COLON_BEFORE_A_PORT = re.compile(r"(?<=[A-Za-z]):(?=\d{2,5}\b)")
_CODE = re.compile(r"```|~~~|^(?: {2,}|\t)\S|[{};]$|\w\(", re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    relation: Relation
    similarity: float  # the cosine, or without a model the share of words in common
    reason: str
    is_compared: bool = True  # False if a text is not in English, so that they may well conflict


@dataclass
class _Pair:
    similarity: float
    is_same: bool
    # The two texts less the heading and sentences that they share, and the cosine of those.
    unshared: tuple[str, str]
    cosine: float | None
    is_english: bool
    is_worth_reading: bool = False
    difference: Difference | None = None
    link: Link | None = None


def _overlap(one: str, other: str) -> float:
    """The share of words in common. CJK has no spaces, so there a character is a word."""
    ones, others = (
        set(re.findall(r"[\u2e80-\ud7ff]|\w+", text[: 4 * _MOST_CHARACTERS].lower()))
        for text in (one, other)
    )
    return overlap(ones, others)


@functools.lru_cache(maxsize=512)
def _tokens(text: str) -> list[Token]:
    return fold_quantities(tokenise(text))


@functools.lru_cache(maxsize=512)
def _is_english(text: str) -> bool:
    """A short text may be too little to tell a language by. If it has signs of another, it needs
    a word of English grammar that the other lacks."""
    text = text[:_MOST_CHARACTERS]
    letters = [character for character in text if character.isalpha()]
    if is_foreign(text) or sum(not letter.isascii() for letter in letters) > len(letters) / 10:
        return False
    if language_of(text) == ENGLISH or not (possible := possible_languages(text)):
        return True
    tokens = [token for token in _tokens(text) if not token.quoted and len(token.word) > 1]
    words = {token.word.casefold() for token in tokens}
    grammar = {token.word for token in tokens if token.is_a(*GRAMMAR)}
    theirs = words & frozenset().union(*map(stop_words, possible))
    has_their_words = bool(theirs - stop_words(ENGLISH)) or not all(map(str.isascii, letters))
    return bool(grammar - theirs) or not (has_their_words or sounds_foreign(text))


def _english_tokens(text: str) -> list[Token]:
    """Empty for a long text, or one in another language."""
    tokens = _tokens(text) if len(text) <= _MOST_CHARACTERS and _is_english(text) else []
    return tokens if len(tokens) <= _MOST_TOKENS else []


def _below_heading(one: str, other: str) -> tuple[str, str]:
    """An import puts the same "Heading: " before each line of a section."""
    (heading, _, first), (its_heading, _, second) = one.partition(": "), other.partition(": ")
    stand_alone = min(len(first.split()), len(second.split())) >= _FEWEST_WORDS_ALONE
    return (first, second) if heading == its_heading and stand_alone else (one, other)


def _unshared(one: str, other: str) -> tuple[str, str]:
    """Two texts without the heading and sentences that they share, which would drown the rest."""
    if max(len(one), len(other)) > _MOST_SPLIT_CHARACTERS:
        return one, other
    one, other = _below_heading(one, other)
    ones, others = (split_sentences(text, also_at="\n") for text in (one, other))
    shared = set(ones) & set(others)
    rest = ["\n".join(s for s in side if s not in shared) for side in (ones, others)]
    return (rest[0], rest[1]) if shared and all(rest) else (one, other)


def _is_same(one: str, other: str) -> bool:
    if same_letters(one, other):
        return True
    ones, others = _english_tokens(one), _english_tokens(other)
    if not (ones and others):
        return False
    has_code = any(_CODE.search(re.sub(r"`[^`\n]+`", "x", text)) for text in (one, other))
    return not has_code and surely_same(ones, others)


def _pairs(text: str, others: Sequence[str], embed: Embed | None) -> list[_Pair]:
    unshared = [_unshared(text, other) for other in others]
    texts = list(dict.fromkeys([text, *others, *chain(*unshared)]))
    vectors = dict(zip(texts, embed(texts), strict=True)) if embed and others else {}

    def cosine(one: str, other: str) -> float:
        return min(1.0, float(vectors[one] @ vectors[other]))

    similarity = cosine if vectors else _overlap
    return [
        _Pair(
            similarity(text, other),
            _is_same(text, other),
            rest,
            cosine(*rest) if vectors else None,
            all(map(_is_english, (text, other, *rest))),
        )
        for other, rest in zip(others, unshared, strict=True)
    ]


def _judge_by_words(pair: _Pair) -> None:
    ones, others = map(_english_tokens, pair.unshared)
    if pair.is_same or not (pair.is_english and ones and others):
        return
    if only_reordered(ones, others):
        pair.link = "similar"
        return
    pair.difference = first_difference(ones, others)
    conflict = pair.difference.conflict if pair.difference else None
    is_settled = conflict in ("yes", "no")
    pair.is_worth_reading = not is_settled and (pair.cosine or 0) >= _LEAST_COSINE_TO_READ
    if conflict in ("yes", "probably"):
        pair.link = "conflict"
    elif conflict is None and seems_reworded(ones, others, pair.cosine):
        pair.link = "similar"


def _by_model(pair: _Pair, answer: Vectors) -> Link | None:
    conflict, rewording, _ = answer
    if pair.link == "conflict":
        # Where it sees a rewording, it has overlooked the one change.
        return "conflict" if conflict + rewording >= LEAST_SUPPORT else None
    if conflict >= LEAST_CONFLICT:
        return "conflict"
    least = LEAST_SUPPORT if pair.link else LEAST_REWORDING
    return "similar" if rewording >= least and not pair.difference else None


def _for_the_model(*texts: str) -> tuple[str, str]:
    """In a set order, so that it does not matter which text was written first."""
    # The model does not know that "db:5432" is port 5432, and so suspects a conflict.
    if any(_SAYS_PORT.search(text) for text in texts):
        texts = tuple(_COLON_BEFORE_A_PORT.sub(" port ", text) for text in texts)
    return min(texts), max(texts)


def _ask(read: Read, pairs: Sequence[_Pair]) -> None:
    answers = read([_for_the_model(*pair.unshared) for pair in pairs]) if pairs else []
    for pair, answer in zip(pairs, answers, strict=True):
        if answer is not None:
            pair.link = _by_model(pair, answer)


def _ask_about_nearest(read: Read, pairs: Sequence[_Pair]) -> None:
    """The model reads the nearest few pairs, and any other that the words would link."""
    ranked = sorted((p for p in pairs if p.is_worth_reading), key=lambda p: -(p.cosine or 0))
    nearest, rest = ranked[:MOST_IN_DOUBT], ranked[MOST_IN_DOUBT:]
    unlinked = [pair for pair in rest if not pair.link]
    _ask(read, nearest + [pair for pair in rest if pair.link])
    # When the answers are mixed, the other pairs show which answer is the stray one.
    if {"similar", "conflict"} <= {pair.link for pair in pairs}:
        _ask(read, unlinked)


def _drop_stray_conflicts(pairs: Sequence[_Pair]) -> None:
    """A text that rewords most of a group has probably been misread against the rest of it."""
    links = [pair.link for pair in pairs]
    if links.count("similar") > links.count("conflict"):
        for pair in pairs:
            if pair.link == "conflict" and not pair.difference:
                pair.link = None


def _verdict(pair: _Pair) -> Verdict:
    if pair.is_same:
        return Verdict("same", pair.similarity, "only the wording differs")
    if pair.link == "similar":
        return Verdict("similar", pair.similarity, "it seems to say the same in other words")
    if pair.link == "conflict":
        reason = pair.difference.reason if pair.difference else contrast(*pair.unshared)
        return Verdict("conflict", pair.similarity, reason)
    if not pair.is_english:
        return Verdict("related", pair.similarity, _NOT_COMPARED, is_compared=False)
    if pair.similarity < _RELATED:
        return Verdict("unrelated", pair.similarity, "it is on another subject")
    reason = pair.difference.reason if pair.difference else "it is on the same subject"
    return Verdict("related", pair.similarity, reason)


def compare(
    text: str, others: Sequence[str], embed: Embed | None, read: Read | None = None
) -> list[Verdict]:
    """One verdict for each of `others`. An error from `embed` is left to the caller."""
    pairs = _pairs(text, others, embed)
    for pair in pairs:
        _judge_by_words(pair)
    if embed and read:
        _ask_about_nearest(read, pairs)
        _drop_stray_conflicts(pairs)
    return [_verdict(pair) for pair in pairs]
