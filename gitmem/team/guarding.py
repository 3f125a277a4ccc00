"""Hold a commit of code against the guards."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from gitmem.context import guards
from gitmem.team.judging import Violation
from gitmem.workspace import Workspace

# The hook script reads this, to save starting Python where there is nothing to enforce.
_UNGUARDED = "unguarded"


def note_whether_guarded(workspace: Workspace) -> None:
    mark = workspace.folder / _UNGUARDED
    with suppress(OSError):
        if workspace.catalog.linking_to("", "guard"):
            mark.unlink(missing_ok=True)
        else:
            mark.write_text(workspace.catalog.commit_of("project") or "", encoding="ascii")


def staged_code(workspace: Workspace, now: datetime) -> tuple[Violation, ...]:
    if workspace.stores["project"].tip() is None or workspace.checkout.work_tree is None:
        return ()
    workspace.catch_up()
    note_whether_guarded(workspace)
    if not (in_force := guards.in_force(workspace, now)):
        return ()
    # During `git commit -a` the index is a temporary file that only the environment names.
    git = replace(workspace.checkout.git, inherit_location=True)
    found = guards.against(in_force, "", guards.uncommitted(git, staged_only=True))
    return tuple(
        Violation(None, blocked.path, 1, blocked.problem, blocked.fix) for blocked in found
    )
