"""The stretch of time that a question asks about."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from gitmem.errors import InvalidInput
from gitmem.model.dates import MONTHS, add_months, month_number, parse_date

_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + ")"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ONE_DAY = re.compile(rf"\b(\d{{4}}-\d\d-\d\d|{_DAY} {_MONTH} \d{{4}}|{_MONTH} {_DAY} \d{{4}})\b")
_ONE_MONTH = re.compile(rf"\b({_MONTH}) (\d{{4}})\b")
_THIS_YEARS_MONTH = re.compile(rf"\b(?:in|during|last) ({_MONTH})\b")
_ONE_YEAR = re.compile(r"\b(?:in|during|summer|winter|spring|autumn|fall) (20\d\d|19\d\d)\b")
_DAYS_BACK = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
    "this month": (30, 0),
    "last month": (60, 1),
}
_ASKS_WHEN = re.compile(r"(?i)\W*(when|how long|(in )?(what|which) (year|month|day|date|time))\b")


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.match(query))


def _month(year: int, name: str) -> tuple[date, date]:
    first = date(year, month_number(name) or 1, 1)
    return first, add_months(first, 1) - timedelta(1)


def _readings(text: str, today: date) -> Iterator[tuple[date, date]]:
    if match := _ONE_DAY.search(text):
        yield parse_date(match[1]), parse_date(match[1])
    if match := _ONE_MONTH.search(text):
        yield _month(int(match[2]), match[1])
    if match := _ONE_YEAR.search(text):
        yield date(int(match[1]), 1, 1), date(int(match[1]), 12, 31)
    if match := _THIS_YEARS_MONTH.search(text):
        yield _month(today.year - (_month(today.year, match[1])[0] > today), match[1])
    for phrase, (first, last) in _DAYS_BACK.items():
        if re.search(rf"\b{phrase}\b", text):
            yield today - timedelta(first), today - timedelta(last)


def period_in(query: str, today: date) -> tuple[date, date] | None:
    """The first and last day of the most exact period that the query names."""
    text = " ".join(re.sub(r",|\bof\b", " ", query.lower()).split())
    with suppress(InvalidInput, ValueError, OverflowError):  # it only looked like a date
        return next(_readings(text, today), None)
    return None
