"""Read a transcript of Claude Code, Codex, Gemini CLI or Cursor as turns."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from gitmem.importing.transcripts.formats import (
    Event,
    Json,
    Message,
    Result,
    ToolCall,
    codex_output,
    events_of,
    mapping,
    mappings,
    objects,
    shell_line,
    string,
)
from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.prompts.prose import own_words

_MAX_TEXT = 20_000
_MAX_OUTPUT = 4_000
# The oldest turns are dropped beyond this many characters. Each turn also counts for a fixed
# overhead.
_MAX_KEPT = 20_000_000
_TURN_OVERHEAD = 400
# The short tail is nearly always enough, but a command's line contains its output three times.
_EXIT_CODE_TAILS = (256_000, 8_000_000)
_TASKS_TAIL = 32_000_000

_SHELL_TOOLS = word_set(
    """
    Bash PowerShell Shell shell shell_command exec_command run_shell_command run_terminal_cmd
    """
)
_TASK_LISTS = {
    "TodoWrite": "todos",
    "todo_write": "todos",
    "write_todos": "todos",
    "update_plan": "plan",
}
_FINISHED = ("completed", "cancelled", "deleted")
_NEW_TASK = re.compile(r"Task #(\w+) created")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Turn:
    """A message, or a shell command (`text`) with its `output`."""

    role: Literal["user", "agent", "command"]
    text: str
    output: str = ""
    failed: bool = False
    time: datetime | None = None


def _cut(text: str, limit: int) -> str:
    kept = text if len(text) <= limit else f"{text[: limit // 2]}\n…\n{text[-limit // 2 :]}"
    return _NOT_TEXT.sub("\ufffd", kept).strip()


def _time(line: Json) -> datetime | None:
    try:
        time = datetime.fromisoformat(string(line.get("timestamp")))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _events(path: Path, tail_bytes: int | None) -> Iterator[tuple[Event, Json]]:
    for found in objects(path, tail_bytes):
        # Gemini CLI used to save one object with all the messages.
        for line in mappings(found.get("messages")) or [found]:
            yield from ((event, line) for event in events_of(line))


class _Turns:
    """The newest turns by their ids, since a message or a result may be written several times."""

    def __init__(self) -> None:
        self.by_id: OrderedDict[str, Turn] = OrderedDict()
        self.unfinished: set[str] = set()
        self._size = self._count = 0

    def _put(self, id: str, turn: Turn) -> None:
        self._count += 1
        id = id[:200] or f"#{self._count}"
        self._size += self._weight(turn) - self._weight(self.by_id.get(id))
        self.by_id[id] = turn
        while self._size > _MAX_KEPT:
            oldest, dropped = self.by_id.popitem(last=False)
            self._size -= self._weight(dropped)
            self.unfinished.discard(oldest)

    @staticmethod
    def _weight(turn: Turn | None) -> int:
        return len(turn.text) + len(turn.output) + _TURN_OVERHEAD if turn else 0

    def add(self, event: Event, time: datetime | None) -> None:
        known = self.by_id.get(event.id)
        if isinstance(event, Message):
            if text := _cut(own_words(event.text), _MAX_TEXT):
                self._put(event.id, Turn(event.role, text, time=time))
        elif isinstance(event, ToolCall):
            line = shell_line(event.arguments.get("command") or event.arguments.get("cmd"))
            if event.name in _SHELL_TOOLS and line.strip() and not known:
                # Cursor records neither ids nor results.
                self.unfinished.add(event.id)
                self._put(event.id, Turn("command", _cut(line, _MAX_TEXT), time=time))
        elif known and event.failed is not None and event.id in self.unfinished:
            self.unfinished.remove(event.id)
            output = _cut(own_words(event.output), _MAX_OUTPUT)
            self._put(event.id, replace(known, output=output, failed=event.failed))


def read_turns(path: Path, *, tail_bytes: int | None = None) -> list[Turn]:
    """Read the messages and commands, oldest first, without hook text, rules and summaries.

    This never raises. A command that was denied or has not ended is left out, so that it is not
    mistaken for a success.
    """
    turns = _Turns()
    for event, line in _events(path, tail_bytes):
        turns.add(event, _time(line))
    return [turn for id, turn in turns.by_id.items() if id not in turns.unfinished]


def codex_exit_code(path: Path, call_id: str) -> int | None:
    """The exit code of a recent command, which Codex does not tell its hooks."""
    if not call_id:
        return None
    for tail in _EXIT_CODE_TAILS:
        code = None
        for line in objects(path, tail, call_id.encode(errors="replace")):
            payload = mapping(line.get("payload"))
            item = mapping(payload.get("item")) or payload
            if call_id in (item.get("id"), item.get("call_id")):
                found = item.get("exit_code", codex_output(item.get("output"))[0])
                code = found if isinstance(found, int) else code
        if code is not None:
            return code
    return None


def _listed(call: ToolCall) -> dict[str, Json]:
    items = mappings(call.arguments.get(_TASK_LISTS[call.name]))
    return {str(item.get("id", number)): item for number, item in enumerate(items)}


def open_tasks(path: Path) -> list[str]:
    """The unfinished items of the agent's newest list of tasks."""
    tasks: dict[str, Json] = {}
    creating: dict[str, Json] = {}
    for event, _ in _events(path, _TASKS_TAIL):
        if isinstance(event, Result):
            if (task := creating.pop(event.id, None)) and (new := _NEW_TASK.match(event.output)):
                tasks[new[1]] = task
        elif isinstance(event, ToolCall) and event.name in _TASK_LISTS:
            kept = tasks if event.arguments.get("merge") else {}
            tasks = kept | {id: kept.get(id, {}) | item for id, item in _listed(event).items()}
        elif isinstance(event, ToolCall) and event.name == "TaskCreate":
            creating[event.id] = event.arguments
        elif isinstance(event, ToolCall) and event.name == "TaskUpdate":
            tasks.get(str(event.arguments.get("taskId")), {}).update(event.arguments)
    titles = (
        next(filter(None, map(task.get, ("content", "subject", "step", "description"))), "")
        for task in tasks.values()
        if task.get("status") not in _FINISHED
    )
    return [_cut(title, 500) for title in map(string, titles) if title.strip()]
