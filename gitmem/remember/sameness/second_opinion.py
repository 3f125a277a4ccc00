"""Has the entailment model read the few pairs that are in doubt, and weighs what it says."""

from collections.abc import Sequence

from gitmem.index.models.entailment import Read
from gitmem.remember.sameness.differences import EDIT, VALUES
from gitmem.remember.sameness.evidence import Evidence
from gitmem.remember.sameness.features import Features
from gitmem.remember.sameness.opinion import (
    RULED_OUT,
    Limits,
    Opinion,
    Weights,
    fitted,
    log_odds,
    score,
)

# Reading three pairs takes about as long as the rest of a write.
MOST_IN_DOUBT = 3
_LEAST_COSINE = 0.35
_SUREST = 0.999
# The model overlooks a changed value or role more often than the rules invent one.
_NO_REWORDING = (*(kind for kind in VALUES if kind != "tally"), "swap", EDIT)


def may_agree(evidence: Evidence) -> bool:
    return not evidence.has(*_NO_REWORDING)


def worth_reading(
    found: Sequence[Evidence], opinions: Sequence[Opinion], in_doubt: int = MOST_IN_DOUBT
) -> list[int]:
    """Each pair that would be linked, and the nearest of the rest."""
    linked = [place for place, opinion in enumerate(opinions) if opinion.finding()]
    cosines = [evidence.features.get("cosine", 0) for evidence in found]
    rest = [p for p, cosine in enumerate(cosines) if cosine >= _LEAST_COSINE and p not in linked]
    rest.sort(key=lambda place: -cosines[place])
    return [*linked, *rest[:in_doubt]]


def readings(found: Sequence[Evidence], read: Read) -> list[Features | None]:
    """What the second scores weigh. None for a pair that the model did not read."""
    # In a set order, so that it does not matter which text was written first.
    answers = read([(min(evidence.unshared), max(evidence.unshared)) for evidence in found])
    first = fitted()["model"]
    return [
        None
        if answer is None
        else {
            "reads_conflict": log_odds(min(float(answer[0]), _SUREST)),
            "reads_rewording": log_odds(min(float(answer[1]), _SUREST)),
            "first_conflict": score(first["conflict"], evidence.features),
            "first_rewording": score(first["rewording"], evidence.features),
            "may_agree": evidence.may_agree,
            "may_conflict": evidence.may_conflict,
        }
        for evidence, answer in zip(found, answers, strict=True)
    ]


def second_opinion(
    evidence: Evidence, reading: Features, weights: Weights, limits: Limits
) -> Opinion:
    rewording = score(weights["rewording"], reading) if may_agree(evidence) else RULED_OUT
    return Opinion(rewording, score(weights["conflict"], reading), limits)
