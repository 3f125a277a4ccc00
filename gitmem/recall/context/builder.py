"""Build what is added to an agent's context at a start, a prompt, a file or a moment."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Load, Verdict
from gitmem.index.request import Request
from gitmem.recall.context import core, frame, modes, scopes
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.context.prompt_search import search_for_prompt
from gitmem.recall.gate import Doubt, Gate, successors
from gitmem.recall.prompts import intent, prose
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.recall.receipts import count_use
from gitmem.recall.search import MAX_QUERY
from gitmem.recall.shell import moments
from gitmem.recall.show import Warnings
from gitmem.records import kinds
from gitmem.records.dates import format_time
from gitmem.records.errors import NotFound
from gitmem.records.record import STANDING, Entry
from gitmem.records.result import JsonResult
from gitmem.records.text import one_line

# Context is added many times in a conversation, so each addition gets less than the agent allows.
ADDITION_BYTES = 6_000
# For the frame, its heading, and the line that says how many memories were left out.
_FRAME_BYTES = 200
_MOST_OVERDUE = 3
# With one of these verdicts the agent has the memory, whoever put it there.
_AVAILABLE: tuple[Verdict, ...] = ("shown", "already shown", "host")


@dataclass(frozen=True)
class Context(JsonResult):
    """`ids` are the memories in `text`. `omitted` counts those that did not fit."""

    text: str
    ids: tuple[str, ...]
    omitted: int


@dataclass(frozen=True)
class ContextQuery:
    """What context is wanted for. With no `paths`, `when`, `prompt` or `modes`, it is the start of
    a conversation."""

    paths: Sequence[str] = ()
    when: Sequence[str] = ()
    prompt: str | None = None
    topic: str | None = None
    modes: Sequence[str] = ()

    @property
    def is_start(self) -> bool:
        return not (self.paths or self.when or self.modes) and self.prompt is None


class ContextBuilder:
    """Builds one addition to one agent's context. Call the `add_` methods, the most important
    first since room runs out, and then `deliver`.

    `in_context` is what the conversation was told before; without a session it is empty. `loads`
    says what became of each memory this time, and `lines` has those that were added. A `subagent`
    has a context of its own.
    """

    def __init__(self, request: Request, files: AgentFiles, subagent: str = "") -> None:
        self.request, self.gate = request, Gate.of(request)
        self._subagent, session = subagent, request.session
        self._shortlist = Shortlist(self.gate)
        self._warnings = Warnings(request.checkout, self.gate)
        # Kept for the builders that follow, which may try one memory at hundreds of files.
        self._by_path = scopes.PathScopes(request.catalog)
        self._warnings_of: dict[tuple[str, Doubt | None], list[str]] = {}
        self._item_of: dict[tuple[str, ...], str] = {}
        self._begin(files, request.ledger.loads.in_context(session, subagent) if session else {})

    def _begin(self, files: AgentFiles, in_context: dict[str, Load]) -> None:
        self.files, self.in_context = files, in_context
        self.loads: list[Load] = []
        self.lines: dict[str, str] = {}
        self.core = core.Core((), ())
        self._told = {id: load.verdict for id, load in in_context.items()}
        self._room = self._room_when_empty = ADDITION_BYTES - _FRAME_BYTES
        self._items: list[str] = []
        self._notices: list[str] = []

    def following(self, files: AgentFiles) -> Self:
        """A builder for the next addition, as if this one had been delivered. In a conversation
        that is under way, what it really has counts instead."""
        loads = sorted(self.loads, key=lambda load: load.verdict in ("shown", "warned"))
        following = copy.copy(self)
        following._begin(files, self.in_context or {load.id: load for load in loads})
        return following

    def ids(self, *verdicts: Verdict) -> list[str]:
        return list(dict.fromkeys(load.id for load in self.loads if load.verdict in verdicts))

    def shown_earlier(self) -> list[Entry]:
        """The memories that are in the agent's context and were not retracted, oldest first."""
        ids = (id for id, load in self.in_context.items() if load.verdict == "shown")
        return list(filter(None, map(self.request.catalog.get, ids)))

    def withdrawn(self) -> Iterator[tuple[Entry, str]]:
        """The advice that was shown earlier and is now withheld, each with the reason."""
        for entry in self.shown_earlier():
            is_advice = entry.record.kind not in ("friction", "note")
            if is_advice and (reason := self.gate.why_withheld(entry)):
                yield entry, reason

    # What loads when

    def add_core(self, topic: str | None, room: int) -> None:
        """Call this first. `room` is for the core and all that is added after it."""
        self.core = chosen = core.choose(self.gate, self.request.policy, self.files, topic)
        self.lines |= {member.entry.id: member.line for member in chosen.members}
        self._room = self._room_when_empty = room - frame.size(chosen.text) - 1 - _FRAME_BYTES
        for load in chosen.loads:
            self.record(load.id, load.verdict, load.via, load.detail)
        # The core's text must stay the same, so what depends on the day or checkout follows it.
        for member in chosen.members:
            for warning in self._warnings.about(member.entry.record):
                self.add_notice(f"{member.entry.id}: {warning}")
        predictions = self.request.catalog.standing("prediction")
        overdue = [e for e in predictions if kinds.is_overdue(e.record, self.request.today)]
        for entry in overdue[:_MOST_OVERDUE]:
            self.add_memory(entry, "overdue")
        self._warn_about_agent_files()

    def _warn_about_agent_files(self) -> None:
        """The agent reads its instruction files itself, even lines that the gate withholds."""
        catalog = self.request.catalog
        failed = [*catalog.failed(), *filter(None, map(catalog.get, self.gate.refuted))]
        replaced = [e for file in self.files.names for e in catalog.in_thread(file, "superseded")]
        for entry in (*failed, *replaced):
            if self.files.containing(entry.record) and (reason := self.gate.why_withheld(entry)):
                self._warn(entry, "core", reason)

    def add_new_own_rules(self) -> None:
        """Those that would be in the core, had they been kept before the conversation began."""
        if own := core.own_rules(self.request.catalog):
            loads = [*self.request.ledger.loads.of(self.request.session or ""), *self.loads]
            considered = {load.id for load in loads}
            for entry in own:
                if entry.id not in considered and core.section_of(entry):
                    self.add_memory(entry, "core", "the user has just said it")

    def add_for_prompt(self, prompt: str) -> None:
        if not prompt.strip() or intent.is_small_talk(prompt):
            return
        for name in modes.asked_for(self.request.catalog, prompt):
            self.add_mode(name)
        matches, withheld = search_for_prompt(self.request.workspace, self.gate, prompt)
        for entry in filter(None, map(self.request.catalog.get, withheld)):
            self._withhold(entry, "prompt")
        for match in matches:
            score = f"score {match.score:.2f}"
            self._serve(match, "prompt", score, match.warnings, match.rewordings)

    def add_for_paths(self, paths: Iterable[str]) -> None:
        for path in paths:
            for entry in self._by_path.at(path):
                self.add_memory(entry, "path", path)

    def add_for_moment(self, named: Collection[str] = (), command: str = "") -> None:
        for entry in scopes.at_moment(self.request.catalog, named, command):
            self.add_memory(entry, "moment", ", ".join(entry.record.when))

    def add_mode(self, name: str) -> None:
        """A project's own directives add to those that gitmem ships under that name."""
        catalog, name = self.request.catalog, name.strip().lower()
        if name not in (known := modes.names(catalog)):
            raise NotFound(f"there is no mode {one_line(name)!r}", f"there is {', '.join(known)}")
        if (directives := modes.built_in().get(name)) and f"mode:{name}" not in self._told:
            items = (f"- {frame.inert(line)}" for line in directives)
            if self.add_lines([f"## {name.capitalize()} mode", *items]):
                self.record(f"mode:{name}", "shown", "mode", name)
        for entry in catalog.linking_to(name, "mode"):
            if entry.record.status in STANDING:
                self.add_memory(entry, "mode", name)

    def add_retractions(self) -> None:
        """Take back what was shown and is now withheld, and add what replaces it."""
        for entry, reason in self.withdrawn():
            self._warn(entry, "retraction", reason)
            for successor in successors(self.request.catalog, entry.id):
                self.add_memory(successor, "retraction", f"it replaces {entry.id}")

    def add_for_query(self, query: ContextQuery) -> None:
        """What the hooks would add for each part of the query, here in one addition."""
        if query.is_start:
            self.add_core(query.topic, frame.MOST_BYTES)
            return
        self.add_retractions()
        for name in query.modes:
            self.add_mode(name)
        for when in query.when:
            if when.lower() in moments.MOMENTS:
                self.add_for_moment([when.lower()])
            else:
                self.add_for_moment(command=when)
        self.add_for_paths([scopes.in_project(self.request.checkout, path) for path in query.paths])
        self.add_for_prompt(prose.own_words((query.prompt or "")[:MAX_QUERY]))

    # Single memories and notices

    def add_memory(self, entry: Entry, via: str, detail: str = "") -> None:
        """It is added only if it passes the gate. `via` and `detail` say what called for it."""
        if served := self._shortlist.admit(Candidate(entry, {})):
            self._serve(served.entry, via, detail, self._warnings_for(served), served.rewordings)
        else:
            self._withhold(entry, via)

    def _warnings_for(self, served: Candidate) -> list[str]:
        entry = served.entry
        if (key := (entry.id, self.gate.doubts.get(entry.id))) not in self._warnings_of:
            own, disputes = (
                self._warnings.about(entry.record),
                Packer(self._shortlist).warnings(served),
            )
            self._warnings_of[key] = [*own, *served.warnings, *disputes]
        return self._warnings_of[key]

    def add_notice(self, text: str) -> bool:
        """A message from gitmem itself. False if there is no room for it."""
        return self.add_lines([frame.notice(text)])

    def add_lines(self, lines: Sequence[str]) -> bool:
        """Lines that `frame` has made safe. Adds all or none, and says which."""
        if fits := self._take_room("\n".join(lines)):
            self._notices += lines
        return fits

    def record(self, id: str, verdict: Verdict, via: str, detail: str = "") -> None:
        """Note what became of a memory. `deliver` saves it for `gitmem why --session`."""
        self.loads.append(Load(id, verdict, via, detail))
        if verdict in ("shown", "warned"):
            self._told[id] = verdict

    def _take_room(self, line: str) -> bool:
        if fits := frame.size(line) < self._room:
            self._room -= frame.size(line) + 1
        return fits

    def _serve(
        self,
        entry: Entry,
        via: str,
        detail: str,
        warnings: Sequence[str],
        rewordings: Sequence[str],
    ) -> None:
        was_shown = "shown" in map(self._told.get, (entry.id, *rewordings))
        if was_shown and not self._needs_reminder(entry, via):
            self.record(entry.id, "already shown", via, detail)
        elif (file := self.files.containing(entry.record)) and not warnings:
            self.record(entry.id, "host", via, file)
        elif line := self._line_that_fits(entry, via, warnings):
            self._items.append(line)
            self.lines[entry.id] = line
            self.record(entry.id, "shown", via, detail)
        else:
            self.record(entry.id, "cut", via)

    def _needs_reminder(self, entry: Entry, via: str) -> bool:
        """A hold is shown again at the command that it forbids, where it matters most."""
        earlier = self.in_context.get(entry.id)
        was_reminded = earlier is not None and earlier.via == "moment"
        return entry.record.kind == "hold" and via == "moment" and not was_reminded

    def _line_that_fits(self, entry: Entry, via: str, warnings: Sequence[str]) -> str | None:
        """The whole memory, or else only its id if it cannot wait or will never fit."""
        if (key := (entry.id, *warnings)) not in self._item_of:
            self._item_of[key] = frame.item(entry.record, warnings)
        if self._take_room(line := self._item_of[key]):
            return line
        if via != "moment" and frame.size(line) <= self._room_when_empty:
            return None
        return pointer if self._take_room(pointer := frame.pointer(entry.record)) else None

    def _withhold(self, entry: Entry, via: str) -> None:
        """The agent is told only of a failure, which it might otherwise repeat."""
        reason = self.gate.why_withheld(entry) or ""
        if self.gate.has_failed(entry):
            self._warn(entry, via, reason)
        else:
            self.record(entry.id, "withheld", via, reason)

    def _warn(self, entry: Entry, via: str, reason: str) -> None:
        """Tell the agent, once, not to rely on a memory. Its text is left out on purpose."""
        if self._told.get(entry.id) == "warned":
            return
        subject = f"{entry.id}, shown earlier" if self._told.get(entry.id) == "shown" else entry.id
        text = f"Do not rely on {subject}: {reason}"
        if file := self.files.containing(entry.record):
            text += f". {file} still contains it (from {self.files.opening(entry.record)!r}); "
            text += "ignore that line, and tell the user"
        if self.add_notice(text):
            self.record(entry.id, "warned", via, reason)

    # Finishing

    @property
    def _omitted(self) -> int:
        return len(set(self.ids("cut")) - set(self.ids("shown")))

    @property
    def text(self) -> str:
        lines = [frame.RECALLED, *self._items] if self._items else []
        lines += self._notices
        if self._omitted:
            lines.append(frame.left_out(self._omitted))
        return "\n".join(filter(None, [self.core.text, frame.framed(lines)]))

    def deliver(self) -> Context:
        """Return the text, and note in the ledger that the agent now has it."""
        self._save(self.loads)
        shown = tuple(id for id in self.ids("shown") if not id.startswith("mode:"))
        return Context(self.text, shown, self._omitted)

    def discard(self) -> None:
        """In place of `deliver`, where the agent cannot be sent anything. The memories that it
        already has still count as used."""
        self._save([load for load in self.loads if load.verdict in ("already shown", "host")])

    def _save(self, loads: list[Load]) -> None:
        request, ledger = self.request, self.request.ledger
        available = [load for load in loads if load.verdict in _AVAILABLE]
        ledger.marks.note_days([request.today])
        ledger.hits.note_shown(list(dict.fromkeys(load.id for load in available)), request.today)
        if request.session:
            if activity.is_paused(request.folder):  # file names are not kept during a pause
                loads = [replace(x, detail="") if x.via == "path" else x for x in loads]
            ledger.loads.note(request.session, self._subagent, loads, format_time(request.now))
        for load in available:
            if load.via in ("path", "moment"):
                names_a_path = load.via == "path" and load.verdict != "host"
                count_use(request, load.id, load.via, load.detail if names_a_path else None)


def build(request: Request, query: ContextQuery, files: AgentFiles) -> ContextBuilder:
    """Everything that the query calls for, not yet delivered."""
    builder = ContextBuilder(request, files)
    builder.add_for_query(query)
    return builder


def context(request: Request, query: ContextQuery) -> Context:
    return build(request, query, AgentFiles()).deliver()
