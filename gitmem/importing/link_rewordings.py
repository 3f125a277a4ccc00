"""Compare imported memories with stored ones and with each other, and link the rewordings.

No statement is merged into another. A large import is only compared with memories that have failed,
and `remember.compare` does the rest later.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gitmem.index.language import is_foreign
from gitmem.index.models.embedder import ModelUnavailable, Vectors
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records.record import STANDING, Entry, Record
from gitmem.remember import neighbours
from gitmem.remember.compare import AT_ONCE, LEAST_COSINE, may_compare, worth_recording
from gitmem.remember.neighbours import Judged

_CANDIDATES = 3
_NOT_COMPARED = ("note", "friction")


def _vectors(workspace: Workspace, texts: Sequence[str]) -> Vectors | None:
    try:
        return workspace.vectors.of(texts, workspace.progress)
    except ModelUnavailable:
        return None


class _Pool:
    """The stored entries followed by the imported records, with their vectors."""

    def __init__(
        self, workspace: Workspace, stored: Sequence[Entry], new: Sequence[Record]
    ) -> None:
        self._workspace = workspace
        self._stored = len(stored)
        self.entries = [*stored, *(Entry(record, "project", "") for record in new)]
        self._failed = np.array([entry.record.has_failed for entry in self.entries])
        self._vectors = _vectors(workspace, [entry.text for entry in self.entries])

    def judged(self, at: int, *, failed_only: bool) -> list[Judged]:
        """Compare the new record at index `at` with the entries that come before it."""
        row = self._stored + at
        record = self.entries[row].record
        embed = self._workspace.embedding_for(record.text)
        rows = np.flatnonzero(self._failed[:row]) if failed_only or not embed else np.arange(row)
        if embed and self._vectors is not None:
            cosines = self._workspace.vectors.embedder.calibrated(
                self._vectors[rows] @ self._vectors[row]
            )
            rows = rows[np.argsort(-cosines)][: int((cosines >= LEAST_COSINE).sum())]
        near = [
            self.entries[other] for other in rows if may_compare(record, self.entries[other].record)
        ]
        nearest = {
            e.id: e for e in (*near[:_CANDIDATES], *(e for e in near if e.record.has_failed))
        }
        # Ignore `supersedes`, so that an edit which only rewords a failed memory is still linked to
        # it.
        return neighbours.judge(
            self._workspace, replace(record, supersedes=()), list(nearest.values())
        )


def compared_in_full(
    workspace: Workspace, records: Sequence[Record], restored: Collection[str]
) -> list[Record]:
    """The records that `link_batch` compares with everything, so that they need no second pass."""
    new = _statements(records)
    if not 0 < len(new) <= AT_ONCE or any(is_foreign(record.text) for record in new):
        return []
    workspace.choose_models()
    if workspace.wants_multilingual:  # it has only the main model's vectors
        return []
    return [record for record in new if record.id not in restored]


def _statements(records: Sequence[Record]) -> list[Record]:
    return [r for r in records if r.status in STANDING and r.kind not in _NOT_COMPARED]


def link_batch(
    request: Request, records: Sequence[Record], restored: Collection[str]
) -> list[Record]:
    """The records that gain links, and the frictions that they open.

    `restored` has the ids of records from an export. They keep their links, and gain new ones only
    if they repeat a failed memory.
    """
    new = _statements(records)
    if not new:
        return []
    ended = {id for record in records for id in record.supersedes}
    is_large = len(new) > AT_ONCE
    stored = [
        entry
        for entry in request.catalog.entries()
        if entry.record.kind not in _NOT_COMPARED
        and (
            entry.record.has_failed
            or (entry.record.status in STANDING and entry.id not in ended and not is_large)
        )
    ]
    if is_large and not stored:
        return []
    pool = _Pool(request.workspace, stored, new)
    changed = []
    for at, record in enumerate(new):
        judged = pool.judged(at, failed_only=is_large or record.id in restored)
        if counted := worth_recording(record, judged):
            after, *opened = neighbours.linked(request, record, counted)
            changed += [
                replace(after, similar=tuple(dict.fromkeys((*record.similar, *after.similar)))),
                *opened,
            ]
        request.workspace.progress("Comparing", at + 1, len(new))
    return changed
