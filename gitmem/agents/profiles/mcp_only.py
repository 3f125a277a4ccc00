"""Agents that get the MCP server and the skill, and no hooks. All are from their documents."""

from pathlib import Path

from gitmem.agents.profiles.profile import (
    EXPORT,
    Profile,
    Site,
    own_folder,
    shared_skill,
    skill_in,
)


def _kiro(agent: Profile, root: Path | None) -> Site:
    folder = own_folder(root, ".kiro")
    servers = folder / "settings" / "mcp.json"
    return Site(agent, root, servers, {servers: "mcpServers"}, skill_in(folder))


def _amp(agent: Profile, root: Path | None) -> Site:
    settings = (root / ".amp" if root else Path.home() / ".config" / "amp") / "settings.json"
    return Site(agent, root, settings, {settings: "amp.mcpServers"}, shared_skill(root))


def _goose(agent: Profile, root: Path | None) -> Site:
    servers = own_folder(root, ".agents") / "plugins" / "gitmem" / ".mcp.json"
    return Site(agent, root, servers, {servers: "mcpServers"}, shared_skill(root))


PROFILES = (
    Profile(name="kiro", title="Kiro", site=_kiro, sign=".kiro", to_do=(EXPORT,)),
    Profile(
        name="amp",
        title="Amp",
        site=_amp,
        to_do=(EXPORT,),
        to_do_in_a_project=("allow the server with `amp mcp approve gitmem`",),
        allows_comments=True,
    ),
    Profile(name="goose", title="Goose", site=_goose, sign=".config/goose", to_do=(EXPORT,)),
)
