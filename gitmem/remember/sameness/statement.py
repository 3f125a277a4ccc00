"""Reads tokens as a statement: its terms, and the part that each plays."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gitmem.remember.sameness import lexicon
from gitmem.remember.sameness.tokens import Kind, Token

# Grammar words that still have an opposite or a synonym worth finding.
_MEANINGFUL = frozenset({"own", "above", "below", "inside", "outside", "more", "up", "down"})
_QUESTION_WORDS = frozenset({"why", "what", "how"})
_SENTENCE_ENDS = frozenset(".;!\n")
_DENYING_PHRASE = re.compile(
    r"\b(?:is|are|stays?) off\b(?! by (?!default))|(?<!time) off$"
    r"|\b(?:turn|switch)\w*(?: \w+){1,2} off\b"
    r"|\b(?:keep|kept|stay|leave|left)\w*(?: \w+){0,4} out(?:_of)?\b|\btoo \w+ to\b"
    r"|\bmissing\b|\b(?:stop|quit|cease)\w* (?!working)\w+ing\b"
)
# "No larger than 5" sets a bound, and denies nothing.
_BOUND = re.compile(r"\b(?:exceed|below|above|beyond|\w+er than|(?:more|less)[ _]than) \d")
_LIGHT = frozenset({"light", "denial", "only", *lexicon.GRAMMAR})
_LIGHT_WEIGHT = 0.3
_LONGEST_PASSIVE = 5  # "must always be called by"


@dataclass(eq=False, slots=True)
class Term:
    """A token that carries meaning."""

    token: Token
    place: int
    clause: int
    negated: bool | None  # None where the clause holds both ways, as in "never X without Y"
    in_subject: bool
    in_aside: bool  # in a reason or a condition, not in the claim
    in_condition: bool
    preposition: str
    is_verb: bool
    is_name: bool
    neighbours: tuple[str, str]  # the keys on each side, past any filler; empty at a mark
    # For each two-sided relation, such as "order", the side that the term is on.
    sides: dict[str, int]

    @property
    def key(self) -> str:
        return self.token.key

    @property
    def weight(self) -> float:
        is_light = not self.token.classes.isdisjoint(_LIGHT)
        return _LIGHT_WEIGHT if is_light and not self.token.quoted else 1.0


@dataclass(frozen=True)
class Statement:
    tokens: Sequence[Token]
    terms: Sequence[Term]
    is_past: bool

    def has(self, *classes: str) -> bool:
        return not self._classes.isdisjoint(classes)

    @functools.cached_property
    def _classes(self) -> frozenset[str]:
        return frozenset(name for token in self.tokens for name in token.classes)

    def beside(self, term: Term, step: int) -> Token | None:
        place = term.place + step
        return self.tokens[place] if 0 <= place < len(self.tokens) else None


@dataclass
class _Clause:
    start: int
    sentence: int
    tokens: list[Token] = field(default_factory=list)
    follows_words: bool = False  # and not a mark
    negated: bool | None = False
    sides: dict[str, int] = field(default_factory=dict)

    def opens_with(self, *classes: str) -> bool:
        return self.tokens[0].is_a(*classes)

    @property
    def is_main(self) -> bool:
        return not self.opens_with("contrast", "exception", "cause", "condition", "before", "after")


def _starts_clause(token: Token, clause: Sequence[Token], rest: Sequence[Token]) -> bool:
    if token.quoted:
        return False
    if token.is_a(*lexicon.JOINTS):
        return True
    if token.word in ("over", "than"):
        return any((t.is_a("sole") and not t.is_a("only")) or t.word == "rather" for t in clause)
    if token.word == "to" and any(earlier.key == "prefer" for earlier in clause[:-1]):
        return not any(later.is_a("verb") for later in rest[:1])
    if rest and rest[0].word == "free" and rest[0].shown == token.shown:  # "lock-free"
        return True
    if token.word == "and" and clause and clause[-1].word == "first":
        return True
    if token.word in ("and", "which"):
        return any(later.is_a("negator", "auxiliary", "denial") for later in rest[:3])
    if len(clause) > 1 and clause[0].word in ("without", "no", "missing"):
        is_past = token.is_a("past") or (token.is_a("verb") and token.word.endswith("ed"))
        return is_past and not any(t.is_a("auxiliary") for t in (token, *clause))
    # In "retries with no key", only the key is denied.
    return bool(clause) and (
        token.word == "missing" or (token.word, clause[-1].word) == ("no", "with")
    )


def _split(tokens: Sequence[Token]) -> list[_Clause]:
    clauses = [_Clause(0, 0)]
    for place, token in enumerate(tokens):
        last = clauses[-1]
        if token.kind is Kind.MARK and not token.quoted:
            clauses.append(_Clause(place + 1, last.sentence + (token.word in _SENTENCE_ENDS)))
        elif _starts_clause(token, last.tokens, tokens[place + 1 : place + 4]):
            clauses.append(_Clause(place, last.sentence, [token], bool(last.tokens)))
        else:
            last.tokens.append(token)
    return [clause for clause in clauses if clause.tokens]


def _has_denial(tokens: Sequence[Token]) -> bool:
    """Whether a clause denies without a "not": "banned", "turn it off", "too slow to run"."""
    if any(token.is_a("denial") for token in tokens) or tokens[0].shown.endswith("-free"):
        return True
    return bool(_DENYING_PHRASE.search(" ".join(token.word for token in tokens)))


def _is_denied(clause: _Clause) -> bool:
    tokens = [token for token in clause.tokens if not token.quoted]
    if not tokens:
        return False
    negated = any(token.is_a("negator") for token in tokens)
    if negated and _BOUND.search(" ".join(token.word for token in tokens)):
        return False
    compared = tokens[0].word in ("over", "than", "to") and clause.follows_words
    rejected = compared or tokens[0].word in ("without", "except") or clause.opens_with("contrast")
    return negated ^ _has_denial(tokens) ^ rejected


def _relate(clause: _Clause, main: _Clause) -> None:
    """Sets the sides and polarity that a clause's first word gives it and its main clause."""

    def oppose(relation: str, side: int) -> None:
        clause.sides[relation] = side
        main.sides.setdefault(relation, -side)

    opener = clause.tokens[0].word
    if clause.opens_with("exception") and main.negated and opener != "except":
        main.negated, clause.negated = None, False
        oppose("order", -1)
    elif opener == "afterwards" and len(clause.tokens) == 1:
        main.sides["order"] = 1
    elif clause.opens_with("before", "after", "then"):
        side = -1 if clause.opens_with("after") else 1
        if main.negated and clause.opens_with("before"):
            main.negated, side = None, -side
        oppose("order", side)
    elif clause.opens_with("cause") and main.tokens[-1].is_a("negator"):  # "was not caused by"
        main.negated, clause.negated = False, True
    elif clause.opens_with("cause", "effect"):
        oppose("cause", -1 if clause.opens_with("cause") else 1)
    elif opener in ("in_favour_of", "in_favor_of"):
        main.negated, clause.negated = True, False
    elif clause.opens_with("contrast") or (opener in ("not", "never", "over") and not main.negated):
        oppose("choice", -1)


def _clauses(tokens: Sequence[Token]) -> list[_Clause]:
    clauses = _split(tokens)
    for clause in clauses:
        clause.negated = _is_denied(clause)
        if clause.tokens[-1].word == "first":
            clause.sides["order"] = -1
    for number, clause in enumerate(clauses):
        earlier = [c for c in clauses[:number] if c.sentence == clause.sentence]
        later = [c for c in clauses[number + 1 :] if c.sentence == clause.sentence]
        if clause.opens_with("then"):
            earlier = clauses[:number]
        if main := next(iter(earlier[::-1] + later), None):
            _relate(clause, main)
    return clauses


def _is_finite(tokens: Sequence[Token], place: int) -> bool:
    token = tokens[place]
    if token.kind is not Kind.WORD or token.quoted or "-" in token.shown:
        return False
    if token.is_a("auxiliary", "past") or token.word in ("has_to", "have_to", "needs_to"):
        return True
    if place == 0 or tokens[place - 1].is_a("filler", "preposition"):
        return False
    if not token.is_a("verb") or token.word.endswith("ing"):
        return False
    following = tokens[place + 1] if place + 1 < len(tokens) else None
    if following and following.is_a("auxiliary"):
        return False
    inflected = token.word.partition("_")[0].endswith(("s", "ed"))
    return inflected or tokens[place - 1].word.endswith("s") or tokens[place - 1].is_a("function")


def _verb_place(tokens: Sequence[Token]) -> int:
    """Where the subject ends: 0 in an order, or when no verb is found."""
    first = next((t for t in tokens if not t.is_a("filler", *lexicon.JOINTS)), tokens[0])
    if first.word in ("always", "never", "do"):
        return 0
    finite = [place for place in range(len(tokens)) if _is_finite(tokens, place)]
    # In "the build logs are kept", the auxiliary shows that "logs" was a noun.
    sure = [place for place in finite if tokens[place].is_a("auxiliary") and place < finite[0] + 4]
    bare = first is tokens[0] and first.is_a("verb") and not first.word.endswith(("s", "ing"))
    if bare and len(tokens) > 1 and tokens[1].is_a("filler", "function", "preposition"):
        return 0
    return next(iter(sure or finite), 0)


def _is_name(token: Token, opens_sentence: bool) -> bool:
    if token.kind is not Kind.WORD or (token.is_a(*lexicon.GRAMMAR) and not token.quoted):
        return False
    if token.quoted or token.is_a("person"):
        return True
    if token.key in lexicon.CHOICES:
        return not lexicon.is_listed(token.key)
    return token.shown[0].isupper() and not opens_sentence and not lexicon.is_listed(token.key)


def _sides(clause: _Clause, offset: int, verb: int, preposition: str) -> dict[str, int]:
    sides = dict(clause.sides)
    words = [token.word for token in clause.tokens]
    if preposition in ("from", "out_of", "to", "into"):
        sides["flow"] = -1 if preposition in ("from", "out_of") else 1
    if "than" in words:
        sides["rank"] = -1 if offset < words.index("than") else 1
    if verb and offset != verb and not clause.tokens[offset].is_a("verb"):
        passive = "by" in words[verb : verb + _LONGEST_PASSIVE]
        is_party = offset < verb or preposition in ("", "by")
        if is_party and (passive or not clause.tokens[verb].is_a("auxiliary")):
            sides["voice"] = -1 if (offset < verb) != passive else 1
    return sides


def _next_key(tokens: Sequence[Token]) -> str:
    token = next((token for token in tokens if not token.is_a("filler")), None)
    return "" if token is None or token.kind is Kind.MARK else token.key


def _carries_meaning(token: Token, *, ends_clause: bool) -> bool:
    if token.kind in (Kind.MARK, Kind.SYMBOL):
        return False
    if token.quoted or token.word in _MEANINGFUL:
        return True
    # "Explain why, not what" turns on its question words.
    return not token.is_a(*lexicon.GRAMMAR) or (ends_clause and token.word in _QUESTION_WORDS)


def _terms(clause: _Clause, number: int, tokens: Sequence[Token]) -> list[Term]:
    terms: list[Term] = []
    preposition = ""
    verb = _verb_place(clause.tokens)
    for offset, token in enumerate(clause.tokens):
        opens_phrase = token.is_a("all") and not clause.tokens[offset - 1].is_a("preposition")
        if token.is_a("preposition"):
            preposition = token.word
        elif offset == verb or opens_phrase:
            preposition = ""
        if not _carries_meaning(token, ends_clause=offset == len(clause.tokens) - 1):
            continue
        place = clause.start + offset
        opens_sentence = place == 0 or tokens[place - 1].word in (*_SENTENCE_ENDS, ":")
        term = Term(
            token,
            place,
            number,
            clause.negated,
            in_subject=offset < verb and clause.is_main,
            in_aside=clause.opens_with("cause", "condition", "effect"),
            in_condition=clause.opens_with("condition", "before", "after"),
            preposition=preposition,
            is_verb=offset >= verb and not preposition and not any(t.is_verb for t in terms),
            is_name=_is_name(token, opens_sentence),
            neighbours=(_next_key(tokens[:place][::-1]), _next_key(tokens[place + 1 :])),
            sides=_sides(clause, offset, verb, preposition),
        )
        terms.append(term)
    return terms


def _tells_of_the_past(clause: _Clause) -> bool:
    verb = clause.tokens[_verb_place(clause.tokens)]
    if verb.is_a("sole", "post"):  # what was decided still stands
        return False
    return bool(re.search(r"[^e]ed$", verb.word)) or any(t.is_a("past") for t in clause.tokens)


def read(tokens: Sequence[Token]) -> Statement:
    clauses = _clauses(tokens)
    terms = [term for n, clause in enumerate(clauses) for term in _terms(clause, n, tokens)]
    main = next((clause for clause in clauses if clause.is_main), None)
    return Statement(tokens, terms, is_past=main is not None and _tells_of_the_past(main))
