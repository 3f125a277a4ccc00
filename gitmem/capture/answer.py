"""Find the items in a reader's answer. They are data, which the caller must still verify."""

import json
import re
from collections.abc import Iterator
from typing import Any

_OPENING = re.compile(r"[\[{]")
# Such an opening cannot be chatter, so if it does not parse, the answer was cut short.
_MEANT_AS_JSON = re.compile(r'\[\s*\{|\{\s*"')
_MOST_OPENINGS = 500
_MOST_ITEMS = 100


class UselessAnswer(Exception):
    """The model answered, but not with a list of items."""


def _values(text: str) -> Iterator[object]:
    """Each JSON array or object that is not inside another. None stands for a broken one."""
    decoder, at = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_OPENINGS):
        if not (opening := _OPENING.search(text, at)):
            return
        try:
            value, at = decoder.raw_decode(text, opening.start())
            yield value
        except (ValueError, RecursionError):
            at = opening.end()
            if _MEANT_AS_JSON.match(text, opening.start()):
                yield None


def _is_item(value: object) -> bool:
    return isinstance(value, dict) and not {"quote", "text", "id"}.isdisjoint(value)


def items_in(answer: str) -> list[dict[str, Any]]:
    """A code fence, chatter, or an object around the array do no harm. The last array counts."""
    found: list[Any] | None = None
    is_broken = False
    for value in _values(answer):
        if isinstance(value, dict) and len(value) == 1 and "quote" not in value:
            [value] = value.values()
        if isinstance(value, list) and any(map(_is_item, value)):
            found, is_broken = list(filter(_is_item, value)), False
        elif isinstance(value, dict) and "quote" in value:
            found = [*(found or ()), value]
        elif value == []:
            found = found or []
        elif not isinstance(value, list) or any(isinstance(one, dict) for one in value):
            is_broken = True
    if found is None or is_broken:
        raise UselessAnswer("its answer was not a whole JSON array of items")
    return found[:_MOST_ITEMS]


def text_in(item: dict[str, Any], name: str) -> str:
    return value.strip() if isinstance(value := item.get(name), str) else ""


def texts_in(item: dict[str, Any], name: str) -> list[str]:
    values = value if isinstance(value := item.get(name), list) else [value]
    return [one.strip() for one in values if isinstance(one, str) and one.strip()]


def is_true_in(item: dict[str, Any], name: str) -> bool:
    return str(item.get(name)).lower() == "true"
