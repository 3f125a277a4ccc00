"""gitmem's entries in an agent's settings: hooks, the MCP server and the status line."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.hosts import launcher
from gitmem.hosts.json_text import Address, JsonText
from gitmem.hosts.profiles import Profile
from gitmem.hosts.settings import Document
from gitmem.hosts.toml_text import TomlText

# Codex gives a server almost no environment. Without these it would look for the model and the
# user's store in other places than the hooks do.
_CODEX_VARIABLES = [
    *("GITMEM_MODEL", "GITMEM_MODEL_DIR", "GITMEM_NO_DAEMON", "GITMEM_TOPIC", "GITMEM_USER_STORE"),
    *("XDG_CACHE_HOME", "XDG_DATA_HOME"),
]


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
    return [hook for hook in found if launcher.runs_hook(hook.handler.get("command"), agent.name)]


def hook_entry(agent: Profile, event: str) -> dict[str, Any]:
    matcher = {"matcher": agent.events[event]} if agent.events[event] else {}
    handler = {"command": launcher.hook_command(agent.name), "timeout": agent.timeout}
    if not agent.groups_hooks:
        return handler | matcher
    return matcher | {"hooks": [{"type": "command", **handler}]}


def _is_ours(hook: Hook, agent: Profile) -> bool:
    return launcher.is_our_hook(hook.handler["command"], agent.name)


def _remove(document: JsonText, hooks: list[Hook]) -> None:
    for hook in reversed(hooks):  # so that the positions of the others hold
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
        != (agent.events.get(hook.event, hook.matcher), launcher.hook_command(agent.name))
    ]
    _remove(document, outdated)
    if not agent.groups_hooks and "version" not in document.data:
        document.put(("version",), 1)
    present = {hook.event for hook in hooks_in(document, agent)}
    for event in agent.events:
        if event not in present:
            document.append(("hooks", event), hook_entry(agent, event))


def remove_hooks(document: JsonText, agent: Profile) -> None:
    ours = [hook for hook in hooks_in(document, agent) if _is_ours(hook, agent)]
    _remove(document, ours)
    if ours and document.data == {"version": 1}:
        document.remove(("version",))


def server_address(document: Document) -> tuple[str, str]:
    return ("mcp_servers" if isinstance(document, TomlText) else "mcpServers", "gitmem")


def add_server(document: Document) -> None:
    address = server_address(document)
    entry = document.get(address, dict)
    if entry is None:
        passed = {"env_vars": _CODEX_VARIABLES} if isinstance(document, TomlText) else {}
        document.put(address, launcher.server() | passed)
    elif launcher.is_our_server(entry):
        for key, value in launcher.server().items():
            document.put((*address, key), value)
    elif not launcher.runs_server(entry):
        raise InvalidInput('another MCP server there is named "gitmem", and needs a new name')


def remove_server(document: Document) -> None:
    if launcher.is_our_server(document.get(server_address(document))):
        document.remove(server_address(document))


def is_our_status_line(entry: object) -> bool:
    return isinstance(entry, dict) and entry.get("command") == launcher.STATUS_LINE["command"]


def add_status_line(document: JsonText) -> None:
    if "statusLine" not in document.data:
        document.put(("statusLine",), launcher.STATUS_LINE)


def remove_status_line(document: JsonText) -> None:
    if is_our_status_line(document.data.get("statusLine")):
        document.remove(("statusLine",))
