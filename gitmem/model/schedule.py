"""When a job runs, as the policy writes it."""

import re
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.model.dates import weekday_number
from gitmem.model.text import one_line

_SHAPE = re.compile(r"(?:([a-z]+),? +(?:at +)?)?([01]?\d|2[0-3])[:.]([0-5]\d)(?::00)?")


class Schedule(NamedTuple):
    """Monday is 0. With no weekday, it is every day."""

    weekday: int | None
    hour: int
    minute: int


def parse_schedule(value: object) -> Schedule | None:
    """None for "off"."""
    if (text := str(value).strip().lower()) in ("", "off", "never", "false"):
        return None
    match = _SHAPE.fullmatch(text)
    if not match or (match[1] and weekday_number(match[1]) is None):
        raise InvalidInput(
            f"{one_line(text)!r} is not a time; write it like 23:00, sunday 23:30, or off"
        )
    return Schedule(weekday_number(match[1]) if match[1] else None, int(match[2]), int(match[3]))
