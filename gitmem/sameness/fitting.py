"""Fits the two scores to labelled pairs. Only the benchmark's `--refit` calls this."""

from collections.abc import Sequence

import numpy as np

from gitmem.sameness.evidence import Evidence
from gitmem.sameness.features import Features
from gitmem.sameness.judge import may_be

_ONE_QUESTION = ("same", "conflict")
_PENALTY = 5.0
_NEWTON_STEPS = 25
# A floor on the spread keeps a rare feature from escaping the penalty.
_LEAST_SPREAD = 0.15


def _regress(cases: Sequence[tuple[Features, bool]]) -> dict[str, float]:
    """Ridge logistic regression, with the weights given for unscaled features."""
    rows, truth = zip(*cases, strict=True)
    names = list(rows[0])
    raw = np.array([[row[name] for name in names] for row in rows], dtype=float)
    mean, spread = raw.mean(axis=0), raw.std(axis=0).clip(_LEAST_SPREAD)
    scaled = np.c_[(raw - mean) / spread, np.ones(len(rows))]
    penalty = np.diag([_PENALTY] * len(names) + [0.0])
    weights = np.zeros(len(names) + 1)
    for _ in range(_NEWTON_STEPS):
        predicted = (1 + np.tanh(scaled @ weights / 2)) / 2
        slope = scaled.T @ (predicted - np.array(truth)) + penalty @ weights
        curvature = (scaled.T * (predicted * (1 - predicted))) @ scaled + penalty
        weights -= np.linalg.solve(curvature, slope)
    unscaled = weights[:-1] / spread
    fitted = {"bias": weights[-1] - unscaled @ mean, **dict(zip(names, unscaled, strict=True))}
    return {name: round(float(weight), 3) + 0.0 for name, weight in fitted.items()}


def fit(examples: Sequence[tuple[Evidence, str]]) -> dict[str, dict[str, float]]:
    """Each score learns only from the labelled pairs that the vetoes leave to it."""
    open_cases = [(e.features, label) for e, label in examples if may_be("conflict", e)]
    on_one_question = [case for case in open_cases if case[1] in _ONE_QUESTION]
    return {
        "question": _regress([(row, label in _ONE_QUESTION) for row, label in open_cases]),
        "disagreement": _regress([(row, label == "conflict") for row, label in on_one_question]),
    }
