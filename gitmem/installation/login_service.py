"""The entry that has the system start a repository's daemon at login."""

import hashlib
import os
import plistlib
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import platformdirs

from gitmem.installation.parts import delete
from gitmem.records.errors import StoreError
from gitmem.records.layout import slug
from gitmem.records.result import JsonResult

# A service starts with almost no environment, and these say where the user keeps things.
_PASSED_ON = (
    "PATH",
    "GITMEM_MODEL",
    "GITMEM_MODEL_DIR",
    "GITMEM_USER_STORE",
    "GITMEM_SETTINGS",
    "GITMEM_DATA_DIR",
)
_RESTART_SECONDS = 60
_NAME = re.compile(r"gitmem-([a-z0-9-]+-)?[0-9a-f]{8}")


@dataclass(frozen=True)
class Service(JsonResult):
    """`start` and `stop` are the commands that the user runs to switch it on and off."""

    path: str
    content: str
    start: str
    stop: str


def _unit_word(text: str) -> str:
    """systemd has its own quoting, and expands % everywhere."""
    return (
        '"'
        + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
        + '"'
    )


def _systemd(name: str, command: list[str], env: dict[str, str]) -> Service:
    lines = [
        "[Unit]",
        f"Description=The gitmem daemon ({name})",
        "",
        "[Service]",
        f"ExecStart={' '.join(_unit_word(word).replace('$', '$$') for word in command)}",
        *(f"Environment={_unit_word(f'{key}={value}')}" for key, value in env.items()),
        "# It ends by itself when gitmem is upgraded.",
        "Restart=always",
        f"RestartSec={_RESTART_SECONDS}",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    switches = (f"systemctl --user {verb} --now {name}.service" for verb in ("enable", "disable"))
    return Service(
        str(config / "systemd" / "user" / f"{name}.service"), "\n".join(lines) + "\n", *switches
    )


def _launchd(name: str, command: list[str], env: dict[str, str]) -> Service:
    entry = {"Label": name, "ProgramArguments": command, "EnvironmentVariables": env}
    entry_with_policy = {
        **entry,
        "RunAtLoad": True,
        "KeepAlive": True,
        "ThrottleInterval": _RESTART_SECONDS,
    }
    path = str(Path.home() / "Library" / "LaunchAgents" / f"{name}.plist")
    start, stop = (
        f"launchctl bootstrap gui/$(id -u) {shlex.quote(path)}",
        f"launchctl bootout gui/$(id -u)/{name}",
    )
    return Service(path, plistlib.dumps(entry_with_policy).decode(), start, stop)


def _task_scheduler(name: str, command: list[str], env: dict[str, str]) -> Service:
    """pythonw opens no console. A task has the user's own environment."""
    program = command[0]
    if program.endswith("python.exe"):
        program = program.removesuffix("python.exe") + "pythonw.exe"
    user = escape("\\".join(filter(None, map(os.environ.get, ("USERDOMAIN", "USERNAME")))))
    lines = [
        '<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">',
        f"  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>",
        "  <Settings>",
        "    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>",
        "    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>",
        "    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>",
        "  </Settings>",
        f"  <Actions><Exec><Command>{escape(program)}</Command>",
        f"    <Arguments>{escape(subprocess.list2cmdline(command[1:]))}</Arguments>",
        "  </Exec></Actions>",
        "</Task>",
    ]
    path = str(platformdirs.user_data_path("gitmem", appauthor=False) / f"{name}.xml")
    content = "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode() + "\n"
    return Service(
        path,
        content,
        f'schtasks /Create /F /TN {name} /XML "{path}"',
        f"schtasks /Delete /F /TN {name}",
    )


_WRITERS = {"darwin": _launchd, "win32": _task_scheduler}


def service_for(repository: Path, platform: str = sys.platform) -> Service:
    project = repository.parent if repository.name == ".git" else repository
    mark = hashlib.sha256(os.fsencode(repository)).hexdigest()[:8]
    name = "-".join(filter(None, ["gitmem", slug(project.name, 32), mark]))
    command = [sys.executable, "-P", "-m", "gitmem.daemon", str(repository), "--stay"]
    env = {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
    return _WRITERS.get(platform, _systemd)(name, command, env)


def install(service: Service) -> None:
    try:
        Path(service.path).parent.mkdir(parents=True, exist_ok=True)
        Path(service.path).write_bytes(service.content.encode(errors="surrogateescape"))
    except OSError as error:
        raise StoreError(f"cannot write {service.path}: {error.strerror}") from None


def installed() -> list[Path]:
    """The entries of all repositories."""
    like = Path(service_for(Path()).path)
    files = sorted(like.parent.glob(f"gitmem-*{like.suffix}"))
    return [file for file in files if _NAME.fullmatch(file.stem)]


def uninstall(files: Sequence[Path]) -> list[str]:
    """Switch each off first, or the system would go on restarting it. Returns a line for each
    that the system did not confirm, which is also so for one that was never on."""
    notices = []
    for file in files:
        stop = _WRITERS.get(sys.platform, _systemd)(file.stem, [""], {}).stop
        # The command is the one that `install` prints for a shell, and `_NAME` needs no quotes.
        if subprocess.run(
            stop, shell=True, stdin=subprocess.DEVNULL, capture_output=True
        ).returncode:
            notices.append(f"`{stop}` failed; if you had switched that service on, run it yourself")
        delete([file, file.parent / "default.target.wants" / file.name])
    return notices
