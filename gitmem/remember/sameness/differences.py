"""Find the differences that rule out a rewording, whatever the entailment model says."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import Literal

from gitmem.records.negation import HEDGE
from gitmem.records.text import one_line
from gitmem.remember.sameness.tokens import GRAMMAR, Kind, Token
from gitmem.remember.sameness.wording import (
    Words,
    is_copy,
    keys_of,
    middles,
    negations,
    shared_ends,
    words_of,
)

_SHOWN_CHARACTERS = 60
_BARE_UNITS = frozenset({"", "version", "year"})
_TICKET = re.compile(r"[A-Z]{2,}-\d+|#\d+|[0-9a-f]{7,40}")
_MUSING = re.compile(
    r"\?[ ).!]*$"
    r"|^(?:should|shall|can|could|would|do|did) (?:we|i)\b|^(?:is|are) (?:it|there|we)\b"
    r"|^(?:what|how) (?:if|about)\b|^why not\b|^(?:open )?(?:idea|question|thought|proposal) :"
    rf"|\b{HEDGE}\b"
    r"|\b(?:we|i) (?:might|could(?! not))\b|\b(?:might|could|may) be worth\b"
    r"|\b(?:are|am) considering\b|\bthink(?:ing)? (?:about|of)\b"
)
# "X is Y" and "X and Y" read the same both ways.
_SYMMETRIC = frozenset({"and", "or", "is", "are", "was", "were", "be", "="})
_OPPOSED = [
    set(words.split("/"))
    for words in (
        *("from/to", "from/into", "to/by", "and/or", "in/out", "on/off", "over/under"),
        *("for/against", "if/unless", "before/after", "</>", "+/-", "all/some", "≤/≥"),
    )
]


@dataclass(frozen=True)
class Difference:
    """Something that rules out a rewording. `conflict` says whether it makes a conflict."""

    conflict: Literal["no", "maybe", "probably", "yes"]
    reason: str


def _quote(text: str) -> str:
    return '"' + one_line(text.rstrip(".,;:"), _SHOWN_CHARACTERS) + '"'


def contrast(one: str, other: str) -> str:
    """Say how two texts differ, leaving out the words that both begin or end with."""
    ones, others = (text.rstrip(". \n").split() for text in (one, other))
    start, end = shared_ends(ones, others)
    first, second = (" ".join(side[start : len(side) - end]) for side in (ones, others))
    if first and second:
        return f"one says {_quote(first)} and the other says {_quote(second)}"
    return f"only one says {_quote(first or second)}"


def _rivals(one: Token, other: Token) -> str:
    return f"one says {_quote(one.shown)} and the other says {_quote(other.shown)}"


def _change_places(*parts: Words) -> str:
    first, second = (" ".join(dict.fromkeys(word.shown for word in part)) for part in parts)
    return f"{_quote(first)} and {_quote(second)} change places"


def _content(words: Words) -> list[Token]:
    return [word for word in words if word.quoted or not word.is_a(*GRAMMAR)]


def _is_musing(tokens: Words) -> bool:
    """A question that the text goes on to answer ("Build stuck? Clear the cache.") is a claim."""
    return bool(_MUSING.search(" ".join(token.word for token in tokens if not token.quoted)))


def _is_count(words: Words, place: int) -> bool:
    """Whether a plural follows the number, as in "3 replicas"."""
    return any(w.word.endswith("s") and not w.is_a(*GRAMMAR) for w in words[place + 1 : place + 2])


def _labels(tokens: Words) -> dict[str, list[Token]]:
    """The numbers that say which thing is meant, by the kind of thing: "worker 3", "PROJ-12"."""
    found: dict[str, list[Token]] = {}
    for place, token in enumerate(tokens):
        if token.kind is Kind.IDENTIFIER and _TICKET.fullmatch(token.word):
            found.setdefault("item", []).append(token)
        is_bare = token.kind is Kind.NUMBER and token.word.strip().isdigit()
        # In "Writer 3 says", what looks like a plural is the verb.
        is_count = place > 1 and _is_count(tokens, place)
        if is_bare and not is_count and place and tokens[place - 1].is_a("numbered"):
            found.setdefault(tokens[place - 1].word, []).append(token)
    return found


def _other_things(ones: Words, others: Words) -> Iterator[Difference]:
    if _is_musing(ones) != _is_musing(others):
        yield Difference("no", "one is a question or a thought, not a claim")
    theirs = _labels(others)
    for thing, labels in _labels(ones).items():
        for one, other in zip(labels, theirs.get(thing, ()), strict=False):
            if one.key != other.key:
                first, second = f"{thing} {one.shown}", f"{thing} {other.shown}"
                yield Difference("no", f"one is about {first} and the other about {second}")


def _is_name(token: Token) -> bool:
    return token.kind is Kind.IDENTIFIER or token.quoted or token.is_a("host")


def _are_rivals(one: Token, other: Token) -> bool:
    if Kind.NUMBER not in (one.kind, other.kind):
        return _is_name(one) and _is_name(other)
    units = {one.unit, other.unit}
    return one.kind is other.kind and (len(units) == 1 or units <= _BARE_UNITS)


def _own(words: Words, others: Words) -> list[Token]:
    keys = set(keys_of(others))
    return [word for word in words if word.key not in keys]


def _changed_values(ones: Words, others: Words) -> Iterator[Difference]:
    for one, other in product(_own(ones, others), _own(others, ones)):
        if _are_rivals(one, other):
            yield Difference("maybe", _rivals(one, other))
    # A host is spelt one way only, even when it is made of plain words, as db-old is.
    spellings = [{word.shown.lower() for word in side} for side in (ones, others)]
    hosts = [word for word in (*ones, *others) if word.is_a("host")]
    if lone := [host for host in hosts if host.shown.lower() in spellings[0] ^ spellings[1]]:
        yield Difference("maybe", f"only one names {_quote(lone[0].shown)}")


def _is_answer(words: Words, place: int) -> bool:
    """Whether a value is what the text states, and not what it is about."""
    word, following = words[place], words[place + 1 : place + 2]
    is_in_subject = place < 2 and len(words) - place > 2
    if word.kind is Kind.NUMBER:
        is_amount = word.unit not in _BARE_UNITS or word.word.endswith("times")
        is_amount = is_amount or (not word.unit and _is_count(words, place))
        return word.unit not in ("date", "period") and (is_amount or not is_in_subject)
    # "Never edit a.py" leaves room for "Never edit b.py", and "We support X" for "We support Y".
    is_one_of_many = any(other.is_a("negator", "listing") for other in words[:place])
    return not (
        is_in_subject or is_one_of_many or any(after.is_a("auxiliary") for after in following)
    )


def _one_change(ones: Words, others: Words) -> Iterator[Difference]:
    """The texts are equal but for one value or one small word."""
    first, second = middles(ones, others)
    # The parts of a hyphenated word are all shown as the whole of it.
    if any(len({word.shown for word in side}) != 1 for side in (first, second)):
        return
    one, other = first[0], second[0]
    place, _ = shared_ends(keys_of(ones), keys_of(others))
    are_names = all(_is_name(word) or word.shown[0].isupper() for word in (one, other))
    is_value = (are_names or _are_rivals(one, other)) and _is_answer(ones, place)
    if is_value and one.kind is Kind.NUMBER:
        # The model can take "Serve on port 8080" and "Serve on port 9090" for two facts.
        yield Difference("yes", _rivals(one, other))
    elif is_value or {one.word, other.word} in _OPPOSED:
        yield Difference("probably", _rivals(one, other))
    elif Kind.SYMBOL is one.kind is other.kind:
        yield Difference("maybe", _rivals(one, other))


def _negated(ones: Words, others: Words) -> Iterator[Difference]:
    """The texts are equal but for one "not"."""
    claims = [
        [w.key for w in side if not w.is_a("negator", "auxiliary") and w.word != "always"]
        for side in (ones, others)
    ]
    denials = negations(ones) + negations(others)
    if claims[0] == claims[1] and len(denials) == 1:
        denial = _quote(denials[0].shown.lower())
        yield Difference("probably", f"one says {denial} and the other does not")


def _rejected(words: Words) -> dict[str, Token]:
    """The Y of "X, not Y", "X, never Y" and "X instead of Y"."""
    return {
        after.key: after
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if word.key in ("not", "never", "instead_of") and not before.is_a(*GRAMMAR)
    }


def _reversed_choice(ones: Words, others: Words) -> Iterator[Difference]:
    """Each text turns down what the other chooses: "X, never Y" and "Y, not X"."""
    rejected = _rejected(ones), _rejected(others)
    first, second = (
        [word for key, word in own.items() if key not in its and key in keys_of(_content(side))]
        for own, its, side in ((*rejected, others), (*rejected[::-1], ones))
    )
    if first and second:
        yours, theirs = _quote(first[0].shown), _quote(second[0].shown)
        yield Difference("probably", f"one rules out {yours} and the other rules out {theirs}")


def _swapped_roles(ones: Words, others: Words) -> Iterator[Difference]:
    """Two stretches of words change places, and the words between them stay."""
    first, second = middles(ones, others)
    keys, moved = keys_of(first), keys_of(second)
    if sorted(keys) != sorted(moved):
        return
    for left, right in combinations(range(1, len(keys)), 2):
        if keys[right:] + keys[left:right] + keys[:left] != moved:
            continue
        # A phrase that brings its own preposition along keeps its role.
        is_phrase = first[0].is_a(*GRAMMAR) and first[right].is_a(*GRAMMAR)
        if not is_phrase and not all(word.word in _SYMMETRIC for word in first[left:right]):
            yield Difference("probably", _change_places(first[:left], first[right:]))


def _shuffled(ones: Words, others: Words) -> Iterator[Difference]:
    """One text is nearly a copy of the other, with three of its words in reverse order.

    Moving one phrase, as rewordings do, never reverses three words. A passive voice does.
    """
    counts = Counter(keys_of(ones)), Counter(keys_of(others))
    if not is_copy(ones, others) or counts[0]["by"] != counts[1]["by"]:
        return
    places = {word.key: place for place, word in enumerate(others)}
    unique = [word for word in ones if counts[0][word.key] == counts[1][word.key] == 1]
    for at, middle in enumerate(unique):
        place = places[middle.key]
        later = [word for word in _content(unique[:at]) if places[word.key] > place]
        earlier = [word for word in _content(unique[at + 1 :]) if places[word.key] < place]
        if later and earlier and middle.word not in _SYMMETRIC:
            yield Difference("maybe", _change_places(later[:1], earlier[:1]))


def first_difference(one: Words, other: Words) -> Difference | None:
    """The difference that rules out the most."""
    ones, others = words_of(one), words_of(other)
    found = chain(
        _other_things(one, other),
        _one_change(ones, others),
        _negated(ones, others),
        _reversed_choice(ones, others),
        _swapped_roles(ones, others),
        _changed_values(ones, others),
        _shuffled(ones, others),
    )
    return next(found, None)
