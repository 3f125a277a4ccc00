"""Decides "surely the same". No score has a say here: a mistake would lose a memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitmem.remember.sameness import lexicon
from gitmem.remember.sameness.tokens import Kind, Token

_OPENERS = frozenset({"note", "reminder", "remember", "important", "nb", "ok", "okay"})
_ADJUNCTS = ("preposition", "condition", "before", "after", "cause", "exception")
# Words whose final s changes the meaning.
_NOT_PLURAL = frozenset({"https", "windows", "news", "rails", "means", "canvas", "always", "does"})
_NAMED_BEFORE = frozenset(map(lexicon.key_of, ("branch", "folder", "namespace", "flag")))
_PAUSE = ","


def _is_filler(tokens: Sequence[Token], place: int) -> bool:
    token = tokens[place]
    before = tokens[place - 1] if place else None
    after = tokens[place + 1] if place + 1 < len(tokens) else None
    if token.quoted or "-" in token.shown:
        return False
    if token.word in _OPENERS:
        return before is None and after is not None and after.kind is Kind.MARK
    if token.word == "a":  # "plan A", "a few"
        named = token.shown == "A" and before is not None and before.kind is not Kind.MARK
        if named or after is None or after.kind is Kind.MARK or after.word in ("few", "little"):
            return False
        return not after.is_a("auxiliary", "preposition")
    if token.word == "just":  # can mean "only"
        return before is None
    return token.is_a("filler") and not (before and before.is_a("negator") and token.word != "the")


def _form(token: Token) -> str:
    if token.quoted and token.kind is not Kind.NUMBER:
        return token.shown
    if token.kind is Kind.MARK:
        return _PAUSE
    if token.kind is not Kind.WORD:
        return token.word
    word = lexicon.SAFE_SPELLINGS.get(token.word, token.word)
    # A plural may be the name of another table or command, so only verbs lose their s.
    if token.is_a("light") and token.is_a("verb") and word not in _NOT_PLURAL:
        return re.sub(r"(?<=[^s])s$", "", word)
    return word


def _may_be_literal(tokens: Sequence[Token], place: int) -> bool:
    """In "the branch is dev" or "the flag DEBUG", the very spelling may matter."""
    token = tokens[place]
    if token.kind is not Kind.WORD or token.quoted or token.is_a("naming"):
        return False
    before = [t for t in tokens[max(0, place - 2) : place] if not t.is_a("auxiliary")][-1:]
    after = [t for t in tokens[place + 1 : place + 2] if t.key in _NAMED_BEFORE]
    return any(t.is_a("naming") and not t.shown.isupper() for t in (*before, *after))


def _literal(token: Token) -> str:
    return token.shown if token.shown.isupper() and len(token.shown) > 3 else token.word


def _kept(tokens: Sequence[Token]) -> list[Token]:
    kept = [
        replace(token, quoted=True, shown=_literal(token))
        if _may_be_literal(tokens, place)
        else token
        for place, token in enumerate(tokens)
        if not _is_filler(tokens, place)
    ]
    while kept and _form(kept[-1]) == _PAUSE:
        kept.pop()
    while kept and _form(kept[0]) == _PAUSE:
        kept.pop(0)
    return kept


def _orders(tokens: list[Token]) -> Iterator[list[Token]]:
    """The tokens as they stand, then each plain reordering of a single sentence."""
    yield tokens
    pauses = [place for place, token in enumerate(tokens) if token.kind is Kind.MARK]
    if len(pauses) == 1 and tokens[pauses[0]].word == "," and tokens[0].is_a(*_ADJUNCTS):
        main = tokens[pauses[0] + 1 :]
        if not any(token.is_a("joint", "then") or token.word in ("and", "or") for token in main):
            yield main + tokens[: pauses[0]]
    if pauses:
        return
    starts = [place for place, token in enumerate(tokens) if token.is_a("preposition")]
    if len(starts) == 2 and len({tokens[place].word for place in starts} - {"of", "than"}) == 2:
        first, second = starts
        if not any(token.is_a("auxiliary", "negator", "verb") for token in tokens[first:]):
            yield tokens[:first] + tokens[second:] + tokens[first:second]
    if len(tokens) > 3 and tokens[-2].word in ("and", "or"):
        names = [lexicon.CHOICES.get(t.key) or lexicon.SCOPES.get(t.key) for t in tokens[-3::2]]
        if names[0] and names[0] == names[1] and not any(t.is_a("verb") for t in tokens[-3::2]):
            yield tokens[:-3] + tokens[:-4:-1]


def _words_and_pauses(tokens: Sequence[Token]) -> tuple[list[str], set[int]]:
    words: list[str] = []
    pauses = set()
    for place, token in enumerate(tokens):
        if token.kind is not Kind.MARK or token.quoted:
            words.append(_form(token))
        elif place and tokens[place - 1].is_a("negator"):
            words.append(_PAUSE)  # "No, deploy" is not "No deploy"
        else:
            pauses.add(len(words))
    return words, pauses


def _read_alike(one: Sequence[Token], other: Sequence[Token]) -> bool:
    words, pauses = _words_and_pauses(one)
    other_words, other_pauses = _words_and_pauses(other)
    # A pause may be left out, but one that has moved ends another clause.
    return (
        bool(words) and words == other_words and (pauses <= other_pauses or pauses >= other_pauses)
    )


def _forms(tokens: Sequence[Token]) -> Iterator[str]:
    return (_form(token) for token in tokens if token.kind is not Kind.MARK)


def surely_same(one: Sequence[Token], other: Sequence[Token]) -> bool:
    numbers = [{token.word for token in side if token.kind is Kind.NUMBER} for side in (one, other)]
    if numbers[0] != numbers[1]:
        return False
    first, second = _kept(one), _kept(other)
    if sorted(_forms(first)) != sorted(_forms(second)):  # then no order can match
        return False
    return any(_read_alike(order, second) for order in _orders(first)) or any(
        _read_alike(order, first) for order in _orders(second)
    )


def same_letters(one: str, other: str) -> bool:
    """For code, long texts and other languages. Indentation counts; a final full stop does not."""

    def lines(text: str) -> list[str]:
        text = text.strip()
        if text.endswith((".", "。")) and text[-2:-1].isalnum():
            text = text[:-1]
        return list(filter(None, map(str.rstrip, text.split("\n"))))

    return lines(one) == lines(other)
