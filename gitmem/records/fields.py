"""Parse and check the fields that people, files and programs give, and build records from them.

Patterns have limits on their length and number. A field over a limit is refused, because a guard
that silently matches nothing is worse than no guard.
"""

import difflib
import functools
import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any, cast, get_args

from gitmem.records.actor import is_person, parse_actor, person
from gitmem.records.dates import parse_date, parse_time
from gitmem.records.errors import InvalidInput
from gitmem.records.frontmatter import MAX_DEPTH
from gitmem.records.guard import compiled
from gitmem.records.record import (
    COUNTS,
    DETAIL_FIELDS,
    STANDING,
    STARTING_TRUST,
    GuardedMoment,
    Kind,
    Record,
    Source,
    Stance,
    Status,
    StoreName,
    Tier,
)
from gitmem.records.text import one_line, tidy

LONGEST_PATTERN = 500
MOST_PATTERNS = 256
# Web frameworks use folder names such as `[id]`, `[...slug]` and `[[...slug]]`. These are matched
# as names, and not as a glob's choice of one character.
BRACKETED_NAME = re.compile(r"\[\[?[\w.=+-]{2,}\]\]?")

_TOO_MANY = f"it has over {MOST_PATTERNS} patterns", "use fewer, wider ones"

MAX_TEXT = 100_000
MAX_FIELD = 20_000

# Keys that gitmem's JSON puts beside a record's fields.
OUTPUT_KEYS = frozenset(
    {"text", "path", "store", "score", "warnings", "explain", "rewordings", "group_size"}
)

DATE_FIELDS = frozenset({"created", "failed", "expires", "refresh", "used", "last_shown"})

_STRATEGIC_KINDS = ("rule", "decision", "regression", "skill", "prediction")
_FIRST_STATUS: dict[str, Status] = {"decision": "decided", "friction": "open", "prediction": "open"}
_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z_.-]{0,63}")
_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}

_OFTEN_MISSPELT = ("status", "expires")
_AFFECT_SERVING = (*_OFTEN_MISSPELT, "kind", "tier", "pinned", "paths", "when", "topic")
_REQUIRED = ("id", "status", "kind", "tier", "source", "author", "trust", "created")


def checked_command(pattern: str) -> str:
    if len(pattern) > LONGEST_PATTERN:
        raise InvalidInput(
            f"{one_line(pattern, 40)!r} is over {LONGEST_PATTERN} characters", "shorten it"
        )
    return pattern


def checked_commands(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if len(patterns) > MOST_PATTERNS:
        raise InvalidInput(*_TOO_MANY)
    return tuple(map(checked_command, patterns))


def _count_expansions(glob: str) -> int:
    if "{" not in glob:
        return 1
    # Imported here because few memories use braces.
    import bracex

    try:
        return len(
            bracex.expand(re.sub(r"\[[{},]\]", "", glob.replace("\\", "/")), limit=MOST_PATTERNS)
        )
    except (bracex.ExpansionLimitException, RecursionError, OverflowError):
        return MOST_PATTERNS + 1


def checked_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    """Raise if the globs are too many or too long. Each choice in braces counts as one glob."""
    if sum(map(_count_expansions, checked_commands(globs))) > MOST_PATTERNS:
        raise InvalidInput(*_TOO_MANY)
    return globs


def literal_glob(path: str) -> str:
    """Return a glob that matches only this path. A name such as `[id]` needs no escaping."""
    names = (
        name if BRACKETED_NAME.fullmatch(name) else re.sub(r"[*?\[{},]", r"[\g<0>]", name)
        for name in path.split("/")
    )
    return ("./" if path.startswith("!") else "") + "/".join(names)


def _text(value: object) -> str:
    # This is far quicker than the test for a mapping.
    if type(value) is str:
        return tidy(value)
    if isinstance(value, list | tuple | Mapping):
        raise InvalidInput("it must be one piece of text, not a list or a mapping")
    return tidy(json.dumps(value) if isinstance(value, bool) else str(value))


def _id(value: object) -> str:
    if not _ID.fullmatch(text := _text(value)):
        raise InvalidInput(f"{one_line(text)!r} is not an id", "use letters, digits, '-', '_', '.'")
    return text


def choice(literal: object) -> Callable[[object], str]:
    """Return a parser that accepts the values of a `Literal` type."""
    choices = get_args(literal)

    def parse(value: object) -> str:
        if (text := _text(value).lower()) in choices:
            return text
        close = difflib.get_close_matches(text, choices, n=1)
        fix = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(choices)}"
        raise InvalidInput(f"{one_line(text)!r} is not known", fix)

    return parse


def parse_store(value: object) -> StoreName:
    return cast(StoreName, choice(StoreName)(value))


def parse_flag(value: object) -> bool:
    if (text := _text(value).lower()) not in _FLAGS:
        raise InvalidInput(f"{one_line(text)!r} is neither true nor false")
    return _FLAGS[text]


def _trust(value: object) -> float:
    text = _text(value)
    if not re.fullmatch(r"[01]?[.,]\d+|[01]", text) or float(text.replace(",", ".")) > 1:
        raise InvalidInput(f"{one_line(text)!r} is not a number from 0 to 1")
    return round(float(text.replace(",", ".")), 3)


def parse_count(value: object) -> int:
    if not (match := re.fullmatch(r"(\d{1,12})(\.0+)?", text := _text(value))):
        raise InvalidInput(f"{one_line(text)!r} is not a whole number, zero or more")
    return int(match[1])


def _author(value: object) -> str:
    text = _text(value)
    return parse_actor(text) if text.lower().startswith(("human:", "agent:")) else person(text)


def _items(value: object) -> tuple[str, ...]:
    items = map(_text, value if isinstance(value, list | tuple) else [value])
    return tuple(dict.fromkeys(item for item in items if item))


def parse_globs(value: object) -> tuple[str, ...]:
    """Parse a list or a comma-separated string. A comma in braces, or `[,]`, does not split it."""
    parts = (re.findall(r"(?:\[[{},]\]|\{[^{}]*\}|[^,])+", item) for item in _items(value))
    return _items([glob for globs in parts for glob in globs])


def _paths(value: object) -> tuple[str, ...]:
    return checked_globs(parse_globs(value))


def _commands(value: object) -> str:
    """Several commands are kept one to a line."""
    return checked_command("\n".join(_items(value)))


def _pattern(value: object) -> str:
    pattern = checked_command(_text(value))
    if compiled(pattern).search(""):
        raise InvalidInput(f"{one_line(pattern)!r} matches any text", "name what is not wanted")
    return pattern


def _moments(value: object) -> tuple[str, ...]:
    return checked_commands(_items(value))


def parse_ids(value: object) -> tuple[str, ...]:
    return tuple(map(_id, parse_globs(value)))


def _json(value: object, depth: int = 0) -> object:
    if depth >= MAX_DEPTH:
        raise InvalidInput(f"it nests deeper than {MAX_DEPTH} levels")
    if isinstance(value, Mapping):
        return {_key(key): _json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json(item, depth + 1) for item in value]
    if value is None or isinstance(value, int) or (type(value) is float and math.isfinite(value)):
        return value
    return _text(value)


def _key(key: object) -> str:
    if key in _PARSERS:
        return str(key)
    if not (text := _text(key)) or len(text) > 100 or not text.isprintable():
        raise InvalidInput(f"{one_line(text)!r} cannot name a field", "use one short line")
    return text


_PARSERS: dict[str, Callable[[object], object]] = {
    "id": _id,
    **dict.fromkeys(("status", "was"), choice(Status)),
    "kind": choice(Kind),
    "tier": choice(Tier),
    "source": choice(Source),
    "stance": choice(Stance),
    **dict.fromkeys(("pinned", "decays", "guard_soft"), parse_flag),
    **dict.fromkeys(("author", "decided_by"), _author),
    "trust": _trust,
    **dict.fromkeys(("created", "failed"), parse_time),
    **dict.fromkeys(("supersedes", "similar", "distinct", "about", "suspends"), parse_ids),
    **dict.fromkeys(("paths", "guard_paths"), _paths),
    **dict.fromkeys(("guard_command", "guard_run"), _commands),
    "guard_added": _pattern,
    "guard_before": choice(GuardedMoment),
    "told_to": _text,
    "lapsed": _text,
    "guard_lines": parse_count,
    **dict.fromkeys(("topic", "thread", "ref", "branch", "check", "failure", "reviewed"), _text),
    "when": _moments,
    **dict.fromkeys(("cites", "work"), _items),
    **dict.fromkeys(("expires", "refresh", "used", "last_shown"), parse_date),
    **dict.fromkeys((*COUNTS, "position", "own_from", "quarantines", "failed_checks"), parse_count),
}
_DECLARED = frozenset({*_PARSERS, *DETAIL_FIELDS})


def _has_conflict_markers(text: str) -> bool:
    """Markers inside a code fence do not count, because there they are an example."""
    if "<" not in text:
        return False
    prose = "".join(re.split(r"(?m)^ *(?:```|~~~)", text)[::2])
    return all(re.search(rf"(?m)^{mark}{{7}}( |$)", prose) for mark in "<>")


def parse_text(value: object) -> str:
    if not isinstance(value, str) or not (text := tidy(value)):
        raise InvalidInput("the text is empty", "say what to remember")
    if len(text) > MAX_TEXT:
        raise InvalidInput(f"the text is over {MAX_TEXT:,} characters", "split it up or import it")
    if _has_conflict_markers(text):
        raise InvalidInput(
            "the text contains merge conflict markers", "keep one side and remove them"
        )
    return text


def parse_field(name: str, value: object, *, today: date | None = None) -> Any:
    """Return one field's value in its proper type, or None if it is blank."""
    if value is None or (name in _PARSERS and isinstance(value, str) and not value.strip()):
        return None
    try:
        if name in ("expires", "refresh"):
            return parse_date(value, today=today)
        parsed = _PARSERS.get(name, _json)(value)
        if len(str(parsed)) > MAX_FIELD:
            raise InvalidInput(f"it is over {MAX_FIELD:,} characters")
        return parsed
    except InvalidInput as error:
        raise error.within(f"{name}: ", field=name) from None


def field_name(key: str) -> str:
    """`Status` and `guard-paths` name the fields `status` and `guard_paths`."""
    spelt = re.sub(r"[\s-]+", "_", str(key).strip().casefold())
    return spelt if spelt in _PARSERS else key


@functools.lru_cache(maxsize=256)
def _nearest_field(key: str) -> str:
    if (name := field_name(key)) in _PARSERS:
        return name
    near = difflib.get_close_matches(key.casefold(), _OFTEN_MISSPELT, n=1, cutoff=0.7)
    return near[0] if near else name


def _intended_field(key: str, value: object, candidates: Collection[str]) -> str | None:
    """Return the field that an unknown key was probably meant to be, if its value fits."""
    if (name := _nearest_field(key)) in candidates:
        with suppress(InvalidInput):
            return name if parse_field(name, value) else None
    return None


def respelt_keys(raw: Mapping[str, object]) -> dict[str, str]:
    """Map each misspelt key of a file, such as `Status`, to the field that it means.

    A file with all the required fields was written by gitmem, so such a key may be a custom field.
    There it counts only if it would stop the memory from being served.
    """
    is_complete = all(map(raw.__contains__, _REQUIRED))
    respelt = {}
    for key, value in raw.items():
        if key in _PARSERS:
            continue
        name = _intended_field(key, value, _OFTEN_MISSPELT if is_complete else _AFFECT_SERVING)
        ends_it = name == "status" and parse_field("status", value) not in STANDING
        if name and (name not in raw or (ends_it and raw.get("status") in STANDING)):
            respelt[key] = name
    return respelt


# Most memories have the same few values in these fields, so each is parsed once.
_RECURRING = frozenset({"status", "kind", "tier", "source", "author", "trust", "position", *COUNTS})
_parse_recurring = functools.lru_cache(maxsize=512, typed=True)(parse_field)


def parse_fields(raw: Mapping[str, object], *, today: date | None = None) -> dict[str, Any]:
    """Convert every field to its proper type. Blank ones are dropped, and unknown ones kept."""
    values = {
        name if name in _DECLARED else _key(name): _parse_recurring(name, value)
        if name in _RECURRING and type(value) in (str, int, float)
        else parse_field(name, value, today=today)
        for name, value in raw.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def build_record(
    text: object, raw: Mapping[str, object], *, id: str, author: str, created: datetime
) -> Record:
    """Build a record from `raw`. Missing fields come from the keywords and the kind's defaults."""
    return with_defaults(text, parse_fields(raw), id=id, author=author, created=created)


def with_defaults(
    text: object, parsed: Mapping[str, Any], *, id: str, author: str, created: datetime
) -> Record:
    """As `build_record`, for fields that `parse_fields` has returned."""
    values = {"id": id, "author": author, "created": created, "kind": "fact", **parsed}
    kind = values["kind"]
    values.setdefault("status", _FIRST_STATUS.get(kind, "active"))
    values.setdefault("tier", "strategic" if kind in _STRATEGIC_KINDS else "operational")
    values.setdefault("source", "direct" if is_person(values["author"]) else "inferred")
    values.setdefault("trust", STARTING_TRUST[values["source"]])
    extra = {name: values.pop(name) for name in list(values) if name not in _DECLARED}
    return Record.unchecked(values | {"text": parse_text(text), "extra": extra})


def with_fields(record: Record, changes: Mapping[str, object]) -> Record:
    """Return the record with these fields set. A value of None removes the field."""
    merged = record.fields() | dict(changes)
    if missing := [name for name in _REQUIRED if parse_field(name, merged[name]) is None]:
        raise InvalidInput(f"{missing[0]}: every memory has one, so it cannot be removed")
    return build_record(
        record.text, merged, id=record.id, author=record.author, created=record.created
    )


def with_text(record: Record, text: str) -> Record:
    """A skill's opening repeats its description, so the one follows the other."""
    reworded = replace(record, text=parse_text(text))
    old, new = (r.text.partition("\n\n")[0] for r in (record, reworded))
    if old == new or old != f"{record.name}: {record.description}":
        return reworded
    return replace(reworded, description=new.removeprefix(f"{record.name}: "))


def record_from_json(values: Mapping[str, Any]) -> Record:
    """Reverse `Record.to_json`. For speed, the values are not checked again."""
    named: dict[str, Any] = {"extra": {}}
    for name, value in values.items():
        if name not in _DECLARED and name != "text":
            named["extra"][name] = value
        elif name not in _PARSERS:
            named[name] = value
        elif name in DATE_FIELDS:
            named[name] = (datetime if "T" in value else date).fromisoformat(value)
        else:
            named[name] = tuple(value) if type(value) is list else value
    return Record.unchecked(named)
