"""gitmem's entries in an agent's settings, and the launcher that they run.

A team commits the settings, so those name no machine's path. They look in a folder under the home
folder first, where `connect` leaves a script that does, and then on the PATH.

One entry has to work in sh, fish, PowerShell and cmd, and a server's entry in none of them. So it
is a git alias: git is there already, and runs an alias in sh, which on Windows it brings along.
"""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from gitmem.agents.connect.json_text import Address, JsonText
from gitmem.agents.connect.settings import Document
from gitmem.agents.profiles import Profile
from gitmem.records.errors import InvalidInput

_FIND = 'PATH="$HOME/.gitmem/bin:$PATH"'
# With no repository, git stays in the agent's folder, and no fault of a repository can stop it.
_GIT = ("git", "--git-dir=none", "-c")
# What earlier versions wrote is still ours to replace and remove.
_EARLIER_SERVERS: list[dict[str, Any]] = [
    {"command": "sh", "args": ["-c", f"{_FIND} exec gitmem mcp"]},
    {"command": "cmd", "args": ["/c", r"%USERPROFILE%\.gitmem\bin\gitmem.cmd", "mcp"]},
]
_PLUGIN_MARK = b"// Written by `gitmem connect`"
_RUNS_GITMEM = r"\bgit[- ]?mem(?:\.exe|\.cmd)?[\"']?\s+"

STATUS_LINE = {"type": "command", "command": f"{_FIND} gitmem statusline 2>/dev/null || true"}


def _on_windows() -> bool:
    return sys.platform == "win32"


def own_folder() -> Path:
    return Path.home() / ".gitmem"


def scripts() -> dict[Path, bytes]:
    """-P keeps the project, where agents start their hooks, off the import path. `-m` would import
    more than a hook itself does."""
    folder, python = own_folder() / "bin", Path(sys.executable)
    shell = (
        f'#!/bin/sh\nexec {shlex.quote(python.as_posix())} -P -c "import gitmem.__main__" "$@"\n'
    )
    found = {folder / "gitmem": shell.encode(errors="surrogateescape")}
    if _on_windows():
        batch = f'@chcp 65001 >nul\r\n@"{str(python).replace("%", "%%")}" -P -m gitmem %*\r\n'
        found[folder / "gitmem.cmd"] = batch.encode()
    return found


def _alias(arguments: str, then: str = "") -> str:
    """It has no `$` or double quote, which a shell or an agent would expand or drop."""
    own = "~/.gitmem/bin/gitmem"
    run = f"if test -x {own}; then {own} {arguments}; else gitmem {arguments}; fi"
    return f"alias.gitmem=!unset GIT_DIR GIT_CONFIG_PARAMETERS; {run}{then}"


def hook_command(agent: Profile) -> str:
    """It exits 0 whatever is installed, since another status may block the agent."""
    then, end = " 2>/dev/null || true", " ; exit 0"
    if agent.needs_an_answer:
        then = " 2>/dev/null || echo '{}'"
    if agent.blocks_by_exit_status:  # any answer is a refusal
        then, end = " 2>/dev/null | grep . >&2 && exit 2; true", ""
    return f'{" ".join(_GIT)} "{_alias(f"hook {agent.name}", then)}" gitmem{end}'


def _program(arguments: str) -> list[str]:
    return [*_GIT, _alias(arguments), "gitmem"]


def server() -> dict[str, Any]:
    command, *arguments = _program("mcp")
    return {"command": command, "args": arguments}


def plugin(agent: Profile) -> bytes:
    """For an agent that has no hooks, but loads a script."""
    folder = resources.files("gitmem.agents.profiles")
    parts = (folder.joinpath(name).read_text("utf-8") for name in ("plugin.js", str(agent.plugin)))
    text = "\n".join(parts).replace("__HOOK__", json.dumps(_program(f"hook {agent.name}")))
    return text.replace("__SERVER__", json.dumps(_program("mcp"))).encode()


def is_our_plugin(content: bytes | None) -> bool:
    return (content or b"").startswith(_PLUGIN_MARK)


def is_our_hook(command: object, agent: Profile) -> bool:
    earlier = f"{_FIND} gitmem hook {agent.name} 2>/dev/null || "
    return command in (
        hook_command(agent),
        f"{earlier}true",
        f"{earlier}echo '{{}}'",
        f"~/.gitmem/bin/gitmem hook {agent.name}; exit 0",
    )


def is_our_server(entry: object) -> bool:
    """Keys that the user added, such as `env`, do not make it theirs."""
    return isinstance(entry, dict) and any(
        all(entry.get(key) == value for key, value in form.items())
        for form in (server(), *_EARLIER_SERVERS)
    )


def runs_hook(command: object, agent: str) -> bool:
    """Ours, or one that the user wrote."""
    return isinstance(command, str) and bool(re.search(rf"{_RUNS_GITMEM}hook\s+{agent}\b", command))


def runs_server(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("args", []), list):
        return False
    words = " ".join(map(str, [entry.get("command"), *entry.get("args", [])]))
    return bool(re.search(rf"{_RUNS_GITMEM}mcp\b", words))


@dataclass(frozen=True)
class Hook:
    """A handler that runs `gitmem hook`. `position` is its group, then its place in the group."""

    event: str
    position: tuple[int, ...]
    matcher: object
    handler: dict[str, Any]


def _objects(value: object) -> Iterator[tuple[int, dict[str, Any]]]:
    items = value if isinstance(value, list) else []
    return ((n, item) for n, item in enumerate(items) if isinstance(item, dict))


def hooks_in(document: Document, agent: Profile) -> list[Hook]:
    found = []
    for event, groups in (document.get(("hooks",), dict) or {}).items():
        for n, group in _objects(groups):
            matcher = group.get("matcher")
            if agent.groups_hooks:
                found += [Hook(event, (n, m), matcher, h) for m, h in _objects(group.get("hooks"))]
            else:
                found.append(Hook(event, (n,), matcher, group))
    return [hook for hook in found if runs_hook(hook.handler.get("command"), agent.name)]


def hook_entry(agent: Profile, event: str) -> dict[str, Any]:
    matcher = {"matcher": agent.events[event]} if agent.events[event] else {}
    timeout = agent.shorter_timeouts.get(event, agent.timeout)
    handler = {**agent.handler, "command": hook_command(agent)}
    handler |= {"timeout": timeout} if timeout else {}
    if agent.blocks_by_exit_status:  # PowerShell would turn the status into 1
        handler["powershell"] = f"{hook_command(agent)}; exit $LASTEXITCODE"
    if not agent.groups_hooks:
        return handler | matcher
    return matcher | {"hooks": [{"type": "command", **handler}]}


def _is_ours(hook: Hook, agent: Profile) -> bool:
    return is_our_hook(hook.handler["command"], agent)


def _remove(document: JsonText, hooks: list[Hook]) -> None:
    for hook in reversed(hooks):  # so that the positions of the others stay valid
        address: Address = ("hooks", hook.event, hook.position[0])
        if hook.position[1:] and len(document.get((*address, "hooks"))) > 1:
            address = (*address, "hooks", hook.position[1])
        document.remove(address)


def add_hooks(document: JsonText, agent: Profile) -> None:
    """Ours go last, since Codex's trust in the others is tied to their positions."""
    outdated = [
        hook
        for hook in hooks_in(document, agent)
        if _is_ours(hook, agent)
        and (hook.matcher, hook.handler["command"])
        != (agent.events.get(hook.event, hook.matcher), hook_command(agent))
    ]
    _remove(document, outdated)
    for key, value in agent.header.items():
        if key not in document.data:
            document.put((key,), value)
    present = {hook.event for hook in hooks_in(document, agent)}
    for event in agent.events:
        if event not in present:
            document.append(("hooks", event), hook_entry(agent, event))


def remove_hooks(document: JsonText, agent: Profile) -> None:
    ours = [hook for hook in hooks_in(document, agent) if _is_ours(hook, agent)]
    _remove(document, ours)
    for key in agent.header if ours and document.data == agent.header else ():
        document.remove((key,))


def add_server(document: Document, key: str, agent: Profile) -> None:
    address = (key, "gitmem")
    entry = document.get(address, dict)
    if entry is None:
        document.put(address, server() | dict(agent.server))
    elif is_our_server(entry):
        for name, value in server().items():
            document.put((*address, name), value)
    elif not runs_server(entry):
        raise InvalidInput(
            'another MCP server there is named "gitmem"', "give that server a new name"
        )


def remove_server(document: Document, key: str) -> None:
    if is_our_server(document.get((key, "gitmem"))):
        document.remove((key, "gitmem"))


def is_our_status_line(entry: object) -> bool:
    return isinstance(entry, dict) and entry.get("command") == STATUS_LINE["command"]


def add_status_line(document: JsonText) -> None:
    if "statusLine" not in document.data:
        document.put(("statusLine",), STATUS_LINE)


def remove_status_line(document: JsonText) -> None:
    if is_our_status_line(document.data.get("statusLine")):
        document.remove(("statusLine",))
