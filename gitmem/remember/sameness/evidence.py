"""Gathers all that can be said of a text and each candidate, short of a verdict."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gitmem.index.models.embedder import Embed
from gitmem.remember.sameness.alignment import Alignment, align
from gitmem.remember.sameness.differences import CLASHES, EDIT, PARTINGS, Difference, against
from gitmem.remember.sameness.features import (
    Features,
    Meaning,
    measure,
    remainders_of,
    words_to_embed,
)
from gitmem.remember.sameness.identity import same_letters, surely_same
from gitmem.remember.sameness.musing import is_musing
from gitmem.remember.sameness.polarity import polarity_differences
from gitmem.remember.sameness.quantities import fold_quantities
from gitmem.remember.sameness.roles import (
    are_verbs,
    is_means,
    lone_edit,
    substitutions,
    swaps,
    symbol_differences,
)
from gitmem.remember.sameness.statement import Statement, read
from gitmem.remember.sameness.tokens import Kind, Token, tokenise
from gitmem.remember.sameness.values import value_differences

# Pairing terms is quadratic, and the model reads no further than this.
_MOST_CHARACTERS = 1200
_MOST_TOKENS = 200
_MOST_SPLIT_CHARACTERS = 20_000
# Past these counts a text is a table or a log, and no statement.
_MOST_VALUES = 16
_MOST_REPEATS = 10
# Fewer words than this lean on their heading: "Timeout: 30 seconds".
_FEWEST_WORDS_ALONE = 4
# Below this cosine no rewording or conflict has been seen, so the words are not embedded.
_LEAST_COSINE = 0.3
# Decisions, failed memories and the subject of the day are candidates again and again.
_TEXTS_KEPT = 512
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n")
_CODE = re.compile(r"```|~~~|^(?: {2,}|\t)\S|[{};]$|\w\(", re.MULTILINE)


@dataclass
class Evidence:
    similarity: float
    is_same: bool = False
    # The two texts, less the heading and sentences that they share.
    unshared: tuple[str, str] = ("", "")
    differences: Sequence[Difference] = ()
    # Empty when the pair is too far apart, too long or not in English.
    features: Features = field(default_factory=dict)

    def has(self, *kinds: str) -> bool:
        return any(difference.kind in kinds for difference in self.differences)

    @property
    def may_agree(self) -> bool:
        return bool(self.features) and not self.has(*PARTINGS, *CLASHES, EDIT)

    @property
    def may_conflict(self) -> bool:
        """A changed word alone is no conflict, unless it names who holds a post."""
        if not self.features or self.has(*PARTINGS):
            return False
        stated = self.has(*CLASHES, "opposite", "voice", "denial")
        return stated or bool(self.features["rival_holders"])


_Pending = tuple[Evidence, Alignment]


def _overlap(one: str, other: str) -> float:
    """The share of words in common. CJK has no spaces, so there a character is a word."""
    ones, others = (
        set(re.findall(r"[\u2e80-\ud7ff]|\w+", text[: 4 * _MOST_CHARACTERS].lower()))
        for text in (one, other)
    )
    return 2 * len(ones & others) / max(1, len(ones) + len(others))


@functools.lru_cache(maxsize=_TEXTS_KEPT)
def _english_tokens(text: str) -> list[Token] | None:
    if len(text) > _MOST_CHARACTERS:
        return None
    letters = [character for character in text if character.isalpha()]
    if sum(not letter.isascii() for letter in letters) > len(letters) / 10:
        return None
    tokens = fold_quantities(tokenise(text))
    foreign = sum(token.is_a("foreign") and token.shown.islower() for token in tokens)
    english = sum(token.is_a("auxiliary", "function", "filler", "preposition") for token in tokens)
    return None if len(tokens) > _MOST_TOKENS or foreign > english / 2 else tokens


@functools.lru_cache(maxsize=_TEXTS_KEPT)
def _statement(text: str) -> Statement | None:
    statement = read(_english_tokens(text) or [])
    keys = Counter(term.key for term in statement.terms)
    values = sum(term.is_name or term.token.kind is not Kind.WORD for term in statement.terms)
    is_prose = keys and values <= _MOST_VALUES and max(keys.values()) <= _MOST_REPEATS
    return statement if is_prose else None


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
    ones, others = (list(filter(None, _SENTENCE_BREAK.split(text))) for text in (one, other))
    shared = set(ones) & set(others)
    rest = ["\n".join(s for s in side if s not in shared) for side in (ones, others)]
    return (rest[0], rest[1]) if shared and all(rest) else (one, other)


def _is_same(one: str, other: str) -> bool:
    if same_letters(one, other):
        return True
    ones, others = _english_tokens(one), _english_tokens(other)
    if ones is None or others is None:
        return False
    has_code = any(_CODE.search(re.sub(r"`[^`\n]+`", "x", text)) for text in (one, other))
    return not has_code and surely_same(ones, others)


def _differences(pair: Alignment) -> list[Difference]:
    found = [*value_differences(pair), *swaps(pair), *polarity_differences(pair)]
    found += symbol_differences(pair)
    musings = is_musing(pair.one) + is_musing(pair.other)
    # Two musings may repeat each other, but cannot contradict.
    if musings == 1 or (musings and found):
        return [Difference("musing", "a question or a thought, not a claim")]
    explained = {term for difference in found for term in difference.terms}
    explained |= {term for link in pair.opposed for term in link}
    if (edit := lone_edit(pair)) and explained.isdisjoint(edit):
        means = all(map(is_means, edit))
        # Synonyms elsewhere show that the sentence was reworded, not copied.
        if means or not pair.synonymous:
            found.append(against("means" if means else EDIT, edit))
            explained.update(edit)
    changed = (link for link in substitutions(pair) if not are_verbs(link, pair))
    return found + [against("word", link) for link in changed if explained.isdisjoint(link)]


def _vectors(texts: Sequence[str], embed: Embed | None) -> dict[str, NDArray[np.float32]]:
    distinct = list(dict.fromkeys(texts))
    return dict(zip(distinct, embed(distinct), strict=True)) if embed and distinct else {}


def _measure(
    pending: Sequence[_Pending],
    vectors: Mapping[str, NDArray[np.float32]],
    embed: Embed | None,
    could_agree: Callable[[Evidence], bool] | None,
) -> None:
    words = _vectors(sorted({w for _, pair in pending for w in words_to_embed(pair)}), embed)
    unsettled = []
    for evidence, pair in pending:
        one, other = evidence.unshared
        meaning = Meaning((vectors[one], vectors[other]), words) if embed else None
        evidence.features = measure(pair, evidence.differences, meaning)
        if embed and (could_agree is None or could_agree(evidence)):
            unsettled.append((evidence, remainders_of(pair, evidence.differences)))
    phrases = _vectors([phrase for _, both in unsettled for phrase in both], embed)
    for evidence, both in unsettled:
        if both:
            evidence.features["remainders"] = float(phrases[both[0]] @ phrases[both[1]])


def gather(
    text: str,
    others: Sequence[str],
    embed: Embed | None,
    could_agree: Callable[[Evidence], bool] | None = None,
) -> list[Evidence]:
    """Calls `embed` for the texts, for the words that they do not share, and for their remainders.

    With `could_agree`, work that cannot change a verdict is left out: the features of texts on
    different matters, and the remainders of a pair that fails it even if those are alike.
    """
    cores = [_unshared(text, other) for other in others]
    texts = list(dict.fromkeys([text, *others, *(part for core in cores for part in core)]))
    vectors = _vectors(texts, embed)
    found: list[Evidence] = []
    pending: list[_Pending] = []
    for other, core in zip(others, cores, strict=True):
        similarity = float(vectors[text] @ vectors[other]) if embed else _overlap(text, other)
        evidence = Evidence(min(1.0, similarity), _is_same(text, other), core)
        found.append(evidence)
        if evidence.is_same or (embed and similarity < _LEAST_COSINE):
            continue
        if (first := _statement(core[0])) and (second := _statement(core[1])):
            pair = align(first, second)
            evidence.differences = _differences(pair)
            if not (could_agree and evidence.has(*PARTINGS)):
                pending.append((evidence, pair))
    _measure(pending, vectors, embed, could_agree)
    return found
