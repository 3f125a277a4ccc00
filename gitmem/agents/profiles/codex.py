"""Codex."""

from pathlib import Path

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Outcome, Payload, text_in
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    own_folder,
    shared_skill,
)
from gitmem.agents.profiles.readers import codex as reader
from gitmem.importing.transcripts import codex_exit_code

_MATCHER = "^(Bash|apply_patch|update_plan|mcp__gitmem__.*)$"
_TOOLS = {"update_plan": "EnterPlanMode"}
# Codex gives a server almost no environment. Without these it would look for the model and the
# user's store in other places than the hooks do.
_VARIABLES = [
    *("GITMEM_MODEL", "GITMEM_MODEL_DIR", "GITMEM_NO_DAEMON", "GITMEM_TOPIC", "GITMEM_USER_STORE"),
    *("GITMEM_DATA_DIR", "XDG_CACHE_HOME", "XDG_DATA_HOME"),
]


def _site(agent: Profile, root: Path | None) -> Site:
    folder = own_folder(root, ".codex", "CODEX_HOME")
    servers = {folder / "config.toml": "mcp_servers"}
    return Site(agent, root, folder / "hooks.json", servers, shared_skill(root))


def _outcome(event: HookEvent, payload: Payload) -> Outcome:
    call, transcript = text_in(payload, "tool_use_id"), event.transcript
    code = codex_exit_code(transcript, call) if transcript else None
    return None if code is None else code != 0, text_in(payload, "tool_response")


PROFILE = Profile(
    name="codex",
    title="Codex",
    site=_site,
    events={
        **dict.fromkeys(("SessionStart", "SubagentStart", "UserPromptSubmit")),
        **dict.fromkeys(("PreToolUse", "PostToolUse"), _MATCHER),
        **dict.fromkeys(("PreCompact", "Stop", "SessionEnd")),
    },
    shorter_timeouts={"SessionEnd": 3},  # Codex warns of a longer one at every start
    switches={("features", "hooks"): False, ("features", "codex_hooks"): False},
    server={"env_vars": _VARIABLES},
    allows_byte_order_mark=False,
    parse=lambda payload: events.read("codex", payload, _outcome, _TOOLS),
    reader=reader,
)
