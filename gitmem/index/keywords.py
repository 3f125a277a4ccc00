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
_CODE = re.compile(r"`[^`\n]+`")
# Japanese writes its particles and endings in hiragana, and the words that they join in the others.
_JAPANESE_WORD = re.compile("[\u30a0-\u30ff]+|[^\u3040-\u30ff]+")
_KANA = re.compile("[\u3040-\u30ff]")


@functools.lru_cache(maxsize=20_000)
def _stem_in(language: str, word: str) -> str:
    stem = SnowballStemmer(STEMMED[language]).stem_word(word.lower()[:_LONGEST_WORD])
    return f"{language}~{without_accents(stem)}"


def as_language(language: str) -> str:
    """The term that marks a memory as being in that language."""
    return f"{language}~"


def language_terms(text: str) -> list[str]:
    """What to store for a memory beside its `terms`. For English, that is nothing."""
    languages = [language for language in possible_languages(text) if language in STEMMED]
    if not languages:
        return []
    words = [word for token in tokens(text) if not token["run"] for word in pieces_of(token[0])]
    found = [_stem_in(one, word) for one in languages for word in words if word.isalpha()]
    is_sure = is_foreign(text) and language_of(text) == languages[0]
    return [*found, as_language(languages[0])] if is_sure else found


@functools.cache
def _phrases(language: str) -> re.Pattern[str]:
    """The stop words of several characters, the longest first."""
    longer = sorted((word for word in stop_words(language) if len(word) > 1), key=len)
    return re.compile("|".join([*map(re.escape, reversed(longer)), " "]))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(max(len(run) - 1, 1))] if run else []


def _telling_pairs(run: str, language: str | None) -> list[str]:
    """A stop word of one character is also a part of many real words, so a pair is dropped only if
    it has nothing else."""
    if language == "ja" or _KANA.search(run):
        return [pair for word in _JAPANESE_WORD.findall(run) for pair in _pairs(word)]
    if language in (None, ENGLISH):
        return _pairs(run)
    pairs = (pair for part in _phrases(language).split(run) for pair in _pairs(part))
    return [pair for pair in pairs if not stop_words(language).issuperset(pair)]


def _forms(token: str, languages: Iterable[str]) -> Iterator[Keyword]:
    words = {term: word for word in pieces_of(token) for term in token_terms(word)[:1]}
    for term in token_terms(token):
        word = words.get(term, "")
        yield (term, *(_stem_in(language, word) for language in languages if word.isalpha()))


def keywords(query: str, stored: Set[str], *, keep_stop_words: bool = False) -> list[Keyword]:
    """The distinct words to search for. `stored` are the languages of the memories, which stand in
    for that of a query that is too short to tell."""
    language, possible = language_of(query), possible_languages(query)
    own = {language} if language and is_foreign(query) else set()
    is_english = language == ENGLISH and not possible
    stemmers = [] if is_english else sorted((own | stored) & STEMMED.keys())
    lists = [] if keep_stop_words else [stop_words(one) for one in own | (stored & {*possible})]
    code = {token[0] for span in _CODE.findall(query) for token in tokens(span)} if lists else ()
    found: dict[str, Keyword] = {}
    for token in tokens(query):
        if run := token["run"]:
            pairs = _pairs(run) if keep_stop_words else _telling_pairs(run, language)
            found |= {pair: (pair,) for pair in pairs}
        elif not stemmers and not lists:
            found |= {term: (term,) for term in token_terms(token[0])}
        elif token[0] in code or not any(token[0].casefold() in words for words in lists):
            found |= {forms[0]: forms for forms in _forms(token[0], stemmers)}
    return list(found.values())
