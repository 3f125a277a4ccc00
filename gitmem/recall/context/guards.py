"""Block what a guard forbids, before an agent's tool call and before a commit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from gitmem.index.workspace import Workspace
from gitmem.recall.context import scopes
from gitmem.recall.gate import Gate
from gitmem.recall.shell import moments
from gitmem.records import kinds
from gitmem.records.dates import format_time
from gitmem.records.record import Record
from gitmem.records.text import count, printable
from gitmem.store.git import Git

OVERRIDE_LASTS = timedelta(hours=1)
# A longer lesson is named and not cut, since a part of it might say the opposite.
_LONGEST_LESSON = 400


@dataclass(frozen=True)
class Blocked:
    """`what` was about to be done, to `path` if it is a change. A guard of another project
    has that project's folder as `elsewhere`."""

    record: Record
    what: str
    path: str = ""
    elsewhere: Path | None = None

    @property
    def problem(self) -> str:
        lesson = self.record.text
        if self.record.kind == "skill":  # its opening says what it is for
            lesson = lesson.partition("\n\n")[0].removeprefix(f"{self.record.name}: ")
        lesson = " ".join(lesson.split())
        if len(lesson) > _LONGEST_LESSON:
            lesson = f"see `gitmem show {self.record.id}`"
        return (
            f"{self.what} is blocked by the guard of {self.record.id}, which forbids "
            f'{kinds.describe_guard(self.record)}. The lesson: "{printable(lesson)}"'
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


def in_force(workspace: Workspace, now: datetime, *, with_users: bool = True) -> list[Record]:
    catalog, marks = workspace.catalog, workspace.ledger.marks
    gate = Gate.shared(catalog, now.date())  # nothing that is local can withhold a guard
    return [
        entry.record
        for entry in catalog.linking_to("", "guard")
        if (with_users or entry.store != "user")
        and not gate.why_withheld(entry)
        and not _is_lifted(marks.get(f"override {entry.id}") or "", now)
    ]


def against(
    guards: list[Record], command: str, changes: Mapping[str, int | None]
) -> Iterator[Blocked]:
    """`changes` has the lines that change in each file, or None where that cannot be told."""
    for record in guards:
        if command and record.guard_command and moments.matches(record.guard_command, command):
            yield Blocked(record, "this command")
        for path, lines in changes.items() if record.guard_paths or record.guard_lines else ():
            is_covered = not record.guard_paths or scopes.covers(record.guard_paths, path)
            if is_covered and (not record.guard_lines or (lines or 0) > record.guard_lines):
                size = f"{count(lines, 'line')} of " if lines else ""
                yield Blocked(record, f"changing {size}{path}", path)


def uncommitted(git: Git, *, staged_only: bool) -> dict[str, int | None]:
    """The changed lines by file. A rewritten line counts once, and a merge counts for nothing."""
    if git.maybe("rev-parse", "--quiet", "--verify", "MERGE_HEAD"):
        return {}
    has_head = git.maybe("rev-parse", "--quiet", "--verify", "HEAD")
    base = "--cached" if staged_only or not has_head else "HEAD"
    rows = git.fields(
        "diff", "--numstat", "-z", "--no-renames", "--no-ext-diff", "--no-relative", base, "--"
    )
    counted = (row.split("\t", 2) for row in rows if row)
    return {
        path: None if added == "-" else max(int(added), int(gone)) for added, gone, path in counted
    }
