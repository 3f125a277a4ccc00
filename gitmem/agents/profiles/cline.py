"""Cline. Its CLI drops the context that a hook adds, so `cline.js` sends the events."""

from collections.abc import Mapping
from pathlib import Path

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Payload, text_in
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    folder_from_env,
    own_folder,
    shared_skill,
)
from gitmem.agents.profiles.readers import cline as reader

_TOOLS = {"run_commands": "Bash", "read_files": "Read", "editor": "Edit"}
_KEYS = {"old_text": "old_string", "new_text": "new_string"}


def _site(agent: Profile, root: Path | None) -> Site:
    folder = own_folder(root, ".cline", "CLINE_DIR")
    data = folder_from_env("CLINE_DATA_DIR") or folder / "data"
    servers = {} if root else {data / "settings" / "cline_mcp_settings.json": "mcpServers"}
    return Site(agent, root, folder / "plugins" / "gitmem.js", servers, shared_skill(root))


def _parse(payload: Payload) -> HookEvent | None:
    tool, given = text_in(payload, "tool_name"), payload.get("tool_input")
    if tool.startswith("gitmem__"):
        payload = {**payload, "tool_name": f"mcp__{tool}"}
    elif tool == "apply_patch":
        patch = given if isinstance(given, str) else text_in(given, "input")
        payload = {**payload, "tool_input": {"command": patch}}
    elif tool == "editor" and isinstance(given, Mapping) and not given.get("old_text"):
        payload = {**payload, "tool_input": {**given, "old_text": ""}}  # it creates or inserts
    return events.read_from_plugin("cline", payload, _TOOLS, _KEYS)


PROFILE = Profile(
    name="cline",
    title="Cline",
    site=_site,
    sign=".cline",
    to_do_in_a_project=(
        "Cline has no MCP servers for one project; `cline mcp install gitmem -- gitmem mcp` adds "
        "gitmem's tools for all of them",
    ),
    server={"timeout": 60},  # or it gives up on a start that takes ten seconds
    plugin="cline.js",
    parse=_parse,
    render=events.render_for_plugin,
    reader=reader,
)
