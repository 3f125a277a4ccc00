"""Turns evidence into verdicts: vetoes first, then the fitted scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gitmem.index.models.embedder import Embed
from gitmem.index.models.entailment import Read
from gitmem.remember.sameness.differences import CLASHES, EDIT, HINTS, PARTINGS, VALUES
from gitmem.remember.sameness.evidence import Evidence, gather
from gitmem.remember.sameness.opinion import LIMITS, Opinion, first_opinion, fitted
from gitmem.remember.sameness.second_opinion import readings, second_opinion, worth_reading

Relation = Literal["same", "similar", "conflict", "related", "unrelated"]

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


def _relation(evidence: Evidence, opinion: Opinion, margin: float) -> Relation:
    if evidence.is_same:
        return "same"
    return opinion.finding(margin) or (
        "related" if evidence.similarity >= _RELATED else "unrelated"
    )


def _reason(relation: Relation, evidence: Evidence) -> str:
    if relation in ("conflict", "related") and evidence.differences:
        return min(evidence.differences, key=lambda d: _MOST_TELLING_FIRST.index(d.kind)).reason
    return {
        "same": "only the wording differs",
        "similar": "probably a rewording",
        "conflict": "they seem to rule each other out",
        "unrelated": "on another subject",
    }.get(relation, "on the same subject")


def decide(found: Sequence[Evidence], opinions: Sequence[Opinion]) -> list[Verdict]:
    """Each close candidate is one more chance to err, so a crowd raises the bar.

    One false link would draw a different finding into a whole group, while a true rewording has
    many members to match.
    """
    close = sum(e.similarity >= _CLOSE and not e.has(*PARTINGS, *VALUES) for e in found)
    margin = _CROWD_MARGIN * math.log(max(1, close))
    relations = [_relation(e, opinion, margin) for e, opinion in zip(found, opinions, strict=True)]
    alone = [opinion.finding() for opinion in opinions]
    if alone.count("similar") > alone.count("conflict"):
        # A text that rewords most of a group has probably been misread against the rest.
        for place, evidence in enumerate(found):
            if relations[place] == "conflict" and not _is_plain_conflict(evidence):
                relations[place] = "related"
    return [Verdict(r, e.similarity, _reason(r, e)) for r, e in zip(relations, found, strict=True)]


def _is_plain_conflict(evidence: Evidence) -> bool:
    return evidence.has(*VALUES, "disowning") or evidence.features["template"] >= _COPIED


def examine(
    text: str, others: Sequence[str], embed: Embed | None
) -> tuple[list[Evidence], list[Opinion]]:
    """The evidence and the first opinion on each of `others`."""
    mode = "model" if embed else "lexical"

    def opinion_of(evidence: Evidence) -> Opinion:
        return first_opinion(evidence, fitted()[mode], LIMITS[mode])

    found = gather(text, others, embed, lambda evidence: opinion_of(evidence).is_rewording())
    return found, [*map(opinion_of, found)]


def compare(
    text: str,
    others: Sequence[str],
    embed: Embed | None,
    read: Read | None = None,
) -> list[Verdict]:
    """One verdict for each of `others`. An error from `embed` is left to the caller."""
    if not others:
        return []
    found, opinions = examine(text, others, embed)
    places = worth_reading(found, opinions)
    if embed and read and places:
        weights, limits = fitted()["entailment"], LIMITS["entailment"]
        for place, reading in zip(places, readings([found[p] for p in places], read), strict=True):
            if reading:
                opinions[place] = second_opinion(found[place], reading, weights, limits)
    return decide(found, opinions)
