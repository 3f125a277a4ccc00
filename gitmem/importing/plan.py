"""Decide an import in full, before anything is written."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gitmem.importing.changes import (
    Change,
    Known,
    compare_entries,
    compare_statements,
    gone_from,
    is_statement,
    is_whole_export,
)
from gitmem.importing.draft import Draft, Problem, names_of, own_words, secret_message
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import build_record
from gitmem.records.record import STANDING, Record
from gitmem.records.secrets.scan import field_lines, find_secret

_SHORTEST_PREFIX = 6


def _names(record: Record) -> Iterator[str]:
    if record.ref:
        yield record.ref
    if "label" in record.extra:
        yield str(record.extra["label"])
    if record.kind == "decision" and record.thread and is_statement(record):
        yield from names_of(record.thread)


def _listed(record: Record, key: str) -> list[str]:
    value = record.extra.get(key)
    return [str(name) for name in value] if isinstance(value, list) else []


class _Directory:
    """The latest version of each memory, by every name that it answers to."""

    def __init__(self, changes: Sequence[Change], known: Known) -> None:
        new = [change.record for change in changes if change.is_new]
        self.by_id = known.by_id | {record.id: record for record in new}
        for change in changes:
            if change.same_as and change.record.id:
                self.by_id.setdefault(change.record.id, known.by_id[change.same_as])
        self.ids = sorted(self.by_id)
        outdated = {record.id for change in changes for record in change.older}
        stored = (r for r in known.by_id.values() if not known.is_replaced(r))
        self.by_name: defaultdict[str, list[Record]] = defaultdict(list)
        # For each name, the stored decisions that point to it.
        self.replacers: defaultdict[str, list[Record]] = defaultdict(list)
        self.awaiting: defaultdict[str, list[Record]] = defaultdict(list)
        for record in [*(r for r in stored if r.id not in outdated), *new]:
            for name in _names(record):
                self.by_name[name].append(record)
            for name in _listed(record, "replaced_by"):
                self.awaiting[name].append(record)
            for name in _listed(record, "replaces") if record.id in known.by_id else ():
                self.replacers[name].append(record)

    def find(self, name: str, asker: Record) -> Record | None:
        """The one memory of that name, looking first in the asker's own thread."""
        if name in self.by_id:
            return self.by_id[name]
        found = self.by_name.get(name, [])
        found = [record for record in found if record.thread == asker.thread] or found
        if not found and len(name) >= _SHORTEST_PREFIX and name.isalnum():
            start = bisect_left(self.ids, name)
            found = [self.by_id[id] for id in self.ids[start : start + 2] if id.startswith(name)]
        return found[0] if len(found) == 1 else None


def _leads_to(start: str, goal: str, links: dict[str, list[str]]) -> bool:
    pending, seen = [start], set()
    while pending:
        if (id := pending.pop()) == goal:
            return True
        if id not in seen:
            seen.add(id)
            pending += links.get(id, [])
    return False


def _noted(record: Record, key: str, names: Iterable[str]) -> Record:
    listed = list(dict.fromkeys([*_listed(record, key), *names]))
    return replace(record, extra={**record.extra, key: listed}) if listed else record


def _targets(change: Change, directory: _Directory) -> list[Record]:
    """What a change replaces by name. Names that are no link yet are kept in `replaces`."""
    record, is_adr = change.record, change.draft.form == "document"
    names = [*record.supersedes, *change.draft.replaces]
    found = {name: directory.find(name, record) for name in names}
    if is_adr and record.status in ("open", "retired"):
        # A proposal replaces nothing until it is accepted.
        found = dict.fromkeys(names)
    kept = (name for name, target in found.items() if is_adr or target is None)
    change.record = _noted(record, "replaces", kept)
    targets = [target for target in found.values() if target]
    if is_adr:
        own = list(_names(record))
        targets += [older for name in own for older in directory.awaiting.get(name, ())]
        newer = (r for name in own for r in directory.replacers.get(name, ()))
        if any(r.status in ("decided", "superseded") and r.id != record.id for r in newer):
            change.record = replace(change.record, status="superseded")
    return targets


def link(changes: Sequence[Change], known: Known) -> dict[str, list[str]]:
    """For the id of each new record, the ids that it replaces. No link dangles or loops."""
    new = [change for change in changes if change.is_new]
    for change in new:
        change.record = _noted(change.record, "replaced_by", change.draft.replaced_by)
    links = {c.record.id: [r.id for r in c.older if r.status in STANDING] for c in new}
    naming = [
        c for c in new if c.record.supersedes or c.draft.replaces or c.draft.form == "document"
    ]
    if not naming:
        return links
    directory = _Directory(changes, known)
    for change in naming:
        id, restored = change.record.id, is_whole_export(change.draft)
        for target in _targets(change, directory):
            if target.id != id and (restored or not _leads_to(target.id, id, links)):
                links[id].append(target.id)
    return {id: list(dict.fromkeys(targets)) for id, targets in links.items()}


Permit = Callable[[Record, Sequence[Record]], None]


@dataclass(frozen=True)
class ImportPlan:
    """`records` are new, in file order, and already have their final status.

    `gone` are standing records whose statement has left its file.
    """

    records: list[Record]
    skipped: int
    problems: list[Problem]
    gone: list[Record]


def _build(draft: Draft, actor: str, now: datetime) -> Record:
    # Secrets first: a complaint about a bad field quotes its value.
    names = (*draft.replaces, *draft.replaced_by)
    if kind := find_secret("\n".join([draft.text, *field_lines(draft.fields), *names])):
        raise InvalidInput(secret_message(kind))
    return build_record(draft.text, draft.fields, id="", author=actor, created=now)


def _complete(change: Change, known: Known, new_id: Callable[[Record], str]) -> None:
    """Give a new record its id, and a place after the others of its thread."""
    record = change.record
    position = record.position
    if record.thread and position is None and not is_whole_export(change.draft):
        position = change.older[0].position if change.older else None
        position = known.next_position[record.thread] if position is None else position
    if record.thread and position is not None:
        known.next_position[record.thread] = max(known.next_position[record.thread], position + 1)
    # A new heading is no reason to bring back a line that somebody retired.
    retired = (old for old in change.older if old.status == "retired")
    if change.draft.form == "statement" and own_words(record) in map(own_words, retired):
        record = replace(record, status="retired")
    change.record = replace(record, id=record.id or new_id(record), position=position)


def _superseding(record: Record, targets: tuple[str, ...]) -> Record:
    return record if record.supersedes == targets else replace(record, supersedes=targets)


def _permitted(
    new: Sequence[Change], links: dict[str, list[str]], known: Known, permit: Permit
) -> tuple[list[Change], list[Problem]]:
    by_id = known.by_id | {change.record.id: change.record for change in new}
    allowed, problems = [], []
    for change in new:
        targets = links[change.record.id]
        try:
            permit(_superseding(change.record, tuple(targets)), [by_id[t] for t in targets])
            allowed.append(change)
        except Refused as error:
            problems.append(Problem(change.draft.path, change.draft.line, str(error)))
    return allowed, problems


def _final(allowed: Sequence[Change], links: dict[str, list[str]], known: Known) -> list[Record]:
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
    """What to write. Pass `Reading.files` so that `gone` also covers a file that is now empty.

    Where the drafts are only what a change added, `removed` has the refs of what it took out.
    """
    changes, problems = [], []
    for draft in drafts:
        try:
            changes.append(Change(draft, _build(draft, actor, now)))
        except InvalidInput as error:
            problems.append(Problem(draft.path, draft.line, str(error)))
    known = Known(existing)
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
    allowed, refusals = _permitted(new, links, known, permit)
    threads = dict.fromkeys([*files, *(change.record.thread or "" for change in prose)])
    replaced = {target for targets in links.values() for target in targets}
    left = gone_from(threads, changes, known) if left is None else left
    gone = [record for record in left if record.status in STANDING and record.id not in replaced]
    return ImportPlan(
        _final(allowed, links, known), len(changes) - len(new), problems + refusals, gone
    )
