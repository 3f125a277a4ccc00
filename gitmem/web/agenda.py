"""The review page's data: proposals and frictions that wait, and what approving would change.

Each item has a checksum, which its form sends back. So a person cannot approve or edit something
that changed after they saw it.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from gitmem.index.catalog import Catalog
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import Gate
from gitmem.recall.show import listed
from gitmem.records import proposal_file
from gitmem.records.codec import field_changes
from gitmem.records.errors import Refused
from gitmem.records.fields import with_text
from gitmem.records.plan import Plan
from gitmem.records.record import COUNTS, STANDING, Entry, Record
from gitmem.records.text import one_line
from gitmem.store.revisions import revisions
from gitmem.team import review
from gitmem.team.review import Proposal

# These fields change with ordinary use, and would not alter a person's decision.
_NOT_IN_CHECKSUM = frozenset({*COUNTS, "used", "trust", "similar"})

# The page is rendered again after each decision, and an import can open hundreds of frictions.
_MOST_OF_EACH = 20


@dataclass(frozen=True)
class ShownMemory(Entry):
    """A memory as the page shows it.

    `withheld` says why a recall would not serve it. `explain` has the parts of its score, if a
    search ranked it.
    """

    checksum: str
    withheld: str | None
    warnings: tuple[str, ...] = ()
    explain: Mapping[str, float] = field(default_factory=dict)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def content(record: Record) -> dict[str, object]:
    return {name: value for name, value in record.to_json().items() if name not in _NOT_IN_CHECKSUM}


def checksum_of(catalog: Catalog, record: Record) -> str:
    """A friction's checksum also covers the memories that it is about."""
    sides = (side.record for side in map(catalog.get, record.about) if side)
    return digest(*map(content, (record, *sides)))


def viewed(gate: Gate, entries: Sequence[Entry]) -> list[ShownMemory]:
    return [
        ShownMemory(
            shown.record,
            shown.store,
            shown.path,
            checksum_of(gate.catalog, shown.record),
            shown.withheld,
        )
        for shown in listed(gate, entries)
    ]


def require_checksum(name: str, seen: str, current: str) -> None:
    if seen != current:
        raise Refused(f"{name} has changed since you saw it", "reload the page and check it again")


@dataclass(frozen=True)
class MemoryChange:
    """What a proposal would do to one memory.

    `before` is the memory as it is now, if it exists. `fields` has the old and new value of each
    field that would change, except the text.
    """

    before: Record | None
    after: Record
    fields: Mapping[str, tuple[object, object]]
    is_editable: bool


@dataclass(frozen=True)
class FileChange:
    """A change to a file that is not a memory, such as the policy."""

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class ProposalPreview:
    """What approving a proposal now would do. If it cannot be approved, `obstacle` says why."""

    proposal: Proposal
    changes: tuple[MemoryChange, ...]
    files: tuple[FileChange, ...]
    obstacle: str | None
    checksum: str


@dataclass(frozen=True)
class OpenFriction:
    """An open friction, and the one or two memories that it is about."""

    friction: ShownMemory
    sides: tuple[ShownMemory, ...]


@dataclass(frozen=True)
class Agenda:
    """The oldest proposals and frictions. `more` counts those that are not shown yet."""

    proposals: tuple[ProposalPreview, ...]
    frictions: tuple[OpenFriction, ...]
    more: int


def _change(workspace: Workspace, proposal: Proposal, after: Record) -> MemoryChange:
    entry = workspace.catalog.in_store(proposal.store, after.id)
    before = entry.record if entry else None
    new = {name: (None, value) for name, value in after.fields().items()}
    fields = field_changes(before, after) if before else new
    must_stay_private = proposal.store == "project" and workspace.policy.keeps_private(after)
    is_locked = before and before.text == after.text and must_stay_private
    return MemoryChange(
        before,
        after,
        {name: values for name, values in fields.items() if name != "text"},
        after.status in STANDING and after.kind != "friction" and not is_locked,
    )


def _preview(
    workspace: Workspace, proposal: Proposal, plan: Plan, obstacle: str | None
) -> ProposalPreview:
    store = workspace.stores[proposal.store]
    changes = tuple(_change(workspace, proposal, record) for record in plan.records)
    files = tuple(
        FileChange(
            path,
            (store.read(store.tip() or "", path) or b"").decode(errors="replace"),
            (data or b"").decode(errors="replace"),
        )
        for path, data in plan.files.items()
        if not proposal_file.is_proposal_path(path)
    )
    memories = [(change.before and content(change.before), change.after.id) for change in changes]
    checksum = digest(proposal.commit, memories, [vars(file) for file in files])
    return ProposalPreview(proposal, changes, files, obstacle, checksum)


def pending(workspace: Workspace, proposal: Proposal) -> ProposalPreview:
    try:
        return _preview(workspace, proposal, review.approval(workspace, proposal, ""), None)
    except Refused as refusal:
        store = workspace.stores[proposal.store]
        proposed = revisions(store, review.as_one_commit(store, proposal.commit))
        plan = Plan("approve", tuple(revision.after for revision in proposed if revision.after))
        return _preview(workspace, proposal, plan, str(refusal))


def agenda(workspace: Workspace, today: date) -> Agenda:
    catalog, gate = workspace.catalog, Gate.local(workspace, today)
    frictions = catalog.entries(kind="friction", status="open")
    disputes = []
    for friction in viewed(gate, frictions[:_MOST_OF_EACH]):
        sides = list(filter(None, map(catalog.get, friction.record.about)))
        disputes.append(OpenFriction(friction, tuple(viewed(gate, sides))))
    proposals = review.proposals(workspace)
    shown = tuple(pending(workspace, proposal) for proposal in proposals[:_MOST_OF_EACH])
    more = len(proposals) + len(frictions) - len(shown) - len(disputes)
    return Agenda(shown, tuple(disputes), more)


def as_seen(
    workspace: Workspace, checksum: str, texts: Mapping[str, str], proposal: Proposal, plan: Plan
) -> Plan:
    """Put the person's own wording into the plan. Refuse if the proposal changed since they saw
    it."""
    current = _preview(workspace, proposal, plan, None)
    require_checksum(proposal.name, checksum, current.checksum)
    editable = {change.after.id for change in current.changes if change.is_editable}
    if unknown := sorted(texts.keys() - editable):
        raise Refused(f"{proposal.name} has no text of {one_line(unknown[0])!r} to edit")
    records = tuple(with_text(r, texts[r.id]) if r.id in texts else r for r in plan.records)
    if records == plan.records:
        return plan
    return replace(plan, records=records, reason=f"{plan.reason}\n\nReworded on approval.")
