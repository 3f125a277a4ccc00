"""What is worth keeping of a conversation: corrections, decisions, and failures that were fixed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitmem.importing.draft import CONTENT, Draft, as_candidate, digest
from gitmem.importing.transcripts import Turn
from gitmem.index.request import Request
from gitmem.learning.failures.errors import is_red_test, main_error
from gitmem.recall.prompts import intent
from gitmem.recall.prompts.patterns import word_set
from gitmem.recall.shell.commands import Command, calls, parse
from gitmem.recall.shell.moments import purpose
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record
from gitmem.records.record import Record
from gitmem.records.secrets.scan import find_secret, possible_secret
from gitmem.records.text import one_line
from gitmem.remember import neighbours

_MAX_COMMAND = 200
_MAX_SENTENCES = 3
_MAX_STEPS = 3
# A success further on than this many turns has other causes.
_FIX_WITHIN = 30
_WORD = re.compile(r"[^\W\d_]{3,}")
_NO_SUBJECT = word_set(
    """
    again all already and are asked back broke but did didn does doing don for incorrect isn just
    meant mistake nope not please put really revert right said still stop that the this told try
    undo wait want wanted was what why wrong you your one thing
    """
)


def _draft(kind: str, text: str, gist: str, thread: str) -> Draft:
    """The same `gist` in another conversation, with other context, is the same candidate."""
    fields = {"kind": kind, "thread": thread, "ref": CONTENT + digest(gist.lower().rstrip(".!"))}
    return as_candidate(Draft(text=text, fields=fields, path=thread))


def _is_ours(line: str) -> bool:
    ran = (call for command in parse(line) for call in calls(command.words))
    return any(
        call.program in ("gitmem", "git-mem") or (call.program, *call.verbs[:1]) == ("git", "mem")
        for call in ran
    )


def _quoted(text: str, limit: int) -> str:
    # Looked for before the cut, which could leave too little of a secret to recognise.
    return "" if possible_secret(text) else one_line(text, limit)


def _last_act(work: Sequence[Turn]) -> str:
    """What the agent last did. What it said is left out, since that may quote a memory."""
    lines = [turn.text for turn in work if turn.role == "command" and not _is_ours(turn.text)]
    return _quoted(next(filter(purpose, reversed(lines)), ""), 120)


def _correction(said: str, task: str, work: Sequence[Turn], thread: str) -> Iterator[Draft]:
    found, sentences = intent.corrections(said), intent.sentences(said.replace("’", "'"))
    if not found or found[0] not in sentences:
        return
    words = " ".join(sentences[sentences.index(found[0]) :][:_MAX_SENTENCES])
    if set(_WORD.findall(words.lower())) <= _NO_SUBJECT:
        return
    act, task = _last_act(work), _quoted(" ".join(intent.sentences(task)[:2]), 140)
    context = [f'on the task "{task}"'] * bool(task) + [f"after it ran `{act}`"] * bool(act)
    text = " ".join(["The user corrected the agent", ", ".join(context)]).strip()
    yield _draft("lesson", f"{text}: {words}", words, thread)


def _from_the_user(turns: Sequence[Turn], thread: str) -> Iterator[Draft]:
    task, since = "", 0
    for at, turn in enumerate(turns):
        if turn.role != "user":
            continue
        said = intent.own_words(turn.text)
        decisions, is_correction = intent.stated_decisions(said), intent.is_correction(said)
        yield from (_draft("decision", decision, decision, thread) for decision in decisions)
        if is_correction and not decisions and at:
            yield from _correction(said, task, turns[since:at], thread)
        if not (is_correction or intent.is_small_talk(said)):
            task = said
        since = at


def _acting(line: str) -> list[Command]:
    """Without `| tail` and the like, which change only what is shown."""
    ran = ((command, calls(command.words)) for command in parse(line))
    return [replace(c, files=()) for c, found in ran if not (found and found[-1].is_look_up)]


def _setting(line: str) -> list[object]:
    """How a line runs its last command, whatever that is given to work on."""
    *before, last = _acting(line)
    return [before, last.variables, [call.path for call in calls(last.words)]]


def _remedy(failure: Turn, between: Sequence[Turn], success: Turn) -> str | None:
    """None where the fix was an edit of the code, which git already records."""
    if is_red_test(failure.output):
        changed = _setting(failure.text) != _setting(success.text)
    else:
        changed = _acting(failure.text) != _acting(success.text)
    if changed:
        return f"`{success.text}` worked."
    commands = (t.text for t in between if t.role == "command" and not t.failed)
    others = (line for line in commands if purpose(line) not in (None, purpose(success.text)))
    steps = list(filter(_is_quotable, others))
    if is_red_test(failure.output) or not 0 < len(steps) <= _MAX_STEPS:
        return None
    return f"It worked after {', '.join(f'`{step}`' for step in dict.fromkeys(steps))}."


def _is_quotable(line: str) -> bool:
    return len(line) <= _MAX_COMMAND and "\n" not in line and not _is_ours(line)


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
        # A pipe hides the exit code.
        if is_red_test(turn.output) or (error and error in turn.output):
            continue
        del failing[key]
        remedy = (
            _remedy(failure, turns[start + 1 : at], turn) if at - start <= _FIX_WITHIN else None
        )
        if remedy:
            cause = f' with "{shown}"' if (shown := _quoted(error, 160)) else ""
            text = f"`{failure.text}` failed{cause}. {remedy}"
            yield _draft("lesson", text, f"{failure.text} {remedy}", thread)


def from_turns(turns: Sequence[Turn], thread: str) -> list[Draft]:
    """Candidates from one conversation, each once. None holds a secret or gitmem's own output."""
    found: dict[str, Draft] = {}
    for draft in (*_from_the_user(turns, thread), *_from_commands(turns, thread)):
        if not possible_secret(draft.text):
            found.setdefault(draft.fields["ref"], draft)
    return list(found.values())


_ID = re.compile(r"\b[0-9a-f]{10}\b")


def is_unjudged(record: Record) -> bool:
    """Whether it is a candidate that nobody has kept, dropped or changed."""
    untouched = record.status in ("open", "superseded") and not (record.pinned or record.reviewed)
    return untouched and bool(record.extra.get("candidate"))


def _is_known(request: Request, draft: Draft) -> bool:
    try:
        record = build_record(
            draft.text, draft.fields, id="", author=request.actor, created=request.now
        )
    except InvalidInput:
        return False  # the plan reports it, as it does a secret
    if find_secret(record.text):
        return False
    # A note that names a memory's id was copied from what gitmem showed.
    if any(map(request.catalog.get, _ID.findall(record.text))):
        return True
    same = [entry.record for entry in request.catalog.with_text(record.text)]
    if any(not other.extra.get("undone") for other in same):
        return True
    judged, is_note = neighbours.find(request.workspace, record), draft.form != "entry"
    # Words that were only overheard must not become the rival of what stands.
    if not is_note and any(j.is_conflict and not is_unjudged(j.entry.record) for j in judged):
        return True
    twins = (j.entry.record for j in judged if j.is_duplicate)
    # An edited note is near its own earlier version, which it is to replace.
    return any(not (is_note and is_unjudged(t) and t.thread == record.thread) for t in twins)


def unknown(request: Request, drafts: Sequence[Draft]) -> list[Draft]:
    """Without those that any store has, in these or other words, or that someone has judged.

    A note's candidates that still wait stay in, since an edit is told by what left its file.
    """
    if not drafts:
        return []
    request.workspace.catch_up()
    stored = [entry.record for entry in request.catalog.entries() if entry.record.ref]
    waiting = {record.ref for record in stored if is_unjudged(record)}
    taken = {r.ref for r in stored if not is_unjudged(r) and not r.extra.get("undone")}
    kept = []
    for draft in drafts:
        ref = draft.fields["ref"]
        if ref not in taken and (ref in waiting or not _is_known(request, draft)):
            kept.append(draft)
        if draft.form == "entry":
            taken.add(ref)
    return kept
