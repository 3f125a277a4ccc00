"""What each occasion calls for: a start, a prompt, a file, a moment, a change of the memory."""

from collections.abc import Collection, Iterable, Mapping

from gitmem.context import modes, scopes
from gitmem.context.core import Core
from gitmem.context.loading import Loading
from gitmem.index.terms import terms
from gitmem.ledger.loads import Load
from gitmem.model import loops
from gitmem.recall import gate, search
from gitmem.recall.warnings import Warnings
from gitmem.signals import prompts
from gitmem.signals.subject import subject_of

_PER_PROMPT = 5
_MOST_OVERDUE = 3
# Nobody asked for these, so what trails far behind the best match is left out.
_NEAR_THE_BEST = 0.6
_WHOLE_PROMPT = 2_000
# In a longer prompt, what one sentence asks is lost in the rest.
_ONE_THOUGHT = 200
_MOST_SENTENCES = 6


def after_core(loading: Loading, core: Core) -> None:
    """What depends on the day, the checkout or the host, and so may not be in the core itself."""
    workspace = loading.workspace
    catalog = workspace.catalog
    for load in core.loads:
        loading.judge(load.id, load.verdict, load.via, load.detail)
    warnings = Warnings(workspace.checkout, catalog, loading.today)
    for member in core.members:
        for warning in warnings.about(member.entry.record):
            loading.say(f"{member.entry.id}: {warning}")
    overdue = [
        e for e in catalog.standing("prediction") if loops.is_overdue(e.record, loading.today)
    ]
    for entry in overdue[:_MOST_OVERDUE]:
        loading.offer(entry, "overdue")
    failed = [*catalog.failed(), *filter(None, map(catalog.get, sorted(catalog.refuted)))]
    replaced = [e for file in loading.host.names for e in catalog.in_thread(file, "superseded")]
    for entry in (*failed, *replaced):
        reason = loading.host.holding(entry.record) and gate.verdict(catalog, entry, loading.today)
        if reason:
            loading.warn(entry, "core", reason)


def _subjects(texts: Iterable[str]) -> list[str]:
    return [subject for subject in map(subject_of, texts) if terms(subject, is_query=True)]


def _questions(prompt: str) -> list[str]:
    sentences = prompts.sentences(prompt) if len(prompt) > _ONE_THOUGHT else []
    sentences = _subjects(text for text in sentences if not prompts.is_small_talk(text))
    half = _MOST_SENTENCES // 2
    if len(sentences) > _MOST_SENTENCES:
        sentences = sentences[:half] + sentences[-half:]
    return list(dict.fromkeys([*_subjects([prompt[:_WHOLE_PROMPT]]), *sentences]))


def relevant(loading: Loading, prompt: str) -> tuple[list[search.Match], list[str]]:
    """The memories that bear on a prompt, best first, and the ids of those that are withheld."""
    workspace = loading.workspace
    matches: dict[str, search.Match] = {}
    withheld: list[str] = []
    for question in _questions(prompt):
        found = search.recall(
            workspace, workspace.corpus, question, k=_PER_PROMPT, today=loading.today, unasked=True
        )
        best = max((match.score for match in found.results), default=0)
        for match in (match for match in found.results if not match.record.mode):
            earlier = matches.get(match.id)
            if match.score >= best * _NEAR_THE_BEST and not (
                earlier and earlier.score > match.score
            ):
                matches[match.id] = match
        withheld += [held.id for held in found.withheld]
    ranked = sorted(matches.values(), key=lambda match: -match.score)
    return ranked[:_PER_PROMPT], list(dict.fromkeys(withheld))[:_PER_PROMPT]


def for_prompt(loading: Loading, prompt: str) -> None:
    if not prompt.strip() or prompts.is_small_talk(prompt):
        return
    for name in modes.asked_for(loading.workspace.catalog, prompt):
        modes.load(loading, name)
    matches, withheld = relevant(loading, prompt)
    for entry in filter(None, map(loading.workspace.catalog.get, withheld)):
        loading.withhold(entry, "prompt")
    for match in matches:
        loading.serve(match, "prompt", f"score {match.score:.2f}", match.warnings, match.rewordings)


def for_paths(loading: Loading, paths: Iterable[str]) -> None:
    for path in paths:
        for entry in scopes.at_path(loading.workspace.catalog, path):
            loading.offer(entry, "path", path)


def for_moment(loading: Loading, named: Collection[str], command: str) -> None:
    for entry in scopes.at_moment(loading.workspace.catalog, named, command):
        loading.offer(entry, "moment", ", ".join(entry.record.when))


def retract(loading: Loading, in_context: Mapping[str, Load]) -> None:
    """Take back what was shown and may no longer be served, and give what replaces it."""
    catalog = loading.workspace.catalog
    shown = (catalog.get(id) for id, load in in_context.items() if load.verdict == "shown")
    for entry in filter(None, shown):
        is_advice = entry.record.kind not in ("friction", "note")
        if is_advice and (reason := gate.verdict(catalog, entry, loading.today)):
            loading.warn(entry, "retraction", reason)
            for successor in gate.successors(catalog, entry.id):
                loading.offer(successor, "retraction", f"it replaces {entry.id}")
