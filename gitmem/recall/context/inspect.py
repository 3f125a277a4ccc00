"""What loads where, what it costs, and why. Nothing here writes to the ledger.

Every figure comes from the builder that the hooks use. A file, a moment or a prompt is tried in a
conversation that has started, and so has the core.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from gitmem.index.ledger.conversations import KEPT
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.context import builder, core, frame, reasons, scopes
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.context.builder import ADDITION_BYTES, ContextBuilder, ContextQuery
from gitmem.records.policy import BYTES_PER_TOKEN
from gitmem.records.record import STANDING, Entry
from gitmem.records.result import JsonResult
from gitmem.records.violations import core_room

_CROWDED_TOKENS = ADDITION_BYTES // BYTES_PER_TOKEN // 2
_SHOWINGS_BEFORE_IDLE = 10
_MOST_CONVERSATIONS = 5


@dataclass(frozen=True)
class Placement:
    """Whether one memory would load, and why."""

    id: str
    text: str
    tokens: int
    loads: bool
    reason: str


@dataclass(frozen=True)
class Trial:
    """What one hook would add. `tokens` counts all its text, the frame included."""

    tokens: int
    placements: tuple[Placement, ...]


@dataclass(frozen=True)
class Inspection(JsonResult):
    """`tokens` counts all that the hook would add, the frame included. `folders` and `moments` give
    that count for the fullest file and for one command. `idle` are in the core, and were never
    used in ten conversations or more."""

    core_tokens: int
    core_budget: int
    tokens: int
    placements: tuple[Placement, ...]
    folders: Mapping[str, int]
    moments: Mapping[str, int]
    crowded: tuple[str, ...]
    dead_scopes: Mapping[str, tuple[str, ...]]
    idle: tuple[str, ...]
    conversations: tuple[Mapping[str, str], ...]

    @property
    def dead_globs(self) -> dict[str, list[str]]:
        """The ids by glob, the glob with the most memories first."""
        ids: dict[str, list[str]] = {}
        for id, globs in self.dead_scopes.items():
            for glob in globs:
                ids.setdefault(glob, []).append(id)
        return dict(sorted(ids.items(), key=lambda item: (-len(item[1]), item[0])))


class Rehearsal:
    """A conversation with `agent` that has just started, and that leaves no trace.

    `directive` is what the start hook adds after the core.
    """

    def __init__(
        self, request: Request, agent: str | None, topic: str | None, directive: Sequence[str]
    ) -> None:
        self.request, self._agent = request, agent
        self.start = builder.build(request, ContextQuery(topic=topic), self._files())
        self.start.add_lines(directive)

    def _files(self, paths: Sequence[str] = ()) -> AgentFiles:
        return AgentFiles(self._agent, self.request.checkout.work_tree, paths)

    def answer(self, query: ContextQuery) -> ContextBuilder:
        if query.is_start:
            return self.start
        paths = [scopes.in_project(self.request.checkout, path) for path in query.paths]
        built = self.start.following(self._files(paths))
        built.add_for_query(query)
        return built

    def tokens_at(self, file: str) -> int:
        built = self.start.following(self._files([file]))
        built.add_for_paths([file])
        return frame.tokens(built.text)


def _cost(entry: Entry) -> int:
    return frame.tokens(frame.item(entry.record))


def _called_for(built: ContextBuilder) -> dict[str, Placement]:
    placed: dict[str, Placement] = {}
    for load in sorted(built.loads, key=lambda load: load.verdict != "shown"):
        if load.id not in placed and (entry := built.gate.catalog.get(load.id)):
            cost = frame.tokens(built.lines[load.id]) if load.id in built.lines else _cost(entry)
            reason = reasons.of_load(built, load, entry)
            placed[load.id] = Placement(entry.id, entry.text, cost, load.verdict == "shown", reason)
    return placed


def trial(rehearsal: Rehearsal, query: ContextQuery, also: Sequence[Entry] = ()) -> Trial:
    """The memories that the query calls for, and then why it does not call for those in `also`."""
    built = rehearsal.answer(query)
    placed = _called_for(built)
    for entry in (entry for entry in also if entry.id not in placed):
        reason = reasons.of_no_load(built, entry, query)
        placed[entry.id] = Placement(entry.id, entry.text, _cost(entry), False, reason)
    return Trial(frame.tokens(built.text), tuple(placed.values()))


def _with_such_a_scope(request: Request, query: ContextQuery) -> Iterator[Entry]:
    """The memories that another query of the same form might load."""
    for entry in () if query.is_start else request.catalog.entries():
        record = entry.record
        is_advice = record.status in STANDING and record.kind not in ("note", "friction")
        has_scope = (query.paths and record.paths) or (query.when and record.when)
        if is_advice and (has_scope or query.prompt is not None):
            yield entry


def _served(start: ContextBuilder, scope: str) -> dict[str, list[Entry]]:
    gate, catalog = start.gate, start.gate.catalog
    found = {
        target: [e for e in catalog.linking_to(target, scope) if not gate.why_withheld(e)]
        for target in catalog.targets(scope)
    }
    return {target: entries for target, entries in found.items() if entries}


def _match_globs(
    start: ContextBuilder,
) -> tuple[dict[str, dict[str, int]], dict[str, tuple[str, ...]]]:
    """For each file, the cost of each memory that it adds. For each memory, its dead globs."""
    files, in_the_core = start.request.checkout.files(), set(start.ids("shown", "host"))
    costs: dict[str, dict[str, int]] = {}
    dead: dict[str, tuple[str, ...]] = {}
    for pattern, entries in _served(start, "paths").items():
        matched = [] if pattern.startswith("!") else list(filter(scopes.matcher(pattern), files))
        for entry in entries:
            if not matched and not pattern.startswith("!") and entry.store != "user":
                dead[entry.id] = (*dead.get(entry.id, ()), pattern)
            cost, has_exceptions = _cost(entry), any(p.startswith("!") for p in entry.record.paths)
            for file in () if entry.id in in_the_core else matched:
                if not has_exceptions or scopes.covers(entry.record.paths, file):
                    costs.setdefault(file, {})[entry.id] = cost
    return costs, dead


def _by_folder(rehearsal: Rehearsal, costs: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    """The dearest first. Only a folder's fullest file is tried, and each set of memories once."""
    by_cost = sorted(costs, key=lambda file: sum(costs[file].values()))
    fullest = {str(PurePosixPath(file).parent): file for file in by_cost}
    alike = {frozenset(costs[file]): file for file in fullest.values()}
    tokens_at = functools.cache(rehearsal.tokens_at)
    tokens = {folder: tokens_at(alike[frozenset(costs[file])]) for folder, file in fullest.items()}
    ranked = sorted(tokens.items(), key=lambda item: (-item[1], item[0]))
    return {folder: cost for folder, cost in ranked if cost}


def _by_moment(rehearsal: Rehearsal) -> dict[str, int]:
    return {
        when: frame.tokens(rehearsal.answer(ContextQuery(when=[when])).text)
        for when in _served(rehearsal.start, "when")
    }


def idle_members(workspace: Workspace, chosen: core.Core) -> list[Entry]:
    shown, used = workspace.ledger.loads.times_shown("core"), workspace.ledger.hits.ids()
    return [
        member.entry
        for member in chosen.members
        if shown.get(member.entry.id, 0) >= _SHOWINGS_BEFORE_IDLE
        and not (member.entry.id in used or member.entry.record.hits)
    ]


def inspect(rehearsal: Rehearsal, query: ContextQuery, only: Entry | None = None) -> Inspection:
    """With `only`, the placements are of that one memory, whatever its status and scope."""
    request, chosen = rehearsal.request, rehearsal.start.core
    tried = trial(rehearsal, query, [only] if only else list(_with_such_a_scope(request, query)))
    costs, dead = _match_globs(rehearsal.start)
    folders = _by_folder(rehearsal, costs)
    recent = request.ledger.conversations.since(request.now - KEPT)[:_MOST_CONVERSATIONS]
    return Inspection(
        core_tokens=frame.tokens(chosen.text),
        core_budget=core_room(request.policy) // BYTES_PER_TOKEN,
        tokens=tried.tokens,
        placements=tuple(one for one in tried.placements if only is None or one.id == only.id),
        folders=folders,
        moments=_by_moment(rehearsal),
        crowded=tuple(folder for folder, cost in folders.items() if cost > _CROWDED_TOKENS),
        dead_scopes=dead,
        idle=tuple(entry.id for entry in idle_members(request.workspace, chosen)),
        conversations=tuple(
            {"session": c.session, "agent": c.agent, "last": c.last} for c in recent
        ),
    )
