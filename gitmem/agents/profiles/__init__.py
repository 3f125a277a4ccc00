"""The agents that gitmem connects to. Each has a module here, with its profile and its parser."""

from pathlib import Path

from gitmem.agents.profiles import (
    claude_code,
    cline,
    codex,
    copilot,
    cursor,
    gemini,
    mcp_only,
    opencode,
    qwen_code,
    windsurf,
)
from gitmem.agents.profiles.profile import USAGE_SKILL, Profile, Site
from gitmem.records.errors import InvalidInput
from gitmem.records.text import one_line

__all__ = ["AGENTS", "USAGE_SKILL", "Profile", "Site", "profile_of", "site_of"]

_MODULES = (claude_code, codex, gemini, cursor, copilot, qwen_code, opencode, cline, windsurf)
_PROFILES: tuple[Profile, ...] = (*(module.PROFILE for module in _MODULES), *mcp_only.PROFILES)
AGENTS = {profile.name: profile for profile in _PROFILES}


def profile_of(name: str) -> Profile:
    if name not in AGENTS:
        raise InvalidInput(
            f"{one_line(name)!r} is not an agent that gitmem connects to",
            f"choose one of {', '.join(AGENTS)}; for any other, run `gitmem export -o AGENTS.md`",
        )
    return AGENTS[name]


def site_of(agent: Profile, root: Path | None) -> Site:
    return agent.site(agent, root)
