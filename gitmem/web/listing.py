"""Queries over many memories: totals, the latest events, a page of the list, and search."""

import functools
import math
from dataclasses import dataclass

from gitmem.inbox.items import inbox
from gitmem.index.catalog import Catalog, json_field
from gitmem.index.corpus import Corpus
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall import search
from gitmem.recall.events import Event
from gitmem.recall.gate import Gate
from gitmem.recall.log import EventFilter, log
from gitmem.recall.search import Match
from gitmem.recall.why import is_meant_as_an_id
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_field, parse_store
from gitmem.records.record import Entry
from gitmem.records.text import caseless
from gitmem.store.checkout import Checkout
from gitmem.web.shown import ShownMemory, viewed

# An import may write thousands of files, and reading them all would take seconds.
_MOST_FILES = 20
_EVENTS = 30

_SERVED = 10
# Filters are applied after ranking, so rank more results when there are any.
_RANKED_FOR_FILTERS = 100
_MOST_WORDS = 12
_COLUMNS = {
    "kind": "kind = ?",
    "status": "status = ?",
    "store": "store = ?",
    "tier": f"{json_field('tier')} = ?",
    "topic": "id IN (SELECT origin FROM links WHERE relation = 'topic' AND caseless(target) = ?)",
}
_CONTAINS_WORD = f"(instr(caseless({json_field('text')}), ?) OR instr(id, ?) = 1)"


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
    counts = [row for index, _ in catalog.numbered() for row in index.counts()]
    return Summary(
        project=(checkout.work_tree or checkout.common_dir).name,
        actor=request.actor,
        memories=sum(count for store, _, _, count in counts if store != "reference"),
        to_review=len(inbox(request.workspace, request.now)),
        notices=tuple(request.workspace.notices()),
    )


@dataclass(frozen=True)
class Events:
    """One page of the log, newest first."""

    events: tuple[Event, ...]
    number: int
    has_older: bool


def latest(workspace: Workspace, wanted: EventFilter, number: int) -> Events:
    if number < 1:
        raise InvalidInput("a page's number must be 1 or more")
    found = log(workspace, wanted, _EVENTS + 1, (number - 1) * _EVENTS, _MOST_FILES)[::-1]
    return Events(tuple(found[:_EVENTS]), number, len(found) > _EVENTS)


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
    """What a recall would serve, best first, and what the gate would withhold, as far as they fit
    the filters. `filtered_out` counts the others that it would serve. `further` fit the filters,
    but rank too low to be served."""

    served: tuple[ShownMemory, ...]
    filtered_out: int
    further: tuple[ShownMemory, ...]
    withheld: tuple[ShownMemory, ...]
    notices: tuple[str, ...]


def _wanted(filters: Filters) -> dict[str, str]:
    return {
        name: caseless(parse_store(value) if name == "store" else parse_field(name, value))
        for name, value in vars(filters).items()
        if value and value.strip()
    }


def page(
    gate: Gate, checkout: Checkout | None, filters: Filters, containing: str, number: int, size: int
) -> Page:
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
    values = [*wanted.values(), *(caseless(word) for word in words for _ in range(2))]
    with catalog.steady():
        query = f"SELECT n + ? FROM documents WHERE {condition} ORDER BY created DESC, id"
        # Followed memories come after the project's own, and are in none of its stores.
        indexes = catalog.numbered()[::-1][: 1 if "store" in wanted else None]
        rows = [row for index, base in indexes for row in index.db.execute(query, [base, *values])]
        pages = max(math.ceil(len(rows) / size), 1)
        number = min(number, pages)
        entries = [catalog.by_number(n) for (n,) in rows[(number - 1) * size : number * size]]
        topics = sorted(catalog.targets("topic"), key=str.casefold)
    return Page(tuple(viewed(gate, entries, checkout)), len(rows), number, pages, tuple(topics))


def names_a_memory(catalog: Catalog, query: str) -> bool:
    """An id is not searched for, since memories that share its digits could outrank its own."""
    start = query.strip().lower()
    return is_meant_as_an_id(catalog, start) and any(
        catalog.everywhere(lambda index: index.select("id GLOB ?", f"{start}*"))
    )


def find(
    workspace: Workspace, corpus: Corpus, query: str, filters: Filters, gate: Gate
) -> SearchResults:
    """The first search is the agent's own. With filters, a second one looks further down."""
    wanted, query = _wanted(filters), search.parse_query(query)

    def passes(entry: Entry) -> bool:
        values = entry.to_json()
        return all(caseless(values.get(name, "")) == value for name, value in wanted.items())

    ask = functools.partial(search.recall, workspace, corpus, query, gate=gate)
    recalled = ask(k=_SERVED)
    wider = ask(k=_RANKED_FOR_FILTERS, kind=wanted.get("kind")) if wanted else recalled
    served = {match.id for match in recalled.results}
    further = [match for match in wider.results if match.id not in served and passes(match)]
    reasons = {one.id: one.reason for one in (*recalled.withheld, *wider.withheld)}
    withheld = [entry for entry in map(corpus.catalog.get, reasons) if entry and passes(entry)]
    return SearchResults(
        served=tuple(_ranked(match) for match in recalled.results if passes(match)),
        filtered_out=sum(not passes(match) for match in recalled.results),
        further=tuple(map(_ranked, further[:_SERVED])),
        withheld=tuple(
            ShownMemory(e.record, e.store, e.path, reasons[e.id]) for e in withheld[:_SERVED]
        ),
        notices=recalled.notices,
    )


def _ranked(match: Match) -> ShownMemory:
    return ShownMemory(match.record, match.store, match.path, None, match.warnings, match.explain)
