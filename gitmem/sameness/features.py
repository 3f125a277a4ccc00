"""Turns a pair into the numbers that the fitted scores weigh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gitmem.sameness import lexicon
from gitmem.sameness.alignment import Alignment
from gitmem.sameness.differences import CLASHES, EDIT, HINTS, Difference
from gitmem.sameness.polarity import strongest_denial
from gitmem.sameness.roles import are_verbs, is_means, modifiers, shared_neighbours, substitutions
from gitmem.sameness.statement import Statement, Term
from gitmem.sameness.tokens import Kind

Vector = NDArray[np.float32]
Features = dict[str, float]

_MOST_WORDS = 12
# Unrelated single words score about 0.3 with the default model, and near synonyms 0.7.
_FAR, _NEAR = 0.35, 0.7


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


def phrases_to_embed(pair: Alignment, differences: Sequence[Difference]) -> set[str]:
    words = {_spelling(term) for side in pair.left for term in _leftover_words(side)}
    return words | set(_remainders(pair, _disputed(pair, differences)))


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


def _near(terms: Sequence[Term], disputed: Sequence[Term]) -> list[Term]:
    places = {term.place + step for term in disputed for step in (-2, -1, 1, 2)}
    return [term for term in terms if term.place in places]


def _coverage(pair: Alignment, disputed: set[Term], closeness: Mapping[Term, float]) -> Features:
    sides = [[t for t in side.terms if t not in disputed] for side in (pair.one, pair.other)]
    cover = [_covered(side, closeness) for side in sides]
    subjects = [_covered([t for t in side if t.in_subject], closeness) for side in sides]
    asides = [_covered([t for t in side if t.in_aside], closeness) for side in sides]
    claims = [_covered([t for t in side if not t.in_aside], closeness) for side in sides]
    verbs = [_covered([t for t in side if t.is_verb and not t.clause], closeness) for side in sides]
    conditions = [_covered([t for t in side if t.in_condition], closeness) for side in sides]
    near = [
        _covered(_near(side, [t for t in whole.terms if t in disputed]), closeness)
        for side, whole in zip(sides, (pair.one, pair.other), strict=True)
    ]
    missed = [sum(t.weight * (1 - closeness.get(t, 1.0)) for t in side) for side in sides]
    shared = sum({term.key: term.weight for term, _ in pair.links}.values())
    sizes = [1 + sum(term.weight for term in side.terms) for side in (pair.one, pair.other)]
    return {
        "cover_least": min(cover),
        "cover_most": max(cover),
        "subject_cover_least": min(subjects),
        "subject_cover_most": max(subjects),
        "aside_cover": max(asides),
        "verb_cover": max(verbs),
        "condition_cover": max(conditions),
        "cover_near_dispute": max(near),
        "claim_cover": min(claims),
        "missed_least": float(np.log1p(min(missed))),
        "missed_most": float(np.log1p(max(missed))),
        "shared": float(np.log1p(shared)),
        "size_ratio": min(sizes) / max(sizes),
    }


def _neighbouring_keys(statement: Statement) -> set[tuple[str, str]]:
    keys = ["", *(t.key for t in statement.tokens if t.kind is not Kind.MARK), ""]
    return set(pairwise(keys))


def _wording(pair: Alignment, closeness: Mapping[Term, float]) -> Features:
    ones, others = _neighbouring_keys(pair.one), _neighbouring_keys(pair.other)
    template = len(ones & others) / min(len(ones), len(others))
    both_add = all(any(term.weight == 1 for term in side) for side in pair.left)
    replaced = substitutions(pair)
    verbs = [link for link in replaced if are_verbs(link, pair)]
    changed = [link for link in replaced if link not in verbs]
    qualified = modifiers(pair)
    return {
        "template": template,
        # A copied sentence with new words in it says something new; a rewording is not a copy.
        "template_filled_anew": template * both_add,
        "template_extended": template * any(t.weight == 1 for side in pair.left for t in side),
        "changed_subject": any(a.in_subject and b.in_subject for a, b in changed),
        "changed_end": any(a is pair.one.terms[-1] and not a.in_subject for a, _ in changed),
        "changed_means": any(is_means(a) for a, _ in changed),
        "changed_far": max((1 - closeness[a] for a, _ in changed), default=0.0),
        "other_modifier": max((1 - closeness[a] / 2 for a, _ in qualified), default=0.0),
        "changed_verb": max((1 - closeness[a] for a, _ in verbs), default=0.0),
        "nothing_new": not any(term.weight == 1 for side in pair.left for term in side),
        "synonyms": min(2, len({term for term, _ in pair.synonymous})),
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


def _manner(pair: Alignment) -> Features:
    one, other = pair.one, pair.other
    denial = strongest_denial(pair)
    denies = [any(term.negated for term in side.terms) for side in (one, other)]
    return {
        "denial_affirmed": denial.affirmed if denial else 0.0,
        "denial_exhausted": denial.exhausted if denial else 0.0,
        "denial_head": denial.head_affirmed if denial else 0.0,
        "one_denies": denies[0] != denies[1],
        "both_deny": all(denies),
        "opposites_cancel": any(bool(a.negated) != bool(b.negated) for a, b in pair.opposed),
        "one_past": one.is_past != other.is_past,
        "both_past": one.is_past and other.is_past,
        "one_only": one.has("only") != other.has("only"),
        "one_condition": one.has("condition", "exception") != other.has("condition", "exception"),
        "one_cause": one.has("cause", "effect") != other.has("cause", "effect"),
    }


def _disputes(pair: Alignment, differences: Sequence[Difference]) -> Features:
    kinds = {difference.kind for difference in differences}
    named = bool(kinds & {"identifier", "choice", "name", "means", EDIT, "word", "opposite"})
    values = [d for d in differences if d.terms]
    places = [{d.terms[side].place for d in values} for side in (0, 1)]
    runs = [sum(place - 1 not in side for place in side) for side in places]
    terms = [term for difference in values for term in difference.terms]
    features: Features = {kind: kind in kinds for kind in (*CLASHES, EDIT, *HINTS)}
    return features | {
        "any_clash": bool(kinds & set(CLASHES)),
        "any_difference": bool(kinds - {"word", EDIT}),
        "disputed_in_place": max(
            (shared_neighbours(*d.terms) / 2 for d in values if d.kind not in ("word", EDIT)),
            default=0.0,
        ),
        # When the subject differs as well as the value, nothing is contradicted.
        "two_disputes": min(runs) > 1 or (bool(terms) and bool(kinds & {"negation", "swap"})),
        "disputed_subject": any(all(t.in_subject for t in d.terms) for d in values),
        "disputed_denials": bool(terms) and all(term.negated for term in terms),
        "open_list": named and pair.one.has("open") and pair.other.has("open"),
        "disputed_means": any(any(map(is_means, d.terms)) for d in values if d.kind != "number"),
        "sole_choice": named and pair.one.has("sole") and pair.other.has("sole"),
        "rival_holders": pair.one.has("post")
        and pair.other.has("post")
        and any(term.in_subject or term.is_name for term in terms),
        "disputed_object": any(
            d.kind != "number" and all(t.place == 1 for t in d.terms) and not pair.one.has("light")
            for d in values
        ),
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
    remainders = [meaning.phrases[phrase] for phrase in _remainders(pair, disputed)]
    return {
        "cosine": float(one @ other),
        "remainders": float(remainders[0] @ remainders[1]) if remainders else _NEAR,
        "gap_least": min(map(max, gaps)),
        "gap_most": max(map(max, gaps)),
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
        | _manner(pair)
        | _disputes(pair, differences)
    )
    return features | _semantics(pair, disputed, meaning) if meaning else features
