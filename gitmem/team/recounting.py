"""Put back the counts that a forge lost when it merged this clone's rolling pull request.

A forge merges text. Where two pull requests each turn `good: 1` into `good: 2`, it sees one change.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from gitmem.caller import Caller
from gitmem.errors import InvalidInput
from gitmem.model.actor import GITMEM
from gitmem.model.audit import Act
from gitmem.model.layout import is_memory_path
from gitmem.model.record import Record
from gitmem.model.tallies import Growth
from gitmem.store import carrying, history, merging, trees
from gitmem.store.counting import GrowthSums, grown_files, record_changes
from gitmem.store.history import Commit
from gitmem.store.store import Store
from gitmem.team import rolling
from gitmem.workspace import Workspace
from gitmem.write.building import build_commit


def _is_ours_to_mend(store: Store, merge: Commit, marker: str) -> bool:
    """Exactly one clone mends a merge: the first of those whose commits it brings in."""
    for parent in merge.parents:
        changed = (change.path for change in trees.changed_files(store.objects, parent, merge.oid))
        if markers := sorted(path for path in changed if path.startswith(carrying.CARRIED)):
            return markers[0] == marker
    return False


def _as_merged_and_as_due(store: Store, merge: Commit) -> Iterator[tuple[Record, Record]]:
    for path, due in merging.merge(store, *merge.parents[:2]).files.items():
        merged = store.read(merge.oid, path)
        if due and merged and due != merged and is_memory_path(path):
            with suppress(InvalidInput):
                yield store.parse(merged, merge.oid, path), store.parse(due, merge.oid, path)


def _lost(store: Store, ours: str, theirs: str, marker: str) -> dict[str, Growth]:
    missing = GrowthSums()
    for commit in history.commits(store.git, f"{ours}..{theirs}"):
        if len(commit.parents) > 1:
            if "Op" not in commit.message.trailers and _is_ours_to_mend(store, commit, marker):
                missing.add(_as_merged_and_as_due(store, commit))
        elif any(change.path == marker for change in commit.changes):
            sent = [original.oid for original in carrying.originals_of(store, commit)]
            for oid in carrying.present(store, sent):
                # One that was pushed as it is has been counted already.
                if not history.is_ancestor(store.git, oid, commit.oid):
                    original = next(history.commits(store.git, "--no-walk", oid))
                    missing.add(record_changes(store, original))
            missing.add(record_changes(store, commit), sign=-1)
    lost = {
        id: {name: n for name, n in sums.items() if n > 0 and (name != "trust" or sums.get("good"))}
        for id, sums in missing.sums.items()
    }
    return {id: steps for id, steps in lost.items() if steps}


def recount(
    workspace: Workspace, caller: Caller, store: Store, ours: str, theirs: str, merged: str
) -> str:
    """`merged` joins ours and theirs. Returns it, or a commit on top that adds what was lost."""
    marker = rolling.marker_path(store)
    lost = _lost(store, ours, theirs, marker) if marker else {}
    if not (files := grown_files(store, merged, lost) if lost else {}):
        return merged
    act = Act(
        "recount",
        reason="Two pull requests made the same change to a count, and it was applied once.",
        title="Put back counts that a merge on the forge lost",
        rule="lost-counts",
        files=files,
    )
    return build_commit(workspace, replace(caller, actor=GITMEM), store, [merged], act)
