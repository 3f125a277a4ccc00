"""Qwen Code, which has Claude Code's events and Gemini CLI's tools."""

import re
from dataclasses import replace
from pathlib import Path

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Outcome, Payload, text_in
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    own_folder,
    skill_in,
)
from gitmem.agents.profiles.readers import qwen_code as reader

_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "edit": "Edit",
    "write_file": "Write",
    "notebook_edit": "NotebookEdit",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
}
_MATCHER = f"^({'|'.join(_TOOLS)}|mcp__gitmem__.*)$"
_EXIT = re.compile(r"(?m)^Exit Code: (-?\d+)$")


def _site(agent: Profile, root: Path | None) -> Site:
    folder = own_folder(root, ".qwen", "QWEN_HOME")
    settings = folder / "settings.json"
    return Site(agent, root, settings, {settings: "mcpServers"}, skill_in(folder))


def _outcome(event: HookEvent, payload: Payload) -> Outcome:
    output = text_in(payload.get("tool_response"), "llmContent")
    codes = _EXIT.findall(output)
    return codes[-1] != "0" if codes else None, output


def _parse(payload: Payload) -> HookEvent | None:
    # It submits each tool's result as a prompt, and a hook's request too. This key has the user's.
    if payload.get("hook_event_name") == "UserPromptSubmit":
        if "submitted_prompt" not in payload:
            return None
        payload = {**payload, "prompt": payload["submitted_prompt"]}
    event = events.read("qwen-code", payload, _outcome, _TOOLS)
    return event and replace(event, takes_context=event.takes_context and event.step != "before")


PROFILE = Profile(
    name="qwen-code",
    title="Qwen Code",
    site=_site,
    is_started_at_the_top=True,
    events={
        **dict.fromkeys(("SessionStart", "SubagentStart", "UserPromptSubmit")),
        **dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), _MATCHER),
        **dict.fromkeys(("PreCompact", "Stop", "SessionEnd")),
    },
    switches={("disableAllHooks",): True},
    allows_comments=True,
    parse=_parse,
    render=lambda event, reply: events.render(event, events.explaining_escapes(reply)),
    reader=reader,
)
