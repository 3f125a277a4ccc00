"""Long patterns and lists of words, laid out over several lines."""

import re


def wording(*alternatives: str) -> re.Pattern[str]:
    """Any of these, blind to case. A line break and its indent are only layout."""
    return re.compile(re.sub(r"\n *", "", "|".join(alternatives)), re.IGNORECASE)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
