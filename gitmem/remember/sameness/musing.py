"""Tells a question or a passing thought from a claim."""

import re

from gitmem.remember.sameness.statement import Statement

_MUSING = re.compile(
    r"\?[ ).!]*$"
    r"|^(?:should|shall|can|could|would|do|did) (?:we|i)\b|^(?:is|are) (?:it|there|we)\b"
    r"|^(?:what|how) (?:if|about)\b|^why not\b|^(?:open )?(?:idea|question|thought|proposal) :"
    r"|\b(?:maybe|perhaps|wonder(?:ing)?|undecided|unsure|tbd|not sure)\b"
    r"|\b(?:we|i) (?:might|could(?! not))\b|\b(?:might|could|may) be worth\b"
    r"|\b(?:are|am) considering\b|\bthink(?:ing)? (?:about|of)\b"
)


def is_musing(statement: Statement) -> bool:
    """A question that the text goes on to answer ("Build stuck? Clear the cache.") is a claim."""
    words = " ".join(token.word for token in statement.tokens if not token.quoted)
    return bool(_MUSING.search(words.replace("_", " ")))
