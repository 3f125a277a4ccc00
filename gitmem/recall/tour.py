"""`gitmem tour`: what a newcomer should know, by folder, on one page."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gitmem.index.request import Request
from gitmem.recall.context import frame, guides, scopes
from gitmem.recall.gate import Gate
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.records.actor import is_person
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_pinned_or_constitutional, is_untrusted

PARTS = ("decisions", "rules", "traps")

_PART_OF = {"rule": "rules", "hold": "rules", "regression": "traps", "lesson": "traps"}
# This takes about five minutes to read, and agents cut off more than 10,000 bytes.
_PAGE_BYTES = 8_000
_LONGEST = 1_000
_MOST_FOLDERS = 8
_MOST_LEVELS = 4
_CROWDED = 12
_MOST_MISSES = 40
# The whole project gets this many turns for each turn of a folder.
_PROJECTS_TURNS = 3
# A revert is about one past change, so most rules come before any of them.
_TURNS_BEFORE_REVERTS = 8
_HEADING = "What a newcomer to this project should know: stored data, each item with its id."
_NAMED_FOLDERS = re.compile(r"(?:[^*?{\[/]+(?:/|$))*")


@dataclass(frozen=True)
class Stop:
    """What the tour says about one folder. An empty `folder` is the whole project.

    `omitted` counts the folder's memories that did not fit.
    """

    folder: str
    decisions: tuple[Entry, ...]
    rules: tuple[Entry, ...]
    traps: tuple[Entry, ...]
    omitted: int

    @property
    def title(self) -> str:
        return f"{self.folder}/" if self.folder else "The whole project"

    @property
    def parts(self) -> dict[str, tuple[Entry, ...]]:
        return dict(zip(PARTS, (self.decisions, self.rules, self.traps), strict=True))


@dataclass(frozen=True)
class Tour:
    """`other_folders` have memories but no room, and `guides` are the contributing guides."""

    stops: tuple[Stop, ...]
    other_folders: tuple[str, ...]
    guides: tuple[str, ...]
    omitted: int

    @property
    def text(self) -> str:
        """The page as an agent reads it."""
        lines = [_HEADING]
        for stop in self.stops:
            for name, entries in stop.parts.items():
                lines += [f"## {frame.inert(stop.title)}: {name}"] * bool(entries)
                lines += (frame.item(entry.record) for entry in entries)
        if self.omitted:
            others = f", such as {', '.join(self.other_folders[:5])}" * bool(self.other_folders)
            lines.append(frame.notice(f"{self.omitted:,} more did not fit. Ask by folder{others}."))
        if self.guides:
            lines.append(frame.notice(f"How to contribute is in {', '.join(self.guides)}."))
        return frame.framed(lines if lines[1:] else [frame.notice("Nothing is stored for it yet.")])

    def to_json(self) -> dict[str, Any]:
        stops = [
            {"folder": stop.folder, "omitted": stop.omitted}
            | {name: [entry.to_json() for entry in part] for name, part in stop.parts.items()}
            for stop in self.stops
        ]
        rest = {"other_folders": list(self.other_folders), "guides": list(self.guides)}
        return {"stops": stops, **rest, "omitted": self.omitted}


def _part_of(record: Record) -> str | None:
    if record.status == "decided" or record.reopened_by is not None:
        return "decisions"
    return _PART_OF.get(record.kind, "rules" if is_pinned_or_constitutional(record) else None)


def _worth_telling(gate: Gate) -> Iterator[Entry]:
    found = gate.catalog.everywhere(
        lambda index: (*index.authoritative(), *index.standing("decision", *_PART_OF))
    )
    for entry in {entry.id: entry for entry in found}.values():
        record = entry.record
        is_unconfirmed = (record.candidate and record.status == "open") or is_untrusted(record)
        is_template = record.is_from_a_file and guides.is_template(record.thread or "")
        is_aside = record.mode_name or guides.is_background(record) or is_template
        in_force = record.status in STANDING and not record.is_expired(gate.today)
        is_wanted = is_pinned_or_constitutional(record) or not (is_unconfirmed or is_aside)
        if in_force and is_wanted and _part_of(record):
            yield entry


def _importance(entry: Entry) -> tuple[object, ...]:
    """The least comes first: what binds, what has helped, what a person stands behind, the new."""
    record = entry.record
    return (
        not is_pinned_or_constitutional(record),
        entry.store == "followed",
        record.kind not in ("hold", "regression"),
        record.unhelpful - record.good - record.breaches - record.repeats,
        not (is_person(record.author) or record.reviewed or record.decided_by),
        -record.hits,
        -record.created.timestamp(),
        record.position or 0,
        record.id,
    )


def _folder_of(pattern: str, folders: set[str]) -> str:
    """`folders` are those of the project, which tell `src/api` from a file of that name."""
    plain = pattern.removeprefix("./").lstrip("/")
    named = match[0] if (match := _NAMED_FOLDERS.match(plain)) else ""
    return (
        named.rstrip("/") if named.endswith("/") or named in folders else posixpath.dirname(named)
    )


def _is_under(folder: str, top: str) -> bool:
    return not top or folder == top or folder.startswith(f"{top}/")


def _home(record: Record, folders: set[str], top: str) -> str | None:
    """The folder under `top` that it is mostly about. None if it has no bearing on `top`."""
    named = [_folder_of(path, folders) for path in record.paths if not path.startswith("!")]
    if inside := [folder for folder in named if _is_under(folder, top)]:
        return Counter(inside).most_common(1)[0][0]
    return top if not top or scopes.covers(record.paths, top) else None


def _step_towards(folder: str, home: str) -> str:
    below = home.removeprefix(folder).strip("/").partition("/")[0]
    return posixpath.join(folder, below).rstrip("/")


def _by_folder(homes: Sequence[tuple[Entry, str]], top: str) -> dict[str, list[Entry]]:
    """By the folders right under `top`. One that has most of the memories is split in turn."""
    places, split = [top] * len(homes), top
    for _ in range(_MOST_LEVELS):
        pairs = zip(places, homes, strict=True)
        places = [_step_towards(at, home) if at == split else at for at, (_, home) in pairs]
        sizes = Counter(place for place in places if place != top)
        split, size = sizes.most_common(1)[0] if sizes else (top, 0)
        if size <= max(_CROWDED, sizes.total() // 2):
            break
    found = defaultdict(list)
    for place, (entry, _) in zip(places, homes, strict=True):
        found[place].append(entry)
    return found


def _in_turns(by_folder: dict[str, list[Entry]], top: str) -> list[Entry]:
    """The best of each part of each folder comes before the second best of any."""
    turns = []
    for folder, entries in by_folder.items():
        taken: Counter[str | None] = Counter()
        for entry in entries:
            turn = taken[part := _part_of(entry.record)] / (_PROJECTS_TURNS if folder == top else 1)
            taken[part] += 1
            turn += _TURNS_BEFORE_REVERTS if entry.record.tried else 0
            turns.append((-1 if is_pinned_or_constitutional(entry.record) else turn, entry))
    return [entry for _, entry in sorted(turns, key=lambda pair: pair[0])]


def _choose(gate: Gate, entries: Sequence[Entry]) -> tuple[set[str], set[str]]:
    """The ids that fit, and those that turn out to be withheld, reworded or overruled.

    A memory is never cut short, since a part may say the opposite.
    """
    shortlist, room, misses = Shortlist(gate), _PAGE_BYTES, 0
    chosen: set[str] = set()
    unfit: set[str] = set()
    told: set[str] = set()
    for entry in entries:
        size = frame.size(frame.item(entry.record))
        if size > _LONGEST and not is_pinned_or_constitutional(entry.record):
            continue
        if size > room:
            if (misses := misses + 1) > _MOST_MISSES:
                break
            continue
        served = shortlist.admit(Candidate(entry, {}))
        wordings = (served.entry.id, *served.rewordings) if served else ()
        is_new = entry.id in wordings and told.isdisjoint(wordings)
        if served and is_new and not Packer(shortlist).standing_rivals(served):
            chosen.add(entry.id)
            told.update(wordings)
            room -= size
        else:
            unfit.add(entry.id)
    return chosen, unfit


def _folders_of(files: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for file in files:
        while (file := posixpath.dirname(file)) and file not in found:
            found.add(file)
    return found


def tour(request: Request, folder: str | None) -> Tour:
    """With a `folder`, it tells only of the memories whose paths lie in it or cover it."""
    gate, files = Gate.of(request), list(request.checkout.files())
    top = scopes.in_project(request.checkout, folder) if folder else "."
    top = posixpath.dirname(top) if top == "." or top in files else top
    folders = _folders_of(files)
    entries = sorted(_worth_telling(gate), key=_importance)
    homes = [(e, home) for e in entries if (home := _home(e.record, folders, top)) is not None]
    by_folder = _by_folder(homes, top)

    def need(name: str) -> tuple[object, ...]:
        has_pins = is_pinned_or_constitutional(by_folder[name][0].record)
        return name != top, not has_pins, -len(by_folder[name]), name

    names = sorted(by_folder, key=need)
    chosen, unfit = _choose(gate, _in_turns({n: by_folder[n] for n in names[:_MOST_FOLDERS]}, top))
    stops, others = [], []
    for name in names:
        shown = [entry for entry in by_folder[name] if entry.id in chosen]
        omitted = sum(entry.id not in unfit for entry in by_folder[name]) - len(shown)
        parts = (tuple(e for e in shown if _part_of(e.record) == part) for part in PARTS)
        if shown:
            decisions, rules, traps = parts
            stops.append(Stop(name, decisions, rules, traps, omitted))
        elif omitted and name != top:
            others.append(name)
    read = () if top else filter(request.catalog.has_thread, filter(guides.is_guide, files))
    stops.sort(key=lambda stop: stop.folder)
    return Tour(tuple(stops), tuple(others), tuple(read), len(homes) - len(chosen) - len(unfit))
