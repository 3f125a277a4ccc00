"""Read the eval cases from a store, and run them against the memory."""

import copy
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from gitmem.index.catalog import Catalog
from gitmem.index.corpus import Corpus
from gitmem.index.workspace import Workspace
from gitmem.recall import search
from gitmem.recall.context import core
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.gate import Gate, successors
from gitmem.records import eval_case
from gitmem.records.errors import InvalidInput
from gitmem.records.eval_case import Case
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_protected
from gitmem.records.text import folded
from gitmem.store import history
from gitmem.store.store import Store


def files_in(store: Store, commit: str | None, folder: str) -> dict[str, bytes]:
    top = history.entry_at(store.objects, commit, folder) if commit else None
    found = history.changed_files(store.objects, None, top.oid) if top and top.is_folder else ()
    oids = {f"{folder}/{path}": new.oid for path, _, new in found if new and new.is_file}
    return dict(sorted(zip(oids, store.objects.read_blobs(list(oids.values())), strict=True)))


def cases_in(store: Store, commit: str | None) -> Iterator[Case | tuple[str, str]]:
    """For a file that cannot be read, yields its path and the error."""
    for path, data in files_in(store, commit, eval_case.FOLDER).items():
        if eval_case.is_case_path(path):
            try:
                yield eval_case.parse(data, path)
            except InvalidInput as error:
                yield path, str(error)


def with_cases(workspace: Workspace, store: str, plan: Plan) -> Plan:
    """Add to the plan an eval case for each bad outcome and each new regression in it."""
    made = []
    for record in plan.records if plan.op not in ("approve", "undo", "import") else ():
        old = workspace.catalog.in_store(store, record.id)
        if old and record.bad > old.record.bad:
            made.append(eval_case.build(None, {"situation": record.failure, "withhold": record.id}))
        elif not old and record.kind == "regression":
            incident = str(record.incident or "")
            named = workspace.catalog.in_store(store, incident)
            situation = (named.record.failure or named.text) if named else incident or record.text
            made.append(eval_case.build(None, {"situation": situation, "serve": record.id}))
            plan = plan.including(replace(record, case=made[-1].name))
    return replace(plan, files={**plan.files, **{one.path: one.render() for one in made}})


_TOP = 5


@dataclass(frozen=True)
class CaseResult(JsonResult):
    """`faults` say why it failed. `skipped` says why its command was not run."""

    name: str
    situation: str
    faults: tuple[str, ...]
    skipped: str | None = None

    @property
    def passed(self) -> bool:
        return not self.faults

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"passed": self.passed}


def phrase_faults(case: Case, text: str, what: str) -> list[str]:
    def contains(phrase: str) -> bool:
        return phrase.casefold() in text.casefold()

    return [
        *(f"{what} lacks {phrase!r}" for phrase in case.expect if not contains(phrase)),
        *(f"{what} has {phrase!r}" for phrase in case.reject if contains(phrase)),
    ]


def latest_of(catalog: Catalog, id: str) -> list[Entry]:
    """The memory, or its successors if it was superseded."""
    entry = catalog.get(id)
    return list(successors(catalog, id)) or ([entry] if entry else [])


class CaseRunner:
    """Runs cases. What is withheld only on this machine is no fault of the team's memory."""

    def __init__(self, workspace: Workspace, today: date) -> None:
        self._workspace, self._catalog, self._today = workspace, workspace.catalog, today
        self._gate = Gate.shared(workspace.catalog, today)

    @functools.cached_property
    def _in_core(self) -> set[str]:
        chosen = core.choose(self._gate, self._workspace.policy, AgentFiles())
        return {member.entry.id for member in chosen.members}

    def _served(self, query: str) -> dict[str, str]:
        """The text of each id."""
        found = search.recall(
            self._workspace, self._workspace.corpus, query, k=_TOP, gate=self._gate, waits=True
        )
        return {id: match.text for match in found.results for id in (match.id, *match.rewordings)}

    def _serve_faults(self, id: str, served: Iterable[str]) -> Iterator[str]:
        latest = latest_of(self._catalog, id)
        if not latest:
            yield f"{id} must be served, but there is no such memory"
        for entry in latest:
            # A memory that has lapsed or expired need not be served.
            is_excused = entry.record.lapsed or entry.record.is_expired(self._today)
            # Nor need a retired regression.
            is_excused = is_excused or (
                entry.record.kind == "regression" and entry.record.status == "retired"
            )
            if not (is_excused or entry.id in served or entry.id in self._in_core):
                cause = self._gate.why_withheld(entry) or f"not in the top {_TOP}"
                yield f"{entry.id} must be served, but it is {cause}"

    def _withhold_faults(self, id: str, served: dict[str, str]) -> Iterator[str]:
        """The memory's own text is searched for too, since that is likeliest to bring it back."""
        if (entry := self._catalog.get(id)) is None:
            return
        record = entry.record
        is_cleared = record.bad and not record.failure
        if is_cleared or (record.failure and record.status in STANDING and is_protected(record)):
            return
        served = served | self._served(record.text)
        for other, text in served.items():
            found = self._catalog.get(other)
            is_declared_distinct = found and id in found.record.distinct
            if other == id or (folded(text) == folded(record.text) and not is_declared_distinct):
                again = f" again as {other}" if other != id else ""
                yield f"{id} must be withheld, but it is served{again}"
        for successor in successors(self._catalog, id):
            if successor.record.status in STANDING:
                yield from self._serve_faults(successor.id, served)

    def faults(self, case: Case) -> list[str]:
        served = self._served(case.situation) if case.serve or case.withhold else {}
        found = [fault for id in case.serve for fault in self._serve_faults(id, served)]
        found += [fault for id in case.withhold for fault in self._withhold_faults(id, served)]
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
    after = CaseRunner(with_records(workspace, store.name, records), today)
    failing = [(case, faults) for case in cases if (faults := after.faults(case))]
    before = CaseRunner(workspace, today)
    return [
        CaseResult(c.name, c.situation, tuple(faults))
        for c, faults in failing
        if not before.faults(c)
    ]
