"""What each page asks of the API, for its template."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import islice
from typing import cast

from gitmem.api.browsing import Browsing
from gitmem.model.fields import parse_count
from gitmem.survey.listing import Filters
from gitmem.survey.trends import Span
from gitmem.web import plots
from gitmem.web.folders import folder_tree

Asked = Mapping[str, str]
View = Callable[[Browsing, Asked], dict[str, object]]

_MOST_ROWS = 50


def _review(memory: Browsing, asked: Asked) -> dict[str, object]:
    return {"agenda": memory.agenda()}


def _browse(memory: Browsing, asked: Asked) -> dict[str, object]:
    filters = Filters(**{field.name: asked.get(field.name) for field in fields(Filters)})
    query, as_of, number = asked.get("q", ""), asked.get("as_of"), parse_count(asked.get("page", 1))
    page = memory.browse(filters, containing=query, as_of=as_of, page=number)
    found = memory.search(query, filters, as_of=as_of) if query and page.number == 1 else None
    return {"page": page, "found": found}


def _why(memory: Browsing, asked: Asked) -> dict[str, object]:
    if "q" not in asked:
        return {"latest": memory.latest()}
    story = memory.why(asked["q"])
    # History also tells of a memory whose file was deleted by hand.
    is_present = any(entry.id == story.id for entry in story.chain)
    return {"story": story, "subject": memory.look(story.id) if is_present else None}


def _loads(memory: Browsing, asked: Asked) -> dict[str, object]:
    start, trial = memory.inspect(), None
    if asked.keys() & {"prompt", "path", "when"}:
        paths, when = asked.get("path", ()), asked.get("when", ())
        trial = memory.trial(paths=paths, when=when, prompt=asked.get("prompt"))
    dead = islice(start.dead_scopes.items(), _MOST_ROWS)
    return {
        "start": start,
        "trial": trial,
        "tree": folder_tree(start.folders),
        "dead": [(memory.look(id), globs) for id, globs in dead],
        "most_rows": _MOST_ROWS,
    }


def _learning(memory: Browsing, asked: Asked) -> dict[str, object]:
    span = cast(Span, asked.get("by", "week"))
    periods, days = memory.trends(span), memory.journal_days()
    evaluated, calibration = memory.eval(dry_run=True), memory.calibration()
    return {
        "span": span,
        "outcomes": plots.of_outcomes(periods, span),
        "mistakes": plots.of_mistakes(periods, span),
        "tiers": plots.of_tiers(periods, span),
        "evaluated": evaluated,
        "evals": plots.of_evals(evaluated.trend),
        "calibration": calibration,
        "days": days,
        "journal": memory.journal(asked.get("day")) if days or "day" in asked else None,
    }


PAGES: dict[str, tuple[str, View]] = {
    "/": ("review", _review),
    "/browse": ("browse", _browse),
    "/why": ("why", _why),
    "/loads": ("loads", _loads),
    "/learning": ("learning", _learning),
}
