"""Compare a text with what is stored. Cosine finds the candidates, and never decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gitmem import sameness
from gitmem.index.corpus import Mask, Scores
from gitmem.model import measurement
from gitmem.model.entry import Entry
from gitmem.model.outcomes import tells_of_trouble
from gitmem.model.record import Record
from gitmem.recall.groups import are_apart, scopes_differ
from gitmem.recall.keywords import score_keywords
from gitmem.sameness import Verdict
from gitmem.workspace import Workspace

_CANDIDATES = 10
# Failed and firm memories get places of their own, since missing one of those costs the most.
_RESERVED = 3
_LEAST_COSINE = 0.35
_LEAST_COVERAGE = 0.3
_ORDER = ("same", "conflict", "similar", "related", "unrelated")
_RELATED_SHOWN = 3


@dataclass(frozen=True)
class Neighbour(Entry):
    """A stored memory that a text repeats, contradicts or is near to. `reason` says how."""

    relation: Literal["duplicate", "conflict", "related"]
    similarity: float
    reason: str

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "text": self.text,
            "relation": self.relation,
            "reason": self.reason,
            "similarity": self.similarity,
            "status": self.record.status,
        }


@dataclass(frozen=True)
class Judged:
    entry: Entry
    verdict: Verdict

    @property
    def is_duplicate(self) -> bool:
        return self.verdict.relation in ("same", "similar")

    @property
    def is_conflict(self) -> bool:
        return self.verdict.relation == "conflict"


def warm_up(workspace: Workspace, text: str) -> None:
    """Do the slow part before the writers' lock is taken."""
    if embed := workspace.embedding_for(text):
        embed([text])
        workspace.embed_everything()


def _closeness(workspace: Workspace, text: str, least_cosine: float) -> Scores:
    """Zero or more for the documents that are near enough to be judged."""
    corpus, embed = workspace.corpus, workspace.embedding_for(text)
    if embed is None:
        return score_keywords(corpus, text).coverage - _LEAST_COVERAGE
    corpus.embed_more(workspace.vectors, workspace.progress)
    cosines = corpus.cosines(embed([text])[0])
    return workspace.vectors.embedder.calibrated(cosines) - least_cosine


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
) -> list[Entry]:
    """The candidates for the judge, the nearest first."""
    corpus, catalog = workspace.corpus, workspace.catalog
    with catalog.steady():
        corpus.refresh()
        if not (statements := corpus.statements()).any():
            return []
        closeness = _closeness(workspace, record.text, least_cosine)
        close = statements & (closeness >= 0)
        rows = _closest(closeness, close, most)
        for flag in ("failed", "firm"):
            rows += _closest(closeness, close & corpus.rows[flag], _RESERVED)
        found = corpus.entries(np.array(list(dict.fromkeys(rows)), np.intp))
        found += catalog.with_text(record.text)
        found += catalog.linking_to(measurement.subject_of(record), "measures")
    return list({entry.id: entry for entry in found}.values())


def _in_context(record: Record, other: Record, verdict: Verdict) -> Verdict:
    """Fields can overrule the texts."""
    if scopes_differ(record, other) and verdict.relation != "unrelated":
        return Verdict("related", verdict.similarity, "for other files or moments")
    if verdict.relation == "similar" and other.has_failed and tells_of_trouble(record, other):
        return Verdict("related", verdict.similarity, "it reports the failure")
    if by_fields := measurement.relation(record, other):
        # An equal figure in other words may still add something, so it is kept.
        relation = "similar" if by_fields[0] == "same" != verdict.relation else by_fields[0]
        return Verdict(relation, verdict.similarity, by_fields[1])
    return verdict


def judge(workspace: Workspace, record: Record, others: Sequence[Entry]) -> list[Judged]:
    """The weightiest relations first. Memories that no longer count for anything are left out."""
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
    judged = [
        Judged(e, _in_context(record, e.record, v)) for e, v in zip(live, verdicts, strict=True)
    ]
    return sorted(judged, key=lambda j: (_ORDER.index(j.verdict.relation), -j.verdict.similarity))


def find(workspace: Workspace, record: Record) -> list[Judged]:
    if record.kind in ("note", "friction", "prediction"):
        return []
    return judge(workspace, record, near(workspace, record))


def for_writer(judged: Sequence[Judged]) -> tuple[Neighbour, ...]:
    """Every duplicate and conflict, and the nearest few of the rest."""
    related = [j for j in judged if j.verdict.relation == "related"][:_RELATED_SHOWN]
    return tuple(
        Neighbour(
            **vars(j.entry),
            relation="duplicate" if j.is_duplicate else "conflict" if j.is_conflict else "related",
            similarity=round(j.verdict.similarity, 3),
            reason=j.verdict.reason,
        )
        for j in judged
        if j.is_duplicate or j.is_conflict or j in related
    )
