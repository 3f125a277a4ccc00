"""The likely reason why one text parts from another."""

import re
from collections import Counter

_NEAR = 60
_ANCHOR = 80
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
# Values that change by themselves, each with what to say of it.
_VOLATILE = {
    "A clock or date changed; leave it out, or move it to the end.": re.compile(
        r"\d{4}[-/]\d\d[-/]\d\d(?:T\d\d)?|\d\d?/\d\d?/\d{4}|\d?\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
        rf"|\b{_MONTH} \d\d?\b(?:, \d{{4}})?|\b\d\d? {_MONTH}\b|\b[A-Z][a-z]{{2,5}}day\b"
        r"|\b1\d{9}(?:\d{3})?\b|\b\d{1,3} ?(?:second|minute|min|hour|day|week|[smhd])s? ago"
    ),
    "An id changed; leave it out, or keep it the same.": re.compile(
        r"[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}\b"
        r"|\b(?=\w{0,40}\d)(?=\w{0,40}[A-Za-z])(?:[\da-f]{7,64}|\w{16,64}|[a-z]{2,10}_\w{4,64})\b"
    ),
    "A counter or score changed; leave it out, or move it to the end.": re.compile(r"\d[\d.,]*"),
}
WHITE_SPACE = "Only white space or line ends differ here."
REORDERED_LINES = "The same lines come in another order; sort them."
REORDERED_WORDS = "The same words come in another order; sort them."
INSERTED = "Text was inserted before the end; append it instead."
REMOVED = "Text was removed."
EDITED = "The text was edited."


def shared_length(a: str, b: str) -> int:
    differing = (at for at, (one, other) in enumerate(zip(a, b, strict=False)) if one != other)
    return next(differing, min(len(a), len(b)))


def _value_at(pattern: re.Pattern[str], text: str, at: int) -> tuple[int, str] | None:
    for found in pattern.finditer(text, max(0, at - _NEAR), at + 2 * _NEAR):
        if found.start() <= at <= found.end():
            return found.start(), text[found.end() : found.end() + 1]
    return None


def _volatile(a: str, b: str, at: int) -> str | None:
    for cause, pattern in _VOLATILE.items():
        # The same start and the same character after it: one slot holds another value.
        if (slot := _value_at(pattern, a, at)) and slot == _value_at(pattern, b, at):
            return cause
    return None


def _is_reordered(a: list[str], b: list[str]) -> bool:
    """Whether the two come back in step after the same items in another order."""
    surplus: Counter[str] = Counter()
    for count, (one, other) in enumerate(zip(a, b, strict=False)):
        for item, step in ((one, 1), (other, -1)):
            surplus[item] += step
            if not surplus[item]:
                del surplus[item]
        if not surplus:
            return count > 0
    return False


def cause_of(a: str, b: str, at: int) -> str:
    """`at` is the first place where they differ."""
    start = a.rfind("\n", 0, at) + 1
    lines_a, lines_b = a[start:].split("\n"), b[start:].split("\n")
    rest_a, rest_b = ("".join(text[at : at + 20 * _ANCHOR].split())[:_ANCHOR] for text in (a, b))
    if rest_a == rest_b and (a[at : at + 1].isspace() or b[at : at + 1].isspace()):
        return WHITE_SPACE
    if _is_reordered(lines_a, lines_b):
        return REORDERED_LINES
    # Whole lines first, or a new line of a dated list would pass for a clock.
    for one, other, cause in ((lines_a, lines_b, INSERTED), (lines_b, lines_a, REMOVED)):
        if one[0].strip() and one[0] in other[1:] and other[0] not in one[1:]:
            return cause
    words_a, words_b = (re.findall(r"\w+", lines[0]) for lines in (lines_a, lines_b))
    if words_a != words_b and Counter(words_a) == Counter(words_b):
        return REORDERED_WORDS
    if volatile := _volatile(a, b, at):
        return volatile
    for shorter, longer, cause in ((a, b, INSERTED), (b, a, REMOVED)):
        rest = shorter[at : at + _ANCHOR]
        if longer.endswith(rest) if len(rest) < _ANCHOR else rest in longer[at:]:
            return cause
    return EDITED
