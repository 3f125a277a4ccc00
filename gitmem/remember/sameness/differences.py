"""What tells two statements apart, and what each kind of difference rules out."""

from dataclasses import dataclass

from gitmem.remember.sameness.alignment import Link
from gitmem.remember.sameness.statement import Term

# They are about different things, or one claims nothing: neither a rewording nor a conflict.
PARTINGS = ("label", "scope", "subject", "member", "musing")
# They give different answers: no rewording, and a conflict if the question is the same.
VALUES = ("number", "tally", "identifier", "choice", "name", "means")
CLASHES = (*VALUES, "swap", "negation", "disowning", "reach")
# A word is replaced, moved or not repeated: no rewording, and by itself no sign of a conflict.
EDIT = "edit"
# Signs that rewordings show too, so the scores weigh them.
HINTS = ("opposite", "voice", "denial", "word")

_SHOWN_CHARACTERS = 40


@dataclass(frozen=True)
class Difference:
    kind: str
    reason: str
    terms: tuple[Term, ...] = ()  # one from each statement, when two terms are the difference


def shown(term: Term) -> str:
    return term.token.shown[:_SHOWN_CHARACTERS]


def against(kind: str, link: Link) -> Difference:
    return Difference(kind, " against ".join(map(shown, link)), link)
