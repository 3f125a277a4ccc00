"""Bring back a branch that was deleted or rewound, or accept its loss."""

from collections.abc import Iterator

from gitmem.caller import Caller
from gitmem.errors import Refused
from gitmem.store import last_tip
from gitmem.store.store import BRANCH, Store
from gitmem.workspace import Workspace
from gitmem.write.building import join


def deleted_branches(workspace: Workspace) -> Iterator[str]:
    """Says what it restored."""
    for store in workspace.stores.values():
        if (tip := last_tip.of_deleted_branch(store)) and store.recreate(tip):
            yield f"{BRANCH} of the {store.name} store was deleted, and is restored at {tip[:10]}"


def _merge_back(workspace: Workspace, caller: Caller, store: Store, old: str) -> None:
    title = "Restore the commits that a rewind dropped"
    store.advance(lambda tip: tip and join(workspace, caller, store, tip, old, title)[0], "restore")


def dropped_commits(workspace: Workspace, caller: Caller) -> Iterator[str]:
    """A rewind may be meant, as to drop a secret, so only a person takes it back."""
    if not caller.is_person:
        raise Refused("only a person can take back a rewind; ask the user to run this")
    workspace.catch_up()
    for store in workspace.stores.values():
        for old in last_tip.dropped(store):
            _merge_back(workspace, caller, store, old)
            yield f"{BRANCH} of the {store.name} store holds {old[:10]} again"


def let_go(workspace: Workspace, caller: Caller) -> None:
    if not caller.is_person:
        raise Refused("only a person can give up lost commits; ask the user to run this")
    for store in workspace.stores.values():
        if store.git_dir.is_dir():
            last_tip.forget(store)
