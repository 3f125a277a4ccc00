"""Run gitmem on a real pseudo-terminal, and look at what it leaves on the disk."""

import os
import select
import subprocess
import sys
from contextlib import suppress

import pytest
from rich.text import Text

from tests.repos import Ran, variables

_PATIENCE_SECONDS = 120


def converse(repo, arguments, answers=(), **env):
    """Each answer is the text that is waited for, and the line that is then typed."""
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "gitmem", *map(str, arguments)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = os.environ | variables(**env)
    shown, seen, waiting = b"", 0, list(answers)
    with subprocess.Popen(command, cwd=repo.path, env=env, **streams) as process:
        os.close(theirs)
        with suppress(OSError):  # Linux's way to say that the other side has closed
            while select.select([ours], [], [], _PATIENCE_SECONDS)[0]:
                if not (more := os.read(ours, 4096)):
                    break
                shown += more
                if waiting and waiting[0][0].encode() in shown[seen:]:
                    seen = len(shown)
                    os.write(ours, f"{waiting.pop(0)[1]}\n".encode())
            else:
                process.kill()
    os.close(ours)
    text = Text.from_ansi(shown.decode().replace("\r\n", "\n")).plain
    assert not waiting, text
    return Ran(process.returncode, text, "")


def contents(*folders):
    """Every file and folder, apart from git's objects, which stay until git prunes them."""
    return {
        path: path.read_bytes() if path.is_file() else None
        for folder in folders
        for path in folder.rglob("*")
        if "/.git/objects/" not in path.as_posix()
    }
