"""The values that a command shares with a memory or an error, in whatever words the error is."""

import re

from gitmem.signals.addresses import LOOPBACK
from gitmem.signals.advice import advice_of
from gitmem.signals.commands import parse
from gitmem.signals.complaints import error_lines, is_red_test, main_error
from gitmem.signals.programs import calls

# Longer output comes from work that ran, and names things in passing.
_MOST_LINES = 8
_MOST_VALUES = 40
_PARTS = re.compile(r"[\s=,;'\"()]+")
_URL = re.compile(r"(?:\w+://)?(?P<host>[\w.-]*)(?::(?P<port>\d{2,5}))?(?P<path>/[^?#\s]*)?")
# A place in a file, a stack frame or a step of a build is named because it was found.
_WAS_FOUND = re.compile(r""":\d+[:)]|\(\d+,|["'], line \d|\] Error \d|` failed""")


def _is_a_name(word: str) -> bool:
    """Not a word that prose could hold by chance."""
    return len(word) > 3 and bool(re.search(r"\d|\w[-_./:@]\w|^--\w|^/\w", word))


def _pattern(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(value)}(?![\w-]|\.\w)")


def has(text: str, value: str) -> bool:
    return value in text and bool(_pattern(value).search(text))


def values_in(command: str) -> list[str]:
    """The arguments of its real commands, each whole and then by part. Programs are left out."""
    words: list[str] = []
    for simple in parse(command):
        if (ran := calls(simple.words)) and not ran[-1].is_look_up:
            words += [*(value for _, value in simple.variables), *ran[-1].arguments]
    found: list[str] = []
    for word in words:
        for part in filter(None, _PARTS.split(word[:500])):
            url = _URL.fullmatch(part) if re.search(r"://|:\d|^localhost", part) else None
            pieces = (
                url.groups()
                if url
                else (part.removeprefix("./"), part.rpartition(".")[2] * ("_" in part))
            )
            found += [piece.rstrip("/") for piece in (part, *pieces) if piece]
    return [value for value in dict.fromkeys(found) if len(value) > 2][:_MOST_VALUES]


def line_naming(value: str, output: str) -> str | None:
    """The line of a short error that names the value."""
    lines = [] if is_red_test(output) else error_lines(output)
    for line in lines if len(lines) <= _MOST_LINES else ():
        found = _pattern(value).search(line) if value in line else None
        if (
            found
            and not line.lower().startswith((">", "$", "+", "usage"))
            and not _WAS_FOUND.match(line, found.end())
        ):
            return line
    return None


def is_named_in(value: str, output: str) -> bool:
    return _is_a_name(value) and line_naming(value, output) is not None


def advised(text: str, command: str) -> list[str]:
    """The command's values that the text gives, and does not warn against."""
    advice = " ".join(advice_of(text).words)
    return [v for v in values_in(command) if v not in LOOPBACK and has(advice, v)]


def at_fault(text: str, command: str, output: str) -> tuple[str, str] | None:
    """A value from the text that the command may have failed on, and the error's line."""
    shared = advised(text, command)
    for value in shared:
        is_marked = _is_a_name(value) or re.search(rf"[`\"]{re.escape(value)}[`\"]", text)
        if is_marked and (line := line_naming(value, output)):
            return value, line
    # An error of a line or two about a place need not repeat its name.
    places = [value for value in shared if "/" in value and _is_a_name(value)]
    if places and not is_red_test(output) and 0 < len(error_lines(output)) <= 2:
        return places[0], main_error(output)
    return None
