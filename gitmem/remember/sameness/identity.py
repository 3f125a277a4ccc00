"""Decide that two texts are surely the same. No model has a say: a mistake would lose a memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitmem.remember.sameness.tokens import SPELLINGS, Kind, Token, word_token

_OPENERS = frozenset({"note", "reminder", "remember", "important", "nb", "ok", "okay"})
_NAMED_BEFORE = {word_token(word, word).key for word in ("branch", "folder", "namespace", "flag")}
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
    return SPELLINGS.get(token.word, token.word)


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
    """The tokens as they stand, then with an opening clause moved to the end."""
    yield tokens
    pauses = [place for place, token in enumerate(tokens) if token.kind is Kind.MARK]
    has_one_comma = [tokens[place].word for place in pauses] == [","]
    if has_one_comma and tokens[0].is_a("preposition", "clause"):
        main = tokens[pauses[0] + 1 :]
        if not any(token.is_a("joint") or token.word in ("and", "or") for token in main):
            yield main + tokens[: pauses[0]]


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
