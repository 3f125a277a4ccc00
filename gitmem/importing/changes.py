"""Compare drafts with what is stored: which are new, and which replace an older version."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from gitmem.importing.draft import CONTENT, MEM0, STATEMENT, Draft, digest
from gitmem.importing.edits import pair_edits
from gitmem.records.record import STANDING, Record

Key = tuple[str | None, str]
_EXPORTED = ("id", "status", "kind", "tier", "source", "author", "trust", "created")


def key_of(thread: str | None, ref: str) -> Key:
    """A user's ref is unique only within its thread. gitmem's own refs are unique everywhere."""
    return (None if ref.startswith((STATEMENT, CONTENT, MEM0)) else thread), ref


def is_statement(record: Record) -> bool:
    return (record.ref or "").startswith(STATEMENT)


def content_of(text: str, paths: Iterable[str]) -> tuple[str, frozenset[str]]:
    return " ".join(text.split()), frozenset(paths)


def has_text(record: Record, text: str) -> bool:
    """Whether this is the record's text, now or as it was imported."""
    return digest(text) in (record.digest, digest(record.text))


class StoredRecords:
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
        if isinstance(origin := record.version_of, str):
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
        """The latest version of each of a file's statements, whatever its status."""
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


@dataclass
class Change:
    """A draft and the record that it would become. `older` lists its earlier versions.

    The record's id is empty until it is known to be new, unless the draft came with an id.
    """

    draft: Draft
    record: Record
    is_new: bool = False
    older: list[Record] = field(default_factory=list)
    # The id of the stored record that already says this.
    same_as: str | None = None


def _undone_edit(
    change: Change, known: StoredRecords, in_file: dict[str | None, Change]
) -> Record | None:
    """If the file has gone back to an earlier wording, the stored edit that this undoes."""
    versions = known.by_key[key_of(None, change.record.ref or "")]
    if not all(map(known.is_replaced, versions)):
        return None
    thread = change.record.thread
    lasts = [known.last_edit(version, thread) for version in versions]
    if any(last.ref == change.record.ref for last in lasts):
        return None
    # If the newer line is still in the file and replaces this one by a tag, nothing was undone.
    if any(last.ref in in_file and in_file[last.ref].draft.replaces for last in lasts):
        return None
    return lasts[-1]


def _removed_from(
    thread: str | None, files: dict[str | None, dict[str | None, Change]], known: StoredRecords
) -> list[Record]:
    """The statements removed from this file, or from the file that it was renamed from."""
    in_file = files[thread]
    matched = Counter(
        other
        for ref in in_file
        for other in {record.thread for record in known.by_key.get((None, ref or ""), ())}
    )
    left = [record for record in known.current(thread) if record.ref not in in_file]
    for other, count in matched.items():
        if other != thread and other not in files and count * 2 >= len(known.current(other)):
            left += [record for record in known.current(other) if record.ref not in in_file]
    return left


def _compare_file(
    in_file: dict[str | None, Change], left: list[Record], known: StoredRecords
) -> None:
    unpaired = {record.id: record for record in left}
    # The same words under another ref mean that a tag was edited.
    retagged = {content_of(record.text, record.paths) for record in left}
    fresh = []
    for ref, change in in_file.items():
        if (None, ref) not in known.by_key:
            content = content_of(change.record.text, change.record.paths)
            change.is_new = content not in known.contents or content in retagged
            if change.is_new:
                fresh.append(change)
        elif last := _undone_edit(change, known, in_file):
            change.is_new = True
            if last.id in unpaired:
                change.older.append(unpaired.pop(last.id))
    if fresh and fresh[0].draft.form == "document":
        thread = fresh[0].record.thread
        fresh[0].older += [record for record in unpaired.values() if record.thread == thread]
    elif unpaired:
        pairs = pair_edits([change.draft for change in fresh], list(unpaired.values()))
        for index, record in pairs.items():
            fresh[index].older.append(record)


def compare_statements(
    changes: Iterable[Change], known: StoredRecords, left: Sequence[Record] | None = None
) -> None:
    """Mark the statements and documents that are new.

    If several files have the same new statement, the first one replaces the older versions of them
    all. Pass `left` if it is already known which statements were removed from their files.
    """
    files: defaultdict[str | None, dict[str | None, Change]] = defaultdict(dict)
    for change in changes:
        files[change.record.thread].setdefault(change.record.ref, change)
    firsts: dict[str | None, Change] = {}
    for thread, in_file in files.items():
        taken = {record.id for first in firsts.values() for record in first.older}
        own = [
            r
            for r in left or ()
            if r.id not in taken and (r.thread == thread or r.thread not in files)
        ]
        _compare_file(in_file, _removed_from(thread, files, known) if left is None else own, known)
        for ref, change in in_file.items():
            if change.is_new and (first := firsts.setdefault(ref, change)) is not change:
                change.is_new = False
                first.older += change.older


def _content_ref(change: Change) -> str:
    record = change.record
    parts = [record.text, *sorted(record.paths)]
    if record.kind == "note":
        dated = change.draft.fields.get("created") and record.created
        author = change.draft.fields.get("author") and record.author
        parts += map(str, (record.thread, record.position, dated or None, author or None))
    return CONTENT + digest(*parts)


def _with_key(change: Change) -> Record:
    """Give an entry that has no id a ref or a digest, so that it is recognised after an edit."""
    record = change.record
    if record.id:
        return record
    if record.ref:
        return record.with_values(digest=digest(record.text))
    return record.with_values(ref=_content_ref(change))


def _versions(record: Record, known: StoredRecords, ids_in_files: set[str]) -> list[Record]:
    """The stored versions of an entry, the latest last."""
    if record.id in known.by_id:
        versions = [known.by_id[record.id], *known.by_origin.get(record.id, ())]
    elif record.ref:
        keyed = known.by_key.get(key_of(record.thread, record.ref), ())
        versions = [r for r in keyed if not (record.id and r.id in ids_in_files)]
    else:
        return []
    replaced = {id for version in versions for id in version.supersedes}
    return sorted(versions, key=lambda version: version.id not in replaced)


def _compare_entry(change: Change, versions: list[Record], texts_in_files: list[str]) -> None:
    record = change.record
    if versions and (record.ref or "").startswith(CONTENT) and not record.id:
        return
    same = next((v for v in reversed(versions) if has_text(v, record.text)), None)
    if same:
        latest = versions[-1]
        edited_back = (
            same.status == "superseded"
            and record.status in STANDING
            and latest.digest is not None
            and not any(has_text(latest, text) for text in texts_in_files)
        )
        if not edited_back:
            change.same_as = same.id
            return
    change.is_new = True
    # An ended memory in another store's export must not supersede a standing memory here.
    is_history = record.status not in STANDING and record.id and versions
    change.older = [] if is_history and versions[0].id != record.id else versions[-1:]


def _identity(record: Record) -> Key:
    return ("\0id", record.id) if record.id else key_of(record.thread, record.ref or "")


def _as_later_version(record: Record) -> Record:
    return replace(record, id="", version_of=record.id, digest=digest(record.text))


def compare_entries(changes: Sequence[Change], known: StoredRecords) -> list[tuple[Change, Change]]:
    """Mark the entries that are new. Returns (later, earlier) for versions within the import."""
    texts: defaultdict[Key, list[str]] = defaultdict(list)
    for change in changes:
        change.record = _with_key(change)
        texts[_identity(change.record)].append(change.record.text)
    ids = {change.record.id for change in changes}
    latest: dict[Key, Change] = {}
    seen: set[tuple[Key, str]] = set()
    chained = []
    for change in changes:
        record, key = change.record, _identity(change.record)
        by_content = not record.id and key[1].startswith(CONTENT) and record.kind != "note"
        if (key, digest(record.text)) in seen or (
            by_content and content_of(record.text, record.paths) in known.contents
        ):
            continue
        seen.add((key, digest(record.text)))
        _compare_entry(change, _versions(record, known, ids), texts[key])
        if not change.is_new:
            continue
        if key in latest:
            change.older = []
            chained.append((change, latest[key]))
        if record.id and (record.id in known.by_id or key in latest):
            change.record = _as_later_version(record)
        latest[key] = change
    return chained


def is_whole_export(draft: Draft) -> bool:
    """Whether the draft is a record that gitmem wrote, which must come back unchanged."""
    return all(name in draft.fields for name in _EXPORTED)


def gone_from(
    threads: Iterable[str], changes: Sequence[Change], known: StoredRecords
) -> list[Record]:
    refs = {change.record.ref for change in changes}
    stored = (record for thread in threads for record in known.current(thread))
    return [r for r in stored if r.status in STANDING and r.ref not in refs]
