"""Compare each memory that has not been compared yet, however it came: by a sync, an approval, a
large import or a commit by hand."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitmem.index import compared
from gitmem.index.indexer import is_authoritative
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import group_of
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.violations import Author
from gitmem.remember import neighbours
from gitmem.remember.commit import check_plan, commit_plan, store_of
from gitmem.remember.neighbours import Judged

RULE = "compare"
# A command does this many itself, and leaves more to the daemon or the nightly job.
AT_ONCE = 200
_BATCH = 50
_CANDIDATES = 4
# Rewordings and contradictions both lie above this.
LEAST_COSINE = 0.5


def may_compare(record: Record, other: Record) -> bool:
    """Whoever wrote a file meant its lines to be different things."""
    is_one_file = bool(record.ref and record.thread) and record.thread == other.thread
    return other.has_failed or not is_one_file


def worth_recording(record: Record, judged: Iterable[Judged]) -> list[Judged]:
    """What nobody has vouched for yet is not worth a person's time as a friction."""

    def is_dispute(one: Judged) -> bool:
        sides = (record, one.entry.record)
        return one.is_conflict and not any(side.extra.get("candidate") for side in sides)

    return [one for one in judged if one.is_duplicate or is_dispute(one)]


def _follow_the_model(workspace: Workspace) -> None:
    """What was compared by its words alone is compared again once the model is here."""
    try:
        workspace.vectors.embedder.load(download=False)
        compared.reset_if_words_only(workspace.catalog)
    except ModelUnavailable:
        compared.mark_words_only(workspace.catalog)


def note_compared(workspace: Workspace, records: Iterable[Record]) -> None:
    """For a write that has just compared these itself."""
    workspace.catch_up()
    _follow_the_model(workspace)
    compared.mark_compared(workspace.catalog, records)
    compared.advance_cursor(workspace.catalog)


def _judged(workspace: Workspace, entry: Entry, *, with_all: bool) -> list[Judged]:
    """A pair is judged once, when the turn of its second memory comes."""
    record, catalog = entry.record, workspace.catalog
    own = {member.id for member in group_of(catalog, entry)}

    def is_due(other: Entry) -> bool:
        is_later = not with_all and compared.is_waiting(catalog, other.id)
        return other.id not in own and may_compare(record, other.record) and not is_later

    others = neighbours.near(workspace, record, least_cosine=LEAST_COSINE, most=_CANDIDATES * 5)
    due = list(filter(is_due, others))
    nearest = [
        e
        for n, e in enumerate(due)
        if n < _CANDIDATES or is_authoritative(e.record) or e.record.has_failed
    ]
    return worth_recording(record, neighbours.judge(workspace, record, nearest[: _CANDIDATES * 2]))


def _plan(request: Request, entry: Entry, judged: list[Judged]) -> Plan | None:
    now = request.catalog.get(entry.id)
    if now is None or now.text != entry.text or now.record.status not in STANDING:
        return None
    record, *opened = neighbours.linked(request, now.record, judged)
    record = replace(record, similar=tuple(dict.fromkeys((*now.record.similar, *record.similar))))
    link = Plan(RULE, (record,))
    may_link = not any(check_plan(request.workspace, store_of(now), link, Author(is_person=False)))
    records = [*opened, *([record] if record != now.record and may_link else [])]
    if not records:
        return None
    found = "a conflict" if opened else "a rewording"
    return Plan(RULE, tuple(records), title=f"Found {found} of {entry.id}", rule=RULE)


def _commit(request: Request, entry: Entry, judged: list[Judged]) -> list[Record]:
    """Returns the frictions that it opened."""
    opened: list[Record] = []

    def make_plan() -> Plan | None:
        plan = _plan(request, entry, judged)
        opened[:] = [record for record in plan.records if record.about] if plan else []
        return plan

    commit_plan(request, store_of(entry), make_plan)
    request.workspace.catch_up()
    return opened


def _from_the_private_side(entry: Entry, judged: list[Judged]) -> tuple[Entry, list[Judged]]:
    """What concerns a private memory is no business of the shared branch, not even as a link."""
    other = judged[0]
    if entry.store == "project" and other.entry.store != "project":
        return other.entry, [Judged(entry, other.verdict)]
    return entry, judged


def _compare(request: Request, entries: Sequence[Entry], *, with_all: bool = False) -> list[Record]:
    opened = []
    for done, entry in enumerate(entries, 1):
        judged = _judged(request.workspace, entry, with_all=with_all)
        here = [j for j in judged if j.entry.store == entry.store]
        for some in (here, *([j] for j in judged if j.entry.store != entry.store)):
            if some:
                opened += _commit(request.as_gitmem(), *_from_the_private_side(entry, some))
        compared.mark_compared(request.catalog, [entry.record])
        request.workspace.progress("Comparing", done, len(entries))
    compared.advance_cursor(request.catalog)
    return opened


def compare_a_few(request: Request, among: Iterable[str] | None = None) -> list[Record]:
    """All that wait, or those `among` them, if they are few. Returns the frictions that opened."""
    request.workspace.catch_up()
    catalog = request.catalog
    if among is None:
        entries = compared.waiting(catalog, AT_ONCE + 1)
    else:
        entries = [catalog.find(id) for id in among if compared.is_waiting(catalog, id)]
    if not 0 < len(entries) <= AT_ONCE or request.workspace.policy_problem:
        return []
    _follow_the_model(request.workspace)
    return _compare(request, entries, with_all=among is not None)


def compare_all(request: Request, seconds: float) -> list[Record]:
    """It stops after about that long. The next run goes on from there."""
    opened, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline and (entries := compared.waiting(request.catalog, _BATCH)):
        _follow_the_model(request.workspace)
        opened += _compare(request, entries)
    return opened
