"""Fold a number and its unit into one token, so that "half an hour" equals "30 min"."""

import re
from collections.abc import Sequence
from decimal import Decimal

from gitmem.records.units import UNITS, Unit
from gitmem.remember.sameness.tokens import GRAMMAR, Kind, Token

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * place for place, word in enumerate(_TENS.split())
}
_MULTIPLIERS = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 1000,
    "k": 1000,
    "million": 10**6,
    "billion": 10**9,
}
# "3 times" and "3x" are plain counts.
_UNITS = UNITS | dict.fromkeys(("time", "times", "x"), Unit("", Decimal(1)))
_FIXED = {
    "hourly": ("3600", "time"),
    "daily": ("86400", "time"),
    "nightly": ("86400", "time"),
    "weekly": ("604800", "time"),
    "fortnightly": ("1209600", "time"),
    "monthly": ("1", "months"),
    "quarterly": ("3", "months"),
    "yearly": ("12", "months"),
    "annually": ("12", "months"),
    "noon": ("12:00", "clock"),
    "midnight": ("0:00", "clock"),
    "twice": ("2", ""),
}
_WHICH_PERIOD = {"last": "last", "past": "last", "previous": "last", "this": "this", "next": "next"}
_PERIODS = frozenset({"week", "sprint", "month", "quarter", "year"})
_MONTH_SECONDS = 30 * 86400

Found = tuple[str, str, int]  # the value, its unit, and the place after it


def _word(tokens: Sequence[Token], place: int) -> str:
    return tokens[place].word if 0 <= place < len(tokens) else ""


def _clock(written: str) -> str:
    hours, minutes, half = re.findall(r"(\d+):?(\d*)([ap]m)?", written)[0]
    hour = int(hours) % 12 + (12 if half == "pm" else 0) if half else int(hours)
    return f"{hour}:{minutes or '00'}"


def _amount(tokens: Sequence[Token], start: int) -> tuple[Decimal, int] | None:
    word, following = _word(tokens, start), _word(tokens, start + 1)
    if tokens[start].kind is Kind.NUMBER:
        return Decimal(word), start + 1
    if word in _NUMBER_WORDS:
        value = _NUMBER_WORDS[word]
        if value >= 20 and 0 < _NUMBER_WORDS.get(following, 0) < 10:
            return Decimal(value + _NUMBER_WORDS[following]), start + 2
        return Decimal(value), start + 1
    if word == "half" and following in _UNITS:
        return Decimal("0.5"), start + 1
    if word == "half" and following in ("a", "an") and _word(tokens, start + 2) in _UNITS:
        return Decimal("0.5"), start + 2
    if word in ("a", "an", "every", "each", "per", "by") and following not in ("time", "x"):
        is_measure = following in _UNITS or following in _MULTIPLIERS
        if following == "second" and word == "a" and start + 2 < len(tokens):  # "a second copy"
            after = tokens[start + 2]
            is_measure = after.kind is not Kind.WORD or after.is_a(*GRAMMAR)
        return (Decimal(1), start + 1) if is_measure else None
    return None


def _measure(tokens: Sequence[Token], start: int) -> Found | None:
    amount = _amount(tokens, start)
    if amount is None:
        return None
    value, end = amount
    if _word(tokens, end) in ("am", "pm") and value == abs(int(value)):
        return _clock(f"{value}{tokens[end].word}"), "clock", end + 1
    while _word(tokens, end) in _MULTIPLIERS:
        value, end = value * _MULTIPLIERS[tokens[end].word], end + 1
    if _word(tokens, end) in _UNITS:
        unit, factor = _UNITS[tokens[end].word]
        unit = "bits" if re.fullmatch("[KMGT]b", tokens[end].shown) else unit
        return f"{(value * factor).normalize():f}", unit, end + 1
    if end == start + 1 and tokens[start].kind is Kind.NUMBER:
        return tokens[start].word, "", end  # as written: 3.10 is not 3.1, nor 0644 644
    return f"{value.normalize():f}", "", end


def _quantity(tokens: Sequence[Token], start: int) -> Found | None:
    token = tokens[start]
    if token.unit:
        return _clock(token.word) if token.unit == "clock" else token.word, token.unit, start + 1
    if token.word in _FIXED:
        return *_FIXED[token.word], start + 1
    if token.word in _WHICH_PERIOD and _word(tokens, start + 1) in _PERIODS:
        return f"{_WHICH_PERIOD[token.word]} {tokens[start + 1].word}", "period", start + 2
    if token.word in ("every", "each") and _word(tokens, start + 1) == "night":
        return *_FIXED["nightly"], start + 2
    if token.word == "every" and start + 1 < len(tokens) and not tokens[start + 1].unit:
        period = _measure(tokens, start + 1)
        if period and period[1] in ("time", "months"):
            return period
    if token.word == "once" and _word(tokens, start + 1) in ("", ".", ",", ";"):
        return "1", "", start + 1
    return _measure(tokens, start)


def _fold(run: Sequence[Token], value: str, unit: str) -> Token:
    first = run[0].word
    if not unit and re.fullmatch(r"20[1-3]\d", value) and first == value:
        unit = "year"
    elif not unit and "." in value:
        unit = "version"
    periodic = first in ("every", "each", "per", "by") or first.endswith("ly")
    # Durations of one length are not always one thing: "nightly" says more than "daily".
    exact = f"every {value} {unit}" if periodic else f"{value} {unit}"
    if run[-1].word.startswith("night"):
        exact = "nightly"
    if unit == "period" or first == "by":
        exact += first
    if run[-1].word in ("x", "time", "times", "twice", "once"):
        exact += "times"
    if unit == "months":
        months = Decimal(value)
        seconds = months // 12 * 365 * 86400 + months % 12 * _MONTH_SECONDS
        value, unit = f"{seconds.normalize():f}", "time"
    key = value if unit in ("", "version", "year") else f"{value} {unit}"
    shown = " ".join(dict.fromkeys(token.shown for token in run)).replace(" %", "%")
    return Token(Kind.NUMBER, shown, exact, key, unit=unit, quoted=run[0].quoted)


def fold_quantities(tokens: Sequence[Token]) -> list[Token]:
    folded, start = [], 0
    while start < len(tokens):
        if tokens[start].word == "once" and _word(tokens, start + 1) in ("a", "an", "per", "every"):
            period = _measure(tokens, start + 1) if _word(tokens, start + 2) in _UNITS else None
            if period:
                every = Token(Kind.WORD, "once", "every", "every")
                folded.append(_fold([every, *tokens[start + 1 : period[2]]], *period[:2]))
                start = period[2]
                continue
        if found := _quantity(tokens, start):
            value, unit, end = found
            folded.append(_fold(tokens[start:end], value, unit))
            start = end
        else:
            folded.append(tokens[start])
            start += 1
    return folded
