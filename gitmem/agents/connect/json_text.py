"""Edit JSON in place, so that all the rest of the text stays as it was, comments included."""

import json
import re
from dataclasses import dataclass
from typing import Any

from gitmem.agents.file_edits import newline_of
from gitmem.records.errors import InvalidInput

# Keys and list indexes, from the top.
Address = tuple[str | int, ...]

_MAX_DEPTH = 100
# To JSON, a no-break space or a form feed is no blank.
_BLANK = " \t\r\n"
# A string or comment that is never closed matches too, so that it is scanned only once.
_STRING_OR_COMMENT = re.compile(
    r'(?P<comment>//[^\r\n]*|/\*[\s\S]*?\*/)|"(?:[^"\\\n]|\\.)*+"?|/\*[\s\S]*'
)
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[{]\s*+,|(?P<comma>,)(?=\s*+[\]}])')
_LINE_END = re.compile(r"[\r\n]")
_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Item:
    """A member starts at its key, and an element at its value."""

    key: str | int
    start: int
    value: int
    end: int


def without_comments(text: str) -> str:
    """The result has the same length, so that a position means the same in both texts."""
    return _STRING_OR_COMMENT.sub(
        lambda match: re.sub(r"[^\r\n]", " ", match[0]) if match["comment"] else match[0], text
    )


def _nests_too_deep(value: object, depth: int = 0) -> bool:
    """What only just fits on the stack when it is read would overflow it in an edit."""
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth >= _MAX_DEPTH or any(_nests_too_deep(one, depth + 1) for one in inner)


def _is_same(one: object, other: object) -> bool:
    """To Python, `1` and `true` are equal."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


class JsonText:
    """A JSON object. Empty text stands for an empty one."""

    def __init__(self, text: str, *, comments: bool) -> None:
        self.text = text
        self._newline = newline_of(text)
        try:
            if not comments and text.strip(_BLANK):
                json.loads(text)
            self._load()
        except json.JSONDecodeError as error:
            is_comment = text.startswith(("//", "/*"), error.pos) and not comments
            cause = "this agent allows no comments" if is_comment else error.msg.lower()
            raise InvalidInput(
                f"it is not valid JSON (line {error.lineno}, column {error.colno}: {cause})",
                line=error.lineno,
            ) from None
        except (RecursionError, ValueError):
            raise InvalidInput("it is not JSON that can be read") from None
        if not isinstance(self.data, dict):
            raise InvalidInput("it does not contain a JSON object")
        if _nests_too_deep(self.data):
            raise InvalidInput(f"it nests deeper than {_MAX_DEPTH} levels")

    def _load(self) -> None:
        """An editor that allows comments also allows a comma after the last item."""
        self._with_commas = without_comments(self.text)
        self._bare = _STRING_OR_LAST_COMMA.sub(
            lambda match: " " if match["comma"] else match[0], self._with_commas
        )
        self.data: dict[str, Any] = json.loads(self._bare) if self._bare.strip(_BLANK) else {}

    def _splice(self, *changes: tuple[int, int, str]) -> None:
        for start, end, new in sorted(changes, reverse=True):
            self.text = self.text[:start] + new + self.text[end:]
        self._load()

    def _next(self, position: int) -> int:
        token = _TOKEN.search(self._bare, position)
        return token.start() if token else len(self._bare)

    def _items(self, container: _Item) -> list[_Item]:
        items: list[_Item] = []
        start = self._next(container.value + 1)
        while start < container.end - 1:
            key, value = len(items), start
            if self._bare[container.value] == "{":
                key, after_key = _DECODER.raw_decode(self._bare, start)
                value = self._next(after_key)
            items.append(_Item(key, start, value, _DECODER.raw_decode(self._bare, value)[1]))
            start = self._next(items[-1].end)
        return items

    def _find(self, address: Address) -> _Item:
        item = _Item("", self._next(0), self._next(0), len(self._bare.rstrip()))
        for key in address:
            item, *others = (found for found in self._items(item) if found.key == key)
            if others:
                raise InvalidInput(f'it has the key "{key}" twice')
        return item

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def get(self, address: Address, kind: type = object) -> Any:
        """None where it is missing. A value of another kind is an error."""
        value: Any = self.data
        for depth, key in enumerate(address, 1):
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
            wanted = kind
            if depth < len(address):
                wanted = dict if isinstance(address[depth], str) else list
            if not isinstance(value, wanted):
                place = ".".join(map(str, address[:depth]))
                raise InvalidInput(
                    f'"{place}" must be {"a list" if wanted is list else "an object"}'
                )
        return value

    def _insert(self, address: Address, key: str | None, value: object) -> None:
        if not self._bare.strip():
            gap = self._newline if self.text and not self.text.endswith("\n") else ""
            self._splice((len(self.text), len(self.text), f"{gap}{{}}{self._newline}"))
        container, top = self._find(address), self._items(self._find(()))
        items, close = self._items(container), container.end - 1
        after = len(self.text[:close].rstrip(_BLANK))
        label = "" if key is None else f"{json.dumps(key)}: "
        around = container if items else self._find(())
        if top and not _LINE_END.search(self.text, around.value, around.end):
            new, until = (" " if items else "") + label + json.dumps(value), after
        else:
            step = (top and self._margin(top[0].start)) or "  "
            outer = self._margin(container.start)
            on_own_line = items and "\n" in self.text[container.value : items[-1].start]
            margin = self._margin(items[-1].start) if on_own_line else outer + step
            new = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", self._newline + margin)
            new, until = (new, after) if items else (new + self._newline + outer, close)
        end = items[-1].end if items else after
        if "," in self._with_commas[end:close]:
            self._splice((after, until, f"{new},"))
        else:
            self._splice((end, until, ("," if items else "") + self.text[end:after] + new))

    def put(self, address: tuple[str, ...], value: object) -> None:
        """Set a member, and make the objects above it."""
        *above, key = address
        parent = self.get(tuple(above), dict)
        if parent is None:
            self.put(tuple(above), {key: value})
        elif key not in parent:
            self._insert(tuple(above), key, value)
        elif not _is_same(parent[key], value):
            item = self._find(address)
            self._splice((item.value, item.end, json.dumps(value)))

    def append(self, address: tuple[str, ...], value: object) -> None:
        if self.get(address, list) is None:
            self.put(address, [value])
        else:
            self._insert(address, None, value)

    def remove(self, address: Address) -> None:
        """Also the containers that this leaves with nothing in them, not even a comment."""
        item, container = self._find(address), self._find(address[:-1])
        items = self._items(container)
        rest = self.text[container.value + 1 : item.start] + self.text[item.end : container.end - 1]
        if rest.strip() in ("", ","):
            if len(address) > 1:
                self.remove(address[:-1])
            else:
                self._splice((container.value + 1, container.end - 1, ""))
            return
        start, cuts = len(self.text[: item.start].rstrip(_BLANK)), []
        comma = self._with_commas.find(",", item.end, container.end)
        if comma < 0 and len(items) > 1:
            comma = self._bare.index(",", items[-2].end)
        if comma >= 0:
            cuts.append((comma, comma + 1, ""))
        follows_comment = self._bare[start - 1] == " "
        if follows_comment and not re.match(r"[ \t,]*\r?\n", self.text[item.end :]):
            start = item.start  # or what follows would join the comment
        self._splice((start, item.end, ""), *cuts)

    @property
    def is_empty(self) -> bool:
        return "".join(self.text.split()) in ("", "{}")
