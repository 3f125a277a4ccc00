"""Line up the words of two texts, and tell the rewordings that need no entailment model."""

from collections import Counter
from collections.abc import Sequence

from gitmem.remember.sameness.tokens import Kind, Token

Words = Sequence[Token]

_LIGHT_PREPOSITIONS = frozenset({"in", "at", "for", "of", "with"})
_LONGEST_EDIT = 2
# The share of its words that a copy keeps, with room for an "is" or an "of" to change.
_COPIED = 0.85
# The least cosine of a rewording. Texts that give the same numbers and identifiers need less.
_LEAST_COSINE = 0.9
_LEAST_COSINE_WITH_VALUES = 0.8


def words_of(tokens: Words) -> list[Token]:
    """The tokens without punctuation and filler."""
    return [t for t in tokens if t.kind is not Kind.MARK and (t.quoted or not t.is_a("filler"))]


def keys_of(words: Words) -> list[str]:
    return [word.key for word in words]


def negations(words: Words) -> list[Token]:
    return [word for word in words if word.is_a("negator") and not word.quoted]


def shared_ends(ones: Sequence[str], others: Sequence[str]) -> tuple[int, int]:
    """How many words the two share at the start, and how many more at the end."""
    shorter = min(len(ones), len(others))
    start = next((n for n in range(shorter) if ones[n] != others[n]), shorter)
    rest = shorter - start
    return start, next((n for n in range(rest) if ones[-1 - n] != others[-1 - n]), rest)


def middles(ones: Words, others: Words) -> tuple[Words, Words]:
    """The two without the words that both begin or end with."""
    start, end = shared_ends(keys_of(ones), keys_of(others))
    return ones[start : len(ones) - end], others[start : len(others) - end]


def is_copy(ones: Words, others: Words) -> bool:
    """Whether the two have nearly the same words, in whatever order."""
    shared = Counter(keys_of(ones)) & Counter(keys_of(others))
    return shared.total() >= _COPIED * max(len(ones), len(others))


def only_reordered(one: Words, other: Words) -> bool:
    """Whether "X and Y" has become "Y and X", which the model takes for swapped roles."""
    first, second = middles(words_of(one), words_of(other))
    is_pair = len(first) == 3 and first[1].word in ("and", "or")
    return is_pair and keys_of(first) == keys_of(second)[::-1]


def _claim(words: Words) -> list[str]:
    kept = (word for word in words if not word.is_a("auxiliary", "function", "negator"))
    return [word.key for word in kept if word.word not in _LIGHT_PREPOSITIONS]


def seems_reworded(one: Words, other: Words, cosine: float | None) -> bool:
    """A cautious guess, for texts in which no difference was found."""
    ones, others = words_of(one), words_of(other)
    if len(negations(ones)) != len(negations(others)):
        return False
    if _claim(ones) == _claim(others) != []:
        return True
    # A copy with a few words changed or moved has a high cosine, whatever it now says.
    is_edit = max(map(len, middles(ones, others))) <= _LONGEST_EDIT
    if cosine is None or is_edit or is_copy(ones, others):
        return False
    values = [{word.key for word in side if word.kind is not Kind.WORD} for side in (ones, others)]
    has_same_values = values[0] and values[0] == values[1]
    return cosine >= (_LEAST_COSINE_WITH_VALUES if has_same_values else _LEAST_COSINE)
