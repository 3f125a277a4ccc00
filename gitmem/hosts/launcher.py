"""The commands that agents run, and the script by which they find this installation.

A team commits the settings, so those name no machine's path. They look in a folder under the home
folder first, where `connect` leaves a script that does, and then on the PATH.
"""

import re
import shlex
import sys
from pathlib import Path
from typing import Any

_FIND = 'PATH="$HOME/.gitmem/bin:$PATH"'
_SERVERS: dict[bool, dict[str, Any]] = {
    False: {"command": "sh", "args": ["-c", f"{_FIND} exec gitmem mcp"]},
    True: {"command": "cmd", "args": ["/c", r"%USERPROFILE%\.gitmem\bin\gitmem.cmd", "mcp"]},
}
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


def _hook_command(agent: str, windows: bool) -> str:
    """It exits 0 whatever is installed: a status of 2 would block the agent."""
    if windows and agent != "claude-code":  # PowerShell, where Claude Code has Git Bash
        return f"~/.gitmem/bin/gitmem hook {agent}; exit 0"
    # Cursor blocks a tool when the hook's answer is not JSON.
    otherwise = "echo '{}'" if agent == "cursor" else "true"
    return f"{_FIND} gitmem hook {agent} 2>/dev/null || {otherwise}"


def hook_command(agent: str) -> str:
    return _hook_command(agent, _on_windows())


def server() -> dict[str, Any]:
    return _SERVERS[_on_windows()]


def is_our_hook(command: object, agent: str) -> bool:
    return command in (_hook_command(agent, False), _hook_command(agent, True))


def is_our_server(entry: object) -> bool:
    """Keys that the user added, such as `env`, do not make it theirs."""
    return isinstance(entry, dict) and any(
        all(entry.get(key) == value for key, value in form.items()) for form in _SERVERS.values()
    )


def runs_hook(command: object, agent: str) -> bool:
    """Ours, or one that the user wrote."""
    return isinstance(command, str) and bool(re.search(rf"{_RUNS_GITMEM}hook\s+{agent}\b", command))


def runs_server(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("args", []), list):
        return False
    words = " ".join(map(str, [entry.get("command"), *entry.get("args", [])]))
    return bool(re.search(rf"{_RUNS_GITMEM}mcp\b", words))
