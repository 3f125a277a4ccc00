"""The marks on text that gitmem writes for agents, so that it can replace it and not import it."""

import re

from gitmem.records.errors import InvalidInput

BLOCK_BEGIN = "<!-- gitmem:begin (written by `gitmem export`; edits here are lost) -->"
BLOCK_END = "<!-- gitmem:end -->"
EXPORTED = "<!-- gitmem:exported (written from the project's memory; edits here are lost) -->"

_BLOCK_MARK = re.compile(r"(?m)^ {0,3}<!-- *gitmem:(begin|end)\b.*?-->[ \t]*$")
_FENCED = re.compile(r"(?ms)^(`{3,}+|~{3,}+)[^`\n]*+$.*?^\1[`~]*[ \t]*$")
# Right under the frontmatter: a page that only quotes the mark is not ours.
_FILE_MARK = re.compile(
    r"\ufeff?\s*(?:---\s*\n(?:(?!---).*\n)*---\s*\n)?<!-- *gitmem:(exported|connected)\b"
)


def file_mark(text: str) -> str | None:
    """`exported` for a memory's rule file or skill, and `connected` for the usage skill."""
    mark = _FILE_MARK.match(text)
    return mark[1] if mark else None


def block_spans(text: str) -> list[tuple[int, int]]:
    """Each block, from its first mark to the end of its last. A mark in a code fence is a quote."""
    if not _BLOCK_MARK.search(text := text.replace("\r", "\n")):
        return []
    fences = [fence.span() for fence in _FENCED.finditer(text)]
    marks = [
        mark
        for mark in _BLOCK_MARK.finditer(text)
        if not any(start < mark.start() < end for start, end in fences)
    ]
    if [mark[1] for mark in marks] != ["begin", "end"] * (len(marks) // 2):
        raise InvalidInput(
            "its gitmem:begin and gitmem:end marks do not pair up",
            "put the missing one back, or remove the whole block",
        )
    return [(a.start(), b.end()) for a, b in zip(marks[::2], marks[1::2], strict=True)]


def without_own_output(text: str) -> str:
    """The text with gitmem's blocks blanked out, so that lines keep their numbers."""
    if file_mark(text):
        return ""
    for start, end in reversed(block_spans(text)):
        text = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
    return text
