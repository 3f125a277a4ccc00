"""Report whether acting on a memory went well."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, get_args

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall import gate
from gitmem.recall.gate import group_of
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.following import read_only
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.result import JsonResult
from gitmem.records.rights import is_protected
from gitmem.records.text import one_line
from gitmem.records.violations import Author
from gitmem.remember import drafts, frictions, neighbours, privacy, supersede
from gitmem.remember.commit import check_plan, commit_plan, parse_reason, store_of
from gitmem.remember.remember import conversation_trailer, remember

Outcome = Literal["good", "unhelpful", "bad"]


@dataclass(frozen=True)
class Reported(JsonResult):
    """The result of reporting an outcome.

    The `quarantined` memories are withheld from now on. The `frictions` wait for a person, and so
    does the `correction` if there is a `proposal`. A followed memory is withheld in this clone
    only, and is `suspended_by` a private lesson.
    """

    outcome: Outcome
    ids: tuple[str, ...]
    commit: str | None
    quarantined: tuple[str, ...]
    correction: str | None
    frictions: tuple[str, ...]
    proposal: str | None = None
    suspended_by: str | None = None


def _targets(
    workspace: Workspace, outcome: Outcome, ids: Sequence[str], receipt: str | None
) -> list[Entry]:
    named = {entry.id: entry for entry in map(workspace.catalog.find, ids)}
    if receipt is None:
        if not named:
            raise InvalidInput("no memory was named", "give its id, or the receipt of a read")
        return list(named.values())
    read = workspace.ledger.receipts.get(receipt)
    if stray := [id for id in named if id not in read.shown]:
        raise InvalidInput(f"the receipt {read.id} did not show {stray[0]}")
    shown = [e for e in map(workspace.catalog.get, read.shown) if e and e.store != "reference"]
    if not named and not shown:
        raise InvalidInput(
            f"the receipt {read.id} showed no memory", "if a document is wrong, edit its file"
        )
    if outcome == "bad" and not named and len(read.shown) > 1:
        choices = "; ".join(f"{entry.id} ({one_line(entry.text, 40)})" for entry in shown)
        raise Refused("that read showed several memories", f"give the id of the bad one: {choices}")
    return list(named.values()) or shown


def friction_for_a_person(request: Request, record: Record, why: str) -> list[Record]:
    """A new friction that asks a person to look at the memory, unless one is already open."""
    if any(
        e.record.about == (record.id,) for e in frictions.open_about(request.workspace, record.id)
    ):
        return []
    advice = f"If it is sound, run `gitmem revalidate {record.id}`. If not, supersede or retire it."
    return [frictions.new_friction(request, why, [record], advice)]


def after_failure(request: Request, entry: Entry, reason: str) -> list[Record]:
    """The memory as it is after a bad outcome, followed by any frictions that this opens."""
    record, said = entry.record, one_line(reason, lifecycle.FAILURE_LENGTH)
    may_silence = request.is_person or not is_protected(record)
    after = (lifecycle.bad if may_silence else lifecycle.reported)(record, reason, request.now)
    records = [after]
    # A protected rewording is served even when the rest of its group is not.
    still_served = [after, *(member.record for member in group_of(request.catalog, entry)[1:])]
    for member in still_served:
        if member.status in STANDING and is_protected(member) and not member.followed_from:
            why = f"{request.actor} reported a failure, but this memory is still served: {said}"
            records += friction_for_a_person(request, member, why)
    if after.status == "quarantined" and lifecycle.is_exhausted(after):
        why = f"This memory has failed {lifecycle.MOST_FAILURES} times, most lately: {said}"
        records += friction_for_a_person(request, after, why)
    return records


def _is_private(request: Request, draft: Record) -> bool:
    return request.policy.keeps_private(draft) or bool(privacy.sensitive_content(request, draft))


def _corrected(request: Request, plan: Plan, targets: Sequence[Entry], draft: Record) -> Plan:
    """Add the correction to the plan, unless it needs approval or must stay private."""
    store, after = store_of(targets[0]), {record.id: record for record in plan.records}
    failed = [replace(entry, record=after[entry.id]) for entry in targets]
    records, _ = supersede.replace_memories(request, draft, failed)
    # The correction supersedes the memory, so the frictions about it are no longer needed.
    kept = [r for r in plan.records if not set(r.about) & set(records[0].supersedes)]
    corrected = replace(plan, records=tuple(kept)).including(*records)
    must_wait = any(
        f.needs_person
        for f in check_plan(request.workspace, store, corrected, Author(request.is_person))
    )
    is_private = store == "project" and _is_private(request, draft)
    return plan if must_wait or is_private else corrected


def _plan(
    request: Request,
    outcome: Outcome,
    ids: Sequence[str],
    reason: str,
    draft: Record | None,
) -> Plan:
    targets = [request.catalog.find(id) for id in ids]
    in_full = reason
    if targets[0].store != "private":
        reason = privacy.shareable_reason(request, reason, " ".join(e.text for e in targets))
    if outcome == "good":
        records = [lifecycle.good(entry.record, request.now) for entry in targets]
    elif outcome == "unhelpful":
        records = [lifecycle.unhelpful(entry.record) for entry in targets]
    else:
        records = [r for entry in targets for r in after_failure(request, entry, reason)]
    trailers = {"Outcome": outcome, **conversation_trailer(request, None)}
    title = f"[{outcome}] {targets[0].text}"
    plan = Plan("outcome", tuple(records), reason, title, trailers=trailers, private_reason=in_full)
    return _corrected(request, plan, targets, draft) if draft else plan


def _correct_separately(request: Request, done: Reported, draft: Record, reason: str) -> Reported:
    """Save a correction that needs approval or must stay private, in a commit of its own."""
    is_private = _is_private(request, draft)
    fields = {name: getattr(draft, name) for name in ("kind", "topic")} if is_private else {}
    with suppress(Refused):  # a person has already declined this correction
        apart = remember(
            request,
            draft.text,
            fields,
            supersedes=() if is_private else done.ids,
            why=reason,
        )
        return replace(done, correction=apart.id, proposal=apart.proposal)
    return replace(done, correction=None)


def _set_aside(request: Request, entry: Entry, reason: str, instead: str | None) -> Reported:
    """A followed memory cannot be quarantined here, so a private lesson suspends it."""
    record, origin = entry.record, entry.record.followed_from
    if is_protected(record) and not request.is_person:
        raise read_only(record)
    if instead is not None:
        drafts.new_record(request, instead, {})  # a text that is refused must change nothing
    text = f"The memory {entry.id} from {origin} was wrong for this project: {reason}"
    lesson = drafts.new_record(request, text, {"kind": "lesson", "tier": "strategic"})
    records = (replace(lesson, suspends=(entry.id,), distinct=(entry.id,)),)
    written = commit_plan(request, "private", Plan("remember", records, reason))
    gate.clear_doubts(request.workspace, [entry])
    request.workspace.catch_up()
    correction = remember(request, instead, {"kind": record.kind}, why=reason) if instead else None
    return Reported(
        "bad",
        (entry.id,),
        written.commit,
        (),
        correction.id if correction else None,
        (),
        correction.proposal if correction else None,
        lesson.id,
    )


def _validate(outcome: Outcome, instead: str | None) -> None:
    if outcome not in get_args(Outcome):
        raise InvalidInput(f"{one_line(outcome)!r} is not an outcome", "use good, unhelpful or bad")
    if instead is not None and outcome != "bad":
        raise InvalidInput(
            "only a bad outcome takes a correction", "report it as bad, or leave the correction out"
        )


def report(
    request: Request,
    outcome: Outcome,
    ids: Sequence[str],
    *,
    receipt: str | None = None,
    why: str | None,
    instead: str | None = None,
) -> Reported:
    _validate(outcome, instead)
    request, reason = request.as_one_act(), parse_reason(why, required=outcome == "bad")
    targets = _targets(request.workspace, outcome, ids, receipt)
    if outcome == "bad" and [entry.store for entry in targets] == ["followed"]:
        return _set_aside(request, targets[0], reason, instead)
    # A receipt may have shown followed memories too, and nothing is counted for those.
    if not ids and not (targets := [entry for entry in targets if entry.store != "followed"]):
        return Reported(outcome, (), None, (), None, ())
    draft = None
    if instead is not None:
        draft = drafts.new_record(request, instead, {}, like=targets[0].record)
        draft = drafts.placed(request.workspace, draft, supersede.common_store(None, targets))
        neighbours.warm_up(request.workspace, draft.text)
    commits = []
    for store in dict.fromkeys(map(store_of, targets)):
        in_store = [entry.id for entry in targets if entry.store == store]
        make_plan = functools.partial(_plan, request, outcome, in_store, reason, draft)
        commits.append(commit_plan(request, store, make_plan))
    if outcome != "unhelpful":
        gate.clear_doubts(request.workspace, targets)
    records = {r.id: r for written in commits if written.plan for r in written.plan.records}
    done = Reported(
        outcome=outcome,
        ids=tuple(entry.id for entry in targets),
        commit=commits[0].commit,
        quarantined=tuple(id for id, record in records.items() if record.has_failed),
        correction=draft.id if draft else None,
        frictions=tuple(id for id, r in records.items() if r.about and r.status == "open"),
    )
    return (
        _correct_separately(request, done, draft, reason)
        if draft and draft.id not in records
        else done
    )
