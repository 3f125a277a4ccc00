"""Long patterns and lists of words, laid out over several lines."""

import re


def wording(*alternatives: str) -> re.Pattern[str]:
    """Any of these, blind to case. A line break and its indent are only layout."""
    return re.compile(re.sub(r"\n *", "", "|".join(alternatives)), re.IGNORECASE)


def whole_words(*alternatives: str) -> re.Pattern[str]:
    """As `wording`, but not inside a longer word, a path, a host's name or an option."""
    return wording(rf"(?<![\w./-])(?:{'|'.join(alternatives)})(?![\w/-]|\.\w)")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
