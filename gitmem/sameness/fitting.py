"""Fits the two scores to labelled pairs. Only the benchmark's `--refit` calls this."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gitmem.sameness.differences import PARTINGS
from gitmem.sameness.evidence import Evidence
from gitmem.sameness.features import Features

Array = NDArray[np.float64]

_ONE_QUESTION = ("same", "conflict")
_PENALTY = 3.0
_NEWTON_STEPS = 15
# A floor on the spread keeps a rare feature from escaping the penalty.
_LEAST_SPREAD = 0.15
# The features of each score, and which way each may push it. Left free, the fit learns the
# habits of the tuning pairs, such as that a shared subject speaks for a conflict.
_QUESTION = """
    +cover_least +cover_most +subject_cover_least +subject_cover_most +aside_cover +verb_cover
    +condition_cover +cover_near_dispute +claim_cover -missed_least -missed_most +shared
    +size_ratio template -template_filled_anew -changed_subject changed_end +changed_means
    -changed_far -changed_verb -other_modifier +nothing_new +synonyms -extra_number
    -extra_identifier -extra_name -extra_scope +shared_number +shared_name denial_affirmed
    +denial_exhausted denial_head one_denies both_deny opposites_cancel -one_past -both_past number
    tally identifier choice name means swap negation reach edit opposite voice denial word
    any_clash any_difference +disputed_in_place -two_disputes -disputed_subject -disputed_denials
    -open_list +disputed_means +sole_choice +rival_holders -disputed_object +cosine +remainders
    -gap_least -gap_most -gap_mean
"""
_DISAGREEMENT = """
    +template_extended +template_filled_anew +changed_subject +changed_end +changed_means
    +changed_far +changed_verb +other_modifier -nothing_new -synonyms +extra_number
    +extra_identifier +extra_name +extra_scope -shared_number +denial_affirmed +denial_exhausted
    +denial_head +one_denies -both_deny -opposites_cancel +one_only +number tally +identifier
    +choice +name +means +swap +negation +reach +edit +opposite +voice +denial +word +any_clash
    +any_difference +disputed_in_place +rival_holders -remainders +gap_least +gap_most
    -missed_least
"""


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


def _regress(cases: Sequence[tuple[Features, bool]], signed_names: str) -> dict[str, float]:
    """Refits without the features that push the wrong way, until none does."""
    signs = {name.lstrip("+-"): {"+": 1, "-": -1}.get(name[0], 0) for name in signed_names.split()}
    names = [name for name in signs if name in cases[0][0]]
    truth = np.array([wanted for _, wanted in cases], dtype=float)
    while True:
        raw = np.array([[row[name] for name in names] for row, _ in cases], dtype=float)
        mean, spread = raw.mean(axis=0), raw.std(axis=0).clip(_LEAST_SPREAD)
        weights = _ridge_logistic((raw - mean) / spread, truth)
        unscaled = dict(zip(names, weights[:-1] / spread, strict=True))
        names = [name for name, weight in unscaled.items() if weight * signs[name] >= 0]
        if len(names) == len(unscaled):
            bias = weights[-1] - (weights[:-1] / spread) @ mean
            return {name: round(float(w), 3) for name, w in {"bias": bias, **unscaled}.items()}


def fit(examples: Sequence[tuple[Evidence, str]]) -> dict[str, dict[str, float]]:
    """The scores learn only from the labelled pairs that the vetoes leave to them."""
    cases = [(e.features, label) for e, label in examples if e.features and not e.has(*PARTINGS)]
    questions = [(row, label in _ONE_QUESTION) for row, label in cases]
    answers = [(row, label == "conflict") for row, label in cases if label in _ONE_QUESTION]
    return {
        "question": _regress(questions, _QUESTION),
        "disagreement": _regress(answers, _DISAGREEMENT),
    }
