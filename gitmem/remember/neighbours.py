"""Compare a text with stored memories, link its rewordings, and open frictions for conflicts."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from gitmem.index import meaning
from gitmem.index.corpus import Mask, Scores
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import Gate, are_apart, failed_member, group_of, scopes_differ
from gitmem.recall.rank import precedence
from gitmem.recall.relevance import score_keywords
from gitmem.records import measurements
from gitmem.records.lifecycle import describes_failure, failure_note
from gitmem.records.record import Entry, Record
from gitmem.remember import frictions, sameness
from gitmem.remember.sameness import Verdict

_CANDIDATES = 10
# Failed and authoritative memories get extra places, since missing one of those costs the most.
_RESERVED_PLACES = 3
_LEAST_COSINE = 0.35
# Of some 3,000 labelled rewordings and conflicts, hidden among other memories, these lose none.
_ABOVE_THE_CROWD, _ALWAYS_JUDGED = 0.1, 0.7
_LEAST_COVERAGE = 0.3
_ORDER = ("same", "conflict", "similar", "related", "unrelated")
_RELATED_SHOWN = 3

_MOST_LINKS = 3
# Each friction costs a person's attention.
_MOST_FRICTIONS = 3


@dataclass(frozen=True)
class Neighbour(Entry):
    """A stored memory that a text repeats, contradicts or is near to. `reason` says how."""

    relation: Literal["duplicate", "conflict", "related"]
    similarity: float
    reason: str
    compared: bool = True

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "text": self.text,
            "relation": self.relation,
            "reason": self.reason,
            "similarity": self.similarity,
            "status": self.record.status,
            "compared": self.compared,
        }


@dataclass(frozen=True)
class Judged:
    """A stored memory, and the judge's verdict on how a text relates to it."""

    entry: Entry
    verdict: Verdict

    @property
    def is_duplicate(self) -> bool:
        return self.verdict.relation in ("same", "similar")

    @property
    def is_conflict(self) -> bool:
        return self.verdict.relation == "conflict"


def warm_up(workspace: Workspace, text: str) -> None:
    """Load the models and embed the texts, which is slow, before the writers' lock is taken."""
    if embed := workspace.embedding_for(text):
        embed([text])
    with workspace.catalog.steady():
        workspace.corpus.refresh()
        for cache, _ in _parts(workspace, text):
            cache.of([text])
            workspace.corpus.embed_more(cache, workspace.progress)


def _parts(workspace: Workspace, text: str) -> list[meaning.Part]:
    found = meaning.parts(workspace, workspace.corpus, text)
    return [part for part in found if part.cache.is_second or workspace.embedding_for(text)]


def _closeness(workspace: Workspace, text: str, least_cosine: float) -> Scores:
    """Score every document. A score of zero or more means that it is near enough to be judged."""
    corpus = workspace.corpus
    closeness, unread = np.zeros(len(corpus), np.float32), corpus.statements()
    for cache, rows in _parts(workspace, text):
        with suppress(ModelUnavailable):  # a hook cannot wait for many vectors
            corpus.embed_more(cache, workspace.progress)
            cosines = cache.embedder.calibrated(corpus.cosines(cache.of([text])[0], by=cache))
            # The multilingual model puts many true pairs lower than the English one would.
            least = min(least_cosine, _LEAST_COSINE) if cache.is_second else least_cosine
            closeness, unread = np.where(rows, cosines - least, closeness), unread & ~rows
    if unread.any():
        closeness[unread] = score_keywords(corpus, text).coverage[unread] - _LEAST_COVERAGE
    return closeness


def _closest(closeness: Scores, among: Mask, count: int) -> list[int]:
    rows = np.flatnonzero(among)
    if len(rows) > count:
        rows = rows[closeness[rows] >= np.partition(closeness[rows], -count)[-count]]
    return list(rows[np.argsort(-closeness[rows], kind="stable")][:count])


def near(
    workspace: Workspace,
    record: Record,
    *,
    least_cosine: float = _LEAST_COSINE,
    most: int = _CANDIDATES,
    without_crowd: bool = False,
) -> list[Entry]:
    """Return the memories that the judge should look at, the nearest first.

    `without_crowd` leaves out those that are hardly nearer than the last of `most` look-alikes.
    """
    corpus, catalog = workspace.corpus, workspace.catalog
    with catalog.steady():
        corpus.refresh()
        if not (statements := corpus.statements()).any():
            return []
        closeness = _closeness(workspace, record.text, least_cosine)
        close = statements & (closeness >= 0)
        rows = _closest(closeness, close, most)
        if without_crowd and len(crowd := _closest(closeness, statements, most)) == most:
            least = min(closeness[crowd[-1]] + _ABOVE_THE_CROWD, _ALWAYS_JUDGED - least_cosine)
            is_kept = (closeness >= least) | corpus.rows["failed"] | corpus.rows["firm"]
            rows = [row for row in rows if is_kept[row]]
        for flag in ("failed", "firm"):
            rows += _closest(closeness, close & corpus.rows[flag], _RESERVED_PLACES)
        found = corpus.entries(np.array(list(dict.fromkeys(rows)), np.intp))
        found += catalog.with_text(record.text)
        found += catalog.linking_to(measurements.subject_of(record), "measures")
    return list({entry.id: entry for entry in found}.values())


def adjusted_by_fields(record: Record, other: Record, verdict: Verdict) -> Verdict:
    """Correct the verdict on two texts by what their records' fields say."""
    if scopes_differ(record, other) and verdict.relation != "unrelated":
        return Verdict("related", verdict.similarity, "for other files or moments")
    if verdict.relation == "similar" and other.has_failed and describes_failure(record, other):
        return Verdict("related", verdict.similarity, "it reports the failure")
    if by_fields := measurements.relation(record, other):
        # An equal figure in other words may still add something, so it is kept.
        relation = "similar" if by_fields[0] == "same" != verdict.relation else by_fields[0]
        return Verdict(relation, verdict.similarity, by_fields[1])
    return verdict


def _below_its_headings(record: Record) -> str:
    """An imported statement's own words, unless a lead-in stands right above them."""
    start = record.own_from or 0
    return record.text[start:] if record.text[:start].endswith(" ") else record.text


def _adjusted_for_headings(record: Record, other: Record, verdict: Verdict) -> Verdict:
    """An imported statement's headings can hide a plain conflict. They may also reverse its
    meaning, so no rewording is looked for without them."""
    if verdict.relation not in ("related", "unrelated") or not (record.own_from or other.own_from):
        return verdict
    if record.own_from and other.own_from:
        if record.thread == other.thread:
            return verdict
        one, another = record.gist, other.gist
    else:
        one, another = _below_its_headings(record), _below_its_headings(other)
    [bare] = sameness.compare(one, [another], None)
    return replace(bare, similarity=verdict.similarity) if bare.relation == "conflict" else verdict


def _with_cosines(
    workspace: Workspace, text: str, others: Sequence[str], verdicts: list[Verdict]
) -> list[Verdict]:
    """Only the multilingual model can say how near the texts are that the judge could not read."""
    unread = [at for at, verdict in enumerate(verdicts) if not verdict.is_compared]
    if unread and (cache := workspace.multilingual()):
        with suppress(ModelUnavailable):
            vectors = cache.of([text, *(others[at] for at in unread)])
            cosines = cache.embedder.calibrated(vectors[1:] @ vectors[0]).clip(0, 1)
            found = dict(zip(unread, cosines.tolist(), strict=True))
            return [
                replace(v, similarity=found.get(at, v.similarity)) for at, v in enumerate(verdicts)
            ]
    return verdicts


def judge(workspace: Workspace, record: Record, others: Sequence[Entry]) -> list[Judged]:
    """Judge the record against each of the others, and sort by `_ORDER`.

    Superseded and retired memories are left out, unless they failed.
    """
    live = [
        entry
        for entry in others
        if entry.id != record.id
        and entry.record.kind != "prediction"
        and not are_apart(record, entry.record)
        and (entry.record.has_failed or entry.record.status not in ("superseded", "retired"))
    ]
    if not live:
        return []
    texts = [entry.text for entry in live]
    verdicts = sameness.compare(record.text, texts, *workspace.judging_models(record.text))
    verdicts = _with_cosines(workspace, record.text, texts, verdicts)
    judged = [
        Judged(e, adjusted_by_fields(record, e.record, _adjusted_for_headings(record, e.record, v)))
        for e, v in zip(live, verdicts, strict=True)
    ]
    return sorted(judged, key=lambda j: (_ORDER.index(j.verdict.relation), -j.verdict.similarity))


def find(workspace: Workspace, record: Record) -> list[Judged]:
    """Find and judge the record's neighbours."""
    if record.kind in ("note", "friction", "prediction"):
        return []
    return judge(workspace, record, near(workspace, record))


def uncompared(judged: Iterable[Judged]) -> list[Judged]:
    """The nearest few of those that the judge could not read."""
    unread = [j for j in judged if not j.verdict.is_compared]
    return sorted(unread, key=lambda j: -j.verdict.similarity)[:_RELATED_SHOWN]


def for_writer(judged: Sequence[Judged]) -> tuple[Neighbour, ...]:
    """Choose the neighbours to report: all duplicates and conflicts, and a few related ones."""
    related = [j for j in judged if j.verdict.relation == "related" and j.verdict.is_compared]
    related = [*related[:_RELATED_SHOWN], *uncompared(judged)]
    return tuple(
        Neighbour(
            **vars(j.entry),
            relation="duplicate" if j.is_duplicate else "conflict" if j.is_conflict else "related",
            similarity=round(j.verdict.similarity, 3),
            reason=j.verdict.reason,
            compared=j.verdict.is_compared,
        )
        for j in judged
        if j.is_duplicate or j.is_conflict or j in related
    )


def _ids(entries: Sequence[Entry]) -> set[str]:
    return {entry.id for entry in entries}


def failure_repeated(workspace: Workspace, judged: Sequence[Judged]) -> Record | None:
    """Return the failed memory that the text repeats, if there is one."""
    groups = (group_of(workspace.catalog, j.entry) for j in judged if j.is_duplicate)
    return next((r for r in map(failed_member, groups) if r and not r.followed_from), None)


def failure_warning(failed: Record) -> str:
    return f"this repeats {failed.id}, which {failure_note(failed)}"


def in_dispute(workspace: Workspace, one: Collection[str], other: Collection[str]) -> bool:
    """Whether there is already a friction between the two groups, either open or dismissed."""
    known = (f.record for id in one for f in workspace.catalog.linking_to(id, "about"))
    return any(set(friction.about) & set(other) - set(one) for friction in known)


def linked(request: Request, record: Record, judged: Sequence[Judged]) -> list[Record]:
    """Return the record with links to its rewordings, followed by the frictions that it opens."""
    catalog, gate = request.catalog, Gate.of(request)
    groups = {
        j.entry.id: group_of(catalog, j.entry) for j in judged if j.is_duplicate or j.is_conflict
    }
    rivals = [j for j in judged if j.is_conflict]
    # Do not link to a group if any member is contradicted, unless the link is to a failed memory.
    opposed = {id for j in rivals for id in _ids(groups[j.entry.id])}
    stored, own = catalog.get(record.id), {record.id}
    links: list[str] = []
    duplicates = [j.entry for j in judged if j.is_duplicate]
    for entry in sorted(duplicates, key=lambda e: not failed_member(groups[e.id])):
        members = _ids(groups[entry.id])
        clashes = entry.id in opposed or in_dispute(request.workspace, own, members)
        if len(links) < _MOST_LINKS and (entry.record.has_failed or not clashes):
            links.append(entry.id)
            own |= members
    ours = [*(group_of(catalog, stored) if stored else [Entry(record, "project", "")])]
    ours += [member for id in links for member in groups[id]]
    opened: list[Record] = []
    if not any(failed_member(groups[id]) for id in links):
        for rival in sorted(rivals, key=lambda j: precedence(j.entry.record), reverse=True):
            group = groups[rival.entry.id]
            withheld = gate.why_withheld_given(rival.entry.record, failed_member(group))
            is_new = not in_dispute(request.workspace, own, _ids(group)) and not any(
                _ids(group).intersection(f.about) for f in opened
            )
            id = frictions.conflict_id(group, ours)
            if is_new and not (withheld or catalog.get(id)) and len(opened) < _MOST_FRICTIONS:
                sides = rival.entry.record, record
                opened.append(frictions.for_conflict(request, id, *sides, rival.verdict.reason))
    return [replace(record, similar=tuple(links)), *opened]


def unlinked(workspace: Workspace, record: Record, ids: Collection[str]) -> list[Record]:
    """Remove the links and close the frictions between the record and `ids`.

    Return the changed records, with this one first.
    """
    own = replace(record, similar=tuple(id for id in record.similar if id not in ids))
    others = [
        replace(entry.record, similar=tuple(id for id in entry.record.similar if id != record.id))
        for entry in workspace.catalog.linking_to(record.id, "similar")
        if entry.id in ids
    ]
    disputes = (entry.record for entry in frictions.open_about(workspace, record.id))
    return [own, *others, *(frictions.closed(f) for f in disputes if set(f.about) & set(ids))]


def attached_to(workspace: Workspace, record: Record) -> set[str]:
    """Return the ids that the record is linked to, or shares an open friction with."""
    incoming = _ids(workspace.catalog.linking_to(record.id, "similar"))
    sides = {
        id for entry in frictions.open_about(workspace, record.id) for id in entry.record.about
    }
    return {*record.similar, *incoming, *sides} - {record.id}
