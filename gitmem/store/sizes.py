"""Measure commits before anything reads them: a small push can unpack to gigabytes."""

from collections.abc import Sequence

from gitmem.errors import InvalidInput
from gitmem.model.text import one_line
from gitmem.store import trees
from gitmem.store.store import Store

MOST_FILE_BYTES = 32_000_000
MOST_COMMIT_BYTES = 500_000_000


def _too_large(commit: str, cause: object) -> InvalidInput:
    return InvalidInput(
        f"commit {commit[:10]} is too large to be read: {cause}; "
        "whoever made it must drop it from the branch with git"
    )


def _written(store: Store, commit: str, parent: str | None) -> list[tuple[str, str]]:
    try:
        changes = list(trees.changed_files(store.objects, parent, commit))
    except trees.Misshapen as error:
        raise _too_large(commit, error) from None
    files = [(path, new.oid) for path, _, new in changes if new and new.is_file]
    return [("its message", commit), *files]


def refuse_oversized(store: Store, tip: str, known: Sequence[str]) -> None:
    """Raises for the first commit of `tip`, of those that `known` lack, that passes a limit."""
    listed = store.git.text("rev-list", "--parents", "--reverse", tip, *(f"^{k}" for k in known))
    written = {
        commit: _written(store, commit, next(iter(parents), None))
        for commit, *parents in map(str.split, listed.splitlines())
    }
    sizes = store.objects.sizes([oid for files in written.values() for _, oid in files])
    for commit, files in written.items():
        name, largest = max(files, key=lambda file: sizes[file[1]])
        if sizes[largest] > MOST_FILE_BYTES:
            raise _too_large(commit, f"{one_line(name)} is over {MOST_FILE_BYTES // 10**6} MB")
        if sum(sizes[oid] for _, oid in files) > MOST_COMMIT_BYTES:
            raise _too_large(commit, f"it writes over {MOST_COMMIT_BYTES // 10**6} MB")
