"""For each page, get its template's values from the API."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple, cast

from gitmem.records.fields import parse_count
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
    paths = {p for name in tokens for p in (PurePosixPath(name), *PurePosixPath(name).parents)}
    return [
        Folder(str(path), path.name or ".", len(path.parts), tokens.get(str(path)))
        for path in sorted(paths, key=lambda path: path.parts)
    ]


def _browse(memory: PageMemory, asked: Query) -> dict[str, object]:
    filters = Filters(**{field.name: asked.get(field.name) for field in fields(Filters)})
    query, as_of, number = asked.get("q", ""), asked.get("as_of"), parse_count(asked.get("page", 1))
    page = memory.browse(filters, containing=query, as_of=as_of, page=number)
    found = memory.search(query, filters, as_of=as_of) if query and page.number == 1 else None
    return {"page": page, "found": found}


def _why(memory: PageMemory, asked: Query) -> dict[str, object]:
    if "q" not in asked:
        return {"latest": memory.latest()}
    story = memory.why(asked["q"])
    # The history may have a memory whose file was deleted by hand.
    is_present = any(entry.id == story.id for entry in story.chain)
    return {"story": story, "subject": memory.shown_memory(story.id) if is_present else None}


def _loads(memory: PageMemory, asked: Query) -> dict[str, object]:
    start, trial = memory.inspect(), None
    if asked.keys() & {"prompt", "path", "when"}:
        paths, when = asked.get("path", ()), asked.get("when", ())
        trial = memory.trial(paths=paths, when=when, prompt=asked.get("prompt"))
    dead = islice(start.dead_scopes.items(), _MOST_ROWS)
    return {
        "start": start,
        "trial": trial,
        "tree": folder_tree(start.folders),
        "dead": [(memory.shown_memory(id), globs) for id, globs in dead],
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
