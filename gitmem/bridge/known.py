"""The records that an import compares its drafts with, indexed once."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from gitmem.bridge.identity import CONTENT, MEM0, STATEMENT, digest
from gitmem.model.record import Record

Key = tuple[str | None, str]


def key_of(thread: str | None, ref: str) -> Key:
    """A caller's ref is unique within its thread. Ours hold across renames and copies."""
    return (None if ref.startswith((STATEMENT, CONTENT, MEM0)) else thread), ref


def is_statement(record: Record) -> bool:
    return (record.ref or "").startswith(STATEMENT)


def content_of(text: str, paths: Iterable[str]) -> tuple[str, frozenset[str]]:
    return " ".join(text.split()), frozenset(paths)


def says(record: Record, text: str) -> bool:
    """Whether this is the record's text, now or as it was imported."""
    return digest(text) in (record.extra.get("digest"), digest(record.text))


class Known:
    """Stored records by id, key, thread and content, with the links between them."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.by_id: dict[str, Record] = {}
        self.by_key: defaultdict[Key, list[Record]] = defaultdict(list)
        self.by_origin: defaultdict[str, list[Record]] = defaultdict(list)
        self.statements: defaultdict[str | None, list[Record]] = defaultdict(list)
        self.successors: defaultdict[str, list[Record]] = defaultdict(list)
        self.contents: set[tuple[str, frozenset[str]]] = set()
        self.next_position: Counter[str] = Counter()
        for record in records:
            self._add(record)

    def _add(self, record: Record) -> None:
        self.by_id[record.id] = record
        if record.ref:
            self.by_key[key_of(record.thread, record.ref)].append(record)
        if isinstance(origin := record.extra.get("version_of"), str):
            self.by_origin[origin].append(record)
        if is_statement(record):
            self.statements[record.thread].append(record)
        if record.kind != "note":
            self.contents.add(content_of(record.text, record.paths))
        if record.thread:
            after = 0 if record.position is None else record.position + 1
            self.next_position[record.thread] = max(self.next_position[record.thread], after)
        for replaced in record.supersedes:
            self.successors[replaced].append(record)

    def is_replaced(self, record: Record) -> bool:
        return record.status == "superseded" and record.id in self.successors

    def current(self, thread: str | None) -> list[Record]:
        """A file's statements in their latest versions, standing or not."""
        return [r for r in self.statements.get(thread, ()) if not self.is_replaced(r)]

    def with_refs(self, refs: Iterable[str]) -> list[Record]:
        found = (record for ref in sorted(refs) for record in self.by_key.get((None, ref), ()))
        return [record for record in found if not self.is_replaced(record)]

    def last_edit(self, record: Record, thread: str | None) -> Record:
        """Follow a statement through the later versions that imports of this file made."""
        seen = {record.id}
        while self.is_replaced(record):
            edits = (r for r in self.successors[record.id] if is_statement(r))
            edit = next((r for r in edits if r.thread == thread and r.id not in seen), None)
            if edit is None:
                break
            seen.add(edit.id)
            record = edit
        return record
