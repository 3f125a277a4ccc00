"""Compare drafts with what is stored: which are new, and which replace an older version."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from gitmem.bridge.draft import Draft
from gitmem.bridge.identity import CONTENT, digest
from gitmem.bridge.known import Key, Known, content_of, key_of, says
from gitmem.bridge.pairing import pair_edits
from gitmem.model.record import STANDING, Record

_EXPORTED = ("id", "status", "kind", "tier", "source", "author", "trust", "created")


@dataclass
class Change:
    """A draft and the record that it would become. `older` holds its own earlier versions.

    The record's id is empty until it is known to be new, unless the draft brought one.
    """

    draft: Draft
    record: Record
    is_new: bool = False
    older: list[Record] = field(default_factory=list)
    # The id of the stored record that already says this.
    same_as: str | None = None


def _undone_edit(change: Change, known: Known, in_file: dict[str | None, Change]) -> Record | None:
    """The version that an earlier import put in this statement's place, if only that befell it."""
    versions = known.by_key[key_of(None, change.record.ref or "")]
    if not all(map(known.is_replaced, versions)):
        return None
    thread = change.record.thread
    lasts = [known.last_edit(version, thread) for version in versions]
    if any(last.ref == change.record.ref for last in lasts):
        return None
    # A line that replaces another by a tag does not bring that one back by standing beside it.
    if any(last.ref in in_file and in_file[last.ref].draft.replaces for last in lasts):
        return None
    return lasts[-1]


def _left(
    thread: str | None, files: dict[str | None, dict[str | None, Change]], known: Known
) -> list[Record]:
    """Statements that left this file, or the file that it is a renamed copy of."""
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


def _compare_file(in_file: dict[str | None, Change], left: list[Record], known: Known) -> None:
    unpaired = {record.id: record for record in left}
    # The same words under another ref mean that a tag was edited.
    retagged = {content_of(record.text, record.paths) for record in left}
    fresh = []
    for ref, change in in_file.items():
        if (None, ref) not in known.by_key:
            content = content_of(change.record.text, change.record.paths)
            change.is_new = content not in known.contents or content in retagged
            fresh += [change] if change.is_new else []
        elif last := _undone_edit(change, known, in_file):
            change.is_new = True
            change.older += [unpaired.pop(last.id)] if last.id in unpaired else []
    if fresh and fresh[0].draft.form == "document":
        thread = fresh[0].record.thread
        fresh[0].older += [record for record in unpaired.values() if record.thread == thread]
    elif unpaired:
        pairs = pair_edits([change.draft for change in fresh], list(unpaired.values()))
        for index, record in pairs.items():
            fresh[index].older.append(record)


def compare_statements(
    changes: Iterable[Change], known: Known, left: Sequence[Record] | None = None
) -> None:
    """Mark the statements and documents that are new. A repeat hands its links to the first.

    `left` are the statements that left their files, where the caller knows.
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
        _compare_file(in_file, _left(thread, files, known) if left is None else own, known)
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


def _keyed(change: Change) -> Record:
    """An entry with no id gets a ref or a digest, by which it is known even after an edit."""
    record = change.record
    if record.id:
        return record
    if record.ref:
        return replace(record, extra={**record.extra, "digest": digest(record.text)})
    return replace(record, ref=_content_ref(change))


def _versions(record: Record, known: Known, ids_in_files: set[str]) -> list[Record]:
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
    same = next((v for v in reversed(versions) if says(v, record.text)), None)
    if same:
        latest = versions[-1]
        edited_back = (
            same.status == "superseded"
            and record.status in STANDING
            and "digest" in latest.extra
            and not any(says(latest, text) for text in texts_in_files)
        )
        if not edited_back:
            change.same_as = same.id
            return
    change.is_new = True
    # History from another store's export must not displace what stands here.
    is_history = record.status not in STANDING and record.id and versions
    change.older = [] if is_history and versions[0].id != record.id else versions[-1:]


def _identity(record: Record) -> Key:
    return ("\0id", record.id) if record.id else key_of(record.thread, record.ref or "")


def _as_later_version(record: Record) -> Record:
    extra = {**record.extra, "version_of": record.id, "digest": digest(record.text)}
    return replace(record, id="", extra=extra)


def compare_entries(changes: Sequence[Change], known: Known) -> list[tuple[Change, Change]]:
    """Mark the entries that are new. Returns (later, earlier) for versions within the import."""
    texts: defaultdict[Key, list[str]] = defaultdict(list)
    for change in changes:
        change.record = _keyed(change)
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


def gone_from(threads: Iterable[str], changes: Sequence[Change], known: Known) -> list[Record]:
    refs = {change.record.ref for change in changes}
    stored = (record for thread in threads for record in known.current(thread))
    return [r for r in stored if r.status in STANDING and r.ref not in refs]
