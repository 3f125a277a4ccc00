"""The word lists in `words/`, keyed by stem."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files

from py_rust_stemmers import SnowballStemmer

NOTHING: frozenset[str] = frozenset()
# The classes whose words open a clause, and all those that only hold a sentence together.
JOINTS = (
    "contrast",
    "exception",
    "cause",
    "effect",
    "condition",
    "joint",
    "before",
    "after",
    "then",
)
GRAMMAR = ("filler", "auxiliary", "function", "preposition", "negator", *JOINTS)

_STEMMER = SnowballStemmer("english")
# These classes match by stem. The rest are closed, and "willing" must not pass for "will".
_INFLECTED = frozenset(
    {"denial", "adverse", "efficacy", "listing", "open", "post", "sole"}
    | {"setting", "numbered", "light", "verb"}
)
_NEGATIVE_PREFIXES = ("un", "non", "dis", "in", "im", "ir", "il", "de", "a", "anti")


def _lines(name: str) -> Iterator[str]:
    text = (files("gitmem.remember.sameness") / "words" / f"{name}.txt").read_text(encoding="utf-8")
    return (line for line in text.splitlines() if line and not line.startswith("#"))


def _entries(name: str) -> Iterator[tuple[str, str]]:
    for line in _lines(name):
        head, _, words = line.partition(": ")
        yield from ((head, word) for word in words.split())


SAFE_SPELLINGS = {word: kept for kept, word in _entries("safe")}
_BASE_FORMS = {form: base for base, form in _entries("irregular")}


@functools.lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """The key of a lower-case word, or of a phrase joined by underscores."""
    parts = (_BASE_FORMS.get(part, part) for part in word.split("_"))
    american = (re.sub(r"(?<=\w{3})is(e[sd]?|ing|ation)$", r"iz\1", part) for part in parts)
    return "_".join(map(_STEMMER.stem_word, american))


def key_of(word: str) -> str:
    return stem(SAFE_SPELLINGS.get(word, word))


def _index(entries: Iterator[tuple[str, str]]) -> dict[str, frozenset[str]]:
    heads = defaultdict(set)
    for head, word in entries:
        heads[word].add(head)
    return {word: frozenset(found) for word, found in heads.items()}


def _by_key(entries: Iterator[tuple[str, str]]) -> dict[str, frozenset[str]]:
    return _index((head, key_of(word)) for head, word in entries)


def _synonym_entries() -> Iterator[tuple[str, str]]:
    for number, line in enumerate(_lines("synonyms")):
        yield from ((str(number), word) for word in line.split())


def _pole_entries() -> Iterator[tuple[str, str]]:
    for number, line in enumerate(_lines("opposites")):
        for sign, side in zip("+-", line.split("|"), strict=True):
            yield from ((f"{sign}{number}", word) for word in side.split())


_CLOSED_CLASSES = _index(entry for entry in _entries("classes") if entry[0] not in _INFLECTED)
_OPEN_CLASSES = _by_key(entry for entry in _entries("classes") if entry[0] in _INFLECTED)
_SYNONYMS = _by_key(_synonym_entries())
_POLES = _by_key(_pole_entries())
_FACING = {
    key: frozenset({"+": "-", "-": "+"}[pole[0]] + pole[1:] for pole in poles)
    for key, poles in _POLES.items()
}
CHOICES = _by_key(_entries("choices"))
SCOPES = _by_key(_entries("scopes"))
# The stems of each listed phrase, and how the list spells it.
PHRASES = {
    stem(word): word
    for entries in (
        _synonym_entries(),
        _pole_entries(),
        *map(_entries, ("choices", "safe", "classes")),
    )
    for _, word in entries
    if "_" in word
}
PHRASE_OPENERS = frozenset(phrase.partition("_")[0] for phrase in PHRASES)


def classes_of(word: str) -> frozenset[str]:
    kept = SAFE_SPELLINGS.get(word, word)
    closed = _CLOSED_CLASSES.get(word) or _CLOSED_CLASSES.get(kept, NOTHING)
    return closed | _OPEN_CLASSES.get(stem(kept), NOTHING)


def is_listed(key: str) -> bool:
    return any(key in words for words in (_SYNONYMS, _POLES, _OPEN_CLASSES, SCOPES))


def are_synonyms(one: str, other: str) -> bool:
    return not _SYNONYMS.get(one, NOTHING).isdisjoint(_SYNONYMS.get(other, NOTHING))


def are_opposites(one: str, other: str) -> bool:
    if one in _FACING and not _FACING[one].isdisjoint(_POLES.get(other, NOTHING)):
        return True
    short, long = (one, other) if len(one) <= len(other) else (other, one)
    return len(short) >= 4 and long.endswith(short) and long[: -len(short)] in _NEGATIVE_PREFIXES
