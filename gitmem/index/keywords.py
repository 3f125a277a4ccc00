"""What a text's language adds to its terms: its own stems, and its stop words.

A memory keeps every word, under its English stem and under the stem of its own language. Only a
query drops stop words. So a language that is told wrongly, or not at all, hides no memory.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Set

from py_rust_stemmers import SnowballStemmer

from gitmem.index.language import ENGLISH, is_foreign, language_of, possible_languages, stop_words
from gitmem.index.terms import pieces_of, token_terms, tokens, without_accents

# The terms that one word of a query may be stored under. The first is that of `terms`.
# One with spaces in it stands for all the terms between them.
Keyword = tuple[str, ...]

# Snowball's languages in Latin script. `terms` stems the other scripts.
STEMMED = {
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "sv": "swedish",
    "tr": "turkish",
}
_LONGEST_WORD = 60
_FRAGMENT = 4
_SHARE_OF_A_CHARACTER = 0.4
_CODE = re.compile(r"`[^`\n]+`")
# Japanese writes its particles and endings in hiragana, and the words that they join in the others.
_JAPANESE_WORD = re.compile("[\u30a0-\u30ff]+|[^\u3040-\u30ff]+")
_ALONE = "~"
_KANA = re.compile("[\u3040-\u30ff]")


@functools.lru_cache(maxsize=20_000)
def _stem_in(language: str, word: str) -> str:
    stem = SnowballStemmer(STEMMED[language]).stem_word(word.lower()[:_LONGEST_WORD])
    return f"{language}~{without_accents(stem)}"


def as_language(language: str) -> str:
    """The term that marks a memory as being in that language."""
    return f"{language}~"


def _fragments_of(word: str) -> list[str]:
    """Each run of four letters, where the start of the word counts as one."""
    word = "^" + without_accents(word.casefold())[:_LONGEST_WORD]
    return [f"~{word[at : at + _FRAGMENT]}" for at in range(max(len(word) - _FRAGMENT + 1, 1))]


def language_terms(text: str) -> list[str]:
    """What to store for a memory beside its `terms`. For English, that is nothing."""
    languages = [language for language in possible_languages(text) if language in STEMMED]
    if not languages and not is_foreign(text):
        return []
    words = [word for token in tokens(text) if not token["run"] for word in pieces_of(token[0])]
    found = [_stem_in(one, word) for one in languages for word in words if word.isalpha()]
    if (language := language_of(text)) not in (None, ENGLISH):
        found += [fragment for word in words for fragment in _fragments_of(word)]
    if language == "ja":
        runs = (token["run"] for token in tokens(text) if token["run"])
        alone = (word for run in runs for word in _JAPANESE_WORD.findall(run) if len(word) == 1)
        found += [f"{_ALONE}{word}" for word in alone]
    if language in languages and is_foreign(text):
        found.append(as_language(language))
    return found


@functools.cache
def _phrases(language: str) -> re.Pattern[str]:
    """The stop words of several characters, the longest first."""
    longer = sorted((word for word in stop_words(language) if len(word) > 1), key=len)
    return re.compile("|".join([*map(re.escape, reversed(longer)), " "]))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(max(len(run) - 1, 1))] if run else []


def _japanese(word: str) -> list[str]:
    """Katakana spells out sounds, so a word in it needs all its pairs. Its last "ー" is optional.
    A kanji that stands alone is another word than the same one in a compound."""
    if _KANA.match(word):
        return [" ".join(_pairs(word[:_LONGEST_WORD].rstrip("ー") or "ー"))]
    return _pairs(word) if len(word) > 1 else [f"{_ALONE}{word}"]


def _telling_pairs(run: str, language: str | None) -> list[str]:
    """A stop word of one character is also a part of many real words, so a pair is dropped only if
    it has nothing else."""
    if language == "ja" or _KANA.search(run):
        return [term for word in _JAPANESE_WORD.findall(run) for term in _japanese(word)]
    if language in (None, ENGLISH):
        return _pairs(run)
    pairs = (pair for part in _phrases(language).split(run) for pair in _pairs(part))
    return [pair for pair in pairs if not stop_words(language).issuperset(pair)]


def _forms(token: str, languages: Iterable[str]) -> Iterator[Keyword]:
    words = {term: word for word in pieces_of(token) for term in token_terms(word)[:1]}
    for term in token_terms(token):
        word = words.get(term, "")
        yield (term, *(_stem_in(language, word) for language in languages if word.isalpha()))


def _telling(query: str, stored: Set[str]) -> Iterator[re.Match[str]]:
    """The tokens that are no stop words of the query's language. Code in backticks never is."""
    languages = {language_of(query)} if is_foreign(query) else set()
    lists = [stop_words(one) for one in languages | (stored & {*possible_languages(query)}) if one]
    code = {token[0] for span in _CODE.findall(query) for token in tokens(span)} if lists else ()
    for token in tokens(query):
        if not any(token[0].casefold() in words for words in lists) or token[0] in code:
            yield token


def keywords(query: str, stored: Set[str], *, keep_stop_words: bool = False) -> list[Keyword]:
    """The distinct words to search for. `stored` are the languages of the memories, which stand in
    for that of a query that is too short to tell."""
    language = language_of(query)
    is_english = language == ENGLISH and not possible_languages(query)
    stemmers = [] if is_english else [one for one in STEMMED if one in stored or one == language]
    found: dict[str, Keyword] = {}
    for token in tokens(query) if keep_stop_words else _telling(query, stored):
        if run := token["run"]:
            pairs = _pairs(run) if keep_stop_words else _telling_pairs(run, language)
            found |= {pair: (pair,) for pair in pairs}
        elif stemmers:
            found |= {forms[0]: forms for forms in _forms(token[0], stemmers)}
        else:
            found |= {term: (term,) for term in token_terms(token[0])}
    return list(found.values())


def fragments(query: str, stored: Set[str]) -> dict[str, float]:
    """The parts of a query's words, each with its share of a word. They find "Datenbankmigration"
    for "Migration". Only a memory that is not in English is stored under its fragments."""
    language = language_of(query)
    found: dict[str, float] = {}
    for token in _telling(query, stored):
        if run := token["run"]:
            single = (
                {*"".join(_telling_pairs(run, language))}
                - {" ", _ALONE}
                - stop_words(language or ENGLISH)
            )
            found |= {one: _SHARE_OF_A_CHARACTER for one in sorted(single) if not _KANA.match(one)}
        else:
            for word in filter(token_terms, pieces_of(token[0])):
                found |= dict.fromkeys(_fragments_of(word), 1 / _FRAGMENT)
    return found
