"""Writers and readers in several worktrees at once, beside git's housekeeping and a sync."""

import functools
import itertools
import time

import gitmem
from tests.benchmarks.stress.forks import Fork
from tests.benchmarks.stress.project import Project, token, tokens_in

_WORKTREES = 4
_PAUSE_SECONDS = 0.3


def _write(writer, writes):
    with gitmem.Memory() as memory:
        for part in range(writes):
            text = f"The {token(writer, part)} job is slow."
            assert memory.show(memory.remember(text, distinct=True).id).text == text
    return [token(writer, part) for part in range(writes)]


def _until(over, step):
    """How many steps it took."""
    steps = 0
    while not (steps and over.exists()):
        step(steps := steps + 1)
        time.sleep(_PAUSE_SECONDS)
    return steps


def _read(over):
    memory, seen = gitmem.Memory(), set()

    def step(_):
        found = tokens_in(shown.text for shown in memory.list())
        assert set(found) >= seen and set(found.values()) <= {1}
        seen.update(found)
        memory.recall("slow job")
        assert not memory.notices(), memory.notices()
        time.sleep(_PAUSE_SECONDS * 3)

    return _until(over, step)


def _sync(project, over, writer):
    memory, pushed = gitmem.Memory(), []

    def step(part):
        if project.mate_pushes(token(writer, part)):
            pushed.append(token(writer, part))
        memory.sync()

    _until(over, step)
    return pushed


def run(folder, processes, writes):
    """A quarter of the processes read. Returns how often each thing was done."""
    project, over = Project(folder / "crowd"), folder / "over"
    repo = project.repo
    for n in range(1, _WORKTREES):
        repo.git("worktree", "add", "--quiet", folder / f"tree-{n}")
    trees = itertools.cycle([repo.path, *sorted(folder.glob("tree-*"))])

    def repeating(*arguments):  # each may find the other's lock, and give up
        return Fork(folder, lambda: _until(over, lambda _: repo.git(*arguments, check=False)))

    readers = [Fork(next(trees), lambda: _read(over)) for _ in range(processes // 4)]
    writers = [
        Fork(next(trees), functools.partial(_write, writer, writes))
        for writer in range(processes - len(readers))
    ]
    gc, pack_refs = repeating("gc", "--quiet"), repeating("pack-refs", "--all")
    sync = Fork(repo.path, lambda: _sync(project, over, len(writers)))
    for writer in writers:
        writer.wait()
    over.touch()
    for other in (*readers, gc, pack_refs, sync):
        other.wait()
    written = {name for writer in writers for name in writer.result()}
    project.assert_shared(written | set(sync.result()))
    return {
        "writes": len(written),
        "reads": sum(reader.result() for reader in readers),
        "syncs": len(sync.result()),
        "gc": gc.result(),
        "pack-refs": pack_refs.result(),
    }
