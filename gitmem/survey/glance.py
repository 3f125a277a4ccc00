"""What is cheap to know of the whole memory: its size, what waits, and what happened last."""

from dataclasses import dataclass, replace

from gitmem.audit.events import Event
from gitmem.audit.landings import events_in
from gitmem.caller import Caller
from gitmem.store import history
from gitmem.workspace import Workspace
from gitmem.write.proposing import waiting

# An import may write thousands of files, and reading them all would take seconds.
_MOST_FILES = 20


@dataclass(frozen=True)
class Glance:
    """`project` is the name of the repository's folder, and `actor` whoever is looking."""

    project: str
    actor: str
    memories: int
    to_review: int
    notices: tuple[str, ...]


def glance(workspace: Workspace, caller: Caller) -> Glance:
    catalog, checkout = workspace.catalog, workspace.checkout
    frictions = catalog.entries(kind="friction", status="open")
    return Glance(
        project=(checkout.work_tree or checkout.common_dir).name,
        actor=caller.actor,
        memories=sum(count for store, _, _, count in catalog.counts() if store != "reference"),
        to_review=len(list(waiting(workspace))) + len(frictions),
        notices=tuple(workspace.notices()),
    )


def latest(workspace: Workspace, limit: int) -> list[Event]:
    events: list[Event] = []
    for store in workspace.stores.values():
        if tip := store.tip():
            commits = history.commits(store.git, f"--max-count={limit}", tip)
            events += events_in(
                store, (replace(c, changes=c.changes[:_MOST_FILES]) for c in commits)
            )
    return sorted(events, key=lambda event: event.time)[::-1][:limit]
