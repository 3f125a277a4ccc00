"""A large import, `why` on a long history, and the nightly and weekly jobs."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import islice, repeat
from pathlib import Path
from unittest.mock import patch

import gitmem
from gitmem.index.models.embedder import Embedder
from tests.benchmarks.speed import stores, texts
from tests.benchmarks.speed.timing import Row, in_turns, ratio_row, timed

_MEMORIES = 100
_OWN_EVENTS = 10
_EMBEDDED_AT_ONCE = 256
_WRITES_IN_A_DAY = 2
_CHANGES_IN_A_WEEK = 30


def _embedding(statements: list[str]) -> float:
    """The model alone, on all the cores that it uses, with texts of one length together."""
    embedder, ordered = Embedder(), sorted(statements, key=len)
    embedder.load()
    pieces = (
        ordered[at : at + _EMBEDDED_AT_ONCE] for at in range(0, len(ordered), _EMBEDDED_AT_ONCE)
    )
    return sum(map(timed(embedder.embed), pieces))


def importing(size: int) -> Iterator[Row]:
    """Half of the embedding is timed before the import and half after, in case the load changes."""

    def progress(task: str, done: int, total: int) -> None:
        if task == "Indexing":
            indexed[0] = time.perf_counter()

    stores.say("Timing an import")
    statements, indexed = [record["text"] for record in texts.records(size)], [0.0]
    with tempfile.TemporaryDirectory(dir=stores.CACHE) as name:
        file = stores.start_project(Path(name), size)
        embedding = _embedding(statements[::2])
        with gitmem.Memory(name, actor=stores.ACTOR, progress=progress) as memory:
            start = time.perf_counter()
            assert memory.import_files(file).created == size
            whole, findable = time.perf_counter() - start, indexed[0] - start
        embedding += _embedding(statements[1::2])
    for what, cost, most in (("findable by keyword", findable, 0.25), ("all done", whole, 1.3)):
        figure = f"{cost:.1f} s, {cost / embedding:.2f} × embedding them ({embedding:.1f} s)"
        yield Row(f"Import of {size:,}, {what}", figure, f"{most} ×", cost <= most * embedding)


def _write_history(folder: Path, commits: int) -> None:
    """Each commit counts a use of one memory. The first memory has the same few in any history."""
    stores.fill(folder, _MEMORIES)
    with gitmem.Memory(folder) as memory:
        files = {e.path: stores.git(folder, "show", f"gitmem/main:{e.path}") for e in memory.list()}
    first, *others = files
    stream = []
    for number in range(commits):
        path = others[number % len(others)] if number % (commits // _OWN_EVENTS) else first
        content = files[path].replace("hits: 0", f"hits: {number + 1}") + "\n"
        parent = "" if number else "refs/heads/gitmem/main^0"
        stream.append(stores.commit_stream("Count a use", path, content, parent))
    stores.git(folder, "fast-import", "--quiet", stdin=b"".join(stream))


def why(short: int, long: int, rounds: int) -> Iterator[Row]:
    subjects, first_time = {}, 0.0
    with ExitStack() as stack:
        for commits in (short, long):
            folder = stores.copy_of(f"history-{commits}", lambda f, n=commits: _write_history(f, n))
            memory = stack.enter_context(gitmem.Memory(folder))
            id = memory.list()[0].id
            subjects[commits] = timed(lambda _, memory=memory, id=id: memory.why(id))
            stores.say(f"Timing `why` with {commits:,} commits")
            first_time = subjects[commits]("")
            assert len(memory.why(id).events) == _OWN_EVENTS + 1
        times = in_turns(subjects, repeat(""), rounds)
    costs = (times[long].median, times[short].median)
    yield ratio_row(f"`why` with {long:,} commits", *costs, f"with {short:,}", 3)
    yield Row("A `why` in a new clone, before any job has read that history", f"{first_time:.1f} s")
    shutil.rmtree(folder / ".git" / "gitmem")
    with gitmem.Memory(folder) as memory:
        memory.run("compare")  # the daemon starts this in a new clone
    with gitmem.Memory(folder) as memory:
        prepared = timed(memory.why)(id)
    yield Row("The first `why` after that job", f"{prepared:.2f} s", "1 s", prepared <= 1)


class _Days:
    """A store whose days each bring the same few writes and uses."""

    def __init__(self, folder: Path) -> None:
        self._now = datetime(2030, 1, 1, 12, tzinfo=UTC)
        self.memory = gitmem.Memory(folder, actor=stores.ACTOR, clock=lambda: self._now)
        self._statements = texts.new_statements("daily")

    def night(self, _: str) -> float:
        for text in islice(self._statements, _WRITES_IN_A_DAY):
            self.memory.show(self.memory.remember(text).id)
        self._now += timedelta(days=1)
        return timed(self.memory.run)("nightly")


def nightly(small: int, large: int, rounds: int) -> Iterator[Row]:
    days = {size: _Days(stores.ours(size)) for size in (small, large)}
    stores.say("Timing the nightly job")
    with days[small].memory, days[large].memory:
        times = in_turns({size: days[size].night for size in days}, repeat(""), rounds)
    costs = (times[large].median, times[small].median)
    yield ratio_row(f"A nightly job at {large:,}", *costs, f"at {small:,}", 3)


def _with_wrap_ups(folder: Path, size: int) -> None:
    """Every third lesson is from a wrap-up, since the weekly job also compares those."""
    records = texts.records(size)
    lessons = [record for record in records if record["kind"] == "lesson"]
    for record in lessons[::3]:
        record["wrap_up"] = "true"
    with patch.object(texts, "records", lambda _: records):
        stores.fill(folder, size)


def _cpu_of_a_week(folder: Path, week: int) -> float:
    """In a process of its own, as the daemon runs it, and with all that this starts."""
    now = datetime(2025, 2, 2, 12, tzinfo=UTC) + timedelta(weeks=week)
    variables = os.environ | {"GITMEM_NOW": now.isoformat(), "GITMEM_NO_DAEMON": "1"}
    before = sum(os.times()[2:4])
    command = [sys.executable, "-m", "gitmem", "run", "weekly"]
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def _add_a_teammates_week(folder: Path) -> None:
    """Memories that this clone has not compared yet, a third of them from wrap-ups."""
    stream = []
    for n, text in enumerate(islice(texts.new_statements("weekly"), _CHANGES_IN_A_WEEK)):
        content = f"---\nwrap_up: true\n---\n{text}\n" if n % 3 == 0 else f"{text}\n"
        parent = "" if n else "refs/heads/gitmem/main^0"
        stream.append(stores.commit_stream("Add a lesson", f"lessons/{n}.md", content, parent))
    stores.git(folder, "fast-import", "--quiet", stdin=b"".join(stream))


def weekly(small: int, large: int) -> Iterator[Row]:
    """The first run has every memory to compare, as after a large import or in a new clone."""
    costs = {}
    for size in (small, large):
        folder = stores.copy_of(f"weekly-{size}", lambda f, n=size: _with_wrap_ups(f, n))
        stores.say(f"Timing the weekly job at {size:,}")
        first, quiet = _cpu_of_a_week(folder, 0), _cpu_of_a_week(folder, 1)
        _add_a_teammates_week(folder)
        costs[size] = first, quiet, _cpu_of_a_week(folder, 2)
    names = (
        "The first weekly job",
        "A quiet week's",
        f"A week's with {_CHANGES_IN_A_WEEK} changes",
    )
    for name, cost, base, most in zip(
        names, costs[large], costs[small], (large / small, 3, 3), strict=True
    ):
        figure = f"{cost:.1f} CPU s, {cost / base:.2f} × at {small:,} ({base:.1f} CPU s)"
        yield Row(f"{name}, at {large:,}", figure, f"{most:g} ×", cost <= most * base)
