"""Claude Code."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Outcome, Payload, Reply
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    folder_from_env,
    own_folder,
    skill_in,
)
from gitmem.agents.profiles.readers import claude_code as reader

# As part of a plugin, the server's name becomes plugin_gitmem_gitmem.
_MATCHER = (
    "^(Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|EnterPlanMode|ExitPlanMode"
    "|mcp__(plugin_gitmem_)?gitmem__.*)$"
)
# Claude Code's result has none of these keys.
_STATUS_KEY = re.compile(r"(?i)(exit|return)?_?(code|status)|(is_?)?error|success")


def _site(agent: Profile, root: Path | None) -> Site:
    folder = own_folder(root, ".claude", "CLAUDE_CONFIG_DIR")
    home = folder_from_env("CLAUDE_CONFIG_DIR") or Path.home()
    servers = {root / ".mcp.json" if root else home / ".claude.json": "mcpServers"}
    # In the shared settings file, a status line would replace every teammate's own.
    personal = folder / ("settings.local.json" if root else "settings.json")
    return Site(agent, root, folder / "settings.json", servers, skill_in(folder), personal)


def _outcome(event: HookEvent, payload: Payload) -> Outcome:
    """There is no exit code, since a failure has its own event."""
    result = payload.get("tool_response")
    failed, output = events.by_exit_code(result)
    if failed is not None or not output or not isinstance(result, Mapping):
        return failed, output
    is_claudes = isinstance(result.get("stdout"), str)
    return False if is_claudes and not any(map(_STATUS_KEY.fullmatch, result)) else None, output


def _render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    # Added context also makes it go on, and a blocked stop is shown to the user as an error.
    return events.render(event, replace(reply, blocks=reply.blocks and event.step != "stop"))


PROFILE = Profile(
    name="claude-code",
    title="Claude Code",
    site=_site,
    to_do_in_a_project=("when Claude Code asks about the project's MCP server gitmem, allow it",),
    is_started_at_the_top=True,
    events={
        **dict.fromkeys(("SessionStart", "SubagentStart", "UserPromptSubmit")),
        **dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), _MATCHER),
        **dict.fromkeys(("PreCompact", "Stop", "SessionEnd")),
    },
    switches={("disableAllHooks",): True},
    parse=lambda payload: events.read("claude-code", payload, _outcome),
    render=_render,
    needs_an_answer=True,  # for Cursor, which runs these hooks too
    reader=reader,
)
