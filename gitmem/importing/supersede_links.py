"""Work out which memories each imported memory supersedes, from the names that its file uses."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitmem.importing.changes import Change, StoredRecords, is_statement, is_whole_export
from gitmem.importing.draft import names_of
from gitmem.records.record import STANDING, Record

_SHORTEST_PREFIX = 6


def _names(record: Record) -> Iterator[str]:
    if record.ref:
        yield record.ref
    if record.label is not None:
        yield str(record.label)
    if record.kind == "decision" and record.thread and is_statement(record):
        yield from names_of(record.thread)


def _listed(record: Record, key: str) -> list[str]:
    value = record.details.get(key)
    return [str(name) for name in value] if isinstance(value, list) else []


class _NameIndex:
    """Finds the latest version of a memory by its id, ref, label or file name."""

    def __init__(self, changes: Sequence[Change], known: StoredRecords) -> None:
        new = [change.record for change in changes if change.is_new]
        self.by_id = known.by_id | {record.id: record for record in new}
        for change in changes:
            if change.same_as and change.record.id:
                self.by_id.setdefault(change.record.id, known.by_id[change.same_as])
        self.ids = sorted(self.by_id)
        outdated = {record.id for change in changes for record in change.older}
        stored = (r for r in known.by_id.values() if not known.is_replaced(r))
        self.by_name: defaultdict[str, list[Record]] = defaultdict(list)
        # For each name, these are the decisions that say they replace it, or are replaced by it.
        self.replacers: defaultdict[str, list[Record]] = defaultdict(list)
        self.awaiting: defaultdict[str, list[Record]] = defaultdict(list)
        for record in [*(r for r in stored if r.id not in outdated), *new]:
            for name in _names(record):
                self.by_name[name].append(record)
            for name in _listed(record, "replaced_by"):
                self.awaiting[name].append(record)
            if record.id in known.by_id:
                for name in _listed(record, "replaces"):
                    self.replacers[name].append(record)

    def find(self, name: str, asker: Record) -> Record | None:
        """The only memory with that name. One in the same thread as `asker` is preferred."""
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


def _with_names(record: Record, key: str, names: Iterable[str]) -> Record:
    listed = list(dict.fromkeys([*_listed(record, key), *names]))
    return record.with_details({key: listed}) if listed else record


def _targets(change: Change, names_index: _NameIndex) -> list[Record]:
    """The records that a change replaces by name. Unresolved names are saved in `replaces`."""
    record, is_adr = change.record, change.draft.form == "document"
    names = [*record.supersedes, *change.draft.replaces]
    found = {name: names_index.find(name, record) for name in names}
    if is_adr and record.status in ("open", "retired"):
        # A decision record replaces nothing until it is accepted.
        found = dict.fromkeys(names)
    kept = (name for name, target in found.items() if is_adr or target is None)
    change.record = _with_names(record, "replaces", kept)
    targets = [target for target in found.values() if target]
    if is_adr:
        own = list(_names(record))
        targets += [older for name in own for older in names_index.awaiting.get(name, ())]
        newer = (r for name in own for r in names_index.replacers.get(name, ()))
        if any(r.status in ("decided", "superseded") and r.id != record.id for r in newer):
            change.record = replace(change.record, status="superseded")
    return targets


def link(changes: Sequence[Change], known: StoredRecords) -> dict[str, list[str]]:
    """Map the id of each new record to the ids that it replaces. Links never dangle or loop."""
    new = [change for change in changes if change.is_new]
    for change in new:
        change.record = _with_names(change.record, "replaced_by", change.draft.replaced_by)
    links = {c.record.id: [r.id for r in c.older if r.status in STANDING] for c in new}
    naming = [
        c for c in new if c.record.supersedes or c.draft.replaces or c.draft.form == "document"
    ]
    if not naming:
        return links
    names_index = _NameIndex(changes, known)
    for change in naming:
        id, restored = change.record.id, is_whole_export(change.draft)
        for target in _targets(change, names_index):
            if target.id != id and (restored or not _leads_to(target.id, id, links)):
                links[id].append(target.id)
    return {id: list(dict.fromkeys(targets)) for id, targets in links.items()}
