"""Fits the scores to labelled pairs. Only the benchmark calls this."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gitmem.remember.sameness.evidence import Evidence
from gitmem.remember.sameness.features import Features
from gitmem.remember.sameness.second_opinion import may_agree

Array = NDArray[np.float64]
Example = tuple[Features, str]

_PENALTY = 8.0
_NEWTON_STEPS = 15
# A floor on the spread keeps a rare feature from escaping the penalty.
_LEAST_SPREAD = 0.15
# Grouping a contradiction hides it, the worst that a score can do, so such pairs count more.
_HIDDEN_CONFLICT_COST = 4
# The features of each score, and which way each may push it. Left free, the fit learns the
# habits of the tuning pairs, such as that a shared subject speaks against a conflict.
_REWORDING = """
    +cover_most +reason_cover -other_reason +predicate_cover +last_term_cover missed_least +shared
    template -template_extended -changed_word -changed_phrase -new_verbs +causes_given
    -extra_number -extra_identifier -extra_name -extra_scope +shared_number +shared_name
    -one_denies -one_negative +opposites_cancel -denial_exhausted -denial_head +denial_answered
    +denial_in_aside +denial_of_ability -opposite -voice -any_difference +cosine +remainders
    -gap_least -gap_mean
"""
_CONFLICT = """
    +cover_most +claim_cover +last_term_cover -changed_phrase -new_verbs -causes_given
    -extra_number -extra_identifier -extra_scope +one_negative +denial_exhausted +denial_head
    -denial_answered -denial_in_aside -denial_implied -denial_of_ability -opposites_cancel +number
    -tally +choice -name +disowning +opposite +reach +any_clash -two_disputes -open_list
    +rival_holders +cosine -gap_least -gap_mean
"""
_SECOND_REWORDING = "+reads_rewording -reads_conflict +first_rewording +may_agree"
_SECOND_CONFLICT = "+reads_conflict -reads_rewording +first_conflict +may_conflict"


def _ridge_logistic(columns: Array, truth: Array) -> Array:
    """The weights, with the unpenalised bias last."""
    inputs = np.c_[columns, np.ones(len(columns))]
    penalty = np.diag([_PENALTY] * columns.shape[1] + [0.0])
    weights = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        predicted = (1 + np.tanh(inputs @ weights / 2)) / 2
        slope = inputs.T @ (predicted - truth) + penalty @ weights
        curvature = (inputs.T * (predicted * (1 - predicted))) @ inputs + penalty
        weights -= np.linalg.solve(curvature, slope)
    return weights


def _regress(examples: Sequence[Example], wanted: str, signed_names: str) -> dict[str, float]:
    """Refits without the features that push the wrong way, until none does."""
    signs = {name.lstrip("+-"): {"+": 1, "-": -1}.get(name[0], 0) for name in signed_names.split()}
    rows = [features for features, _ in examples]
    names = [name for name in signs if any(name in row for row in rows)]
    truth = np.array([label == wanted for _, label in examples], dtype=float)
    while True:
        raw = np.array([[row.get(name, 0) for name in names] for row in rows], dtype=float)
        mean, spread = raw.mean(axis=0), raw.std(axis=0).clip(_LEAST_SPREAD)
        weights = _ridge_logistic((raw - mean) / spread, truth)
        unscaled = dict(zip(names, weights[:-1] / spread, strict=True))
        names = [name for name, weight in unscaled.items() if weight * signs[name] >= 0]
        if len(names) == len(unscaled):
            bias = weights[-1] - (weights[:-1] / spread) @ mean
            return {name: round(float(w), 3) for name, w in {"bias": bias, **unscaled}.items()}


def _weighted(agreeing: Sequence[Example]) -> list[Example]:
    hidden = [example for example in agreeing if example[1] == "conflict"]
    return [*agreeing, *hidden * (_HIDDEN_CONFLICT_COST - 1)]


def fit(examples: Sequence[tuple[Evidence, str]]) -> dict[str, dict[str, float]]:
    """Each score learns only from the labelled pairs that the vetoes leave to it."""
    agreeing = [(found.features, label) for found, label in examples if found.may_agree]
    disputed = [(found.features, label) for found, label in examples if found.may_conflict]
    return {
        "rewording": _regress(_weighted(agreeing), "same", _REWORDING),
        "conflict": _regress(disputed, "conflict", _CONFLICT),
    }


def fit_second(examples: Sequence[tuple[Evidence, Features, str]]) -> dict[str, dict[str, float]]:
    """As `fit`, for pairs that the entailment model has read."""
    agreeing = [(reading, label) for found, reading, label in examples if may_agree(found)]
    disputed = [(reading, label) for _, reading, label in examples]
    return {
        "rewording": _regress(_weighted(agreeing), "same", _SECOND_REWORDING),
        "conflict": _regress(disputed, "conflict", _SECOND_CONFLICT),
    }
