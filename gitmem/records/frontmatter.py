"""Read and write YAML frontmatter.

Reading never turns text such as `3.10` or `no` into another type. Rewriting a key leaves the other
lines as they are.
"""

import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from gitmem.records.errors import InvalidInput

MAX_DEPTH = 16
MAX_CHARACTERS = 800_000

_HANDLER = YAMLHandler()
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?(e[-+]\d{1,3})?")
_PLAIN = re.compile(r"[^\W_][\w ./@+()=#:-]*")
# What some YAML reader would turn into a number, a time, a boolean, a comment or a mapping.
_MISREAD = re.compile(
    r"^(0[xob]\w+|[\d_.:]+(e[-+]?\d+)?|\d{4}-\d\d?-\d\d?([t ].*)?"
    r"|y|n|yes|no|on|off|true|false|null)$|: | #|[ :]$",
    re.IGNORECASE,
)
_SIMPLE_LINE = re.compile(r"(?am)^([a-z_]{1,40}): (\w[\w./@+-]*(?:[ :][\w./@+-]+)*)$")
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Bare(str):
    """Text that is written without quotes, such as a date."""


def split(text: str) -> tuple[str | None, str]:
    """Return the frontmatter's source, or None if there is none, and the body."""
    start = text.lstrip()
    if not _HANDLER.detect(start):
        return None, text
    try:
        source, body = _HANDLER.split(start)
    except ValueError:
        raise InvalidInput("the frontmatter has no closing '---' line") from None
    source = source.strip("\n")
    return (source + "\n" if source else ""), body


def scalar(text: str) -> object:
    """Return the value of an unquoted scalar.

    It is a number only if it would be written back the same, so `3.10`, `0123456` and `10:00` stay
    text. So does `no`.
    """
    if text in _WORDS:
        return _WORDS[text]
    if _NUMBER.fullmatch(text):
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        if repr(number) == text:
            return number
    return text


def _value(node: yaml.Node) -> object:
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {key.value: _value(value) for key, value in _pairs(node)}
    return node.value if getattr(node, "style", None) else scalar(node.value)


def _pairs(node: yaml.Node) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    seen = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise InvalidInput("a frontmatter key must be plain text")
        if key.value in seen:
            raise InvalidInput(f"the frontmatter sets {key.value!r} twice", "keep one")
        seen.add(key.value)
        yield key, value


def _check_shape(source: str) -> None:
    """Refuse aliases and deep nesting, with which a few bytes can exhaust memory or the stack."""
    depth = 0
    for event in yaml.parse(source, Loader=_LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise InvalidInput("the frontmatter uses a YAML alias", "quote text that starts with *")
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH + 1:
            raise InvalidInput(f"the frontmatter nests deeper than {MAX_DEPTH} levels")


def _compose(source: str, first_line: int = 2) -> yaml.Node:
    try:
        _check_shape(source)
        root: yaml.Node | None = yaml.compose(source, Loader=_LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + first_line if mark else None
        where = f" at line {line}" if line else ""
        problem = getattr(error, "problem", None) or "it contains a control character"
        raise InvalidInput(f"it is not valid YAML{where}: {problem}", line=line) from None
    if root is None:
        return yaml.MappingNode("", [])
    if not isinstance(root, yaml.MappingNode):
        raise InvalidInput("the frontmatter must be lines of 'key: value'")
    return root


def load(source: str, *, first_line: int = 2) -> dict[str, Any]:
    """Parse frontmatter into JSON types. `first_line` is where it starts in its file."""
    if len(source) > MAX_CHARACTERS:
        raise InvalidInput(f"the frontmatter is over {MAX_CHARACTERS:,} characters", "shorten it")
    # The YAML parser is most of the cost of indexing, and most of gitmem's own files are simple
    # enough to do without it.
    lines = _SIMPLE_LINE.findall(source)
    simple = {key: scalar(value) for key, value in lines}
    if len(simple) == source.count("\n") and source.endswith("\n"):
        return simple
    return {key.value: _value(value) for key, value in _pairs(_compose(source, first_line))}


def _flow(value: object) -> str:
    if isinstance(value, Bare):
        return value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and not _MISREAD.search(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)


def _line(key: str, value: object, comment: str = "") -> str:
    return f"{_flow(key)}: {_flow(value)}{comment}\n"


# Most of a file's lines are the same in many files.
_short_line = functools.lru_cache(maxsize=512, typed=True)(_line)


def _is_short(value: object) -> bool:
    return type(value) is int or (type(value) is str and len(value) < 40)


def dump(values: Mapping[str, object]) -> str:
    """Write one line for each key, so that changing one field gives a diff of one line."""
    return "".join([(_short_line if _is_short(v) else _line)(key, v) for key, v in values.items()])


def _end(node: yaml.Node) -> yaml.Mark:
    """Return where a value ends. A block's own end mark would include the comments after it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        node = last[1] if isinstance(node, yaml.MappingNode) else last
    return node.end_mark


def _entries(source: str, root: yaml.Node) -> list[tuple[str | None, str, str]]:
    """Cut the source into (key, lines, trailing comment). Lines between keys have the key None."""
    lines = re.findall("[^\n\x85\u2028\u2029]*.", source, re.DOTALL)
    entries: list[tuple[str | None, str, str]] = []
    done = 0
    for key, value in root.value:
        start, end = key.start_mark.line, _end(value)
        stop = max(end.line + bool(end.column), start + 1)
        rest = lines[end.line][end.column :].rstrip() if end.column else ""
        entries.append((None, "".join(lines[done:start]), ""))
        entries.append((key.value, "".join(lines[start:stop]), rest if "#" in rest else ""))
        done = stop
    return [*entries, (None, "".join(lines[done:]), "")]


def rewrite(source: str, changes: Mapping[str, object], order: Sequence[str]) -> str:
    """Set keys, or remove those set to None. Other lines, comments included, stay as they are.

    A new key goes after the nearest key that comes before it in `order`.
    """
    root = _compose(source)
    if getattr(root, "flow_style", False) or (root.value and root.value[0][0].start_mark.column):
        return rewrite(dump(load(source)), changes, order)
    entries = _entries(source, root)
    for key, value in changes.items():
        places = {name: place for place, (name, _, _) in enumerate(entries)}
        if key in places:
            comment = entries[places[key]][2]
            kept = comment.strip() + "\n" if comment else ""
            entries[places[key]] = key, kept if value is None else _line(key, value, comment), ""
        elif value is not None:
            earlier = [places[name] for name in order[: order.index(key)] if name in places]
            entries.insert(earlier[-1] + 1 if earlier else 0, (key, _line(key, value), ""))
    return "".join(text for _, text, _ in entries)
