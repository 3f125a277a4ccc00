"""Start a peer's process, and talk to it in lines of JSON."""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gitmem.index.models.embedder import Embedder
from gitmem.index.terms import _STOP_WORDS
from gitmem.records.policy import DEFAULT_MODEL
from gitmem.store.folders import model_folder
from tests.benchmarks.peers.environments import PEERS, available, python_of

Records = list[dict[str, Any]]


class Peer:
    """A record has `ref` and `text`, and may have `created` (ISO) and `thread`.

    Every time is in seconds, taken inside the peer's process. The model is warm from the start.
    """

    def __init__(self, name: str, process: subprocess.Popen[str], log: Path) -> None:
        self.name = name
        self.pid = process.pid
        self.largest = PEERS[name].largest
        self.searches_by_meaning = PEERS[name].searches_by_meaning
        self._process, self._log = process, log

    def add(self, records: Records) -> list[float]:
        """Write one at a time, as an agent would. Each is timed until it can be found."""
        return [self._call("add", record)[1] for record in records]

    def load(self, records: Records) -> float:
        """Fill the store by the quickest way that gives the same results. It is for setting up:
        it goes below the peer's public interface where that has no bulk write."""
        return self._call("load", records)[1]

    def search(self, query: str, k: int) -> tuple[list[str], float]:
        return self._call("search", query, k)

    def _call(self, method: str, *arguments: object) -> tuple[Any, float]:
        assert self._process.stdin
        print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        return self._reply()

    def _reply(self) -> tuple[Any, float]:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"{self.name} stopped:\n{self._log.read_text()[-3000:]}")
        result, seconds = json.loads(line)
        return result, seconds


@functools.cache
def _without_network() -> tuple[str, ...]:
    """A prefix that takes the network from a command, where the system offers that."""
    prefix = ("unshare", "--map-root-user", "--net")
    if not shutil.which("unshare"):
        return ()
    return () if subprocess.run([*prefix, "true"], capture_output=True).returncode else prefix


def _model_files() -> Path:
    pattern = f"models--{DEFAULT_MODEL.replace('/', '--')}/snapshots/*/tokenizer.json"
    if not any(model_folder().glob(pattern)):
        Embedder().load()
    return next(model_folder().glob(pattern)).parent


@contextmanager
def open_peer(name: str, folder: Path | str, *, threads: int | None = None) -> Iterator[Peer]:
    """The peer keeps everything in `folder`. By default its model has as many threads as ours."""
    if name not in available():
        raise LookupError(f"{name} is not installed; run python -m tests.benchmarks.peers install")
    home = Path(folder).absolute()
    home.mkdir(parents=True, exist_ok=True)
    settings = {
        "home": str(home),
        "model": DEFAULT_MODEL,
        "model_files": str(_model_files()) if PEERS[name].searches_by_meaning else "",
        "threads": threads or min(os.cpu_count() or 1, 4),
        "stop_words": sorted(_STOP_WORDS),
    }
    environment = {
        "PATH": os.defpath,
        "HOME": str(home),
        "TMPDIR": str(home),
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(Path(__file__).parent),
        "HF_HUB_OFFLINE": "1",
        "DO_NOT_TRACK": "1",
    }
    command = [*_without_network(), str(python_of(name)), "-m", "drivers", name]
    log = home / "peer.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [*command, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=home,
            env=environment,
            text=True,
        ) as process,
    ):
        try:
            peer = Peer(name, process, log)
            peer._reply()
            yield peer
        except BaseException:
            process.kill()
            raise
