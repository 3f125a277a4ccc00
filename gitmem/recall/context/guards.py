"""Find what a guard forbids, before an agent's tool call and before a commit.

A guard blocks an act until a person overrides it. A soft guard blocks it once.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from gitmem.index.workspace import Workspace
from gitmem.recall.context import scopes
from gitmem.recall.context.changes import FileChange, new_lines
from gitmem.recall.gate import Gate
from gitmem.recall.rank import Candidate, Packer, Shortlist
from gitmem.recall.shell import moments
from gitmem.records.dates import format_time
from gitmem.records.guard import (
    compiled,
    describe_guard,
    guarded_paths,
    guards_changes,
    has_guard,
)
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.text import count, printable

OVERRIDE_LASTS = timedelta(hours=1)
# A longer lesson is named and not cut, since a part of it might say the opposite.
_LONGEST_LESSON = 400


@dataclass(frozen=True)
class Act:
    """What is about to be done. `prepared` are the memories whose `guard_run` has succeeded since
    the last edit. On a disk that `ignores_case`, `Config.yaml` is `config.yaml`."""

    command: str = ""
    changes: Mapping[str, FileChange] = field(default_factory=dict)
    is_finishing: bool = False
    prepared: Collection[str] = ()
    ignores_case: bool = False


@dataclass(frozen=True)
class Blocked:
    """`what` was about to be done, to `path` if it is a change. `offence` is the command or the
    line at fault. A guard of another project has that project's folder as `elsewhere`."""

    record: Record
    what: str
    path: str = ""
    offence: str = ""
    elsewhere: Path | None = None

    @property
    def problem(self) -> str:
        lesson = self.record.text
        if self.record.kind == "skill":  # its opening says what it is for
            lesson = lesson.partition("\n\n")[0].removeprefix(f"{self.record.name}: ")
        lesson = " ".join(lesson.split())
        if len(lesson) > _LONGEST_LESSON:
            lesson = f"see `gitmem show {self.record.id}`"
        origin = f" from {name}" if (name := self.record.followed_from) else ""
        return (
            f"{self.what} is blocked by the guard of {self.record.id}{origin}, which forbids "
            f'{printable(describe_guard(self.record))}. The lesson: "{printable(lesson)}"'
        )

    @property
    def fix(self) -> str:
        command = f"`gitmem override {self.record.id} --why REASON`"
        place = f" in {self.elsewhere}" if self.elsewhere else ""
        return f"if it is meant, a person can run {command}{place}"


def override(workspace: Workspace, id: str, now: datetime) -> None:
    workspace.ledger.marks.set(f"override {id}", format_time(now + OVERRIDE_LASTS))


def _is_lifted(until: str, now: datetime) -> bool:
    """An override that ends too far ahead is ignored, since the clock must have been put back."""
    return format_time(now) < until <= format_time(now + 2 * OVERRIDE_LASTS)


def drafted(workspace: Workspace) -> Iterator[Entry]:
    """The memories that have a guard only on this machine, each with that guard's fields set."""
    for guard in workspace.ledger.drafted_guards.with_fields():
        entry = workspace.catalog.get(guard.id)
        if entry and entry.text == guard.text and not has_guard(entry.record):
            fields = {**guard.fields, "guard_paths": tuple(guard.fields.get("guard_paths", ()))}
            yield replace(entry, record=replace(entry.record, **fields))


def standing(workspace: Workspace) -> list[Entry]:
    """Every standing memory with a guard. Ask `is_in_force` of the few that an act breaks."""
    found = [*workspace.catalog.linking_to("", "guard"), *drafted(workspace)]
    return [entry for entry in found if entry.record.status in STANDING]


def is_in_force(workspace: Workspace, entry: Entry, now: datetime) -> bool:
    if _is_lifted(workspace.ledger.marks.get(f"override {entry.id}") or "", now):
        return False
    # Nothing that is local can withhold a hard guard of this project.
    if not (entry.record.guard_soft or entry.record.followed_from):
        return not Gate.shared(workspace.catalog, now.date()).why_withheld(entry)
    # The two sides of a conflict would block every way of doing the thing.
    shortlist = Shortlist(gate := Gate.local(workspace, now.date()))
    served = not gate.why_withheld(entry) and shortlist.admit(Candidate(entry, {}))
    rivals = Packer(shortlist).standing_rivals(served) if served else []
    # A followed hard guard gives way to a rule of the project, but not to one person's.
    return bool(served) and not any(entry.record.guard_soft or e.store == "project" for e in rivals)


def is_preparation(record: Record, command: str) -> bool:
    """Whether this is the command that the guard wants to have run first."""
    wanted = record.guard_run or ""
    runs_tests = "test" in wanted.splitlines() and "test" in moments.moments_of(command)
    return runs_tests or moments.matches(wanted, command)


def _lacks_preparation(record: Record, act: Act) -> bool:
    if not record.guard_run or record.id in act.prepared:
        return False
    if record.guard_before == "finish":
        return act.is_finishing
    is_the_moment = (record.guard_before or "commit") in moments.moments_of(act.command)
    return is_the_moment and not is_preparation(record, act.command)


def _unwanted_line(pattern: str, added: str) -> str | None:
    if not (match := compiled(pattern).search(added)):
        return None
    start, end = match.span()
    return added[added.rfind("\n", 0, start) + 1 : end] + added[end:].partition("\n")[0]


def _against_change(record: Record, path: str, change: FileChange, gone: str) -> Blocked | None:
    """`gone` are the lines that left any of the guarded files. To move one adds nothing."""
    added = new_lines(gone, change.added()) if record.guard_added else ""
    if record.guard_added and (line := _unwanted_line(record.guard_added, added)):
        return Blocked(record, f"what this adds to {path}", path, line.strip())
    if record.guard_lines:
        is_blocked = (change.lines or 0) > record.guard_lines
    else:
        is_blocked = not record.guard_added
    size = f"{count(change.lines, 'line')} of " if change.lines else ""
    return Blocked(record, f"changing {size}{path}", path) if is_blocked else None


def against(record: Record, act: Act) -> Iterator[Blocked]:
    if act.command and record.guard_command and moments.matches(record.guard_command, act.command):
        yield Blocked(record, "this command", offence=act.command)
    if _lacks_preparation(record, act):
        yield Blocked(record, "finishing now" if act.is_finishing else "this command")
    if not guards_changes(record):
        return
    fold: Callable[[str], str] = str.lower if act.ignores_case else str
    paths = list(map(fold, guarded_paths(record)))
    guarded = {p: c for p, c in act.changes.items() if not paths or scopes.covers(paths, fold(p))}
    gone = "\n".join(one.removed() for one in guarded.values()) if record.guard_added else ""
    for path, change in guarded.items():
        if blocked := _against_change(record, path, change, gone):
            yield blocked
