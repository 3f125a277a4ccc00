"""Check what a tool call is about to do against the guards."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePosixPath

from gitmem.agents import protocol
from gitmem.agents.protocol import HookEvent
from gitmem.index.ledger import activity
from gitmem.index.request import Request
from gitmem.recall.context import frame, guards, scopes
from gitmem.recall.receipts import count_use
from gitmem.recall.shell import moments
from gitmem.recall.shell.commands import program_name, simple_commands
from gitmem.records.errors import StoreError
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line
from gitmem.store.checkout import Checkout, nearest
from gitmem.team.git_hooks.pre_commit import in_force

_STAGES_TOO = re.compile(r"\bgit\b[^|;&]*\b(?:add|commit\b[^|;&]* (?:--all|-[a-z]*a))")
_MOST_FOLDERS = 20
_MOST_SHOWN = 3
_LONGEST_COMMAND = 150


def _folders_entered(command: str, start: Path) -> Iterator[Path]:
    """The folders that a command goes on to, by `cd` or `git -C`."""
    for program, *words in simple_commands(command):
        if program in ("cd", "pushd") and words:
            yield (start := Path(os.path.normpath(start / words[-1])))
        elif program_name(program) == "git":
            named = (value for option, value in pairwise(words) if option == "-C")
            yield from (Path(os.path.normpath(start / value)) for value in named)


def _about_to_be_committed(checkout: Checkout, command: str) -> dict[Path, int | None]:
    if checkout.work_tree is None:
        return {}
    taken = guards.uncommitted(checkout.git, staged_only=False)
    if not _STAGES_TOO.search(command):
        # `git commit PATH` takes that file as it is, staged or not.
        words = [word for simple in simple_commands(command) for word in simple]
        named = {scopes.relative(word, checkout.start, checkout.work_tree) for word in words}
        taken = guards.uncommitted(checkout.git, staged_only=True) | {
            path: lines
            for path, lines in taken.items()
            if named & {path, *map(str, PurePosixPath(path).parents)}
        }
    return {checkout.work_tree / path: lines for path, lines in taken.items()}


def _changes(
    checkout: Checkout, event: HookEvent, start: Path, entered: list[Path]
) -> dict[Path, int | None]:
    """What a shell command will change cannot be known, so that is caught when it is committed."""
    if event.is_edit:
        sizes = protocol.changed_lines(event.tool_input, event.paths, start)
        return {start / path: size for path, size in sizes.items()}
    if "commit" not in moments.moments_of(event.command):
        return {}
    changes = _about_to_be_committed(checkout.nearest, event.command)
    for folder in entered:
        with suppress(StoreError):  # it is in no repository
            changes |= _about_to_be_committed(nearest(folder), event.command)
    return changes


def _described(blocked: guards.Blocked, command: str) -> str:
    """Secrets go before the command is cut short, since half of one would not be recognised."""
    if blocked.path:
        return blocked.what
    return f"the command: {one_line(without_secrets(command), _LONGEST_COMMAND)}"


def refusal(request: Request, event: HookEvent) -> str:
    """Why a guard blocks this call, or "". Unlike a reminder, a guard blocks every retry too."""
    if not (event.command or event.is_edit):
        return ""
    start = Path(event.folder or request.checkout.start).absolute()
    entered = list(dict.fromkeys(_folders_entered(event.command, start)))[:_MOST_FOLDERS]
    folders = [*entered, *((start / path).parent for path in event.paths[:_MOST_FOLDERS])]
    with in_force(request.workspace, request.now, folders) as projects:
        if not projects:
            return ""
        changes = _changes(request.checkout, event, start, entered)
        found = [
            (project.workspace, blocked)
            for project in projects
            for blocked in project.against(event.command, changes)
        ][:_MOST_SHOWN]
        for home, blocked in found:
            id = blocked.record.id
            count_use(request.on(home), id, "guard", blocked.path or None)
            detail = f"{id} blocked {_described(blocked, event.command)}"
            activity.note(
                home.folder, request.now, "guard", detail, ok=True, session=request.session
            )
    return frame.framed(
        [frame.notice(f"Nothing ran: {b.problem}. Do it another way; {b.fix}.") for _, b in found]
    )
