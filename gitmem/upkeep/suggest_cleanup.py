"""Suggestions that make the store smaller and surer: settle, refresh, trim."""

import functools
from collections import Counter
from collections.abc import Iterator

from gitmem.index import queries
from gitmem.learning import resolve_friction
from gitmem.recall.gate import Gate
from gitmem.recall.rank import precedence
from gitmem.records import lifecycle
from gitmem.records.layout import derived_id
from gitmem.records.plan import Plan
from gitmem.records.record import Entry
from gitmem.records.rights import is_protected
from gitmem.records.text import count
from gitmem.remember import frictions
from gitmem.remember.commit import store_of
from gitmem.remember.drafts import with_refresh
from gitmem.remember.suggestions import Suggestion, listed
from gitmem.upkeep import decay
from gitmem.upkeep.decay import active_days
from gitmem.upkeep.report import Run

_REFRESHED_TOGETHER = 10
_RETIRED_TOGETHER = 30


def _settling(run: Run, friction: Entry, winner: Entry, loser: Entry) -> Plan:
    reason = (
        "These conflict, and the first has the better "
        f"standing:\n{listed([winner.record, loser.record])}\n\n"
        f"For any other answer, decline this and run `gitmem resolve {friction.id}`."
    )
    records = resolve_friction.keep_winner(run.request, winner, loser)
    return Plan("settle", (*records, frictions.closed(friction.record)), reason)


def settlements(run: Run) -> Iterator[Suggestion]:
    catalog = run.request.catalog
    gate = Gate.of(run.request)
    for friction in catalog.standing("friction"):
        sides = [
            side
            for side in map(catalog.get, friction.record.about)
            if side and side.store == friction.store
        ]
        # A person set a guard, a pin or a moment on purpose, and the other side would lack it.
        is_about_a_file = friction.id == derived_id("file", *friction.record.about)
        if (
            len(sides) == 2
            and not is_about_a_file
            and not any(gate.why_withheld(side) for side in sides)
        ):
            # Of two facts that are equally vouched for, the later is likelier to be true now.
            weights = [precedence(side.record)[:-1] for side in sides]
            later_wins = weights[1] > weights[0] or (
                weights[1] == weights[0] and sides[0].record.status != "decided"
            )
            winner, loser = reversed(sides) if later_wins else sides
            plan = functools.partial(_settling, run, friction, winner, loser)
            ids = (winner.id, loser.id, friction.id)
            yield Suggestion(
                "conflict", friction.id, store_of(friction), ids, 40, f"Keep: {winner.text}", plan
            )


def due_for_refresh(run: Run) -> list[Entry]:
    catalog = run.request.catalog
    gate = Gate.of(run.request)
    found = (
        e
        for store in run.request.stores
        for e in queries.dated_before(catalog, store, "refresh", run.today)
    )
    return [
        e
        for e in found
        if e.record.tier == "strategic" and not (e.record.pinned or e.is_own_rule)
        if not gate.why_withheld(e)
    ]


def _batch(
    run: Run, rule: str, value: float, summary: str, plan: Plan, entry: Entry, subject: str
) -> Suggestion:
    return Suggestion(
        rule,
        subject,
        store_of(entry),
        tuple(r.id for r in plan.records),
        value,
        summary,
        plan,
    )


def refreshes(run: Run) -> Iterator[Suggestion]:
    """What fell due together from one file is asked about together, or an import would never
    end."""
    batches: dict[tuple[str, str], list[Entry]] = {}
    for entry in due_for_refresh(run):
        batches.setdefault((entry.store, entry.record.thread or entry.id), []).append(entry)
    for entries in batches.values():
        for start in range(0, len(entries), _REFRESHED_TOGETHER):
            old = [entry.record for entry in entries[start : start + _REFRESHED_TOGETHER]]
            reason = (
                "Due to be confirmed. Approve if this is still true; if not, retire or supersede "
                f"it.\n{listed(old)}"
            )
            plan = Plan(
                "refresh",
                tuple(with_refresh(run.request, record) for record in old),
                reason,
            )
            summary = (
                f"Confirm {len(old)} from {old[0].thread}"
                if len(old) > 1
                else f"Confirm: {old[0].text}"
            )
            value = (
                5
                + (3 if old[0].status == "decided" else 0)
                + min(sum(record.hits for record in old), 10) / 2
            )
            yield _batch(
                run,
                "refresh",
                value,
                summary,
                plan,
                entries[0],
                " ".join(f"{r.id} {r.refresh}" for r in old),
            )


def _quarter(run: Run) -> str:
    """Whoever declines a cleanup is not asked again next week about nearly the same list."""
    return f"{run.today.year} {(run.today.month - 1) // 3}"


def trims(run: Run, spared: set[str]) -> Iterator[Suggestion]:
    catalog, most = run.request.catalog, run.request.policy.weekly_lesson_lines
    lessons = [entry for entry in catalog.standing("lesson") if entry.store == "project"]
    lines = {entry.id: entry.text.count("\n") + 1 for entry in lessons}
    excess = sum(lines.values()) - most
    wrap_ups = Counter(id for entry in lessons for id in (entry.id, *entry.record.similar))

    def worth(entry: Entry) -> tuple[object, ...]:
        record = entry.record
        use = (
            record.hits
            + record.good
            - record.unhelpful
            + record.conversations
            + wrap_ups[record.id]
        )
        return use, record.used or record.created.date(), record.id

    going = []
    for entry in sorted(lessons, key=worth) if most else ():
        if excess > 0 and entry.id not in spared and not is_protected(entry.record):
            going.append(entry.record)
            excess -= lines[entry.id]
    if going:
        reason = (
            f"The lessons take {sum(lines.values()):,} lines, where the policy wants {most:,}. "
            f"These were used least:\n{listed(going)}"
        )
        plan = Plan("trim", tuple(map(lifecycle.retire, going)), reason)
        yield _batch(
            run,
            "too-many-lessons",
            30,
            f"Retire the {len(going):,} least used lessons",
            plan,
            lessons[0],
            _quarter(run),
        )


def reviewed_decay(run: Run) -> Iterator[Suggestion]:
    """What has gone unused, and is a person's own word or needs a review by the policy."""
    days = active_days(run)
    for store in ("project", "private"):
        unused = decay.unused(run, store, days) if run.request.stores[store].tip() else []
        retired = decay.retiring(unused, decay.UNUSED)
        if going := [r for r in retired if not decay.may_be_retired(run, store, r)][
            :_RETIRED_TOGETHER
        ]:
            reason = f"No agent has been shown or has used these for their term:\n{listed(going)}"
            plan = Plan("retire", tuple(going), reason)
            summary = f"Retire {count(len(going), 'unused memory', 'unused memories')}"
            entry, subject = (
                run.request.catalog.find(going[0].id),
                f"{_quarter(run)} {going[0].id}",
            )
            yield _batch(run, decay.UNUSED, 25, summary, plan, entry, subject)
