"""Turns a pair into the numbers that the fitted scores weigh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gitmem.sameness import lexicon
from gitmem.sameness.alignment import Alignment
from gitmem.sameness.differences import CLASHES, EDIT, HINTS, Difference
from gitmem.sameness.polarity import strongest_denial
from gitmem.sameness.roles import modifiers, neighbour, shares_neighbour, substitutions
from gitmem.sameness.statement import Statement, Term
from gitmem.sameness.tokens import Kind

Vector = NDArray[np.float32]
Features = dict[str, float]

_MOST_WORDS = 12
# Unrelated single words score about 0.3 with the default model, and near synonyms 0.7.
_FAR, _NEAR = 0.35, 0.7
_MEANS = frozenset({"use", "by", "with", "via", "in", "as", "over", "is", "are", "be", "through"})
_VALUE_CLASHES = ("number", "identifier", "choice", "name")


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


def _remainder(terms: Sequence[Term]) -> str:
    return " ".join(map(_spelling, terms))


def _frames(pair: Alignment, differences: Sequence[Difference]) -> list[str]:
    """Each statement without the terms in dispute: the question that it answers."""
    disputed = _disputed(pair, differences)
    return [
        " ".join(
            token.shown
            for place, token in enumerate(side.tokens)
            if not any(term.place == place for term in side.terms if term in disputed)
        )
        for side in (pair.one, pair.other)
        if disputed
    ]


def _disputed(pair: Alignment, differences: Sequence[Difference]) -> set[Term]:
    disputed = {t for d in differences if d.kind not in ("word", EDIT) for t in d.terms}
    return disputed | {term for link in pair.opposed for term in link}


def phrases_to_embed(pair: Alignment, differences: Sequence[Difference]) -> set[str]:
    words = {_spelling(term) for side in pair.left for term in _leftover_words(side)}
    words.update(_frames(pair, differences))
    return words | (set(map(_remainder, pair.own)) if all(pair.own) else set())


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


def _is_near(term: Term, disputed: Term, statement: Statement) -> bool:
    return abs(term.place - disputed.place) <= 2 and disputed in statement.terms


def _coverage(pair: Alignment, disputed: set[Term], closeness: Mapping[Term, float]) -> Features:
    sides = [[t for t in side.terms if t not in disputed] for side in (pair.one, pair.other)]
    cover = [_covered(side, closeness) for side in sides]
    subjects = [_covered([t for t in side if t.in_subject], closeness) for side in sides]
    asides = [_covered([t for t in side if t.in_aside], closeness) for side in sides]
    claims = [_covered([t for t in side if not t.in_aside], closeness) for side in sides]
    verbs = [_covered([t for t in side if t.is_verb and not t.clause], closeness) for side in sides]
    conditions = [_covered([t for t in side if t.in_condition], closeness) for side in sides]
    near = [
        _covered([t for t in side if any(_is_near(t, d, whole) for d in disputed)], closeness)
        for side, whole in zip(sides, (pair.one, pair.other), strict=True)
    ]
    missed = [sum(t.weight * (1 - closeness.get(t, 1.0)) for t in side) for side in sides]
    shared = sum(dict((t.key, t.weight) for t, _ in pair.links).values())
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
    return set(zip(keys, keys[1:], strict=False))


def _wording(pair: Alignment, closeness: Mapping[Term, float]) -> Features:
    ones, others = _neighbouring_keys(pair.one), _neighbouring_keys(pair.other)
    template = len(ones & others) / min(len(ones), len(others))
    both_add = all(any(term.weight == 1 for term in side) for side in pair.left)
    changed = substitutions(pair)
    qualified = modifiers(pair)
    return {
        "template": template,
        # A copied sentence with new words in it says something new; a rewording is not a copy.
        "template_filled_anew": template * both_add,
        "changed_subject": any(a.in_subject and b.in_subject for a, b in changed),
        "changed_end": any(a is pair.one.terms[-1] and not a.in_subject for a, _ in changed),
        "changed_means": any(
            neighbour(a, pair.one, -1) in _MEANS and not a.negated and not a.in_subject
            for a, _ in changed
        ),
        "changed_far": max((1 - closeness[a] for a, _ in changed), default=0.0),
        "other_modifier": max((1 - closeness[a] / 2 for a, _ in qualified), default=0.0),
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
    named = bool(kinds & {"identifier", "choice", "name", "word", "opposite"})
    values = [d for d in differences if d.kind in (*_VALUE_CLASHES, "word", "opposite")]
    places = [len({d.terms[side].place // 2 for d in values if d.terms}) for side in (0, 1)]
    terms = [term for difference in values for term in difference.terms]
    features: Features = {kind: kind in kinds for kind in (*CLASHES, EDIT, *HINTS)}
    return features | {
        "any_clash": bool(kinds & set(CLASHES)),
        "any_difference": bool(kinds - {"word", EDIT}),
        "disputed_in_place": max(
            (
                sum(shares_neighbour((d.terms[0], d.terms[1]), pair, step) for step in (-1, 1)) / 2
                for d in values
                if d.kind != "word"
            ),
            default=0.0,
        ),
        # When the subject differs as well as the value, nothing is contradicted.
        "two_disputes": min(places) > 1 or (bool(terms) and bool(kinds & {"negation", "swap"})),
        "disputed_subject": any(all(t.in_subject for t in d.terms) for d in values if d.terms),
        "disputed_denials": bool(terms) and all(term.negated for term in terms),
        "open_list": named and pair.one.has("open") and pair.other.has("open"),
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
    remainders = 0.5
    if all(pair.own):
        first, second = (meaning.phrases[_remainder(side)] for side in pair.own)
        remainders = float(first @ second)
    return {
        "cosine": float(one @ other),
        "remainders": remainders,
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
    if meaning:
        features |= _semantics(pair, disputed, meaning)
        frames = [meaning.phrases[frame] for frame in _frames(pair, differences)] or meaning.texts
        features["frames"] = float(frames[0] @ frames[1])
    return features
