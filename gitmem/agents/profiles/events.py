"""A hook's event and its answer, in the form that most agents have taken from Claude Code."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from gitmem.recall.prompts import prose
from gitmem.records.text import one_line

Payload = Mapping[str, Any]
Step = Literal["start", "prompt", "before", "after", "compacting", "stop", "end"]

_NAMES: dict[Step, tuple[str, ...]] = {
    "start": ("SessionStart", "SubagentStart", "sessionStart"),
    "prompt": ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"),
    "before": ("PreToolUse", "BeforeTool", "preToolUse"),
    "after": (
        "PostToolUse",
        "PostToolUseFailure",
        "AfterTool",
        "postToolUse",
        "postToolUseFailure",
    ),
    "compacting": ("PreCompact", "PreCompress", "preCompact"),
    "stop": ("Stop", "AfterAgent", "stop"),
    "end": ("SessionEnd",),
}
STEPS = {name: step for step, names in _NAMES.items() for name in names}
# These are Claude Code's names. An agent's parser maps its own to them.
_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "NotebookEdit", "Write", "Delete", "apply_patch")
_PLANNERS = ("EnterPlanMode", "ExitPlanMode")
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "target_file", "path")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+?)\s*$")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_LONGEST_TEXT = 100_000
_ESCAPES = "Above, &lt; and &gt; stand for angle brackets. In a command, type the brackets."


@dataclass(frozen=True)
class HookEvent:
    """`name` is the agent's own name for the event, and `subagent` is a sub-agent's id. `failed` is
    None if it is not known how a command ended, or if the user stopped it. `tool_input` is what the
    agent passed to the tool. `provider` is where a prompt goes, and `reply` is the message that
    ends a turn. `takes_context` is whether text that blocks nothing would reach the model."""

    agent: str
    name: str
    step: Step
    session: str
    subagent: str = ""
    folder: Path | None = None
    transcript: Path | None = None
    source: str = ""
    prompt: str = ""
    provider: str = ""
    reply: str = ""
    tool: str = ""
    command: str = ""
    paths: tuple[str, ...] = ()
    is_planning: bool = False
    failed: bool | None = None
    output: str = ""
    is_continued: bool = False
    takes_context: bool = False
    can_show_the_user: bool = False
    tool_input: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_edit(self) -> bool:
        return self.tool in _EDITORS

    @property
    def calls_gitmem(self) -> bool:
        return "gitmem" in self.tool and self.tool.lower().startswith("mcp")

    @property
    def may_be_no_compaction(self) -> bool:
        """Gemini sends this before every request."""
        return self.name == "PreCompress" and self.source != "manual"


def text_in(values: object, *keys: str) -> str:
    """The first text under one of these keys. If it is very long, its middle is dropped."""
    found = (values.get(key) for key in keys) if isinstance(values, Mapping) else ()
    text = next((value for value in found if value and isinstance(value, str)), "")
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}\n{text[-_LONGEST_TEXT // 2 :]}"
    return _NOT_TEXT.sub("\ufffd", text)


def from_nested_json(value: object) -> object:
    """Cursor sends some objects as JSON inside a string."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def folder_of(payload: Payload) -> Path | None:
    """Where the agent is working, if that is a folder on this machine."""
    roots = payload.get("workspace_roots")
    for named in (payload.get("cwd"), *(roots if isinstance(roots, list) else ())):
        if isinstance(named, str) and Path(_NOT_TEXT.sub("", named) or "?").is_dir():
            return Path(named)
    return None


def session_of(payload: Payload) -> str:
    return one_line(text_in(payload, "conversation_id", "session_id"), 200)


# Whether a command failed, and its output.
Outcome = tuple[bool | None, str]


def _outcome(
    event: HookEvent, payload: Payload, of_result: Callable[[HookEvent, Payload], Outcome]
) -> Outcome:
    if event.step != "after":
        return None, ""
    if not event.name.endswith("Failure"):
        return of_result(event, payload)
    stopped = payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied"
    error = text_in(payload, "error", "error_message")
    return True if error and not stopped else None, error


def _with_paths(event: HookEvent) -> HookEvent:
    if event.tool == "apply_patch":
        return replace(event, paths=tuple(_PATCHED.findall(text_in(event.tool_input, "command"))))
    path = "" if event.tool.lower().startswith("mcp") else text_in(event.tool_input, *_PATH_KEYS)
    return replace(event, paths=(path,) if path else ())


def read(
    agent: str,
    payload: Payload,
    outcome: Callable[[HookEvent, Payload], Outcome],
    tools: Mapping[str, str] | None = None,
    keys: Mapping[str, str] | None = None,
) -> HookEvent | None:
    """None for an event that gitmem has no use for.

    `tools` and `keys` map the agent's names for its tools and their inputs to Claude Code's. Other
    programs run these hooks too, so `outcome` must give None for a result of an unknown shape.
    """
    if (name := text_in(payload, "hook_event_name")) not in STEPS:
        return None
    step, transcript = STEPS[name], text_in(payload, "transcript_path")
    subagent = one_line(text_in(payload, "agent_id"), 200)
    event = HookEvent(
        agent=agent,
        name=name,
        step=step,
        session=session_of(payload) or "unnamed",
        subagent=subagent,
        folder=folder_of(payload),
        transcript=Path(transcript) if transcript else None,
        source=text_in(payload, "source", "trigger"),
        prompt=prose.own_words(text_in(payload, "prompt")),
        reply=text_in(payload, "last_assistant_message", "prompt_response"),
        is_planning=payload.get("permission_mode") == "plan",
        is_continued=bool(payload.get("stop_hook_active")),
        takes_context=step in ("start", "prompt", "after") or name == "PreToolUse",
        can_show_the_user=step in ("start", "prompt", "stop") and not subagent,
    )
    if step not in ("before", "after"):
        return event
    tool, given = text_in(payload, "tool_name"), from_nested_json(payload.get("tool_input"))
    tool, items = (tools or {}).get(tool, tool), given.items() if isinstance(given, Mapping) else ()
    renamed = {(keys or {}).get(key, key): value for key, value in items}
    event = replace(event, tool=tool, tool_input=renamed, is_planning=tool in _PLANNERS)
    if tool not in _SHELLS:
        return _with_paths(event)
    failed, output = _outcome(event, payload, outcome)
    return replace(event, command=text_in(renamed, "command"), failed=failed, output=output)


def by_exit_code(result: object) -> Outcome:
    """Of a result with `stdout`, `stderr` or `output`, and perhaps an `exitCode`."""
    if not isinstance(result, Mapping) or any(map(result.get, ("interrupted", "backgroundTaskId"))):
        return None, ""
    output = "\n".join(text_in(result, key) for key in ("stdout", "stderr", "output"))
    return code != 0 if type(code := result.get("exitCode")) is int else None, output


def read_from_plugin(
    agent: str, payload: Payload, tools: Mapping[str, str], keys: Mapping[str, str]
) -> HookEvent | None:
    """A plugin cannot make its agent go on, and adds context only after a tool."""
    event = read(agent, payload, lambda _, p: by_exit_code(p.get("tool_response")), tools, keys)
    return event and replace(
        event,
        is_continued=event.step == "stop",
        takes_context=event.takes_context and event.step != "before",
        can_show_the_user=False,
    )


@dataclass(frozen=True)
class Reply:
    """With `blocks`, the agent may not run the tool or end its turn, and `text` says why. `news`
    is for the user, and not for the model."""

    text: str = ""
    blocks: bool = False
    news: str = ""


def nested(event: HookEvent, **answer: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event.name, **answer}}


def render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if not reply.blocks:
        return nested(event, additionalContext=reply.text)
    if event.step == "stop":
        return {"decision": "block", "reason": reply.text}
    return nested(event, permissionDecision="deny", permissionDecisionReason=reply.text)


def render_for_plugin(event: HookEvent, reply: Reply) -> dict[str, Any]:
    return {"text": reply.text, "blocks": reply.blocks}


def explaining_escapes(reply: Reply) -> Reply:
    """For an agent that escapes angle brackets in added context, which would break `2>&1`."""
    body = reply.text.rpartition("</gitmem>")[0]
    if reply.blocks or not re.search("[<>]", re.sub("</?gitmem>", "", body)):
        return reply
    return replace(reply, text=f"{body}{_ESCAPES}\n{reply.text[len(body) :]}")
