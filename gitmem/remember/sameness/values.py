"""Differences of number, identifier and name, and whether they change the subject or the value."""

import re
from collections.abc import Iterator
from itertools import product, takewhile

from gitmem.remember.sameness import lexicon
from gitmem.remember.sameness.alignment import Alignment, parts_of, share_list
from gitmem.remember.sameness.differences import EDIT, Difference, against, shown
from gitmem.remember.sameness.roles import shared_neighbours
from gitmem.remember.sameness.statement import Statement, Term
from gitmem.remember.sameness.tokens import Kind, Token

_BARE_UNITS = frozenset({"", "version", "year"})
_SCOPE_PREPOSITIONS = frozenset({"in", "on", "for", "during", "of", "under", "within", "across"})
_ALWAYS_SCOPES = frozenset({"statistic", "split", "warmth", "token"})
_TICKET = re.compile(r"[A-Z]{2,}-\d+|#\d+|[0-9a-f]{7,40}")
_SHAPES = tuple(map(re.compile, (r"^--?\w", r"^[A-Z\d_]+$", r"[/.]\D")))


def _is_period(term: Term, statement: Statement) -> bool:
    before = statement.beside(term, -1)
    if term.token.unit == "period":
        return True
    if term.token.unit in ("date", "year"):
        if before and before.is_a("setting"):
            return False
        heading = term.place == 0 or term.in_subject
        return statement.is_past or heading or term.preposition in ("in", "for", "of")
    window = before is not None and before.word in ("last", "past", "first", "previous")
    return window and term.preposition != "" and (statement.is_past or term.in_subject)


def _is_label(term: Term, statement: Statement) -> bool:
    """Whether a bare number names a thing ("worker 3") and does not measure it."""
    before, after = statement.beside(term, -1), statement.beside(term, 1)
    if term.token.unit not in ("", "version") or term.token.word.endswith("times"):
        return False
    if before and before.is_a("numbered") and after and after.word in ("of", "from"):
        return True  # "note 3 of process 1"
    if term.in_subject and not statement.has("obligation", "post"):
        named = (
            before and before.kind is not Kind.MARK and not before.is_a(*lexicon.GRAMMAR, "bound")
        )
        return bool(named or term.token.unit)
    if before is None or before.kind is not Kind.WORD or before.key in lexicon.CHOICES:
        return False
    if before.is_a("numbered") and (term.place == 1 or after is None):  # "Writer 3 says"
        return True
    counts = (
        after is not None
        and _is_noun(after)
        and after.word.endswith("s")
        and not after.is_a("verb")
    )
    if counts or before.word.endswith(("s", "ed")):
        return False
    if before.is_a("numbered"):
        return True
    is_product = before.shown.isupper() or (before.shown[0].isupper() and term.place > 1)
    return not (term.token.unit or is_product or before.is_a("setting", *lexicon.GRAMMAR))


def _is_noun(token: Token) -> bool:
    return token.kind is Kind.WORD and (token.key == "thing" or not token.is_a(*lexicon.GRAMMAR))


def _counted(term: Term, statement: Statement) -> str:
    """The noun after a number, as in "3 projects"."""
    run = list(takewhile(_is_noun, statement.tokens[term.place + 1 : term.place + 3]))
    plurals = [t for t in run if t.word.endswith("s") and t.key not in lexicon.CHOICES]
    return (plurals or run)[0].key if run else ""


def _is_rate(term: Term, statement: Statement) -> bool:
    before = statement.beside(term, -1)
    if term.token.unit != "time":
        return False
    follows_every = before is not None and (before.is_a("all") or before.kind is Kind.NUMBER)
    return follows_every or term.token.is_a("periodic")


def _number_kind(one: Term, other: Term, pair: Alignment) -> str:
    periods = _is_period(one, pair.one), _is_period(other, pair.other)
    if any(periods) if one.token.unit == "date" else all(periods):
        return "label"
    if _is_label(one, pair.one) and _is_label(other, pair.other):
        return "label"
    nouns = _counted(one, pair.one), _counted(other, pair.other)
    versions = [term.neighbours[0] in lexicon.CHOICES for term in (one, other)]
    apart = all(noun or is_version for noun, is_version in zip(nouns, versions, strict=True))
    if not one.token.unit and apart and nouns[0] != nouns[1] and not lexicon.are_synonyms(*nouns):
        return "tally"
    # How often is not how long.
    return "tally" if _is_rate(one, pair.one) != _is_rate(other, pair.other) else "number"


def _numbers(pair: Alignment) -> Iterator[Difference]:
    ones, others = ([t for t in side if t.token.kind is Kind.NUMBER] for side in pair.own)
    for one, other in product(ones, others):
        units = {one.token.unit, other.token.unit}
        if _is_period(one, pair.one) and _is_period(other, pair.other):
            yield against("label", (one, other))
        elif len(units) == 1 or units <= _BARE_UNITS:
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
        if len(ones) != len(others):
            continue
        is_reordering = sorted(t.key for t in ones) == sorted(t.key for t in others)
        for one, other in zip(ones, others, strict=True):
            both_new = one in pair.own[0] and other in pair.own[1]
            if one.key != other.key and one.token.unit == other.token.unit and not both_new:
                name = (_number_kind if kind is Kind.NUMBER else _identifier_kind)(one, other, pair)
                if not is_reordering or (
                    name == "label" and one.neighbours[0] == other.neighbours[0]
                ):
                    yield against(name, (one, other))


def _is_scope(term: Term, statement: Statement) -> bool:
    after = statement.beside(term, 1)
    modifies = after is not None and (after.word == ":" or _is_noun(after))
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
    if min(len(ones), len(others)) == 1 or set(ones).isdisjoint(others):
        return False
    return not lexicon.are_synonyms(one.key, other.key)


def _identifier_kind(one: Term, other: Term, pair: Alignment) -> str:
    letters = [[part for part in parts_of(term) if part.isalpha()] for term in (one, other)]
    if all(_TICKET.fullmatch(term.token.word) for term in (one, other)):
        return "label"
    before = pair.one.beside(one, -1)
    follows_noun = before is not None and _is_noun(before) and not before.is_a("verb", "setting")
    if letters[0] == letters[1] and (follows_noun or (pair.one.is_past and pair.other.is_past)):
        return "label"
    # "Has a created_at column" leaves room for others.
    if all(token and token.word in ("a", "an") for token in (before, pair.other.beside(other, -1))):
        return "member"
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
    if one.token.kind is other.token.kind is Kind.IDENTIFIER:
        return None if (one, other) in pair.synonymous else _identifier_kind(one, other, pair)
    if _are_siblings(one, other):
        return "identifier"
    if one.key in lexicon.CHOICES and other.key in lexicon.CHOICES:
        return None  # tools for different jobs
    if unexplained and all(t.is_name or t.token.kind is Kind.IDENTIFIER for t in (one, other)):
        return "name"
    return None


def _is_open_list(pair: Alignment) -> bool:
    sides = (pair.one, pair.other)
    return all(s.has("listing") and not s.has("only", "sole", "contrast", "negator") for s in sides)


def _may_have_rivals(term: Term) -> bool:
    if term.token.kind is not Kind.WORD:
        return term.token.kind is Kind.IDENTIFIER
    listed = term.key in lexicon.CHOICES or term.key in lexicon.SCOPES
    return listed or term.is_name or "-" in term.token.shown


def _respellings(pair: Alignment) -> Iterator[Difference]:
    """In code, `user` is not `users`, though they share a stem."""
    spellings = [{t.token.shown for t in side.terms} for side in (pair.one, pair.other)]
    for one, other in pair.equal:
        is_code = one.token.quoted and other.token.quoted and one.token.kind is Kind.WORD
        if (
            is_code
            and one.token.shown not in spellings[1]
            and other.token.shown not in spellings[0]
        ):
            yield against("identifier", (one, other))


def _commands(pair: Alignment) -> Iterator[Difference]:
    """`npm ci` is not `npm install`, even if the prose around it speaks of CI and installing."""
    ones, others = ([t for t in side.terms if t.token.quoted] for side in (pair.one, pair.other))
    keys = [{term.key for term in side} for side in (ones, others)]
    for one, other in product(ones, others):
        follow_one_word = one.neighbours[0] == other.neighbours[0] in keys[0] & keys[1]
        in_prose = one not in pair.own[0] or other not in pair.own[1]
        if follow_one_word and in_prose and one.key not in keys[1] and other.key not in keys[0]:
            yield against("identifier", (one, other))


def _hosts(pair: Alignment) -> Iterator[Difference]:
    """A host is spelt one way only, even when it is made of plain words, as db-old is."""
    for side, (one, other) in enumerate(((pair.one, pair.other), (pair.other, pair.one))):
        spellings = {token.shown.lower() for token in other.tokens}
        for host in one.terms:
            if not host.token.is_a("host") or host.token.shown.lower() in spellings:
                continue
            rivals = [t for t in other.terms if t.token.is_a("host")]
            if rivals and not side and not host.in_subject:
                yield against(_identifier_kind(host, rivals[0], pair), (host, rivals[0]))
            yield Difference(EDIT, f"only one names {shown(host)}")


def _rivals(pair: Alignment) -> Iterator[Difference]:
    ones, others = ([term for term in side if _may_have_rivals(term)] for side in pair.own)
    figures_differ = any(_numbers(pair))
    for one, other in product(ones, others):
        kind = _rival_kind(one, other, pair)
        if kind is None:
            continue
        subjects = _is_subject(one, pair.one) and _is_subject(other, pair.other)
        # Two tools as subjects may still claim one job, unless each has a figure of its own.
        qualifies = one.neighbours[1] == other.neighbours[1] and any(
            t.in_subject and t.place == one.place + 1 for t in pair.one.terms
        )
        if subjects and (kind != "choice" or not one.in_subject or figures_differ or qualifies):
            kind = "subject"
        elif _is_open_list(pair) or (one.negated and other.negated):
            kind = "member"
        elif bool(one.negated) != bool(other.negated) and kind not in ("scope", "label"):
            kind = EDIT  # "use X" and "never use Y" can both hold, yet say different things
        yield against(kind, (one, other))


def _opposed_scopes(pair: Alignment) -> Iterator[Difference]:
    """A start and an end each have their own figure, and a tool can support import and export."""
    for link in pair.opposed:
        in_place = all(t.is_verb and not t.clause for t in link) and shared_neighbours(*link)
        is_scope = all(t.token.is_a("bound") for t in link) or any(t.in_subject for t in link)
        if (is_scope or in_place) and any(_numbers(pair)):
            yield against("scope", link)
        elif _is_open_list(pair):
            yield against("member", link)


def value_differences(pair: Alignment) -> list[Difference]:
    return [
        *_numbers(pair),
        *_repeated_values(pair),
        *_rivals(pair),
        *_commands(pair),
        *_hosts(pair),
        *_respellings(pair),
        *_opposed_scopes(pair),
    ]
