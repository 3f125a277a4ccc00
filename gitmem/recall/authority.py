"""Among what is relevant, whose word counts for more."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gitmem.index.catalog import is_firm
from gitmem.index.embedder import Vectors
from gitmem.model.actor import is_person
from gitmem.model.entry import Entry
from gitmem.model.measurement import is_final
from gitmem.model.record import Record
from gitmem.model.rights import is_guarded, is_persons_decision
from gitmem.signals.rulings import is_unsettled

_TRUST = 0.15
_DECIDED = 0.04
_GUARDED = 0.04
_REVIEWED = 0.04
_GOOD = 0.01
_UNHELPFUL = 0.1
_MOST_DOUBLINGS = 3
# The re-ranker has no say in what is withheld, or in which decisions are lifted.
_NOT_RELEVANCE = ("authority", "outcomes", "standing", "beside", "rerank")
# A firm memory is lifted only if it is about as relevant as the best memory that is not chatter.
_NEAR_THE_BEST = 0.75
# Cosines between a firm memory and another: one text on its very point, or a crowd on its subject.
_SAME_POINT = 0.65
_NEAR_ITS_POINT = 0.5
_SAME_SUBJECT = 0.4
_CROWD = 8
_ECHO = 0.55
_LEAD = 0.01
_CONCRETE = re.compile(r"[\d_/`]|--\w|\w\.\w")


@dataclass
class Candidate:
    """`parts` are the named terms of the score."""

    entry: Entry
    parts: dict[str, float]
    vector: Vectors | None = None
    warnings: list[str] = field(default_factory=list)
    rewordings: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    @property
    def relevance(self) -> float:
        return sum(part for name, part in self.parts.items() if name not in _NOT_RELEVANCE)


def _is_reviewed(record: Record) -> bool:
    return record.source == "inferred" and record.reviewed is not None


def authority(record: Record) -> float:
    decided = record.status == "decided"
    marks = _DECIDED * decided + _GUARDED * is_guarded(record) + _REVIEWED * _is_reviewed(record)
    return _TRUST * record.trust + marks


def _outcomes(record: Record) -> float:
    """The first reports count most, and good ones make up for unhelpful ones."""
    net = record.good - record.unhelpful
    return (_GOOD if net > 0 else -_UNHELPFUL) * min(math.log2(1 + abs(net)), _MOST_DOUBLINGS)


def precedence(record: Record) -> tuple[object, ...]:
    """Of two memories on one point, the greater stands. Between equals the earlier one does."""
    return (
        is_guarded(record),
        not record.extra.get("candidate"),
        is_persons_decision(record),
        record.source != "external",
        record.trust,
        is_person(record.author),
        _is_reviewed(record),
        record.status == "decided",
        record.good - record.unhelpful,
        is_final(record),
        -record.created.timestamp(),
    )


def in_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first. Recency only breaks ties."""
    return sorted(
        candidates,
        key=lambda c: (-round(c.score, 4), -c.entry.record.created.timestamp(), c.entry.id),
    )


def _is_chatter(record: Record) -> bool:
    passing = record.tier == "operational" and record.kind in ("fact", "lesson")
    undecided = record.kind == "decision" and record.status == "open"
    return not is_firm(record) and (record.kind == "note" or passing or undecided)


def _likeness(one: Candidate, other: Candidate) -> float:
    if one.vector is None or other.vector is None:
        return _SAME_SUBJECT  # they matched the same keywords, which is all that is known
    return float(one.vector @ other.vector)


def _is_echo(crowd: Sequence[Candidate]) -> bool:
    """Many remarks that say much the same as each other."""
    vectors = np.array([c.vector for c in crowd if c.vector is not None])
    if len(vectors) < _CROWD:
        return False
    # The square of the sum holds every pair's cosine, and each vector's with itself.
    pairs = np.square(vectors.sum(axis=0)).sum() - np.square(vectors).sum()
    return float(pairs) / (len(vectors) * (len(vectors) - 1)) >= _ECHO


def _gives_way(remark: Record, firm: Record, likeness: float) -> bool:
    if remark.kind == "note" or (likeness >= _SAME_SUBJECT and is_unsettled(remark.text)):
        return True
    # It came later, names nothing that could be looked up, and nobody has ever used it.
    is_opinion = remark.created >= firm.created and not (
        remark.hits or _CONCRETE.search(remark.text)
    )
    return remark.trust < firm.trust and likeness >= (
        _NEAR_ITS_POINT if is_opinion else _SAME_POINT
    )


def _chatter_over(firm: Candidate, chatter: Sequence[tuple[Candidate, float]]) -> list[Candidate]:
    """What must not outrank it. A lone fact that answers a different question still may."""
    own = firm.score
    above = [(other, _likeness(firm, other)) for other, score in chatter if score >= own]
    on_subject = sum(likeness >= _SAME_SUBJECT for _, likeness in above)
    if on_subject >= _CROWD or _is_echo([other for other, _ in above]):
        return [other for other, _ in above]
    return [
        other
        for other, likeness in above
        if _gives_way(other.entry.record, firm.entry.record, likeness)
    ]


def rank(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Add authority to each score, and put a standing decision ahead of chatter on its subject."""
    for candidate in candidates:
        candidate.parts["authority"] = authority(candidate.entry.record)
        candidate.parts["outcomes"] = _outcomes(candidate.entry.record)
    chatter = [(c, c.score) for c in candidates if _is_chatter(c.entry.record)]
    best = max((c.relevance for c in candidates if not _is_chatter(c.entry.record)), default=0)
    for firm in candidates:
        eligible = is_firm(firm.entry.record) and firm.relevance >= _NEAR_THE_BEST * best
        if eligible and (outranking := _chatter_over(firm, chatter)):
            # The lead grows with its own score, so that lifted memories keep their order.
            top = max(other.score for other in outranking)
            firm.parts["standing"] = top - firm.score + _LEAD * (1 + firm.score)
    return in_order(candidates)
