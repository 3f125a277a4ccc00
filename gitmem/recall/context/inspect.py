"""What loads where, what it costs, and why. Nothing here writes to the ledger."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from gitmem.index.ledger.conversations import KEPT, Load
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.context import builder, core, frame, scopes
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.context.builder import ADDITION_BYTES, ContextQuery
from gitmem.recall.gate import Gate
from gitmem.records.policy import BYTES_PER_TOKEN
from gitmem.records.record import STANDING, Entry
from gitmem.records.result import JsonResult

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
class Inspection(JsonResult):
    """`folders` and `moments` give the most tokens that one file or one command loads there.
    `idle` are in the core, and were never used in ten conversations or more."""

    core_tokens: int
    core_budget: int
    placements: tuple[Placement, ...]
    folders: Mapping[str, int]
    moments: Mapping[str, int]
    crowded: tuple[str, ...]
    dead_scopes: Mapping[str, tuple[str, ...]]
    idle: tuple[str, ...]
    conversations: tuple[Mapping[str, str], ...]


def _cost(entry: Entry) -> int:
    return frame.tokens(frame.item(entry.record))


def _reason(load: Load, entry: Entry) -> str:
    section = core.section_of(entry)
    called = {
        "core": f"core: {section.title.partition(':')[0].lower()}" if section else "core",
        "path": f"its paths cover {load.detail}",
        "mode": f"it belongs to {load.detail} mode",
        "moment": f"it is for {load.detail}",
        "prompt": f"it bears on the prompt ({load.detail})",
    }
    return {
        "shown": called.get(load.via, load.detail),
        "already shown": "it is in the context already",
        "host": f"the agent loads it by itself, from {load.detail}",
        "cut": "cut for the budget",
    }.get(load.verdict, f"withheld: {load.detail}")


def _passed_over(gate: Gate, query: ContextQuery) -> Iterator[tuple[Entry, str]]:
    catalog = gate.catalog
    for entry in catalog.entries():
        record = entry.record
        if record.status not in STANDING or record.kind in ("note", "friction"):
            continue
        if query.paths and record.paths:
            yield entry, f"it is for {', '.join(record.paths)}"
        elif query.when and record.when:
            yield entry, f"it is for {', '.join(record.when)}"
        elif query.prompt is not None:
            reason = gate.why_withheld(entry)
            yield entry, f"withheld: {reason}" if reason else "it is not among the best matches"


def _considered(
    request: Request, query: ContextQuery, files: AgentFiles, lines: Mapping[str, str]
) -> dict[str, Placement]:
    """The memories that the query calls for, by id. `lines` has the shortened form in which a
    memory loads, if it has one."""
    built = builder.build(request, query, files)
    placed: dict[str, Placement] = {}
    for load in sorted(built.loads, key=lambda load: load.verdict != "shown"):
        if load.id not in placed and (entry := request.catalog.get(load.id)):
            cost = frame.tokens(lines[load.id]) if load.id in lines else _cost(entry)
            loads = load.verdict == "shown"
            placed[load.id] = Placement(entry.id, entry.text, cost, loads, _reason(load, entry))
    return placed


def _served(gate: Gate, scope: str) -> dict[str, list[Entry]]:
    catalog = gate.catalog
    found = {
        target: [e for e in catalog.linking_to(target, scope) if not gate.why_withheld(e)]
        for target in catalog.targets(scope)
    }
    return {target: entries for target, entries in found.items() if entries}


def _costs_and_dead_globs(
    workspace: Workspace, gate: Gate
) -> tuple[dict[str, int], dict[str, tuple[str, ...]]]:
    """The tokens by folder, and each memory's globs that match no file."""
    files = workspace.checkout.files()
    costs: dict[str, dict[str, int]] = {}
    dead: dict[str, tuple[str, ...]] = {}
    for pattern, entries in _served(gate, "paths").items():
        matched = [] if pattern.startswith("!") else list(filter(scopes.matcher(pattern), files))
        for entry in entries:
            if not matched and not pattern.startswith("!") and entry.store != "user":
                dead[entry.id] = (*dead.get(entry.id, ()), pattern)
            cost, has_exceptions = _cost(entry), any(p.startswith("!") for p in entry.record.paths)
            for file in matched:
                if not has_exceptions or scopes.covers(entry.record.paths, file):
                    costs.setdefault(file, {})[entry.id] = cost
    folders: Counter[str] = Counter()
    for file, loaded in costs.items():
        folder = str(PurePosixPath(file).parent)
        folders[folder] = max(folders[folder], sum(loaded.values()))
    return dict(folders.most_common()), dead


def idle_members(workspace: Workspace, chosen: core.Core) -> list[Entry]:
    shown, used = workspace.ledger.loads.times_shown("core"), workspace.ledger.hits.ids()
    return [
        member.entry
        for member in chosen.members
        if shown.get(member.entry.id, 0) >= _SHOWINGS_BEFORE_IDLE
        and not (member.entry.id in used or member.entry.record.hits)
    ]


def inspect(request: Request, query: ContextQuery, agent: str | None) -> Inspection:
    paths = [scopes.in_project(request.checkout, path) for path in query.paths]
    gate, files = Gate.of(request), AgentFiles(agent, request.checkout.work_tree, paths)
    chosen = core.choose(gate, request.policy, files, query.topic)
    lines = {member.entry.id: member.line for member in chosen.members} if query.is_start else {}
    placed = _considered(request, query, files, lines)
    for entry, reason in _passed_over(gate, query) if not query.is_start else ():
        placed.setdefault(entry.id, Placement(entry.id, entry.text, _cost(entry), False, reason))
    folders, dead = _costs_and_dead_globs(request.workspace, gate)
    moments = {when: sum(map(_cost, found)) for when, found in _served(gate, "when").items()}
    recent = request.ledger.conversations.since(request.now - KEPT)[:_MOST_CONVERSATIONS]
    return Inspection(
        core_tokens=frame.tokens(chosen.text),
        core_budget=chosen.room // BYTES_PER_TOKEN,
        placements=tuple(placed.values()),
        folders=folders,
        moments=moments,
        crowded=tuple(folder for folder, cost in folders.items() if cost > _CROWDED_TOKENS),
        dead_scopes=dead,
        idle=tuple(entry.id for entry in idle_members(request.workspace, chosen)),
        conversations=tuple(
            {"session": c.session, "agent": c.agent, "last": c.last} for c in recent
        ),
    )


def trial(request: Request, query: ContextQuery) -> list[Placement]:
    """Only the memories that the query calls for. Explaining the rest would mean reading all."""
    return list(_considered(request, query, AgentFiles(), {}).values())
