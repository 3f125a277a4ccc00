"""What the branch takes on disk, as gitmem has left it."""

from collections.abc import Iterator
from pathlib import Path

from tests.benchmarks.speed.stores import git
from tests.benchmarks.speed.timing import Row


def branch(folder: Path) -> Iterator[Row]:
    listed = git(folder, "ls-tree", "-r", "--format=%(objectsize)", "gitmem/main")
    files = sum(map(int, listed.split()))
    history = int(git(folder, "rev-list", "--disk-usage", "--objects", "gitmem/main"))
    commits = int(git(folder, "rev-list", "--count", "gitmem/main"))
    figure = f"{history / 1e6:.1f} MB, {history / files:.2f} × its files ({files / 1e6:.2f} MB)"
    yield Row(f"The branch after {commits:,} commits", figure, "8 ×", history < 8 * files)
