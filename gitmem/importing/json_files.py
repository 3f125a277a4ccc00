"""Read JSON files: gitmem's JSON Lines, the MCP memory server's graph and mem0's export."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any

from gitmem.importing.draft import MEM0, Draft, Origin, Problem, statement_ref
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import OUTPUT_KEYS
from gitmem.records.record import LEADING_FIELDS, TRAILING_FIELDS

_OUR_KEYS = frozenset({"text", *LEADING_FIELDS, *TRAILING_FIELDS})
_COLLECTIONS = ("results", "memories", "items", "data", "entities", "relations")
_MEM0_KEPT = ("user_id", "agent_id", "app_id", "run_id", "categories", "metadata")
# This matches what may come between values: commas, comments, and a code fence copied from a chat.
_GAP = re.compile(r"(?:[\s,\x1e\ufeff]+|(?://|#|```).*)*")
_LOOSE = re.compile(r'("(?:\\.|[^"\\\n])*")|//.*|/\*[\s\S]*?\*/|,(?=(?:\s|//.*+)*+[\]}])')


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs) and any(
        values[key] is not value and values[key] != value for key, value in pairs
    ):
        raise ValueError("a key is set twice, to different values")
    return values


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def _decode(text: str) -> list[object]:
    """The values in a piece of JSON, which may have comments and trailing commas."""
    with suppress(ValueError):
        return [_DECODER.decode(text)]
    text = _LOOSE.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    values, end = [], 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        value, end = _DECODER.raw_decode(text, gap.end())
        values.append(value)
    return values


def _error_message(error: Exception) -> str:
    cause = "it nests too deeply" if isinstance(error, RecursionError) else str(error)
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return f"not valid JSON: {cause}"


def _values(text: str, path: str) -> Iterator[tuple[int | None, object] | Problem]:
    lines = text.split("\n")
    # In JSON Lines an object opens and closes on one line, with nothing around it.
    if not any(line[:1] == "{" and line.rstrip()[-1] == "}" for line in lines[:50]):
        try:
            yield from ((None, value) for value in _decode(text))
            return
        except (ValueError, RecursionError) as error:
            if not any(re.fullmatch(r"\s*\{.*\},?\s*", line) for line in lines):
                yield Problem(path, getattr(error, "lineno", None), _error_message(error))
                return
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() not in ("[", "]"):
                yield from ((number, value) for value in _decode(line))
        except (ValueError, RecursionError) as error:
            yield Problem(path, number, _error_message(error))


def _members(value: object, depth: int = 0) -> Iterator[object]:
    if isinstance(value, dict) and not {"text", "memory"} & value.keys():
        lists = [value[key] for key in _COLLECTIONS if isinstance(value.get(key), list | dict)]
        value = lists or value
    if isinstance(value, list) and depth < 6:
        for member in value:
            yield from _members(member, depth + 1)
    else:
        yield value


def _as_time(value: object) -> object:
    """Convert a Unix time in seconds or milliseconds. Return any other value unchanged."""
    if not re.fullmatch(r"\d{9,13}(\.\d+)?", str(value)):
        return value
    seconds = float(str(value))
    return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)


def _gitmem_entry(entry: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    fields = {key: value for key, value in entry.items() if key not in OUTPUT_KEYS}
    for key in ("id", "ref", "thread"):
        if isinstance(value := fields.get(key), float) and value.is_integer():
            fields[key] = int(value)
    if "created" in fields:
        fields["created"] = _as_time(fields["created"])
    # An export gives every memory a tier and a trust, so there the tier does not imply decay.
    if fields.get("tier") == "operational" and "trust" not in fields:
        fields.setdefault("decays", True)
    text = entry["text"]
    if not isinstance(text, str) and text is not None:
        raise InvalidInput('"text" must be a string')
    return text or "", fields


def _mem0(entry: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    fields = {key: entry[key] for key in _MEM0_KEPT if entry.get(key)}
    categories = entry.get("categories")
    fields |= {
        "topic": categories[0] if isinstance(categories, list) and categories else None,
        "created": _as_time(entry.get("created_at")),
        "expires": entry.get("expiration_date"),
        "ref": None if entry.get("id") in (None, "") else f"{MEM0}{entry['id']}",
        "status": "retired" if entry.get("state") in ("archived", "deleted") else None,
    }
    # mem0 leaves out the subject, as in "Prefers tea", so it is put in front.
    subject = str(entry.get("user_id") or entry.get("agent_id") or "").strip()
    return (f"{subject}: " if subject else ""), fields


def _first(entry: dict[str, Any], *keys: str) -> str:
    values = (entry.get(key) for key in keys)
    return next((str(v).strip() for v in values if isinstance(v, str | int | float)), "")


def _entity(entry: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    name, what = _first(entry, "name"), _first(entry, "entityType")
    observed = entry.get("observations") or []
    observed = observed if isinstance(observed, list) else [observed]
    if not name:
        raise InvalidInput('the entity has no "name"')
    if any(isinstance(item, dict | list) for item in observed):
        raise InvalidInput("an entity's observations must be strings")
    subject = f"{name} ({what})" if what else name
    said = [str(item) for item in observed if item is not None and str(item).strip()]
    yield from ((f"{subject}: ", item, {"topic": name}) for item in said)
    if not said:
        yield "", subject, {"topic": name}


def _other_tools_entry(entry: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """(context, statement, fields) for each memory in another tool's record."""
    if {"memory", "content"} & entry.keys():
        if not (text := _first(entry, "memory", "content")):
            raise InvalidInput("the memory's text is empty")
        context, fields = _mem0(entry)
        yield context, text, fields
    elif verb := _first(entry, "relationType", "relationship"):
        start, end = _first(entry, "from", "source"), _first(entry, "to", "target", "destination")
        if not (start and end):
            raise InvalidInput("the relation lacks one of its two ends")
        yield f"{start} {verb.replace('_', ' ')} ", f"{end}.", {"topic": start}
    elif {"observations", "entityType"} & entry.keys():
        yield from _entity(entry)
    else:
        raise InvalidInput(
            'it has no "text", and is not a mem0 memory or an MCP entity or relation',
            'put the memory under the key "text"',
        )


def _known_keys(entry: dict[str, Any]) -> dict[str, Any]:
    """Correct hand-typed keys such as "Text". The keys of an export are kept as they are."""
    if "text" in entry and "trust" in entry and "author" in entry:
        return entry
    spelt = {key: key.strip().lower() for key in entry}
    return {
        spelt[key] if spelt[key] in _OUR_KEYS and spelt[key] not in entry else key: value
        for key, value in entry.items()
    }


def _drafts(
    entry: object, origin: Origin, line: int | None, positions: Iterator[int]
) -> Iterator[Draft]:
    if not isinstance(entry, dict):
        raise InvalidInput("it is not a JSON object", 'write {"text": "..."}')
    if "text" in (ours := _known_keys(entry)):
        text, fields = _gitmem_entry(ours)
        yield Draft(
            text=text,
            fields=fields,
            path=origin.path,
            line=line,
            store=str(entry.get("store") or "project"),
        )
        return
    for context, body, fields in _other_tools_entry(entry):
        text = context + body.strip()
        placed = {"thread": origin.thread, "position": next(positions)}
        placed["ref"] = fields.get("ref") or statement_ref(text)
        yield Draft(
            text=text,
            fields={"kind": "fact", "source": "inferred", **fields, **placed},
            path=origin.path,
            line=line,
            form="entry" if fields.get("ref") else "statement",
            context=context,
        )


def read_json(text: str, origin: Origin) -> Iterator[Draft | Problem]:
    if not text.strip():
        raise InvalidInput("the file is empty", "export it again")
    positions = count()
    for found in _values(text, origin.path):
        if isinstance(found, Problem):
            yield found
            continue
        line, value = found
        for number, entry in enumerate(_members(value), 1):
            try:
                yield from _drafts(entry, origin, line, positions)
            except InvalidInput as error:
                where = "" if entry is value else f"record {number}: "
                yield Problem(origin.path, line, f"{where}{error}")
