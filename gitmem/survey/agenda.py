"""All that waits for a person, with what each verdict would change."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from gitmem.audit.events import revisions
from gitmem.errors import Refused
from gitmem.model import ticket
from gitmem.model.audit import Act
from gitmem.model.codec import field_changes
from gitmem.model.fields import with_text
from gitmem.model.record import STANDING, Record
from gitmem.model.text import one_line
from gitmem.survey.viewing import Viewed, content, digest, require_seal, viewed
from gitmem.team import review
from gitmem.team.review import Proposal
from gitmem.workspace import Workspace

# The agenda is drawn again after every verdict, and an import can leave hundreds of frictions.
_MOST_OF_EACH = 20


@dataclass(frozen=True)
class MemoryChange:
    """`before` is the memory as it is now, if there is one. `fields` has the old and new value of
    each field that would change, but for the text."""

    before: Record | None
    after: Record
    fields: Mapping[str, tuple[object, object]]
    is_editable: bool


@dataclass(frozen=True)
class FileChange:
    """A file that is no memory, such as the policy."""

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Pending:
    """A proposal as approving it now would turn out. `obstacle` says why that cannot be done."""

    proposal: Proposal
    changes: tuple[MemoryChange, ...]
    files: tuple[FileChange, ...]
    obstacle: str | None
    seal: str


@dataclass(frozen=True)
class Dispute:
    """An open friction, and the one or two memories that it is about."""

    friction: Viewed
    sides: tuple[Viewed, ...]


@dataclass(frozen=True)
class Agenda:
    """The oldest of each. `more` counts those that come up once these are settled."""

    proposals: tuple[Pending, ...]
    frictions: tuple[Dispute, ...]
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


def _described(workspace: Workspace, proposal: Proposal, act: Act, obstacle: str | None) -> Pending:
    store = workspace.stores[proposal.store]
    changes = tuple(_change(workspace, proposal, record) for record in act.records)
    files = tuple(
        FileChange(
            path,
            (store.read(store.tip() or "", path) or b"").decode(errors="replace"),
            (data or b"").decode(errors="replace"),
        )
        for path, data in act.files.items()
        if not ticket.is_ticket_path(path)
    )
    memories = [(change.before and content(change.before), change.after.id) for change in changes]
    seal = digest(proposal.commit, memories, [vars(file) for file in files])
    return Pending(proposal, changes, files, obstacle, seal)


def pending(workspace: Workspace, proposal: Proposal) -> Pending:
    try:
        return _described(workspace, proposal, review.approval(workspace, proposal, ""), None)
    except Refused as refusal:
        store = workspace.stores[proposal.store]
        proposed = revisions(store, review.as_one_commit(store, proposal.commit))
        act = Act("approve", tuple(revision.after for revision in proposed if revision.after))
        return _described(workspace, proposal, act, str(refusal))


def agenda(workspace: Workspace, today: date) -> Agenda:
    catalog = workspace.catalog
    frictions = catalog.entries(kind="friction", status="open")
    disputes = []
    for friction in viewed(catalog, frictions[:_MOST_OF_EACH], today):
        sides = list(filter(None, map(catalog.get, friction.record.about)))
        disputes.append(Dispute(friction, tuple(viewed(catalog, sides, today))))
    proposals = review.proposals(workspace)
    shown = tuple(pending(workspace, proposal) for proposal in proposals[:_MOST_OF_EACH])
    more = len(proposals) + len(frictions) - len(shown) - len(disputes)
    return Agenda(shown, tuple(disputes), more)


def as_seen(
    workspace: Workspace, seal: str, texts: Mapping[str, str], proposal: Proposal, act: Act
) -> Act:
    """The approval with the person's own wording, provided that it is still what they saw."""
    current = _described(workspace, proposal, act, None)
    require_seal(proposal.name, seal, current.seal)
    editable = {change.after.id for change in current.changes if change.is_editable}
    if strays := sorted(texts.keys() - editable):
        raise Refused(f"{proposal.name} has no text of {one_line(strays[0])!r} to edit")
    records = tuple(with_text(r, texts[r.id]) if r.id in texts else r for r in act.records)
    if records == act.records:
        return act
    return replace(act, records=records, reason=f"{act.reason}\n\nReworded on approval.")
