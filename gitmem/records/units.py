"""Units of measure, so that "2 min" and "120 s" are one amount."""

from decimal import Decimal
from typing import NamedTuple


class Unit(NamedTuple):
    """What a unit measures, and how many of the base unit it is."""

    measures: str
    factor: Decimal


_TABLE: tuple[tuple[str, int | str, str], ...] = (
    ("time", "0.000001", "µs microsecond"),
    ("time", "0.001", "ms msec millisecond"),
    ("time", 1, "s sec second"),
    ("time", 60, "min minute"),
    ("time", 3600, "h hr hour"),
    ("time", 86400, "d day"),
    ("time", 604800, "wk week"),
    ("time", 1209600, "fortnight"),
    ("months", 1, "month"),
    ("months", 3, "quarter"),
    ("months", 12, "yr year"),
    ("size", 1, "byte"),
    ("size", 10**3, "kb kilobyte"),
    ("size", 10**6, "mb megabyte meg"),
    ("size", 10**9, "gb gigabyte gig"),
    ("size", 10**12, "tb terabyte"),
    ("size", 2**10, "kib"),
    ("size", 2**20, "mib mi"),
    ("size", 2**30, "gib gi"),
    ("size", 2**40, "tib"),
    ("hertz", 1, "hz hertz"),
    ("hertz", 10**3, "khz"),
    ("hertz", 10**6, "mhz"),
    ("hertz", 10**9, "ghz"),
    ("bit", 10**3, "kbit kilobit"),
    ("bit", 10**6, "mbit megabit"),
    ("bit", 10**9, "gbit gigabit"),
    ("percent", 1, "% percent pct"),
    ("dollars", 1, "$ usd dollar"),
    ("euros", 1, "€ eur euro"),
    ("pounds", 1, "£ gbp"),
    ("pixels", 1, "px pixel"),
)
# The keys are in lower case, and include the plurals.
UNITS = {
    spelling: Unit(measures, Decimal(factor))
    for measures, factor, names in _TABLE
    for name in names.split()
    for spelling in ((name, f"{name}s") if len(name) > 1 else (name,))
}
