"""Pass candidates through the gate, a group of rewordings at a time."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from gitmem.index.catalog import Catalog
from gitmem.model.entry import Entry
from gitmem.model.outcomes import failure_note
from gitmem.recall import gate
from gitmem.recall.authority import Candidate, precedence
from gitmem.recall.groups import group_of


class Sieve:
    """A group is served once, by its most authoritative member, with its best member's relevance.
    A successor stands in for what it replaced."""

    def __init__(self, catalog: Catalog, today: date, kind: str | None) -> None:
        self._catalog, self._today, self._kind = catalog, today, kind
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
            self._sort(candidate, group_of(self._catalog, candidate.entry))
        return self._place_of[candidate.entry.id]

    def _is_wanted(self, entry: Entry) -> bool:
        return self._kind in (None, entry.record.kind)

    def _leader(self, members: list[Entry]) -> Entry:
        # The first wording links to no other, which tells it from those of the same second.
        oldest_first = sorted(members, key=lambda m: (len(m.record.similar), m.id))
        return max(oldest_first, key=lambda m: (self._is_wanted(m), precedence(m.record)))

    def _sort(self, candidate: Candidate, group: list[Entry]) -> None:
        failed = gate.failed_member(group)
        reasons = {
            m.id: gate.reason_to_withhold(self._catalog, m.record, self._today, failed)
            for m in group
        }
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
        # One line speaks for the group: its failure, or else the memory that matched.
        named = next((m for m in group if m.record is failed), candidate.entry)
        if reason := reasons[named.id]:
            self.withheld.setdefault(named.id, (replace(candidate, entry=named), reason))
        for member in group:
            if reasons[member.id]:
                self._admit_successors(member, candidate)

    def _admit_successors(self, replaced: Entry, candidate: Candidate) -> None:
        for entry in filter(self._is_wanted, gate.successors(self._catalog, replaced.id)):
            self.admit(Candidate(entry, {"replaces": candidate.score}, candidate.vector))
