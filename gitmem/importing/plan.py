"""Work out everything that an import will change, before anything is written."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gitmem.importing.changes import (
    Change,
    StoredRecords,
    compare_entries,
    compare_statements,
    gone_from,
    is_whole_export,
)
from gitmem.importing.draft import Draft, Problem, secret_message
from gitmem.importing.supersede_links import link
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import build_record
from gitmem.records.record import STANDING, Record
from gitmem.records.secrets.scan import field_lines, find_secret

# It is given a new record and those that it replaces, and raises `Refused` to leave it out.
Permit = Callable[[Record, Sequence[Record]], None]


class NeedsReview(Refused):
    """A `Permit` raises this for a record that may be imported once a person approves it."""


@dataclass(frozen=True)
class ImportPlan:
    """`records` are the new ones, in file order and with their final status.

    `gone` are the standing records whose statement has left its file. `needing_review` counts the
    records that were left out because a person must approve them.
    """

    records: list[Record]
    skipped: int
    problems: list[Problem]
    gone: list[Record]
    needing_review: int = 0


def _build(draft: Draft, actor: str, now: datetime) -> Record:
    # Check for secrets first, because the error for a bad field quotes its value.
    names = (*draft.replaces, *draft.replaced_by)
    if kind := find_secret("\n".join([draft.text, *field_lines(draft.fields), *names])):
        raise InvalidInput(secret_message(kind))
    return build_record(draft.text, draft.fields, id="", author=actor, created=now)


def _complete(change: Change, known: StoredRecords, new_id: Callable[[Record], str]) -> None:
    """Give a new record its id, and a place after the others of its thread."""
    record = change.record
    position = record.position
    if record.thread and position is None and not is_whole_export(change.draft):
        position = change.older[0].position if change.older else None
        position = known.next_position[record.thread] if position is None else position
    if record.thread and position is not None:
        known.next_position[record.thread] = max(known.next_position[record.thread], position + 1)
    change.record = record.with_values(id=record.id or new_id(record), position=position)


def _superseding(record: Record, targets: tuple[str, ...]) -> Record:
    return record if record.supersedes == targets else replace(record, supersedes=targets)


def _permitted(
    new: Sequence[Change], links: dict[str, list[str]], known: StoredRecords, permit: Permit
) -> tuple[list[Change], list[Problem], int]:
    """The allowed changes, a problem for each refused one, and how many need review."""
    by_id = known.by_id | {change.record.id: change.record for change in new}
    allowed, problems, needing_review = [], [], 0
    for change in new:
        targets = links[change.record.id]
        try:
            permit(_superseding(change.record, tuple(targets)), [by_id[t] for t in targets])
            allowed.append(change)
        except NeedsReview:
            needing_review += 1
        except Refused as error:
            problems.append(Problem(change.draft.path, change.draft.line, str(error)))
    return allowed, problems, needing_review


def _final(
    allowed: Sequence[Change], links: dict[str, list[str]], known: StoredRecords
) -> list[Record]:
    ids = {change.record.id for change in allowed}
    replaced = {target for id in ids for target in links[id]}
    records = []
    for change in allowed:
        record = change.record
        targets = tuple(t for t in links[record.id] if t in ids or t in known.by_id)
        if record.id in replaced and not is_whole_export(change.draft):
            record = replace(record, status="superseded")
        records.append(_superseding(record, targets))
    return records


def _changes(
    drafts: Iterable[Draft], actor: str, now: datetime
) -> tuple[list[Change], list[Problem]]:
    changes, problems = [], []
    for draft in drafts:
        try:
            changes.append(Change(draft, _build(draft, actor, now)))
        except InvalidInput as error:
            problems.append(Problem(draft.path, draft.line, str(error)))
    return changes, problems


def plan_import(
    drafts: Iterable[Draft],
    existing: Sequence[Record],
    *,
    actor: str,
    now: datetime,
    new_id: Callable[[Record], str],
    permit: Permit,
    files: Iterable[str] = (),
    removed: Collection[str] | None = None,
) -> ImportPlan:
    """Decide what to write. Pass `files` so that `gone` also covers a file that is now empty.

    If the drafts are only the lines that a commit added, pass the refs that it deleted as
    `removed`.
    """
    changes, problems = _changes(drafts, actor, now)
    known = StoredRecords(existing)
    prose = [change for change in changes if change.draft.form != "entry"]
    left = None if removed is None else known.with_refs(removed)
    compare_statements(prose, known, left)
    chained = compare_entries([c for c in changes if c.draft.form == "entry"], known)
    new = [change for change in changes if change.is_new]
    for change in new:
        _complete(change, known, new_id)
    for later, earlier in chained:
        later.older = [earlier.record]
    links = link(changes, known)
    allowed, refusals, needing_review = _permitted(new, links, known, permit)
    threads = dict.fromkeys([*files, *(change.record.thread or "" for change in prose)])
    replaced = {target for targets in links.values() for target in targets}
    left = gone_from(threads, changes, known) if left is None else left
    gone = [record for record in left if record.status in STANDING and record.id not in replaced]
    records, skipped = _final(allowed, links, known), len(changes) - len(new)
    return ImportPlan(records, skipped, problems + refusals, gone, needing_review)
