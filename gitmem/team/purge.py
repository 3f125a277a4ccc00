"""`gitmem purge`: rewrite history without one memory, and report where copies may remain."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.why import id_in_history
from gitmem.records import codec
from gitmem.records.errors import GitmemError, InvalidInput, NotFound, Refused
from gitmem.records.layout import LOOKS_LIKE_AN_ID, is_memory_path
from gitmem.records.plan import Plan, format_message
from gitmem.records.record import STANDING
from gitmem.records.result import JsonResult
from gitmem.remember.build import signature
from gitmem.remember.commit import parse_reason, store_of
from gitmem.store import history, signing
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH, Store
from gitmem.team import publish
from gitmem.team.erase import rewrite
from gitmem.team.erase.cleanup import Erased, erase_locally
from gitmem.team.erase.traces import GONE, Traces
from gitmem.team.sync.run import remote_of, sync

_LARGEST_FILE = 2_000_000
_COPIES_OF_PUSHED = (
    "other clones, until they sync, and any fork, mirror or backup",
    "pull requests and cached commits on a forge, whose support can remove them",
)
_COPIES_OF_ANY = "agents' transcripts, and whoever has read it: if it was a secret, rotate it"


@dataclass(frozen=True)
class Purged(JsonResult):
    """`rewritten` counts commits. `unreached` lists the places where the text may still be."""

    id: str
    commit: str | None
    rewritten: int
    pushed: bool
    unreached: tuple[str, ...]


def _find_stores(workspace: Workspace, asked: str) -> tuple[str, list[Store]]:
    """The full id, and the stores whose history contains that memory.

    It takes only an id and never searches. History may have a memory whose file is gone.
    """
    asked = asked.strip()
    id = (
        id_in_history(workspace, asked)
        if LOOKS_LIKE_AN_ID.fullmatch(asked)
        else workspace.catalog.find(asked).id
    )
    if entry := workspace.catalog.get(id):
        store_of(entry)
    for store in workspace.stores.values():
        workspace.timeline.catch_up(store)
    stores = [
        store
        for name, store in workspace.stores.items()
        if workspace.timeline.commits_of({id}, name)
    ]
    if not stores:
        raise NotFound(f"no commit of this memory contains {id}")
    return id, stores


def _commit_marker(
    request: Request,
    store: Store,
    id: str,
    reason: str,
    tip: str,
    new: Mapping[str, str],
) -> str:
    """Commit the marker file that tells other clones about the purge. Returns the new tip."""
    earlier = rewrite.markers_at(store, tip).get(id, {})
    files: dict[str, bytes | None] = {rewrite.marker_path(id): rewrite.render_marker(new, earlier)}
    for path, _, entry in history.changed_files(store.objects, None, tip):
        if entry and is_memory_path(path) and path.endswith(f"/purged-{id}.md"):
            stub = store.parse(store.read(tip, path) or b"", tip, path)
            if stub.status in (*STANDING, "quarantined"):
                files[path] = codec.render(replace(stub, status="retired"))
    if earlier and files[rewrite.marker_path(id)] == store.read(tip, rewrite.marker_path(id)):
        return tip
    plan = Plan("purge", reason=reason, title=id, trailers={"About": id})
    commit = store.write_commit(
        [tip],
        files,
        signature(request),
        format_message(plan, actor=request.actor, code=None),
    )
    signers = request.policy.people_signers if store.name == "project" else ()
    if signers and not signing.is_signed_by(store.git, commit, signers):
        raise Refused(
            "only a listed signer may purge", "set git to sign commits with a key in people.signers"
        )
    return commit


def _remaining_copies(workspace: Workspace, traces: Traces) -> Iterator[str]:
    for entry in workspace.catalog.entries():
        if entry.text != GONE and traces.is_in(
            "\n".join(map(str, [entry.text, *entry.record.fields().values()]))
        ):
            yield f"the memory {entry.id}, which repeats some of it; purge that as well"
    if (root := workspace.checkout.work_tree) is None:
        return
    for name in workspace.checkout.files():
        with suppress(OSError):
            path = root / name
            if path.stat().st_size < _LARGEST_FILE and traces.is_in(
                path.read_bytes().decode(errors="replace")
            ):
                yield f"the project's file {name}, and its history"


def _sync_first(request: Request, store: Store, id: str) -> tuple[Remote | None, dict[str, str]]:
    """Fetch and merge the remote's memory. Returns the remote, and the tip of each of its
    branches."""
    remote = None if store.name == "private" else remote_of(request.workspace, store, None)
    if remote is None:
        return None, {}
    try:
        synced = sync(request, remote.name, store=store.name, push=False)
    except GitmemError:
        return remote, {BRANCH: ""}
    prefix = remote.tracking("gitmem/")
    tips = {"gitmem/" + ref.removeprefix(prefix): tip for ref, tip in store.refs(prefix).items()}
    own = request.workspace.timeline.commits_of({id}, store.name)
    # The forced push would also send the commits that `sync` is waiting for an answer about.
    if synced.stopped and own and publish.is_pushed(store, own[0]):
        raise Refused(f"nothing was purged yet: {synced.stopped}")
    return remote, tips


def _force_push(
    store: Store, remote: Remote, theirs: Mapping[str, str], done: Erased
) -> Iterator[str]:
    """Replace the remote's branches, and yield a message for each that could not be replaced.

    This is gitmem's only forced push. It replaces only the commits that were just fetched.
    """
    for branch, old in theirs.items():
        is_dropped = remote.tracking(branch) in done.dropped
        if old and old not in done.new_commits and not is_dropped:
            continue
        new = store.tip() if branch == BRANCH else None if is_dropped else done.new_commits.get(old)
        problem = "it cannot be reached"
        with suppress(GitmemError):
            pushed = remote.push(new, branch, replacing=old) if old else None
            if pushed and pushed.result == "accepted":
                continue
            problem = (pushed.said or "it has moved") if pushed else problem
        fix = "allow a forced push there, and run this again"
        yield f"{branch} on {remote.label}: {problem}; {fix}"


def purge(request: Request, asked: str, why: str | None) -> Purged:
    require_person(request, "purge a memory")
    reason, (id, stores) = parse_reason(why), _find_stores(request.workspace, asked)
    entry = request.catalog.get(id)
    if entry and Traces(id, [(entry.path, codec.render(entry.record))]).is_in(reason):
        raise InvalidInput("the reason repeats what is to be purged", "say it in other words")
    unreached: list[str] = []
    rewritten, pushed, commits = 0, False, []
    for store in stores:
        remote, theirs = _sync_first(request, store, id)
        known = rewrite.markers_at(store, store.tip()).get(id, {})
        commit_marker = functools.partial(_commit_marker, request, store, id, reason)
        done = erase_locally(
            request.workspace, store, id, rewrite.present_here(store, known), commit_marker
        )
        request.workspace.catch_up()
        was_shared = any(not old or old in done.new_commits for old in theirs.values())
        refusals = list(_force_push(store, remote, theirs, done)) if remote else []
        unreached += [*refusals, *_remaining_copies(request.workspace, done.traces)]
        if was_shared:
            unreached += _COPIES_OF_PUSHED
        if not done.objects_are_gone:
            unreached.append(
                "this clone's objects, which another ref, a reflog or a kept pack still uses"
            )
        rewritten += len(done.new_commits)
        pushed = pushed or (was_shared and not refusals)
        commits.append(store.tip())
    return Purged(
        id, commits[0], rewritten, pushed, tuple(dict.fromkeys([*unreached, _COPIES_OF_ANY]))
    )
