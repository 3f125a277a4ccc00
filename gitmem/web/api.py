"""The API, with the extra queries that only the local page needs.

Browsing does not count as use: nothing here leaves a receipt or counts a hit. For that reason
agents may not call it.
"""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import cast

from gitmem.index.corpus import Corpus
from gitmem.index.request import require_person
from gitmem.memory import Memory, several, up_to_date
from gitmem.recall import why
from gitmem.recall.context import inspect
from gitmem.recall.context.builder import ContextQuery
from gitmem.recall.context.inspect import Placement, Trial
from gitmem.recall.gate import Gate
from gitmem.recall.log import EventFilter
from gitmem.recall.search import parse_query
from gitmem.records.dates import parse_time
from gitmem.records.fields import choice
from gitmem.store.checkout import Checkout
from gitmem.web import listing, trends
from gitmem.web.listing import Events, Filters, Page, SearchResults, Summary
from gitmem.web.shown import ShownMemory, viewed
from gitmem.web.trends import Period, Span

_Moment = datetime | date | str | None
_ALL = Filters()


class PageMemory(Memory):
    _past_corpus: tuple[object, Corpus] | None = None

    def _today_for_person(self) -> date:
        """Today's date. Refuses if an agent is asking."""
        request = self._request()
        require_person(request, "browse the memory")
        return request.today

    def _corpus_of(self, as_of: _Moment) -> tuple[Corpus, Gate]:
        """The corpus at a past date is cached, since each keystroke and each page asks for it
        again."""
        workspace, today = self._workspace, self._today_for_person()
        if as_of is None:
            return workspace.corpus, Gate.local(workspace, today)
        moment = parse_time(as_of, end_of_day=True)
        key = moment, [store.tip() for store in workspace.stores.values()]
        if self._past_corpus is None or self._past_corpus[0] != key:
            self._past_corpus = key, workspace.corpus_at(moment)
        return self._past_corpus[1], Gate.shared(self._past_corpus[1].catalog, moment.date())

    def _checkout_for(self, as_of: _Moment) -> Checkout | None:
        """Today's code says nothing about the past."""
        return self._workspace.checkout if as_of is None else None

    @up_to_date
    def summary(self) -> Summary:
        """The project's name, the number of memories, and how many items wait for review."""
        self._today_for_person()
        return listing.summary(self._request())

    @up_to_date
    def latest(self, wanted: EventFilter, page: int = 1) -> Events:
        """The newest events first. Unlike `log`, it lists only some of a large commit's changes."""
        self._today_for_person()
        return listing.latest(self._workspace, wanted, page)

    @up_to_date
    def browse(
        self,
        filters: Filters = _ALL,
        *,
        containing: str = "",
        as_of: _Moment = None,
        page: int = 1,
        size: int = 25,
    ) -> Page:
        """One page of memories. Each word of `containing` must be in the text or start the id."""
        _, gate = self._corpus_of(as_of)
        return listing.page(gate, self._checkout_for(as_of), filters, containing, page, size)

    @up_to_date
    def search(
        self, query: str, filters: Filters = _ALL, *, as_of: _Moment = None
    ) -> SearchResults | None:
        """What `recall` would serve and what it would withhold. Returns None if the query is an
        id."""
        corpus, gate = self._corpus_of(as_of)
        if listing.names_a_memory(corpus.catalog, query):
            return None
        if as_of is None:
            self._workspace.catch_up_reference()
        return listing.find(self._workspace, corpus, query, filters, gate)

    @up_to_date
    def shown_memory(self, id: str) -> ShownMemory:
        """One memory, whatever its status."""
        gate = Gate.local(self._workspace, self._today_for_person())
        return viewed(gate, [gate.catalog.find(id)], self._workspace.checkout)[0]

    @up_to_date
    def memory_as_of(self, id: str, as_of: _Moment) -> ShownMemory | None:
        """None if it had not been written by then, or its file was gone."""
        _, gate = self._corpus_of(as_of)
        entry = gate.catalog.get(id)
        return viewed(gate, [entry], self._checkout_for(as_of))[0] if entry else None

    @up_to_date
    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        self._today_for_person()
        return {e.id: e.text for e in filter(None, map(self._workspace.catalog.get, ids))}

    @up_to_date
    def trial(
        self,
        *,
        paths: str | Sequence[str] = (),
        when: str | Sequence[str] = (),
        prompt: str | None = None,
        agent: str | None = None,
        about: str | None = None,
    ) -> tuple[Trial, Placement | None]:
        """What a hook would add, and the fate of the memory that `about` names by id or in words.

        A path is from the top of the project, wherever the page was started.
        """
        workspace, today = self._workspace, self._today_for_person()
        top = workspace.checkout.work_tree or Path()
        query = ContextQuery([str(top / path) for path in several(paths)], several(when), prompt)
        id = about and why.identify(workspace, parse_query(about), today)
        also = [workspace.catalog.find(id)] if id else []
        tried = inspect.trial(self._rehearsal(agent), query, also)
        return tried, next((one for one in tried.placements if one.id == id), None)

    @up_to_date
    def trends(self, span: Span = "week") -> Sequence[Period]:
        """The last twelve weeks or months, oldest first."""
        return trends.periods(
            self._workspace, self._today_for_person(), cast(Span, choice(Span)(span))
        )
