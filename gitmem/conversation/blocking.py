"""What a tool call is about to do, held against the guards."""

import re
from pathlib import Path, PurePosixPath

from gitmem.context import frame, guards, scopes
from gitmem.context.reader import Reader
from gitmem.hosts import edit_sizes
from gitmem.hosts.events import Happening
from gitmem.ledger import activity
from gitmem.signals import moments
from gitmem.signals.commands import simple_commands

_STAGES_TOO = re.compile(r"\bgit\b[^|;&]*\b(?:add|commit\b[^|;&]* (?:--all|-[a-z]*a))")


def _changes(reader: Reader, happening: Happening) -> dict[str, int | None]:
    """What a shell command will change cannot be known, so that is caught when it is committed."""
    checkout = reader.workspace.checkout
    if checkout.work_tree and "commit" in moments.moments_of(happening.command):
        everything = guards.uncommitted(checkout.git, staged_only=False)
        if _STAGES_TOO.search(happening.command):
            return everything
        # `git commit PATH` takes that file as it is, staged or not.
        words = [word for simple in simple_commands(happening.command) for word in simple]
        named = {scopes.relative(word, checkout.start, checkout.work_tree) for word in words}
        taken = {
            path: lines
            for path, lines in everything.items()
            if named & {path, *map(str, PurePosixPath(path).parents)}
        }
        return guards.uncommitted(checkout.git, staged_only=True) | taken
    start = Path(happening.folder or checkout.start)
    sizes = (
        edit_sizes.changed_lines(happening.given, happening.paths, start)
        if happening.is_edit
        else {}
    )
    return {
        found: size
        for path, size in sizes.items()
        if (found := scopes.relative(path, start, checkout.work_tree))
    }


def refusal(reader: Reader, happening: Happening) -> str:
    """Empty where no guard objects. Unlike a reminder, it stops every retry too."""
    workspace, caller = reader.workspace, reader.caller
    if not (happening.command or happening.is_edit) or not (
        in_force := guards.in_force(workspace, caller.now)
    ):
        return ""
    found = list(guards.against(in_force, happening.command, _changes(reader, happening)))[:3]
    for blocked in found:
        reader.count_hit(blocked.record.id, "guard", blocked.path or None)
        detail = f"{blocked.record.id} blocked {blocked.what}"
        activity.note(
            workspace.folder, caller.now, "guard", detail, ok=True, session=caller.session
        )
    return frame.framed(
        [frame.notice(f"Nothing ran: {b.problem}. Do it another way; {b.fix}.") for b in found]
    )
