"""Turn text into terms, in the same way whatever its language. `keywords` adds to these."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Set

from py_rust_stemmers import SnowballStemmer

# Scripts without spaces: Thai, Lao, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
# Indic vowel signs are not `\w`, yet belong to their word.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])"
_TOKEN = re.compile(
    rf"(?P<run>[{_UNSPACED}]+)|(?:--)?{_LETTER}+(?:[-_./:@]+{_LETTER}+)*(?:\+\+|#)?"
)
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACCENT = re.compile("[\u0300-\u036f]")
_CLITIC = re.compile(r"(?i)(?<=\w)(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b")
_LABEL = re.compile(r"([^:\n]{1,40}): ")
_LONGEST_TERM = 100

_STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being both
    but by ca can could did do does doing during each few for from further had has have having he
    her here hers herself him himself his how i if in into is it its itself just many may me might
    more most much must my myself no nor not now of on once only or other our ours ourselves over
    own same shall she should so some such than that the their theirs them themselves then there
    these they this those through to too until us very was we were what when where which while who
    whom whose why will with wo would you your yours yourself""".split()  # noqa: SIM905
)
# The stemmer only strips endings.
_IRREGULAR = dict(
    pair.split(">")
    for pair in """began>begin begun>begin bought>buy broke>break broken>break brought>bring
    built>build came>come caught>catch children>child chose>choose chosen>choose drawn>draw
    drew>draw driven>drive drove>drive ate>eat fell>fall felt>feel flew>fly forgot>forget
    found>find froze>freeze frozen>freeze gave>give given>give gone>go got>get gotten>get grew>grow
    grown>grow heard>hear held>hold hid>hide hidden>hide hung>hang indices>index kept>keep
    knew>know known>know led>lead lost>lose made>make meant>mean met>meet paid>pay people>person
    ran>run said>say saw>see seen>see sent>send shown>show sold>sell spent>spend spoke>speak
    taken>take taught>teach thought>think threw>throw thrown>throw told>tell took>take went>go
    won>win written>write wrote>write""".split()  # noqa: SIM905
)
_STEMMER = SnowballStemmer("english")
# A word in one of these scripts is stemmed by its script, whatever the text around it.
_BY_SCRIPT = (
    (re.compile("[\u0400-\u04ff]"), SnowballStemmer("russian")),
    (re.compile("[\u0370-\u03ff]"), SnowballStemmer("greek")),
    (re.compile("[\u0600-\u06ff]"), SnowballStemmer("arabic")),
    (re.compile("[\u0b80-\u0bff]"), SnowballStemmer("tamil")),
)


def stem(word: str) -> str:
    """A lower-case English word without its ending."""
    return str(_STEMMER.stem_word(word))


def without_accents(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))


def _stem_by_script(word: str) -> str:
    for script, stemmer in () if word.isascii() else _BY_SCRIPT:
        if script.match(word):
            return without_accents(stemmer.stem_word(word.replace("ё", "е"))) or word
    word = without_accents(word)
    return stem(_IRREGULAR.get(word, word))


def _stems(words: list[str]) -> list[str]:
    return [_stem_by_script(word) for word in map(str.casefold, words) if word not in _STOP_WORDS]


def pieces_of(token: str) -> list[str]:
    return re.findall(r"[^-_./:@+#]+", token)


@functools.lru_cache(maxsize=50_000)
def token_terms(token: str) -> tuple[str, ...]:
    """Return an identifier and its parts, so that `userid` and `user` both find `db/userId.py`."""
    terms = _stems(pieces_of(token))
    token = without_accents(token)
    pieces = pieces_of(token)
    if pieces != [token]:
        wholes = [token, *re.findall(r"[^/:@]+", token), *re.findall(r"[^/:@.]+", token)]
        terms += [whole.casefold() for whole in dict.fromkeys(wholes) if whole not in pieces]
    for piece in pieces:
        # A piece with many parts is a hash or a random name, and its parts would match anything.
        if piece.isascii() and 1 < len(parts := _PART.findall(piece)) <= 6:
            terms += _stems([part for part in parts if len(part) > 1])
    return tuple(term[:_LONGEST_TERM] for term in terms)


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Words and identifiers. The group `run` has characters of a script without spaces."""
    return _TOKEN.finditer(_CLITIC.sub("", unicodedata.normalize("NFKC", text)))


def terms(text: str, *, is_query: bool = False) -> list[str]:
    """Return the stems of the text without stop words. No character acts as a search operator.

    A script without spaces gives pairs of characters. A memory also gives the single characters, so
    that a query of one character finds it.
    """
    found: list[str] = []
    for match in tokens(text):
        if run := match["run"]:
            found += [run[at : at + 2] for at in range(len(run) - 1)]
            if not is_query or len(run) == 1:
                found += run
        else:
            found += token_terms(match[0])
    return found


def term_set(text: str) -> set[str]:
    """The distinct terms of a text, for comparing its words with those of another."""
    return set(terms(text, is_query=True))


def overlap(ones: Set[str], others: Set[str]) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    return 2 * len(ones & others) / max(1, len(ones) + len(others))


def share_in(ones: Set[str], others: Set[str]) -> float:
    """The share of `ones` that are among `others`. It is 0 if there are none."""
    return len(ones & others) / max(1, len(ones))


def as_label(term: str) -> str:
    return f"^{term}"


def label_terms(text: str) -> list[str]:
    """Terms for the speaker or component that opens a line, as in "deploy: started"."""
    match = _LABEL.match(text)
    return [as_label(term) for term in terms(match[1])] if match else []
