"""Copilot CLI, and Copilot in VS Code, which reads the same hooks in its own way."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Outcome, Payload, Reply, text_in
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    own_folder,
    shared_skill,
)
from gitmem.agents.profiles.readers import copilot as reader

# The CLI uses Claude Code's names already. These are the editor's.
_TOOLS = {
    "run_in_terminal": "Bash",
    "create_file": "Write",
    "replace_string_in_file": "Edit",
    "insert_edit_into_file": "Edit",
}
_KEYS = {
    "file_text": "content",
    "old_str": "old_string",
    "new_str": "new_string",
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
}
_EXIT = re.compile(r"<[^<>\n]*(?:completed|exited) with exit code (-?\d+)>\s*\Z")


def _site(agent: Profile, root: Path | None) -> Site:
    folder = root / ".github" if root else own_folder(None, ".copilot", "COPILOT_HOME")
    servers = {folder / ("mcp.json" if root else "mcp-config.json"): "mcpServers"}
    servers |= {root / ".vscode" / "mcp.json": "servers"} if root else {}
    return Site(agent, root, folder / "hooks" / "gitmem.json", servers, shared_skill(root))


def _is_the_cli() -> bool:
    """Only its hooks get this. An agent that was started from its shell has COPILOT_CLI too."""
    return "COPILOT_PROJECT_DIR" in os.environ


def _is_sender(payload: Payload) -> bool:
    return _is_the_cli() or ("timestamp" in payload and "CLAUDECODE" not in os.environ)


def _outcome(event: HookEvent, payload: Payload) -> Outcome:
    """The tool succeeds whatever the command does, and the exit code ends its text."""
    output = text_in(payload.get("tool_result"), "text_result_for_llm")
    ended = _EXIT.search(output[-200:])
    return ended[1] != "0" if ended else None, output or text_in(payload, "tool_response")


def _as_patch(replacements: list[object]) -> str:
    """One call of the editor's may change several files."""
    files: dict[str, list[str]] = {}
    for one in replacements:
        for sign, key in (("-", "oldString"), ("+", "newString")):
            lines = [sign + line for line in text_in(one, key).split("\n")]
            files.setdefault(text_in(one, "filePath"), []).extend(lines)
    sections = ("\n".join([f"*** Update File: {path}", *lines]) for path, lines in files.items())
    return "\n".join(["*** Begin Patch", *sections])


def _in_common_form(payload: Payload) -> Payload:
    # A sub-agent has a session of its own.
    common = {
        **payload,
        "session_id": text_in(payload, "parent_agent_id", "session_id", "sessionId"),
    }
    if "agentName" in payload:  # this one event comes with no name
        common.setdefault("hook_event_name", "SubagentStart")
    if payload.get("source") == "new":
        common["source"] = "startup"
    if (tool := text_in(payload, "tool_name")).startswith("gitmem-"):
        common["tool_name"] = f"mcp__{tool}"
    given = payload.get("tool_input")
    # OpenAI's models edit by a patch, which is the tool's whole input.
    patch = given if isinstance(given, str) else text_in(given, "input", "patch")
    if isinstance(given, Mapping) and isinstance(given.get("replacements"), list):
        patch = _as_patch(given["replacements"])
    if patch.lstrip().startswith("*** Begin Patch"):
        common |= {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    return common


def _parse(payload: Payload) -> HookEvent | None:
    event = events.read("copilot", _in_common_form(payload), _outcome, _TOOLS, _KEYS)
    if not event or (event.subagent and event.step in ("prompt", "stop")):
        return None
    if event.step == "prompt" and text_in(payload, "prompt") and not event.prompt:
        return None  # gitmem's own request to go on, which starts no new turn
    if _is_the_cli():
        return replace(event, can_show_the_user=False)
    return replace(event, takes_context=event.takes_context and event.step != "prompt")


def _render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if _is_the_cli() and not reply.blocks:
        return {"additionalContext": reply.text}
    if event.step == "stop" and not _is_the_cli():
        return events.nested(event, decision="block", reason=reply.text)
    return events.render(event, reply)


PROFILE = Profile(
    name="copilot",
    title="Copilot",
    site=_site,
    to_do_in_a_project=("start Copilot in this project, and say that you trust the folder",),
    # VS Code ignores matchers, and names its tools differently.
    events=dict.fromkeys(
        (
            *("SessionStart", "SubagentStart", "UserPromptSubmit"),
            *("PreToolUse", "PostToolUse", "PostToolUseFailure"),
            *("PreCompact", "Stop", "SessionEnd"),
        )
    ),
    groups_hooks=False,
    handler={"type": "command"},
    header={"version": 1},
    switches={("disableAllHooks",): True},
    allows_comments=True,
    parse=_parse,
    render=_render,
    is_sender=_is_sender,
    reader=reader,
)
