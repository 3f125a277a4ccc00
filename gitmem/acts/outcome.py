"""Report what came of acting on a memory."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from gitmem.acts import drafting, repeating, replacing
from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused
from gitmem.learn import frictions, neighbours
from gitmem.model import outcomes
from gitmem.model.audit import Act
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING, Record, StoreName
from gitmem.model.rights import is_protected
from gitmem.model.text import one_line
from gitmem.recall.groups import group_of
from gitmem.workspace import Workspace
from gitmem.write.commit import parse_reason, store_of

Outcome = Literal["good", "unhelpful", "bad"]


@dataclass(frozen=True)
class Reported:
    """`quarantined` are withheld from now on. `frictions` wait for a person."""

    outcome: Outcome
    ids: tuple[str, ...]
    commit: str | None
    quarantined: tuple[str, ...]
    correction: str | None
    frictions: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


def _targets(
    workspace: Workspace, outcome: Outcome, ids: Sequence[str], receipt: str | None
) -> list[Entry]:
    named = {entry.id: entry for entry in map(workspace.catalog.find, ids)}
    if receipt is None:
        if not named:
            raise InvalidInput("name the memory by its id, or give the receipt of a read")
        return list(named.values())
    read = workspace.ledger.receipt(receipt)
    if stray := [id for id in named if id not in read.shown]:
        raise InvalidInput(f"the receipt {read.id} did not show {stray[0]}")
    shown = [e for e in map(workspace.catalog.get, read.shown) if e and e.store != "reference"]
    if not named and not shown:
        raise InvalidInput(f"the receipt {read.id} showed no memory")
    if outcome == "bad" and not named and len(read.shown) > 1:
        choices = "; ".join(f"{entry.id} ({one_line(entry.text, 40)})" for entry in shown)
        raise Refused(
            f"that read showed several memories, so give the id of the bad one: {choices}"
        )
    return list(named.values()) or shown


def escalation(workspace: Workspace, caller: Caller, record: Record, why: str) -> list[Record]:
    """A friction that hands the memory to a person, unless one is open already."""
    if any(e.record.about == (record.id,) for e in frictions.open_about(workspace, record.id)):
        return []
    advice = f"If it is sound, run `gitmem revalidate {record.id}`. If not, supersede or retire it."
    return [frictions.new_friction(caller, why, [record], advice)]


def failing(workspace: Workspace, caller: Caller, entry: Entry, reason: str) -> list[Record]:
    """The memory after a bad outcome, and the frictions that this calls for."""
    record, said = entry.record, one_line(reason, outcomes.FAILURE_LENGTH)
    may_silence = caller.is_person or not is_protected(record)
    after = (outcomes.bad if may_silence else outcomes.reported)(record, reason, caller.now)
    records = [after]
    # A protected rewording is served even when the rest of its group is not.
    still_served = [after, *(member.record for member in group_of(workspace.catalog, entry)[1:])]
    for member in still_served:
        if member.status in STANDING and is_protected(member):
            why = f"{caller.actor} reported a failure, but this memory is still served: {said}"
            records += escalation(workspace, caller, member, why)
    if after.status == "quarantined" and outcomes.is_exhausted(after):
        why = f"This memory has failed {outcomes.MOST_FAILURES} times, most lately: {said}"
        records += escalation(workspace, caller, after, why)
    return records


def _corrected(
    workspace: Workspace, caller: Caller, act: Act, targets: Sequence[Entry], draft: Record
) -> Act:
    after = {record.id: record for record in act.records}
    failed = [replace(entry, record=after[entry.id]) for entry in targets]
    if standing := [entry.record for entry in failed if entry.record.status in STANDING]:
        # The correction cannot displace them, so it stands beside them until a person chooses.
        tier = "strategic" if draft.tier == "constitutional" else draft.tier
        rival = replace(draft, pinned=False, tier=tier)
        disputes = [
            frictions.for_conflict(caller, old, rival, f"the first {outcomes.failure_note(old)}")
            for old in standing
        ]
        rest = [r for r in act.records if r.about not in [(old.id,) for old in standing]]
        return replace(act, records=(*rest, rival, *disputes))
    records, _ = replacing.superseding(workspace, caller, draft, failed)
    # The correction settles the matter, so nothing is left to hand to a person.
    kept = [r for r in act.records if not set(r.about) & set(records[0].supersedes)]
    return replace(act, records=tuple(kept)).including(*records)


def _plan(
    workspace: Workspace,
    caller: Caller,
    outcome: Outcome,
    ids: Sequence[str],
    reason: str,
    draft: Record | None,
) -> Act:
    targets = [workspace.catalog.find(id) for id in ids]
    if outcome == "good":
        records = [outcomes.good(entry.record, caller.now) for entry in targets]
    elif outcome == "unhelpful":
        records = [outcomes.unhelpful(entry.record) for entry in targets]
    else:
        records = [
            record for entry in targets for record in failing(workspace, caller, entry, reason)
        ]
    trailers = {"Outcome": outcome, **repeating.conversation_trailer(caller, None)}
    act = Act("outcome", tuple(records), reason, f"{outcome}: {targets[0].text}", trailers=trailers)
    return _corrected(workspace, caller, act, targets, draft) if draft else act


def report(
    workspace: Workspace,
    caller: Caller,
    outcome: Outcome,
    ids: Sequence[str],
    *,
    receipt: str | None,
    why: str | None,
    instead: str | None,
) -> Reported:
    if outcome not in get_args(Outcome):
        raise InvalidInput(f"{one_line(outcome)!r} is not an outcome; use good, unhelpful or bad")
    if instead is not None and outcome != "bad":
        raise InvalidInput("only a bad outcome takes a correction")
    reason = parse_reason(why, required=outcome == "bad")
    targets = _targets(workspace, outcome, ids, receipt)
    by_store: dict[StoreName, list[str]] = {}
    for entry in targets:
        by_store.setdefault(store_of(entry), []).append(entry.id)
    draft = None
    if instead is not None:
        draft = drafting.new_record(workspace, caller, instead, {}, like=targets[0].record)
        draft = drafting.placed(workspace, draft, replacing.common_store(None, targets))
        neighbours.warm_up(workspace, draft.text)
    records: list[Record] = []
    commits = []
    for store, in_store in by_store.items():
        plan = functools.partial(_plan, workspace, caller, outcome, in_store, reason, draft)
        written = frictions.commit_settling(workspace, caller, store, plan)
        records += written.act.records if written.act else ()
        commits.append(written.commit)
    return Reported(
        outcome=outcome,
        ids=tuple(entry.id for entry in targets),
        commit=commits[0],
        quarantined=tuple(record.id for record in records if record.has_failed),
        correction=draft.id if draft else None,
        frictions=tuple(r.id for r in records if r.kind == "friction" and r.status == "open"),
    )
