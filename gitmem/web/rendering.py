"""The templates, and the few helpers that they use."""

import json
from collections.abc import Mapping
from datetime import date, datetime
from typing import get_args
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.responses import HTMLResponse

from gitmem.agents.profiles import AGENTS
from gitmem.inbox import choices
from gitmem.inbox.matter import checksum_of
from gitmem.recall.shell.moments import MOMENTS
from gitmem.records.actor import actor_name, is_person
from gitmem.records.own_fields import own_fields
from gitmem.records.record import STANDING, Kind, Status, StoreName, Tier
from gitmem.records.text import count, excerpt, one_line
from gitmem.web import markup
from gitmem.web.markup import word_diff


def _spelled_out(value: object) -> object:
    is_plain = isinstance(value, str) and not isinstance(value, Markup)
    return markup.visible(str(value)) if is_plain else value


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _moment(moment: datetime) -> str:
    return f"{_day(moment)}, {moment:%H:%M} UTC"


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_value, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _link(path: str, asked: Mapping[str, object], /, **changes: object) -> str:
    query = urlencode({name: value for name, value in {**asked, **changes}.items() if value})
    return f"{path}?{query}" if query else path


@pass_context
def _dated(context: Context, path: str, **query: object) -> str:
    """A link that stays at the date that is being looked at. A macro knows that date only if it was
    imported `with context`."""
    return _link(path, query, as_of=context.get("asked", {}).get("as_of"))


@pass_context
def _with_links(context: Context, text: str) -> Markup:
    return markup.with_links(text, lambda id: _dated(context, "/why", q=id))


_TEMPLATES = Environment(
    loader=PackageLoader("gitmem.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_spelled_out,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "with_code": markup.with_code,
    "with_links": _with_links,
    "one_line": one_line,
    "excerpt": excerpt,
    "own_fields": own_fields,
    "name": actor_name,
    "day": _day,
    "moment": _moment,
    "count_of": count,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "sentence": lambda text: text[:1].upper() + text[1:],
    "value": _value,
}
_TEMPLATES.tests |= {"person": is_person, "with_code_block": markup.has_code_block}
_TEMPLATES.globals |= {
    "link": _link,
    "dated": _dated,
    "AGENTS": AGENTS,
    "word_diff": word_diff,
    "checksum_of": checksum_of,
    "choices_for": choices.of_memory,
    "UNDO": choices.UNDO,
    "STANDING": STANDING,
    "MOMENTS": MOMENTS,
    "CHOICES": {
        "kind": get_args(Kind),
        "tier": get_args(Tier),
        "status": get_args(Status),
        "store": get_args(StoreName),
    },
}


def fragment(template: str, values: Mapping[str, object]) -> str:
    return _TEMPLATES.get_template(template).render(values)


def render(template: str, values: Mapping[str, object], status: int = 200) -> HTMLResponse:
    return HTMLResponse(fragment(template, values), status)
