"""What each waiting proposal would change, and whether it still has a cause."""

import functools
from dataclasses import dataclass, replace

from gitmem.index.workspace import Workspace
from gitmem.records import proposal_file
from gitmem.records.actor import GITMEM
from gitmem.records.codec import field_changes
from gitmem.records.layout import is_memory_path
from gitmem.records.record import ENDED, Record
from gitmem.records.rights import content_changes
from gitmem.remember.proposals import Named, waiting_in
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.revisions import Revision, revisions
from gitmem.store.store import Store

# gitmem's suggestions rest on these, so a change of one answers the suggestion.
_CAUSES = frozenset({"status", "failure", "refresh"})
_MOST_KEPT = 2_000
# By commit. The inbox is listed again after every verdict, and most of it is as it was.
_revisions: dict[str, list[Revision]] = {}


@dataclass(frozen=True)
class Pending:
    """`whole` is the proposal's branch as one commit."""

    store: Store
    name: str
    whole: Commit
    revisions: list[Revision]


def as_one_commit(store: Store, commit: str) -> history.Commit:
    """A proposal's whole branch as one commit with the first message. People may have added
    commits."""
    own = list(history.commits(store.git, "--no-merges", commit, f"^{store.tip()}"))
    first = own[0] if own else next(history.commits(store.git, "--no-walk", commit))
    base = store.git.maybe("merge-base", commit, store.tip() or "") if own else first.parents[0]
    changes = tuple(history.changed_files(store.objects, base, commit))
    return replace(first, oid=commit, parents=(base,) if base else (), changes=changes)


def _read(store: Store, name: str, commit: str) -> Pending:
    whole = as_one_commit(store, commit)
    return Pending(store, name, whole, revisions(store, whole))


@functools.lru_cache(maxsize=8)
def _read_all(store: Store, tip: str, named: tuple[Named, ...]) -> dict[Named, Pending]:
    """Most proposals are one commit, and one call of git reads all of those."""
    tips = (oid for _, oid in named)
    unmerged = {commit.oid: commit for commit in history.commits(store.git, *tips, f"^{tip}")}
    if len(_revisions) > _MOST_KEPT:
        _revisions.clear()
    found = {}
    for name, oid in named:
        commit = unmerged.get(oid)
        if not commit or len(commit.parents) != 1 or commit.parents[0] in unmerged:
            found[name, oid] = _read(store, name, oid)
            continue
        if oid not in _revisions:
            _revisions[oid] = revisions(store, commit)
        found[name, oid] = Pending(store, name, commit, _revisions[oid])
    return found


def _in(store: Store) -> dict[Named, Pending]:
    named = waiting_in(store)
    return _read_all(store, store.tip() or "", named) if named else {}


def read(store: Store, name: str, commit: str) -> Pending:
    return _in(store).get((name, commit)) or _read(store, name, commit)


def _is_answered(revision: Revision, now: Record, *, is_suggestion: bool) -> bool:
    before, after = revision.before, revision.after
    if after and not content_changes(now, after) and (not before or content_changes(before, after)):
        return True
    if before is None:
        return False
    has_ended = now.status in ENDED and before.status not in ENDED
    return has_ended or (is_suggestion and not _CAUSES.isdisjoint(field_changes(before, now)))


def is_moot(workspace: Workspace, proposal: Pending) -> bool:
    """Whether what it asks has been settled in another way."""
    is_suggestion, answered = proposal.whole.actor == GITMEM, []
    for revision in proposal.revisions:
        if entry := workspace.catalog.in_store(proposal.store.name, revision.id):
            answered.append(_is_answered(revision, entry.record, is_suggestion=is_suggestion))
            # It was only another way to settle this friction.
            if is_suggestion and entry.record.about and answered[-1]:
                return True
    paths = (change.path for change in proposal.whole.changes)
    changes_only_memories = all(
        is_memory_path(path) or proposal_file.is_proposal_path(path) for path in paths
    )
    return bool(answered) and all(answered) and changes_only_memories


def with_a_cause(workspace: Workspace) -> list[Pending]:
    """The proposals that a person still has to look at, oldest first."""
    found = (one for store in workspace.stores.values() for one in _in(store).values())
    return sorted((p for p in found if not is_moot(workspace, p)), key=lambda p: p.whole.time)
