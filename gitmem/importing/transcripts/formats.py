"""Read each agent's JSON Lines as messages, tool calls and results. A file may be half written."""

import codecs
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

from gitmem.recall.prompts.prose import own_words
from gitmem.recall.shell.commands import SHELLS, program_name

Json = dict[str, Any]

# A longer line is an image or a copy of a whole request.
MAX_LINE_BYTES = 8_000_000

_CLAUDE_EXIT = re.compile(r"(?:Error: )?Exit code \d+\n?")
_CODEX_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_GEMINI_FOOTER = re.compile(r"(Exit Code|Signal|Error|Process Group PGID|Background PIDs): (.*)")
_NOT_A_MESSAGE = ("isMeta", "isCompactSummary", "isSidechain", "hookText", "isApiErrorMessage")


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def parse_object(data: bytes | str) -> Json:
    """Parse a JSON object. Anything else gives an empty one."""
    text = data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data
    try:
        return mapping(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return {}


def _lines(file: BinaryIO, *, mid_line: bool) -> Iterator[bytes]:
    while line := file.readline(MAX_LINE_BYTES):
        is_cut = len(line) == MAX_LINE_BYTES and not line.endswith(b"\n")
        if not (mid_line or is_cut):
            yield line
        mid_line = is_cut


def _unusual_lines(file: BinaryIO) -> list[bytes] | None:
    """The lines of a file that is one indented object or is in UTF-16.

    None for plain JSON Lines.
    """
    head = file.read(16)
    file.seek(0)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file.read(MAX_LINE_BYTES).decode("utf-16", "replace").encode().splitlines()
    if head.removeprefix(codecs.BOM_UTF8).startswith((b"{\n", b"{\r")):
        return [file.read(MAX_LINE_BYTES)]
    return None


def objects(path: Path, tail_bytes: int | None = None, containing: bytes = b"") -> Iterator[Json]:
    """Parse each line that contains the given bytes. An unreadable file yields nothing."""
    try:
        if not path.is_file():  # opening a pipe would hang
            return
        with path.open("rb") as file:
            whole = _unusual_lines(file)
            start = 0 if tail_bytes is None else max(0, file.seek(0, 2) - max(0, tail_bytes))
            # Start one byte early, so that a line which begins exactly at `start` is kept.
            file.seek(max(0, start - 1))
            for line in whole or _lines(file, mid_line=start > 0):
                if containing in line and (found := parse_object(line)):
                    yield found
    except (OSError, ValueError):
        return


@dataclass(frozen=True)
class Message:
    """A later message with the same `id` replaces it."""

    role: Literal["user", "agent"]
    text: str
    id: str = ""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Result:
    """`failed` is None when the call was denied or has not ended."""

    id: str
    output: str
    failed: bool | None


Event = Message | ToolCall | Result


def _text(content: object) -> str:
    parts = (string(part.get("text")) for part in mappings(content) if not part.get("thought"))
    return string(content) or "\n".join(filter(None, parts))


def shell_line(command: object) -> str:
    """The command as one line. Codex records it as a list such as ["bash", "-c", line]."""
    if not isinstance(command, list):
        return string(command)
    words = list(map(string, command))
    return words[-1] if len(words) > 2 and program_name(words[0]) in SHELLS else shlex.join(words)


def _claude_result(block: Json, line: Json) -> Result:
    id, output = string(block.get("tool_use_id")), _text(block.get("content"))
    if not block.get("is_error"):
        details = mapping(line.get("toolUseResult"))
        unfinished = details.get("interrupted") or details.get("backgroundTaskId")
        return Result(id, output, None if unfinished else False)
    exit = _CLAUDE_EXIT.match(output)
    return Result(id, output[exit.end() :], True) if exit else Result(id, output, None)


def _claude_or_cursor(line: Json) -> Iterator[Event]:
    role, content = line.get("role") or line.get("type"), mapping(line["message"]).get("content")
    if role not in ("user", "assistant") or any(map(line.get, _NOT_A_MESSAGE)):
        return
    text = _text(content)
    if role == "user" and "<user_query>" in text:
        text = text.partition("<user_query>")[2].partition("</user_query>")[0]
    yield Message("user" if role == "user" else "agent", text, string(line.get("uuid")))
    for block in mappings(content):
        if block.get("type") == "tool_use":
            id = string(block.get("id"))
            yield ToolCall(id, string(block.get("name")), mapping(block.get("input")))
        elif block.get("type") == "tool_result":
            yield _claude_result(block, line)


def _codex_item(item: Json) -> Iterator[Event]:
    id, kind = string(item.get("id")), item.get("type")
    if kind in ("UserMessage", "AgentMessage"):
        yield Message("user" if kind == "UserMessage" else "agent", _text(item.get("content")))
    elif kind == "CommandExecution":
        code = item.get("exit_code")
        yield ToolCall(id, "shell", {"command": item.get("command")})
        failed = code != 0 if isinstance(code, int) and item.get("status") != "declined" else None
        yield Result(id, string(item.get("aggregated_output")), failed)


def codex_output(output: object) -> tuple[int | None, str]:
    """Read the exit code and output from a tool result. Older versions record them nowhere else."""
    text = _text(output)
    wrapped = parse_object(text) if text.startswith('{"output"') else {}
    if isinstance(code := mapping(wrapped.get("metadata")).get("exit_code"), int):
        return code, string(wrapped.get("output"))
    head, _, rest = text.partition("Output:\n")
    exit = _CODEX_EXIT.search(head[:500])
    return (int(exit[1]) if exit else None), rest


def _codex(payload: Json) -> Iterator[Event]:
    kind, id = payload.get("type"), string(payload.get("call_id"))
    if kind == "item_completed":
        yield from _codex_item(mapping(payload.get("item")))
    elif kind in ("user_message", "agent_message"):
        yield Message("user" if kind == "user_message" else "agent", string(payload.get("message")))
    elif kind == "function_call":
        yield ToolCall(
            id, string(payload.get("name")), parse_object(string(payload.get("arguments")))
        )
    elif kind == "function_call_output":
        code, output = codex_output(payload.get("output"))
        if code is not None:
            yield Result(id, output, code != 0)


def _gemini_result(call: Json) -> Result:
    responses = (mapping(part.get("functionResponse")) for part in mappings(call.get("result")))
    told = "\n".join(string(mapping(each.get("response")).get("output")) for each in responses)
    bare = own_words(told).removeprefix("<untrusted_context>").removesuffix("</untrusted_context>")
    lines, footer = bare.strip().removeprefix("Output: ").split("\n"), dict[str, str]()
    while lines and (field := _GEMINI_FOOTER.match(lines[-1])) and field[1] not in footer:
        if field[1] == "Error" and field[2] != "(none)":
            break
        footer[field[1]] = field[2]
        lines.pop()
    was_killed = footer.get("Signal", "(none)") not in ("(none)", "0")
    failed = footer.get("Exit Code", "0") != "0" or was_killed
    ended = call.get("status") == "success" or "Exit Code" in footer
    output = "\n".join(lines)
    if output == "(empty)":
        output = ""
    return Result(string(call.get("id")), output, failed if ended else None)


def _gemini(line: Json) -> Iterator[Event]:
    text, id = _text(line.get("content")), string(line.get("id"))
    if line["type"] == "gemini":
        yield Message("agent", text, id)
    # Gemini CLI records a hook's feedback as a user message, but displays the previous prompt for
    # it.
    elif own_words(_text(line.get("displayContent"))) in text:
        yield Message("user", text, id)
    for call in mappings(line.get("toolCalls")):
        yield ToolCall(string(call.get("id")), string(call.get("name")), mapping(call.get("args")))
        yield _gemini_result(call)


def events_of(line: Json) -> Iterator[Event]:
    attachment = mapping(line.get("attachment"))
    if "payload" in line:
        yield from _codex(mapping(line["payload"]))
    elif "message" in line:
        yield from _claude_or_cursor(line)
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        # This is a message that the user typed while Claude Code was still working.
        yield Message("user", _text(attachment.get("prompt")), string(line.get("uuid")))
    elif line.get("type") in ("user", "gemini"):
        yield from _gemini(line)
