"""Turns evidence into verdicts: vetoes first, then the fitted scores."""

import functools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from gitmem.sameness.differences import CLASHES, EDIT, HINTS, PARTINGS, VALUES
from gitmem.sameness.evidence import Embed, Evidence, gather

Relation = Literal["same", "similar", "conflict", "related", "unrelated"]
Weights = Mapping[str, Mapping[str, float]]

_RELATED = 0.4
_CLOSE = 0.5
# How much more a rewording's log odds must be for each e-fold of close candidates.
_CROWD_MARGIN = 1.0
# Above this share of word pairs in common, one text is an edit of the other.
_COPIED = 0.6
_MOST_TELLING_FIRST = (*PARTINGS, *CLASHES, EDIT, *HINTS)


@dataclass(frozen=True)
class Verdict:
    relation: Relation
    similarity: float  # the cosine, or without a model the share of words in common
    reason: str


@dataclass(frozen=True)
class Limits:
    """The least score for each relation, chosen on cross-validated predictions."""

    conflict: float
    similar: float


LIMITS = {"model": Limits(0.7, 0.55), "lexical": Limits(0.8, 0.8)}


@functools.cache
def _fitted() -> dict[str, Weights]:
    return dict(json.loads((files("gitmem.sameness") / "weights.json").read_bytes()))


def _probability(weights: Mapping[str, float], evidence: Evidence, margin: float = 0.0) -> float:
    features = {"bias": 1.0, **evidence.features}
    score = sum(weight * features.get(name, 0) for name, weight in weights.items())
    return (1 + math.tanh((score - margin) / 2)) / 2


def _relation(evidence: Evidence, weights: Weights, limits: Limits, margin: float) -> Relation:
    if evidence.is_same:
        return "same"
    conflict = _probability(weights["conflict"], evidence) if evidence.may_conflict else 0.0
    rewording = _probability(weights["rewording"], evidence) if evidence.may_agree else 0.0
    if conflict >= max(limits.conflict, rewording):
        return "conflict"
    if rewording and _probability(weights["rewording"], evidence, margin) >= limits.similar:
        return "similar"
    return "related" if evidence.similarity >= _RELATED else "unrelated"


def _reason(relation: Relation, evidence: Evidence) -> str:
    if relation in ("conflict", "related") and evidence.differences:
        return min(evidence.differences, key=lambda d: _MOST_TELLING_FIRST.index(d.kind)).reason
    return {
        "same": "only the wording differs",
        "similar": "probably a rewording",
        "unrelated": "on another subject",
    }.get(relation, "on the same subject")


def decide(found: Sequence[Evidence], weights: Weights, limits: Limits) -> list[Verdict]:
    """Each close candidate is one more chance to err, so a crowd raises the bar.

    One false link would draw a different finding into a whole group, while a true rewording has
    many members to match.
    """
    close = sum(e.similarity >= _CLOSE and not e.has(*PARTINGS, *VALUES) for e in found)
    margin = _CROWD_MARGIN * math.log(max(1, close))
    relations = [_relation(evidence, weights, limits, margin) for evidence in found]
    alone = [_relation(evidence, weights, limits, 0.0) for evidence in found]
    if alone.count("similar") > alone.count("conflict"):
        # A text that rewords most of a group has probably been misread against the rest.
        for place, evidence in enumerate(found):
            if relations[place] == "conflict" and not _is_plain_conflict(evidence):
                relations[place] = "related"
    return [Verdict(r, e.similarity, _reason(r, e)) for r, e in zip(relations, found, strict=True)]


def _is_plain_conflict(evidence: Evidence) -> bool:
    return evidence.has(*VALUES, "disowning") or evidence.features["template"] >= _COPIED


def compare(text: str, others: Sequence[str], embed: Embed | None) -> list[Verdict]:
    """One verdict for each of `others`. An error from `embed` is left to the caller."""
    if not others:
        return []
    mode = "model" if embed else "lexical"
    weights, limits = _fitted()[mode], LIMITS[mode]

    def could_agree(evidence: Evidence) -> bool:
        return evidence.may_agree and _probability(weights["rewording"], evidence) >= limits.similar

    return decide(gather(text, others, embed, could_agree), weights, limits)
