"""Turns a pair into the numbers that the fitted scores weigh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from gitmem.remember.sameness import lexicon
from gitmem.remember.sameness.alignment import Alignment
from gitmem.remember.sameness.differences import CLASHES, EDIT, Difference
from gitmem.remember.sameness.polarity import strongest_denial
from gitmem.remember.sameness.roles import are_verbs, substitutions
from gitmem.remember.sameness.statement import Statement, Term
from gitmem.remember.sameness.tokens import Kind

Vector = NDArray[np.float32]
Features = dict[str, float]  # a feature that is absent counts as zero

_MOST_WORDS = 12
# Unrelated single words score about 0.3 with the default model, and near synonyms 0.7.
_FAR, _NEAR = 0.35, 0.7
# A reason that is covered less than this is another reason.
_UNMET = 0.25


@dataclass(frozen=True)
class Meaning:
    """What the model says of a pair."""

    texts: tuple[Vector, Vector]
    phrases: Mapping[str, Vector]


def _spelling(term: Term) -> str:
    token = term.token
    return token.word.replace("_", " ") if token.kind is Kind.WORD else token.shown


def _leftover_words(terms: Sequence[Term]) -> list[Term]:
    return [t for t in terms if t.weight == 1 and t.token.kind is not Kind.NUMBER][:_MOST_WORDS]


def _remainders(pair: Alignment, disputed: set[Term]) -> list[str]:
    """What each statement says in words of its own, if both do."""
    phrases = [" ".join(_spelling(t) for t in side if t not in disputed) for side in pair.own]
    return phrases if all(phrases) else []


def _disputed(pair: Alignment, differences: Sequence[Difference]) -> set[Term]:
    disputed = {t for d in differences if d.kind not in ("word", EDIT) for t in d.terms}
    return disputed | {term for link in pair.opposed for term in link}


def words_to_embed(pair: Alignment) -> set[str]:
    return {_spelling(term) for side in pair.left for term in _leftover_words(side)}


def remainders_of(pair: Alignment, differences: Sequence[Difference]) -> list[str]:
    """Two phrases or none. `measure` takes them to be alike, and leaves their cosine to be set."""
    return _remainders(pair, _disputed(pair, differences))


def _closeness(pair: Alignment, meaning: Meaning | None) -> dict[Term, float]:
    """For each leftover term, how near the other statement comes to it, from 0 to 1."""
    closeness = dict.fromkeys([*pair.left[0], *pair.left[1]], 0.0)
    if meaning:
        for one in _leftover_words(pair.left[0]):
            for other in _leftover_words(pair.left[1]):
                cosine = float(meaning.phrases[_spelling(one)] @ meaning.phrases[_spelling(other)])
                near = min(1.0, (cosine - _FAR) / (_NEAR - _FAR))
                for term in (one, other):
                    closeness[term] = max(closeness[term], near)
    return closeness


def _covered(terms: Sequence[Term], closeness: Mapping[Term, float]) -> float:
    total = sum(term.weight for term in terms)
    return sum(t.weight * closeness.get(t, 1.0) for t in terms) / total if total else 1.0


def _coverage(pair: Alignment, disputed: set[Term], closeness: Mapping[Term, float]) -> Features:
    sides = [[t for t in side.terms if t not in disputed] for side in (pair.one, pair.other)]
    claims = [[term for term in side if not term.in_aside] for side in sides]
    reasons = [[term for term in side if term.in_aside] for side in sides]
    reason_cover = min(_covered(reason, closeness) for reason in reasons) if all(reasons) else 1.0
    predicates = [[term for term in claim if not term.in_subject] for claim in claims]
    missed = [sum(t.weight * (1 - closeness.get(t, 1.0)) for t in side) for side in sides]
    shared = sum({term.key: term.weight for term, _ in pair.links}.values())
    return {
        "cover_most": max(_covered(side, closeness) for side in sides),
        "claim_cover": min(_covered(claim, closeness) for claim in claims),
        "reason_cover": reason_cover,
        "other_reason": reason_cover < _UNMET,
        "predicate_cover": min(_covered(predicate, closeness) for predicate in predicates),
        "last_term_cover": min(_covered(side[-1:], closeness) for side in sides),
        "missed_least": float(np.log1p(min(missed))),
        "shared": float(np.log1p(shared)),
    }


def _neighbouring_keys(statement: Statement) -> set[tuple[str, str]]:
    keys = ["", *(t.key for t in statement.tokens if t.kind is not Kind.MARK), ""]
    return set(pairwise(keys))


def _wording(pair: Alignment, closeness: Mapping[Term, float]) -> Features:
    ones, others = _neighbouring_keys(pair.one), _neighbouring_keys(pair.other)
    template = len(ones & others) / min(len(ones), len(others))
    new = [[term for term in side if term.weight == 1] for side in pair.left]
    changed = [link for link in substitutions(pair) if not are_verbs(link, pair)]
    return {
        "template": template,
        # A copied sentence with new words in it says something new; a rewording is not a copy.
        "template_extended": template * any(new),
        "changed_word": max((1 - closeness[term] for term, _ in changed), default=0.0),
        "changed_phrase": any(a.preposition == b.preposition != "" for a, b in product(*new)),
        "new_verbs": sum(any(t.is_verb and t.token.is_a("verb") for t in side) for side in new),
        "causes_given": sum(side.has("cause", "effect") for side in (pair.one, pair.other)),
    }


def _details(pair: Alignment, disputed: set[Term]) -> Features:
    left = [[term for term in side if term not in disputed] for side in pair.left]

    def sides_with(*kinds: Kind) -> int:
        return sum(any(t.token.kind in kinds for t in side) for side in left)

    figures = [a for a, _ in pair.equal if a.token.kind is Kind.NUMBER]
    names = [a for a, _ in pair.equal if a.is_name or a.token.kind is Kind.IDENTIFIER]
    return {
        "extra_number": sides_with(Kind.NUMBER),
        "extra_identifier": sides_with(Kind.IDENTIFIER),
        "extra_name": sum(any(term.is_name for term in side) for side in left),
        "extra_scope": sum(any(term.key in lexicon.SCOPES for term in side) for side in left),
        "shared_number": bool(figures),
        "shared_name": bool(names),
    }


def _polarity(pair: Alignment) -> Features:
    """A denial that the other side matches with an adverse word is often only a rewording."""
    denies = [any(term.negated for term in side.terms) for side in (pair.one, pair.other)]
    adverse = [any(term.token.is_a("adverse") for term in side) for side in pair.own]
    features: Features = {
        "one_denies": denies[0] != denies[1],
        "opposites_cancel": any(bool(a.negated) != bool(b.negated) for a, b in pair.opposed),
        "one_negative": (denies[0] or adverse[0]) != (denies[1] or adverse[1]),
    }
    if denial := strongest_denial(pair):
        words = [token.word for token in denial.denier.tokens]
        features |= {
            "denial_exhausted": denial.exhausted,
            "denial_head": denial.head_affirmed,
            "denial_answered": adverse[denial.denier is pair.one],
            "denial_in_aside": denial.focus[0].in_aside,
            "denial_implied": not denial.denier.has("negator"),
            "denial_of_ability": ("can", "not") in pairwise(words),
        }
    return features


def _disputes(pair: Alignment, differences: Sequence[Difference]) -> Features:
    kinds = {difference.kind for difference in differences}
    values = [difference for difference in differences if difference.terms]
    places = [{d.terms[side].place for d in values} for side in (0, 1)]
    runs = [sum(place - 1 not in side for place in side) for side in places]
    sides = (pair.one, pair.other)
    # "A may call B" leaves room for "B must not call A".
    denies_the_reverse = "swap" in kinds and pair.one.has("negator") != pair.other.has("negator")
    features: Features = dict.fromkeys(kinds, 1.0)
    return features | {
        "any_clash": bool(kinds & set(CLASHES)),
        "any_difference": bool(kinds - {"word", EDIT}),
        # When the subject differs as well as the value, nothing is contradicted.
        "two_disputes": min(runs) > 1
        or (bool(values) and bool(kinds & {"negation", "denial", "swap"}))
        or ("negation" in kinds and denies_the_reverse),
        "open_list": bool(values) and "number" not in kinds and all(s.has("open") for s in sides),
        "rival_holders": all(side.has("post") for side in sides)
        and any(term.in_subject or term.is_name for d in values for term in d.terms),
    }


def _semantics(pair: Alignment, disputed: set[Term], meaning: Meaning) -> Features:
    one, other = meaning.texts
    # How much more a leftover word has to do with its own text than with the other.
    gaps = [
        [
            float(meaning.phrases[_spelling(term)] @ direction)
            for term in _leftover_words(side)
            if term not in disputed
        ]
        or [0.0]
        for side, direction in zip(pair.left, (one - other, other - one), strict=True)
    ]
    return {
        "cosine": float(one @ other),
        "remainders": 1.0 if _remainders(pair, disputed) else _NEAR,
        "gap_least": min(map(max, gaps)),
        "gap_mean": float(np.mean(gaps[0]) + np.mean(gaps[1])),
    }


def measure(
    pair: Alignment, differences: Sequence[Difference], meaning: Meaning | None
) -> Features:
    disputed = _disputed(pair, differences)
    closeness = _closeness(pair, meaning)
    features = (
        _coverage(pair, disputed, closeness)
        | _wording(pair, closeness)
        | _details(pair, disputed)
        | _polarity(pair)
        | _disputes(pair, differences)
    )
    return features | _semantics(pair, disputed, meaning) if meaning else features
