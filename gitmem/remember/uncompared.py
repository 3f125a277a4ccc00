"""Keep track of the near memories that the local judge could not read, for the reader to judge."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitmem.index.ledger.pairs import Pair
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records.dates import format_time
from gitmem.records.record import Record
from gitmem.remember import frictions, neighbours
from gitmem.remember.neighbours import Judged
from gitmem.remember.sameness import Verdict


def key_of(one: Record, other: Record) -> str:
    sides = sorted(f"{side.id} {side.text}" for side in (one, other))
    return hashlib.sha256("\0".join(sides).encode(errors="replace")).hexdigest()[:20]


def note(request: Request, record: Record, judged: Iterable[Judged], *, in_bulk: bool) -> None:
    now = format_time(request.now)
    pairs = [
        Pair(
            key_of(record, j.entry.record),
            record.id,
            j.entry.id,
            now,
            in_bulk,
            j.verdict.similarity,
        )
        for j in neighbours.uncompared(judged)
    ]
    if pairs:
        request.ledger.pairs.add(pairs)


def as_before(
    workspace: Workspace, before: Record, after: Record, judged: Sequence[Judged]
) -> list[Judged]:
    """Keep what a changed memory had with those that the judge cannot read: a link while its text
    is the same, and a friction until somebody settles it."""
    disputes = frictions.open_about(workspace, after.id)
    rivals = {id for friction in disputes for id in friction.record.about}
    attached = neighbours.attached_to(workspace, before) if before.text == after.text else set()

    def kept(one: Judged) -> Judged:
        if one.verdict.is_compared or one.entry.id not in rivals | attached:
            return one
        verdict = Verdict("similar", one.verdict.similarity, "it was found so before")
        is_rival = one.entry.id in rivals
        return Judged(one.entry, replace(verdict, relation="conflict") if is_rival else verdict)

    return list(map(kept, judged))
