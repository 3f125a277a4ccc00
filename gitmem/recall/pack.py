"""Keep together what must be read together: the sides of a dispute, and figures on one subject."""

from collections.abc import Iterator, Sequence

from gitmem.index.catalog import Catalog
from gitmem.model import measurement
from gitmem.model.entry import Entry
from gitmem.recall.authority import Candidate, precedence
from gitmem.recall.sieve import Sieve

# Keeps the scores of one block in the order that it is shown in.
_STEP = 0.0002


class Packer:
    def __init__(self, catalog: Catalog, sieve: Sieve) -> None:
        self._catalog, self._sieve = catalog, sieve

    def _place(self, entry: Entry | None) -> Candidate | None:
        return self._sieve.admit(Candidate(entry, {})) if entry else None

    def _rivals(self, candidate: Candidate) -> Iterator[tuple[str, Candidate]]:
        """Each open friction with another side that is served, and that side."""
        for id in (candidate.entry.id, *candidate.rewordings):
            for friction in self._catalog.linking_to(id, "about"):
                for other in friction.record.about if friction.record.status == "open" else ():
                    rival = self._place(self._catalog.get(other))
                    if rival and rival is not candidate:
                        yield friction.id, rival

    def _siblings(self, candidate: Candidate) -> Iterator[Candidate]:
        if subject := measurement.subject_of(candidate.entry.record):
            yield from filter(None, map(self._place, self._catalog.linking_to(subject, "measures")))

    def _block(self, first: Candidate) -> list[Candidate]:
        """The final figure leads. No side of a dispute comes before the side that stands."""
        members = {c.entry.id: c for c in (first, *self._siblings(first))}
        for member in list(members.values()):
            members |= {rival.entry.id: rival for _, rival in self._rivals(member)}
        wanted = sorted(
            members.values(), key=lambda c: (not measurement.is_final(c.entry.record), -c.score)
        )
        block: dict[str, Candidate] = {}
        for member in wanted:
            sides = {rival.entry.id: rival for _, rival in self._rivals(member)} | {
                member.entry.id: member
            }
            for side in sorted(
                sides.values(), key=lambda c: precedence(c.entry.record), reverse=True
            ):
                block.setdefault(side.entry.id, side)
        return list(block.values())

    def _mark_disputes(self, candidate: Candidate) -> None:
        rivals = {rival.entry.id: (friction, rival) for friction, rival in self._rivals(candidate)}
        for id, (friction, rival) in rivals.items():
            if precedence(candidate.entry.record) > precedence(rival.entry.record):
                stance = f"disputed by {id}, but this one stands"
            else:
                stance = f"disputed: it conflicts with {id}, which stands"
            candidate.warnings.append(f"{stance} until the friction {friction} is settled")

    def pack(self, ranked: Sequence[Candidate], places: int) -> list[Candidate]:
        """A block takes the rank of its best member."""
        shown: dict[str, Candidate] = {}
        for first in ranked:
            if len(shown) >= places:
                break
            block = [] if first.entry.id in shown else self._block(first)
            score = first.score
            for step, member in enumerate(m for m in block if m.entry.id not in shown):
                if len(block) > 1:
                    member.parts["beside"] = score - member.score - step * _STEP
                shown[member.entry.id] = member
        for candidate in list(shown.values())[:places]:
            self._mark_disputes(candidate)
        return list(shown.values())[:places]
