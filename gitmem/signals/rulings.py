"""Whether a sentence rules on a memory: ends it, prolongs it, or takes its side."""

import re
from collections.abc import Iterator

from gitmem.index.terms import terms

_CLAUSE = re.compile(r"[,;:.!](?:\s+|$)| (?:but|and|so|because) ", re.IGNORECASE)
_PREPOSITION = re.compile(r" (?:in|from|on|at|of|under|inside) ", re.IGNORECASE)
_LEAD = (
    r"(?:(?:ok|okay|yes|please|now|just|let's|(?:we|you) (?:can|may|should)|i want to"
    r"|go ahead and) )*"
)
_ENDS = (
    "re-?open|retire|revisit|reconsider|reverse|revoke|withdraw|drop|scrap|ditch|forget|cancel"
    "|undo|remove|abandon|release|lift|end"
)
_IS_OVER = (
    "(?:is|are|was) (?:obsolete|outdated|off|over|done|finished|wrong|cancelled|lifted)"
    "|no longer (?:holds|applies|stands)|has ended"
)
_NEGATED = re.compile(
    r"\b(?:not|never|no|don't|forget|drop|instead of|rather than)\b.*", re.IGNORECASE
)
_UNSURE = re.compile(
    r"\b(maybe|perhaps|might|not sure|unsure|wonder|what if|could (we|use)|we could|disagree"
    r"|thinking (of|about)|(wrote|said|says|suggest(s|ed)|proposed)(?<!i said)|according to)\b",
    re.IGNORECASE,
)


def _clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE.split(text.replace("’", "'")) if clause.strip()]


def is_unsettled(text: str) -> bool:
    """A question, a musing, or somebody else's opinion."""
    return text.rstrip().endswith(("?", "？")) or bool(_UNSURE.search(text))


def _objects(text: str, verbs: str) -> Iterator[str]:
    for clause in _clauses(text):
        if match := re.fullmatch(rf"{_LEAD}(?:{verbs}) (.+)", clause, re.IGNORECASE):
            yield match[1]


def ended(text: str) -> list[str]:
    """What it says to end, or calls over. A verb after "don't" opens no clause, so it is not
    found."""
    over = (
        re.fullmatch(rf"(.+) (?:{_IS_OVER})(?: now)?", clause, re.IGNORECASE)
        for clause in _clauses(text)
    )
    return [*_objects(text, _ENDS), *(match[1] for match in over if match)]


def prolonged(text: str) -> list[str]:
    found = _objects(text, "extend|renew|prolong|keep")
    return [re.split(r" (?:until|till|to|through|for|by) ", thing)[0] for thing in found]


def affirmed(text: str) -> str:
    """Its words without those that it turns down."""
    return " ".join(_NEGATED.sub("", clause) for clause in _clauses(text))


def ends_another_thing(text: str, statement: str) -> bool:
    """To remove an import in the sessions module only sounds opposed to keeping sessions."""
    heads = [_PREPOSITION.split(thing)[0] for thing in ended(text)]
    return bool(heads) and not set(terms(" ".join(heads), is_query=True)) & set(terms(statement))
