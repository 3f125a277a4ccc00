"""How long work may take: waits for locks, and other programs. A hook waits for almost nothing."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

_USUAL_SECONDS = 120.0
_HOOK_SECONDS = 1.0

_in_hook = ContextVar("in_hook", default=False)


@contextmanager
def in_hook() -> Iterator[None]:
    """Inside, locks are soon given up on, and the model is used only if it is at hand."""
    token = _in_hook.set(True)
    try:
        yield
    finally:
        _in_hook.reset(token)


def is_in_hook() -> bool:
    return _in_hook.get()


def lock_seconds() -> float:
    return _HOOK_SECONDS if is_in_hook() else _USUAL_SECONDS


_TIDYING_SECONDS = 0.5


def stop(process: "subprocess.Popen[bytes]") -> None:
    """Stop it and its children, since one that is left would keep the pipes open."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)  # at this one, git removes its lock files
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TIDYING_SECONDS)
            os.killpg(process.pid, signal.SIGKILL)


def run(
    command: Sequence[str] | str,
    *,
    timeout: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    folder: Path | None = None,
    output: IO[bytes] | None = None,
) -> "subprocess.CompletedProcess[bytes]":
    """A string goes to the shell. Raises `subprocess.TimeoutExpired`."""
    with subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=env,
        stdin=subprocess.PIPE,
        stdout=output or subprocess.PIPE,
        stderr=output or subprocess.PIPE,
        start_new_session=True,  # with no terminal, ssh and gpg cannot ask for anything
    ) as process:
        try:
            out, err = process.communicate(stdin, timeout)
        except BaseException:
            stop(process)
            raise
    return subprocess.CompletedProcess(command, process.returncode, out, err)
