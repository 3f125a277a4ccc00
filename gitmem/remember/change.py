"""Change one memory: its state, its text or its fields."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gitmem.index.ledger import activity
from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.context import guards
from gitmem.records import kinds, lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_text, with_fields, with_text
from gitmem.records.guard import has_guard, without_guard
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record
from gitmem.remember import dictation, neighbours, soft_guards, uncompared
from gitmem.remember.commit import commit_plan, parse_reason, store_of
from gitmem.remember.drafts import checked_fields, with_tier_named
from gitmem.remember.results import Change

_PAST_TENSE = {
    "decide": "decided",
    "edit": "edited",
    "pin": "pinned",
    "reopen": "reopened",
    "retire": "retired",
    "unpin": "unpinned",
}
_COUNTS_AS_REVIEW = ("decide", "edit", "pin")


def relinked(request: Request, before: Record, after: Record) -> list[Record]:
    """Update links and frictions if the memory now says something else, or has come back."""
    says = [
        (r.text, r.kind, r.paths, r.when, r.details, r.status in STANDING) for r in (before, after)
    ]
    if says[0] == says[1] or after.status not in STANDING or after.kind == "friction":
        return [after]
    judged = neighbours.find(request.workspace, after)
    judged = uncompared.as_before(request.workspace, before, after, judged)
    still = {j.entry.id for j in judged if j.is_duplicate or j.is_conflict}
    rivals = {j.entry.id for j in judged if j.is_conflict}
    incoming = {entry.id for entry in request.catalog.linking_to(after.id, "similar")}
    gone = (neighbours.attached_to(request.workspace, after) - still) | (incoming & rivals)
    after, *others = neighbours.unlinked(request.workspace, after, gone)
    return [*neighbours.linked(request, after, judged), *others]


def change(
    request: Request,
    op: str,
    id: str,
    step: Callable[[Record], Record],
    why: str | None,
) -> Change:
    """Apply `step` to one memory, and commit or propose the result."""
    # An edit needs no reason, because its diff shows what changed. A change of state needs one.
    reason = parse_reason(why, required=op != "edit")
    entry = request.catalog.find(id)

    def make_plan() -> Plan | None:
        before = request.catalog.find(entry.id).record
        after = step(before)
        if after == before:
            return None
        if op in _COUNTS_AS_REVIEW:
            after = lifecycle.seen_by(after, request.actor)
        return Plan(op, tuple(relinked(request, before, after)), reason)

    return Change.of(entry.id, _PAST_TENSE[op], commit_plan(request, store_of(entry), make_plan))


def _refuse_if_private(workspace: Workspace, before: Record, after: Record) -> None:
    """Refuse an edit that would share more of what the policy keeps private.

    A shared memory that the policy already covers may still change, except for its text.
    """
    is_private = workspace.policy.keeps_private
    would_share_more = after.text != before.text or not is_private(before)
    if (
        is_private(after)
        and would_share_more
        and workspace.catalog.find(before.id).store == "project"
    ):
        raise Refused(
            f"the policy keeps such a memory private, and {before.id} is shared",
            "remember it on its own, and a person can publish it",
        )


def rule_on(request: Request, op: str, id: str, why: str | None, quote: str | None) -> Change:
    """Decide, reopen or retire a memory. A quote that checks out makes it the user's own change."""
    entry = request.catalog.find(id)
    record = entry.record
    if op == "retire" and entry.is_own_rule and record.status in STANDING:
        why = why or ("The user dropped it." if request.is_person or quote else None)
    if op == "decide":
        check = dictation.check_states(request.workspace, replace(record, status="decided"))
    else:
        check = dictation.check_ends(request.workspace, record)
    said = dictation.dictated(request, quote, why, check)
    steps: dict[str, Callable[[Record], Record]] = {
        "decide": lambda before: lifecycle.decide(before, said.request.actor),
        "reopen": lambda before: lifecycle.reopen(before, said.request.actor),
        "retire": lifecycle.retire,
    }
    return change(said.request, op, id, steps[op], said.why)


def edit(
    request: Request,
    id: str,
    text: str | None,
    fields: Mapping[str, object],
    why: str | None,
) -> Change:
    if text is None and not fields:
        raise InvalidInput("there is nothing to change", "give a new text or a field")
    changes = checked_fields(request, fields, is_new=False)
    if text is not None:
        neighbours.warm_up(request.workspace, parse_text(text))

    def step(before: Record) -> Record:
        if before.has_failed and text is not None and parse_text(text) != before.text:
            raise Refused(
                f"{before.id} has failed, and its text must stay as the record of that failure",
                "supersede it",
            )
        after = with_fields(before if text is None else with_text(before, text), changes)
        after = kinds.with_checked_fields(after, changes, request.today)
        after = with_tier_named(after, changes) if request.is_person else after
        # Nobody has reviewed the new text.
        if after.text != before.text:
            after = replace(after, reviewed=None, own_from=after.own_from and 0)
        _refuse_if_private(request.workspace, before, after)
        return lifecycle.with_source(replace(after, source=before.source), after.source)

    return change(request, "edit", id, step, why)


def override(request: Request, id: str, why: str) -> Change:
    """Let a person override a memory's guard, and record that in a commit."""
    require_person(request, "override a guard")
    entry, reason = request.catalog.find(id), parse_reason(why, required=True)
    if all(other.id != entry.id for other in guards.standing(request.workspace)):
        raise Refused(f"{entry.id} has no guard")
    plan = Plan("override", reason=reason, title=entry.text, trailers={"About": entry.id})
    # The commit quotes the memory, which only those who follow it may read.
    written = commit_plan(
        request, "private" if entry.store == "followed" else store_of(entry), plan
    )
    guards.override(request.workspace, entry.id, request.now)
    activity.note(request.folder, request.now, "guard", f"{entry.id} was overridden", ok=True)
    return Change.of(entry.id, "overridden", written)


def drop_guard(request: Request, id: str, why: str | None) -> Change:
    """Remove a memory's guard, and keep the memory. None is drafted for it again."""
    require_person(request, "remove a guard")
    entry = request.catalog.find(id)
    is_drafted = any(other.id == entry.id for other in guards.drafted(request.workspace))
    if not (is_drafted or has_guard(entry.record)):
        raise Refused(f"{entry.id} has no guard", "`gitmem guards` lists those that do")
    done = change(request, "edit", entry.id, without_guard, why or "Its guard was removed.")
    soft_guards.save_drafted(request, without_guard(entry.record))
    request.ledger.blocks.forget(entry.id)
    return replace(done, action="unguarded")
