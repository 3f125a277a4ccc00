"""Differences of number, identifier and name, and whether they change the subject or the value."""

import re
from collections.abc import Iterator
from itertools import product

from gitmem.sameness import lexicon
from gitmem.sameness.alignment import Alignment, parts_of, share_list
from gitmem.sameness.differences import Difference, against
from gitmem.sameness.statement import Statement, Term
from gitmem.sameness.tokens import Kind

_BARE_UNITS = frozenset({"", "version", "year"})
_SCOPE_PREPOSITIONS = frozenset({"in", "on", "for", "during", "of", "under", "within", "across"})
_ALWAYS_SCOPES = frozenset({"statistic", "split", "warmth", "token"})
_TICKET = re.compile(r"[A-Z]{2,}-\d+|#\d+|[0-9a-f]{7,40}")
_SHAPES = tuple(map(re.compile, (r"^--?\w", r"^[A-Z\d_]+$", r"[/.]\D")))


def _is_period(term: Term, statement: Statement) -> bool:
    before = statement.beside(term, -1)
    if term.token.unit in ("date", "year"):
        if before and before.is_a("setting"):
            return False
        heading = term.place == 0 or term.in_subject
        return statement.is_past or heading or term.preposition in ("in", "for", "of")
    window = before is not None and before.word in ("last", "past", "first", "previous")
    return window and term.preposition != ""


def _is_label(term: Term, statement: Statement) -> bool:
    """Whether a bare number names a thing ("worker 3") and does not measure it."""
    before, after = statement.beside(term, -1), statement.beside(term, 1)
    if term.token.unit not in ("", "version"):
        return False
    if term.in_subject and not statement.has("obligation", "post"):
        named = before and before.kind is not Kind.MARK and not before.is_a(*lexicon.GRAMMAR)
        return bool(named or term.token.unit)
    if before is None or before.kind is not Kind.WORD or before.key in lexicon.CHOICES:
        return False
    if before.is_a("numbered") and not before.word.endswith(("s", "ed")):
        return not (after and after.word.endswith("s") and not after.classes)
    if term.token.unit or before.classes or before.word.endswith(("s", "ed")):
        return False
    is_product = before.shown[0].isupper() and term.place > 1
    return not is_product and (statement.is_past or not lexicon.is_listed(before.key))


def _counted(term: Term, statement: Statement) -> str:
    """The noun after a number, as in "3 projects"."""
    after = statement.beside(term, 1)
    is_noun = after and after.kind is Kind.WORD and not after.is_a("preposition", *lexicon.JOINTS)
    return after.key if after and is_noun and not after.is_a("auxiliary") else ""


def _number_kind(one: Term, other: Term, pair: Alignment) -> str:
    periods = _is_period(one, pair.one), _is_period(other, pair.other)
    if any(periods) if one.token.unit == "date" else all(periods):
        return "label"
    if _is_label(one, pair.one) and _is_label(other, pair.other):
        return "label"
    nouns = _counted(one, pair.one), _counted(other, pair.other)
    if not one.token.unit and all(nouns) and {t.key for t, _ in pair.links}.isdisjoint(nouns):
        return "tally"
    return "number"


def _numbers(pair: Alignment) -> Iterator[Difference]:
    ones, others = ([t for t in side if t.token.kind is Kind.NUMBER] for side in pair.own)
    for one, other in product(ones, others):
        units = {one.token.unit, other.token.unit}
        if len(units) == 1 or units <= _BARE_UNITS:
            yield against(_number_kind(one, other, pair), (one, other))
        # "30 seconds" and "30 MB" differ, while "nightly" and "at 02:00" may well agree.
        elif "clock" not in units and one.token.shown.split()[0] != other.token.shown.split()[0]:
            yield against("tally", (one, other))
        elif "clock" not in units and units.isdisjoint(_BARE_UNITS):
            yield against("number", (one, other))


def _repeated_values(pair: Alignment) -> Iterator[Difference]:
    """Catches "worker 3 wrote item 3" against "worker 3 wrote item 4", where one key is new."""
    for kind in (Kind.NUMBER, Kind.IDENTIFIER):
        ones, others = (
            [t for t in s.terms if t.token.kind is kind] for s in (pair.one, pair.other)
        )
        if len(ones) != len(others) or sorted(t.key for t in ones) == sorted(t.key for t in others):
            continue
        for one, other in zip(ones, others, strict=True):
            both_new = one in pair.own[0] and other in pair.own[1]
            if one.key != other.key and one.token.unit == other.token.unit and not both_new:
                name = _number_kind(one, other, pair) if kind is Kind.NUMBER else "identifier"
                yield against(name, (one, other))


def _is_scope(term: Term, statement: Statement) -> bool:
    after = statement.beside(term, 1)
    modifies = after is not None and (after.word == ":" or after.kind is Kind.WORD)
    return term.in_subject or modifies or term.preposition in _SCOPE_PREPOSITIONS


def _is_subject(term: Term, statement: Statement) -> bool:
    after = statement.beside(term, 1)
    heading = term.clause == 0 and after is not None and after.word == ":"
    if heading or term.preposition == "for" or term.in_condition:
        return True
    return term.in_subject and not statement.has("post")


def _shape(term: Term) -> int:
    """Tells flags, constants and paths apart: one of each is no rivalry."""
    return next((n for n, shape in enumerate(_SHAPES) if shape.search(term.token.shown)), -1)


def _are_siblings(one: Term, other: Term) -> bool:
    """Whether both are parts of hyphenated names such as db-old and db-new."""
    ones, others = one.token.shown.lower().split("-"), other.token.shown.lower().split("-")
    if len(ones) != len(others) or len(ones) == 1 or set(ones).isdisjoint(others):
        return False
    return not lexicon.are_synonyms(one.key, other.key)


def _identifier_kind(one: Term, other: Term, pair: Alignment) -> str:
    letters = [[part for part in parts_of(term) if part.isalpha()] for term in (one, other)]
    if all(_TICKET.fullmatch(term.token.word) for term in (one, other)):
        return "label"
    if letters[0] == letters[1] and pair.one.is_past and pair.other.is_past:
        return "label"
    return "identifier" if _shape(one) == _shape(other) else "name"


def _rival_kind(one: Term, other: Term, pair: Alignment) -> str | None:
    unexplained = one in pair.left[0] and other in pair.left[1]
    if scopes := share_list(one, other, lexicon.SCOPES):
        scoped = _is_scope(one, pair.one) or _is_scope(other, pair.other)
        # In "use the staging key in CI", the scope is the one that both share.
        scoped &= one.in_subject or not any(
            share_list(one, t, lexicon.SCOPES) for t, _ in pair.equal
        )
        return "scope" if scoped or scopes & _ALWAYS_SCOPES else "choice"
    if share_list(one, other, lexicon.CHOICES):
        return "choice"
    if _are_siblings(one, other):
        return "identifier"
    if one.token.kind is other.token.kind is Kind.IDENTIFIER:
        return None if (one, other) in pair.synonymous else _identifier_kind(one, other, pair)
    if unexplained and all(t.is_name or t.token.kind is Kind.IDENTIFIER for t in (one, other)):
        return "name"
    return None


def _is_open_list(pair: Alignment) -> bool:
    sides = (pair.one, pair.other)
    return all(s.has("listing") and not s.has("only", "sole", "contrast", "negator") for s in sides)


def _rivals(pair: Alignment) -> Iterator[Difference]:
    ones, others = ([t for t in side if t.token.kind is not Kind.NUMBER] for side in pair.own)
    for one, other in product(ones, others):
        kind = _rival_kind(one, other, pair)
        if kind is None:
            continue
        subjects = _is_subject(one, pair.one) and _is_subject(other, pair.other)
        # Two tools as subjects may still claim one job, unless each has a figure of its own.
        if subjects and (kind != "choice" or not one.in_subject or any(_numbers(pair))):
            kind = "subject"
        elif _is_open_list(pair) or (one.negated and other.negated):
            kind = "member"
        elif bool(one.negated) != bool(other.negated) and kind not in ("scope", "label"):
            continue  # "use X" and "never use Y" agree
        yield against(kind, (one, other))


def value_differences(pair: Alignment) -> list[Difference]:
    return [*_numbers(pair), *_repeated_values(pair), *_rivals(pair)]
