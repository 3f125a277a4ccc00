"""The first recall in a fresh clone, which has neither an index nor vectors."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pygit2

from gitmem.index import backlog
from tests.benchmarks.speed import stores, texts
from tests.benchmarks.speed.timing import Row

_TARGET_SECONDS = 2
_LONGEST_SECONDS = 600
_PAUSE_SECONDS = 3


def _gitmem(folder: Path, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if name != "CI"}
    command = [sys.executable, "-m", "gitmem", *arguments]
    return subprocess.run(
        command, cwd=folder, env=env, capture_output=True, check=True
    ).stdout.decode()


def _recall(folder: Path, question: str) -> tuple[bool, float, float]:
    """Whether vectors are still coming, and the seconds on the clock and of the processor."""
    start, before = time.perf_counter(), os.times()
    found = json.loads(_gitmem(folder, "recall", question, "--json"))
    seconds, after = time.perf_counter() - start, os.times()
    assert found["results"]
    is_coming = any(backlog.COMING in notice for notice in found["notices"])
    return is_coming, seconds, sum(after[2:4]) - sum(before[2:4])


def _spread_over_commits(folder: Path) -> None:
    """Write the branch's last commit, which is the import, again as one commit for each memory."""
    start = stores.git(folder, "rev-parse", "gitmem/main^")
    paths = stores.git(folder, "diff-tree", "-r", "--name-only", start, "gitmem/main").split()
    tree = pygit2.Repository(str(folder)).revparse_single("gitmem/main").peel(pygit2.Tree)
    commits = (
        stores.commit_stream("Add a memory", path, tree[path].data.decode(), "" if at else start)
        for at, path in enumerate(paths)
    )
    stores.git(folder, "fast-import", "--quiet", "--force", stdin=b"".join(commits))


def first_recall(size: int) -> Iterator[Row]:
    """A clone checks every commit that it is given, so the length of the history counts."""
    origin = stores.ours(size)
    yield from _of_a_clone(origin, f"{size:,} imported memories")
    _spread_over_commits(origin)
    yield from _of_a_clone(origin, f"{size:,}, each with a commit of its own")


def _of_a_clone(origin: Path, described: str) -> Iterator[Row]:
    clone = Path(tempfile.mkdtemp(dir=origin.parent))
    stores.git(origin, "clone", "--quiet", "--no-local", ".", str(clone))
    stores.say("Timing a fresh clone")
    question, start = next(texts.questions("clone")), time.perf_counter()
    try:
        is_coming, seconds, of_processor = _recall(clone, question)
        said = "by keywords" if is_coming else "with vectors"
        figure = f"{seconds:.1f} s ({of_processor:.1f} CPU seconds), {said}"
        measure = f"The first recall in a fresh clone of {described}"
        yield Row(measure, figure, f"{_TARGET_SECONDS} s", seconds <= _TARGET_SECONDS)
        slowest = 0.0
        while is_coming:
            assert time.perf_counter() - start < _LONGEST_SECONDS
            time.sleep(_PAUSE_SECONDS)
            is_coming, seconds, _ = _recall(clone, question)
            slowest = max(slowest, seconds)
        figure = (
            f"{time.perf_counter() - start:.0f} s; the slowest recall meanwhile, {slowest:.1f} s"
        )
        yield Row("Until its vectors are there", figure)
    finally:
        _gitmem(clone, "daemon", "stop")
