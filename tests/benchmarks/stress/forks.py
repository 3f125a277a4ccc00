"""Processes forked from one that has imported gitmem, so that each costs little."""

import importlib
import json
import os
import pkgutil
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import gitmem
from gitmem.cli import app, main

_NOT_NEEDED = ("__main__", "mcp_server", "default_model")


def import_everything():
    for module in pkgutil.walk_packages(gitmem.__path__, "gitmem."):
        if not module.name.endswith(_NOT_NEEDED):
            importlib.import_module(module.name)
    app._command()


def _descendants(pid):
    """All but the remote's end of a push, which stands for another machine."""
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, listing.read_text().split()):
                if b"receive-pack" not in Path(f"/proc/{child}/cmdline").read_bytes():
                    found += [child, *_descendants(child)]
    return found


class Fork:
    """Runs `work` in `folder`. What it returns comes back as JSON."""

    def __init__(self, folder, work, **env):
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.status = None
        sys.stdout.flush()
        self.pid = os.fork()
        if not self.pid:
            os._exit(self._work(folder, work, env))

    def _work(self, folder, work, env):
        try:
            for stream in (1, 2):
                os.dup2(self._output.fileno(), stream)
            os.chdir(folder)
            os.environ.update(env)
            print(json.dumps(work()), flush=True)
        except BaseException:
            traceback.print_exc()
            return 1
        return 0

    def is_running(self):
        if self.status is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.status = os.waitstatus_to_exitcode(ended[1])
        return self.status is None

    def wait(self):
        if self.status is None:
            self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.status

    def kill(self, *, with_its_git):
        """Whether it was still running. A git that is spared goes on as an orphan."""
        if self.is_running():
            for pid in [self.pid, *(_descendants(self.pid) if with_its_git else ())]:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        return self.wait() == -signal.SIGKILL

    def said(self):
        return os.pread(self._output.fileno(), 1 << 26, 0).decode(errors="replace")

    def result(self):
        assert self.wait() == 0, self.said()
        return json.loads(self.said().splitlines()[-1])


def command(*arguments):
    """Work that runs the command line."""

    def work():
        sys.argv = ["gitmem", *map(str, arguments)]
        try:
            main()
        except SystemExit as exit:
            if exit.code:
                raise

    return work
