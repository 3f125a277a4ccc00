"""The weekly job: it proposes changes, which a person approves or declines."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from gitmem.index import queries
from gitmem.learning import breaches
from gitmem.learning.evals import evaluate
from gitmem.records import proposal_file
from gitmem.records.layout import POLICY_PATH
from gitmem.records.plan import Plan
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.text import count, one_line
from gitmem.remember.proposals import branches, proposal_file_at, proposal_files, waiting
from gitmem.remember.suggestions import Suggestion, suggest
from gitmem.store.store import Store
from gitmem.team import review
from gitmem.upkeep import hits, suggest_cleanup, suggest_merges, suggest_scopes, suggest_skills
from gitmem.upkeep.decay import active_days, sure_day
from gitmem.upkeep.report import JobStep, Run

LAPSES = timedelta(days=30)
_WEEK = timedelta(days=7)
_ASKED_AGAIN_AFTER = timedelta(days=120)
_NEARLY_ALL = 0.9
_FEWEST_TAGGED = 5
# These are proposed as soon as they arise, and do not count towards `weekly.items`.
_AT_ONCE = ("breach", "extracted")


def _age(run: Run, described: ProposalFile) -> timedelta:
    try:
        return run.today - date.fromisoformat(described.on)
    except ValueError:
        return timedelta.max if described.is_settled else timedelta()


def _lapsing(run: Run, store: Store) -> Plan | None:
    described = (proposal_file_at(store, commit, name) for name, commit in branches(store).items())
    old = [
        one
        for one in described
        if one and one.rule and one.on and LAPSES <= _age(run, one) < timedelta.max
    ]
    # Asking git what still waits is the costly part, and most nights nothing is old enough.
    if old and sure_day(run.today, active_days(run)) != run.today:
        return None
    found = waiting(run.request.workspace) if old else ()
    names = {name for where, name, _ in found if where is store}
    if not (old := [one for one in old if one.name in names]):
        return None
    verdict = f"Nobody had answered by {run.today}."
    return Plan(
        "lapse",
        reason="\n".join(
            [
                f"Unanswered for {LAPSES.days} days on {run.today}:",
                *(f"- {one.name}" for one in old),
            ]
        ),
        title=count(len(old), "unanswered suggestion"),
        rule="unanswered",
        files={
            proposal_file.path_of(one.name): proposal_file.render(
                replace(one, state="lapsed", verdict=verdict)
            )
            for one in old
        },
    )


def _has_settled_branch(store: Store) -> bool:
    tip = store.tip() or ""
    return any(
        (one := proposal_file_at(store, tip, name)) and one.is_settled for name in branches(store)
    )


def lapse(run: Run) -> None:
    """Shelving reads every proposal that was ever settled, so it runs only when needed."""
    for store in run.request.stores.values():
        if store.tip():
            run.step(store.name, functools.partial(_lapsing, run, store))
            if not run.dry_run and _has_settled_branch(store):
                review.move_settled_refs(store)


def _suggestions(run: Run) -> Iterator[Suggestion]:
    skills = list(suggest_skills.skills(run))
    yield from skills
    breakable = run.request.catalog.standing(*breaches.BREAKABLE)
    yield from breaches.guards_called_for(run.request, breakable)
    yield from suggest_skills.checklist_lines(run)
    yield from suggest_cleanup.settlements(run)
    yield from suggest_merges.merges(run)
    yield from suggest_cleanup.trims(run, spared={id for skill in skills for id in skill.ids})
    yield from suggest_cleanup.refreshes(run)
    yield from suggest_cleanup.reviewed_decay(run)
    yield from suggest_scopes.placements(run)
    yield from suggest_scopes.failed_pins(run)
    yield from suggest_scopes.demotions(run)


def _propose(run: Run) -> None:
    """Two proposals that wait never touch one memory, so each can be approved or declined alone."""
    workspace = run.request.workspace
    earlier = [
        found
        for store in workspace.stores.values()
        if (tip := store.tip())
        for found in proposal_files(store, tip)
    ]
    already_asked = {
        one.key
        for one, commit in earlier
        if commit
        or one.state == "declined"
        or _age(run, one) < (_ASKED_AGAIN_AFTER if one.state == "lapsed" else LAPSES)
    }
    busy = {id for proposal in review.proposals(workspace) for id in proposal.ids}
    busy |= {POLICY_PATH for one, commit in earlier if commit and one.op == "checklist"}
    room = workspace.policy.weekly_items - sum(
        bool(one.rule) and one.rule not in _AT_ONCE and _age(run, one) < _WEEK for one, _ in earlier
    )
    left = 0
    for suggestion in sorted(_suggestions(run), key=lambda one: (-one.value, one.key)):
        if suggestion.key in already_asked or busy.intersection(suggestion.ids):
            continue
        if room <= 0:
            left += 1
        elif (name := None if run.dry_run else suggest(run.request, suggestion)) or run.dry_run:
            run.steps.append(
                JobStep(
                    suggestion.rule,
                    one_line(suggestion.summary, 120),
                    suggestion.ids,
                    proposal=name,
                )
            )
            busy.update(suggestion.ids)
            room -= 1
    if left:
        more = count(left, "more suggestion waits", "more suggestions wait")
        run.notices.append(f"{more} for a later week")


def _echo_chambers(run: Run) -> Iterator[JobStep]:
    stances: dict[str, Counter[str]] = {}
    for entry in queries.having(run.request.catalog, "stance"):
        stances.setdefault((entry.record.topic or "").casefold(), Counter())[
            entry.record.stance or ""
        ] += 1
    for topic, counts in sorted(stances.items()):
        agreed, tagged = counts["consensus"], counts.total()
        if topic and tagged >= _FEWEST_TAGGED and agreed / tagged >= _NEARLY_ALL:
            yield JobStep(
                "consensus",
                f"Warning: {agreed} of the {tagged} tagged claims on {one_line(topic)} are "
                "consensus; look for a view against them",
            )


def weekly(run: Run) -> None:
    hits.fold(run)
    lapse(run)
    _propose(run)
    run.steps += _echo_chambers(run)
    examined = evaluate(run.request, dry_run=run.dry_run, rule="weekly-eval")
    if total := len(examined.results):
        failing = "".join(f"; {result.name} fails" for result in examined.failed[:3])
        run.steps.append(
            JobStep(
                "weekly-eval", f"{total - len(examined.failed)} of {total} eval cases pass{failing}"
            )
        )
