"""Cut a text into words, listed phrases, identifiers, numbers and marks."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from importlib.resources import files

from gitmem.index.terms import stem


def _read_list(name: str) -> list[tuple[str, str]]:
    """Each word of a file in `words/`, with the head of its line."""
    text = (files("gitmem.remember.sameness") / "words" / name).read_text(encoding="utf-8")
    lines = (line.split(": ") for line in text.splitlines() if not line.startswith("#"))
    return [(word, head) for head, words in lines for word in words.split()]


SPELLINGS = dict(_read_list("spellings.txt"))
_CLASSES = _read_list("classes.txt")
_PHRASES = {word for word, _ in (*SPELLINGS.items(), *_CLASSES) if "_" in word} | {
    word for word in SPELLINGS.values() if "_" in word
}
# The classes of words that only serve the grammar of a sentence.
GRAMMAR = ("filler", "auxiliary", "function", "preposition", "negator", "clause", "joint")


class Kind(Enum):
    WORD = auto()
    IDENTIFIER = auto()
    NUMBER = auto()
    MARK = auto()
    SYMBOL = auto()


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    shown: str  # as written; for a part of a hyphenated word, the whole of it
    word: str  # lower case, unless case may matter
    key: str  # equal for tokens that name the same thing
    classes: frozenset[str] = frozenset()
    unit: str = ""
    quoted: bool = False

    def is_a(self, *classes: str) -> bool:
        return not self.classes.isdisjoint(classes)


_TYPOGRAPHY = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "—": " ; ", "–": "-"})
_EXPANSIONS = tuple(
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\b(?:can't|cannot)", "can not"),
        (r"\bwon't", "will not"),
        (r"\b(do|does|is|are|did)nt\b", r"\1 not"),
        (r"n't\b", " not"),
        (r"\b(it|that|there|here|what|who|he|she)'s\b", r"\1 is"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"(?<=\w)'d\b", " would"),
        (r"\bI'm\b", "I am"),
        (r"(?<=\w)'s\b", ""),
        (r"(?<![\w/])I/O\b", "IO"),
        (r"\b(?:a |one )?quarter of an hour\b", "15 minutes"),
        (r"\bhalf a dozen\b", "six"),
        (r"\bw/o\b", "without"),
        (r"\bw/ ", "with "),
        (r"(?<=\d) ?([ap])\.?m\b", r"\1m"),
        (r"(?<![\w.,])(\d{1,3}),(\d{3})(?:,(\d{3}))?(?:,(\d{3}))?(?![\d,]\d|\d)", r"\1\2\3\4"),
        (r"\butf-(?=\d)", "utf"),
        (r"\bsha-(?=\d)", "sha"),
        (r"(?<=\d)/(?=[a-z]+\b)", " per "),
        (r"(?<=[a-z])/(s|sec|second|min|minute|h|hour|day|month)\b(?![/.]\w|/)", r" per \1"),
        (r"(?<![\w*])\*\*(\w[^*\n]{0,200})\*\*", r"\1"),
        (r"^[-*] | - |\n[-*] ", " ; "),
        (r"(?<!\S)~(?=\d)", "about "),
    )
)
_PIECE = re.compile(r"[-\w$€£@#~./\\*+%:]*[\w/*+%#]|!(?=[\w=])|(?<=\s)\.+(?=[\s`]|$)|\S|\n")
_NUMBER = re.compile(r"([$€£]?)(-?\d+(?:\.\d+)?)-?([a-zA-Zµ%]*)")
_VERSION = re.compile(r"v?(\d+(?:\.(?:\d+|x))+)|v(\d+)")
_MOMENT = re.compile(r"\d{4}-\d\d(-\d\d)?|\d\d?:\d\d([ap]m)?")
_HOST_AND_PORT = re.compile(r"(.*[a-zA-Z].*|[\d.]{7,}):(\d{2,5})")
_HYPHENATED = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)+")
_BOUND_PREFIX = re.compile(r"^(re|un|non|de|co)-", re.IGNORECASE)
_UNIT_IN_TWO_CASES = re.compile("[KMGT]iB|kB|kHz")
_LONGEST_PHRASE = 4
_LONGEST_WORD = 40


@functools.lru_cache(maxsize=4096)
def word_token(shown: str, word: str) -> Token:
    usual = SPELLINGS.get(word, word)
    classes = frozenset(name for listed, name in _CLASSES if listed in (word, usual))
    return Token(Kind.WORD, shown, word, stem(usual), classes)


def _is_plain_word(piece: str) -> bool:
    if len(piece) > _LONGEST_WORD:
        return False
    if piece.lower() in SPELLINGS or piece.lower() in SPELLINGS.values():
        return piece.isalnum() or not piece.isupper()
    is_camel_case = re.search("[a-z][A-Z]", piece) and not _UNIT_IN_TWO_CASES.fullmatch(piece)
    return piece.isascii() and piece.isalpha() and not is_camel_case


def _classify(piece: str) -> Iterator[Token]:
    if piece in ",.;:!()\n":
        yield Token(Kind.MARK, piece, piece, piece)
    elif piece == "May":  # the month; a rule seldom opens with the verb
        yield Token(Kind.WORD, piece, "may", "may")
    elif piece == "US":
        yield word_token(piece, "usa")
    elif re.fullmatch("[A-Z]{2,5}s", piece) and piece.lower() not in SPELLINGS:
        yield replace(word_token(piece, piece[:-1].lower()), word=piece.lower())  # "JWTs"
    elif _is_plain_word(piece):
        yield word_token(piece, piece.lower())
    elif len(piece) == 1 and not piece.isalnum():
        yield Token(Kind.SYMBOL, piece, piece, piece)
    elif _MOMENT.fullmatch(piece):
        yield Token(Kind.NUMBER, piece, piece, piece, unit="clock" if ":" in piece else "date")
    elif len(piece) < _LONGEST_WORD and (number := _NUMBER.fullmatch(piece)) and number[3] != "xx":
        yield Token(Kind.NUMBER, number[2], number[2], number[2])
        yield from (word_token(part, part.lower()) for part in (number[3], number[1]) if part)
    elif version := _VERSION.fullmatch(piece):
        digits = version[1] or version[2]
        yield Token(Kind.NUMBER, piece, digits, digits, unit="version")
    elif len(piece) < 300 and (address := _HOST_AND_PORT.fullmatch(piece)):
        yield from (replace(t, classes=t.classes | {"host"}) for t in _classify(address[1]))
        yield word_token("port", "port")
        yield Token(Kind.NUMBER, address[2], address[2], address[2])
    elif _HYPHENATED.fullmatch(piece):
        parts = _BOUND_PREFIX.sub(r"\1", piece).lower().split("-")
        yield from (word_token(piece, part) for part in parts)
    else:
        key = piece.removeprefix("./").rstrip("/").lower()
        yield Token(Kind.IDENTIFIER, piece, piece, key or piece)


def _phrase_at(tokens: list[Token], start: int) -> tuple[Token, int]:
    for length in range(min(_LONGEST_PHRASE, len(tokens) - start), 1, -1):
        run = tokens[start : start + length]
        phrase = "_".join(part.word for part in run)
        if phrase in _PHRASES and all(part.kind is Kind.WORD and not part.quoted for part in run):
            return word_token(" ".join(dict.fromkeys(part.shown for part in run)), phrase), length
    return tokens[start], 1


def _join_phrases(tokens: list[Token]) -> list[Token]:
    joined, start = [], 0
    while start < len(tokens):
        token, length = _phrase_at(tokens, start)
        joined.append(token)
        start += length
    return joined


def tokenise(text: str) -> list[Token]:
    text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    tokens: list[Token] = []
    for number, span in enumerate(text.split("`")):
        quoted = number % 2 == 1
        if not quoted:
            for pattern, replacement in _EXPANSIONS:
                span = pattern.sub(replacement, span)
        for piece in _PIECE.findall(span):
            if quoted:
                tokens += (replace(token, quoted=True) for token in _classify(piece))
            elif piece not in "'\"":
                tokens += _classify(piece)
    return _join_phrases(tokens)
