"""Import again the files that gitmem 0.1 imported.

That version left out some headings and lead-ins, which could turn a ban into an order, and it
imported comments.
"""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from gitmem.importing import removed_lines, versions
from gitmem.importing.draft import Draft
from gitmem.importing.edits import without_heading
from gitmem.importing.followed import BEFORE_ANY_COMMIT, TRAILER, marker_files
from gitmem.importing.formats import recognised
from gitmem.index.catalog import Catalog, json_field
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.context.agent_files import USUAL_FILES
from gitmem.recall.context.guides import is_guide, is_template
from gitmem.recall.why import events_of
from gitmem.records.actor import GITMEM
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record, with_fields
from gitmem.records.layout import PURGES
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.records.secrets.scan import find_secret
from gitmem.records.sharing import possible_secret_in
from gitmem.records.text import folded
from gitmem.remember.commit import commit_plan
from gitmem.store.store import Store

_RULE = "import-again"
_MIN_SHARE = 0.6


def _as_imported(workspace: Workspace, records: Sequence[Record]) -> dict[str, str]:
    """The text of each record as it was imported, before any edit."""
    texts = {record.id: record.text for record in records}
    for event in reversed(events_of(workspace, set(texts))):
        texts |= {
            c.id: c.before for c in event.changes if c.field == "text" and c.before and c.after
        }
    return texts


def _successor(old: Record, text: str, drafts: Sequence[tuple[Draft, str, str]]) -> Draft | None:
    """The draft that contains most of the old memory's lines, at least one as its own text."""
    if len(drafts) == 1 and drafts[0][0].form == "document":
        return drafts[0][0]
    lines = [
        line for line in map(folded, without_heading(text, old.topic).split("\n")) if line.strip()
    ]
    best: tuple[tuple[float, int, int], Draft | None] = ((_MIN_SHARE, 0, 0), None)
    for draft, whole, own in drafts:
        if in_own := sum(len(line) for line in lines if line in own):
            share = sum(len(line) for line in lines if line in whole) / sum(map(len, lines))
            heading = folded(old.topic or "") in whole
            if (score := (share, in_own + heading, -len(whole))) > best[0]:
                best = score, draft
    return best[1]


def _may_be_added(workspace: Workspace, store: Store, record: Record) -> bool:
    """Whether to add a line that has no old memory. It may have been purged or kept private."""
    if store.name == "private" or store.names_in(store.tip(), PURGES):
        return False
    is_known = any(workspace.catalog.own_with_text(record.text))
    return not (is_known or workspace.policy.keeps_private(record) or possible_secret_in(record))


def _known_refs(
    request: Request, store: Store, refs: Iterable[str], old: Sequence[Record]
) -> set[str]:
    """The refs that already have a memory, apart from those that gitmem 0.1 has since replaced."""
    found = request.catalog.select(
        f"store = ? AND {json_field('ref')} IN (SELECT value FROM json_each(?))",
        store.name,
        json.dumps(list(refs)),
    )
    replaced = {e.id for one in old for e in _predecessors(request.catalog, one)}
    return {entry.record.ref or "" for entry in found if entry.id not in replaced}


def _predecessors(catalog: Catalog, record: Record) -> list[Entry]:
    found = [entry for entry in map(catalog.get, record.supersedes) if entry]
    for entry in found:
        earlier = filter(None, map(catalog.get, entry.record.supersedes))
        found += [one for one in earlier if one not in found]
    return found


def _new_version(
    request: Request, store: Store, draft: Draft, old: Sequence[Record]
) -> Record | None:
    author = old[0].author if old else request.actor
    try:
        record = build_record(draft.text, draft.fields, id="", author=author, created=request.now)
    except InvalidInput:
        return None
    if find_secret(record.text) or not (old or _may_be_added(request.workspace, store, record)):
        return None
    id = removed_lines.id_for(request.workspace, store.name, record)
    return replace(record, id=id, supersedes=tuple(one.id for one in old))


def _with_failure_of(record: Record, older: Sequence[Record]) -> Record:
    """A statement that now includes a line which failed is quarantined with that line."""
    quarantined = (old for old in older if old.status == "quarantined")
    words = folded(record.text)
    failed = next(
        (r for r in quarantined if folded(without_heading(r.text, r.topic)) in words), None
    )
    if failed is None:
        return record
    cause = {"failure": failed.failure, "failed": failed.failed, "was": record.status}
    return with_fields(record, {"status": "quarantined", "similar": [failed.id], **cause})


def _with_own_from(old: Record, draft: Draft) -> Record:
    return replace(old, own_from=draft.fields["own_from"] if old.text == draft.text else 0)


def _updated_records(
    request: Request, store: Store, stored: Sequence[Record], drafts: Sequence[Draft]
) -> list[Record]:
    """The records to write for one file.

    `stored` has the latest version of each of its memories.
    """
    by_ref = {str(draft.fields["ref"]): draft for draft in drafts}
    unread = [old for old in stored if old.own_from is None]
    changed = [old for old in unread if old.ref not in by_ref]
    fresh = [(d, folded(d.text), folded(d.text[len(d.context) :])) for d in drafts]
    texts, older, gone = _as_imported(request.workspace, changed), defaultdict(list), []
    for old in changed:
        if draft := _successor(old, texts[old.id], fresh):
            older[str(draft.fields["ref"])].append(old)
        elif old.status in STANDING:
            gone.append(old)
    same = (old for old in unread if old.ref in by_ref and old.status in STANDING)
    records = [_with_own_from(old, by_ref[old.ref or ""]) for old in same]
    new, replaced = [], []
    known = _known_refs(request, store, by_ref, [r for r in changed if r.status in STANDING])
    for ref, draft in by_ref.items():
        standing = [old for old in older[ref] if old.status in STANDING]
        if ref in known:
            gone += standing
        elif older[ref] and not standing:  # it was retired or it failed, and must not come back
            records.append(replace(older[ref][0], ref=ref))
        elif record := _new_version(request, store, draft, standing):
            new.append(_with_failure_of(record, changed))
            replaced += standing
    updated = removed_lines.records_to_write(request, new, replaced, gone)
    ended = {record.id for record in updated}
    asked_about = [replace(old, own_from=0) for old in (*replaced, *gone) if old.id not in ended]
    return [*updated, *records, *asked_about]


def _is_allowed(request: Request, store: Store, record: Record) -> bool:
    """This commit is not signed, so it cannot change a pinned memory if a signature is required."""
    if request.is_person and not request.policy.people_signers:
        return True
    old = request.catalog.in_store(store.name, record.id)
    return not (old and is_pinned_or_constitutional(old.record))


def _drafts_of(version: versions.Version, names: Sequence[str]) -> dict[str, list[Draft]]:
    return {name: drafts for name, drafts in version.drafts.items() if name in names}


def _current_drafts(
    workspace: Workspace, store: Store, threads: Sequence[str], tip: str | None
) -> tuple[dict[str, list[Draft]], list[str]]:
    """The drafts of each file that can still be found, and the paths to follow."""
    code, root = workspace.stores["project"], workspace.checkout.work_tree
    names = code.git.fields("ls-tree", "-r", "-z", "--name-only", "--full-tree", tip) if tip else []
    # The versions that made these imports did not look for guides and templates.
    known = (name for name in recognised(names) if not (is_guide(name) or is_template(name)))
    is_whole = all(name in threads or name in USUAL_FILES for name in known)
    found: dict[str, list[Draft]] = {}
    if tip and is_whole and store.name == "project":
        found = _drafts_of(versions.at_commit(code, tip, ["."]), threads)
    paths = ["."] if found else []
    rest = [name for name in threads if name not in found and name in names]
    if tip and rest:
        found |= _drafts_of(versions.at_commit(code, tip, rest), rest)
    shareable = set(workspace.checkout.files())
    for name in (name for name in threads if name not in names):
        # If git ignores the file, this copy may not be the one that somebody else shared.
        if root and (root / name).is_file() and (store.name == "private" or name in shareable):
            found |= _drafts_of(versions.in_work_tree(root, [name], [name]), [name])
            if name in shareable:
                rest.append(name)
        elif tip and code.git.maybe("log", "-1", "--format=%H", tip, "--", name):
            found[name] = []  # it has been deleted
    return found, [*paths, *rest]


def _latest_versions(catalog: Catalog, store: Store, thread: str) -> list[Record]:
    return [
        entry.record
        for entry in catalog.in_thread(thread)
        if entry.store == store.name
        and entry.record.is_from_a_file
        and not any(e.record.is_from_a_file for e in catalog.linking_to(entry.id, "supersedes"))
        and not entry.record.undone
    ]


def _plan(
    request: Request,
    store: Store,
    thread: str,
    drafts: Sequence[Draft],
    paths: Sequence[str],
    tip: str | None,
) -> Plan | None:
    stored = _latest_versions(request.catalog, store, thread)
    records = _updated_records(request, store, stored, [d for d in drafts if d.form != "entry"])
    allowed = tuple(record for record in records if _is_allowed(request, store, record))
    if not allowed:
        return None
    reason = f"{thread} is read again, so that each statement has all that governs it."
    trailers = {TRAILER: tip or BEFORE_ANY_COMMIT}
    markers = marker_files(store, paths)
    return Plan("import", allowed, reason, f"Read {thread} again", _RULE, trailers, markers)


def import_again(workspace: Workspace, now: datetime, store: Store, tip: str | None) -> None:
    """Make one commit for each file. `tip` is the tip of the default branch."""
    catalog = workspace.catalog
    by_thread = {
        name: [e for e in catalog.linking_to(name, "old file") if e.store == store.name]
        for name in catalog.targets("old file")
    }
    threads = [name for name in by_thread if by_thread[name] and not name.startswith("external/")]
    if not threads:
        return
    found, paths = _current_drafts(workspace, store, threads, tip)
    for thread, drafts in found.items():
        request = Request(workspace, by_thread[thread][0].record.author, now, via=GITMEM)
        make_plan = functools.partial(_plan, request, store, thread, drafts, paths, tip)
        commit_plan(request, store.name, make_plan)
