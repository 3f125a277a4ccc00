"""Put each case's situation to the memory, as it is or as a change would leave it."""

import copy
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from gitmem.context import core
from gitmem.evals.cases import cases_in
from gitmem.hosts.native import HostFiles
from gitmem.index.catalog import Catalog
from gitmem.index.corpus import Corpus
from gitmem.model.case import Case
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING, Record
from gitmem.model.rights import is_protected
from gitmem.model.text import folded
from gitmem.recall import gate, search
from gitmem.store.store import Store
from gitmem.workspace import Workspace

_PLACES = 5


@dataclass(frozen=True)
class CaseResult:
    """`faults` say why it failed. `skipped` says why its command was not run."""

    name: str
    situation: str
    faults: tuple[str, ...]
    skipped: str | None = None

    @property
    def passed(self) -> bool:
        return not self.faults

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"passed": self.passed}


def phrase_faults(case: Case, text: str, what: str) -> list[str]:
    def holds(phrase: str) -> bool:
        return phrase.casefold() in text.casefold()

    return [
        *(f"{what} lacks {phrase!r}" for phrase in case.expect if not holds(phrase)),
        *(f"{what} has {phrase!r}" for phrase in case.reject if holds(phrase)),
    ]


def latest_of(catalog: Catalog, id: str) -> list[Entry]:
    """A case follows its memory through supersedes."""
    entry = catalog.get(id)
    return list(gate.successors(catalog, id)) or ([entry] if entry else [])


class Examiner:
    def __init__(self, workspace: Workspace, today: date) -> None:
        self._workspace, self._catalog, self._today = workspace, workspace.catalog, today

    @functools.cached_property
    def _in_core(self) -> set[str]:
        chosen = core.choose(self._workspace, self._today, HostFiles(None, None))
        return {member.entry.id for member in chosen.members}

    def _served(self, query: str) -> dict[str, str]:
        """The text of each id."""
        found = search.recall(
            self._workspace, self._workspace.corpus, query, k=_PLACES, today=self._today
        )
        return {id: match.text for match in found.results for id in (match.id, *match.rewordings)}

    def _not_served(self, id: str, served: Iterable[str]) -> Iterator[str]:
        latest = latest_of(self._catalog, id)
        if not latest:
            yield f"{id} must be served, but there is no such memory"
        for entry in latest:
            # What ran out by the policy's own rule is no longer asked for.
            is_excused = entry.record.lapsed or entry.record.is_expired(self._today)
            # A regression's own case ends with it.
            is_excused = is_excused or (
                entry.record.kind == "regression" and entry.record.status == "retired"
            )
            if not (is_excused or entry.id in served or entry.id in self._in_core):
                cause = (
                    gate.verdict(self._catalog, entry, self._today) or f"not in the top {_PLACES}"
                )
                yield f"{entry.id} must be served, but it is {cause}"

    def _not_withheld(self, id: str, served: dict[str, str]) -> Iterator[str]:
        """Also asked in its own words, which is when it is likeliest to come back."""
        if (entry := self._catalog.get(id)) is None:
            return
        record = entry.record
        is_cleared = record.bad and not record.failure
        if is_cleared or (record.failure and record.status in STANDING and is_protected(record)):
            return
        served = served | self._served(record.text)
        for other, text in served.items():
            twin = self._catalog.get(other)
            is_meant = twin and id in twin.record.distinct
            if other == id or (folded(text) == folded(record.text) and not is_meant):
                yield f"{id} must be withheld, but it is served" + f" again as {other}" * (
                    other != id
                )
        for successor in gate.successors(self._catalog, id):
            if successor.record.status in STANDING:
                yield from self._not_served(successor.id, served)

    def faults(self, case: Case) -> list[str]:
        served = self._served(case.situation) if case.serve or case.withhold else {}
        found = [fault for id in case.serve for fault in self._not_served(id, served)]
        found += [fault for id in case.withhold for fault in self._not_withheld(id, served)]
        if not case.command:
            texts = [entry.text for id in case.serve for entry in latest_of(self._catalog, id)]
            found += phrase_faults(case, "\n".join(texts or served.values()), "what is served")
        return found


def _scratch(workspace: Workspace) -> Workspace:
    trial = copy.copy(workspace)
    trial.catalog = workspace.catalog.scratch_copy()
    trial.corpus = Corpus(trial.catalog)
    return trial


def with_records(workspace: Workspace, store: str, records: Sequence[Record]) -> Workspace:
    """The workspace as it would be, on a scratch index."""
    trial = _scratch(workspace)
    for record in records:
        old = workspace.catalog.in_store(store, record.id)
        trial.catalog.put_file(store, old.path if old else f"{record.id}.md", record)
    return trial


def concerning(catalog: Catalog, cases: Iterable[Case], ids: set[str]) -> list[Case]:
    def about(case: Case) -> set[str]:
        named = (*case.serve, *case.withhold)
        return {*named, *(entry.id for id in named for entry in latest_of(catalog, id))}

    return [case for case in cases if about(case) & ids]


def readable(store: Store) -> list[Case]:
    return [case for case in cases_in(store, store.tip()) if isinstance(case, Case)]


def broken_by(
    workspace: Workspace,
    store: Store,
    records: Sequence[Record],
    today: date,
    *,
    thorough: bool = False,
) -> list[CaseResult]:
    """The cases that pass now, and would not. Unless `thorough`, only those about these records."""
    cases = readable(store)
    if not thorough:
        cases = concerning(workspace.catalog, cases, {record.id for record in records})
    if not cases:
        return []
    after = Examiner(with_records(workspace, store.name, records), today)
    failing = [(case, faults) for case in cases if (faults := after.faults(case))]
    before = Examiner(workspace, today)
    return [
        CaseResult(c.name, c.situation, tuple(faults))
        for c, faults in failing
        if not before.faults(c)
    ]
