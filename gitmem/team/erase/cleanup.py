"""Remove a memory from this clone: its refs, private store, safe copy, ledger, index and objects.

Objects are deleted one by one. `git gc --prune=now` would also delete the user's dropped stashes,
and objects that a commit in progress is about to use.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.index.ledger import activity
from gitmem.index.vectors import digest
from gitmem.index.workspace import Workspace
from gitmem.records.errors import Refused, StoreError
from gitmem.store import copies, folders, history, last_tip
from gitmem.store.git import GitFailed
from gitmem.store.store import REF, Store, work_tree_on
from gitmem.team.erase.rewrite import FullHistory, hashed_id, rewritten
from gitmem.team.erase.traces import Traces

_TIMEOUT_SECONDS = 3600

OWN_REFS = ("refs/heads/gitmem/", "refs/gitmem/")
FETCHED_REFS = "refs/remotes/*/gitmem/**"

# Takes the rewritten tip and each old commit's replacement. Returns the branch's final tip.
CommitMarker = Callable[[str, Mapping[str, str]], str]


def _list_file(store: Store) -> Path:
    return store.git_dir / "gitmem" / "to-shred"


def _note_commits_to_delete(store: Store, old_commits: Collection[str]) -> None:
    """Call this before the refs move, so that a purge that is killed can be finished later."""
    with _list_file(store).open("a", encoding="ascii") as file:
        file.writelines(f"{oid}\n" for oid in old_commits)


def _present(store: Store, oids: Collection[str]) -> list[str]:
    # A blobless clone must not fetch again what has just been deleted.
    asked = store.git.text("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    return sorted({line.partition(" ")[0] for line in asked.split("\n")}.intersection(oids))


def _with_unreachable(store: Store, to_delete: Collection[str], id: str) -> set[str]:
    """Add unreachable commits that contain the memory too, such as those of a pruned proposal."""
    listed = store.git.text("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    stdin = "".join(
        f"{line.split()[0]}\n" for line in listed.splitlines() if " commit " in line
    ).encode()
    command = ("rev-list", "--stdin", "--topo-order", "--reverse", "--not", "--all", "--reflog")
    found = set(to_delete)
    with suppress(GitFailed):  # git may have pruned an unreachable commit's parents
        found.update(store.git.text(*command, "-F", f"--grep=Gitmem-Id: {id}", stdin=stdin).split())
        for commit, *parents in map(
            str.split, store.git.text(*command, "--parents", stdin=stdin).splitlines()
        ):
            if found.intersection(parents):
                found.add(commit)
    return found


def _unlink(store: Store, oids: Collection[str]) -> None:
    for oid in oids:
        loose = store.git_dir / "objects" / oid[:2] / oid[2:]
        with suppress(OSError):
            loose.chmod(0o600)  # Windows will not delete a read-only file
            loose.unlink()


def _delete_objects(store: Store, id: str) -> bool:
    """Returns False if some objects remain, because another ref, a reflog or a kept pack uses
    them."""
    if not _list_file(store).exists():
        return True
    git, to_delete = (
        store.git,
        _present(store, _list_file(store).read_text(encoding="ascii").split()),
    )
    own = [ref for ref in store.refs("refs/") if "/gitmem/" in ref]
    # In the project, HEAD is the user's own. In the other stores it is the memory branch.
    if store.name != "project":
        own.append("HEAD")
    for ref in own:
        git.maybe("reflog", "expire", "--expire=now", "--expire-unreachable=now", ref)
    to_delete = sorted(_with_unreachable(store, to_delete, id))
    stdin = "".join(f"{oid}\n" for oid in to_delete).encode()
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
    theirs = set(git.text(*listing, "--stdin", stdin=stdin).split()) if to_delete else set()
    orphans = theirs - set(git.text(*listing, "--all", "--reflog", "--indexed-objects").split())
    _unlink(store, orphans)
    if _present(store, orphans):
        git.raw("repack", "-A", "-d", "--quiet", timeout=_TIMEOUT_SECONDS)
        _unlink(store, orphans)
    if any((store.git_dir / "objects" / "info").glob("commit-graph*")):
        git.maybe("commit-graph", "write", "--reachable")
    _list_file(store).unlink()
    store.reopen()
    return not _present(store, {*orphans, *to_delete})


@dataclass(frozen=True)
class Erased:
    """`dropped` lists the refs of proposals that were about the memory, and were deleted."""

    traces: Traces
    new_commits: Mapping[str, str]
    dropped: tuple[str, ...]
    objects_are_gone: bool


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
    store: Store,
    past: FullHistory,
    traces: Traces,
    known: Mapping[str, str],
    commit_marker: CommitMarker | None,
) -> Erased:
    refs = store.refs(*OWN_REFS)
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
    if commit_marker:
        moved[REF] = commit_marker(moved.get(REF, refs[REF]), new)
    # Remote-tracking refs are deleted. They are fetched again once the remote has been purged too.
    gone = {*dropped, *(ref for ref, tip in fetched.items() if tip in new)}
    _refuse_if_checked_out(store, {ref: refs[ref] for ref in (*moved, *dropped) if ref in refs})
    _note_commits_to_delete(store, {*new, *((refs | fetched)[ref] for ref in dropped)})
    commands = [f"update {ref} {tip} {refs[ref]}\n" for ref, tip in moved.items()]
    commands += [f"delete {ref} {(refs | fetched)[ref]}\n" for ref in sorted(gone)]
    store.git.raw("update-ref", "-m", "gitmem: purge", "--stdin", stdin="".join(commands).encode())
    last_tip.forget(store)
    return Erased(traces, new, tuple(dropped), objects_are_gone=False)


def _full_history(store: Store) -> FullHistory:
    return FullHistory(store, store.refs(*OWN_REFS, FETCHED_REFS).values())


def _forget_locally(workspace: Workspace, traces: Traces, texts: list[str]) -> None:
    workspace.ledger.scrub(traces.is_in, traces.id)
    activity.scrub(workspace.folder, traces.is_in)
    workspace.vectors.forget([*map(digest, texts)])


def _purges_file(store: Store) -> Path:
    """Each line has a purged id, and the hashed ids of the commits that its purge replaced."""
    return store.git_dir / "gitmem" / "purges"


def _note_purge(store: Store, id: str, old_commits: Collection[str]) -> None:
    if old_commits:
        line = " ".join([id, *sorted(map(hashed_id, old_commits))])
        copies.write_lines(_purges_file(store), [*copies.lines_of(_purges_file(store)), line])


def _erase_from(store: Store, traces: Traces) -> None:
    """For a private store or a safe copy."""
    with store.writing():
        done = _move_refs(store, _full_history(store), traces, {}, None)
        _note_purge(store, traces.id, done.new_commits)
        _delete_objects(store, traces.id)


def _outside(workspace: Workspace, store: Store) -> list[Store]:
    """The words behind a user memory are in the private store of wherever they were said."""
    if store.name != "user":
        return copies.related_to(workspace.stores["private"])
    personal = Store("private", folders.personal_folder() / "gitmem" / "private.git")
    return [*filter(Store.tip, [*copies.every(), personal])]


def _erase_late(workspace: Workspace, store: Store, id: str) -> None:
    pasts = map(_full_history, filter(Store.tip, [store, *workspace.stores.values()]))
    traces = Traces(id, next(filter(None, (past.versions_of(id) for past in pasts)), ()))
    entry = workspace.catalog.get(id)
    _forget_locally(workspace, traces, [entry.text, entry.record.gist] if entry else [])
    _erase_from(store, traces)
    workspace.wipe_index()
    workspace.catch_up()


def share_purges(workspace: Workspace, copy: Store) -> None:
    """Erase from the private store and its safe copy what was purged from only one of them, so
    that joining them brings nothing back. Both must be locked."""
    both = (workspace.stores["private"], copy)
    purges = [*dict.fromkeys(line for one in both for line in copies.lines_of(_purges_file(one)))]
    for store in both if purges else ():
        tip, is_behind = store.tip(), False
        commits = set(map(hashed_id, store.git.text("rev-list", tip).split() if tip else ()))
        for id, *replaced in filter(None, map(str.split, purges)):
            # Each purge rewrote the result of the last, so the later ones apply too.
            if is_behind := is_behind or not commits.isdisjoint(replaced):
                _erase_late(workspace, store, id)
        copies.write_lines(_purges_file(store), purges)


def erase_locally(
    workspace: Workspace,
    store: Store,
    id: str,
    known: Mapping[str, str],
    commit_marker: CommitMarker | None = None,
) -> Erased:
    """Erase a memory from this clone. History goes last, as its text is needed to find the rest."""
    if store.is_waiting():
        raise StoreError(
            "some writes are waiting because gitmem/main is checked out",
            "commit in that checkout, and run this again",
        )
    private = workspace.stores["private"]
    with store.writing():
        past = _full_history(store)
        traces = Traces(id, past.versions_of(id))
        _refuse_if_checked_out(store, {REF: ""})
        entry = workspace.catalog.get(id)
        _forget_locally(workspace, traces, [entry.text, entry.record.gist] if entry else [])
        for other in _outside(workspace, store):
            _erase_from(other, traces)
        if store is not private and private.tip():
            _erase_from(private, traces)
        done = _move_refs(store, past, traces, known, commit_marker)
        if store is private:
            _note_purge(private, id, done.new_commits)
        workspace.wipe_index()
        return Erased(traces, done.new_commits, done.dropped, _delete_objects(store, id))
