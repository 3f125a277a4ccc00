"""Rid this clone of a memory: its refs, its private store, its ledger, its index and its
objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gitmem.errors import Refused, StoreError
from gitmem.index.vectors import digest
from gitmem.ledger import activity
from gitmem.purge import shredding
from gitmem.purge.rewriting import Past, rewritten
from gitmem.purge.traces import Traces
from gitmem.store import checked_out, history, last_tip
from gitmem.store.store import REF, Store
from gitmem.workspace import Workspace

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
        if folder := ref.startswith("refs/heads/") and checked_out.work_tree_on(store.git_dir, ref):
            raise Refused(
                f"a purge rewrites {ref.removeprefix('refs/heads/')}, which is checked out in "
                f"{folder}; "
                "commit there, remove that checkout, and run this again"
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
    shredding.doom(store, {*new, *((refs | fetched)[ref] for ref in dropped)})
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
            "writes wait for a checkout of gitmem/main; commit there, and run this again"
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
                shredding.shred(private, id)
        done = _move_refs(store, past, traces, known, seal)
        workspace.wipe_index()
        return Cleansed(traces, done.new_commits, done.dropped, shredding.shred(store, id))
