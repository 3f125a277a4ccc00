"""The fitted scores of a pair, and how high each must be."""

import functools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from gitmem.remember.sameness.evidence import Evidence

Weights = Mapping[str, Mapping[str, float]]

RULED_OUT = -math.inf


@dataclass(frozen=True)
class Limits:
    """The least probability for each relation, chosen on cross-validated predictions."""

    conflict: float
    similar: float


LIMITS = {
    "entailment": Limits(0.7, 0.4),
    "model": Limits(0.7, 0.55),
    "lexical": Limits(0.8, 0.8),
}


@functools.cache
def fitted() -> dict[str, Weights]:
    return dict(json.loads((files("gitmem.remember.sameness") / "weights.json").read_bytes()))


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def score(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    features = {"bias": 1.0, **features}
    return sum(weight * features.get(name, 0) for name, weight in weights.items())


@dataclass(frozen=True)
class Opinion:
    """Both scores are log odds."""

    rewording: float
    conflict: float
    limits: Limits

    def is_rewording(self, margin: float = 0.0) -> bool:
        return self.rewording - margin >= log_odds(self.limits.similar)

    def finding(self, margin: float = 0.0) -> Literal["similar", "conflict"] | None:
        if self.conflict >= max(log_odds(self.limits.conflict), self.rewording):
            return "conflict"
        return "similar" if self.is_rewording(margin) else None


def first_opinion(evidence: Evidence, weights: Weights, limits: Limits) -> Opinion:
    """By the words of the two texts, and their embeddings."""
    return Opinion(
        score(weights["rewording"], evidence.features) if evidence.may_agree else RULED_OUT,
        score(weights["conflict"], evidence.features) if evidence.may_conflict else RULED_OUT,
        limits,
    )
