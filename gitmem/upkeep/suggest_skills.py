"""Advice that keeps coming back becomes a skill. A gap that keeps coming back joins the
checklist."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

from gitmem import __version__
from gitmem.index import compared, queries
from gitmem.index.models import entailment
from gitmem.index.models.embedder import ModelUnavailable
from gitmem.index.vectors import digest
from gitmem.index.workspace import Workspace
from gitmem.learning import similar_advice
from gitmem.recall.gate import Gate
from gitmem.recall.why import events_of
from gitmem.records import lifecycle
from gitmem.records.fields import build_record
from gitmem.records.layout import POLICY_PATH, derived_id, slug
from gitmem.records.plan import Plan
from gitmem.records.policy import with_setting
from gitmem.records.record import Entry
from gitmem.records.rights import is_protected
from gitmem.records.text import one_line
from gitmem.remember.commit import store_of
from gitmem.remember.drafts import with_refresh
from gitmem.remember.suggestions import Suggestion
from gitmem.upkeep import journal_files as journals
from gitmem.upkeep.journal_writer import GAPS
from gitmem.upkeep.report import Run
from gitmem.upkeep.suggest_merges import drafted

_TIMES = 3
_NEIGHBOURS = 4
_GAP_WINDOW = timedelta(days=30)
_DRAFT = (
    "A coding agent gave itself this same advice several times. Write it as a few short steps to "
    "follow, keeping every name in it and adding none. Answer with the steps alone."
)


def _has_its_models(workspace: Workspace) -> bool:
    try:
        workspace.vectors.embedder.load(download=False)
        if workspace.wants_entailment:
            entailment.load()
    except ModelUnavailable:
        return False
    return True


def _same_pairs(
    workspace: Workspace, store: str, lessons: Sequence[Entry]
) -> list[tuple[int, int]]:
    """A pair is judged once. That is repeated only if a model was missing, or the judge changes."""
    said = [(entry.text, similar_advice.trouble_of(entry.record)) for entry in lessons]
    judge = (__version__, workspace.vectors.embedder.name, workspace.wants_entailment)
    known = compared.advice_verdicts(workspace.catalog, store)
    verdicts, pairs = {}, []
    for a, b, cosine in similar_advice.near_pairs(workspace, [t for t, _ in said], _NEIGHBOURS):
        key = digest(repr((judge, said[a], said[b])))
        verdicts[key] = (
            known[key]
            if key in known
            else similar_advice.is_same(workspace, said[a], said[b], cosine)
        )
        if verdicts[key]:
            pairs.append((a, b))
    if verdicts != known and _has_its_models(workspace):
        compared.keep_advice_verdicts(workspace.catalog, store, verdicts)
    return pairs


def _clusters(run: Run, store: str, lessons: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Each is one lesson with those that are the same as it, so that no chain drifts off its
    subject."""
    place = {entry.id: n for n, entry in enumerate(lessons)}
    same: dict[int, set[int]] = {n: {n} for n in range(len(lessons))}
    pairs = [
        (n, place[id]) for n, e in enumerate(lessons) for id in e.record.similar if id in place
    ]
    for a, b in pairs + _same_pairs(run.request.workspace, store, lessons):
        same[a].add(b)
        same[b].add(a)
    taken: set[int] = set()
    for centre in sorted(
        same, key=lambda n: (-len(same[n]), lessons[n].record.created, lessons[n].id)
    ):
        if centre not in taken:
            members = [centre, *sorted(same[centre] - taken - {centre})]
            taken.update(members)
            yield [lessons[n] for n in members]


def _skill(run: Run, lessons: Sequence[Entry], times: int) -> Plan:
    first = lessons[0]
    name, description = slug(first.text, 48) or f"skill-{first.id}", one_line(first.text, 300)

    def section(title: str, texts: Sequence[object]) -> list[str]:
        lines = [f"- {one_line(str(text), 400)}" for text in dict.fromkeys(texts) if text]
        return ["\n".join([f"## {title}", "", *lines])] if lines else []

    steps = drafted(run, _DRAFT, lessons, 1500)
    parts = [
        f"{name}: {description}",
        *(
            [f"## What to do\n\n{steps}"]
            if steps
            else section("What to do", [entry.text for entry in lessons])
        ),
        *section("What went wrong without it", [entry.record.trouble for entry in lessons]),
        *section("What put it right", [entry.record.fix for entry in lessons]),
    ]
    ids = [entry.id for entry in lessons]
    fields = {
        "kind": "skill",
        "name": name,
        "description": description,
        "topic": first.record.topic,
        "supersedes": ids,
    }
    skill = build_record(
        "\n\n".join(parts),
        fields,
        id=derived_id("skill", min(ids)),
        author=run.request.actor,
        created=run.request.now,
    )
    by_model = ", and a model drafted the steps" if steps else ""
    reason = f"{times} separate wrap-ups gave this advice{by_model}."
    return Plan(
        "skill",
        (
            with_refresh(run.request, skill),
            *(lifecycle.supersede(e.record) for e in lessons),
        ),
        reason,
    )


def skills(run: Run) -> Iterator[Suggestion]:
    catalog = run.request.catalog
    gate = Gate.of(run.request)
    wrap_ups = [
        e
        for e in queries.having(catalog, "wrap_up")
        if not (is_protected(e.record) or gate.why_withheld(e))
    ]
    for store in run.request.stores:
        for lessons in _clusters(run, store, [entry for entry in wrap_ups if entry.store == store]):
            if sum(entry.record.conversations for entry in lessons) < _TIMES:
                continue
            ids = tuple(entry.id for entry in lessons)
            events = events_of(run.request.workspace, set(ids))
            times = len(
                {
                    e.conversation
                    for e in events
                    if e.op in ("remember", "reinforce") and e.conversation
                }
            )
            if times >= _TIMES:
                oldest = min(lessons, key=lambda entry: (entry.record.created, entry.id))
                plan = functools.partial(_skill, run, lessons, times)
                yield Suggestion(
                    "same-next-time",
                    oldest.id,
                    store_of(oldest),
                    ids,
                    50 + times,
                    f"Make a skill of: {lessons[0].text}",
                    plan,
                )


def checklist_lines(run: Run) -> Iterator[Suggestion]:
    store, lines = run.request.stores["project"], run.request.policy.agents_checklist
    recent = (
        journals.merged(store, day)
        for day in journals.days(store)
        if run.today - day <= _GAP_WINDOW
    )
    counts = Counter(
        kind for journal in recent for kind in {gap.partition(" ")[0] for gap in journal.gaps}
    )
    for kind, days in counts.items():
        if days >= _TIMES and kind in GAPS and (line := GAPS[kind].checklist) not in lines:
            policy = with_setting(
                store.read(store.tip() or "", POLICY_PATH) or b"",
                "agents.checklist",
                [*lines, line],
            )
            plan = Plan(
                "checklist",
                reason=f"On {days} days, the journal found something that {GAPS[kind].lack}.",
                files={POLICY_PATH: policy},
            )
            # The policy stands in for an id, so that two changes of it never wait at once.
            yield Suggestion(
                "recurring-gap",
                kind,
                "project",
                (POLICY_PATH,),
                35,
                f"Add to the wrap-up: {line}",
                plan,
            )
