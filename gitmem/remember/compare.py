"""Compare stored memories with their neighbours, if that did not happen when they were written.

Such memories come from a sync, an approval, a large import or a commit made by hand.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gitmem.index import compared
from gitmem.index.corpus import Mask
from gitmem.index.indexer import is_authoritative
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import group_of
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.violations import Author
from gitmem.remember import neighbours, uncompared
from gitmem.remember.commit import Written, check_plan, commit_plan, store_of
from gitmem.remember.neighbours import Judged

RULE = "compare"
# A command compares up to this many itself. More are left to the daemon or the nightly job.
AT_ONCE = 200
_BATCH = 50
_CANDIDATES = 4
# Both rewordings and contradictions have a cosine above this.
LEAST_COSINE = 0.5


def may_compare(record: Record, other: Record) -> bool:
    """Two lines of one imported file are meant to differ, so compare them only if one failed."""
    is_one_file = bool(record.ref and record.thread) and record.thread == other.thread
    return other.has_failed or bool(other.followed_from) or not is_one_file


def worth_recording(record: Record, judged: Iterable[Judged]) -> list[Judged]:
    """Keep the duplicates and the conflicts.

    A conflict with an unapproved candidate is dropped, since it is not worth a person's time.
    """

    def is_dispute(one: Judged) -> bool:
        sides = (record, one.entry.record)
        return one.is_conflict and not any(side.candidate for side in sides)

    return [one for one in judged if one.is_duplicate or is_dispute(one)]


def _track_model(workspace: Workspace) -> None:
    """Note when a model is missing, so that everything is compared again once it is there."""
    try:
        workspace.vectors.embedder.load(download=False)
        if workspace.wants_multilingual:
            workspace.second_vectors.embedder.load(download=False)
        compared.reset_if_words_only(workspace.catalog)
    except ModelUnavailable:
        compared.mark_words_only(workspace.catalog)


def note_compared(workspace: Workspace, records: Iterable[Record]) -> None:
    """Mark records as compared, after a write that has just compared them itself."""
    workspace.catch_up()
    _track_model(workspace)
    compared.mark_compared(workspace.catalog, records)
    compared.advance_cursor(workspace.catalog)


def _near_any(workspace: Workspace, new: Mask) -> list[str]:
    """The ids of this project's statements that are near one of these rows."""
    corpus = workspace.corpus
    own = np.flatnonzero(corpus.statements() & (corpus.rows["n"] > 0))
    if len(own) and len(rows := np.flatnonzero(new & corpus.statements())):
        with suppress(ModelUnavailable):
            corpus.embed_more(workspace.vectors, workspace.progress)
            others, calibrated = corpus.vector(rows), workspace.vectors.embedder.calibrated
            pieces = np.array_split(own, len(own) // _BATCH + 1)
            best = [(corpus.vector(piece) @ others.T).max(axis=1) for piece in pieces]
            own = own[calibrated(np.concatenate(best)) >= LEAST_COSINE]
        return [corpus.entry(row).id for row in own.tolist()]
    return []


def _wake_for_followed(workspace: Workspace) -> None:
    """A followed memory is never changed, so what is near a new one is compared again instead."""
    catalog, corpus = workspace.catalog, workspace.corpus
    with catalog.steady():
        unseen = compared.unseen_followed(catalog)
        if not unseen:
            return
        corpus.refresh()
        numbers = corpus.rows["n"]
        new = np.any([(numbers > one.after) & (numbers <= one.last) for one in unseen], axis=0)
        ids = _near_any(workspace, np.asarray(new))
    compared.note_followed(catalog, unseen, ids)


def _judge_neighbours(request: Request, entry: Entry, *, with_all: bool) -> list[Judged]:
    """Judge an entry against its neighbours.

    Unless `with_all` is set, a neighbour that still waits is skipped, so each pair is judged once.
    """
    record, workspace, catalog = entry.record, request.workspace, request.catalog
    own = {member.id for member in group_of(catalog, entry)}

    def is_due(other: Entry) -> bool:
        is_later = not with_all and compared.is_waiting(catalog, other.id)
        return other.id not in own and may_compare(record, other.record) and not is_later

    # Only the entailment model makes a pair dear, and missing a firm or failed one costs the most.
    is_dear = workspace.judging_models(record.text)[1] is not None
    is_usual = not (is_authoritative(record) or record.has_failed)
    others = neighbours.near(
        workspace,
        record,
        least_cosine=LEAST_COSINE,
        most=_CANDIDATES * 5,
        without_crowd=is_dear and is_usual,
    )
    due = list(filter(is_due, others))
    nearest = [
        e
        for n, e in enumerate(due)
        if n < _CANDIDATES or is_authoritative(e.record) or e.record.has_failed
    ]
    judged = neighbours.judge(workspace, record, nearest[: _CANDIDATES * 2])
    uncompared.note(request, record, judged, in_bulk=True)
    return worth_recording(record, judged)


def _plan(request: Request, entry: Entry, judged: list[Judged], reason: str) -> Plan | None:
    now = request.catalog.get(entry.id)
    if now is None or now.text != entry.text or now.record.status not in STANDING:
        return None
    record, *opened = neighbours.linked(request, now.record, judged)
    record = replace(record, similar=tuple(dict.fromkeys((*now.record.similar, *record.similar))))
    link = Plan(RULE, (record,))
    may_link = not any(check_plan(request.workspace, store_of(now), link, Author(is_person=False)))
    records = list(opened)
    if may_link and record != now.record:
        records.append(record)
    if not records:
        return None
    found = "a conflict" if opened else "a rewording"
    # This puts the reason into the history of both sides, though a friction changes neither.
    about = {"About": " ".join(side.id for side in (entry, *(j.entry for j in judged)))}
    title = f"Found {found} of {entry.id}"
    return Plan(RULE, tuple(records), reason, title, RULE, trailers=about if reason else {})


def _commit(
    request: Request, entry: Entry, judged: list[Judged], reason: str = ""
) -> tuple[Written, list[Record]]:
    """Commit the links and frictions for one entry. Also return the frictions that it opened."""
    opened: list[Record] = []

    def make_plan() -> Plan | None:
        plan = _plan(request, entry, judged, reason)
        opened[:] = [record for record in plan.records if record.about] if plan else []
        return plan

    written = commit_plan(request, store_of(entry), make_plan)
    request.workspace.catch_up()
    return written, opened


def _from_the_private_side(entry: Entry, judged: list[Judged]) -> tuple[Entry, list[Judged]]:
    """Swap the sides if needed, so that the shared branch never links to a private memory."""
    other = judged[0]
    if entry.store == "project" and other.entry.store in ("private", "user"):
        return other.entry, [Judged(entry, other.verdict)]
    return entry, judged


def record_verdict(
    request: Request, entry: Entry, judged: Judged, reason: str
) -> tuple[Written, list[Record]]:
    """Commit another judge's verdict on a pair. `reason` says who that was."""
    return _commit(request.as_gitmem(), *_from_the_private_side(entry, [judged]), reason)


def _compare(request: Request, entries: Sequence[Entry], *, with_all: bool = False) -> list[Record]:
    opened = []
    for done, entry in enumerate(entries, 1):
        judged = _judge_neighbours(request, entry, with_all=with_all)
        here = [j for j in judged if j.entry.store == entry.store]
        for some in (here, *([j] for j in judged if j.entry.store != entry.store)):
            if some:
                opened += _commit(request.as_gitmem(), *_from_the_private_side(entry, some))[1]
        compared.mark_compared(request.catalog, [entry.record])
        request.workspace.progress("Comparing", done, len(entries))
    compared.advance_cursor(request.catalog)
    return opened


def compare_a_few(request: Request, among: Iterable[str] | None = None) -> list[Record]:
    """Compare the waiting memories, or only those `among` them, unless there are too many.

    Return the frictions that were opened.
    """
    request.workspace.catch_up()
    _wake_for_followed(request.workspace)
    catalog = request.catalog
    if among is None:
        entries = compared.waiting(catalog, AT_ONCE + 1)
    else:
        entries = [catalog.find(id) for id in among if compared.is_waiting(catalog, id)]
    if not 0 < len(entries) <= AT_ONCE or request.workspace.policy_problem:
        return []
    _track_model(request.workspace)
    return _compare(request, entries, with_all=among is not None)


def compare_all(request: Request, seconds: float) -> list[Record]:
    """Compare waiting memories for about `seconds`. The next run continues from there."""
    _wake_for_followed(request.workspace)
    opened, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline and (entries := compared.waiting(request.catalog, _BATCH)):
        _track_model(request.workspace)
        opened += _compare(request, entries)
    return opened
