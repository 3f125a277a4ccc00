"""Rid this clone of a memory: its refs, its private store, its ledger, its index and its objects.

`git gc --prune=now` would also take their dropped stashes, and objects that a commit in progress is
about to use.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.index.ledger import activity
from gitmem.index.vectors import digest
from gitmem.index.workspace import Workspace
from gitmem.records.errors import Refused, StoreError
from gitmem.store import history, last_tip
from gitmem.store.git import GitFailed
from gitmem.store.store import REF, Store, work_tree_on
from gitmem.team.erase.rewrite import Past, rewritten
from gitmem.team.erase.traces import Traces

_TIMEOUT_SECONDS = 3600


def _list_file(store: Store) -> Path:
    return store.git_dir / "gitmem" / "to-shred"


def doom(store: Store, old_commits: Collection[str]) -> None:
    """Noted before the refs move, so that a purge that is killed can be finished."""
    with _list_file(store).open("a", encoding="ascii") as file:
        file.writelines(f"{oid}\n" for oid in old_commits)


def _present(store: Store, oids: Collection[str]) -> list[str]:
    # A blobless clone must not fetch again what has just been deleted.
    asked = store.git.text("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    return sorted({line.partition(" ")[0] for line in asked.split("\n")}.intersection(oids))


def _strays(store: Store, doomed: Collection[str], id: str) -> set[str]:
    """Commits that no ref leads to any more, such as a pruned proposal's, and that hold it too."""
    listed = store.git.text("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    stdin = "".join(
        f"{line.split()[0]}\n" for line in listed.splitlines() if " commit " in line
    ).encode()
    asking = ("rev-list", "--stdin", "--topo-order", "--reverse", "--not", "--all", "--reflog")
    found = set(doomed)
    with suppress(GitFailed):  # a stray whose parents git has pruned
        found.update(store.git.text(*asking, "-F", f"--grep=Gitmem-Id: {id}", stdin=stdin).split())
        for commit, *parents in map(
            str.split, store.git.text(*asking, "--parents", stdin=stdin).splitlines()
        ):
            found.update([commit] * bool(found.intersection(parents)))
    return found


def _unlink(store: Store, oids: Collection[str]) -> None:
    for oid in oids:
        loose = store.git_dir / "objects" / oid[:2] / oid[2:]
        with suppress(OSError):
            loose.chmod(0o600)  # Windows will not delete a read-only file
            loose.unlink()


def shred(store: Store, id: str) -> bool:
    """False if git still holds some of it, as another ref, a reflog or a kept pack can make it."""
    if not _list_file(store).exists():
        return True
    git, doomed = store.git, _present(store, _list_file(store).read_text(encoding="ascii").split())
    own = [ref for ref in store.refs("refs/") if "/gitmem/" in ref]
    # The project's HEAD is the user's. The other stores' is the memory branch.
    for ref in own + ["HEAD"] * (store.name != "project"):
        git.maybe("reflog", "expire", "--expire=now", "--expire-unreachable=now", ref)
    doomed = sorted(_strays(store, doomed, id))
    stdin = "".join(f"{oid}\n" for oid in doomed).encode()
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
    theirs = set(git.text(*listing, "--stdin", stdin=stdin).split()) if doomed else set()
    orphans = theirs - set(git.text(*listing, "--all", "--reflog", "--indexed-objects").split())
    _unlink(store, orphans)
    if _present(store, orphans):
        git.raw("repack", "-A", "-d", "--quiet", timeout=_TIMEOUT_SECONDS)
        _unlink(store, orphans)
    if any((store.git_dir / "objects" / "info").glob("commit-graph*")):
        git.maybe("commit-graph", "write", "--reachable")
    _list_file(store).unlink()
    store.reopen()
    return not _present(store, {*orphans, *doomed})


_OWN_REFS = ("refs/heads/gitmem/", "refs/gitmem/")
FETCHED_REFS = "refs/remotes/*/gitmem/**"

# Given the new tip and each commit's replacement, it returns the commit that the branch is to be
# at.
Sealing = Callable[[str, Mapping[str, str]], str]


@dataclass(frozen=True)
class Cleansed:
    """`dropped` are the refs of proposals that were about it."""

    traces: Traces
    new_commits: Mapping[str, str]
    dropped: tuple[str, ...]
    is_shredded: bool


def _is_about_it(store: Store, ref: str, tip: str, traces: Traces) -> bool:
    own = history.commits(store.git, tip, f"^{store.tip()}")
    return traces.is_in(ref) or any(
        commit.message.trailers.get("Id") == traces.id for commit in own
    )


def _refuse_if_checked_out(store: Store, refs: Mapping[str, str]) -> None:
    for ref in refs:
        if folder := ref.startswith("refs/heads/") and work_tree_on(store.git_dir, ref):
            raise Refused(
                f"a purge rewrites {ref.removeprefix('refs/heads/')}, which is checked out in "
                f"{folder}",
                "commit there, remove that checkout, and run this again",
            )


def _move_refs(
    store: Store, past: Past, traces: Traces, known: Mapping[str, str], seal: Sealing | None
) -> Cleansed:
    refs = store.refs(*_OWN_REFS)
    fetched = store.refs(FETCHED_REFS)
    new = rewritten(past, traces, known)
    dropped = [
        ref
        for ref, tip in (refs | fetched).items()
        if "/gitmem/main" not in ref
        and ref != "refs/gitmem/pending"
        and _is_about_it(store, ref, tip, traces)
    ]
    moved = {ref: new[tip] for ref, tip in refs.items() if tip in new and ref not in dropped}
    if seal:
        moved[REF] = seal(moved.get(REF, refs[REF]), new)
    # What was fetched is fetched again, once the remote has been purged too.
    gone = {*dropped, *(ref for ref, tip in fetched.items() if tip in new)}
    _refuse_if_checked_out(store, {ref: refs[ref] for ref in (*moved, *dropped) if ref in refs})
    doom(store, {*new, *((refs | fetched)[ref] for ref in dropped)})
    orders = [f"update {ref} {tip} {refs[ref]}\n" for ref, tip in moved.items()]
    orders += [f"delete {ref} {(refs | fetched)[ref]}\n" for ref in sorted(gone)]
    store.git.raw("update-ref", "-m", "gitmem: purge", "--stdin", stdin="".join(orders).encode())
    last_tip.forget(store)
    return Cleansed(traces, new, tuple(dropped), is_shredded=False)


def _past(store: Store) -> Past:
    return Past(store, store.refs(*_OWN_REFS, FETCHED_REFS).values())


def _forget_locally(workspace: Workspace, traces: Traces, texts: list[str]) -> None:
    workspace.ledger.scrub(traces.is_in, traces.id)
    activity.scrub(workspace.folder, traces.is_in)
    workspace.vectors.forget([*map(digest, texts)])


def cleanse(
    workspace: Workspace,
    store: Store,
    id: str,
    known: Mapping[str, str],
    seal: Sealing | None = None,
) -> Cleansed:
    """The history that holds the words goes last, since they are needed to find the rest."""
    if store.is_waiting():
        raise StoreError(
            "writes wait for a checkout of gitmem/main", "commit there, and run this again"
        )
    private = workspace.stores["private"]
    with store.writing():
        past = _past(store)
        traces = Traces(id, past.versions_of(id))
        _refuse_if_checked_out(store, {REF: ""})
        entry = workspace.catalog.get(id)
        _forget_locally(workspace, traces, [entry.text, entry.record.gist] if entry else [])
        if store is not private and private.tip():
            with private.writing():
                _move_refs(private, _past(private), traces, {}, None)
                shred(private, id)
        done = _move_refs(store, past, traces, known, seal)
        workspace.wipe_index()
        return Cleansed(traces, done.new_commits, done.dropped, shred(store, id))
