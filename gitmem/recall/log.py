"""The log of all memories: the newest events, narrowed and in pages."""

from dataclasses import dataclass, replace
from datetime import datetime

from gitmem.index.workspace import Workspace
from gitmem.recall import private_words
from gitmem.recall.events import Event, events_in, is_one_event
from gitmem.recall.why import merged, with_private_reasons
from gitmem.records.errors import InvalidInput
from gitmem.records.text import caseless
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.store import Store

# git takes no larger count.
_MOST_COMMITS = 2**31 - 1
_WIDENING = 8


@dataclass(frozen=True)
class EventFilter:
    """An event must fit all that is given. `actor` may be any part of a name."""

    op: str | None = None
    actor: str | None = None
    store: str | None = None
    until: datetime | None = None

    def fits(self, op: str, actor: str, time: datetime) -> bool:
        return (
            caseless(self.op or op).strip() == caseless(op)
            and caseless(self.actor or "").strip() in caseless(actor)
            and time <= (self.until or time)
        )

    def may_fit(self, commit: Commit) -> bool:
        """Judged by its message, which saves reading its files."""
        return not is_one_event(commit) or self.fits(
            commit.message.trailers["Op"], commit.actor, commit.time
        )


def _abridged(commit: Commit, most_files: int | None) -> Commit:
    """An outcome stays whole, since its summary counts its memories."""
    is_whole = "Outcome" in commit.message.trailers
    return commit if is_whole else replace(commit, changes=commit.changes[:most_files])


def _newest(
    workspace: Workspace, store: Store, wanted: EventFilter, count: int, most_files: int | None
) -> list[Event]:
    """At least `count` events, if there are so many. It looks further back until it has them."""
    public = ("--invert-grep", f"--grep=^Gitmem-Op: {private_words.OP}$")
    tip, window = store.tip(), count
    while tip:
        most = f"--max-count={min(window, _MOST_COMMITS)}"
        commits = list(history.commits(store.git, *public, most, tip))
        read = (_abridged(commit, most_files) for commit in commits if wanted.may_fit(commit))
        listed = {commit.oid for commit in commits}
        events = events_in(store, with_private_reasons(workspace, read), listed=listed)
        events = [event for event in events if wanted.fits(event.op, event.actor, event.time)]
        if len(events) >= count or len(commits) < window:
            return events
        window *= _WIDENING
    return []


def log(
    workspace: Workspace,
    wanted: EventFilter,
    limit: int | None,
    skip: int = 0,
    most_files: int | None = None,
) -> list[Event]:
    """The `limit` events before the newest `skip`, oldest first."""
    if limit is not None and limit < 1:
        raise InvalidInput("the limit must be 1 or more")
    if skip < 0:
        raise InvalidInput("the number to skip must be 0 or more")
    count = limit + skip if limit else _MOST_COMMITS
    stores = (s for s in workspace.stores.values() if wanted.store in (None, s.name))
    events = merged(_newest(workspace, store, wanted, count, most_files) for store in stores)
    return events[-count : -skip or None]
