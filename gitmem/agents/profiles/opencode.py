"""OpenCode. It has no hooks, so `opencode.js` sends the events and adds the MCP server."""

from pathlib import Path

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Payload, text_in
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    own_folder,
    shared_skill,
)
from gitmem.agents.profiles.readers import opencode as reader

_TOOLS = {"bash": "Bash", "edit": "Edit", "write": "Write", "plan_exit": "ExitPlanMode"}
_KEYS = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "replaceAll": "replace_all",
    "patchText": "command",
}


def _site(agent: Profile, root: Path | None) -> Site:
    settings = own_folder(None, ".config", "XDG_CONFIG_HOME") / "opencode"
    folder = root / ".opencode" if root else settings
    return Site(agent, root, folder / "plugins" / "gitmem.js", {}, shared_skill(root))


def _parse(payload: Payload) -> HookEvent | None:
    if (tool := text_in(payload, "tool_name")).startswith("gitmem_"):
        payload = {**payload, "tool_name": f"mcp__{tool}"}
    return events.read_from_plugin("opencode", payload, _TOOLS, _KEYS)


PROFILE = Profile(
    name="opencode",
    title="OpenCode",
    site=_site,
    sign=".config/opencode",
    plugin="opencode.js",
    parse=_parse,
    render=events.render_for_plugin,
    reader=reader,
)
