"""For each page, get its template's values from the API."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple, cast

from gitmem.recall.log import EventFilter
from gitmem.records.dates import parse_time
from gitmem.records.fields import parse_count, parse_store
from gitmem.web import charts, review
from gitmem.web.api import PageMemory
from gitmem.web.listing import Filters
from gitmem.web.trends import Span

Query = Mapping[str, str]
View = Callable[[PageMemory, Query], dict[str, object]]

_MOST_ROWS = 50


class Folder(NamedTuple):
    """A folder in the tree. `tokens` is None for one that is listed only as a parent of others."""

    path: str
    name: str
    depth: int
    tokens: int | None


def folder_tree(tokens: Mapping[str, int]) -> list[Folder]:
    """A folder that only leads to one other shares its row, which keeps a deep tree narrow."""
    paths = {p for name in tokens for p in (PurePosixPath(name), *PurePosixPath(name).parents)}
    children = Counter(path.parent for path in paths if path.parts)
    rows = {path for path in paths if str(path) in tokens or children[path] > 1}
    tree = []
    for path in sorted(rows, key=lambda path: path.parts):
        above = [parent for parent in path.parents if parent in rows]
        name = path.relative_to(above[0]) if above else path
        tree.append(Folder(str(path), str(name), len(above), tokens.get(str(path))))
    return tree


def _browse(memory: PageMemory, asked: Query) -> dict[str, object]:
    filters = Filters(**{field.name: asked.get(field.name) for field in fields(Filters)})
    query, as_of, number = asked.get("q", ""), asked.get("as_of"), parse_count(asked.get("page", 1))
    page = memory.browse(filters, containing=query, as_of=as_of, page=number)
    found = memory.search(query, filters, as_of=as_of) if query and page.number == 1 else None
    return {"page": page, "found": found}


def _why(memory: PageMemory, asked: Query) -> dict[str, object]:
    as_of = asked.get("as_of")
    until = parse_time(as_of, end_of_day=True) if as_of else None
    if "q" not in asked:
        store = parse_store(asked["store"]) if "store" in asked else None
        wanted = EventFilter(asked.get("op"), asked.get("by"), store, until)
        return {"latest": memory.latest(wanted, parse_count(asked.get("page", 1))), "until": until}
    story = memory.why(asked["q"])
    return {"story": story, "subject": memory.memory_as_of(story.id, as_of), "until": until}


def _loads(memory: PageMemory, asked: Query) -> dict[str, object]:
    agent, trial, answer = asked.get("agent"), None, None
    start, is_tried = memory.inspect(agent=agent), bool(asked.keys() & {"prompt", "path", "when"})
    if is_tried or "about" in asked:
        trial, answer = memory.trial(
            paths=asked.get("path", ()),
            when=asked.get("when", ()),
            prompt=asked.get("prompt"),
            agent=agent,
            about=asked.get("about"),
        )
    dead = list(islice(start.dead_globs.items(), _MOST_ROWS))
    return {
        "start": start,
        "trial": trial if is_tried else None,
        "answer": answer,
        "tree": folder_tree(start.folders),
        "dead": dead,
        "texts": memory.texts([id for _, ids in dead for id in ids[:_MOST_ROWS]]),
        "most_rows": _MOST_ROWS,
    }


def _learning(memory: PageMemory, asked: Query) -> dict[str, object]:
    span = cast(Span, asked.get("by", "week"))
    periods, days = memory.trends(span), memory.journal_days()
    evaluated, calibration = memory.eval(dry_run=True), memory.calibration()
    return {
        "span": span,
        "outcomes": charts.of_outcomes(periods, span),
        "mistakes": charts.of_mistakes(periods, span),
        "tiers": charts.of_tiers(periods, span),
        "evaluated": evaluated,
        "evals": charts.of_evals(evaluated.trend),
        "calibration": calibration,
        "days": days,
        "journal": memory.journal(asked.get("day")) if days or "day" in asked else None,
    }


PAGES: dict[str, tuple[str, View]] = {
    "/": ("review", review.view),
    "/browse": ("browse", _browse),
    "/why": ("why", _why),
    "/loads": ("loads", _loads),
    "/learning": ("learning", _learning),
}
