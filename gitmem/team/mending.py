"""Let an agent take back its own unlawful commit, which the rules for a write would bar."""

from collections.abc import Callable

from gitmem.caller import Caller
from gitmem.model.actor import is_person
from gitmem.model.audit import Act
from gitmem.store.history import Commit
from gitmem.store.store import Store
from gitmem.team.check import Checker
from gitmem.workspace import Workspace
from gitmem.write.building import build_commit
from gitmem.write.commit import Written


def mend(
    workspace: Workspace,
    caller: Caller,
    store: Store,
    commit: Commit,
    plan: Callable[[], Act | None],
) -> Written | None:
    """Commit the undo that `plan` gives, if the check finds that it ends a fault and adds none."""
    if caller.is_person or is_person(commit.actor) or "Op" in commit.message.trailers:
        return None
    written = None

    def build(tip: str | None) -> str | None:
        nonlocal written
        written = None
        workspace.catch_up()
        before = Checker(store).check(tip or "", commit.parents).open
        if not any(fault.origin == commit.oid for fault in before.values()) or not (act := plan()):
            return None
        undo = build_commit(workspace, caller, store, [tip or ""], act)
        after = Checker(store).check(undo, commit.parents).open
        if not after.keys() < before.keys():
            return None
        written = Written(act, undo)
        return undo

    store.advance(build, "write")
    return written
