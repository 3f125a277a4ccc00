"""The one list of what waits for a person. Each matter is in it once, the most important first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, get_args

from gitmem.index import queries
from gitmem.index.workspace import Workspace
from gitmem.learning import guard_use
from gitmem.recall.private_words import quote_of
from gitmem.recall.why import events_of
from gitmem.records import kinds
from gitmem.records.actor import GITMEM
from gitmem.records.lifecycle import failure_note
from gitmem.records.record import STANDING, Entry
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_moot, is_protected
from gitmem.records.text import one_line
from gitmem.team import pending

# First what misleads or blocks an agent now, and last what can wait.
Kind = Literal[
    "proposal",
    "decision",
    "friction",
    "quarantine",
    "rule",
    "hold",
    "guard",
    "suggestion",
    "prediction",
    "candidate",
]
_ORDER = ("firm friction", *get_args(Kind))
# A new rule applies anyway, and a lapsed hold has ended, so neither waits for ever.
_RECENT = timedelta(days=14)
_LENGTH = 120


@dataclass(frozen=True)
class Item(JsonResult):
    """`id` is a memory's id or a proposal's name, and `ids` are the memories that it is about.
    `state` says why it waits. A friction names the `proposals` that suggest how to settle it."""

    id: str
    kind: Kind
    summary: str
    state: str
    since: datetime
    store: str
    ids: tuple[str, ...]
    proposals: tuple[str, ...] = ()


def _item(kind: Kind, entry: Entry, state: str, since: datetime | None = None) -> Item:
    summary = one_line(entry.text, _LENGTH)
    since = since or entry.record.created
    return Item(entry.id, kind, summary, state, since, entry.store, (entry.id,))


def _of_proposal(proposal: pending.Pending) -> Item:
    whole, is_suggestion = proposal.whole, proposal.whole.actor == GITMEM
    by = f"suggested by the rule {whole.message.trailers.get('Rule')}"
    return Item(
        proposal.name,
        "suggestion" if is_suggestion else "proposal",
        whole.message.subject,
        by if is_suggestion else f"proposed by {whole.actor}",
        whole.time,
        proposal.store.name,
        tuple(revision.id for revision in proposal.revisions),
    )


def _of_frictions(workspace: Workspace) -> Iterator[tuple[Item, bool]]:
    """Each with whether one of its sides binds an agent."""
    catalog = workspace.catalog
    for entry in catalog.frictions():
        sides = {side.id: side.record for side in map(catalog.get, entry.record.about) if side}
        if not is_moot(entry.record, sides.get):
            said = " / ".join(one_line(side.text, _LENGTH // len(sides)) for side in sides.values())
            # The friction's own words quote its sides as they were then.
            state = entry.text.partition("\n")[0]
            state = "two memories conflict" if state.startswith("Two memories conflict") else state
            item = _item("friction", entry, one_line(state, 2 * _LENGTH))
            item = replace(item, summary=said or item.summary, ids=tuple(sides))
            yield item, any(map(is_protected, sides.values()))


def _in_question(workspace: Workspace, now: datetime) -> Iterator[Item]:
    catalog, today = workspace.catalog, now.date()
    for entry in catalog.entries(kind="decision", status="open"):
        if agent := entry.record.reopened_by:
            events = [e for e in events_of(workspace, {entry.id}) if e.op == "reopen"]
            why = f": {one_line(events[-1].reason, 2 * _LENGTH)}" if events else ""
            yield _item("decision", entry, f"reopened by {agent}{why}")
    for entry in catalog.failed():
        if entry.record.status == "quarantined" and not entry.record.is_expired(today):
            yield _item("quarantine", entry, failure_note(entry.record), entry.record.failed)
    for guard in guard_use.mostly_overridden(workspace, now):
        state = f"its guard was overridden {guard.overridden} times in {guard.blocked}"
        yield _item("guard", catalog.find(guard.id), state)
    for id in sorted(workspace.ledger.heard.new_since(now - _RECENT)):
        rule = catalog.get(id)
        is_in_force = rule and rule.record.status in STANDING and not rule.record.is_expired(today)
        if rule and is_in_force and rule.is_own_rule and not rule.record.reviewed:
            quote = rule.record.quote or quote_of(workspace.stores["private"], id) or rule.text
            yield _item("rule", rule, f'kept from your words "{one_line(str(quote))}"')


def _left_open(workspace: Workspace, now: datetime) -> Iterator[Item]:
    catalog, today = workspace.catalog, now.date()
    for entry in catalog.entries(kind="hold"):
        record = entry.record
        is_unanswered = record.status == "active" or record.lapsed
        if is_unanswered and record.is_expired(today) and not record.is_expired(today - _RECENT):
            yield _item("hold", entry, f"lapsed after {record.expires}")
    for entry in catalog.standing("prediction"):
        if kinds.is_overdue(entry.record, today):
            yield _item("prediction", entry, f"due on {kinds.due_of(entry.record)}")
    for entry in queries.candidates(catalog):
        yield _item("candidate", entry, "found in an agent's notes or conversations")


def inbox(workspace: Workspace, now: datetime) -> list[Item]:
    """An agent's proposal stands for the frictions that it would settle, and a friction for the
    suggestions that would settle it. Either stands for the memories that it is about."""
    proposals = list(map(_of_proposal, pending.with_a_cause(workspace)))
    proposed = {id for item in proposals if item.kind == "proposal" for id in item.ids}
    suggested: dict[str, list[str]] = {}
    for item in proposals:
        for id in item.ids if item.kind == "suggestion" else ():
            suggested.setdefault(id, []).append(item.id)
    frictions, firm = [], set()
    for item, is_firm in _of_frictions(workspace):
        if item.id not in proposed:
            frictions.append(replace(item, proposals=tuple(suggested.get(item.id, ()))))
            firm |= {item.id} if is_firm else set()
    folded = {name for item in frictions for name in item.proposals}
    found = [*frictions, *(item for item in proposals if item.id not in folded)]
    covered = {id for item in found for id in item.ids}
    for item in (*_in_question(workspace, now), *_left_open(workspace, now)):
        if item.id not in covered:
            found.append(item)
            covered.add(item.id)

    def place(item: Item) -> tuple[int, datetime, str]:
        return _ORDER.index("firm friction" if item.id in firm else item.kind), item.since, item.id

    return sorted(found, key=place)
