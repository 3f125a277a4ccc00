"""How well each document answers a query, by keywords, meaning and time."""

import functools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice

import numpy as np

from gitmem.index.corpus import Corpus, Mask, Rows, Scores, until_changed
from gitmem.index.keywords import STEMMED, Keyword, as_language, keywords
from gitmem.index.models.embedder import Vectors
from gitmem.index.terms import as_label
from gitmem.index.vectors import VectorCache
from gitmem.records.dates import MONTH_NAME, add_months, month_number, parse_date
from gitmem.records.errors import InvalidInput

_K1 = 1.2
_B = 0.4
_MAX_TERMS = 64
_MAX_FRAGMENTS = 200
# No memory contains every word of a long prompt, so its rarest few count as the whole.
_WHOLE_QUERY_TERMS = 8
# A word that is in every memory cannot rank them, but still shows that one is on the subject.
_FOR_ANY_WORD = 1.0
# A note shares in the scores of nearby turns. The key is how many turns back the other one is.
_NEARBY_TURNS = {1: 0.8, 2: 0.6, -1: 0.5, -2: 0.4}
_IDENTIFIER = re.compile(r"_|^--|\w/\w+\W|[a-z]\d\d|\w\w\.[a-z]{2}")


@dataclass(frozen=True)
class KeywordScores:
    """`own` is a share of the whole query. `in_rare_words` is the same score, counted in words that
    only one memory has. `count` is the number of the query's words."""

    own: Scores
    with_nearby: Scores
    coverage: Scores
    has_identifier: Mask
    has_label: Mask
    in_rare_words: Scores
    count: int


@until_changed
def languages_of(corpus: Corpus) -> frozenset[str]:
    """The languages in Latin script, besides English, that some memory is surely in."""
    return frozenset(one for one in STEMMED if len(corpus.postings(as_language(one))[0]))


def _postings(corpus: Corpus, forms: Keyword) -> tuple[Rows, Scores]:
    """The rows that have a word in any of its forms, and how often each does."""
    if len(forms) == 1:
        first, *others = forms[0].split(" ")
        rows, counts = corpus.postings(first)
        for term in others:
            has_it = np.isin(rows, corpus.postings(term)[0])
            rows, counts = rows[has_it], counts[has_it]
        return rows, counts
    most = np.zeros(len(corpus), np.float32)
    for rows, counts in map(corpus.postings, forms):
        most[rows] = np.maximum(most[rows], counts)
    return np.flatnonzero(most), most[most > 0]


def _keywords(corpus: Corpus, query: str) -> list[Keyword]:
    languages = languages_of(corpus)
    found = keywords(query, languages) or keywords(query, languages, keep_stop_words=True)
    half = _MAX_TERMS // 2
    return found if len(found) <= _MAX_TERMS else found[:half] + found[-half:]


@until_changed
def _pools(corpus: Corpus) -> tuple[Rows, Rows, Scores]:
    """Each row's pool (notes or the rest), the pools' sizes, and BM25's length factor."""
    pool = corpus.of_kind("note").astype(np.intp)
    present, lengths = corpus.rows["present"], corpus.rows["length"]
    sizes = np.bincount(pool[present], minlength=2).clip(1)
    mean_lengths = (np.bincount(pool[present], lengths[present], 2) / sizes).clip(1)
    return pool, sizes, (_K1 * (1 - _B + _B * lengths / mean_lengths[pool])).astype(np.float32)


def _rarity(among: Rows | int, containing: Rows | int) -> Scores:
    rarity: Scores = np.log1p((among - containing + 0.5) / (containing + 0.5), dtype=np.float32)
    return rarity


class _Spread:
    """Adds up what each term gives a note: its own score, or the best share of a nearby turn's."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        # The last place takes what goes to `NO_ROW`.
        self.total, self._best = np.zeros((2, len(corpus) + 1), np.float32)
        self._shares = np.array([1, *_NEARBY_TURNS.values()], np.float32)[:, None]

    def add(self, rows: Rows, scores: Scores) -> None:
        reached = np.concatenate(
            [rows, *(self._corpus.turns_back(-b)[rows] for b in _NEARBY_TURNS)]
        )
        np.maximum.at(self._best, reached, (self._shares * scores).ravel())
        self.total[reached] += self._best[reached]
        self._best[reached] = 0


def score_keywords(corpus: Corpus, query: str) -> KeywordScores:
    """Notes and other memories each have their own word statistics. Otherwise a flood of chatter
    would make a decision's words count for nothing."""
    notes = corpus.of_kind("note")
    pool, sizes, damping = _pools(corpus)
    own, coverage = np.zeros((2, len(corpus)), np.float32)
    has_identifier, has_label = np.zeros((2, len(corpus)), np.bool_)
    spread = _Spread(corpus)
    weights = [np.full(2, 1e-6, np.float32)]
    for forms in _keywords(corpus, query):
        term = forms[0]
        rows, counts = _postings(corpus, forms)
        is_note = notes[rows]
        in_notes = np.count_nonzero(is_note)
        containing = np.array([max(len(rows) - in_notes, 1), max(in_notes, 1)])
        weights.append(_rarity(sizes, containing))
        weight = np.where(is_note, weights[-1][1], weights[-1][0])
        scores = weight * counts * (_K1 + 1) / (counts + damping[rows])
        own[rows] += scores
        coverage[rows] += weight + _FOR_ANY_WORD
        if _IDENTIFIER.search(term):
            has_identifier[rows] = True
        if in_notes:
            spread.add(rows[is_note], scores[is_note])
            has_label[corpus.postings(as_label(term))[0]] = True
    nearby = own * ~notes + spread.total[:-1]
    whole = np.sort(weights, axis=0)[-_WHOLE_QUERY_TERMS:].sum(axis=0).take(pool)
    coverage /= whole + _FOR_ANY_WORD * min(len(weights) - 1, _WHOLE_QUERY_TERMS)
    rare = own / _rarity(sizes[0], 1)
    return KeywordScores(
        own / whole, nearby / whole, coverage, has_identifier, has_label, rare, len(weights) - 1
    )


def score_fragments(corpus: Corpus, fragments: Mapping[str, float]) -> Scores:
    """As `KeywordScores.in_rare_words`, for parts of words. Each has its share of a word."""
    _, sizes, damping = _pools(corpus)
    notes, total = corpus.of_kind("note"), np.zeros(len(corpus), np.float32)
    for fragment, share in islice(fragments.items(), _MAX_FRAGMENTS):
        rows, counts = corpus.postings(fragment)
        weight = share * _rarity(sizes[0], int(np.count_nonzero(~notes[rows])))
        total[rows] += weight * counts * (_K1 + 1) / (counts + damping[rows])
    return total / _rarity(sizes[0], 1)


_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ONE_DAY = re.compile(
    rf"\b(\d{{4}}-\d\d-\d\d|{_DAY} {MONTH_NAME} \d{{4}}|{MONTH_NAME} {_DAY} \d{{4}})\b"
)
_ONE_MONTH = re.compile(rf"\b({MONTH_NAME}) (\d{{4}})\b")
_THIS_YEARS_MONTH = re.compile(rf"\b(?:in|during|last) ({MONTH_NAME})\b")
_ONE_YEAR = re.compile(r"\b(?:in|during|summer|winter|spring|autumn|fall) (20\d\d|19\d\d)\b")
_DAYS_BACK = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "this week": (6, 0),
    "last week": (13, 1),
    "this month": (30, 0),
    "last month": (60, 1),
}
_ASKS_WHEN = re.compile(r"(?i)\W*(when|how long|(in )?(what|which) (year|month|day|date|time))\b")


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.match(query))


def _month(year: int, name: str) -> tuple[date, date]:
    first = date(year, month_number(name) or 1, 1)
    return first, add_months(first, 1) - timedelta(1)


def _readings(text: str, today: date) -> Iterator[tuple[date, date]]:
    if match := _ONE_DAY.search(text):
        yield parse_date(match[1]), parse_date(match[1])
    if match := _ONE_MONTH.search(text):
        yield _month(int(match[2]), match[1])
    if match := _ONE_YEAR.search(text):
        yield date(int(match[1]), 1, 1), date(int(match[1]), 12, 31)
    if match := _THIS_YEARS_MONTH.search(text):
        yield _month(today.year - (_month(today.year, match[1])[0] > today), match[1])
    for phrase, (first, last) in _DAYS_BACK.items():
        if re.search(rf"\b{phrase}\b", text):
            yield today - timedelta(first), today - timedelta(last)


def period_in(query: str, today: date) -> tuple[date, date] | None:
    """The first and last day of the most exact period that the query names."""
    text = " ".join(re.sub(r",|\bof\b", " ", query.lower()).split())
    with suppress(InvalidInput, ValueError, OverflowError):  # it only looked like a date
        return next(_readings(text, today), None)
    return None


# Weights as (for a memory, for a note). A memory is a statement, and is asked for in other words.
# A note is a turn of a conversation, and is found by its words and by what surrounds it.
_MEANING = (1.0, 0.5)
_KEYWORDS = (0.3, 0.55)
_DATE = (0.15, 0.47)
_THREAD = 0.5
_REPLY = 0.22
_FOLLOWED = 0.1
_LABEL = 0.2
_SAYS_WHEN = 0.2
_BREVITY = 0.13
_FULL_LENGTH = 25

# People write about a day after it far more often than before it.
_DAYS_BEFORE, _DAYS_AFTER = 2, 7
_EPOCH = date(1970, 1, 1)

_MOST_OF_THE_QUERY = 0.7
_ENOUGH_WITHOUT_MEANING = 0.2
_CORROBORATION = 0.1


@dataclass(frozen=True)
class Relevance:
    """`parts` add up to `total`. `in_running` marks the rows that are relevant at all."""

    parts: dict[str, Scores]
    total: Scores
    in_running: Mask


@until_changed
def meaning_floor(corpus: Corpus) -> Scores:
    """The cosine that each memory must reach. It rises with the number of memories, as chance
    matches do. Notes, authoritative memories and the rest are counted apart, so that chatter cannot
    raise the threshold for a decision."""
    classes = np.where(corpus.of_kind("note"), 0, 1 + corpus.rows["firm"])
    sizes = np.bincount(classes[corpus.rows["present"]], minlength=3)
    floors: Scores = (0.25 + 0.04 * np.log10((sizes / 6).clip(1))).clip(max=0.36).astype(np.float32)
    return floors[classes]


@until_changed
def _weights(corpus: Corpus, for_a_memory: float, for_a_note: float) -> Scores:
    return np.where(corpus.of_kind("note"), np.float32(for_a_note), np.float32(for_a_memory))


@until_changed
def _brevity(corpus: Corpus) -> Scores:
    shortness = np.log((corpus.rows["length"] + 1) / _FULL_LENGTH).clip(-1.6, 0)
    brevity: Scores = (_BREVITY * shortness).astype(np.float32)
    return brevity


def _closeness_in_time(corpus: Corpus, query: str, today: date) -> Scores:
    if not (period := period_in(query, today)):
        return np.zeros(len(corpus), np.float32)
    days = corpus.rows["created"] // 86_400
    early = ((period[0] - _EPOCH).days - days).clip(0)
    late = (days - (period[1] - _EPOCH).days).clip(0)
    closeness: Scores = np.exp(-early / _DAYS_BEFORE - late / _DAYS_AFTER).astype(np.float32)
    return closeness


def _in_running(
    corpus: Corpus, words: KeywordScores, cosines: Scores | None, dated: Scores
) -> Mask:
    present = corpus.rows["present"]
    if cosines is None:
        answers = words.coverage >= _ENOUGH_WITHOUT_MEANING
    else:
        evidence = cosines + _CORROBORATION * (words.coverage + dated)
        answers = evidence >= meaning_floor(corpus)
        answers |= words.coverage >= _MOST_OF_THE_QUERY
    found = ((answers | words.has_identifier) & present).astype(np.float32)
    # "Yes, on Tuesday" matches nothing by itself, yet answers the turn before it.
    mask: Mask = found + sum(corpus.shifted(found, steps) for steps in (1, 2, -1)) > 0
    return mask


def _conversation_parts(
    corpus: Corpus, query: str, words: KeywordScores, own: Scores
) -> dict[str, Scores]:
    rows = corpus.rows
    replies = _REPLY * corpus.shifted(own * rows["asks"], 1) + _FOLLOWED * corpus.shifted(own, -1)
    return {
        "thread": _THREAD * corpus.thread_best(own) + replies,
        "speaker": np.float32(_LABEL) * words.has_label,
        "says_when": np.float32(_SAYS_WHEN * asks_when(query)) * rows["dated"],
        "brevity": _brevity(corpus),
    }


def score_relevance(
    corpus: Corpus, query: str, words: KeywordScores, cosines: Scores | None, today: date
) -> Relevance:
    """`cosines` is None where there is no model to ask."""
    notes = corpus.of_kind("note")
    meaning = np.zeros(len(corpus), np.float32) if cosines is None else cosines.clip(0)
    dated = _closeness_in_time(corpus, query, today)
    keyword_weights = (1.0, _KEYWORDS[1]) if cosines is None else _KEYWORDS
    parts: dict[str, Scores] = {
        "keywords": _weights(corpus, *keyword_weights) * words.with_nearby,
        "meaning": _weights(corpus, *_MEANING) * meaning,
        "date": _weights(corpus, *_DATE) * dated,
    }
    if notes.any():
        own = (words.own + meaning) / 2 * notes
        in_context = _conversation_parts(corpus, query, words, own)
        parts |= {name: scores * notes for name, scores in in_context.items()}
    total = functools.reduce(np.add, parts.values())
    return Relevance(parts, total, _in_running(corpus, words, cosines, dated))


_REACH = 0.12
_MOST_MEMORIES = 3
_MOST_CLAUSES = 5
# Skip near misses once this many memories of the same class pass the threshold.
_PLENTY = 10
# Short texts are alike by chance more often, so a clause must clear a higher bar.
_CLAUSE_MARGIN = 0.04
_CLAUSE_END = re.compile(r"[:;,.!?]\s+|\n| (?:because|so|since|but) ")


def _clauses(text: str) -> list[str]:
    parts = _CLAUSE_END.split(text[:1000])
    return [part for part in parts if len(parts) > 1 and len(part.split()) > 2][:_MOST_CLAUSES]


def admit_near_misses(
    corpus: Corpus, cache: VectorCache, query: Vectors, cosines: Scores
) -> Scores:
    """If one clause of a memory answers the query, raise its cosine just to the threshold."""
    floor = meaning_floor(corpus)
    near = corpus.statements() | corpus.of_kind("reference")
    short = cosines < floor
    authoritative = corpus.rows["firm"]
    for in_class in (authoritative, ~authoritative):
        if np.count_nonzero(near & in_class & ~short) >= _PLENTY:
            near &= ~in_class
    rows = np.flatnonzero(near & short & (cosines >= floor - _REACH))
    # Authoritative memories go first, or chatter that echoes the question could hide them.
    rows = rows[np.lexsort((-cosines[rows], ~authoritative[rows]))][:_MOST_MEMORIES]
    clauses = {row: _clauses(corpus.entry(row).record.gist) for row in rows.tolist()}
    if texts := [text for own in clauses.values() for text in own]:
        scores = cache.embedder.calibrated(cache.of(texts) @ query)
        score_of = dict(zip(texts, scores, strict=True))
        for row, own in clauses.items():
            if any(score_of[text] >= floor[row] + _CLAUSE_MARGIN for text in own):
                cosines[row] = floor[row] + 1e-4
    return cosines
