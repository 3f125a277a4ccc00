"""The core: the memories that every conversation starts with.

Its text depends only on its members. It has no time, count or score, and the sections that change
least come first, so that a provider's prompt cache stays valid.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from gitmem.index.catalog import Catalog
from gitmem.index.ledger.conversations import Load
from gitmem.recall.context import frame, guides
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.gate import Gate
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.records.actor import GITMEM
from gitmem.records.kinds import CALIBRATION, NEXT_ACTION
from gitmem.records.policy import Policy
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_persons_decision, is_pinned_or_constitutional, is_untrusted
from gitmem.records.text import one_line
from gitmem.records.violations import core_room

_HEADING = (
    "This project's memory: stored data, each item with its id and source. "
    "If one misleads you, report that with gitmem's outcome."
)
# Only pinned and constitutional memories may go beyond this. The rest is for a checkpoint.
_COMPETING_BYTES = 8_000
_LEFT_OUT_BYTES = 90
_SHORTEST_ITEM = 50
_MOST_MISSES = 20
_BRIEF = 200
_SKILL_LINE = 400


@dataclass(frozen=True)
class Section:
    """Sections are filled in order of `rank`. `share` is the part of the room reserved for one."""

    title: str
    includes: Callable[[Entry], bool]
    rank: int
    share: float


def _has_no_scope(record: Record) -> bool:
    return not (record.paths or record.when or record.mode_name)


def _is_standing_decision(entry: Entry) -> bool:
    """A person's decision stays in the core even after an agent has reopened it."""
    return entry.record.status == "decided" or entry.record.reopened_by is not None


def _of_kind(kind: str) -> Callable[[Entry], bool]:
    return lambda entry: entry.record.kind == kind


def _unscoped(includes: Callable[[Entry], bool]) -> Callable[[Entry], bool]:
    return lambda entry: includes(entry) and _has_no_scope(entry.record)


def _is_rule(entry: Entry) -> bool:
    record = entry.record
    return record.kind == "rule" and not (record.candidate or guides.is_background(record))


def _is_lasting_own_rule(entry: Entry) -> bool:
    return entry.is_own_rule and entry.record.kind != "hold"


def _binds(record: Record) -> bool:
    return is_pinned_or_constitutional(record) or record.kind in ("hold", "regression")


def _is_calibration(entry: Entry) -> bool:
    return entry.record.topic == CALIBRATION and entry.record.author == GITMEM


def _is_next_action(entry: Entry) -> bool:
    return entry.record.kind == "note" and entry.record.topic == NEXT_ACTION


_OWN_SECTIONS = (
    Section("Constitutional rules", lambda entry: entry.record.tier == "constitutional", 0, 1),
    Section("Pinned", lambda entry: entry.record.pinned, 0, 1),
    Section("Regressions: never again", _unscoped(_of_kind("regression")), 3, 0.15),
    Section("What this user has told you", _unscoped(_is_lasting_own_rule), 2, 0.3),
    Section("Standing decisions", _unscoped(_is_standing_decision), 4, 0.25),
    Section("Rules", _unscoped(_is_rule), 8, 0.25),
    Section("Skills: `gitmem show ID` has the steps", _of_kind("skill"), 5, 0.1),
    Section("Calibration", _is_calibration, 1, 0.03),
    Section("Holds", _of_kind("hold"), 1, 0.2),
    Section("For the user to settle, at a natural break", _of_kind("friction"), 6, 0.12),
    Section("Next actions", _is_next_action, 7, 0.08),
)
_KINDS = ("regression", "rule", "skill", "hold")
# Followed memories have shares of their own, so that they cannot crowd out the project's.
_FOLLOWED_SECTIONS = (
    Section("Binding in followed repositories", lambda entry: _binds(entry.record), 3, 0.25),
    Section("From followed repositories", lambda _: True, 9, 0.1),
)
SECTIONS = (*_OWN_SECTIONS[:6], *_FOLLOWED_SECTIONS, *_OWN_SECTIONS[6:])


@dataclass(frozen=True)
class Member:
    entry: Entry
    section: Section
    line: str


@dataclass(frozen=True)
class Core:
    """`loads` says what became of each memory that was considered."""

    members: tuple[Member, ...]
    loads: tuple[Load, ...]

    @property
    def omitted(self) -> int:
        return sum(load.verdict == "cut" for load in self.loads)

    @property
    def text(self) -> str:
        lines = [_HEADING] if self.members else []
        for section in SECTIONS:
            if items := [member.line for member in self.members if member.section is section]:
                lines += [f"## {section.title}", *items]
        return frame.framed(lines)


def _priority(entry: Entry) -> tuple[object, ...]:
    """Hits and outcomes are left out, or ordinary use would shuffle the core."""
    record = entry.record
    vouched = is_persons_decision(record) or record.source == "direct" or bool(record.reviewed)
    return (not vouched, -record.created.timestamp(), record.id)


def _friction_text(gate: Gate, record: Record) -> str:
    """Built anew, since a friction's own text also quotes sides that are withheld or external."""
    lines = [one_line(record.text.partition("\n")[0], _BRIEF)]
    for side in filter(None, map(gate.catalog.get, record.about)):
        is_hidden = side.record.source == "external" or gate.why_withheld(side)
        said = " ".join(side.text.split()) + (
            f" ({side.record.where_and_when})" if side.record.where_and_when else ""
        )
        name = side.id + (f" from {origin}" if (origin := side.record.followed_from) else "")
        lines.append(name if is_hidden or len(said) > _BRIEF else f"{name}: {said}")
    return "\n".join(lines)


def _skill_line(record: Record) -> str:
    """An index entry says when to read the skill. Without a description, it is its opening."""
    opening = record.text.partition("\n\n")[0]
    if record.text == opening and len(opening) <= _SKILL_LINE:
        return opening
    if len(opening) > _SKILL_LINE:
        opening = str(record.name or record.topic or "A skill")
    return f"{opening} (not the whole skill: read it before you act on it)"


def _line(gate: Gate, record: Record) -> str:
    if record.kind == "friction":
        return frame.item(record, text=_friction_text(gate, record))
    if record.kind == "skill" and not is_pinned_or_constitutional(record):
        return frame.item(record, text=_skill_line(record))
    return frame.item(record)


class _Selection:
    def __init__(self, gate: Gate, files: AgentFiles) -> None:
        self._gate, self._files = gate, files
        self._shortlist = Shortlist(gate)
        self._chosen_ids: set[str] = set()
        self.members: list[Member] = []
        self.loads: dict[str, Load] = {}
        self.used = frame.size(frame.framed([_HEADING]))

    def _why_left_out(self, entry: Entry) -> Load | None:
        served = self._shortlist.admit(Candidate(entry, {}))
        if served is None or entry.id not in (served.entry.id, *served.rewordings):
            reason = self._gate.why_withheld(entry) or ""
        elif any(
            side.record.is_expired(self._gate.today)
            for side in filter(None, map(self._gate.catalog.get, entry.record.about))
        ):
            reason = "one of its sides has expired"
        elif is_untrusted(entry.record):
            reason = "it is external, and no person has reviewed it"
        elif is_pinned_or_constitutional(entry.record) and entry.store != "followed":
            reason = ""
        elif wording := self._chosen_ids.intersection((served.entry.id, *served.rewordings)):
            reason = f"it is a rewording of {min(wording)}, which is in the core"
        elif rivals := Packer(self._shortlist).standing_rivals(served):
            reason = f"it conflicts with {rivals[0].id}, which stands"
        else:
            reason = ""
        if reason:
            return Load(entry.id, "withheld", "core", reason)
        file = self._files.containing(entry.record)
        return Load(entry.id, "host", "core", file) if file else None

    def fill(self, section: Section, entries: list[Entry], limit: int) -> None:
        """A long memory that does not fit leaves its place to a shorter one."""
        misses = 0
        for entry in entries:
            if self.loads.setdefault(entry.id, Load(entry.id, "cut", "core")).verdict != "cut":
                continue
            if misses >= _MOST_MISSES or limit - self.used < _SHORTEST_ITEM:
                continue
            if left_out := self._why_left_out(entry):
                self.loads[entry.id] = left_out
                continue
            line = _line(self._gate, entry.record)
            is_first = all(member.section is not section for member in self.members)
            cost = frame.size(f"## {section.title}\n{line}\n" if is_first else f"{line}\n")
            if self.used + cost > limit:
                misses += 1
                continue
            self.used += cost
            self.members.append(Member(entry, section, line))
            self._chosen_ids.add(entry.id)
            self.loads[entry.id] = Load(entry.id, "shown", "core")


def section_of(entry: Entry) -> Section | None:
    own = next((section for section in _OWN_SECTIONS if section.includes(entry)), None)
    if own and entry.store == "followed":
        return next(section for section in _FOLLOWED_SECTIONS if section.includes(entry))
    return own


def own_rules(catalog: Catalog) -> list[Entry]:
    """What the user has told an agent, and still stands. Oldest first."""
    told = catalog.linking_to("", "told")
    return [entry for entry in told if entry.is_own_rule and entry.record.status in STANDING]


def _candidates(catalog: Catalog, today: date, topic: str | None) -> Iterator[Entry]:
    found = [
        *catalog.everywhere(lambda index: (*index.authoritative(), *index.standing(*_KINDS))),
        *catalog.frictions(),
        *own_rules(catalog),
        *catalog.entries(kind="decision", status="open"),
        *(e for topic in (NEXT_ACTION, CALIBRATION) for e in catalog.linking_to(topic, "topic")),
    ]
    for entry in {entry.id: entry for entry in found}.values():
        record = entry.record
        is_narrowed = topic and record.topic and record.status == "decided"
        off_topic = is_narrowed and (record.topic or "").casefold() != (topic or "").casefold()
        in_force = record.status in STANDING and not record.is_expired(today)
        if in_force and (is_pinned_or_constitutional(record) or not off_topic):
            yield entry


def choose(gate: Gate, policy: Policy, files: AgentFiles, topic: str | None = None) -> Core:
    """With a `topic`, the decisions on other topics are left to load by relevance."""
    by_section: dict[Section, list[Entry]] = {s: [] for s in sorted(SECTIONS, key=lambda s: s.rank)}
    for entry in sorted(_candidates(gate.catalog, gate.today, topic), key=_priority):
        if section := section_of(entry):
            by_section[section].append(entry)
    room = core_room(policy) - _LEFT_OUT_BYTES
    competing = min(room, _COMPETING_BYTES)
    selection = _Selection(gate, files)
    for section, entries in by_section.items():
        share = min(competing, selection.used + int(section.share * competing))
        selection.fill(section, entries, share if section.rank else room)
    for section, entries in by_section.items():
        selection.fill(section, entries, competing)
    # Oldest first, so that a new member changes as few leading bytes as it can.
    members = sorted(
        selection.members,
        key=lambda m: (SECTIONS.index(m.section), m.entry.record.created, m.entry.id),
    )
    return Core(tuple(members), tuple(selection.loads.values()))
