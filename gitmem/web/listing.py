"""Queries over many memories: totals, the latest events, a page of the list, and search."""

import math
from dataclasses import dataclass, replace

from gitmem.inbox.items import inbox
from gitmem.index.catalog import Catalog, json_field
from gitmem.index.corpus import Corpus
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall import search
from gitmem.recall.events import Event, events_in
from gitmem.recall.gate import Gate
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_field, parse_store
from gitmem.records.layout import LOOKS_LIKE_AN_ID
from gitmem.records.record import Entry
from gitmem.store import history
from gitmem.web.shown import ShownMemory, viewed

# An import may write thousands of files, and reading them all would take seconds.
_MOST_FILES = 20

_SERVED = 10
# Filters are applied after ranking, so rank more results when there are any.
_RANKED_FOR_FILTERS = 100
_MOST_WORDS = 12
_COLUMNS = {
    "kind": "kind = ?",
    "status": "status = ?",
    "store": "store = ?",
    "tier": f"{json_field('tier')} = ?",
    "topic": "id IN (SELECT origin FROM links WHERE relation = 'topic' AND target = ?)",
}
_CONTAINS_WORD = f"(instr(lower({json_field('text')}), lower(?)) OR instr(id, ?) = 1)"


@dataclass(frozen=True)
class Summary:
    """Shown on every page. `project` is the repository's folder name, and `actor` is the viewer."""

    project: str
    actor: str
    memories: int
    to_review: int
    notices: tuple[str, ...]


def summary(request: Request) -> Summary:
    catalog, checkout = request.catalog, request.checkout
    return Summary(
        project=(checkout.work_tree or checkout.common_dir).name,
        actor=request.actor,
        memories=sum(count for store, _, _, count in catalog.counts() if store != "reference"),
        to_review=len(inbox(request.workspace, request.now)),
        notices=tuple(request.workspace.notices()),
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


@dataclass(frozen=True)
class Filters:
    """A memory must have every value that is given."""

    kind: str | None = None
    tier: str | None = None
    status: str | None = None
    topic: str | None = None
    store: str | None = None


@dataclass(frozen=True)
class Page:
    """Newest first. `number` counts from 1, and `topics` lists every topic that can be a filter."""

    entries: tuple[ShownMemory, ...]
    total: int
    number: int
    pages: int
    topics: tuple[str, ...]


@dataclass(frozen=True)
class SearchResults:
    """What a recall would serve, best first, and what the gate would withhold."""

    served: tuple[ShownMemory, ...]
    withheld: tuple[ShownMemory, ...]
    notices: tuple[str, ...]


def _wanted(filters: Filters) -> dict[str, str]:
    return {
        name: parse_store(value) if name == "store" else parse_field(name, value)
        for name, value in vars(filters).items()
        if value and value.strip()
    }


def page(gate: Gate, filters: Filters, containing: str, number: int, size: int) -> Page:
    """A number past the end gives the last page, since the list may have shrunk."""
    if number < 1 or size < 1:
        raise InvalidInput("a page's number and size must be 1 or more")
    wanted, catalog = _wanted(filters), gate.catalog
    words = search.parse_query(containing).split()[:_MOST_WORDS] if containing.strip() else []
    condition = " AND ".join(
        [
            "store != 'reference'",
            *(_COLUMNS[name] for name in wanted),
            *[_CONTAINS_WORD] * len(words),
        ]
    )
    values = [*wanted.values(), *(word for word in words for _ in range(2))]
    with catalog.steady():
        query = f"SELECT n FROM documents WHERE {condition} ORDER BY created DESC, id"
        rows = catalog.db.execute(query, values).fetchall()
        pages = max(math.ceil(len(rows) / size), 1)
        number = min(number, pages)
        entries = [catalog.by_number(n) for (n,) in rows[(number - 1) * size : number * size]]
        topics = sorted(catalog.targets("topic"), key=str.casefold)
        return Page(tuple(viewed(gate, entries)), len(rows), number, pages, tuple(topics))


def names_a_memory(catalog: Catalog, query: str) -> bool:
    """An id is not searched for, since memories that share its digits could outrank its own."""
    start = query.strip()
    return bool(LOOKS_LIKE_AN_ID.fullmatch(start)) and any(catalog.select("id GLOB ?", f"{start}*"))


def find(
    workspace: Workspace, corpus: Corpus, query: str, filters: Filters, gate: Gate
) -> SearchResults:
    wanted, catalog = _wanted(filters), corpus.catalog

    def passes(entry: Entry) -> bool:
        return wanted.items() <= entry.to_json().items()

    places = _RANKED_FOR_FILTERS if wanted.keys() - {"kind"} else _SERVED
    query = search.parse_query(query)
    recalled = search.recall(workspace, corpus, query, k=places, kind=wanted.get("kind"), gate=gate)
    matches = [match for match in recalled.results if passes(match)][:_SERVED]
    reasons = {one.id: one.reason for one in recalled.withheld}
    withheld = [entry for entry in map(catalog.get, reasons) if entry and passes(entry)][:_SERVED]
    return SearchResults(
        tuple(
            replace(one, withheld=None, warnings=match.warnings, explain=match.explain)
            for one, match in zip(viewed(gate, matches), matches, strict=True)
        ),
        tuple(replace(one, withheld=reasons[one.id]) for one in viewed(gate, withheld)),
        recalled.notices,
    )
