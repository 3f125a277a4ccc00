"""Tell what a person typed from what they pasted, by the prompt's structure."""

import re
from collections.abc import Iterator
from itertools import accumulate, groupby, takewhile

from gitmem.recall.prompts.prose import both_ends
from gitmem.records.secrets.scan import without_secrets

_FENCE = re.compile(r'`{3,}|~{3,}|"""')
# This much shows what "like that" refers to, and the rest would only cost tokens.
_PASTED_LENGTH = 300
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>")
# People write before and after what they paste, and seldom this much.
_LONG, _EDGE = 2_000, 600


def _lines(prompt: str) -> Iterator[tuple[int, str]]:
    """Each line, after the number of the fence that it is in: -1 in a block quote, and 0 if it was
    typed. A fence may open in mid-line."""
    fence, number = "", 0
    for line in prompt.split("\n"):
        marks = list(_FENCE.finditer(line))
        if fence:
            ends = marks and marks[-1][0].startswith(fence) and line.rstrip().endswith(fence)
            fence = "" if ends else fence
            yield number, line
        elif len(marks) % 2:
            fence, start, number = marks[-1][0], marks[-1].start(), number + 1
            if line[:start].strip():
                yield 0, line[:start]
            yield number, line[start:]
        else:
            yield -1 if line.lstrip().startswith(">") else 0, line


def typed(prompt: str) -> str:
    return "\n".join("" if is_pasted else line for is_pasted, line in _lines(prompt))


def _opening(lines: list[str]) -> list[str]:
    """Whole lines are dropped, since half of a secret would not be recognised."""
    sizes = accumulate(len(line) + 1 for line in lines)
    kept = lines[: max(1, len(list(takewhile(lambda size: size <= _PASTED_LENGTH, sizes))))]
    if len(lines) <= len(kept) + 1:
        return lines
    is_quote = lines[0].lstrip().startswith(">")
    return [*kept, "> …" if is_quote else "…", lines[-1]]


def as_kept(prompt: str) -> str:
    """The prompt as the ledger keeps it: with no secrets, and only the start of what was pasted."""
    lines: list[str] = []
    for is_pasted, group in groupby(_lines(prompt), key=lambda pair: pair[0]):
        block = [line for _, line in group]
        lines += _opening(block) if is_pasted else block
    return without_secrets(both_ends("\n".join(lines)))


def surely_typed(prompt: str) -> str:
    """Without what may be a paste too: text between tags, and the middle of a long prompt."""
    text, start = typed(prompt), 0
    while tag := _OPENING_TAG.search(text, start):
        end = text.rfind(closing := f"</{tag[1]}>", tag.end())
        start = tag.end()
        if end >= 0:
            text, start = f"{text[: tag.start()]}\n{text[end + len(closing) :]}", tag.start()
    return text if len(text) <= _LONG else f"{text[:_EDGE]}\n{text[-_EDGE:]}"
