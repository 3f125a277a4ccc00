"""How long work tells a door that it is getting on."""

from collections.abc import Callable

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def no_progress(task: str, done: int, total: int) -> None:
    pass


def part_of(progress: Progress, start: int, end: int, whole: int) -> Progress:
    """For work that is the stretch from `start` to `end` of a larger task."""
    return lambda task, done, total: progress(task, start + (end - start) * done // total, whole)
