"""Windsurf, from its documents. Its hooks can block an act, and cannot add context."""

from dataclasses import replace
from pathlib import Path

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Payload, text_in
from gitmem.agents.profiles.profile import (
    EXPORT,
    Profile,
    Site,
    skill_in,
)

# Each action as an event and a tool of Claude Code's.
_ACTIONS = {
    "pre_user_prompt": ("UserPromptSubmit", ""),
    "pre_run_command": ("PreToolUse", "Bash"),
    "pre_write_code": ("PreToolUse", "MultiEdit"),
    "post_run_command": ("PostToolUse", "Bash"),
    "post_write_code": ("PostToolUse", "MultiEdit"),
}


def _site(agent: Profile, root: Path | None) -> Site:
    folder = root / ".windsurf" if root else Path.home() / ".codeium" / "windsurf"
    servers = {} if root else {folder / "mcp_config.json": "mcpServers"}
    return Site(agent, root, folder / "hooks.json", servers, skill_in(folder))


def _parse(payload: Payload) -> HookEvent | None:
    name, tool = _ACTIONS.get(text_in(payload, "agent_action_name"), ("", ""))
    given = payload.get("tool_info")
    common = {
        "hook_event_name": name,
        "session_id": payload.get("trajectory_id"),
        "cwd": text_in(given, "cwd"),
        "prompt": text_in(given, "user_prompt"),
        "tool_name": tool,
        "tool_input": given,
    }
    event = events.read("windsurf", common, lambda *_: (None, ""), keys={"command_line": "command"})
    return event and replace(event, takes_context=False, can_show_the_user=False)


PROFILE = Profile(
    name="windsurf",
    title="Windsurf",
    site=_site,
    to_do=(EXPORT,),
    to_do_in_a_project=(
        "Windsurf has no MCP servers for one project; add `gitmem mcp` to its own",
    ),
    events=dict.fromkeys(_ACTIONS),
    timeout=None,
    groups_hooks=False,
    parse=_parse,
    render=lambda event, reply: {"blocked": reply.text},
    blocks_by_exit_status=True,
)
