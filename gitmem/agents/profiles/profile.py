"""What gitmem has to know about an agent."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from gitmem.agents.profiles import events as hook_events
from gitmem.agents.profiles.events import HookEvent, Payload, Reply

USAGE_SKILL = "remember-and-recall-with-gitmem"
EXPORT = "nothing loads by itself, so run `gitmem export -o AGENTS.md` when the memory changes"


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    title: str
    site: Callable[["Profile", Path | None], "Site"]
    # A folder at home that shows that it is used, if that of its settings would not.
    sign: str | None = None
    # What the user has to allow after `connect`, in a project and for all of them.
    to_do: tuple[str, ...] = ()
    to_do_in_a_project: tuple[str, ...] = ()
    is_started_at_the_top: bool = False

    # Each event, with its tool matcher if it has one. Codex ties its trust to a hash of each entry,
    # so a changed matcher or timeout silences the hook until every user trusts it again.
    events: Mapping[str, str | None] = field(default_factory=dict)
    timeout: int | None = 10
    shorter_timeouts: Mapping[str, int] = field(default_factory=dict)
    groups_hooks: bool = True
    # Further settings of each hook's entry, of the top of its file, and of the server's entry.
    handler: Mapping[str, Any] = field(default_factory=dict)
    header: Mapping[str, Any] = field(default_factory=dict)
    server: Mapping[str, Any] = field(default_factory=dict)
    # A setting, and the value of it that silences every hook.
    switches: Mapping[tuple[str, ...], bool] = field(default_factory=dict)
    allows_comments: bool = False
    allows_byte_order_mark: bool = True
    # A script in this folder, which `connect` writes in place of hooks.
    plugin: str | None = None

    parse: Callable[[Payload], HookEvent | None] | None = None
    render: Callable[[HookEvent, Reply], dict[str, Any]] = hook_events.render
    needs_an_answer: bool = False
    blocks_by_exit_status: bool = False
    # Whether this agent sent an event that came through a hook in Claude Code's settings.
    is_sender: Callable[[Payload], bool] | None = None
    # A module of `readers`.
    reader: ModuleType | None = None


@dataclass(frozen=True)
class Site:
    """Where one agent's files are for a project, or for the user if `root` is None.

    `servers` maps each file that lists MCP servers to the key that they are under. An agent with
    no hooks has that file as `hooks` too.
    """

    agent: Profile
    root: Path | None
    hooks: Path
    servers: Mapping[Path, str]
    skill: Path
    status_line: Path | None = None

    @property
    def scope(self) -> str:
        return "project" if self.root else "user"

    def command(self, verb: str) -> str:
        return f"gitmem {verb} {self.agent.name}" + ("" if self.root else " --user")


def folder_from_env(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def own_folder(root: Path | None, name: str, variable: str = "") -> Path:
    """The folder of that name in the project or at home. The variable moves the one at home."""
    return root / name if root else folder_from_env(variable) or Path.home() / name


def skill_in(folder: Path) -> Path:
    return folder / "skills" / USAGE_SKILL / "SKILL.md"


def shared_skill(root: Path | None) -> Path:
    return skill_in(own_folder(root, ".agents"))
