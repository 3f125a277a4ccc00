"""The imported memories whose line this checkout has taken out of its file.

A line that the default branch gained after the checkout forked from it was not taken out.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from gitmem.bridge import followed
from gitmem.bridge.identity import statement_ref
from gitmem.follow import versions
from gitmem.hosts.includes import PAGE_SUFFIXES
from gitmem.index.catalog import json_field
from gitmem.model.guard import has_guard
from gitmem.model.record import STANDING, Record
from gitmem.model.rights import is_guarded
from gitmem.model.text import folded
from gitmem.store import trees
from gitmem.workspace import Workspace

_MOST_NEW_FILES = 20


def _own_words(text: str, start: int) -> str:
    return folded(text[start:])


def _shared(workspace: Workspace, root: Path, fork: str, watched: Sequence[str]) -> list[Record]:
    code, checkout = workspace.stores["project"], workspace.checkout
    changed = set(
        checkout.git.fields("diff-index", "-z", "--name-only", "--no-renames", fork, "--", *watched)
    )
    paths = [
        path
        for name in ("project", "private")
        for path in followed.paths_in(workspace.stores[name])
    ]
    if not (changed and paths):
        return []
    before = versions.at_commit(code, fork, paths)
    names = checkout.files()
    # A file that was renamed is found among those that the fork lacks.
    new = (
        [
            n
            for n in names
            if n.lower().endswith(PAGE_SUFFIXES) and not trees.entry_at(code.objects, fork, n)
        ]
        if not all((root / name).exists() for name in changed)
        else []
    )
    now = versions.in_work_tree(root, [*paths, *new[:_MOST_NEW_FILES]], names).after(before)
    removed = {
        ref: draft
        for ref, draft in before.by_ref.items()
        # A sparse checkout lacks files that it has not changed.
        if ref not in now.by_ref and (draft.path in changed or (root / draft.path).exists())
    }
    entries = workspace.catalog.select(
        f"{json_field('ref')} IN (SELECT value FROM json_each(?))", json.dumps(list(removed))
    )
    # One that a person has reworded is theirs now.
    return [e.record for e in entries if folded(e.text) == folded(removed[e.record.ref or ""].text)]


def _personal(workspace: Workspace, root: Path, threads: Sequence[str]) -> Iterator[Record]:
    """A file that git does not track has no commits to follow, so it is read as it is."""
    tracked = set(workspace.checkout.git.fields("ls-files", "-z", "--cached", "--", *threads))
    for thread in (name for name in threads if name not in tracked and (root / name).is_file()):
        now = versions.in_work_tree(root, [thread], [thread])
        said = {_own_words(draft.text, len(draft.context)) for draft in now.drafts.get(thread, ())}
        for entry in () if now.unreadable else workspace.catalog.linking_to(thread, "file"):
            start = entry.record.own_from
            is_as_imported = entry.store == "private" and (
                start or entry.record.ref == statement_ref(entry.text, entry.record.paths)
            )
            if is_as_imported and _own_words(entry.text, start or 0) not in said:
                yield entry.record


def find(workspace: Workspace, root: Path, fork: str | None, watched: Sequence[str]) -> list[str]:
    records = [
        *(_shared(workspace, root, fork, watched) if fork else ()),
        *_personal(workspace, root, watched),
    ]
    return sorted(
        record.id
        for record in records
        if record.status in STANDING
        and not (is_guarded(record) or has_guard(record) or record.decided_by)
    )
