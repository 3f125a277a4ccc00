"""Parse each agent's hook input into a `HookEvent`, and render a `Reply` in that agent's form."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from gitmem.agents.one_shot import provider_of
from gitmem.agents.profiles import profile_of
from gitmem.importing.transcripts import codex_exit_code
from gitmem.recall.prompts import prose
from gitmem.records.text import one_line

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
_SHELLS = ("Bash", "PowerShell", "Shell", "run_shell_command")
_EDITORS = (
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "Write",
    "Delete",
    "apply_patch",
    "replace",
    "write_file",
)
_PLANNERS = ("EnterPlanMode", "ExitPlanMode", "update_plan", "enter_plan_mode", "exit_plan_mode")
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "target_file", "path")
_PATCHED = re.compile(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+?)\s*$")
_GEMINI_EXIT = re.compile(r"(?m)^Exit Code: (-?\d+)$")
_GEMINI_OUTPUT = re.compile(r"(<untrusted_context>\s*)?Output: ")
# Claude Code's result has none of these keys.
_STATUS_KEY = re.compile(r"(?i)(exit|return)?_?(code|status)|(is_?)?error|success")
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_LONGEST_TEXT = 100_000


@dataclass(frozen=True)
class HookEvent:
    """`name` is the agent's own name for the event, and `subagent` is a sub-agent's id. `failed` is
    None if it is not known how a command ended, or if the user stopped it. `tool_input` is what the
    agent passed to the tool. `provider` is where a prompt goes, and `reply` is the message that
    ends a turn."""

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
    tool_input: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_edit(self) -> bool:
        return self.tool in _EDITORS

    @property
    def calls_gitmem(self) -> bool:
        return "gitmem" in self.tool and self.tool.lower().startswith("mcp")

    @property
    def takes_context(self) -> bool:
        return self.step in ("start", "prompt", "after") or self.name == "PreToolUse"

    @property
    def can_show_the_user(self) -> bool:
        return (
            self.agent != "cursor"
            and self.step in ("start", "prompt", "stop")
            and not self.subagent
        )

    @property
    def may_be_no_compaction(self) -> bool:
        """Gemini sends this before every request."""
        return self.name == "PreCompress" and self.source != "manual"


def _text(values: object, *keys: str) -> str:
    """The first text under one of these keys. If it is very long, its middle is dropped."""
    found = (values.get(key) for key in keys) if isinstance(values, Mapping) else ()
    text = next((value for value in found if value and isinstance(value, str)), "")
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}\n{text[-_LONGEST_TEXT // 2 :]}"
    return _NOT_TEXT.sub("\ufffd", text)


def _from_nested_json(value: object) -> object:
    """Cursor sends some objects as JSON inside a string."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def folder_of(payload: Mapping[str, Any]) -> Path | None:
    """Where the agent is working, if that is a folder on this machine."""
    roots = payload.get("workspace_roots")
    for named in (payload.get("cwd"), *(roots if isinstance(roots, list) else ())):
        if isinstance(named, str) and Path(_NOT_TEXT.sub("", named) or "?").is_dir():
            return Path(named)
    return None


def session_of(payload: Mapping[str, Any]) -> str:
    return one_line(_text(payload, "conversation_id", "session_id"), 200)


def _gemini_command_result(response: object) -> tuple[bool | None, str]:
    """A success has no exit code, and nor has a command that timed out or is still running."""
    output = _text(response, "llmContent")
    if "Command was cancelled" in output or "\nSignal: " in output:
        return None, output
    if codes := _GEMINI_EXIT.findall(output):
        return codes[-1] != "0", output
    has_error = isinstance(response, Mapping) and response.get("error")
    return False if _GEMINI_OUTPUT.match(output) and not has_error else None, output


def _structured_command_result(agent: str, result: object) -> tuple[bool | None, str]:
    """Cursor gives an exit code. Claude Code gives none, since a failure has its own event."""
    if not isinstance(result, Mapping) or any(map(result.get, ("interrupted", "backgroundTaskId"))):
        return None, ""
    output = "\n".join(_text(result, key) for key in ("stdout", "stderr", "output"))
    if type(code := result.get("exitCode")) is int:
        return code != 0, output
    is_claudes = agent == "claude-code" and isinstance(result.get("stdout"), str)
    return False if is_claudes and not any(map(_STATUS_KEY.fullmatch, result)) else None, output


def _command_result(event: HookEvent, payload: Mapping[str, Any]) -> tuple[bool | None, str]:
    """Whether the command failed, and its output. Other programs run these hooks too, so a payload
    of an unknown shape gives None."""
    if event.name.endswith("Failure"):
        stopped = payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied"
        error = _text(payload, "error", "error_message")
        return True if error and not stopped else None, error
    response = payload.get("tool_response")
    if event.agent == "codex":
        call, transcript = _text(payload, "tool_use_id"), event.transcript
        code = codex_exit_code(transcript, call) if transcript else None
        return None if code is None else code != 0, _text(payload, "tool_response")
    if event.agent == "gemini":
        return _gemini_command_result(response)
    return _structured_command_result(
        event.agent, _from_nested_json(payload.get("tool_output", response))
    )


def _with_tool(event: HookEvent, payload: Mapping[str, Any]) -> HookEvent:
    tool, given = _text(payload, "tool_name"), _from_nested_json(payload.get("tool_input"))
    event = replace(
        event,
        tool=tool,
        tool_input=given if isinstance(given, Mapping) else {},
        is_planning=tool in _PLANNERS,
    )
    if tool in _SHELLS:
        failed, output = _command_result(event, payload) if event.step == "after" else (None, "")
        return replace(event, command=_text(given, "command"), failed=failed, output=output)
    if tool == "apply_patch":
        return replace(event, paths=tuple(_PATCHED.findall(_text(given, "command"))))
    path = "" if tool.lower().startswith("mcp") else _text(given, *_PATH_KEYS)
    return replace(event, paths=(path,) if path else ())


def _cursor_has_own_hooks(folder: Path | None) -> bool:
    roots = [*((folder, *folder.parents) if folder else ()), Path.home()]
    files = (root / ".cursor" / "hooks.json" for root in roots)
    return any(file.is_file() and b"hook cursor" in file.read_bytes() for file in files)


def parse(agent: str, payload: Mapping[str, Any]) -> HookEvent | None:
    """None for an event that gitmem has no use for."""
    profile_of(agent)
    name = _text(payload, "hook_event_name")
    # Cursor also runs the hooks in Claude Code's settings, so one event may arrive twice.
    is_really_cursor = "cursor_version" in payload and agent != "cursor"
    if name not in STEPS or (is_really_cursor and _cursor_has_own_hooks(folder_of(payload))):
        return None
    transcript = _text(payload, "transcript_path")
    event = HookEvent(
        agent="cursor" if is_really_cursor else agent,
        name=name,
        step=STEPS[name],
        session=session_of(payload) or "unnamed",
        subagent=one_line(_text(payload, "agent_id"), 200),
        folder=folder_of(payload),
        transcript=Path(transcript) if transcript else None,
        source=_text(payload, "source", "trigger"),
        prompt=prose.own_words(_text(payload, "prompt")),
        provider=provider_of(agent, os.environ, payload) if STEPS[name] == "prompt" else "",
        reply=_text(payload, "last_assistant_message", "prompt_response"),
        is_planning=payload.get("permission_mode") == "plan",
        is_continued=bool(payload.get("stop_hook_active") or payload.get("loop_count"))
        or payload.get("status") in ("aborted", "error"),
    )
    return _with_tool(event, payload) if event.step in ("before", "after") else event


@dataclass(frozen=True)
class Reply:
    """With `blocks`, the agent may not run the tool or end its turn, and `text` says why. `news`
    is for the user, and not for the model."""

    text: str = ""
    blocks: bool = False
    news: str = ""


def _for_cursor(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if not reply.blocks:
        return {"additional_context": reply.text}
    if event.step == "stop":
        return {"followup_message": reply.text}
    return {"permission": "deny", "agent_message": reply.text}


def _for_the_model(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if not reply.text:
        return {}
    if event.name[0].islower():
        return _for_cursor(event, reply)
    if not reply.blocks:
        specific = {"additionalContext": reply.text}
    elif event.step == "stop":
        return {"decision": "block", "reason": reply.text}
    elif event.agent == "gemini":
        return {"decision": "deny", "reason": reply.text}
    else:
        specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.text}
    return {"hookSpecificOutput": {"hookEventName": event.name, **specific}}


def render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    return _for_the_model(event, reply) | ({"systemMessage": reply.news} if reply.news else {})
