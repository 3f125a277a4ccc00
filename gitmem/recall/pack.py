"""Keep together what must be read together: the sides of a dispute, and figures on one subject."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.index.catalog import Catalog
from gitmem.model import measurement
from gitmem.model.entry import Entry
from gitmem.recall.authority import Candidate, precedence
from gitmem.recall.sieve import Sieve

# Keeps the scores of one block in the order that it is shown in.
_STEP = 0.0002


class _Dispute(NamedTuple):
    friction: str
    rival: Candidate
    rival_stands: bool

    def warning(self) -> str:
        id = self.rival.entry.id
        if self.rival_stands:
            return f"disputed: it conflicts with {id}, which stands (friction {self.friction})"
        return f"disputed by {id}, but this one stands (friction {self.friction})"


class Packer:
    def __init__(self, catalog: Catalog, sieve: Sieve) -> None:
        self._catalog, self._sieve = catalog, sieve

    def _place(self, entry: Entry | None) -> Candidate | None:
        return self._sieve.admit(Candidate(entry, {})) if entry else None

    def _disputes(self, candidate: Candidate) -> Iterator[_Dispute]:
        """Each open friction whose other side is served. It names the earlier side first."""
        own = precedence(candidate.entry.record)
        for id in (candidate.entry.id, *candidate.rewordings):
            for friction in self._catalog.linking_to(id, "about"):
                sides = friction.record.about if friction.record.status == "open" else ()
                for other in sides:
                    rival = self._place(self._catalog.get(other))
                    if rival and rival is not candidate:
                        theirs = precedence(rival.entry.record)
                        stands = (theirs, other == sides[0]) > (own, id == sides[0])
                        yield _Dispute(friction.id, rival, stands)

    def _siblings(self, candidate: Candidate) -> list[Candidate]:
        """The figures on its subject, the final one first."""
        subject = measurement.subject_of(candidate.entry.record)
        others = map(self._place, self._catalog.linking_to(subject, "measures")) if subject else ()
        return sorted(
            [candidate, *filter(None, others)],
            key=lambda c: (not measurement.is_final(c.entry.record), -c.score),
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
