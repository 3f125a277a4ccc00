"""Time several things in turns, so that a busy machine slows them all alike."""

import random
import statistics
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

_K = TypeVar("_K", bound=Hashable)
# The threads of whatever ran last spin for a while, and would slow what runs next.
_SETTLING_SECONDS = 0.04


@dataclass(frozen=True)
class Times:
    """In milliseconds."""

    median: float
    p95: float


@dataclass(frozen=True)
class Row:
    """One line of the report. `is_met` is None where there is no target."""

    measure: str
    figure: str
    target: str = ""
    is_met: bool | None = None


def ratio_row(measure: str, cost: float, base: float, base_name: str, most: float) -> Row:
    figure = f"{cost:,.1f} ms, {cost / base:.2f} × {base_name} ({base:,.1f} ms)"
    return Row(measure, figure, f"{most:g} ×", cost <= most * base)


def timed(work: Callable[..., object]) -> Callable[..., float]:
    def seconds(*arguments: object) -> float:
        start = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start

    return seconds


def in_turns(
    subjects: Mapping[_K, Callable[[str], float]], inputs: Iterable[str], rounds: int
) -> dict[_K, Times]:
    """Each subject gets each input once, and says how long it took. The first round warms up."""
    seconds: dict[_K, list[float]] = {name: [] for name in subjects}
    for _, given in zip(range(rounds + 1), inputs, strict=False):
        for name in random.sample(list(subjects), len(subjects)):
            time.sleep(_SETTLING_SECONDS)
            seconds[name].append(subjects[name](given) * 1000)
    return {
        name: Times(statistics.median(ms[1:]), sorted(ms[1:])[int(0.95 * (rounds - 1) + 0.5)])
        for name, ms in seconds.items()
    }
