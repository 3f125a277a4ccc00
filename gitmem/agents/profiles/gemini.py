"""Gemini CLI."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Outcome, Payload, Reply, text_in
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    folder_from_env,
    shared_skill,
)
from gitmem.agents.profiles.readers import gemini as reader

_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "replace": "Edit",
    "write_file": "Write",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
}
_MATCHER = f"^({'|'.join(_TOOLS)}|mcp_gitmem_.*)$"
_EXIT = re.compile(r"(?m)^Exit Code: (-?\d+)$")
_OUTPUT = re.compile(r"(<untrusted_context>\s*)?Output: ")


def _site(agent: Profile, root: Path | None) -> Site:
    base = root or folder_from_env("GEMINI_CLI_HOME") or Path.home()
    settings = base / ".gemini" / "settings.json"
    return Site(agent, root, settings, {settings: "mcpServers"}, shared_skill(base))


def _outcome(event: HookEvent, payload: Payload) -> Outcome:
    """A success has no exit code, and nor has a command that timed out or is still running."""
    response = payload.get("tool_response")
    output = text_in(response, "llmContent")
    if "Command was cancelled" in output or "\nSignal: " in output:
        return None, output
    if codes := _EXIT.findall(output):
        return codes[-1] != "0", output
    has_error = isinstance(response, Mapping) and response.get("error")
    return False if _OUTPUT.match(output) and not has_error else None, output


def _render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if reply.blocks and event.step == "before":
        return {"decision": "deny", "reason": reply.text}
    return events.render(event, events.explaining_escapes(reply))


PROFILE = Profile(
    name="gemini",
    title="Gemini CLI",
    site=_site,
    is_started_at_the_top=True,
    events={
        **dict.fromkeys(("SessionStart", "BeforeAgent")),
        **dict.fromkeys(("BeforeTool", "AfterTool"), _MATCHER),
        **dict.fromkeys(("PreCompress", "AfterAgent", "SessionEnd")),
    },
    timeout=10_000,  # milliseconds
    switches={("hooksConfig", "enabled"): False},
    allows_byte_order_mark=False,
    allows_comments=True,
    parse=lambda payload: events.read("gemini", payload, _outcome, _TOOLS),
    render=_render,
    reader=reader,
)
