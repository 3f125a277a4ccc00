"""Suggestions about where a memory loads: into the core, out of it, or in one folder only."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from gitmem.index import queries
from gitmem.index.ledger.conversations import KEPT
from gitmem.recall.context import core, frame, inspect
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.gate import Gate
from gitmem.recall.why import events_of
from gitmem.records import lifecycle
from gitmem.records.lifecycle import failure_note
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record
from gitmem.remember import frictions
from gitmem.remember.commit import store_of
from gitmem.remember.remember import conversation_mark
from gitmem.remember.suggestions import Suggestion
from gitmem.upkeep.decay import active_days
from gitmem.upkeep.report import Run

_CONVERSATIONS = 3
_IDLE_DAYS = 60
_A_FAIR_TRIAL = timedelta(days=30)
_ADVICE = ("rule", "fact", "lesson", "measurement")


def _suggestion(
    rule: str, value: float, summary: str, entry: Entry, op: str, after: Record, reason: str
) -> Suggestion:
    plan = Plan(op, (after,), reason)
    return Suggestion(
        rule, entry.id, store_of(entry), (entry.id,), value, f"{summary}: {entry.text}", plan
    )


def _useful_in(run: Run, entries: list[Entry]) -> dict[str, set[str]]:
    """The conversations, by their marks: of hits here, and of anyone's good outcomes."""
    found: dict[str, set[str]] = {entry.id: set() for entry in entries}
    for hit in run.request.ledger.hits.after():
        # Being looked at is a use, but no proof of being useful.
        if hit.id in found and hit.how != "opened":
            found[hit.id].add(conversation_mark(hit.session))
    for event in events_of(
        run.request.workspace, {entry.id for entry in entries if entry.record.good}
    ):
        for id in event.ids if event.outcome == "good" and event.conversation else ():
            found[id].add(event.conversation or "")
    return found


def placements(run: Run) -> Iterator[Suggestion]:
    workspace, catalog = run.request.workspace, run.request.catalog
    gate = Gate.of(run.request)
    entries = [
        entry
        for entry in queries.used_at_least(catalog, _CONVERSATIONS)
        if entry.record.kind in _ADVICE
        and not (
            entry.record.paths
            or entry.record.when
            or entry.record.mode_name
            or core.section_of(entry)
        )
        and not gate.why_withheld(entry)
    ]
    useful_in = _useful_in(run, entries)
    conversations = workspace.ledger.conversations.since(run.request.now - KEPT)
    files = {conversation_mark(c.session): c.files for c in conversations}
    for entry in entries:
        record, marks = entry.record, useful_in[entry.id]
        if len(marks) < _CONVERSATIONS or record.unhelpful >= len(marks):
            continue
        worked_on = [files.get(mark) or ["."] for mark in marks]
        if folder := posixpath.commonpath(
            [posixpath.dirname(file) for some in worked_on for file in some]
        ):
            reason = (
                f"It was useful in {len(marks)} conversations, and each of them worked only in "
                f"{folder}."
            )
            yield _suggestion(
                "one-place",
                20,
                f"Load in {folder}",
                entry,
                "scope",
                replace(record, paths=(f"{folder}/**",)),
                reason,
            )
        else:
            cost = frame.tokens(frame.item(record))
            reason = (
                f"It was useful in {len(marks)} separate conversations. Pinned, it loads in each, "
                f"for {cost} tokens."
            )
            yield _suggestion(
                "proved-useful",
                30 + min(len(marks), 9),
                "Put in the core",
                entry,
                "pin",
                lifecycle.pin(record),
                reason,
            )


def failed_pins(run: Run) -> Iterator[Suggestion]:
    """No agent can quarantine a pinned memory, so one that went stale would load for good."""
    catalog = run.request.catalog
    for friction in catalog.standing("friction"):
        sides = [*filter(None, map(catalog.get, friction.record.about))]
        if len(sides) != 1 or sides[0].store != friction.store:
            continue
        entry, record = sides[0], sides[0].record
        is_advice = record.kind in _ADVICE and record.tier != "constitutional"
        if is_advice and record.pinned and record.failure and record.status in STANDING:
            reason = (
                f"It is pinned, and it {failure_note(record)}\n\n"
                f"If it is sound, decline this and run `gitmem revalidate {record.id}`."
            )
            gone = lifecycle.retire(lifecycle.unpin(record))
            yield Suggestion(
                "failed-in-core",
                f"{record.id} {record.failed}",
                store_of(entry),
                (record.id, friction.id),
                45,
                f"Retire, since it failed: {record.text}",
                Plan("retire", (gone, frictions.closed(friction.record)), reason),
            )


def demotions(run: Run) -> Iterator[Suggestion]:
    chosen, days = (
        core.choose(Gate.of(run.request), run.request.policy, AgentFiles()),
        active_days(run),
    )
    never_used = {entry.id for entry in inspect.idle_members(run.request.workspace, chosen)}
    pinned = [
        m
        for m in chosen.members
        if m.entry.record.pinned and m.entry.record.tier != "constitutional"
    ]
    events = events_of(run.request.workspace, {member.entry.id for member in pinned})
    touched = {id: event.time.date() for event in events for id in event.ids}
    for member in pinned:
        record = member.entry.record
        last = max(filter(None, (record.created.date(), record.used, touched.get(record.id))))
        is_idle = record.id in never_used and run.today - last >= _A_FAIR_TRIAL
        if is_idle or sum(day > last for day in days) >= _IDLE_DAYS:
            reason = (
                f"It costs {frame.tokens(member.line)} tokens in every conversation, and has "
                "shown no "
                f"use since {last}. Unpinned, it still loads when it is relevant."
            )
            yield _suggestion(
                "idle-in-core",
                15,
                "Take out of the core",
                member.entry,
                "unpin",
                lifecycle.unpin(record),
                reason,
            )
