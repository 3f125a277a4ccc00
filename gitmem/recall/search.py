"""One search: find the candidates, pass them through the gate, rank them and pack the best."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import islice
from typing import Any

import numpy as np

from gitmem.index import backlog, meaning
from gitmem.index.catalog import Catalog
from gitmem.index.corpus import Corpus, Mask, Rows, Scores
from gitmem.index.models.embedder import (
    MULTILINGUAL_MODEL,
    NO_MODEL,
    Embedder,
    ModelUnavailable,
    Vectors,
)
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall import languages
from gitmem.recall.gate import Gate
from gitmem.recall.prompts import bearing
from gitmem.recall.rank import Candidate, Packer, Shortlist, in_order, rank, read_leanings
from gitmem.recall.receipts import leave_receipt
from gitmem.recall.relevance import Relevance, admit_near_misses, score_keywords, score_relevance
from gitmem.recall.show import Warnings
from gitmem.records.dates import parse_time
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import parse_field
from gitmem.records.record import Entry
from gitmem.records.text import tidy

_MOST_AT_ONCE = 512


def highest(scores: Scores, count: int) -> Rows:
    """The places of the `count` highest that are above zero, in no order."""
    places = np.flatnonzero(scores > 0)
    if len(places) <= count:
        return places
    return places[np.argpartition(-scores[places], count)[:count]]


def best_first(rows: Rows, scores: Scores, tie_break: Rows, first: int) -> Iterator[Rows]:
    """The rows in batches, of which the first has about `first`. The two keys are for all rows."""
    keys, count = scores[rows].round(4), min(first, _MOST_AT_ONCE)
    while len(rows):
        cut = max(len(rows) - count, 0)
        is_best = ~(keys < np.partition(keys, cut)[cut])
        best = rows[is_best]
        ordered = best[np.lexsort((-tie_break[best], -keys[is_best]))]
        for start in range(0, len(ordered), count):
            yield ordered[start : start + count]
        rows, keys, count = rows[~is_best], keys[~is_best], min(count * 2, _MOST_AT_ONCE)


_MOST_RERANKED = 60
_MAX_CHARACTERS = 1200
_LOWEST_LOGIT = -12
# Any weight from 0.02 to 0.04 does as well.
_PER_LOGIT = 0.03
_QUESTION = re.compile(r"[^.!?:\n]+\?")


def _passage(catalog: Catalog, entry: Entry) -> str:
    """A reply is read after the question that it answers."""
    before = catalog.turn_before(entry.id)
    asked = _QUESTION.findall(before.text[-_MAX_CHARACTERS:]) if before else []
    return " ".join([*asked[-1:], entry.text[:_MAX_CHARACTERS]]).strip()


def _add_rerank_scores(catalog: Catalog, query: str, candidates: Sequence[Candidate]) -> None:
    from gitmem.index.models.reranker import load_reranker  # most reads never need its imports

    passages = [_passage(catalog, candidate.entry) for candidate in candidates]
    logits = load_reranker().logits(query[:_MAX_CHARACTERS], passages)
    gains = ((logits - _LOWEST_LOGIT).clip(0) * _PER_LOGIT).tolist()
    for candidate, own, of_its_place in zip(candidates, gains, sorted(gains)[::-1], strict=True):
        # A successor matched by the words of what it replaced, so its own must not lower it.
        stands_in = "replaces" in candidate.parts
        candidate.parts["rerank"] = max(own, of_its_place) if stands_in else own


def _rerank(
    catalog: Catalog, embedder: Embedder, query: str, served: Sequence[Candidate]
) -> list[str]:
    """Add the re-ranker's score to the best candidates. Returns a notice if it could not run."""
    if embedder.name == NO_MODEL:
        return ["not re-ranked: models are switched off"]
    if not Embedder().understands(query):
        return ["not re-ranked: the model reads only English"]
    try:
        if served:
            _add_rerank_scores(catalog, query, in_order(served)[:_MOST_RERANKED])
    except ModelUnavailable as cause:
        return [f"not re-ranked: {cause}"]
    return []


MAX_QUERY = 100_000
# Authority can reorder this many beyond the places asked for.
_SPARE_CANDIDATES = 30
_AUTHORITATIVE_CANDIDATES = 10
# Some rows fill no place. Reading a few more at once saves a second, larger batch.
_SPARE_ROWS = 2
_FEWEST_WITHHELD = 5
# However large the store, the best matches by keywords get their exact cosines.
_EXACT_BY_KEYWORDS = 600
# So many opinions each bring the nearest decision along, if it has this cosine with them.
_MOST_OPINIONS = 3
_ARGUES_WITH = 0.35


@dataclass(frozen=True)
class Match(Entry):
    """A memory that answers a query. The values of `explain` add up to `score`.

    `rewordings` are the ids of the other memories that it stands for.
    """

    score: float
    explain: Mapping[str, float]
    warnings: tuple[str, ...]
    rewordings: tuple[str, ...]

    def to_json(self, *, explain: bool = False) -> dict[str, Any]:
        extras = {
            "score": self.score,
            "warnings": list(self.warnings),
            "rewordings": list(self.rewordings),
            "group_size": len(self.rewordings) + 1,
        }
        return super().to_json() | extras | ({"explain": dict(self.explain)} if explain else {})


@dataclass(frozen=True)
class Withheld:
    """A memory that matched but is not served. Its text is left out on purpose."""

    id: str
    reason: str


@dataclass(frozen=True)
class Recall:
    """`omitted` counts the relevant memories that did not fit. `notices` say what is amiss."""

    results: tuple[Match, ...]
    withheld: tuple[Withheld, ...]
    omitted: int
    notices: tuple[str, ...]
    receipt: str = ""

    def to_json(self, *, explain: bool = False) -> dict[str, Any]:
        return {
            "receipt": self.receipt,
            "results": [match.to_json(explain=explain) for match in self.results],
            "withheld": [{"id": one.id, "reason": one.reason} for one in self.withheld],
            "omitted": self.omitted,
            "notices": list(self.notices),
        }


def parse_query(query: str) -> str:
    if len(query) > MAX_QUERY:
        raise InvalidInput(f"the query is over {MAX_QUERY:,} characters", "ask a shorter question")
    if not (query := tidy(query)):
        raise InvalidInput("the query is empty", "say what you are looking for")
    return query


class Search:
    """The scores of one query. Make and use it inside one read transaction."""

    def __init__(
        self,
        workspace: Workspace,
        corpus: Corpus,
        query: str,
        today: date,
        *,
        waits: bool = False,
        is_prompt: bool = False,
    ) -> None:
        corpus.refresh()
        self.corpus = corpus
        # Nothing in the background computes the vectors of a past state.
        self._waits = waits or corpus is not workspace.corpus
        self.notices: list[str] = []
        self._given: list[int] = []
        self._words = score_keywords(corpus, query)
        self._embedded = self._embed(workspace, query)
        self._vectors_by = self._embedded[0][0] if self._embedded else None
        as_a_prompt = is_prompt and self._embedded
        self.relevance = (
            self._for_prompt(query, today) if as_a_prompt else self._asked(query, today)
        )

    def _embed(self, workspace: Workspace, query: str) -> list[tuple[meaning.Part, Vectors]]:
        """The query's vector from each model that reads some of the memories."""
        found: list[tuple[meaning.Part, Vectors]] = []
        try:
            for part in meaning.parts(workspace, self.corpus, query):
                if not self._waits and backlog.is_left_for_later(workspace, part.cache):
                    raise ModelUnavailable(backlog.COMING)
                vector = part.cache.embedder.embed([query])[0]
                self.corpus.embed_more(part.cache, workspace.progress)
                found.append((part, vector))
        except ModelUnavailable as cause:
            some = "text that is not in English was " if found else ""
            self.notices.append(f"{some}searched by keywords only: {cause}")
        return found

    def _cosines(self, *, without_chat: bool) -> Scores:
        """A memory that no model can compare with the query gets zero."""
        corpus, total = self.corpus, np.zeros(len(self.corpus), np.float32)
        by_keywords = functools.partial(highest, self._words.with_nearby, _EXACT_BY_KEYWORDS)
        for (cache, rows), vector in self._embedded:
            if without_chat or cache.embedder.name == MULTILINGUAL_MODEL:
                subject = bearing.without_chat(cache.embedder, vector)
                total += corpus.cosines(subject, by_keywords, cache) * rows
            else:
                own = cache.embedder.calibrated(corpus.cosines(vector, by_keywords, cache))
                total += admit_near_misses(corpus, cache, vector, own * rows)
        return total

    def _asked(self, query: str, today: date) -> Relevance:
        corpus, words = self.corpus, self._words
        cosines = self._cosines(without_chat=False) if self._embedded else None
        found = score_relevance(corpus, query, words, cosines, today)
        if cosines is None or not corpus.foreign().any():
            return found
        # The multilingual model misses more, so words count for as much as they do in a prompt.
        bears = bearing.score_bearing(corpus, query, words, cosines).in_running
        return replace(found, in_running=found.in_running | (bears & corpus.foreign()))

    def _for_prompt(self, prompt: str, today: date) -> Relevance:
        cosines = self._cosines(without_chat=True)
        found = bearing.score_bearing(self.corpus, prompt, self._words, cosines)
        if any(bearing.is_only_chat(part.cache.embedder, own) for part, own in self._embedded):
            return replace(found, in_running=np.zeros_like(found.in_running))
        if self._words.count > bearing.LIKE_A_QUERY:
            return found
        return replace(found, in_running=found.in_running | self._asked(prompt, today).in_running)

    @property
    def model(self) -> str:
        """The name of the model that made the candidates' vectors."""
        return self._vectors_by.cache.embedder.name if self._vectors_by else NO_MODEL

    def _vectors(self, rows: Rows) -> list[Vectors | None]:
        """Two models' vectors cannot be compared, so only those of the first are given."""
        if not (part := self._vectors_by):
            return [None] * len(rows)
        pairs = zip(self.corpus.vector(rows, part.cache), part.rows[rows].tolist(), strict=True)
        return [vector if is_read else None for vector, is_read in pairs]

    def candidates(self, among: Mask, expected: int = _SPARE_CANDIDATES) -> Iterator[Candidate]:
        """The relevant memories that no earlier call gave: the most relevant first, and the newest
        first among equals."""
        running = self.relevance.in_running & among
        running[self._given] = False
        return self._read(np.flatnonzero(running), expected)

    def decisions_on(self, remarks: Sequence[Candidate], among: Mask) -> Iterator[Candidate]:
        """A question about an alternative may match the opinion that favours it, and have nothing
        in common with the decision that ruled it out."""
        echoes = [c.vector for c in remarks if c.is_opinion and c.echoes and c.vector is not None]
        for vector in echoes[:_MOST_OPINIONS] if among.any() else ():
            likeness = (self.corpus.cosines(vector) - _ARGUES_WITH) * among
            yield from self._read(highest(likeness, 1), 1)

    def _read(self, running: Rows, expected: int) -> Iterator[Candidate]:
        parts, created = self.relevance.parts, self.corpus.rows["created"]
        for batch in best_first(running, self.relevance.total, created, expected):
            values = zip(*(scores[batch].tolist() for scores in parts.values()), strict=True)
            found = (batch.tolist(), self.corpus.entries(batch), values, self._vectors(batch))
            for row, entry, own, vector in zip(*found, strict=True):
                self._given.append(row)
                yield Candidate(entry, dict(zip(parts, own, strict=True)), vector)


def _match(candidate: Candidate, warnings: Warnings) -> Match:
    entry = candidate.entry
    always = ("keywords", "meaning")
    parts = dict.fromkeys(always, 0.0) | candidate.parts
    explain = {name: round(part, 4) for name, part in parts.items() if part or name in always}
    path = entry.path.partition("#")[0] if entry.store == "reference" else entry.path
    score = round(candidate.score, 4)
    all_warnings = (*warnings.about(entry.record), *candidate.warnings)
    return Match(
        entry.record, entry.store, path, score, explain, all_warnings, candidate.rewordings
    )


def _searchable(corpus: Corpus, kind: str | None) -> Mask:
    """A friction shows as a warning on each of its sides, so it is no answer unless asked for."""
    return corpus.of_kind(kind) if kind else corpus.rows["present"] & ~corpus.of_kind("friction")


def _withheld(shortlist: Shortlist, ranked: Sequence[Candidate], k: int) -> tuple[Withheld, ...]:
    """Only those that are relevant enough to have been among the results."""
    lowest = min(c.relevance for c in ranked[:k]) if len(ranked) >= k else -np.inf
    found = [
        Withheld(candidate.entry.id, reason)
        for candidate, reason in shortlist.withheld.values()
        if candidate.score >= lowest and candidate.parts
    ]
    return tuple(found[: max(k, _FEWEST_WITHHELD)])


def recall(
    workspace: Workspace,
    corpus: Corpus,
    query: str,
    *,
    k: int,
    gate: Gate,
    kind: str | None = None,
    is_prompt: bool = False,
    rerank: bool = False,
    waits: bool = False,
) -> Recall:
    """`gate` is for the same catalog as `corpus`. A prompt is scored in its own way, and gets
    no raw notes or sections of the docs.
    A search that `waits` computes however many vectors are missing."""
    with corpus.catalog.steady():
        search = Search(workspace, corpus, query, gate.today, waits=waits, is_prompt=is_prompt)
        wanted = corpus.statements() if is_prompt else _searchable(corpus, kind)
        shortlist = Shortlist(gate, kind)
        for among, places in (
            (wanted, k + _SPARE_CANDIDATES),
            # Search again without notes, and among the authoritative, or they get crowded out.
            (wanted & ~corpus.of_kind("note"), k),
            (wanted & corpus.rows["firm"], _AUTHORITATIVE_CANDIDATES),
        ):
            shortlist.take(search.candidates(among, places + _SPARE_ROWS), places)
        read_leanings(shortlist.served, search.model)
        for decision in search.decisions_on(shortlist.served, wanted & corpus.rows["firm"]):
            shortlist.admit(decision)
        if rerank:
            embedder = workspace.vectors.embedder
            search.notices += _rerank(corpus.catalog, embedder, query, shortlist.served)
        ranked = rank(shortlist.served)
        withheld = _withheld(shortlist, ranked, k)
        shown = Packer(shortlist).pack(ranked, k)
        relevant = int(np.count_nonzero(search.relevance.in_running & wanted))
    warnings = Warnings(workspace.checkout if corpus is workspace.corpus else None, gate)
    return Recall(
        results=tuple(_match(candidate, warnings) for candidate in shown),
        withheld=withheld,
        omitted=len(shortlist.served) - len(shown) + relevant - len(shortlist.matches_seen),
        notices=(*search.notices, *workspace.notices()),
    )


def best_match(workspace: Workspace, query: str, today: date) -> Entry | None:
    """The memory that a question is most about, served or not."""
    corpus = workspace.corpus
    with corpus.catalog.steady():
        search = Search(workspace, corpus, query, today)
        memories = corpus.rows["present"] & ~corpus.of_kind("reference", "friction")
        groups = [search.candidates(among) for among in (memories, memories & corpus.rows["firm"])]
        found = {
            candidate.entry.id: candidate
            for group in groups
            for candidate in islice(group, _SPARE_CANDIDATES)
        }
        candidates = list(found.values())
        read_leanings(candidates, search.model)
        return next((candidate.entry for candidate in rank(candidates)), None)


def answer(
    request: Request,
    query: str,
    *,
    k: int,
    kind: str | None,
    as_of: datetime | date | str | None,
    rerank: bool,
) -> Recall:
    """The search that a caller asks for, with its receipt."""
    workspace, query = request.workspace, parse_query(query)
    if k < 1:
        raise InvalidInput("k must be 1 or more")
    languages.note_prompt(workspace, query, request.ledger.receipts.latest_queries)
    if as_of is None:
        workspace.catch_up_reference()
        corpus, gate = workspace.corpus, Gate.of(request)
    else:
        moment = parse_time(as_of, end_of_day=True)
        corpus = workspace.corpus_at(moment)
        gate = Gate.shared(corpus.catalog, moment.date())
    wanted = kind if kind == "reference" else parse_field("kind", kind)
    found = recall(workspace, corpus, query, k=k, kind=wanted, gate=gate, rerank=rerank)
    ids = [match.id for match in found.results]
    receipt = leave_receipt(request, query, ids, ids if as_of is None else ())
    return replace(found, receipt=receipt, notices=found.notices + languages.announcement(request))
