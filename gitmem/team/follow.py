"""Follow the memory of other repositories: agree to an address, fetch from it, and stop."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from gitmem.index import database
from gitmem.index.followed import Copy, agreement
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request, require_person
from gitmem.index.vectors import VectorCache
from gitmem.index.workspace import Workspace
from gitmem.records.errors import GitmemError, InvalidInput, NotFound, StoreError
from gitmem.records.following import Followed, origin_of, parse_url
from gitmem.records.layout import POLICY_PATH
from gitmem.records.policy import parse_policy
from gitmem.records.record import STANDING
from gitmem.records.secrets.scan import refuse_secret
from gitmem.records.text import one_line
from gitmem.remember import compare, frictions
from gitmem.remember.commit import parse_reason
from gitmem.store import history, packing
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH, REF
from gitmem.team import setup
from gitmem.team.sync import run
from gitmem.team.sync.fetched import check_tip
from gitmem.team.sync.run import Synced

_SETTING = "follow.urls"


def _state_of(workspace: Workspace, url: str) -> Followed:
    if (copy := workspace.copies.get(url)) is None:
        return Followed(url, origin_of(url), "waiting")
    if (tip := copy.store.tip()) is None:
        return Followed(url, copy.origin, "not fetched")
    memories = sum(n for _, _, status, n in copy.catalog.counts() if status in STANDING)
    return Followed(url, copy.origin, "following", memories, tip)


def listed(workspace: Workspace) -> list[Followed]:
    return [_state_of(workspace, url) for url in workspace.policy.follow_urls]


def named(workspace: Workspace, name: str) -> str:
    """The followed address that is meant by an address, or by the name on its memories."""
    urls, name = workspace.policy.follow_urls, name.strip().rstrip("/")
    found = [name] if name in urls else [url for url in urls if origin_of(url) == name]
    if len(found) != 1:
        raise NotFound(
            f"{one_line(name)!r} is not one repository that this project follows",
            "`gitmem follow` lists their addresses",
        )
    return found[0]


def remote_of(workspace: Workspace, copy: Copy) -> Remote:
    return Remote(copy.store.git, parse_url(copy.url), workspace.policy.sync_timeout_seconds)


def _erase_old_history(workspace: Workspace, copy: Copy) -> None:
    """The other repository has rewritten its branch, as a purge does."""
    gists = "SELECT gist FROM documents"
    before = set(copy.catalog.db.execute(gists))
    copy.catch_up(workspace.progress)
    gone = [gist for (gist,) in before.difference(copy.catalog.db.execute(gists))]
    with closing(VectorCache(copy.folder, workspace.vectors.embedder)) as vectors:
        vectors.forget(gone)
    database.compact(copy.catalog.db)
    copy.store.git.raw("reflog", "expire", "--expire=now", "--all")
    copy.store.git.raw("gc", "--quiet", "--prune=now")
    copy.store.reopen()


def fetch(workspace: Workspace, copy: Copy) -> tuple[int, tuple[str, ...]]:
    """Fetch and check, as a sync does. Returns the number of new commits, and notices."""
    store, remote = copy.store, remote_of(workspace, copy)
    store.create_repository()
    with store.writing():
        seen, old = store.objects.tip(remote.tracking(BRANCH)), store.tip()
        remote.fetch()
        if (theirs := store.objects.tip(remote.tracking(BRANCH))) is None:
            raise StoreError(
                f"{copy.url} has no gitmem memory", "run `gitmem init` and `gitmem sync` there"
            )
        if theirs == old:
            return 0, ()
        with suppress(InvalidInput):  # only a later format is a reason not to read it
            parse_policy(store.read(theirs, POLICY_PATH) or b"")
        checked = check_tip(store, theirs)
        received = store.git.text("rev-list", "--count", theirs, *([f"^{old}"] if old else []))
        store.git.raw("update-ref", REF, checked.commit)
        if seen and not history.is_ancestor(store.git, seen, theirs):
            _erase_old_history(workspace, copy)
    packing.pack_if_due(store)
    refused = checked.refused if checked.commit != old else ()
    return int(received), tuple(
        f"taken back from {copy.origin}: {one.path}: {one.problem}" for one in refused
    )


def _take_in(request: Request) -> tuple[str, ...]:
    """Index and embed what is new, so that no hook has to, and look for conflicts with it."""
    request.workspace.catch_up()
    with suppress(ModelUnavailable):
        request.workspace.embed_everything()
    return tuple(map(frictions.notice, compare.compare_a_few(request)))


def _fetch_each(workspace: Workspace) -> Iterator[tuple[str, int, tuple[str, ...]]]:
    for url, copy in list(workspace.copies.items()):
        try:
            yield url, *fetch(workspace, copy)
        except GitmemError as error:
            kept = "is served as it was last fetched" if copy.store.tip() else "is not served"
            cause = error.cause.removesuffix(". Your memory is safe here")
            yield url, 0, (f"{copy.origin} {kept}: {cause}",)


def _refresh(request: Request) -> tuple[list[Followed], list[str]]:
    """Fetch from each agreed address. One that fails gives a notice, and stops nothing."""
    workspace = request.workspace
    workspace.catch_up()
    fetched = list(_fetch_each(workspace))
    conflicts = _take_in(request) if fetched else ()
    states = [replace(_state_of(workspace, url), received=n) for url, n, _ in fetched]
    said = [notice for *_, notices in fetched for notice in notices]
    return states, [*said, *conflicts, *workspace.waiting_to_follow()]


def with_sync(request: Request, remote: str | None, sync: Callable[[], Synced]) -> Synced:
    """Sync the project first, since that may bring a change of what is followed. The followed
    repositories are fetched even if it fails, or if the project has no remote."""
    workspace = request.workspace
    is_alone = bool(workspace.policy.follow_urls) and not run.remote_of(
        workspace, workspace.stores["project"], remote
    )
    try:
        done = Synced("") if is_alone else sync()
    except GitmemError:
        _refresh(request)
        raise
    followed, notices = _refresh(request)
    return replace(done, followed=tuple(followed), notices=(*done.notices, *notices))


def follow(request: Request, address: str, why: str | None) -> Followed:
    """Nothing is changed unless the address has a memory. If it cannot be reached, the copy that
    another project on this machine has fetched will do."""
    require_person(request, "follow another repository")
    workspace, url = request.workspace, parse_url(address)
    refuse_secret(url, "the address")
    parse_reason(why)
    with closing(Copy(url)) as copy:
        try:
            received, notices = fetch(workspace, copy)
        except StoreError as error:
            if not copy.store.tip():
                raise
            received, notices = 0, (f"the copy on this machine is served: {error.cause}",)
    if url not in (urls := workspace.policy.follow_urls):
        setup.set_policy(request, _SETTING, [*urls, url], why)
    (agreed := agreement(workspace.folder, url)).parent.mkdir(exist_ok=True)
    agreed.write_text(f"{url}\n", encoding="utf-8")
    notices += _take_in(request)
    return replace(_state_of(workspace, url), received=received, notices=notices)


def unfollow(request: Request, name: str, why: str | None) -> Followed:
    """The copy stays on this machine, since other projects may follow it."""
    require_person(request, "stop following a repository")
    workspace = request.workspace
    url = named(workspace, name)
    setup.set_policy(request, _SETTING, [u for u in workspace.policy.follow_urls if u != url], why)
    agreement(workspace.folder, url).unlink(missing_ok=True)
    return Followed(url, origin_of(url), "stopped")
