"""Parse dates, times and schedules as people type them. Stored times are UTC, to the second."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from gitmem.records.errors import InvalidInput
from gitmem.records.text import one_line

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
# A group that matches the name of a month in lower case, in full or cut short.
MONTH_NAME = "(?:sept|" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + ")"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_AS_STORED = re.compile(r"\d{4}-\d\d-\d\dT[\d:+Z]+")
_SHORT_YEAR = re.compile(r"(\d\d?)/(\d\d?)/(\d\d)")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_NAMED = (
    re.compile(rf"{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})"),
    re.compile(rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})"),
)
_SPAN = re.compile(r"(?:\+|in )?(\d{1,4}) ?(d|days?|w|weeks?|mo|months?)")
_NO_YEAR = re.compile(
    r"\d\d?[/.]\d\d?|\d\d?(?:st|nd|rd|th)? [a-z]{3,9}|[a-z]{3,9} \d\d?(?:st|nd|rd|th)?"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_SCHEDULE = re.compile(r"(?:([a-z]+),? +(?:at +)?)?([01]?\d|2[0-3])[:.]([0-5]\d)(?::00)?")


def month_number(word: str) -> int | None:
    """Return 1 for "jan" or "January", and so on."""
    word = word.lower()
    found = (n for n, name in enumerate(_MONTHS, 1) if len(word) >= 3 and name.startswith(word))
    return next(found, None)


def _year_last(first: int, second: int, year: int, text: str) -> date:
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        raise _ambiguous(text, date(year, second, first), date(year, first, second))
    return date(year, second, first) if second <= 12 else date(year, first, second)


def _written_date(text: str) -> date | None:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(int(match[1]), int(match[2]), int(match[3] or 1))
    if match := _YEAR_LAST.fullmatch(text):
        return _year_last(int(match[1]), int(match[2]), int(match[3]), text)
    if match := _SHORT_YEAR.fullmatch(text):
        return _year_last(int(match[1]), int(match[2]), 2000 + int(match[3]), text)
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and (month := month_number(match["month"])):
            return date(int(match["year"]), month, int(match["day"]))
    return None


def _parse(value: object) -> date | datetime:
    if isinstance(value, date):
        return value
    text = " ".join(str(value).split())
    try:
        if not _AS_STORED.fullmatch(text) and (day := _written_date(text.lower())):
            return day
        return datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        raise InvalidInput(f"{text!r} is not a date", "write it like 2027-01-15") from None


def weekday_number(word: str) -> int | None:
    """Return 0 for "mon" or "Monday", and so on."""
    found = (
        n for n, name in enumerate(_WEEKDAYS) if len(word) >= 3 and name.startswith(word.lower())
    )
    return next(found, None)


def _ambiguous(text: str, one: date, other: date) -> InvalidInput:
    return InvalidInput(f"{text!r} could be {one} or {other}", "write one of those")


def _weekday_ahead(text: str, today: date) -> date | None:
    word, _, name = text.rpartition(" ")
    if word not in ("", "on", "this", "next") or (weekday := weekday_number(name)) is None:
        return None
    coming = today + timedelta(days=(weekday - today.weekday()) % 7)
    # On a Monday, "next Friday" is this week's to some people, and next week's to others.
    if (coming == today and word != "next") or (word == "next" and weekday > today.weekday()):
        raise _ambiguous(text, coming, coming + timedelta(days=7))
    return coming + timedelta(days=7) if coming == today else coming


def _yearless(text: str, today: date) -> date | None:
    """For a date with no year, such as "15 Jan", return its next occurrence."""
    if not _NO_YEAR.fullmatch(text):
        return None
    separator = next((mark for mark in "/." if re.fullmatch(rf"\d+[{mark}]\d+", text)), " ")
    if separator != " ":
        first, second = map(int, text.split(separator))
        if first != second and 1 <= first <= 12 and 1 <= second <= 12:
            one, other = (
                parse_date(f"{d} {_MONTHS[m - 1]}", today=today)
                for d, m in ((first, second), (second, first))
            )
            raise _ambiguous(text, one, other)
    for year in range(today.year, today.year + 5):
        with suppress(ValueError):
            if (day := _written_date(f"{text}{separator}{year}")) and day >= today:
                return day
    return None


def _relative_date(text: str, today: date) -> date | None:
    if span := _SPAN.fullmatch(text):
        count, unit = int(span[1]), span[2][0]
        return (
            add_months(today, count)
            if unit == "m"
            else today + timedelta(days=count * (7 if unit == "w" else 1))
        )
    if text == "today":
        return today
    if text == "tomorrow":
        return today + timedelta(days=1)
    return _weekday_ahead(text, today) or _yearless(text, today)


def parse_date(value: object, *, today: date | None = None) -> date:
    """Parse a day. A month alone means its first day.

    If `today` is given, relative forms such as `14d`, `friday` and `15 Jan` work too.
    """
    if today and (day := _relative_date(" ".join(str(value).lower().split()), today)):
        return day
    parsed = _parse(value)
    return parsed.date() if isinstance(parsed, datetime) else parsed


def parse_day_past(value: object, today: date) -> date:
    back = {"today": 0, "yesterday": 1}.get(str(value).strip().lower())
    return parse_date(value) if back is None else today - timedelta(days=back)


def parse_time(value: object, *, end_of_day: bool = False) -> datetime:
    """Parse a point in time. A time with no zone is UTC.

    A day alone means the start of that day, or its end with `end_of_day`.
    """
    parsed = _parse(value)
    if not isinstance(parsed, datetime):
        parsed = datetime.combine(parsed, time.max if end_of_day else time.min)
    try:
        return parsed.replace(tzinfo=parsed.tzinfo or UTC, microsecond=0).astimezone(UTC)
    except OverflowError:
        raise InvalidInput(f"{value!r} is outside the calendar") from None


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    year = min(year, date.max.year)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


class Schedule(NamedTuple):
    """When a job runs. Monday is weekday 0, and no weekday means every day."""

    weekday: int | None
    hour: int
    minute: int


def parse_schedule(value: object) -> Schedule | None:
    """Parse a schedule such as "sunday 23:30". Return None for "off"."""
    if (text := str(value).strip().lower()) in ("", "off", "never", "false"):
        return None
    match = _SCHEDULE.fullmatch(text)
    if not match or (match[1] and weekday_number(match[1]) is None):
        raise InvalidInput(
            f"{one_line(text)!r} is not a time", "write it like 23:00, sunday 23:30, or off"
        )
    return Schedule(weekday_number(match[1]) if match[1] else None, int(match[2]), int(match[3]))
