"""Kill a command or the daemon at a random moment, and check all that is left."""

import itertools
import json
import os
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import gitmem
from gitmem import channel
from gitmem.daemon.server import Server
from tests.benchmarks.stress.forks import Fork, command
from tests.benchmarks.stress.project import Project, token, tokens_in

KINDS = ("remember", "supersede", "import", "sync", "nightly", "weekly", "daemon")
_KILLS_IN_A_PROJECT = 56
_WITH_THE_MODEL = 0.02
# Else the daemon would start a sync of its own, in a process that imports everything again.
_UNSYNCED = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "gitmem.remote", "GIT_CONFIG_VALUE_0": ""}


def _serve(repository):
    lock = repository / "gitmem" / "daemon"
    lock.touch()
    Server(repository, lock, stays=True).run()


def _write_and_list(text):
    with gitmem.Memory() as memory:
        id = memory.remember(text, distinct=True).id
        assert id in [match.id for match in memory.recall(text).results]
        assert not memory.notices(), memory.notices()
        return id, [shown.to_json() for shown in memory.list(store="project")]


class Victims:
    """One project, and the commands that are killed in it."""

    def __init__(self, project, chance, durations):
        self._project, self._chance, self._durations = project, chance, durations
        self._path = project.repo.path
        self._writes = itertools.count()
        self._now = datetime(2026, 3, 3, 10, tzinfo=UTC)
        self.acknowledged, self._on_the_remote = set(), set()
        self._newest = None
        self._check(())

    def _plan(self, kind):
        """The command, and the tokens that it writes together."""
        write = next(self._writes)
        if kind == "import":
            tokens = [token(write, part) for part in range(self._chance.choice((3, 36)))]
            file = self._path.parent / "notes.jsonl"
            file.write_text("\n".join(json.dumps({"text": t, "kind": "note"}) for t in tokens))
            return ("import", file), tokens
        if kind == "sync":
            if self._project.mate_pushes(token(write)):
                self._on_the_remote.add(token(write))
            return ("sync",), []
        if kind in ("nightly", "weekly"):
            self._now += timedelta(days=1)
            os.environ["GITMEM_NOW"] = self._now.isoformat()
            return ("run", kind), []
        relation = ("--supersedes", self._newest) if kind == "supersede" else ("--distinct",)
        return ("remember", f"The {token(write)} job is slow.", *relation), [token(write)]

    def _start_daemon(self):
        repository = (self._path / ".git").resolve()
        daemon = Fork(self._path, lambda: _serve(repository), **_UNSYNCED)
        while not channel.ask(str(repository), "status", wait=60, timeout=60):
            assert daemon.is_running(), daemon.said()
            time.sleep(0.01)
        return daemon

    def strike(self, kind):
        """Whether the kill came before the command's end."""
        arguments, tokens = self._plan(kind)
        daemon = self._start_daemon() if kind == "daemon" else None
        env = {"GITMEM_NO_DAEMON": "0", "CI": "1"} if daemon else {}
        if not daemon and kind in self._durations and self._chance.random() < _WITH_THE_MODEL:
            kind, env = f"{kind} with the model", {"GITMEM_MODEL": ""}
        started, client = time.monotonic(), Fork(self._path, command(*arguments), **env)
        delay = self._chance.random() * self._durations.get(kind, float("inf"))
        while client.is_running() and time.monotonic() - started < delay:
            time.sleep(0.001)
        if is_hit := client.is_running():
            self._durations[kind] *= 1.1  # so that the moments reach the very end of the work
        else:
            self._durations[kind] = time.monotonic() - started
        is_hit &= (daemon or client).kill(with_its_git=self._chance.random() < 0.5)
        assert is_hit or client.wait() == 0, client.said()
        if client.wait() == 0:
            self.acknowledged.update(self._on_the_remote if kind.startswith("sync") else tokens)
        self._check(tokens)
        return is_hit

    def _check(self, together):
        mark = token(next(self._writes))
        listing = Fork(self._path, lambda: _write_and_list(f"The {mark} job is quick."))
        self._newest, memories = listing.result()
        self.acknowledged.add(mark)
        committed = self._project.committed()
        assert tokens_in(memory["text"] for memory in memories) == committed
        assert set(committed) >= self.acknowledged, "an acknowledged write is lost"
        assert set(committed.values()) == {1}, "a write is doubled"
        assert len({name in committed for name in together}) <= 1, "a write is half there"
        replaced = {id for memory in memories for id in memory.get("supersedes", ())}
        assert replaced == {m["id"] for m in memories if m["status"] == "superseded"}
        self._project.assert_sound()

    def finish(self):
        for job in ("nightly", "weekly"):
            Fork(self._path, command("run", job)).result()
        self._project.assert_shared(self.acknowledged | self._on_the_remote)
        address = Path(channel.address_file(str(self._path / ".git")))
        for left in (address, *address.parent.glob(f"{address.name}.*")):
            left.unlink(missing_ok=True)


def run(folder, kills, chance):
    """The kills of each kind, and how many writes were acknowledged."""
    landed, acknowledged, durations = Counter(), 0, {}
    kinds = itertools.cycle(KINDS)
    for start in range(0, kills, _KILLS_IN_A_PROJECT):
        victims = Victims(Project(folder / f"kills-{start}"), chance, durations)
        for kind in itertools.islice(kinds, min(_KILLS_IN_A_PROJECT, kills - start)):
            while not victims.strike(kind):
                pass
            landed[kind] += 1
        victims.finish()
        acknowledged += len(victims.acknowledged)
        print(f"{landed.total()} kills", flush=True)
    return landed, acknowledged
