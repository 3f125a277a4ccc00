"""Check each link between a connected agent and gitmem."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitmem import __version__
from gitmem.agents.connect import entries, settings, trust
from gitmem.agents.connect.entries import Hook
from gitmem.agents.connect.run import is_connected, server_in
from gitmem.agents.connect.settings import peek
from gitmem.agents.file_edits import read_file, real
from gitmem.agents.profiles import AGENTS, Profile, Site, site_of
from gitmem.records.errors import InvalidInput
from gitmem.records.text import one_line
from gitmem.store import timeouts

_SECONDS_TO_START = 10


@dataclass(frozen=True)
class Finding:
    link: str
    ok: bool
    detail: str
    fix: str | None = None


def _finding(site: Site, link: str, fault: str | None, if_ok: str, fix: str = "") -> Finding:
    name = f"{site.agent.name} {link}" + ("" if site.root else " (user)")
    if not fault:
        return Finding(name, True, if_ok)
    return Finding(name, False, fault, fix or f"run `{site.command('connect')}`")


def _layers(agent: Profile, root: Path | None) -> list[Path]:
    """The agent's general settings, the strongest first."""
    sites = [site_of(agent, place) for place in dict.fromkeys((root, None))]
    if agent.name == "codex":
        return [file for site in sites for file in site.servers]
    files = (file for site in sites for file in (site.status_line, site.hooks) if file)
    return list(dict.fromkeys(files))


def _setting(agent: Profile, root: Path | None, *address: str) -> tuple[Any, Path | None]:
    values = ((peek(file, agent, *address), file) for file in _layers(agent, root))
    return next((found for found in values if found[0] is not None), (None, None))


def _has_plugin(agent: Profile, root: Path | None) -> bool:
    plugins: dict[str, Any] = {}
    for file in reversed(_layers(agent, root)) if agent.name == "claude-code" else ():
        listed = peek(file, agent, "enabledPlugins")
        plugins |= listed if isinstance(listed, dict) else {}
    return any(name.startswith("gitmem@") and on for name, on in plugins.items())


def _sites(agent: Profile, root: Path | None) -> list[Site]:
    """Where the home folder is itself the project, the two are one."""
    both = (trust.as_loaded(site_of(agent, place)) for place in (root, None))
    return list({real(site.hooks): site for site in both if is_connected(site)}.values())


def connected(root: Path | None) -> list[str]:
    """The agents that are connected in this project, for the user, or by the plugin."""
    return [name for name, a in AGENTS.items() if _sites(a, root) or _has_plugin(a, root)]


def _command(connect: str) -> Finding:
    """Found the way that the entries find it."""
    path = os.pathsep.join([str(entries.own_folder() / "bin"), os.environ.get("PATH", "")])
    fix = f"run `{connect}`, which points the agents at this installation"
    if not (program := shutil.which("gitmem", path=path)):
        return Finding("command", False, "the agents cannot find gitmem", fix)
    try:
        ran = timeouts.run([program, "--version"], timeout=_SECONDS_TO_START)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding("command", False, f"{program} does not run: {error}", fix)
    said = (ran.stdout + ran.stderr).decode(errors="replace").strip().rpartition("\n")[2]
    if ran.returncode:
        return Finding("command", False, f"{program} fails: {one_line(said, 200)}", fix)
    if ran.stdout.split() != [b"gitmem", __version__.encode()]:
        detail = f"{program} is {one_line(said)!r}, and this is gitmem {__version__}"
        return Finding("command", False, detail, fix)
    return Finding("command", True, f"{program} runs")


def _events(site: Site, hooks: list[Hook]) -> Finding:
    heard = {
        hook.event
        for hook in hooks
        if hook.matcher in (None, "", "*", ".*", site.agent.events.get(hook.event))
    }
    missing = ", ".join(event for event in site.agent.events if event not in heard)
    fault = missing and f"{site.hooks} has no hook, or a narrowed one, for {missing}"
    fix = ""
    if site.root and not site.hooks.is_relative_to(site.root):
        fix = f"run `{site.command('connect')}` in the main checkout"
    if_ok = f"all {len(site.agent.events)} events are registered"
    return _finding(site, "hooks", fault, if_ok, fix)


def _switches(site: Site, root: Path | None) -> Finding:
    fault = fix = ""
    for address, off in site.agent.switches.items():
        value, file = _setting(site.agent, root, *address)
        if value is off:
            fault, fix = f"{'.'.join(address)} switches all hooks off", f"remove it from {file}"
    for file in _layers(site.agent, root) if site.agent.name == "gemini" else ():
        if entries.runs_hook(str(peek(file, site.agent, "hooksConfig", "disabled")), "gemini"):
            fault, fix = "hooksConfig.disabled lists gitmem's hook", f"remove it from {file}"
    return _finding(site, "switches", fault, "no setting switches the hooks off", fix)


def _trust(site: Site, root: Path | None, hooks: list[Hook]) -> Iterator[Finding]:
    if site.agent.name == "gemini" and root:
        fault = None if trust.gemini_trusts_folder(root) else f"{root} is not a trusted folder"
        yield _finding(site, "folder trust", fault, "the folder is trusted", trust.GEMINI_FOLDER)
    if site.agent.name != "codex":
        return
    if site.root:
        fault = None if trust.codex_trusts_project(site.root) else "Codex ignores .codex/ here"
        yield _finding(site, "project trust", fault, "the project is trusted", trust.CODEX_PROJECT)
    states: dict[str, list[str]] = {}
    for hook in hooks:
        states.setdefault(trust.codex_state(site, hook), []).append(hook.event)
    states.pop("trusted", None)
    fault = "; ".join(f"{state}: {', '.join(events)}" for state, events in states.items())
    yield _finding(site, "hook trust", fault, "every hook is trusted", trust.CODEX_HOOKS)


def _server(site: Site, servers: Path, root: Path | None) -> Finding:
    entry = server_in(site, servers)
    if not entries.runs_server(entry):
        return _finding(site, "MCP server", f"{servers} does not start `gitmem mcp`", "")
    fault = fix = ""
    if entry.get("enabled") is False:
        fault, fix = "it is switched off", f"remove `enabled` from its entry in {servers}"
    for address in (("disabledMcpjsonServers",), ("mcp", "excluded")):
        names, file = _setting(site.agent, root, *address)
        if isinstance(names, list) and "gitmem" in names:
            fault, fix = f"{'.'.join(address)} lists it", f"take gitmem off that list in {file}"
    return _finding(site, "MCP server", fault, f"registered in {servers}", fix)


def _plugin(site: Site) -> Finding:
    content = (read_file(site.hooks) or b"").replace(b"\r\n", b"\n")
    is_current = content == entries.plugin(site.agent)
    fault = None if is_current else f"{site.hooks} is missing, changed or of another version"
    return _finding(site, "plugin", fault, f"{site.hooks} is up to date")


def _hooks(site: Site, root: Path | None) -> Iterator[Finding]:
    try:
        for file in (*site.servers, *_layers(site.agent, root)):
            settings.load(file, site.agent)
        document = settings.load(site.hooks, site.agent)
        with settings.blaming(site.hooks):
            hooks = entries.hooks_in(document, site.agent)
        unusable = settings.byte_order_fault(site.hooks, site.agent)
    except InvalidInput as error:
        unusable = error
    if unusable:
        yield _finding(site, "settings", unusable.cause, "", unusable.fix)
        return
    yield _finding(site, "settings", None, f"{site.hooks} can be read")
    if site.agent.events:
        yield _events(site, hooks)
        yield _switches(site, root)
    yield from _trust(site, root, hooks)


def _check(site: Site, root: Path | None) -> Iterator[Finding]:
    first, *others = [_plugin(site)] if site.agent.plugin else _hooks(site, root)
    yield first
    if not first.ok:
        return
    yield from others
    yield from (_server(site, file, root) for file in site.servers)
    fault = None if site.skill.is_file() else f"{site.skill} is missing"
    yield _finding(site, "skill", fault, f"{site.skill} is there")


def _check_agent(agent: Profile, root: Path | None) -> Iterator[Finding]:
    sites = _sites(agent, root)
    for site in sites:
        yield from _check(site, root)
    ways = [f"for the {site.scope}" for site in sites]
    if _has_plugin(agent, root):
        ways.append("by the plugin")
        yield Finding(f"{agent.name} plugin", True, "the plugin is enabled")
        if not sites:
            yield _switches(site_of(agent, root), root)
    if len(ways) > 1:
        detail = f"it is connected {' and '.join(ways)}, so a hook may run twice"
        fix = f"run `{sites[-1].command('disconnect')}`"
        yield Finding(f"{agent.name} connected once", False, detail, fix)


def diagnose(root: Path | None) -> list[Finding]:
    """Nothing where no agent is connected. It runs `gitmem --version`, and writes nothing."""
    findings = [finding for agent in AGENTS.values() for finding in _check_agent(agent, root)]
    if not findings:
        return []
    sites = [site for agent in AGENTS.values() for site in _sites(agent, root)]
    site = sites[0] if sites else site_of(AGENTS["claude-code"], root)
    return [_command(site.command("connect")), *findings]
