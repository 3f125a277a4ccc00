"""Dates and times as people type them. Stored times are UTC, to the second."""

import calendar
import re
from datetime import UTC, date, datetime, time, timedelta

from gitmem.errors import InvalidInput

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_NAMED = (
    re.compile(rf"{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})"),
    re.compile(rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})"),
)
_SPAN = re.compile(r"\+?(\d{1,4}) ?(d|days?|w|weeks?)")


def month_number(word: str) -> int | None:
    """1 for "jan" or "January", and so on."""
    word = word.lower()
    found = (n for n, name in enumerate(MONTHS, 1) if len(word) >= 3 and name.startswith(word))
    return next(found, None)


def _year_last(first: int, second: int, year: int, text: str) -> date:
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        readings = f"{date(year, second, first)} or {date(year, first, second)}"
        raise InvalidInput(f"{text!r} could be {readings}; write one of those")
    return date(year, second, first) if second <= 12 else date(year, first, second)


def _written_date(text: str) -> date | None:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(int(match[1]), int(match[2]), int(match[3] or 1))
    if match := _YEAR_LAST.fullmatch(text):
        return _year_last(int(match[1]), int(match[2]), int(match[3]), text)
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and (month := month_number(match["month"])):
            return date(int(match["year"]), month, int(match["day"]))
    return None


def _parse(value: object) -> date | datetime:
    if isinstance(value, date):
        return value
    text = " ".join(str(value).split())
    try:
        if day := _written_date(text.lower()):
            return day
        return datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        raise InvalidInput(f"{text!r} is not a date; write it like 2027-01-15") from None


def parse_date(value: object, *, today: date | None = None) -> date:
    """A day. A bare month means its first day. With `today`, also a span such as `14d`."""
    if today and (span := _SPAN.fullmatch(str(value).strip().lower())):
        return today + timedelta(days=int(span[1]) * (7 if span[2][0] == "w" else 1))
    parsed = _parse(value)
    return parsed.date() if isinstance(parsed, datetime) else parsed


def parse_time(value: object, *, end_of_day: bool = False) -> datetime:
    """A moment. A bare day means its start, or its end; a time with no zone is UTC."""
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
