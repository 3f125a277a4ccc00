"""Where two prompts part, why, and how much of the second a provider's cache can still serve."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.model.secrets import possible_secret
from gitmem.model.text import decode, printable
from gitmem.signals.causes import cause_of, shared_length
from gitmem.signals.requests import Part, body_of, parts_of, tools_of

_BEFORE, _AFTER = 30, 50
_SAME = "The prompts are the same."
_APPENDED = "The second only appends to the first, which is what a cache needs."
_SHORTER = "The second is the start of the first."


@dataclass(frozen=True)
class Divergence:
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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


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
    return "…" * (start > 0) + shown + "…" * (end < len(text))


def _share(offset: int, total: int) -> float:
    # Rounded down, so that 1 means all of it.
    return offset * 10_000 // total / 10_000 if total else 1.0


def _compare_texts(a: str, b: str) -> Divergence:
    if a == b:
        return Divergence(True, None, "", "", "", _SAME, 1.0)
    at = shared_length(a, b)
    cause = _APPENDED if at == len(a) else _SHORTER if at == len(b) else cause_of(a, b, at)
    line = a.count("\n", 0, at) + 1
    excerpts = _excerpt(a, at), _excerpt(b, at)
    return Divergence(False, at, f"line {line}", *excerpts, cause, _share(at, len(b)))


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
    """For parts that moved, came or went whole."""
    first_a, first_b = rest_a[0], rest_b[0]
    if first_a.slot != first_b.slot and first_a in rest_b and first_b in rest_a:
        return "The same keys come in another order; write the JSON with sorted keys."
    # A role or a type says nothing, so go by the first real text.
    said_a, said_b = (
        [p.text for p in rest if not p.place.endswith((".role", ".type"))]
        for rest in (rest_a, rest_b)
    )
    later_in_b, later_in_a = (
        bool({*said_a[:1]} & {*said_b[1:]}),
        bool({*said_b[:1]} & {*said_a[1:]}),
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
        cause = "The model is another one, and each has its own cache."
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
    reusable = _share(offset, sum(part.size for part in parts_b))
    excerpts = _excerpt(one.text, at), _excerpt(other.text, at)
    return Divergence(
        False, offset, printable(other.place or one.place), *excerpts, cause, reusable
    )


def _cause(
    a: dict[str, Any], b: dict[str, Any], rest_a: Sequence[Part], rest_b: Sequence[Part], at: int
) -> str:
    one, other = rest_a[0], rest_b[0]
    in_text = cause_of(one.text, other.text, at) if one.slot == other.slot else ""
    in_tools = any(part.place.startswith(("tools", "functions")) for part in (one, other))
    if in_tools and (of_tool := _tool_cause(a, b)):
        return f"{of_tool} {in_text}".strip() if of_tool.endswith("changed.") else of_tool
    if any(p.place.startswith(("tool_choice", "thinking", "toolConfig")) for p in (one, other)):
        return "A setting changed that the provider makes part of the prompt."
    return _shape_cause(rest_a, rest_b) or in_text or "Another kind of part takes this place."


def compare(a: bytes, b: bytes) -> Divergence:
    """Two prompts as text, or two request bodies of Anthropic, OpenAI or Gemini, earlier first."""
    text_a, text_b = _text(a), _text(b)
    body_a, body_b = body_of(text_a), body_of(text_b)
    if body_a is None or body_b is None:
        return _compare_texts(text_a, text_b)
    return _compare_bodies(body_a, body_b)
