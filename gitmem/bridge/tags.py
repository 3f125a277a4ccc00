"""Inline tags such as `[trust:0.9|src:direct|hits:12]`."""

import re
from dataclasses import dataclass
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.model.fields import parse_field

_FIELDS = {
    **{name: name for name in ("trust", "source", "used", "hits", "refresh", "expires")},
    **{name: name for name in ("created", "tier", "kind", "status", "stance", "topic", "pinned")},
    "src": "source",
    "id": "label",
    "supersedes": "supersedes",
}
# Alone in brackets these are as likely to be prose, as in "[source: the wiki]".
_ALSO_PROSE = ("source", "status", "kind", "tier", "topic", "id", "created")
_PAIR = r"\s*[A-Za-z_]{2,20}\s*:[^\[\]|\n]{0,200}"
_TAG = re.compile(
    r"(?P<code>```[\s\S]*?```|~~~[\s\S]*?~~~)"
    rf"|[ \t]?(?P<tick>`?)\[(?P<pairs>{_PAIR}(?:\|{_PAIR})*)\](?P=tick)(?![(\[])"
    r"|`[^`\n]*`"
)


@dataclass(frozen=True)
class Tagged:
    text: str
    fields: dict[str, Any]
    faults: list[str]


def _pairs(match: re.Match[str]) -> list[tuple[str, str]]:
    parts = (part.partition(":") for part in (match["pairs"] or "").split("|"))
    pairs = [(key.strip().lower(), value.strip(" \\\t\n")) for key, _, value in parts]
    known = [key for key, _ in pairs if key in _FIELDS]
    line_end = match.string[match.end() : match.end() + 1] in ("", "\n")
    if not known or (match["tick"] and not (line_end and len(known) > 1)):
        return []
    return [] if len(pairs) == 1 and known[0] in _ALSO_PROSE else pairs


def has_tag(text: str) -> bool:
    return any(_pairs(match) for match in _TAG.finditer(text))


def take_tags(text: str) -> Tagged:
    """Move tags outside code from the text to fields. A part that is no field stays in the text."""
    fields: dict[str, Any] = {}
    faults: list[str] = []

    def take(match: re.Match[str]) -> str:
        if not (pairs := _pairs(match)):
            return match[0]
        kept = []
        for key, value in pairs:
            name = _FIELDS.get(key)
            try:
                if name is None:
                    kept.append(f"{key}:{value}")
                elif name == "supersedes":
                    names = (part.strip() for part in value.split(","))
                    fields[name] = (*fields.get(name, ()), *filter(None, names))
                elif parse_field(name, value) is not None:
                    fields.setdefault(name, value)
            except InvalidInput:
                kept.append(f"{key}:{value}")
                faults.append(f"the tag's {key} is not valid, so it was left in the text")
        return f" [{'|'.join(kept)}]" if kept else ""

    return Tagged(_TAG.sub(take, text).strip(), fields, faults)
