"""Split a text into sentences."""

import re
from collections.abc import Iterator

# Code is matched too, so that the marks inside it are passed over. A mark inside quotes or
# brackets ends nothing if the sentence goes on, as in "Do not (ever!) deploy".
_MARK = re.compile(
    r"`[^`\n]{0,200}+`"
    r"|(?P<stop>(?<![.!?])[.!?]++(?:[\"”')](?!\s[a-z]))?(?=\s)|[。！？])"
    r"|(?P<other>;(?=\s)|\n)"
)
_ABBREVIATION = re.compile(r"(?i)\b(?:e\.g|i\.e|vs|cf|approx|incl)\.$")
_CLEAR_END = re.compile(r"(?<=[^\s.\d]{2}[.!?])\s+[A-Z*`\[]|(?<=[。！？])")


def _ends(text: str, also_at: str, cautious: bool) -> Iterator[int]:
    for mark in _MARK.finditer(text):
        end = mark.end()
        is_stop = mark["stop"] and not _ABBREVIATION.search(text[max(0, end - 8) : end])
        is_clear = not cautious or _CLEAR_END.match(text, end)
        if (is_stop and is_clear) or (mark["other"] and mark["other"] in also_at):
            yield end


def split_sentences(text: str, *, also_at: str = "", cautious: bool = False) -> list[str]:
    """The sentences, each with its closing mark and without the blank space around it.

    `also_at` may contain ";" and a line break, which then end a sentence too. With `cautious`, a
    sentence ends only after a word and before a capital or markup. That suits documents, where
    "1." and "etc." are common, but not prompts, which are often typed in lower case.
    """
    ends = list(_ends(text, also_at, cautious))
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return [piece for piece in pieces if piece]
