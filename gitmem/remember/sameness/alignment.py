"""Pairs the terms of two statements, and keeps those left over."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gitmem.remember.sameness import lexicon
from gitmem.remember.sameness.statement import Statement, Term
from gitmem.remember.sameness.tokens import Kind

Link = tuple[Term, Term]


@dataclass(frozen=True)
class Alignment:
    one: Statement
    other: Statement
    equal: Sequence[Link]
    synonymous: Sequence[Link]
    opposed: Sequence[Link]
    # Terms whose key the other statement lacks, paired as synonyms or not.
    own: tuple[Sequence[Term], Sequence[Term]]
    # Of those, the ones that nothing accounts for.
    left: tuple[Sequence[Term], Sequence[Term]]

    @property
    def links(self) -> list[Link]:
        return [*self.equal, *self.synonymous]


def share_list(one: Term, other: Term, lists: dict[str, frozenset[str]]) -> frozenset[str]:
    return lists.get(one.key, lexicon.NOTHING) & lists.get(other.key, lexicon.NOTHING)


def parts_of(term: Term) -> list[str]:
    """The words inside an identifier or a phrase."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", term.token.word)
    return [word.lower() for word in words]


def _are_synonyms(one: Term, other: Term) -> bool:
    if one.token.kind is other.token.kind is Kind.IDENTIFIER:  # a name, bare and qualified
        short, long = sorted((one.key, other.key), key=len)
        return long.endswith((f"/{short}", f".{short}"))
    if one.token.kind is not Kind.WORD or other.token.kind is not Kind.WORD:
        return False
    keys = one.token.key, other.token.key
    short, long = keys if len(keys[0]) <= len(keys[1]) else keys[::-1]
    # The stemmer leaves "logger" apart from "log", and "successfully" from "succeed".
    is_derived = len(short) >= 4 and long.startswith(short) and len(long) - len(short) <= 4
    if not ((is_derived and not long.endswith("less")) or lexicon.are_synonyms(*keys)):
        return False
    return not (share_list(one, other, lexicon.CHOICES) or share_list(one, other, lexicon.SCOPES))


def _are_opposites(one: Term, other: Term) -> bool:
    words = one.token.kind is Kind.WORD and other.token.kind is Kind.WORD
    if not (words and lexicon.are_opposites(one.token.key, other.token.key)):
        return False
    # A word of denial has already flipped its clause.
    return not (one.token.is_a("denial") or other.token.is_a("denial"))


def _link(
    ones: Sequence[Term], others: Sequence[Term], test: Callable[[Term, Term], bool]
) -> list[Link]:
    return [(one, other) for one in ones for other in others if test(one, other)]


def _spelt_out(terms: Sequence[Term], whole: Statement) -> set[Term]:
    """Terms that `whole` holds in another shape: "retry_count" and "the retry count"."""
    keys = {term.key for term in whole.terms}
    inner = {
        lexicon.key_of(part)
        for term in whole.terms
        if term.token.kind is Kind.IDENTIFIER or "_" in term.key
        for part in parts_of(term)
    }
    return {
        term
        for term in terms
        if (term.token.kind is Kind.WORD and term.key in inner)
        or (len(parts := parts_of(term)) > 1 and keys >= set(map(lexicon.key_of, parts)))
    }


def align(one: Statement, other: Statement) -> Alignment:
    equal = _link(one.terms, other.terms, lambda a, b: a.token.key == b.token.key)
    shared = {term.key for term, _ in equal}
    ones = [term for term in one.terms if term.key not in shared]
    others = [term for term in other.terms if term.key not in shared]
    synonymous = _link(ones, others, _are_synonyms)
    settled = {term for link in synonymous for term in link}
    opposed = [link for link in _link(ones, others, _are_opposites) if not settled >= set(link)]
    settled |= _spelt_out(ones, other) | _spelt_out(others, one)
    left = [t for t in ones if t not in settled], [t for t in others if t not in settled]
    return Alignment(one, other, equal, synonymous, opposed, (ones, others), left)
