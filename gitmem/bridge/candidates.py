"""What is worth keeping of a conversation: corrections, decisions, and failures that were fixed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitmem.bridge.draft import Draft, as_candidate
from gitmem.bridge.identity import CONTENT, digest
from gitmem.hosts.transcripts import Turn
from gitmem.model.secrets import possible_secret
from gitmem.model.text import one_line
from gitmem.signals import prompts
from gitmem.signals.commands import Command, parse
from gitmem.signals.complaints import is_red_test, main_error
from gitmem.signals.moments import purpose
from gitmem.signals.patterns import word_set
from gitmem.signals.programs import calls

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
    found, sentences = prompts.corrections(said), prompts.sentences(said.replace("’", "'"))
    if not found or found[0] not in sentences:
        return
    words = " ".join(sentences[sentences.index(found[0]) :][:_MAX_SENTENCES])
    if set(_WORD.findall(words.lower())) <= _NO_SUBJECT:
        return
    act, task = _last_act(work), _quoted(" ".join(prompts.sentences(task)[:2]), 140)
    context = [f'on the task "{task}"'] * bool(task) + [f"after it ran `{act}`"] * bool(act)
    text = " ".join(["The user corrected the agent", ", ".join(context)]).strip()
    yield _draft("lesson", f"{text}: {words}", words, thread)


def _from_the_user(turns: Sequence[Turn], thread: str) -> Iterator[Draft]:
    task, since = "", 0
    for at, turn in enumerate(turns):
        if turn.role != "user":
            continue
        said = prompts.own_words(turn.text)
        decisions, is_correction = prompts.stated_decisions(said), prompts.is_correction(said)
        yield from (_draft("decision", decision, decision, thread) for decision in decisions)
        if is_correction and not decisions and at:
            yield from _correction(said, task, turns[since:at], thread)
        if not (is_correction or prompts.is_small_talk(said)):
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
