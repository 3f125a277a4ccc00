"""Slow work runs as a command in a child process, so that no hook waits behind the network."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC
from pathlib import Path

import watchfiles
from apscheduler.schedulers.background import BackgroundScheduler

from gitmem.index.ledger import activity
from gitmem.index.request import current_time
from gitmem.records.actor import GITMEM
from gitmem.store import timeouts

_LONGEST_SECONDS = 3600
_AS_A_JOB = {"GITMEM_ACTOR": GITMEM, "GITMEM_NO_DAEMON": "1"}


class Background:
    """Runs one command at a time. `after_each` is told whether it succeeded."""

    def __init__(self, repository: Path, after_each: Callable[[bool], object] = bool) -> None:
        self._repository, self._after_each = repository, after_each
        self._folder = repository.parent if repository.name == ".git" else repository
        self._environment = dict(os.environ)
        self._child: subprocess.Popen[bytes] | None = None
        self._waiting: set[tuple[str, ...]] = set()
        self._is_stopped = False
        self._guard = threading.Lock()
        self._was_ok: dict[str, bool] = {}
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": {"type": "threadpool", "max_workers": 1}},
            # A job that was missed while the machine slept runs once when it wakes.
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )
        self._scheduler.start()

    def every(self, name: str, minutes: float, task: Callable[[], None]) -> None:
        """With no minutes, never."""
        job = self._scheduler.get_job(name)
        if job and job.trigger.interval_length != minutes * 60:
            job = job.remove()
        if minutes and not job:
            self._scheduler.add_job(task, "interval", minutes=minutes, id=name)

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or (self._child and self._child.poll() is None))

    def soon(self, *arguments: str, environment: Mapping[str, str] | None = None) -> None:
        """Queue a gitmem command, unless that very one is waiting."""
        with self._guard:
            if arguments not in self._waiting and not self._is_stopped:
                self._waiting.add(arguments)
                self._scheduler.add_job(self._run, args=(arguments, environment))

    def _run(self, arguments: tuple[str, ...], environment: Mapping[str, str] | None) -> None:
        with self._guard:
            self._waiting.discard(arguments)
            if self._is_stopped:
                return
            self._child = child = subprocess.Popen(
                [sys.executable, "-P", "-m", "gitmem", *arguments],
                cwd=self._folder,
                env={**(environment or self._environment), **_AS_A_JOB},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        try:
            said = child.communicate(timeout=_LONGEST_SECONDS)[1].decode(errors="replace")
        except subprocess.TimeoutExpired:
            timeouts.stop(child)
            said = "it was stopped after an hour"
        # A job says for itself how it went, unless it was killed.
        if arguments[0] != "run" or child.wait() not in (0, 1):
            self._note(
                arguments[1] if arguments[0] == "run" else arguments[0],
                said.strip().removeprefix("gitmem: "),
                ok=child.wait() == 0,
            )
        self._after_each(child.wait() == 0)

    def _note(self, what: str, said: str, *, ok: bool) -> None:
        """Log only a change of result, or the fetch every few minutes would fill the log."""
        if self._was_ok.get(what) != ok and not self._is_stopped:
            detail = "works in the background" if ok else f"failed: {said}"
            activity.note(self._repository / "gitmem", current_time(), what, detail, ok=ok)
        self._was_ok[what] = ok

    def stop(self) -> None:
        with self._guard:
            self._is_stopped = True
            if self._child and self._child.poll() is None:
                timeouts.stop(self._child)
        self._scheduler.shutdown()


# Some file systems send no events, and a deleted repository must be noticed too.
_RESCAN_SECONDS = 30
_STEP_MS = 250


def _folders(repositories: Sequence[Path]) -> list[Path]:
    places = ("refs/heads", "refs/heads/gitmem", "reftable")
    return [
        path
        for repository in repositories
        for place in places
        if (path := repository / place).is_dir()
    ]


def watch(repositories: Sequence[Path], look: Callable[[], None], stop: threading.Event) -> None:
    """The folders are listed again each time, since `git pack-refs` removes the empty ones."""
    while not stop.is_set():
        folders = _folders(repositories)
        try:
            for _ in watchfiles.watch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=_STEP_MS,
                stop_event=stop,
                rust_timeout=_RESCAN_SECONDS * 1000,
                yield_on_timeout=True,
            ):
                look()
                if _folders(repositories) != folders:
                    break
        except (OSError, RuntimeError, TypeError):  # no watches are left, or no folders
            with suppress(OSError):
                look()
            stop.wait(_RESCAN_SECONDS)
