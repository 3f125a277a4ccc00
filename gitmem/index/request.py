"""One call of the API: who makes it, and when. This is worked out once, and passed down.

A terminal proves nothing: agents run commands in one, and a person's scripts have none. No editor
is listed, nor anything that an editor sets in every terminal or that a person sets as a setting.
"""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from gitmem.channel import CLIENT_PID
from gitmem.index.catalog import Catalog
from gitmem.index.ledger.ledger import Ledger
from gitmem.index.workspace import Workspace
from gitmem.records.actor import GITMEM, is_person, parse_actor, person
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.policy import Policy
from gitmem.records.record import StoreName
from gitmem.store.checkout import Checkout
from gitmem.store.store import Store

# What each agent sets in the shell that it runs commands in: any value, or the one after `=`.
_MARKS = {
    "claude-code": ("CLAUDECODE",),
    "codex": ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_CI"),
    "gemini": ("GEMINI_CLI",),
    "cursor": ("CURSOR_AGENT",),
    "aider": ("OR_APP_NAME=Aider",),
    "amp": ("AMP_CURRENT_THREAD_ID",),
    "antigravity": ("ANTIGRAVITY_AGENT",),
    "augment": ("AUGMENT_AGENT",),
    "cline": ("CLINE_ACTIVE",),
    "copilot": ("COPILOT_CLI", "COPILOT_AGENT", "COPILOT_AGENT_SESSION_ID"),
    "crush": ("CRUSH=1",),
    "goose": ("GOOSE_TERMINAL",),
    "openclaw": ("OPENCLAW_SHELL",),
    "opencode": ("OPENCODE=1",),
    "openhands": ("OR_APP_NAME=OpenHands",),
    "pi": ("PI_CODING_AGENT",),
    "qwen-code": ("QWEN_CODE",),
    "roo-code": ("ROO_ACTIVE", "ROO_CLI_RUNTIME"),
    "trae": ("TRAE_AI_SHELL_ID",),
    "windsurf": ("WINDSURF_CASCADE_TERMINAL", "WINDSURF_CASCADE_TERMINAL_ID"),
}
MARKS = tuple(mark.partition("=")[0] for marks in _MARKS.values() for mark in marks)

# Each agent's commands, and the npm packages that they run from. Case counts: `Claude` and `Codex`
# are desktop programs, with terminals for people.
_PROGRAMS = {
    "claude-code": ("claude", "@anthropic-ai/claude-code"),
    "codex": ("codex", "@openai/codex"),
    "gemini": ("gemini", "@google/gemini-cli"),
    "cursor": ("cursor-agent",),
    "aider": ("aider",),
    "amp": ("amp", "@ampcode/cli", "@sourcegraph/amp"),
    "augment": ("auggie",),
    "cline": ("cline",),
    "copilot": ("copilot", "@github/copilot"),
    "crush": ("crush",),
    "droid": ("droid",),
    "goose": ("goose", "goosed"),
    "kilo": ("kilo", "kilocode"),
    "kiro": ("kiro-cli-chat",),
    "openclaw": ("openclaw",),
    "opencode": ("opencode",),
    "openhands": ("openhands",),
    "qwen-code": ("qwen", "@qwen-code/qwen-code"),
}
_AGENT_OF = {program: agent for agent, programs in _PROGRAMS.items() for program in programs}
_INTERPRETER = re.compile(r"(?i)node(js)?|bun|deno|python[\d.]*")
_PACKAGE = re.compile(r".*/node_modules/((?:@[^/]+/)?[^/.][^/]*)/")
_UNNAMED = "unknown"


def _by_marks() -> str | None:
    for agent, marks in _MARKS.items():
        for name, _, wanted in (mark.partition("=") for mark in marks):
            if (value := os.environ.get(name)) and wanted in ("", value):
                return agent
    if (declared := os.environ.get("AI_AGENT", "")).lower() not in ("", "0", "false"):
        name_in = re.match(r"[A-Za-z]+(-[A-Za-z]+)*", declared)
        return name_in[0] if name_in and declared != "true" else _UNNAMED
    # Build servers and people's scripts use this name too, for a machine or a program.
    declared = os.environ.get("AGENT", "").lower()
    return _UNNAMED if declared in ("1", "true") else _AGENT_OF.get(declared)


def _command_name(path: str) -> str:
    """Some launchers keep the real program beside them, under a hidden name."""
    return path.rpartition("/")[2].removesuffix(".exe").removeprefix(".")


def _names(name: str, words: Sequence[str]) -> Iterator[str]:
    """What a process may be known as. Of its arguments, only an interpreter's script counts."""
    program, *arguments = [word.replace("\\", "/") for word in words] or [""]
    yield from map(_command_name, (name, program))
    if _INTERPRETER.fullmatch(_command_name(program)):
        script = next((word for word in arguments if not word.startswith("-")), "")
        yield _command_name(script)
        if package := _PACKAGE.match(script):
            yield package[1]


def _pid_in(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if re.fullmatch("[0-9]{1,9}", value) else None


def _above(pid: int, ceiling: int | None) -> str | None:
    if pid == ceiling:
        return None
    import psutil  # it takes 10 ms, which a hook or a call with a named actor never pays

    with suppress(psutil.Error, OSError):  # a sandbox may hide them
        child = psutil.Process(pid)
        while (above := child.ppid()) not in (0, child.pid, ceiling):
            parent = psutil.Process(above)
            if parent.create_time() > child.create_time():  # it ended, and its number was reused
                break
            with suppress(psutil.Error):  # another user's, as under sudo
                for name in _names(parent.name(), parent.cmdline()):
                    if name in _AGENT_OF:
                        return _AGENT_OF[name]
            child = parent
    return None


# A client's answer is never kept, since its number will go to another process.
_above_us = functools.cache(_above)


def _by_parents() -> str | None:
    client, ceiling = _pid_in(CLIENT_PID), _pid_in("GITMEM_CEILING_PID")
    return _above(client, ceiling) if client else _above_us(os.getpid(), ceiling)


def can_see_client() -> bool:
    import psutil

    pid = _pid_in(CLIENT_PID)
    return pid is not None and psutil.pid_exists(pid)


def calling_agent() -> str | None:
    return _by_marks() or _by_parents()


_SESSION_MARKS = (
    "GITMEM_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_SESSION_ID",
)


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    actor: str
    now: datetime
    session: str | None = None
    # The agent that a person dictated this to.
    via: str | None = None

    def on(self, workspace: Workspace) -> "Request":
        """The same call, on another project's memory."""
        return replace(self, workspace=workspace)

    def as_gitmem(self) -> "Request":
        """For a change that one of gitmem's own rules makes."""
        return Request(self.workspace, GITMEM, self.now)

    @property
    def is_person(self) -> bool:
        return is_person(self.actor)

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def catalog(self) -> Catalog:
        return self.workspace.catalog

    @property
    def checkout(self) -> Checkout:
        return self.workspace.checkout

    @property
    def folder(self) -> Path:
        return self.workspace.folder

    @property
    def ledger(self) -> Ledger:
        return self.workspace.ledger

    @property
    def policy(self) -> Policy:
        return self.workspace.policy

    @property
    def stores(self) -> dict[StoreName, Store]:
        return self.workspace.stores


def require_person(request: Request, verb: str) -> None:
    if not request.is_person:
        raise Refused(f"only a person can {verb}", "ask one to run this command")


def current_actor(checkout: Checkout) -> str:
    if given := os.environ.get("GITMEM_ACTOR"):
        try:
            return parse_actor(given)
        except InvalidInput as error:
            raise error.within("GITMEM_ACTOR: ") from None
    if agent := calling_agent():
        return f"agent:{agent}"
    return person(checkout.user[0])


def agents_actor(name: str) -> str:
    """For a door that only agents use. Nothing can make it a person's."""
    given = os.environ.get("GITMEM_ACTOR", "")
    return parse_actor(given if given.lower().startswith("agent:") else f"agent:{name}")


def current_time() -> datetime:
    if not (given := os.environ.get("GITMEM_NOW")):
        return datetime.now(UTC).replace(microsecond=0)
    try:
        moment = parse_time(given)
    except InvalidInput as error:
        raise error.within("GITMEM_NOW: ") from None
    if not 1971 <= moment.year < 2100:
        raise InvalidInput("GITMEM_NOW: git can only date commits from 1971 to 2099")
    return moment


def current_session() -> str | None:
    return next((os.environ[mark] for mark in _SESSION_MARKS if os.environ.get(mark)), None)
