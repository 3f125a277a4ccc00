"""When the memory branch is protected, send a person's commits in one rolling pull request.

The commits are copied onto the team's branch, so a squash or a rebase on the forge does no harm.
Each copy names its original in a marker file, which tells this clone what has been merged.

A forge merges text. If two pull requests each turn `good: 1` into `good: 2`, it applies that once.
`recount` adds the lost count afterwards.
"""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.events import event_of
from gitmem.records.actor import GITMEM
from gitmem.records.errors import InvalidInput, StoreError
from gitmem.records.layout import is_memory_path, slug
from gitmem.records.plan import Plan
from gitmem.records.record import Record
from gitmem.records.rights import Growth, content_changes
from gitmem.remember.build import build_commit, join, signature
from gitmem.remember.proposals import PREFIX, ROLLING
from gitmem.store import carried, history, merge
from gitmem.store.carried import CARRIED, Marker, Original
from gitmem.store.history import Commit
from gitmem.store.merge import GrowthSums, Merge, grown_files, record_changes
from gitmem.store.remote import Remote
from gitmem.store.revisions import revisions
from gitmem.store.store import BRANCH, Store
from gitmem.team.forge import PullRequest, open_pull_request

_DESCRIPTION = (
    f"{BRANCH} is protected, so `gitmem sync` brings this person's memory changes here. "
    "Each has passed the policy check. Later ones are added until this is merged."
)


def unshared(store: Store, ours: str, theirs: str | None) -> list[Commit]:
    """Our commits that `theirs` has neither as originals nor as copies."""
    known = [theirs, *carried.carried(store, theirs)] if theirs else []
    return list(history.commits(store.git, "--no-merges", ours, *(f"^{oid}" for oid in known)))


def is_more_than_counts(store: Store, commit: Commit) -> bool:
    return any(not is_memory_path(change.path) for change in commit.changes) or any(
        not (r.before and r.after)
        or content_changes(r.before, r.after)
        or r.before.failed != r.after.failed
        for r in revisions(store, commit)
    )


def _message(store: Store, commit: Commit) -> str:
    return store.git.text("log", "-1", "--format=%B", commit.oid).rstrip() + "\n"


def copy_onto(
    workspace: Workspace, store: Store, commit: Commit, onto: str, extra: dict[str, bytes]
) -> tuple[str, Merge]:
    """Copy a commit onto another parent, with its changes, author and message."""
    merged = merge.three_way(store, next(iter(commit.parents), None), onto, commit.oid)
    as_its_actor = signature(Request(workspace, commit.actor, commit.time))
    by = replace(as_its_actor, author=(commit.author, commit.email))
    message = _message(store, commit)
    return store.write_commit([onto], merged.files | extra, by, message), merged


def marker_path(store: Store) -> str | None:
    """The path of this clone's marker file, or None if it has never sent a pull request."""
    clone = store.git.maybe("config", "gitmem.clone")
    return f"{CARRIED}/{slug(clone)}" if clone else None


def _new_marker_path(store: Store) -> str:
    store.git.raw("config", "--local", "gitmem.clone", clone := secrets.token_hex(4))
    return f"{CARRIED}/{clone}"


def _with_commit(store: Store, marker: Marker, commit: Commit) -> Marker:
    # Our history may branch, so the newest commit may not reach all that were sent before.
    heads = carried.present(store, marker.heads)
    other_heads = [head for head in heads if not history.is_ancestor(store.git, head, commit.oid)]
    fields: dict[str, list[str]] = {}
    for change in event_of(store, commit).changes:
        fields.setdefault(change.id, []).append(change.field)
    original = Original(commit.oid, commit.actor, commit.time, _message(store, commit), fields)
    return Marker((commit.oid, *other_heads), (*marker.originals, original))


def _opened_file(store: Store) -> Path:
    return store.git_dir / "gitmem" / "pull-request"


def _pull_request(workspace: Workspace, store: Store, remote: Remote, branch: str) -> PullRequest:
    """Open the pull request, unless an earlier sync did."""
    with suppress(OSError):
        url = _opened_file(store).read_text(encoding="utf-8")
        return PullRequest(branch, url or None, opened=True)
    title = f"Memory from {workspace.checkout.user[0]}"
    request = open_pull_request(remote, branch, title, _DESCRIPTION)
    if request.opened:
        _opened_file(store).write_text(request.url or "", encoding="utf-8")
    return request


def _has_landed(store: Store, rolling: str, theirs: str) -> bool:
    """Whether any of the rolling branch is on the team's branch, by a merge, a squash or a
    rebase."""
    base = store.git.maybe("merge-base", rolling, theirs)
    if base in (None, rolling):
        return True
    own = history.commits(store.git, "--no-merges", f"{theirs}..{rolling}")
    markers = {path for commit in own for path, _, _ in commit.changes if path.startswith(CARRIED)}
    return any(store.read(theirs, path) != store.read(base, path) for path in markers)


def branch_of(workspace: Workspace) -> str:
    name, email = workspace.checkout.user
    return f"{PREFIX}{ROLLING}{slug(name) or slug(email) or 'someone'}"


def carry(
    request: Request, store: Store, remote: Remote, ours: str, theirs: str
) -> PullRequest | None:
    """Open or extend the pull request. Returns None if only counts have changed."""
    branch = branch_of(request.workspace)
    published = store.objects.tip(remote.tracking(branch))
    current = None if published is None or _has_landed(store, published, theirs) else published
    if not current and not any(
        is_more_than_counts(store, c) for c in unshared(store, ours, theirs)
    ):
        return None
    tip = join(request, store, current, theirs, f"Catch up with {BRANCH}")[0] if current else theirs
    path = marker_path(store) or _new_marker_path(store)
    marker = carried.marker_at(store, tip, path)
    if not current:
        marker = Marker(marker.heads)
        _opened_file(store).unlink(missing_ok=True)
    for commit in unshared(store, ours, tip):
        marker = _with_commit(store, marker, commit)
        tip, _ = copy_onto(request.workspace, store, commit, tip, {path: marker.render()})
    if published and not current:
        # The old branch was merged. Deleting it lets the new one start without a forced push.
        remote.push(None, branch)
    if tip != current and (pushed := remote.push(tip, branch)).result != "accepted":
        raise StoreError(
            f"{remote.label} refused both {BRANCH} and {branch}: {pushed.said or 'it has moved'}. "
            "Your memory is safe here, and still served"
        )
    return replace(_pull_request(request.workspace, store, remote, branch), pushed=tip != current)


def _is_ours_to_recount(store: Store, commit: Commit, marker: str) -> bool:
    """Only one clone may correct a merge: the one whose marker file sorts first in it."""
    for parent in commit.parents:
        changes = history.changed_files(store.objects, parent, commit.oid)
        if markers := sorted(c.path for c in changes if c.path.startswith(CARRIED)):
            return markers[0] == marker
    return False


def _actual_and_expected(store: Store, commit: Commit) -> Iterator[tuple[Record, Record]]:
    for path, expected in merge.merge(store, *commit.parents[:2]).files.items():
        merged = store.read(commit.oid, path)
        if expected and merged and expected != merged and is_memory_path(path):
            with suppress(InvalidInput):
                yield store.parse(merged, commit.oid, path), store.parse(expected, commit.oid, path)


def _lost_counts(store: Store, ours: str, theirs: str, marker: str) -> dict[str, Growth]:
    missing = GrowthSums()
    for commit in history.commits(store.git, f"{ours}..{theirs}"):
        if len(commit.parents) > 1:
            if "Op" not in commit.message.trailers and _is_ours_to_recount(store, commit, marker):
                missing.add(_actual_and_expected(store, commit))
        elif any(change.path == marker for change in commit.changes):
            sent = [original.oid for original in carried.originals_of(store, commit)]
            for oid in carried.present(store, sent):
                # An original that was pushed directly has already been counted.
                if not history.is_ancestor(store.git, oid, commit.oid):
                    original = next(history.commits(store.git, "--no-walk", oid))
                    missing.add(record_changes(store, original))
            missing.add(record_changes(store, commit), sign=-1)
    lost = {
        id: {name: n for name, n in sums.items() if n > 0 and (name != "trust" or sums.get("good"))}
        for id, sums in missing.sums.items()
    }
    return {id: steps for id, steps in lost.items() if steps}


def recount(request: Request, store: Store, ours: str, theirs: str, merged: str) -> str:
    """Return `merged`, the merge of ours and theirs, or a commit on top that adds lost counts."""
    marker = marker_path(store)
    lost = _lost_counts(store, ours, theirs, marker) if marker else {}
    if not (files := grown_files(store, merged, lost) if lost else {}):
        return merged
    plan = Plan(
        "recount",
        reason="Two pull requests made the same change to a count, and it was applied once.",
        title="Put back counts that a merge on the forge lost",
        rule="lost-counts",
        files=files,
    )
    return build_commit(replace(request, actor=GITMEM), store, [merged], plan)
