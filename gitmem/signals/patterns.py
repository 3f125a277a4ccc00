"""Long patterns and lists of words, laid out over several lines."""

import re


def wording(text: str) -> re.Pattern[str]:
    """Blind to case. A blank stands for itself, but a line break and its indent are only layout.

    So a blank at the start of a line is written `[ ]`.
    """
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
