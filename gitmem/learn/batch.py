"""Sameness for an import. No statement is merged away; rewordings are linked."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gitmem.caller import Caller
from gitmem.index import entailment
from gitmem.index.embedder import ModelUnavailable, Vectors
from gitmem.learn import linking, neighbours
from gitmem.learn.neighbours import Judged
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING, Record
from gitmem.workspace import Workspace

# A larger import is compared with failed memories only, or it would hold the lock for minutes.
_MOST_COMPARED = 2000
# Past this, the entailment model only checks the links that the rules find, up to a ration.
_MOST_READ_IN_FULL = 200
_RATION = 300
_CANDIDATES = 3
_LEAST_COSINE = 0.55
_NOT_COMPARED = ("note", "friction")


def _vectors(workspace: Workspace, texts: Sequence[str]) -> Vectors | None:
    try:
        return workspace.vectors.of(texts, workspace.progress)
    except ModelUnavailable:
        return None


def _may_compare(record: Record, other: Record) -> bool:
    """Whoever wrote a file meant its lines to be different things."""
    return other.has_failed or not record.thread or record.thread != other.thread


class _Pool:
    """What is stored, followed by the import's own records."""

    def __init__(
        self, workspace: Workspace, stored: Sequence[Entry], new: Sequence[Record]
    ) -> None:
        self._workspace = workspace
        self._stored = len(stored)
        self.entries = [*stored, *(Entry(record, "project", "") for record in new)]
        self._ration = entailment.rationed(_RATION) if len(new) > _MOST_READ_IN_FULL else None
        self._failed = np.array([entry.record.has_failed for entry in self.entries])
        self._vectors = _vectors(workspace, [entry.text for entry in self.entries])

    def judged(self, at: int, *, failed_only: bool) -> list[Judged]:
        """How the new record at `at` stands to those before it."""
        row = self._stored + at
        record = self.entries[row].record
        embed = self._workspace.embedding_for(record.text)
        rows = np.flatnonzero(self._failed[:row]) if failed_only or not embed else np.arange(row)
        if embed and self._vectors is not None:
            cosines = self._workspace.vectors.embedder.calibrated(
                self._vectors[rows] @ self._vectors[row]
            )
            rows = rows[np.argsort(-cosines)][: int((cosines >= _LEAST_COSINE).sum())]
        near = [
            self.entries[other]
            for other in rows
            if _may_compare(record, self.entries[other].record)
        ]
        nearest = {
            e.id: e for e in (*near[:_CANDIDATES], *(e for e in near if e.record.has_failed))
        }
        ration = None if any(e.record.has_failed for e in nearest.values()) else self._ration
        # An edited line that only rewords a failed one is still that failure.
        return neighbours.judge(
            self._workspace, replace(record, supersedes=()), list(nearest.values()), ration=ration
        )


def link_batch(
    workspace: Workspace, caller: Caller, records: Sequence[Record], restored: Collection[str]
) -> list[Record]:
    """The records that gain links, and the frictions that they open with what was stored before.

    `restored` came from an export. They keep the links they have, unless they repeat a failure.
    """
    new = [r for r in records if r.status in STANDING and r.kind not in _NOT_COMPARED]
    ended = {id for record in records for id in record.supersedes}
    is_large = len(new) > _MOST_COMPARED
    stored = [
        entry
        for entry in (workspace.catalog.entries() if new else ())
        if entry.record.kind not in _NOT_COMPARED
        and (
            entry.record.has_failed
            or (entry.record.status in STANDING and entry.id not in ended and not is_large)
        )
    ]
    if not new or (is_large and not stored):
        return []
    pool, stored_ids = _Pool(workspace, stored, new), {entry.id for entry in stored}
    changed = []
    for at, record in enumerate(new):
        judged = pool.judged(at, failed_only=is_large or record.id in restored)
        # What nobody has vouched for yet is not worth a person's time as a friction.
        rivals = () if record.extra.get("candidate") else stored_ids
        counted = [j for j in judged if j.is_duplicate or (j.is_conflict and j.entry.id in rivals)]
        if counted:
            after, *opened = linking.linked(workspace, caller, record, counted)
            changed += [
                replace(after, similar=tuple(dict.fromkeys((*record.similar, *after.similar)))),
                *opened,
            ]
        workspace.progress("Comparing", at + 1, len(new))
    return changed
