"""Find the guards of every project that a command touches, and check staged code against them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from gitmem import channel
from gitmem.index.workspace import Workspace
from gitmem.recall.context import changes, guards, scopes
from gitmem.records.errors import GitmemError
from gitmem.records.record import Entry
from gitmem.store.checkout import Checkout, enclosing, has_memory, other_projects
from gitmem.team.check_rules import Violation
from gitmem.team.sync.run import find_teams_memory

# The hook script reads this file, so that it need not start Python when there are no guards.
_NO_GUARDS_FILE = "unguarded"


def _work_tree_of(checkout: Checkout, file: str) -> Path | None:
    """An agent may edit a file in another of this project's worktrees."""
    with suppress(OSError, ValueError):
        top = next((folder for folder in Path(file).parents if (folder / ".git").exists()), None)
        if top and channel.common_dir(str(top.resolve())) == str(checkout.common_dir):
            return top.resolve()
    return checkout.work_tree


@dataclass(frozen=True)
class Guarded:
    """One project's guards. `elsewhere` is its folder, if commands run here do not reach its
    memory."""

    workspace: Workspace
    entries: list[Entry]
    now: datetime
    elsewhere: Path | None = None

    def against(self, act: guards.Act) -> list[guards.Blocked]:
        """The paths of the act's changes are absolute."""
        checkout = self.workspace.checkout
        inside = {
            path: change
            for file, change in act.changes.items()
            if (path := scopes.relative(file, checkout.start, _work_tree_of(checkout, file)))
        }
        act, found = replace(act, changes=inside, ignores_case=checkout.ignores_case), []
        for entry in self.entries:
            broken = list(guards.against(entry.record, act))
            if broken and guards.is_in_force(self.workspace, entry, self.now):
                found += [replace(blocked, elsewhere=self.elsewhere) for blocked in broken]
        return found


@contextmanager
def guarded_projects(
    workspace: Workspace, now: datetime, folders: Iterable[Path] = ()
) -> Iterator[list[Guarded]]:
    """The guards of this project, then those of the projects around it and around `folders`."""
    found = [Guarded(workspace, guards.standing(workspace), now)]
    with ExitStack() as opened:
        for checkout in other_projects(workspace.checkout, folders):
            other = opened.enter_context(closing(Workspace(checkout, None)))
            with suppress(GitmemError, sqlite3.Error):  # the other projects' guards still apply
                if other.stores["project"].tip() is None:
                    find_teams_memory(other)
                other.catch_up()
                entries = [entry for entry in guards.standing(other) if entry.store != "user"]
                found.append(Guarded(other, entries, now, checkout.work_tree))
        yield [project for project in found if project.entries]


def note_if_enclosed(checkout: Checkout) -> None:
    """Make the hook script run gitmem if a project surrounds this one. It cannot see those
    guards."""
    if any(enclosing(checkout)):
        (checkout.common_dir / "gitmem" / _NO_GUARDS_FILE).unlink(missing_ok=True)


def note_whether_guarded(workspace: Workspace) -> None:
    """Tell the hook script whether there are any guards to check."""
    mark = workspace.folder / _NO_GUARDS_FILE
    with suppress(OSError):
        guarded = workspace.catalog.linking_to("", "guard")
        # Another project's sync may bring a followed guard at any time.
        has_others = workspace.copies or any(enclosing(workspace.checkout))
        if has_others or any(not e.record.guard_soft for e in guarded):
            mark.unlink(missing_ok=True)
        else:
            mark.write_text(workspace.catalog.commit_of("project") or "", encoding="ascii")


def staged_code(workspace: Workspace, now: datetime) -> tuple[Violation, ...]:
    """Check the staged code against the guards in force. A soft guard is only for agents."""
    here, project = workspace.checkout.nearest, workspace.stores["project"]
    if here.work_tree is None:
        return ()
    with suppress(GitmemError):  # a new clone may have no local memory branch yet
        if project.tip() is None and has_memory(workspace.checkout):
            find_teams_memory(workspace)
    if project.tip() is None:
        return ()
    workspace.catch_up()
    note_whether_guarded(workspace)
    with guarded_projects(workspace, now) as projects:
        if not projects:
            return ()
        # During `git commit -a`, git's index is a temporary file that only the environment names.
        staged = changes.uncommitted(replace(here.git, inherit_location=True), staged_only=True)
        act = guards.Act(changes={str(here.work_tree / path): one for path, one in staged.items()})
        return tuple(
            Violation(None, blocked.path, 1, blocked.problem, blocked.fix)
            for guarded in projects
            for blocked in guarded.against(act)
            if not blocked.record.guard_soft
        )
