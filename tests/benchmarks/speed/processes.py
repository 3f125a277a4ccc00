"""Whole processes that talk to a warm daemon, and what the daemon itself costs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from pathlib import Path

import psutil

from gitmem import channel
from gitmem.agents.connect import entries
from tests.benchmarks.speed import stores, texts
from tests.benchmarks.speed.timing import Row, in_turns, ratio_row, timed

_CONSOLE_SCRIPT = Path(sys.executable).with_name("gitmem")
_DAEMON = (
    "from gitmem.daemon import server; server._RELEASE_MODEL_SECONDS = {};"
    "import gitmem.daemon.__main__"
)
# The daemon looks about it twice a minute.
_IDLE_SECONDS = 35
_WARM_UP_SECONDS = 600


def _ask(folder: Path, kind: str) -> dict:
    return channel.ask(str((folder / ".git").resolve()), kind, wait=5, timeout=60) or {}


@contextmanager
def _daemon(folder: Path, release_after: float = 3600) -> Iterator[int]:
    command = [sys.executable, "-P", "-c", _DAEMON.format(release_after)]
    with subprocess.Popen([*command, (folder / ".git").resolve(), "--stay"]) as process:
        try:
            deadline = time.monotonic() + _WARM_UP_SECONDS
            while not _ask(folder, "status").get("warm"):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield process.pid
        finally:
            process.terminate()


def _run(folder: Path, *command: object, stdin: str = "") -> str:
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout


def commands(size: int, rounds: int) -> Iterator[Row]:
    folder, sessions = stores.ours(size), count()
    # This is the script that `gitmem connect` has agents run.
    script = folder / "launcher"
    script.write_bytes(next(iter(entries.scripts().values())))
    statements = texts.new_statements("commands")

    def hook(name: str, session: str, **details: object) -> str:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(folder), **details}
        return _run(folder, "sh", script, "hook", "claude-code", stdin=json.dumps(event))

    def prompt(text: str) -> None:
        assert hook("UserPromptSubmit", f"talk-{next(sessions)}", prompt=text)

    def tool(_: str) -> None:
        assert not hook("PreToolUse", "work", tool_name="Bash", tool_input={"command": "ls src"})

    def command(*arguments: str) -> None:
        _run(folder, _CONSOLE_SCRIPT, *arguments, "--json")

    subjects = {
        ("A prompt hook", 3): prompt,
        ("A tool hook with nothing to say", 2): tool,
        ("`gitmem recall --json`", 6): lambda text: command("recall", text),
        ("`gitmem remember --json`", 6): lambda _: command("remember", next(statements)),
        ("", 0): lambda _: _run(folder, sys.executable, "-c", "pass"),
    }
    with _daemon(folder):
        stores.say("Timing whole processes")
        times = in_turns({k: timed(s) for k, s in subjects.items()}, texts.questions("cli"), rounds)
        assert _ask(folder, "status")["requests"] == 4 * (rounds + 1)
    bare = times.pop(("", 0)).median
    for (name, most), cost in times.items():
        yield ratio_row(f"{name}, at {size:,}", cost.median, bare, "`python -c pass`", most)


def _megabytes(pid: int, name: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) * 1024 / 1e6


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _use(folder: Path) -> None:
    """Enough to load everything that a day's work loads."""
    for text in (*islice(texts.questions("daemon"), 20), next(texts.long_prompts("daemon"))):
        _run(folder, _CONSOLE_SCRIPT, "recall", text)
    for text in islice(texts.new_statements("daemon"), 5):
        _run(folder, _CONSOLE_SCRIPT, "remember", text)


def projects(size: int, count: int = 8) -> Iterator[Row]:
    """Memory that the daemons share is counted once, as their proportional set sizes do."""
    if sys.platform != "linux":
        return
    first = stores.ours(size)
    parent = Path(tempfile.mkdtemp(dir=first.parent))
    folders = [shutil.copytree(first, parent / str(n), symlinks=True) for n in range(count)]
    with ExitStack() as stack:
        stores.say(f"Opening {count} projects")
        daemons = [psutil.Process(stack.enter_context(_daemon(f))) for f in folders]
        for folder in folders:
            _use(folder)
        sizes = [daemon.memory_full_info() for daemon in daemons]
    total, own = sum(one.pss for one in sizes) / 1e6, max(one.uss for one in sizes) / 1e6
    figure = f"{total:,.0f} MB together, and {own:.0f} MB for each further one"
    yield Row(f"The daemons of {count} projects of {size:,}", figure, "1,000 MB", total < 1000)


def daemon(size: int) -> Iterator[Row]:
    if sys.platform != "linux":
        return
    folder = stores.ours(size)
    with _daemon(folder, release_after=_IDLE_SECONDS) as pid:
        stores.say("Watching the daemon")
        _use(folder)
        time.sleep(1)
        in_use, peak, before = _megabytes(pid, "VmRSS"), _megabytes(pid, "VmHWM"), _cpu_seconds(pid)
        time.sleep(_IDLE_SECONDS - 2)
        share = (_cpu_seconds(pid) - before) / (_IDLE_SECONDS - 2)
        time.sleep(_IDLE_SECONDS)
        released = _megabytes(pid, "VmRSS")
    figure = f"{in_use:.0f} MB, {peak:.0f} MB at its peak"
    yield Row(f"The daemon's memory at {size:,}", figure, "500 MB", peak < 500)
    yield Row("Its CPU when idle", f"{share:.2%} of a core", "none", share < 0.002)
    yield Row("Its memory after a long idle time", f"{released:.0f} MB", "less", released < in_use)
