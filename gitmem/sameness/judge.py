"""Turns evidence into verdicts: vetoes first, then the fitted scores."""

import functools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from gitmem.sameness.differences import CLASHES, EDIT, HINTS, PARTINGS
from gitmem.sameness.evidence import Embed, Evidence, gather

Relation = Literal["same", "similar", "conflict", "related", "unrelated"]
Weights = Mapping[str, Mapping[str, float]]

# The least probability for each verdict, with the model and without.
THRESHOLDS = {
    "model": {"similar": 0.5, "conflict": 0.5},
    "lexical": {"similar": 0.8, "conflict": 0.7},
}
_RELATED = 0.4
_MOST_TELLING_FIRST = (*PARTINGS, *CLASHES, EDIT, *HINTS)


@dataclass(frozen=True)
class Verdict:
    relation: Relation
    similarity: float  # the cosine, or without a model the share of words in common
    reason: str


@functools.cache
def _fitted() -> dict[str, Weights]:
    weights: dict[str, Weights] = json.loads(
        (files("gitmem.sameness") / "weights.json").read_text()
    )
    return weights


def may_be(relation: str, evidence: Evidence) -> bool:
    """The vetoes, which no score can overrule."""
    kinds = {difference.kind for difference in evidence.differences}
    if not evidence.features:
        return False
    if relation == "similar":
        return kinds.isdisjoint((*PARTINGS, *CLASHES, EDIT))
    return kinds.isdisjoint(PARTINGS)


def _probability(weights: Mapping[str, float], evidence: Evidence) -> float:
    score = weights["bias"] + sum(weights[name] * x for name, x in evidence.features.items())
    return (1 + math.tanh(score / 2)) / 2


def chances(evidence: Evidence, weights: Weights) -> dict[str, float]:
    """Do both answer one question, and if so, do the answers differ?"""
    question = _probability(weights["question"], evidence)
    disagreement = _probability(weights["disagreement"], evidence)
    return {"similar": question * (1 - disagreement), "conflict": question * disagreement}


def decide(evidence: Evidence, weights: Weights, thresholds: Mapping[str, float]) -> Verdict:
    def passes(relation: str) -> bool:
        return (
            may_be(relation, evidence)
            and chances(evidence, weights)[relation] >= thresholds[relation]
        )

    differences = sorted(
        evidence.differences, key=lambda found: _MOST_TELLING_FIRST.index(found.kind)
    )
    difference = differences[0].reason if differences else ""
    if evidence.is_same:
        return Verdict("same", evidence.similarity, "only the wording differs")
    if passes("conflict"):
        return Verdict("conflict", evidence.similarity, difference or "they seem to disagree")
    if passes("similar"):
        return Verdict("similar", evidence.similarity, "probably a rewording")
    if evidence.similarity >= _RELATED:
        return Verdict("related", evidence.similarity, difference or "on the same subject")
    return Verdict("unrelated", evidence.similarity, "on another subject")


def compare(text: str, others: Sequence[str], embed: Embed | None) -> list[Verdict]:
    """One verdict for each of `others`. An error from `embed` is left to the caller."""
    if not others:
        return []
    mode = "model" if embed else "lexical"
    return [decide(e, _fitted()[mode], THRESHOLDS[mode]) for e in gather(text, others, embed)]
