"""Build what is added to an agent's context at a start, a prompt, a file or a moment."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Load
from gitmem.index.request import Request
from gitmem.index.terms import terms
from gitmem.index.workspace import Workspace
from gitmem.recall import search
from gitmem.recall.context import core, frame, scopes
from gitmem.recall.context.agent_files import HostFiles
from gitmem.recall.context.core import Core
from gitmem.recall.context.selection import Loading
from gitmem.recall.gate import Gate, successors
from gitmem.recall.prompts import intent
from gitmem.recall.prompts.intent import subject_of
from gitmem.recall.search import MAX_QUERY
from gitmem.recall.shell import moments
from gitmem.recall.show import Warnings
from gitmem.records import kinds
from gitmem.records.dates import format_time
from gitmem.records.errors import InvalidInput
from gitmem.records.text import one_line
from gitmem.records.violations import core_room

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
    warnings = Warnings(workspace.checkout, loading.gate)
    for member in core.members:
        for warning in warnings.about(member.entry.record):
            loading.say(f"{member.entry.id}: {warning}")
    overdue = [
        e for e in catalog.standing("prediction") if kinds.is_overdue(e.record, loading.today)
    ]
    for entry in overdue[:_MOST_OVERDUE]:
        loading.offer(entry, "overdue")
    failed = [*catalog.failed(), *filter(None, map(catalog.get, loading.gate.refuted))]
    replaced = [e for file in loading.host.names for e in catalog.in_thread(file, "superseded")]
    for entry in (*failed, *replaced):
        reason = loading.host.holding(entry.record) and loading.gate.why_withheld(entry)
        if reason:
            loading.warn(entry, "core", reason)


def _subjects(texts: Iterable[str]) -> list[str]:
    return [subject for subject in map(subject_of, texts) if terms(subject, is_query=True)]


def _questions(prompt: str) -> list[str]:
    sentences = intent.sentences(prompt) if len(prompt) > _ONE_THOUGHT else []
    sentences = _subjects(text for text in sentences if not intent.is_small_talk(text))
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
            workspace, workspace.corpus, question, k=_PER_PROMPT, gate=loading.gate, unasked=True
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
    if not prompt.strip() or intent.is_small_talk(prompt):
        return
    for name in core.asked_for(loading.workspace.catalog, prompt):
        core.load(loading, name)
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
        if is_advice and (reason := loading.gate.why_withheld(entry)):
            loading.warn(entry, "retraction", reason)
            for successor in successors(catalog, entry.id):
                loading.offer(successor, "retraction", f"it replaces {entry.id}")


# What loads unasked comes many times in a conversation, so it gets less than the host allows.
ADDITION_BYTES = 6_000


@dataclass(frozen=True)
class Context:
    """`ids` are the memories in `text`. `omitted` counts those that did not fit."""

    text: str
    ids: tuple[str, ...]
    omitted: int

    def to_json(self) -> dict[str, object]:
        return {"text": self.text, "ids": list(self.ids), "omitted": self.omitted}


class Reader:
    """`name` tells a sub-agent from the main one. With no session, nothing is remembered."""

    def __init__(self, request: Request, host: HostFiles, name: str = "") -> None:
        self.request, self.host, self.name = request, host, name
        self.today, self.gate = request.today, Gate.of(request)
        self.is_capturing = not activity.is_paused(request.folder)

    def in_context(self) -> dict[str, Load]:
        session = self.request.session
        return self.request.ledger.loads.in_context(session, self.name) if session else {}

    def loading(self, room: int = ADDITION_BYTES) -> Loading:
        return Loading(self.request.workspace, self.gate, self.in_context(), self.host, room)

    def with_core(
        self, topic: str | None = None, cap: int = frame.HOST_BYTES
    ) -> tuple[str, Loading]:
        """The core, and the addition that follows it."""
        chosen = core.choose(self.gate, self.request.policy, self.host, topic)
        loading = self.loading(cap - frame.size(chosen.text) - 1)
        after_core(loading, chosen)
        return chosen.text, loading

    def deliver(self, loading: Loading, before: str = "") -> Context:
        """Put on record that the reader has this now."""
        self.request.ledger.marks.note_days([self.today])
        in_front = loading.ids("shown", "held", "host")
        self.request.ledger.hits.note_shown(in_front, self.today)
        if self.request.session:
            now = format_time(self.request.now)
            loads = [
                x if self.is_capturing or x.via != "path" else replace(x, detail="")
                for x in loading.loads
            ]
            self.request.ledger.loads.note(self.request.session, self.name, loads, now)
        for load in loading.loads:
            if load.via in ("path", "moment") and load.verdict in ("shown", "held", "host"):
                has_place = load.via == "path" and load.verdict != "host"
                self.count_hit(load.id, load.via, load.detail if has_place else None)
        shown = loading.ids("shown")
        text = "\n".join(filter(None, [before, loading.text()]))
        return Context(
            text,
            tuple(id for id in shown if not id.startswith("mode:")),
            len(set(loading.ids("cut")) - set(shown)),
        )

    def count_hit(self, id: str, how: str, place: str | None = None) -> None:
        if self.is_capturing:
            session = self.request.session or self.request.actor
            self.request.ledger.hits.note([id], self.today, session, how, place)


@dataclass(frozen=True)
class Occasion:
    """With no `paths`, `when`, `prompt` or `modes`, it is the start of a conversation."""

    paths: Sequence[str] = ()
    when: Sequence[str] = ()
    prompt: str | None = None
    topic: str | None = None
    modes: Sequence[str] = ()

    @property
    def is_start(self) -> bool:
        return not (self.paths or self.when or self.modes) and self.prompt is None


def in_project(workspace: Workspace, path: str) -> str:
    checkout = workspace.checkout
    if (relative := scopes.relative(path, checkout.start, checkout.work_tree)) is None:
        raise InvalidInput(f"{one_line(path)!r} is outside this project", "name one of its files")
    return relative


def gather(reader: Reader, occasion: Occasion) -> tuple[str, Loading]:
    """The core, if it is called for, and all else."""
    room = min(core_room(reader.request.policy), frame.HOST_BYTES)
    if occasion.is_start:
        return reader.with_core(occasion.topic, max(room, 0))
    loading = reader.loading(room)
    retract(loading, reader.in_context())
    for name in occasion.modes:
        core.load(loading, name)
    for when in occasion.when:
        is_named = when.lower() in moments.MOMENTS
        for_moment(loading, [when.lower()] * is_named, "" if is_named else when)
    for_paths(loading, [in_project(reader.request.workspace, path) for path in occasion.paths])
    for_prompt(loading, intent.own_words((occasion.prompt or "")[:MAX_QUERY]))
    return "", loading


def context(request: Request, occasion: Occasion) -> Context:
    reader = Reader(request, HostFiles(None, None))
    core, loading = gather(reader, occasion)
    return reader.deliver(loading, core)
