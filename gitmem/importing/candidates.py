"""Find candidate memories in a conversation's commands: the fixes for failures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitmem.importing.draft import CONTENT, Draft, as_candidate, digest
from gitmem.importing.transcripts import Turn
from gitmem.index.request import Request
from gitmem.learning.failures.errors import is_red_test, main_error
from gitmem.recall.shell.commands import Command, calls, parse
from gitmem.recall.shell.moments import purpose
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record
from gitmem.records.record import Record
from gitmem.records.secrets.scan import find_secret, possible_secret
from gitmem.records.text import one_line
from gitmem.remember import neighbours

_MAX_COMMAND = 200
_MAX_STEPS = 3
# A success that comes more than this many turns after a failure probably has another cause.
_FIX_WITHIN = 30
_ID = re.compile(r"\b[0-9a-f]{10}\b")


def _draft(kind: str, text: str, gist: str, thread: str) -> Draft:
    """The ref depends only on `gist`, so a repeat in another conversation is the same candidate."""
    fields = {"kind": kind, "thread": thread, "ref": CONTENT + digest(gist.lower().rstrip(".!"))}
    return as_candidate(Draft(text=text, fields=fields, path=thread))


def _runs_gitmem(line: str) -> bool:
    ran = (call for command in parse(line) for call in calls(command.words))
    return any(
        call.program in ("gitmem", "git-mem") or (call.program, *call.verbs[:1]) == ("git", "mem")
        for call in ran
    )


def _quoted(text: str, limit: int) -> str:
    # Look for a secret before shortening the text, which could leave too little of it to recognise.
    return "" if possible_secret(text) else one_line(text, limit)


def _effective_commands(line: str) -> list[Command]:
    """The commands of a line, without `| tail` and the like, which only change what is shown."""
    ran = ((command, calls(command.words)) for command in parse(line))
    return [replace(c, files=()) for c, found in ran if not (found and found[-1].is_look_up)]


def _environment(line: str) -> list[object]:
    """The setup, variables and programs of a line's last command, without its arguments."""
    *before, last = _effective_commands(line)
    return [before, last.variables, [call.path for call in calls(last.words)]]


def _fix(failure: Turn, between: Sequence[Turn], success: Turn) -> str | None:
    """A sentence about what fixed the failure. None if it was a code edit, which git records."""
    if is_red_test(failure.output):
        changed = _environment(failure.text) != _environment(success.text)
    else:
        changed = _effective_commands(failure.text) != _effective_commands(success.text)
    if changed:
        return f"`{success.text}` worked."
    commands = (t.text for t in between if t.role == "command" and not t.failed)
    others = (line for line in commands if purpose(line) not in (None, purpose(success.text)))
    steps = list(filter(_is_quotable, others))
    if is_red_test(failure.output) or not 0 < len(steps) <= _MAX_STEPS:
        return None
    return f"It worked after {', '.join(f'`{step}`' for step in dict.fromkeys(steps))}."


def _is_quotable(line: str) -> bool:
    return len(line) <= _MAX_COMMAND and "\n" not in line and not _runs_gitmem(line)


def _from_commands(turns: Sequence[Turn], thread: str) -> Iterator[Draft]:
    failing: dict[str, int] = {}
    for at, turn in enumerate(turns):
        key = purpose(turn.text) if turn.role == "command" and _is_quotable(turn.text) else None
        if key and turn.failed and at - failing.setdefault(key, at) > _FIX_WITHIN:
            failing[key] = at
        if not key or turn.failed or key not in failing:
            continue
        start = failing[key]
        failure, error = turns[start], main_error(turns[start].output)
        # A pipe hides the exit code, so check the output too.
        if is_red_test(turn.output) or (error and error in turn.output):
            continue
        del failing[key]
        fix = _fix(failure, turns[start + 1 : at], turn) if at - start <= _FIX_WITHIN else None
        if fix:
            cause = f' with "{shown}"' if (shown := _quoted(error, 160)) else ""
            text = f"`{failure.text}` failed{cause}. {fix}"
            yield _draft("lesson", text, f"{failure.text} {fix}", thread)


def from_turns(turns: Sequence[Turn], thread: str) -> list[Draft]:
    """The candidates in one conversation, without repeats, secrets or gitmem's own output."""
    found: dict[str, Draft] = {}
    for draft in _from_commands(turns, thread):
        if not possible_secret(draft.text):
            found.setdefault(draft.fields["ref"], draft)
    return list(found.values())


def is_unreviewed_candidate(record: Record) -> bool:
    """Whether it is a candidate that nobody has kept, dropped or changed."""
    untouched = record.status in ("open", "superseded") and not (record.pinned or record.reviewed)
    return untouched and bool(record.candidate)


def _is_known(request: Request, draft: Draft) -> bool:
    try:
        record = build_record(
            draft.text, draft.fields, id="", author=request.actor, created=request.now
        )
    except InvalidInput:
        return False  # `plan_import` reports this, and also reports a secret
    if find_secret(record.text):
        return False
    # A note that names a memory's id was copied from what gitmem showed.
    if any(map(request.catalog.get, _ID.findall(record.text))):
        return True
    same = [entry.record for entry in request.catalog.with_text(record.text)]
    if any(not other.undone for other in same):
        return True
    judged, is_note = neighbours.find(request.workspace, record), draft.form != "entry"
    # A remark from a transcript must not open a conflict with an established memory.
    if not is_note and any(
        j.is_conflict and not is_unreviewed_candidate(j.entry.record) for j in judged
    ):
        return True
    twins = (j.entry.record for j in judged if j.is_duplicate)
    # An edited note resembles its own earlier version, and must be let through to replace it.
    return any(
        not (is_note and is_unreviewed_candidate(t) and t.thread == record.thread) for t in twins
    )


def without_known(request: Request, drafts: Sequence[Draft]) -> list[Draft]:
    """Leave out the drafts that a store already has, in any wording, or that someone has reviewed.

    Drafts that match an unreviewed candidate stay in. An edit of a note is detected from the lines
    that are missing, so all its other lines must be present.
    """
    if not drafts:
        return []
    request.workspace.catch_up()
    stored = [entry.record for entry in request.catalog.entries() if entry.record.ref]
    waiting = {record.ref for record in stored if is_unreviewed_candidate(record)}
    taken = {r.ref for r in stored if not is_unreviewed_candidate(r) and not r.undone}
    kept = []
    for draft in drafts:
        ref = draft.fields["ref"]
        if ref not in taken and (ref in waiting or not _is_known(request, draft)):
            kept.append(draft)
        if draft.form == "entry":
            taken.add(ref)
    return kept
