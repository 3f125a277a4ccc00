"""A request to a model as the run of parts that its provider caches: tools, system, messages."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# The rest of a body (sampling, streaming, metadata) is no part of the prompt.
_TOOLS = ("tools", "functions")
_SYSTEM = ("system", "instructions", "systemInstruction", "system_instruction", "cachedContent")
_MESSAGES = ("messages", "input", "contents", "prompt")
# Another value drops what was cached of the messages.
_SETTINGS = ("tool_choice", "thinking", "toolConfig")
# Inside a schema or a call's arguments every key is prompt, and so is their order.
_FREE_FORM = frozenset(
    {"input_schema", "parameters", "parametersJsonSchema", "schema", "input", "args", "response"}
)
_NOT_PROMPT = frozenset({"cache_control", "internal_chat_message_metadata_passthrough"})
# Claude Code sends this as a block of the system prompt, but it is a header for the API.
_BILLING = "x-anthropic-billing-header:"
_MAX_DEPTH = 60


@dataclass(frozen=True)
class Part:
    """One value, and its place in the body."""

    place: str
    text: str

    @property
    def slot(self) -> str:
        """A client turns a string into one block of text to mark it for the cache, and back."""
        return self.place.removesuffix("[0].text")

    @property
    def size(self) -> int:
        """With its key, which the model is sent too."""
        return len(self.text) + len(self.slot.rpartition(".")[2])


def body_of(text: str) -> dict[str, Any] | None:
    """None for anything but a request. Gemini's Code Assist wraps one in `request`."""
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


def _rank(key: str) -> tuple[bool, str]:
    return key not in ("role", "name", "type"), key


def _entries(value: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A provider renders its own keys in its own order, however they are sent."""
    for key in sorted(value.keys() - _NOT_PROMPT, key=_rank):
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
