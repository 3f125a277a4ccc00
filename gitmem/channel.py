"""Reach a repository's daemon over a local channel that only this user can open.

Every hook runs this, so it imports nothing that costs time: not `socket`, `json`, `pathlib` or
`typing`. The daemon's address and two secrets are in a file that only the user can read. The client
sends the first secret, and the daemon answers with the second once it is free to work. So neither
talks to a stranger, and a client that gives up waiting knows that nothing was done.
"""

import _socket
import marshal
import os
import sys

from gitmem import __version__

SECRET_BYTES = 32
# The daemon tells a person from an agent by the client's parent processes, not by its own.
CLIENT_PID = "GITMEM_CLIENT_PID"
# Set for a model's command. It may be an agent with gitmem's hooks, which must then do nothing.
READING = "GITMEM_READING"


class Lost(Exception):
    """The daemon took the request, and did not answer."""


def _link_in(file: str) -> str:
    try:
        with open(file, "rb") as link:
            return os.fsdecode(link.read().removeprefix(b"gitdir:").strip())
    except OSError:
        return ""


def repositories_around(start: str) -> list[tuple[str, str]]:
    """Each work tree around a folder, from the inside out, with its shared git folder."""
    found: list[tuple[str, str]] = []
    folder, below = os.path.abspath(start), None
    while folder != below and "GIT_DIR" not in os.environ:
        if os.path.lexists(git_dir := os.path.join(folder, ".git")):
            git_dir = os.path.join(folder, _link_in(git_dir) or ".git")
            shared = os.path.join(git_dir, _link_in(os.path.join(git_dir, "commondir")))
            found.append((folder, os.path.realpath(shared)))
        folder, below = os.path.dirname(folder), folder
    return found


def common_dir(start: str) -> str | None:
    """The nearest repository's shared git folder, found without the cost of running git."""
    return next((shared for _, shared in repositories_around(start)), None)


def has_used_memory(repository: str) -> bool:
    return os.path.exists(os.path.join(repository, "gitmem", "last-tip"))


def may_enclose(work_tree: str, repository: str, inner: str) -> bool:
    """A repository of the home folder's settings is no project to the clones that lie under it."""
    is_home = os.path.realpath(work_tree) == os.path.realpath(os.path.expanduser("~"))
    return not is_home or inner.startswith(repository + os.sep)


def project_dir(start: str) -> str | None:
    """The repository whose daemon serves this folder: in a submodule, often the enclosing one."""
    found = repositories_around(start)
    inner = found[0][1] if found else ""
    for folder, shared in found:
        if has_used_memory(shared) and (shared == inner or may_enclose(folder, shared, inner)):
            return shared
    return inner or None


def data_folder() -> str:
    """Where `platformdirs` would put it, which takes too long to import."""
    if named := os.environ.get("GITMEM_DATA_DIR"):
        return os.path.abspath(named)
    variable, usual = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_DATA_HOME", "~/Library/Application Support"),
    }.get(sys.platform, ("XDG_DATA_HOME", "~/.local/share"))
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(usual), "gitmem")


def personal_dir() -> str:
    """An empty repository that stands in for the project in every folder that has no memory."""
    return os.path.realpath(os.path.join(data_folder(), "personal"))


def personal_dir_for(repository: str | None) -> str | None:
    """The stand-in, if this repository has no memory and the stand-in has been used."""
    if repository and has_used_memory(repository):
        return None
    return folder if os.path.isdir(os.path.join(folder := personal_dir(), "gitmem")) else None


def serving(start: str) -> str | None:
    """The repository whose daemon answers an agent that works in this folder."""
    return personal_dir_for(project := project_dir(start)) or project


def run_folder() -> str:
    """The path is short, since a socket's path is limited to about 100 bytes. It depends on no
    variable, since agents pass few of them on."""
    if sys.platform == "win32":
        return os.path.join(os.path.expanduser("~"), "AppData", "Local", "gitmem", "run")
    return f"/tmp/gitmem-{os.getuid()}"


def is_ours(folder: str) -> bool:
    status = os.lstat(folder)
    return sys.platform == "win32" or (status.st_uid, status.st_mode) == (os.getuid(), 0o40700)


def address_file(repository: str) -> str:
    status = os.stat(repository)
    return os.path.join(run_folder(), f"{status.st_dev:x}-{status.st_ino:x}")


def send(connection: _socket.socket, message: object) -> None:
    data = marshal.dumps(message)  # type: ignore[arg-type]
    connection.sendall(len(data).to_bytes(4, "big") + data)


def read_exactly(connection: _socket.socket, count: int) -> bytes:
    chunks = []
    while count:
        if not (chunk := connection.recv(min(count, 1 << 20))):
            raise ConnectionError("the other side has gone")
        chunks.append(chunk)
        count -= len(chunk)
    return b"".join(chunks)


def receive(connection: _socket.socket) -> object:
    return marshal.loads(
        read_exactly(connection, int.from_bytes(read_exactly(connection, 4), "big"))
    )


def connect(file: str, wait: float) -> _socket.socket:
    """Raises `TimeoutError` where the daemon is busy, and another `OSError` where there is none."""
    if not is_ours(run_folder()):
        raise PermissionError(f"{run_folder()} is not this user's alone")
    try:
        with open(file, "rb") as saved:
            family, address, knock, answer = marshal.load(saved)
    except (EOFError, ValueError, TypeError):
        raise ConnectionError("the address cannot be read") from None
    connection = _socket.socket(family, _socket.SOCK_STREAM)
    try:
        connection.settimeout(wait)
        connection.connect(address)
        connection.sendall(knock)
        if read_exactly(connection, SECRET_BYTES) != answer:
            raise ConnectionError("something else listens there")
    except OSError:
        connection.close()
        raise
    return connection


def is_switched_off() -> bool:
    return os.environ.get("GITMEM_NO_DAEMON", "0").lower() not in ("", "0", "false", "no")


def spawn(repository: str, *options: str) -> None:
    """Start the daemon, apart from this process and its pipes. A second one ends by itself."""
    if not os.access(os.path.join(repository, "gitmem"), os.W_OK):
        return  # there is no memory here, or this is a sandbox
    import subprocess
    from contextlib import suppress

    with suppress(OSError):
        subprocess.Popen(
            [sys.executable, "-P", "-m", "gitmem.daemon", repository, *options],
            cwd=os.path.expanduser("~") if sys.platform == "win32" else "/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).returncode = 0  # it is not ours to wait for


def ask(
    repository: str,
    kind: str,
    *details: object,
    wait: float,
    timeout: float | None,
    start: bool = False,
) -> object:
    """The daemon's answer, or None where this process must do the work itself.

    `wait` is how long it may take to get to the request. With `start`, a missing daemon is started
    for the next time. Raises `Lost`.
    """
    try:
        connection = connect(address_file(repository), wait)
    except (TimeoutError, PermissionError):
        return None
    except OSError:
        if start:
            spawn(repository)
        return None
    try:
        connection.settimeout(timeout)
        environment = {**os.environ, CLIENT_PID: str(os.getpid())}
        send(connection, (__version__, repository, os.getcwd(), environment, kind, *details))
        return receive(connection)
    except (OSError, EOFError, ValueError) as error:
        raise Lost(str(error)) from None
    finally:
        connection.close()
