"""Render untrusted text and diffs as HTML that cannot run, fetch or hide anything."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

from gitmem.records.text import printable

_TOKEN = re.compile(r"\s+|\w+|.", re.DOTALL)
# Matching takes quadratic time, so long texts are compared line by line.
_MOST_TOKENS = 3000
_CONTEXT_LINES = 3

_ID = re.compile(r"(?<![\w/-])[0-9a-f]{10}(?![\w/-])")
_CODE_LINE = re.compile(r"(?m)^(```|~~~| {4}|\t)")
# A model reads these characters, but a person would not see them.
_INVISIBLE = re.compile("[\u200b\u2060-\u2064\U000e0000-\U000e007f]")


class Run(NamedTuple):
    mark: Literal["same", "del", "ins", "gap"]
    text: str


def _pairs(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Pairs of old and new text. A lone space or punctuation mark does not split a change in
    two."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if is_long := len(old) + len(new) > _MOST_TOKENS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    removed = added = ""
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=is_long).get_opcodes():
        left, right = "".join(old[i:j]), "".join(new[k:m])
        is_separator = (removed or added) and j < len(old) and not re.search(r"\w|\n", left)
        if tag != "equal" or is_separator:
            removed, added = removed + left, added + right
        else:
            yield from ((removed, added), (left, right))
            removed = added = ""
    yield removed, added


def _folded(text: str) -> list[Run]:
    lines = text.splitlines(keepends=True)
    if (hidden := len(lines) - 2 * _CONTEXT_LINES) < _CONTEXT_LINES:
        return [Run("same", text)]
    return [
        Run("same", "".join(lines[:_CONTEXT_LINES])),
        Run("gap", f"{hidden} unchanged lines"),
        Run("same", "".join(lines[-_CONTEXT_LINES:])),
    ]


def word_diff(before: str, after: str, *, fold: bool = False) -> list[Run]:
    """With `fold`, the middle of a long unchanged stretch is left out."""
    runs: list[Run] = []
    for old, new in _pairs(before, after):
        if old != new:
            runs += [Run("del", old), Run("ins", new)]
        else:
            runs += _folded(old) if fold else [Run("same", old)]
    return [run for run in runs if run.text]


def visible(text: str) -> str:
    """Spell out control characters and invisible ones."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], printable(text))


def has_code_block(text: str) -> bool:
    """Such a text is set in a fixed-width font, so that its indentation can be read."""
    return bool(_CODE_LINE.search(text))


def with_links(text: str, address_of: Callable[[str], str]) -> Markup:
    """Render plain text, with each id as a link."""
    link = Markup('<a class="id" href="{}">{}</a>')
    return Markup(_ID.sub(lambda id: link.format(address_of(id[0]), id[0]), escape(visible(text))))


def with_code(text: str) -> Markup:
    """Render one of gitmem's own messages, with the commands between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(visible(text)))))
