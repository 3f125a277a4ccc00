"""Differences of negation, opposites and reach ("only admins" against "any user")."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitmem.remember.sameness.alignment import Alignment, Link
from gitmem.remember.sameness.differences import Difference, against, shown
from gitmem.remember.sameness.roles import is_converse
from gitmem.remember.sameness.statement import Statement, Term

# The share of a denied claim that the other statement must affirm for a plain contradiction.
_PLAIN = 0.6
_BOUNDS = frozenset({"above", "below", "exceed", "exceeds"})
_DISOWNING = re.compile(
    r"\b(?:(?:is|was) not (?:why|what|from)|nothing to do|unrelated"
    r"|not (?:comes?_from|caused_by|because|due_to|down_to|related))"
)


@dataclass(frozen=True)
class Denial:
    """A clause that one statement denies and the other affirms, at least in part."""

    focus: Sequence[Term]
    affirmed: float  # the share of the focus that the other statement affirms
    exhausted: float  # the share of the affirming clause that is found in the denying statement
    head_affirmed: bool
    denier: Statement

    @property
    def is_plain(self) -> bool:
        if self.focus[0].in_aside:
            return False
        return self.affirmed >= _PLAIN and self.exhausted >= _PLAIN and self.head_affirmed


def _focus(clause: Sequence[Term], statement: Statement) -> Sequence[Term]:
    """What is denied: the words after the "not", or the subject when none follow."""
    places = range(clause[0].place, clause[-1].place + 1)
    mark = next((n for n in places if statement.tokens[n].is_a("negator", "denial")), -1)
    heavy = [term for term in clause if term.weight == 1]
    head = next((term for term in clause if term.place >= mark), clause[0])
    # "Deploys are banned on Fridays" denies the deploys, not just the Fridays.
    if head.weight < 1 and (head.token.word.endswith(("ed", "en")) or not head.token.is_a("verb")):
        return heavy or clause
    return [term for term in heavy if term.place > mark] or heavy or clause


def _denials(denier: Statement, affirmer: Statement, links: Sequence[Link]) -> Iterator[Denial]:
    linked = {term for _, term in links}
    for number in sorted({term.clause for term in denier.terms if term.negated}):
        clause = [term for term in denier.terms if term.clause == number]
        focus = _focus(clause, denier)
        partners = [[b for a, b in links if a is term] for term in focus]
        conditional = clause[0].in_condition
        found = [
            [b for b in each if b.negated is False and b.in_condition <= conditional]
            for each in partners
        ]
        denied_too = [any(b.negated for b in each) for each in partners]
        if not any(found) or denied_too[0] or sum(denied_too) >= sum(map(bool, found)):
            continue
        affirming = next(each for each in found if each)[0].clause
        rest = [term for term in affirmer.terms if term.clause == affirming]
        exhausted = sum(t.weight for t in rest if t in linked) / sum(t.weight for t in rest)
        affirmed = sum(map(bool, found)) / len(focus)
        yield Denial(focus, affirmed, exhausted, bool(found[0]), denier)


def strongest_denial(pair: Alignment) -> Denial | None:
    # "Never delete logs" and "keep logs" agree, and so do "deny X" and "block X".
    excused = {(a.clause, b.clause) for a, b in pair.opposed if bool(a.negated) != bool(b.negated)}
    excused |= {
        (a.clause, b.clause)
        for a, b in pair.synonymous
        if a.token.is_a("denial") != b.token.is_a("denial")
    }
    links = [(a, b) for a, b in pair.links if (a.clause, b.clause) not in excused]
    denials = [
        *_denials(pair.one, pair.other, links),
        *_denials(pair.other, pair.one, [(b, a) for a, b in links]),
    ]
    return max(denials, key=lambda d: (d.is_plain, d.affirmed + d.exhausted), default=None)


def _reach(pair: Alignment) -> Iterator[Difference]:
    if any(term.negated for side in (pair.one, pair.other) for term in side.terms):
        return
    for narrow, wide in (("only", "anyone"), ("rare", "always"), ("permission", "obligation")):
        for one, other in ((pair.one, pair.other), (pair.other, pair.one)):
            if one.has(narrow) and other.has(wide) and not one.has(wide) and not other.has(narrow):
                words = [
                    next(token.shown for token in side.tokens if token.is_a(narrow, wide))
                    for side in (pair.one, pair.other)
                ]
                yield Difference("reach", " against ".join(words).lower())


def _some_against_all(pair: Alignment) -> bool:
    def counted(side: Statement, quantifier: str) -> set[str]:
        return {t.key for t in side.terms if t.place and side.tokens[t.place - 1].is_a(quantifier)}

    ways = ((pair.one, pair.other), (pair.other, pair.one))
    return any(counted(one, "some") & counted(other, "all") for one, other in ways)


def _only_negated(pair: Alignment) -> bool:
    """Whether the terms are the same and in the same order, with one "not" more or less."""
    sides = (pair.one, pair.other)
    keys = [[t.key for t in side.terms if t.weight == 1] for side in sides]
    marks = [sum(t.is_a("negator", "denial") for t in side.tokens) for side in sides]
    rejects = any(side.has("contrast", "exception") for side in sides)
    rejects |= all(any(term.negated for term in side.terms) for side in sides)
    return keys[0] == keys[1] and abs(marks[0] - marks[1]) == 1 and not (pair.opposed or rejects)


def _disowns(statement: Statement) -> bool:
    """Whether it says that a thing is not the cause, or did not help."""
    tokens = statement.tokens
    return _disowns_cause(statement) or any(
        term.negated
        and term.token.is_a("efficacy")
        and not term.in_aside
        and any(token.is_a("negator") for token in tokens[max(0, term.place - 3) : term.place])
        for term in statement.terms
    )


def _disowns_cause(statement: Statement) -> bool:
    words = " ".join(token.word for token in statement.tokens if not token.is_a("filler"))
    return bool(_DISOWNING.search(words))


def _one_disowns(pair: Alignment) -> bool:
    if _disowns(pair.one) == _disowns(pair.other):
        return False
    # "Did not help" has more rewordings than any list holds, but each of them has a "not".
    sides = (pair.one, pair.other)
    return any(map(_disowns_cause, sides)) or not all(side.has("negator") for side in sides)


def polarity_differences(pair: Alignment) -> Iterator[Difference]:
    if _only_negated(pair):
        yield Difference("negation", "one is negated")
    elif _one_disowns(pair):
        yield Difference("disowning", "one denies the cause or the remedy")
    elif denial := strongest_denial(pair):
        is_choice = len(denial.focus) == 1 and denial.focus[0].is_name
        reason = f"one rules out {shown(denial.focus[0])}" if is_choice else "one is negated"
        yield Difference("negation" if denial.is_plain else "denial", reason)
    one_denies = pair.one.has("negator") != pair.other.has("negator")
    for one, other in pair.opposed:
        # "Never below 5" is a bound, whose terms are not marked as denied.
        is_bound = {one.token.word, other.token.word} <= _BOUNDS and one_denies
        if bool(one.negated) == bool(other.negated) and not (is_bound or is_converse(pair)):
            yield against("opposite", (one, other))
    if _some_against_all(pair):
        yield Difference("reach", "some against all")
    yield from _reach(pair)
