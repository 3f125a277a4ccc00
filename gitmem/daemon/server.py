"""The daemon's one loop. It serves a request if there is one, and otherwise keeps warm."""

import os
import queue
import signal
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import gitmem
from gitmem import channel
from gitmem.daemon import background, requests
from gitmem.daemon.api import DaemonMemory, SyncState, WorkspaceCache
from gitmem.daemon.background import Background
from gitmem.daemon.listener import Listener
from gitmem.daemon.reading import Reading
from gitmem.index.ledger import activity
from gitmem.index.models.embedder import MULTILINGUAL_MODEL
from gitmem.index.place import keeper
from gitmem.index.request import current_time
from gitmem.records.errors import GitmemError

_RELEASE_MODEL_SECONDS = 30 * 60
# One that was started on demand ends when the demand does. Agents come back; scripts seldom do.
_IDLE_SECONDS = {True: 12 * 3600, False: 30 * 60}
_RETRY_SECONDS = 3600
_LEAST_BETWEEN_FETCHES = 20
_PACKAGE = Path(gitmem.__file__)


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None


class Server:
    def __init__(self, repository: Path, lock: Path, *, stays: bool) -> None:
        self._repository, self._stays = repository, stays
        self._installed = _stamp(_PACKAGE)
        self._lock, self._lock_inode = lock, lock.stat().st_ino
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._workspaces = WorkspaceCache(repository)
        self._sync_state: SyncState | None = None
        self._is_behind, self._has_model, self._serves_agents = True, False, False
        self._last_request = time.monotonic()
        self._last_fetch = -float("inf")
        self._requests, self._is_far_behind = 0, False
        self._tried: dict[str, float] = {}
        self._background = Background(repository)
        self._reading = Reading(repository, self._read_if_due)
        self._listener = Listener(
            repository, lambda client: self._work.put(lambda: self._serve(client))
        )

    def _is_obsolete(self) -> bool:
        """gitmem was upgraded, the repository is gone, or no client can find this process."""
        upgraded = _stamp(_PACKAGE) != self._installed
        is_ours = (_stamp(self._lock) or (None,))[0] == self._lock_inode
        return upgraded or not is_ours or not self._listener.is_published()

    def _status(self) -> dict[str, Any]:
        return {
            "pid": os.getpid(),
            "version": gitmem.__version__,
            "warm": self._has_model and not self._is_behind,
            "requests": self._requests,
        }

    def _answer(self, request: Any) -> object:
        version, repository, folder, environment, kind, *details = request
        if kind == "stop" or repository != str(self._repository):
            self._stop.set()
        self._stays |= kind == "stay"
        if kind in ("stop", "stay", "status"):
            return self._status()
        if version != gitmem.__version__ or self._stop.is_set():
            return None
        # It would hold up every hook here. By itself, it also has a progress bar.
        if requests.waits_for_vectors(kind, details) and self._lacks_many_vectors():
            return None
        self._last_request, self._requests = time.monotonic(), self._requests + 1
        self._serves_agents |= kind != "command"
        if kind == "hook":
            self._note_hook(details[0], details[1], environment)
        with requests.as_client(folder, environment):
            return requests.answer(repository, kind, details)

    def _lacks_many_vectors(self) -> bool:
        with suppress(GitmemError):
            is_possible = self._is_behind or self._is_far_behind
            return is_possible and DaemonMemory(self._repository).is_far_behind()
        return False

    def _note_hook(self, agent: str, event: bytes, environment: Mapping[str, str]) -> None:
        if b"essionStart" in event:
            self._fetch()
        if b'"tool_name"' not in event:
            self._reading.note_hook(agent, environment)
            self._read_if_due()

    def _read_if_due(self) -> None:
        """It is queued, so it comes after the answer to the hook."""
        self._work.put(self._reading.start_if_due)

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, EOFError):
            if self._is_obsolete():
                self._stop.set()
                return
            client.sendall(self._listener.answer)
            answer = self._answer(channel.receive(client))
            channel.send(client, answer)

    def _fetch(self) -> None:
        sync_state, now = self._sync_state, time.monotonic()
        if sync_state and sync_state.syncs and now - self._last_fetch > _LEAST_BETWEEN_FETCHES:
            self._last_fetch = now
            options = [] if sync_state.must_push else ["--no-push"]
            self._background.soon("sync", *options)

    def _check_for_work(self) -> None:
        idle = time.monotonic() - self._last_request
        if self._is_obsolete() or (not self._stays and idle > _IDLE_SECONDS[self._serves_agents]):
            self._stop.set()
            return
        daemon_memory = DaemonMemory(self._repository)
        before, self._sync_state = self._sync_state, daemon_memory.sync_state()
        self._background.every(
            "fetch", self._sync_state.fetch_minutes, lambda: self._work.put(self._fetch)
        )
        if self._sync_state.must_push and self._sync_state != before:
            self._background.soon("sync")
        elif before is None:
            self._fetch()
        self._run_due_jobs(daemon_memory)
        self._read_if_due()
        if idle > _RELEASE_MODEL_SECONDS:
            daemon_memory.release_model()
        else:
            self._is_behind = True

    def _may_try(self, what: str) -> bool:
        if is_due := time.monotonic() - self._tried.get(what, -float("inf")) > _RETRY_SECONDS:
            self._tried[what] = time.monotonic()
        return is_due

    def _run_due_jobs(self, daemon_memory: DaemonMemory) -> None:
        """A timer would miss a job when the machine sleeps or its clock changes."""
        for job, cause in daemon_memory.due_jobs().items():
            if self._may_try(cause):
                self._background.soon("run", job)

    def _warm_a_little(self) -> None:
        self._is_behind = False  # a failure must not be tried again without end
        state = DaemonMemory(self._repository).embed_some()
        self._is_behind, self._is_far_behind = state == "more", state == "left"
        if state == "unloaded" and self._may_try(MULTILINGUAL_MODEL):
            self._load_model(MULTILINGUAL_MODEL)

    def _load_model(self, name: str | None) -> None:
        """That can take seconds, and hooks are served by keywords meanwhile."""

        def loaded() -> None:
            self._has_model = self._is_behind = True

        def load() -> None:
            with suppress(Exception):
                DaemonMemory.load_model(name)
            self._work.put(loaded)

        self._has_model = False
        threading.Thread(target=load, daemon=True).start()

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except GitmemError:
            pass  # whoever asks next is told the same
        except Exception as error:
            activity.note(self._lock.parent, current_time(), "daemon", repr(error), ok=False)

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._work.put(self._stop.set))
        keeper.set(self._workspaces.workspace)
        watcher = threading.Thread(
            target=background.watch,
            args=(
                self._workspaces.repositories(),
                lambda: self._work.put(self._check_for_work),
                self._stop,
            ),
        )
        try:
            watcher.start()
            self._attempt(self._check_for_work)
            self._load_model(self._sync_state.model if self._sync_state else None)
            while not self._stop.is_set():
                has_time = self._has_model and self._is_behind and self._work.empty()
                self._attempt(self._warm_a_little if has_time else self._work.get())
        finally:
            self._stop.set()
            self._listener.close()
            self._background.stop()
            self._reading.stop()
            watcher.join()
