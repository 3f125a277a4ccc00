"""Find out which coding agent, if any, started this process.

Having a terminal proves nothing: agents run commands in one, and a person's scripts have none. The
lists leave out editors, variables that an editor sets in every terminal, and variables that a
person sets as a setting, because those would make a person look like an agent.
"""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gitmem.channel import CLIENT_PID

# The variables that each agent sets in its shell. Any value counts, unless one follows `=`.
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


def _from_environment() -> str | None:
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
    """Return a program's name without a leading dot, since some launchers hide the real file."""
    return path.rpartition("/")[2].removesuffix(".exe").removeprefix(".")


def _names(name: str, words: Sequence[str]) -> Iterator[str]:
    """Yield the names that may identify a process, including the script of an interpreter."""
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


def _agent_above(pid: int, ceiling: int | None) -> str | None:
    """Return the nearest agent among a process's ancestors, stopping at the pid `ceiling`."""
    if pid == ceiling:
        return None
    # Imported here because it takes 10 ms, and a hook or a named actor never needs it.
    import psutil

    # A sandbox may hide other processes.
    with suppress(psutil.Error, OSError):
        child = psutil.Process(pid)
        while (above := child.ppid()) not in (0, child.pid, ceiling):
            parent = psutil.Process(above)
            # The real parent has ended, and its pid was reused.
            if parent.create_time() > child.create_time():
                break
            # The process may belong to another user, as under sudo.
            with suppress(psutil.Error):
                for name in _names(parent.name(), parent.cmdline()):
                    if name in _AGENT_OF:
                        return _AGENT_OF[name]
            child = parent
    return None


# Only our own process is cached. A daemon client's pid may be reused by another process.
_cached_agent_above = functools.cache(_agent_above)


def _from_parent_processes() -> str | None:
    client, ceiling = _pid_in(CLIENT_PID), _pid_in("GITMEM_CEILING_PID")
    return _agent_above(client, ceiling) if client else _cached_agent_above(os.getpid(), ceiling)


def can_see_client() -> bool:
    """Whether the daemon can see the process of the client that it is serving."""
    import psutil

    pid = _pid_in(CLIENT_PID)
    return pid is not None and psutil.pid_exists(pid)


def calling_agent() -> str | None:
    return _from_environment() or _from_parent_processes()
