"""Suggestions that make the store smaller and surer: merge, settle, refresh, trim."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from gitmem.acts.drafting import with_refresh
from gitmem.index import selections
from gitmem.index.terms import terms
from gitmem.learn import advice, frictions
from gitmem.learn.suggesting import Suggestion
from gitmem.loops import settling
from gitmem.model import lifecycle
from gitmem.model.actor import is_person
from gitmem.model.audit import Act
from gitmem.model.entry import Entry
from gitmem.model.record import STANDING, Record
from gitmem.model.rights import is_guarded, is_protected
from gitmem.model.text import one_line
from gitmem.recall import gate
from gitmem.recall.authority import precedence
from gitmem.recall.groups import group_of
from gitmem.signals import prompts
from gitmem.upkeep import decay
from gitmem.upkeep.days import active_days
from gitmem.upkeep.report import Run
from gitmem.write.commit import store_of

_MANY_NEW_WORDS = 4
_REFRESHED_TOGETHER = 10
_MERGE = (
    "These notes say the same thing. Write one short note that keeps every distinct detail, "
    "number and name in them, and adds nothing. Answer with that note alone."
)


def _listed(records: Sequence[Record], most: int = 30) -> str:
    lines = [f"- {record.id}: {one_line(record.text, 160)}" for record in records[:most]]
    return "\n".join(lines + [f"- and {len(records) - most:,} more"] * (len(records) > most))


def with_every_detail(texts: Sequence[str]) -> str:
    """The first text, and each sentence of the others that adds to it. One that only swaps a few
    words for others is a rewording."""
    kept = [texts[0]]
    first = set(terms(texts[0], is_query=True))
    for text in texts[1:]:
        sentences = [text] if "\n" in text else prompts.sentences(text) or [text]
        lacks = len(first - set(terms(text, is_query=True)))
        for sentence in sentences:
            so_far = "\n".join(kept)
            new = set(terms(sentence, is_query=True)) - set(terms(so_far, is_query=True))
            names = advice.specifics(sentence) | {
                word for word in sentence.split()[1:] if word[:1].isupper() and word != "I"
            }
            has_new_name = any(name.strip(".,;:").lower() not in so_far.lower() for name in names)
            if has_new_name or len(new) > min(lacks, _MANY_NEW_WORDS - 1):
                kept.append(sentence)
    return "\n".join([kept[0], *(f"- Also: {detail}" for detail in kept[1:])])


def drafted(run: Run, task: str, entries: Sequence[Entry], longest: int) -> str | None:
    """A model's wording, if it lost no name or number and made none up."""
    texts = [entry.text for entry in entries]
    answer = run.drafter.ask(task, texts, private=entries[0].store != "project")
    if answer is None:
        return None
    source = " ".join(texts)
    is_faithful = all(name in answer.lower() for name in advice.specifics(source)) and all(
        name in source.lower() or name.isdigit()
        for name in advice.specifics(answer)
        if len(name) > 1 or not name.isdigit()
    )
    if (
        len(answer) > longest
        or not is_faithful
        or advice.likeness(run.workspace, [answer], texts).max() < 0.6
    ):
        run.drafter.reject("it was too long, strayed, or lost or made up a name or a number")
        return None
    return answer


def _merging(run: Run, group: Sequence[Entry]) -> Act:
    leader, *others = (entry.record for entry in group)
    texts = [entry.text for entry in group]
    by_model = None if is_protected(leader) else drafted(run, _MERGE, group, sum(map(len, texts)))

    def joined(name: str) -> tuple[str, ...]:
        """One wording that holds everywhere makes the merged one hold everywhere."""
        values = [getattr(entry.record, name) for entry in group]
        return tuple(dict.fromkeys(chain(*values))) if all(values) or name == "cites" else ()

    merged = replace(
        leader,
        text=by_model or with_every_detail(texts),
        paths=joined("paths"),
        when=joined("when"),
        cites=joined("cites"),
        similar=(),
        supersedes=(*leader.supersedes, *(other.id for other in others)),
    )
    merged = lifecycle.with_source(merged, "inferred") if by_model else merged
    drafting = ", and a model drafted the wording" * bool(by_model)
    reason = f"These say the same{drafting}:\n{_listed([leader, *others])}"
    return Act("merge", (merged, *map(lifecycle.supersede, others)), reason)


def _may_join(leader: Entry, member: Entry) -> bool:
    """A remark that was taken for a rewording must not become part of what a person decided."""
    if is_guarded(member.record):
        return False
    if not is_protected(leader.record) or is_person(member.record.author):
        return True
    return with_every_detail([leader.text, member.text]) == leader.text


def merges(run: Run) -> Iterator[Suggestion]:
    catalog = run.workspace.catalog
    seen: set[str] = set()
    for entry in filter(None, map(catalog.get, catalog.targets("similar"))):
        if entry.id in seen:
            continue
        group = group_of(catalog, entry)
        seen.update(member.id for member in group)
        served = [
            m for m in group if m.store == entry.store and not gate.verdict(catalog, m, run.today)
        ]
        served.sort(key=lambda member: (precedence(member.record), member.id), reverse=True)
        served = served[:1] + [member for member in served[1:] if _may_join(served[0], member)]
        # Figures differ in their fields, and wrap-ups are kept apart until they make a skill.
        if len(served) > 1 and not any(
            m.record.kind == "measurement" or m.record.extra.get("wrap_up") for m in served
        ):
            ids = tuple(member.id for member in served)
            summary = f"Merge {len(ids)} wordings of: {served[0].text}"
            act = functools.partial(_merging, run, served)
            yield Suggestion(
                "rewordings",
                " ".join(sorted(ids)),
                store_of(entry),
                ids,
                10 + min(len(ids), 20),
                summary,
                act,
            )


def _settling(run: Run, friction: Entry, winner: Entry, loser: Entry) -> Act:
    reason = (
        "These conflict, and the first has the better "
        f"standing:\n{_listed([winner.record, loser.record])}\n\n"
        f"For any other answer, decline this and run `gitmem resolve {friction.id}`."
    )
    records = settling.keeping(run.workspace, run.caller, winner, [loser])
    return Act("settle", (*records, frictions.closed(friction.record)), reason)


def settlements(run: Run) -> Iterator[Suggestion]:
    catalog = run.workspace.catalog
    for friction in catalog.standing("friction"):
        sides = [
            side
            for side in map(catalog.get, friction.record.about)
            if side and side.store == friction.store
        ]
        if len(sides) == 2 and not any(gate.verdict(catalog, side, run.today) for side in sides):
            # Of two facts that are equally vouched for, the later is likelier to be true now.
            weights = [precedence(side.record)[:-1] for side in sides]
            later_wins = weights[1] > weights[0] or (
                weights[1] == weights[0] and sides[0].record.status != "decided"
            )
            winner, loser = reversed(sides) if later_wins else sides
            act = functools.partial(_settling, run, friction, winner, loser)
            ids = (winner.id, loser.id, friction.id)
            yield Suggestion(
                "conflict", friction.id, store_of(friction), ids, 40, f"Keep: {winner.text}", act
            )


def due_for_refresh(run: Run) -> list[Entry]:
    catalog = run.workspace.catalog
    found = (
        e
        for store in run.workspace.stores
        for e in selections.dated_before(catalog, store, "refresh", run.today)
    )
    return [
        e
        for e in found
        if e.record.tier == "strategic"
        and not e.record.pinned
        and not gate.verdict(catalog, e, run.today)
    ]


def _batch(
    run: Run, rule: str, value: float, summary: str, act: Act, entry: Entry, subject: str
) -> Suggestion:
    return Suggestion(
        rule,
        subject,
        store_of(entry),
        tuple(r.id for r in act.records),
        value,
        summary,
        act,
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
                "Due to be confirmed. Approve if this still holds; if not, retire or supersede "
                f"it.\n{_listed(old)}"
            )
            act = Act(
                "refresh",
                tuple(with_refresh(run.workspace, run.caller, record) for record in old),
                reason,
            )
            summary = (
                f"Confirm {len(old)} from {old[0].thread}"
                if len(old) > 1
                else f"Confirm: {old[0].text}"
            )
            value = (
                5
                + 3 * (old[0].status == "decided")
                + min(sum(record.hits for record in old), 10) / 2
            )
            yield _batch(
                run,
                "refresh",
                value,
                summary,
                act,
                entries[0],
                " ".join(f"{r.id} {r.refresh}" for r in old),
            )


def _quarter(run: Run) -> str:
    """One who says no to a clear-out is not asked again with next week's slightly other list."""
    return f"{run.today.year} {(run.today.month - 1) // 3}"


def trims(run: Run, spared: set[str]) -> Iterator[Suggestion]:
    catalog, most = run.workspace.catalog, run.workspace.policy.weekly_lesson_lines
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
            f"These were used least:\n{_listed(going)}"
        )
        act = Act("trim", tuple(map(lifecycle.retire, going)), reason)
        yield _batch(
            run,
            "too-many-lessons",
            30,
            f"Retire the {len(going):,} least used lessons",
            act,
            lessons[0],
            _quarter(run),
        )


def reviewed_decay(run: Run) -> Iterator[Suggestion]:
    """What the nightly job would have retired, had the policy not asked for a review."""
    policy = run.workspace.policy
    if (
        policy.review_everything
        or policy.review_kinds
        or policy.review_topics
        or policy.review_sources
    ):
        unused = decay.retiring(decay.unused(run, "project", active_days(run)), decay.UNUSED)
        if going := tuple(
            r
            for r in unused
            if r.status not in STANDING and not decay.may_be_retired(run, "project", r)
        ):
            act = Act("retire", going, f"These have gone unused for their term:\n{_listed(going)}")
            entry, month = run.workspace.catalog.find(going[0].id), f"{run.today:%Y-%m}"
            yield _batch(
                run, decay.UNUSED, 25, f"Retire {len(going):,} unused memories", act, entry, month
            )
