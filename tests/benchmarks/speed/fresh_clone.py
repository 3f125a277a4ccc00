"""The first recall in a fresh clone, which has neither an index nor vectors."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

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


def first_recall(size: int) -> Iterator[Row]:
    origin = stores.ours(size)
    clone = origin.with_name(f"clone-{size}")
    shutil.rmtree(clone, ignore_errors=True)
    stores.git(origin, "clone", "--quiet", "--no-local", ".", str(clone))
    stores.say("Timing a fresh clone")
    question, start = next(texts.questions("clone")), time.perf_counter()
    try:
        is_coming, seconds, of_processor = _recall(clone, question)
        said = "by keywords" if is_coming else "with vectors"
        figure = f"{seconds:.1f} s ({of_processor:.1f} CPU seconds), {said}"
        measure = f"The first recall in a fresh clone of {size:,}"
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
