"""`purge`: rewrite history without one memory, record that, and say what is out of reach."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.why import id_in_history
from gitmem.records import codec
from gitmem.records.errors import GitmemError, InvalidInput, NotFound, Refused
from gitmem.records.layout import LOOKS_LIKE_AN_ID, is_memory_path
from gitmem.records.plan import Plan, format_message
from gitmem.records.record import STANDING
from gitmem.remember.build import signature
from gitmem.remember.commit import parse_reason, store_of
from gitmem.store import history, signing
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH, Store
from gitmem.team import publish
from gitmem.team.erase import rewrite
from gitmem.team.erase.cleanup import Cleansed, cleanse
from gitmem.team.erase.traces import GONE, Traces
from gitmem.team.sync.run import remote_of, sync

_LARGEST_FILE = 2_000_000
_BEYOND = (
    "other clones, until they sync, and any fork, mirror or backup",
    "pull requests and cached commits on a forge, whose support can remove them",
)
_ALWAYS_BEYOND = "agents' transcripts, and whoever has read it: if it was a secret, rotate it"


@dataclass(frozen=True)
class Purged:
    """`rewritten` counts commits. `unreached` says where it may still be."""

    id: str
    commit: str | None
    rewritten: int
    pushed: bool
    unreached: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def _homes(workspace: Workspace, asked: str) -> tuple[str, list[Store]]:
    """An id only, never a question. History may know one whose file has gone."""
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
    if not (
        homes := [
            store
            for name, store in workspace.stores.items()
            if workspace.timeline.commits_of({id}, name)
        ]
    ):
        raise NotFound(f"no commit of this memory holds {id}")
    return id, homes


def _seal(
    request: Request,
    store: Store,
    id: str,
    reason: str,
    tip: str,
    new: Mapping[str, str],
) -> str:
    earlier = rewrite.at(store, tip).get(id, {})
    files: dict[str, bytes | None] = {rewrite.path_of(id): rewrite.render(new, earlier)}
    for path, _, entry in history.changed_files(store.objects, None, tip):
        if entry and is_memory_path(path) and path.endswith(f"/purged-{id}.md"):
            stub = store.parse(store.read(tip, path) or b"", tip, path)
            if stub.status in (*STANDING, "quarantined"):
                files[path] = codec.render(replace(stub, status="retired"))
    if earlier and files[rewrite.path_of(id)] == store.read(tip, rewrite.path_of(id)):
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


def _still_in(workspace: Workspace, traces: Traces) -> Iterator[str]:
    for entry in workspace.catalog.entries():
        if entry.text != GONE and traces.is_in(
            "\n".join(map(str, [entry.text, *entry.record.fields().values()]))
        ):
            yield f"the memory {entry.id}, which says some of it too; purge that as well"
    root = workspace.checkout.work_tree
    for name in workspace.checkout.files() if root else ():
        with suppress(OSError):
            path = (root or workspace.folder) / name
            if path.stat().st_size < _LARGEST_FILE and traces.is_in(
                path.read_bytes().decode(errors="replace")
            ):
                yield f"the project's file {name}, and its history"


def _take_in_the_remote(
    request: Request, store: Store, id: str
) -> tuple[Remote | None, dict[str, str]]:
    """The remote with its memory branches, once all that they hold is here too."""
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
    # The forced push would carry along what `sync` has stopped at.
    if synced.stopped and own and publish.is_pushed(store, own[0]):
        raise Refused(f"nothing was purged yet: {synced.stopped}")
    return remote, tips


def _overwrite(
    store: Store, remote: Remote, theirs: Mapping[str, str], done: Cleansed
) -> Iterator[str]:
    """The one forced push that gitmem makes, and only over the very commits that it has just
    seen."""
    for branch, old in theirs.items():
        is_dropped = remote.tracking(branch) in done.dropped
        if old and old not in done.new_commits and not is_dropped:
            continue
        new = store.tip() if branch == BRANCH else None if is_dropped else done.new_commits.get(old)
        said = "it cannot be reached"
        with suppress(GitmemError):
            pushed = remote.push(new, branch, replacing=old) if old else None
            if pushed and pushed.result == "accepted":
                continue
            said = (pushed.said or "it has moved") if pushed else said
        yield f"{branch} on {remote.label}: {said}; allow a forced push there, and run this again"


def purge(request: Request, asked: str, why: str | None) -> Purged:
    require_person(request, "purge a memory")
    reason, (id, homes) = parse_reason(why), _homes(request.workspace, asked)
    entry = request.catalog.get(id)
    if entry and Traces(id, [(entry.path, codec.render(entry.record))]).is_in(reason):
        raise InvalidInput("the reason repeats what is to be purged", "say it in other words")
    unreached: list[str] = []
    rewritten, pushed, commits = 0, False, []
    for store in homes:
        remote, theirs = _take_in_the_remote(request, store, id)
        known = rewrite.at(store, store.tip()).get(id, {})
        seal = functools.partial(_seal, request, store, id, reason)
        done = cleanse(request.workspace, store, id, rewrite.usable(store, known), seal)
        request.workspace.catch_up()
        was_shared = any(not old or old in done.new_commits for old in theirs.values())
        refusals = list(_overwrite(store, remote, theirs, done)) if remote else []
        unreached += [*refusals, *_still_in(request.workspace, done.traces), *_BEYOND * was_shared]
        unreached += [
            "this clone's objects, which another ref, a reflog or a kept pack holds on to"
        ] * (not done.is_shredded)
        rewritten, pushed = (
            rewritten + len(done.new_commits),
            pushed or (was_shared and not refusals),
        )
        commits.append(store.tip())
    return Purged(
        id, commits[0], rewritten, pushed, tuple(dict.fromkeys([*unreached, _ALWAYS_BEYOND]))
    )
