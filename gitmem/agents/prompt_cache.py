"""Find where two prompts first differ, why, and how much of the second a cache can still serve."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gitmem.records.dates import MONTH_NAME
from gitmem.records.errors import InvalidInput
from gitmem.records.result import JsonResult
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import decode, printable

# These keys make up the prompt. Others (sampling, streaming, metadata) do not affect the cache.
_TOOLS = ("tools", "functions")
_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction", "cachedContent")
_MESSAGES = ("messages", "input", "contents", "prompt")
# A change to one of these settings invalidates the cached messages.
_SETTINGS = ("tool_choice", "thinking", "toolConfig")
# Inside a schema or a call's arguments, every key is part of the prompt, and so is their order.
_FREE_FORM = frozenset(
    {"input_schema", "parameters", "parametersJsonSchema", "schema", "input", "args", "response"}
)
_NOT_PROMPT = frozenset({"cache_control", "internal_chat_message_metadata_passthrough"})
# Claude Code sends this as a block of the system prompt, but it is a header for the API.
_BILLING = "x-anthropic-billing-header:"
_MAX_DEPTH = 60

_NEAR = 60
_ANCHOR = 80
_MONTH = rf"(?=[A-Z])(?i:{MONTH_NAME})"
# Patterns of values that change by themselves, each under the message to show for it.
_VOLATILE = {
    "A clock or date changed; leave it out, or move it to the end.": re.compile(
        r"\d{4}[-/]\d\d[-/]\d\d(?:T\d\d)?|\d\d?/\d\d?/\d{4}|\d?\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
        rf"|\b{_MONTH} \d\d?\b(?:, \d{{4}})?|\b\d\d? {_MONTH}\b|\b[A-Z][a-z]{{2,5}}day\b"
        r"|\b1\d{9}(?:\d{3})?\b|\b\d{1,3} ?(?:second|minute|min|hour|day|week|[smhd])s? ago"
    ),
    "An id changed; leave it out, or keep it the same.": re.compile(
        r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}\b"
        r"|\b(?=\w{0,40}\d)(?=\w{0,40}[A-Za-z])(?:[\da-f]{7,64}|\w{16,64}|[a-z]{2,10}_\w{4,64})\b"
    ),
    "A counter or score changed; leave it out, or move it to the end.": re.compile(r"\d[\d.,]*"),
}
WHITE_SPACE = "Only white space or line ends differ here."
REORDERED_LINES = "The same lines come in another order; sort them."
REORDERED_WORDS = "The same words come in another order; sort them."
INSERTED = "Text was inserted before the end; append it instead."
REMOVED = "Text was removed."
EDITED = "The text was edited."

_BEFORE, _AFTER = 30, 50
_SAME = "The prompts are the same."
_APPENDED = "The second only appends to the first, which is what a cache needs."
_SHORTER = "The second is the start of the first."


@dataclass(frozen=True)
class Part:
    """One value of a request body, and its path there."""

    place: str
    text: str

    @property
    def slot(self) -> str:
        """The path, made the same for a string and for a single text block.

        A client switches between the two when it marks the text for the cache.
        """
        return self.place.removesuffix("[0].text")

    @property
    def size(self) -> int:
        """Its length with its key, since the model is sent that too."""
        return len(self.text) + len(self.slot.rpartition(".")[2])


def body_of(text: str) -> dict[str, Any] | None:
    """Parse a request body, or return None. Gemini's Code Assist wraps the body in `request`."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(body, dict) and isinstance(body.get("request"), dict):
        body = body | body["request"]
    is_request = isinstance(body, dict) and not body.keys().isdisjoint(_TOOLS + _SYSTEM + _MESSAGES)
    return body if is_request else None


def tools_of(body: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each tool with its name. Gemini lists them inside one tool, and Codex in a namespace."""
    listed = [tool for key in _TOOLS if isinstance(body.get(key), list) for tool in body[key]]
    found = []
    for tool in (tool for tool in listed if isinstance(tool, dict)):
        inner = tool.get("functionDeclarations") or tool.get("tools")
        for each in inner if isinstance(inner, list) else [tool.get("function", tool)]:
            if isinstance(each, dict):
                found.append((str(each.get("name") or each.get("type")), each))
    return found


def _key_order(key: str) -> tuple[bool, str]:
    return key not in ("role", "name", "type"), key


def _entries(value: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A provider renders its own keys in its own order, however they are sent."""
    for key in sorted(value.keys() - _NOT_PROMPT, key=_key_order):
        is_plain = key == "type" and value[key] in ("text", "input_text")
        # OpenAI's name for a stored item, unlike a call's id, is not shown to the model.
        names_item = key == "id" and ("role" in value or "call_id" in value)
        if not (is_plain or names_item):
            yield key, value[key]


def _parts(place: str, value: Any, *, free: bool, depth: int) -> Iterator[Part]:
    if isinstance(value, dict) and value and depth < _MAX_DEPTH:
        for key, item in value.items() if free else _entries(value):
            inside = free or key in _FREE_FORM
            yield from _parts(f"{place}.{key}", item, free=inside, depth=depth + 1)
    elif isinstance(value, list) and value and depth < _MAX_DEPTH:
        for index, item in enumerate(value):
            yield from _parts(f"{place}[{index}]", item, free=free, depth=depth + 1)
    else:
        yield Part(place, value if isinstance(value, str) else json.dumps(value))


def parts_of(body: dict[str, Any]) -> list[Part]:
    parts = (
        part
        for key in (*_TOOLS, *_SYSTEM, *_SETTINGS, *_MESSAGES)
        if body.get(key) not in (None, [], "")
        for part in _parts(key, body[key], free=False, depth=0)
    )
    return [part for part in parts if not part.text.startswith(_BILLING)]


def shared_length(a: str, b: str) -> int:
    differing = (at for at, (one, other) in enumerate(zip(a, b, strict=False)) if one != other)
    return next(differing, min(len(a), len(b)))


def _value_at(pattern: re.Pattern[str], text: str, at: int) -> tuple[int, str] | None:
    for found in pattern.finditer(text, max(0, at - _NEAR), at + 2 * _NEAR):
        if found.start() <= at <= found.end():
            return found.start(), text[found.end() : found.end() + 1]
    return None


def _volatile(a: str, b: str, at: int) -> str | None:
    for cause, pattern in _VOLATILE.items():
        # If the start and the next character are the same, only this one value has changed.
        if (slot := _value_at(pattern, a, at)) and slot == _value_at(pattern, b, at):
            return cause
    return None


def _is_reordered(a: list[str], b: list[str]) -> bool:
    """Whether the two lists start with the same items in a different order."""
    surplus: Counter[str] = Counter()
    for count, (one, other) in enumerate(zip(a, b, strict=False)):
        for item, step in ((one, 1), (other, -1)):
            surplus[item] += step
            if not surplus[item]:
                del surplus[item]
        if not surplus:
            return count > 0
    return False


def cause_of(a: str, b: str, at: int) -> str:
    """Explain the difference between two texts. `at` is the first position where they differ."""
    start = a.rfind("\n", 0, at) + 1
    lines_a, lines_b = a[start:].split("\n"), b[start:].split("\n")
    rest_a, rest_b = ("".join(text[at : at + 20 * _ANCHOR].split())[:_ANCHOR] for text in (a, b))
    if rest_a == rest_b and (a[at : at + 1].isspace() or b[at : at + 1].isspace()):
        return WHITE_SPACE
    if _is_reordered(lines_a, lines_b):
        return REORDERED_LINES
    # Compare whole lines first, or a new line in a dated list would look like a changed clock.
    for one, other, cause in ((lines_a, lines_b, INSERTED), (lines_b, lines_a, REMOVED)):
        if one[0].strip() and one[0] in other[1:] and other[0] not in one[1:]:
            return cause
    words_a, words_b = (re.findall(r"\w+", lines[0]) for lines in (lines_a, lines_b))
    if words_a != words_b and Counter(words_a) == Counter(words_b):
        return REORDERED_WORDS
    if volatile := _volatile(a, b, at):
        return volatile
    for shorter, longer, cause in ((a, b, INSERTED), (b, a, REMOVED)):
        rest = shorter[at : at + _ANCHOR]
        if longer.endswith(rest) if len(rest) < _ANCHOR else rest in longer[at:]:
            return cause
    return EDITED


@dataclass(frozen=True)
class Divergence(JsonResult):
    """`offset` counts the characters that the two share, and `a` and `b` show each side there.

    `reusable` is the share of the second prompt before that point. A provider caches in blocks,
    so it will serve somewhat less.
    """

    identical: bool
    offset: int | None
    place: str
    a: str
    b: str
    cause: str
    reusable: float


def _text(data: bytes) -> str:
    """Line ends are kept as they are, since they are part of what is cached."""
    try:
        if b"\x00" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    try:
        return decode(data)
    except InvalidInput:
        return data.decode("utf-8", "backslashreplace")


def _excerpt(text: str, at: int) -> str:
    if kind := possible_secret(text[max(0, at - 500) : at + 500]):
        return f"(not shown: it is near {kind})"
    start, end = max(0, at - _BEFORE), at + _AFTER
    shown = printable(text[start:end]).replace("\n", "\\n").replace("\t", "\\t")
    if start > 0:
        shown = f"…{shown}"
    return f"{shown}…" if end < len(text) else shown


def _fraction(offset: int, total: int) -> float:
    # Rounded down, so that 1 means all of it.
    return offset * 10_000 // total / 10_000 if total else 1.0


def _compare_texts(a: str, b: str) -> Divergence:
    if a == b:
        return Divergence(True, None, "", "", "", _SAME, 1.0)
    at = shared_length(a, b)
    cause = _APPENDED if at == len(a) else _SHORTER if at == len(b) else cause_of(a, b, at)
    line = a.count("\n", 0, at) + 1
    excerpts = _excerpt(a, at), _excerpt(b, at)
    return Divergence(False, at, f"line {line}", *excerpts, cause, _fraction(at, len(b)))


def _tool_cause(a: dict[str, Any], b: dict[str, Any]) -> str | None:
    tools_a, tools_b = dict(tools_of(a)), dict(tools_of(b))
    for one, other, verb in ((tools_b, tools_a, "added"), (tools_a, tools_b, "removed")):
        if names := [name for name in one if name not in other]:
            return f"The tool {printable(names[0])} was {verb}; keep the list of tools constant."
    if list(tools_a) != list(tools_b):
        return "The same tools come in another order; sort them."
    for name in tools_a:
        if parts_of({"tools": [tools_a[name]]}) != parts_of({"tools": [tools_b[name]]}):
            same = tools_a[name] == tools_b[name]
            return None if same else f"The tool {printable(name)} changed."
    return None


def _shape_cause(rest_a: Sequence[Part], rest_b: Sequence[Part]) -> str | None:
    """Explain a difference in which whole parts were moved, added or removed."""
    first_a, first_b = rest_a[0], rest_b[0]
    if first_a.slot != first_b.slot and first_a in rest_b and first_b in rest_a:
        return "The same keys come in another order; write the JSON with sorted keys."
    # Roles and types repeat in every message, so compare the first real text.
    texts_a, texts_b = (
        [p.text for p in rest if not p.place.endswith((".role", ".type"))]
        for rest in (rest_a, rest_b)
    )
    later_in_b, later_in_a = (
        bool({*texts_a[:1]} & {*texts_b[1:]}),
        bool({*texts_b[:1]} & {*texts_a[1:]}),
    )
    if later_in_a and later_in_b:
        return "The same parts come in another order."
    if later_in_b or (first_a.slot != first_b.slot and first_a in rest_b):
        return "A part was inserted before the end; append it instead."
    if later_in_a or (first_a.slot != first_b.slot and first_b in rest_a):
        return "A part was removed, as by a compaction or a trimmed history."
    return None


def _compare_bodies(a: dict[str, Any], b: dict[str, Any]) -> Divergence:
    if a.get("model") != b.get("model"):
        models = (_excerpt(json.dumps(body.get("model")), 0) for body in (a, b))
        cause = "The model changed, and each model has its own cache."
        return Divergence(False, 0, "model", next(models), next(models), cause, 0.0)
    parts_a, parts_b = parts_of(a), parts_of(b)
    pairs = enumerate(zip(parts_a, parts_b, strict=False))
    differing = (n for n, (x, y) in pairs if (x.slot, x.text) != (y.slot, y.text))
    shared = next(differing, min(len(parts_a), len(parts_b)))
    rest_a, rest_b = parts_a[shared:], parts_b[shared:]
    if not rest_a and not rest_b:
        return Divergence(True, None, "", "", "", _SAME, 1.0)
    one, other = (rest[0] if rest else Part("", "") for rest in (rest_a, rest_b))
    at = shared_length(one.text, other.text) if one.slot == other.slot else 0
    if not rest_a or (len(rest_a) == 1 and at and at == len(one.text)):
        cause = _APPENDED
    elif not rest_b:
        cause = _SHORTER
    else:
        cause = _cause(a, b, rest_a, rest_b, at)
    offset = sum(part.size for part in parts_b[:shared]) + at
    reusable = _fraction(offset, sum(part.size for part in parts_b))
    excerpts = _excerpt(one.text, at), _excerpt(other.text, at)
    return Divergence(
        False, offset, printable(other.place or one.place), *excerpts, cause, reusable
    )


def _cause(
    a: dict[str, Any], b: dict[str, Any], rest_a: Sequence[Part], rest_b: Sequence[Part], at: int
) -> str:
    one, other = rest_a[0], rest_b[0]
    in_text = cause_of(one.text, other.text, at) if one.slot == other.slot else ""
    in_tools = any(part.place.startswith(_TOOLS) for part in (one, other))
    if in_tools and (of_tool := _tool_cause(a, b)):
        return f"{of_tool} {in_text}".strip() if of_tool.endswith("changed.") else of_tool
    if any(part.place.startswith(_SETTINGS) for part in (one, other)):
        return "A setting changed that the provider makes part of the prompt."
    return _shape_cause(rest_a, rest_b) or in_text or "Another kind of part takes this place."


def compare(a: bytes, b: bytes) -> Divergence:
    """Compare an earlier and a later prompt: texts, or Anthropic, OpenAI or Gemini request
    bodies."""
    text_a, text_b = _text(a), _text(b)
    body_a, body_b = body_of(text_a), body_of(text_b)
    if body_a is None or body_b is None:
        return _compare_texts(text_a, text_b)
    return _compare_bodies(body_a, body_b)
