"""The history of one memory and its supersede chain."""

import heapq
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from gitmem.index.catalog import Catalog, json_field
from gitmem.index.workspace import Workspace
from gitmem.recall import private_words
from gitmem.recall.events import Event, events_in
from gitmem.recall.search import best_match
from gitmem.records.errors import NotFound
from gitmem.records.layout import LOOKS_LIKE_AN_ID
from gitmem.records.record import Entry
from gitmem.records.result import JsonResult
from gitmem.records.text import one_line
from gitmem.store import history
from gitmem.store.history import Commit

# A command line has a length limit, above all on Windows.
_COMMITS_PER_CALL = 400
_ID_LENGTH = 10


@dataclass(frozen=True)
class Story(JsonResult):
    """`chain` is the memory with all that it replaced or was replaced by, oldest first."""

    id: str
    chain: tuple[Entry, ...]
    events: tuple[Event, ...]


def id_in_history(workspace: Workspace, prefix: str) -> str:
    """History also knows a memory whose file was deleted or broken by hand."""
    for store in workspace.stores.values():
        workspace.timeline.catch_up(store)
    past = workspace.timeline.ids_starting(prefix)
    return past[0] if len(past) == 1 else workspace.catalog.find(prefix).id


def is_meant_as_an_id(catalog: Catalog, asked: str) -> bool:
    """A port or a year looks like the start of an id. It is a word if some memory says it."""
    if not LOOKS_LIKE_AN_ID.fullmatch(asked := asked.lower()):
        return False
    if len(asked) >= _ID_LENGTH:
        return True
    says = f"store != 'reference' AND instr(lower({json_field('text')}), ?)"
    word = re.compile(rf"\b{asked}\b", re.IGNORECASE)
    return not any(word.search(entry.text) for entry in catalog.select(says, asked))


def identify(workspace: Workspace, asked: str, today: date) -> str:
    """The id of the memory that is named by an id, or by words."""
    if entry := workspace.catalog.get(asked):
        return entry.id
    if is_meant_as_an_id(workspace.catalog, asked):
        return id_in_history(workspace, asked.lower())
    if entry := best_match(workspace, asked, today):
        return entry.id
    raise NotFound(f"no memory is about {one_line(asked)!r}", "try other words, or give an id")


def _chain(catalog: Catalog, id: str) -> list[Entry]:
    """Walk the supersede links both ways. What was replaced comes before its replacement."""
    found: dict[str, Entry] = {}
    pending = [id]
    while pending:
        if (id := pending.pop()) not in found and (entry := catalog.get(id)):
            found[id] = entry
            pending += entry.record.supersedes
            pending += [newer.id for newer in catalog.linking_to(id, "supersedes")]
    ordered: list[Entry] = []
    while found:
        ready = [e for e in found.values() if found.keys().isdisjoint(e.record.supersedes)]
        oldest = min(ready or found.values(), key=lambda entry: (entry.record.created, entry.id))
        ordered.append(found.pop(oldest.id))
    return ordered


def merged(by_store: Iterable[list[Event]]) -> list[Event]:
    """Interleave by time, but keep each store's own order, since clocks can be wrong."""
    return list(heapq.merge(*by_store, key=lambda event: event.time))


def with_private_reasons(workspace: Workspace, commits: Iterable[Commit]) -> Iterator[Commit]:
    """Put back the reasons that were kept out of the shared commits."""
    private = workspace.stores["private"]
    return (private_words.with_private_reason(private, commit) for commit in commits)


def events_of(workspace: Workspace, ids: set[str]) -> list[Event]:
    """All that happened to these memories, oldest first."""
    by_store = []
    for store in workspace.stores.values() if ids else ():
        workspace.timeline.catch_up(store)
        oids = workspace.timeline.commits_of(ids, store.name)
        commits = {
            commit.oid: commit
            for at in range(0, len(oids), _COMMITS_PER_CALL)
            for commit in history.commits(
                store.git, "--no-walk", *oids[at : at + _COMMITS_PER_CALL]
            )
        }
        by_store.append(
            events_in(store, with_private_reasons(workspace, map(commits.__getitem__, oids)), ids)
        )
    return merged(by_store)


def _followed_events(workspace: Workspace, chain: Iterable[Entry]) -> Iterator[list[Event]]:
    """Their history is in the copy of the repository that they come from."""
    for copy in workspace.copies.values():
        own = [entry for entry in chain if entry.record.followed_from == copy.origin]
        if own and (tip := copy.store.tip()):
            paths = [entry.path for entry in own]
            commits = history.commits(copy.store.git, "--full-history", tip, "--", *paths)
            yield events_in(copy.store, commits, {entry.id for entry in own})


def why(workspace: Workspace, asked: str, today: date) -> Story:
    id = identify(workspace, asked, today)
    private = workspace.stores["private"]
    chain = [private_words.with_quote(private, entry) for entry in _chain(workspace.catalog, id)]
    events = events_of(workspace, {id, *(entry.id for entry in chain)})
    return Story(id, tuple(chain), tuple(merged([events, *_followed_events(workspace, chain)])))
