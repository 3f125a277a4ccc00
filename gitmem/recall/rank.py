"""Order relevant memories by authority, and keep together those that must be read together.

An authoritative memory is a standing decision, or is pinned or constitutional. Chatter is the
opposite: notes, open decisions, and operational facts and lessons.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gitmem.index.indexer import is_authoritative
from gitmem.index.models.embedder import Vectors
from gitmem.recall.gate import Gate, failed_member, group_of, successors
from gitmem.recall.opinions import is_unbacked, leaning
from gitmem.recall.prompts.intent import is_unsettled
from gitmem.records import measurements
from gitmem.records.actor import is_person
from gitmem.records.following import prevails
from gitmem.records.lifecycle import failure_note
from gitmem.records.measurements import is_final
from gitmem.records.record import Entry, Record
from gitmem.records.rights import is_persons_decision, is_pinned_or_constitutional, is_untrusted

_TRUST = 0.15
_DECIDED = 0.04
_PINNED = 0.04
_REVIEWED = 0.04
_GOOD = 0.01
_UNHELPFUL = 0.1
_MOST_DOUBLINGS = 3
# The re-ranker has no say in what is withheld, or in which decisions are lifted.
_NOT_RELEVANCE = ("authority", "outcomes", "standing", "beside", "rerank")
# To be lifted above chatter, a memory must be nearly as relevant as the best that is not chatter.
_NEAR_THE_BEST = 0.75
# Cosines between an authoritative memory and a piece of chatter.
_SAME_POINT = 0.65
_NEAR_ITS_POINT = 0.5
_SAME_SUBJECT = 0.4
# An opinion often names only the alternative, so it has little in common with the decision.
_SAME_FIELD = 0.2
# This much chatter is a crowd. With this mean cosine among its members, it is repetitive.
_CROWD = 8
_REPETITIVE = 0.55
_LEAD = 0.01
# With this cosine, a remark is worded much like the query.
_ECHOES = 0.6
# Leanings. Between these two, a remark's likeness to the decision settles it.
_PLAIN_FACT = 0.15
_OPINION = 0.35


@dataclass
class Candidate:
    """`parts` are the named terms of the score."""

    entry: Entry
    parts: dict[str, float]
    vector: Vectors | None = None
    warnings: list[str] = field(default_factory=list)
    rewordings: tuple[str, ...] = ()
    leaning: float | None = None

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    @property
    def relevance(self) -> float:
        return sum(part for name, part in self.parts.items() if name not in _NOT_RELEVANCE)

    @property
    def echoes(self) -> bool:
        return self.parts.get("meaning", 0) >= _ECHOES

    @property
    def is_opinion(self) -> bool:
        return self.leaning is not None and self.leaning >= _OPINION

    @property
    def is_plain_answer(self) -> bool:
        return self.leaning is not None and self.leaning < _PLAIN_FACT and self.echoes


def _is_reviewed(record: Record) -> bool:
    return record.source == "inferred" and record.reviewed is not None


def authority(record: Record) -> float:
    bonus = _DECIDED if record.status == "decided" else 0.0
    if is_pinned_or_constitutional(record):
        bonus += _PINNED
    if _is_reviewed(record):
        bonus += _REVIEWED
    return _TRUST * record.trust + bonus


def _outcomes(record: Record) -> float:
    """The first reports count most, and good ones make up for unhelpful ones."""
    net = record.good - record.unhelpful
    return (_GOOD if net > 0 else -_UNHELPFUL) * min(math.log2(1 + abs(net)), _MOST_DOUBLINGS)


def precedence(record: Record) -> tuple[object, ...]:
    """A sort key: of two conflicting memories the greater wins, and of equals the earlier."""
    return (
        is_pinned_or_constitutional(record),
        not record.candidate,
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


def _is_own(record: Record) -> bool:
    return not (record.followed_from or record.candidate or is_untrusted(record))


def _stands(rival: Record, other: Record, *, is_earlier: bool) -> bool:
    if bool(rival.followed_from) != bool(other.followed_from):
        return not prevails(other, rival) if rival.followed_from else prevails(rival, other)
    return (precedence(rival), is_earlier) > (precedence(other), not is_earlier)


def in_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first. Recency only breaks ties."""
    return sorted(
        candidates,
        key=lambda c: (-round(c.score, 4), -c.entry.record.created.timestamp(), c.entry.id),
    )


def _is_chatter(record: Record) -> bool:
    passing = record.tier == "operational" and record.kind in ("fact", "lesson")
    undecided = record.kind == "decision" and record.status == "open"
    return not is_authoritative(record) and (record.kind == "note" or passing or undecided)


def _likeness(one: Candidate, other: Candidate) -> float:
    if one.vector is None or other.vector is None:
        return _SAME_SUBJECT  # they matched the same keywords, which is all that is known
    return float(one.vector.dot(other.vector))


def _is_repetitive(crowd: Sequence[Candidate]) -> bool:
    """Whether these are many remarks that say much the same as each other."""
    vectors = np.array([c.vector for c in crowd if c.vector is not None])
    if len(vectors) < _CROWD:
        return False
    # The square of the sum adds up every pair's cosine, and each vector's with itself.
    pairs = np.square(vectors.sum(axis=0)).sum() - np.square(vectors).sum()
    return float(pairs) / (len(vectors) * (len(vectors) - 1)) >= _REPETITIVE


def _gives_way(other: Candidate, authoritative: Record, likeness: float) -> bool:
    remark = other.entry.record
    if remark.kind == "note" or (likeness >= _SAME_SUBJECT and is_unsettled(remark.text)):
        return True
    is_afterthought = remark.created >= authoritative.created and is_unbacked(remark)
    return remark.trust < authoritative.trust and likeness >= (
        _NEAR_ITS_POINT if is_afterthought and not other.is_plain_answer else _SAME_POINT
    )


def _chatter_over(
    authoritative: Candidate, chatter: Sequence[tuple[Candidate, float]]
) -> list[Candidate]:
    """The highest of the chatter that must not outrank this authoritative memory, if there is any.
    A lone fact that answers a different question still may. `chatter` has the highest first."""
    own, record = authoritative.score, authoritative.entry.record
    above = [other for other, score in chatter if score >= own]
    if not above or _gives_way(above[0], record, _likeness(authoritative, above[0])):
        return above[:1]
    likenesses = [_likeness(authoritative, other) for other in above]
    on_subject = sum(likeness >= _SAME_SUBJECT for likeness in likenesses)
    if on_subject >= _CROWD or _is_repetitive(above):
        return above[:1]
    pairs = zip(above, likenesses, strict=True)
    return next(([other] for other, likeness in pairs if _gives_way(other, record, likeness)), [])


def read_leanings(candidates: Sequence[Candidate], model: str) -> None:
    """Call this before `rank`, with the name of the model that made their vectors."""
    has_decision = any(is_authoritative(c.entry.record) for c in candidates)
    for candidate in candidates:
        if (has_decision or candidate.echoes) and _is_chatter(record := candidate.entry.record):
            candidate.leaning = leaning(record, candidate.vector, model)


def _settled_by(opinion: Candidate, authoritative: Sequence[Candidate]) -> Candidate | None:
    """The most relevant on its subject. An opinion that echoes the query helps to choose it."""
    # What a person stores is more often meant as an instruction, which can sound like an opinion.
    least = _SAME_SUBJECT if is_person(opinion.entry.record.author) else _SAME_FIELD
    near = [c for c in authoritative if _likeness(c, opinion) >= least]

    def fit(candidate: Candidate) -> float:
        # A successor has the vector of what it replaced, which may have been an opinion too.
        helps = opinion.echoes and "replaces" not in candidate.parts
        return candidate.relevance + helps * _likeness(candidate, opinion)

    return max(near, key=fit, default=None)


def rank(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Add authority to each score, and put a standing decision ahead of chatter on its subject."""
    for candidate in candidates:
        candidate.parts["authority"] = authority(candidate.entry.record)
        candidate.parts["outcomes"] = _outcomes(candidate.entry.record)
    chatter, others = [], []
    for c in candidates:
        if _is_chatter(c.entry.record):
            chatter.append((c, c.score))
        else:
            others.append((c, c.relevance))
    chatter.sort(key=lambda pair: -pair[1])
    least = _NEAR_THE_BEST * max((relevance for _, relevance in others), default=0)
    eligible = [c for c, own in others if own >= least and is_authoritative(c.entry.record)]
    settled = [(c, _settled_by(c, eligible)) for c in candidates if c.is_opinion]
    for authoritative in eligible:
        outranking = _chatter_over(authoritative, chatter) + [
            opinion for opinion, by in settled if by is authoritative and opinion.score >= by.score
        ]
        if outranking:
            # The lead grows with its own score, so that lifted memories keep their order.
            top = max(other.score for other in outranking)
            authoritative.parts["standing"] = (
                top - authoritative.score + _LEAD * (1 + authoritative.score)
            )
    return in_order(candidates)


class Shortlist:
    """The candidates that pass the gate.

    A group of rewordings takes one place, with the text of its most authoritative member and the
    relevance of its best match. A superseded memory gives its place to its successor.
    """

    def __init__(self, gate: Gate, kind: str | None = None) -> None:
        self.catalog, self._gate, self._kind = gate.catalog, gate, kind
        self._place_of: dict[str, Candidate | None] = {}
        self.served: list[Candidate] = []
        self.withheld: dict[str, tuple[Candidate, str]] = {}
        self.matches_seen: set[str] = set()

    def take(self, candidates: Iterator[Candidate], wanted: int) -> None:
        """Go on until `wanted` more places are filled. The most relevant must come first."""
        goal = len(self.served) + wanted
        while len(self.served) < goal and (candidate := next(candidates, None)):
            self.matches_seen.add(candidate.entry.id)
            place = self.admit(candidate)
            if place and "replaces" in place.parts and "meaning" not in place.parts:
                inherited = max(place.score - candidate.score, 0)
                place.parts = candidate.parts | {"replaces": inherited}

    def admit(self, candidate: Candidate) -> Candidate | None:
        """The place that stands for this memory's group, or None if none of it may be served."""
        if candidate.entry.id not in self._place_of:
            self._add_group(candidate, group_of(self.catalog, candidate.entry))
        return self._place_of[candidate.entry.id]

    def _is_wanted(self, entry: Entry) -> bool:
        return self._kind in (None, entry.record.kind)

    def _leader(self, members: list[Entry]) -> Entry:
        # The first wording links to no other, which tells it from those of the same second.
        oldest_first = sorted(members, key=lambda m: (len(m.record.similar), m.id))
        return max(
            oldest_first,
            key=lambda m: (self._is_wanted(m), _is_own(m.record), precedence(m.record)),
        )

    def _add_group(self, candidate: Candidate, group: list[Entry]) -> None:
        own = candidate.entry.record
        if len(group) == 1 and not (own.has_failed or self._gate.why_withheld_given(own, None)):
            self._place_of[own.id] = alone = Candidate(
                group[0], dict(candidate.parts), candidate.vector
            )
            self.served.append(alone)
            return
        failed = failed_member(group)
        reasons = {m.id: self._gate.why_withheld_given(m.record, failed) for m in group}
        passed = [member for member in group if reasons[member.id] is None]
        place = None
        if passed:
            leader = passed[0] if len(passed) == 1 else self._leader(passed)
            others = tuple(member.id for member in passed if member is not leader)
            place = Candidate(leader, dict(candidate.parts), candidate.vector, [], others)
            if failed:
                place.warnings = [f"a rewording of it, {failed.id}, {failure_note(failed)}"]
            self.served.append(place)
        self._place_of |= dict.fromkeys(reasons, place)
        # One member is reported as withheld: the one that failed, or else the one that matched.
        named = next((m for m in group if m.record is failed), candidate.entry)
        if reason := reasons[named.id]:
            self.withheld.setdefault(named.id, (replace(candidate, entry=named), reason))
        for member in group:
            if reasons[member.id]:
                self._admit_successors(member, candidate)

    def _admit_successors(self, replaced: Entry, candidate: Candidate) -> None:
        for entry in filter(self._is_wanted, successors(self.catalog, replaced.id)):
            self.admit(Candidate(entry, {"replaces": candidate.score}, candidate.vector))


# Keeps the scores of one block in the order that it is shown in.
_STEP = 0.0002


class _Dispute(NamedTuple):
    friction: str
    rival: Candidate
    rival_stands: bool

    def warning(self) -> str:
        id, origin = self.rival.entry.id, self.rival.entry.record.followed_from
        id += f" from {origin}" if origin else ""
        if self.rival_stands:
            return f"disputed: it conflicts with {id}, which stands (friction {self.friction})"
        return f"disputed by {id}, but this one stands (friction {self.friction})"


class Packer:
    """Groups results into blocks: the sides of a conflict, or the measurements of one subject."""

    def __init__(self, shortlist: Shortlist) -> None:
        self._catalog, self._shortlist = shortlist.catalog, shortlist

    def _place(self, entry: Entry | None) -> Candidate | None:
        return self._shortlist.admit(Candidate(entry, {})) if entry else None

    def _disputes(self, candidate: Candidate) -> Iterator[_Dispute]:
        """Each open friction whose other side is served. It names the earlier side first."""
        own = candidate.entry.record
        for id in (candidate.entry.id, *candidate.rewordings):
            for friction in self._catalog.linking_to(id, "about"):
                sides = friction.record.about if friction.record.status == "open" else ()
                for other in sides:
                    rival = self._place(self._catalog.get(other))
                    if rival and rival is not candidate:
                        stands = _stands(rival.entry.record, own, is_earlier=other == sides[0])
                        yield _Dispute(friction.id, rival, stands)

    def _siblings(self, candidate: Candidate) -> list[Candidate]:
        """The figures on its subject, the final one first."""
        subject = measurements.subject_of(candidate.entry.record)
        others = map(self._place, self._catalog.linking_to(subject, "measures")) if subject else ()
        return sorted(
            [candidate, *filter(None, others)],
            key=lambda c: (not measurements.is_final(c.entry.record), -c.score),
        )

    def _with_rivals(self, candidate: Candidate, seen: set[str]) -> list[Candidate]:
        """No side of a dispute comes before the side that stands."""
        if candidate.entry.id in seen:
            return []
        seen.add(candidate.entry.id)
        disputes = list(self._disputes(candidate))
        above = [c for d in disputes if d.rival_stands for c in self._with_rivals(d.rival, seen)]
        below = [d.rival for d in disputes if d.rival.entry.id not in seen]
        return [*above, candidate, *(c for rival in below for c in self._with_rivals(rival, seen))]

    def pack(self, ranked: Sequence[Candidate], places: int) -> list[Candidate]:
        """A block takes the rank of its best member."""
        shown: list[Candidate] = []
        seen: set[str] = set()
        for first in ranked:
            if len(shown) >= places:
                break
            score = first.score
            block = [
                c for sibling in self._siblings(first) for c in self._with_rivals(sibling, seen)
            ]
            for step, member in enumerate(block if len(block) > 1 else ()):
                member.parts["beside"] = score - member.score - step * _STEP
            shown += block
        for candidate in shown[:places]:
            candidate.warnings += self.warnings(candidate)
        return shown[:places]

    def warnings(self, candidate: Candidate) -> list[str]:
        disputes = {dispute.rival.entry.id: dispute for dispute in self._disputes(candidate)}
        return [dispute.warning() for dispute in disputes.values()]

    def standing_rivals(self, candidate: Candidate) -> list[Entry]:
        return [d.rival.entry for d in self._disputes(candidate) if d.rival_stands]
