"""For each agent: where its settings are, and which events gitmem listens to.

Codex ties its trust to a hash of each entry, so a changed matcher or timeout silences the hook
until every user trusts it again.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gitmem.records.errors import InvalidInput
from gitmem.records.text import one_line

USAGE_SKILL = "remember-and-recall-with-gitmem"


@dataclass(frozen=True, kw_only=True)
class Profile:
    """How to write one agent's hooks. `events` maps each event to its tool matcher, if it has
    one."""

    name: str
    title: str
    events: Mapping[str, str | None]
    timeout: int = 10
    shorter_timeouts: Mapping[str, int] = field(default_factory=dict)
    groups_hooks: bool = True
    allows_comments: bool = False
    allows_byte_order_mark: bool = True


@dataclass(frozen=True)
class Site:
    """Where one agent's files are for a project, or for the user if `root` is None."""

    agent: Profile
    root: Path | None
    hooks: Path
    servers: Path
    skill: Path
    status_line: Path | None = None

    @property
    def scope(self) -> str:
        return "project" if self.root else "user"

    def command(self, verb: str) -> str:
        return f"gitmem {verb} {self.agent.name}" + ("" if self.root else " --user")


# As part of a plugin, the server's name becomes plugin_gitmem_gitmem.
_CLAUDE_TOOLS = (
    "^(Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit|EnterPlanMode|ExitPlanMode"
    "|mcp__(plugin_gitmem_)?gitmem__.*)$"
)
_CODEX_TOOLS = "^(Bash|apply_patch|update_plan|mcp__gitmem__.*)$"
_GEMINI_TOOLS = (
    "^(run_shell_command|read_file|replace|write_file"
    "|enter_plan_mode|exit_plan_mode|mcp_gitmem_.*)$"
)
_CURSOR_TOOLS = (
    "^(Shell|Read|Write|Delete|MCP:(remember|recall|outcome|why|change_status|wrap_up|context))$"
)

_PROFILES = (
    Profile(
        name="claude-code",
        title="Claude Code",
        events={
            **dict.fromkeys(("SessionStart", "SubagentStart", "UserPromptSubmit")),
            **dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), _CLAUDE_TOOLS),
            **dict.fromkeys(("PreCompact", "Stop", "SessionEnd")),
        },
    ),
    Profile(
        name="codex",
        title="Codex",
        events={
            **dict.fromkeys(("SessionStart", "UserPromptSubmit")),
            **dict.fromkeys(("PreToolUse", "PostToolUse"), _CODEX_TOOLS),
            **dict.fromkeys(("PreCompact", "Stop", "SessionEnd")),
        },
        shorter_timeouts={"SessionEnd": 3},  # Codex warns of a longer one at every start
        allows_byte_order_mark=False,
    ),
    Profile(
        name="gemini",
        title="Gemini CLI",
        events={
            **dict.fromkeys(("SessionStart", "BeforeAgent")),
            **dict.fromkeys(("BeforeTool", "AfterTool"), _GEMINI_TOOLS),
            **dict.fromkeys(("PreCompress", "AfterAgent", "SessionEnd")),
        },
        timeout=10_000,  # milliseconds
        allows_byte_order_mark=False,
        allows_comments=True,
    ),
    Profile(
        name="cursor",
        title="Cursor",
        events={
            **dict.fromkeys(("sessionStart", "beforeSubmitPrompt")),
            **dict.fromkeys(("preToolUse", "postToolUse", "postToolUseFailure"), _CURSOR_TOOLS),
            **dict.fromkeys(("preCompact", "stop")),
        },
        groups_hooks=False,
        allows_comments=True,
    ),
)
AGENTS = {profile.name: profile for profile in _PROFILES}


def profile_of(name: str) -> Profile:
    if name not in AGENTS:
        raise InvalidInput(
            f"{one_line(name)!r} is not an agent that gitmem connects to",
            f"choose one of {', '.join(AGENTS)}",
        )
    return AGENTS[name]


def _folder_from_env(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def site_of(agent: Profile, root: Path | None) -> Site:
    base = root or Path.home()
    skill = Path("skills", USAGE_SKILL, "SKILL.md")
    if agent.name == "claude-code":
        custom = None if root else _folder_from_env("CLAUDE_CONFIG_DIR")
        folder = custom or base / ".claude"
        servers = root / ".mcp.json" if root else (custom or base) / ".claude.json"
        # In the shared settings file, a status line would replace every teammate's own.
        personal = folder / ("settings.local.json" if root else "settings.json")
        return Site(agent, root, folder / "settings.json", servers, folder / skill, personal)
    if agent.name == "codex":
        folder = (None if root else _folder_from_env("CODEX_HOME")) or base / ".codex"
        hooks, servers = folder / "hooks.json", folder / "config.toml"
    elif agent.name == "gemini":
        base = root or _folder_from_env("GEMINI_CLI_HOME") or base
        hooks = servers = base / ".gemini" / "settings.json"
    else:
        hooks, servers = base / ".cursor" / "hooks.json", base / ".cursor" / "mcp.json"
    return Site(agent, root, hooks, servers, base / ".agents" / skill)
