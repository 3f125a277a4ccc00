"""The difference between two texts, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_TOKEN = re.compile(r"\s+|\w+|.", re.DOTALL)
# Matching takes quadratic time, so long texts are compared line by line.
_MOST_TOKENS = 3000
_CONTEXT_LINES = 3


class Run(NamedTuple):
    mark: Literal["same", "del", "ins", "gap"]
    text: str


def _stretches(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Pairs of old and new text. A lone space or mark does not split a change in two."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if is_long := len(old) + len(new) > _MOST_TOKENS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    removed = added = ""
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=is_long).get_opcodes():
        left, right = "".join(old[i:j]), "".join(new[k:m])
        is_glue = (removed or added) and j < len(old) and not re.search(r"\w|\n", left)
        if tag != "equal" or is_glue:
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
    for old, new in _stretches(before, after):
        if old != new:
            runs += [Run("del", old), Run("ins", new)]
        else:
            runs += _folded(old) if fold else [Run("same", old)]
    return [run for run in runs if run.text]
