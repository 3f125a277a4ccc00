"""Notice that a branch may have moved. An event means only "look again"."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import watchfiles

# Some file systems send no events, and a deleted repository must be noticed too.
_RESCAN_SECONDS = 30
_STEP_MS = 250


def _folders(repositories: Sequence[Path]) -> list[Path]:
    places = ("refs/heads", "refs/heads/gitmem", "reftable")
    return [
        path
        for repository in repositories
        for place in places
        if (path := repository / place).is_dir()
    ]


def watch(repositories: Sequence[Path], look: Callable[[], None], stop: threading.Event) -> None:
    """The folders are listed again each time, since `git pack-refs` removes the empty ones."""
    while not stop.is_set():
        folders = _folders(repositories)
        try:
            for _ in watchfiles.watch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=_STEP_MS,
                stop_event=stop,
                rust_timeout=_RESCAN_SECONDS * 1000,
                yield_on_timeout=True,
            ):
                look()
                if _folders(repositories) != folders:
                    break
        except (OSError, RuntimeError, TypeError):  # no watches are left, or no folders
            with suppress(OSError):
                look()
            stop.wait(_RESCAN_SECONDS)
