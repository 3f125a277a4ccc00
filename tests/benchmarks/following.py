"""Fifty projects follow one store of 5,000 memories: `python -m tests.benchmarks.following`.

They are compared with one project that has those memories as its own. The store's vectors come
from the cache of the speed benchmark, so the time to embed them is left out, and the texts that
would have been embedded are counted.
"""

import os
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

import gitmem
from gitmem.index.followed import followed_folder
from gitmem.index.models.embedder import Embedder
from gitmem.index.vectors import VectorCache
from tests.benchmarks.speed import stores, texts
from tests.benchmarks.speed.timing import in_turns, timed

MEMORIES, PROJECTS, ROUNDS = 5_000, 50, 30


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def seconds_for_each(folders, call):
    """With the number of texts that each had to embed."""
    with closing(VectorCache(stores.CACHE, Embedder())) as cached:
        real, times, embedded = Embedder.embed, [], []

        def embed(embedder, wanted):
            if embedder is cached.embedder:
                return real(embedder, wanted)
            embedded[-1] += len(wanted)
            return cached.of(wanted)

        for folder in folders:
            embedded.append(0)
            start = time.perf_counter()
            with patch.object(Embedder, "embed", embed), gitmem.Memory(folder) as memory:
                call(memory)
            times.append(time.perf_counter() - start)
    return times, embedded


def report_each(title, times, embedded):
    later = statistics.median(times[1:])
    print(f"{title}: the first {times[0]:.2f} s, each other {later:.3f} s ({later / times[0]:.3f})")
    print(f"  texts embedded: {embedded[0]:,} by the first, {sum(embedded[1:]):,} by the others")


def report_reads(follower, owner):
    def opened(folder, question):
        with gitmem.Memory(folder) as memory:
            memory.recall(question)

    with gitmem.Memory(follower) as one, gitmem.Memory(owner) as other:
        question = next(texts.questions("same"))
        found = [[match.id for match in m.recall(question).results] for m in (one, other)]
        assert found[0] and found[0] == found[1], found
        pairs = {
            "recall, warm": (one.recall, other.recall),
            "recall, newly opened": (partial(opened, follower), partial(opened, owner)),
            "the core": (lambda _: one.context(), lambda _: other.context()),
        }
        for name, (following, owning) in pairs.items():
            subjects = {"following": timed(following), "owning": timed(owning)}
            times = in_turns(subjects, texts.questions(name), ROUNDS)
            ours, theirs = times["following"].median, times["owning"].median
            print(f"{name}: {ours:.1f} ms against {theirs:.1f} ms as its own ({ours / theirs:.2f})")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(GITMEM_USER_STORE=f"{scratch}/user.git", GITMEM_ACTOR=stores.ACTOR)
        os.environ.update(XDG_DATA_HOME=f"{scratch}/data", GITMEM_NO_DAEMON="1")
        owner = stores.ours(MEMORIES)
        own = megabytes(owner / ".git")
        projects = [Path(scratch, f"project-{n}") for n in range(PROJECTS)]
        for folder in projects:
            folder.mkdir()
            stores.start_project(folder, 0)
        seconds_for_each(projects, gitmem.Memory.status)
        before = sum(map(megabytes, projects))

        report_each("follow", *seconds_for_each(projects, lambda m: m.follow(str(owner))))
        shared, added = megabytes(followed_folder()), sum(map(megabytes, projects)) - before
        print(f"disk: {shared:.1f} MB shared, and {added / PROJECTS:.3f} MB in each project")
        print(f"  {(shared + added) / own:.2f} of one project that has them ({own:.1f} MB)")
        report_reads(projects[-1], owner)

        with gitmem.Memory(owner) as memory:
            memory.remember(next(texts.new_statements("following")))
        report_each("sync of one new memory", *seconds_for_each(projects, gitmem.Memory.sync))


if __name__ == "__main__":
    main()
