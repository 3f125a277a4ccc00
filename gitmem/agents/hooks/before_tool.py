"""Check a tool call, or the end of a turn, against the guards."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from gitmem.agents.hooks import edits
from gitmem.agents.protocol import HookEvent
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Conversation
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.context import frame, guards, scopes
from gitmem.recall.context.changes import FileChange, by_shell, uncommitted
from gitmem.recall.private_words import quote_of
from gitmem.recall.receipts import count_use
from gitmem.recall.shell import moments
from gitmem.recall.shell.commands import program_name, simple_commands
from gitmem.recall.shell.files import files_written
from gitmem.records.errors import StoreError
from gitmem.records.guard import describe_guard
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line
from gitmem.store.checkout import Checkout, nearest
from gitmem.team.git_hooks.pre_commit import guarded_projects

# After `pytest | tail` the exit status is that of tail, so only the output shows a failure.
_HIDES_STATUS = re.compile(r"[|;\n]")
_FAILURE = re.compile(r"\b[1-9]\d* (?:fail(?:ed|ing|ures?)|errors?)\b|\bFAIL(?:ED|URES?)?\b")
_MOST_FOLDERS = 20
_MOST_SHOWN = 3
_LONGEST_COMMAND = 150
_MOST_ACTS = 200


def _folders_entered(command: str, start: Path) -> Iterator[Path]:
    """The folders that a command goes on to, by `cd` or `git -C`."""
    for program, *words in simple_commands(command):
        if program in ("cd", "pushd") and words:
            yield (start := Path(os.path.normpath(start / words[-1])))
        elif program_name(program) == "git":
            named = (value for option, value in pairwise(words) if option == "-C")
            yield from (Path(os.path.normpath(start / value)) for value in named)


def _about_to_be_committed(checkout: Checkout, command: str) -> dict[str, FileChange]:
    if checkout.work_tree is None or checkout.is_plain:
        return {}
    is_taken = scopes.is_committed_by(checkout, command)
    in_the_tree = uncommitted(checkout.git, staged_only=False)
    taken = {path: change for path, change in in_the_tree.items() if is_taken(path)}
    taken = uncommitted(checkout.git, staged_only=True) | taken
    return {str(checkout.work_tree / path): change for path, change in taken.items()}


def _changes(
    checkout: Checkout, event: HookEvent, start: Path, entered: list[Path]
) -> dict[str, FileChange]:
    """What a program will change cannot be known, so that is caught when it is committed."""
    if event.is_edit:
        named = edits.changes_of(event.tool_input, event.paths, start)
        return {str(start / path): change for path, change in named.items()}
    written = by_shell(event.command, lambda path: edits.text_of(start / path))
    changes = {str(start / path): change for path, change in written.items()}
    if "commit" not in moments.moments_of(event.command):
        return changes
    changes |= _about_to_be_committed(checkout.nearest, event.command)
    for folder in entered:
        with suppress(StoreError):  # it is in no repository
            changes |= _about_to_be_committed(nearest(folder), event.command)
    return changes


def _described(blocked: guards.Blocked, command: str) -> str:
    """Secrets go before the command is cut short, since half of one would not be recognised."""
    if blocked.path or not command:
        return blocked.what
    return f"the command: {one_line(without_secrets(command), _LONGEST_COMMAND)}"


@dataclass(frozen=True)
class Objections:
    """Framed lines. A `hard` guard's also block every retry, and a `soft` guard's do not."""

    hard: tuple[str, ...] = ()
    soft: tuple[str, ...] = ()


_Found = list[tuple[Workspace, guards.Blocked]]


class GuardCheck:
    """Checks one event, and keeps in the conversation which acts have been blocked once."""

    def __init__(self, request: Request, conversation: Conversation, event: HookEvent) -> None:
        self._request, self._conversation, self._event = request, conversation, event

    def start_turn(self) -> None:
        """A retry passes only in the turn of its block, since the user may then have said no."""
        conversation = self._conversation
        conversation.blocked, conversation.lifted = {}, []
        conversation.edits_before_turn = conversation.edits

    def note_result(self) -> None:
        """After a tool has run, count edits and the commands that guards wait for."""
        event, conversation, checkout = self._event, self._conversation, self._request.checkout
        start, written = Path(event.folder or checkout.start), files_written(event.command)
        if event.is_edit or any(
            scopes.relative(w.path, start, checkout.work_tree) for w in written
        ):
            conversation.edits += 1
        hides_failure = _HIDES_STATUS.search(event.command) and _FAILURE.search(event.output)
        if event.is_edit or event.failed or hides_failure or not event.command:
            return
        for entry in guards.standing(self._request.workspace):
            if entry.record.guard_run and guards.is_preparation(entry.record, event.command):
                conversation.prepared[entry.id] = conversation.edits

    def objections(self) -> Objections:
        request, event, conversation = self._request, self._event, self._conversation
        is_finishing = event.step == "stop" and conversation.edits > conversation.edits_before_turn
        if not (event.command or event.is_edit or is_finishing):
            return Objections()
        start = Path(event.folder or request.checkout.start).absolute()
        entered = list(dict.fromkeys(_folders_entered(event.command, start)))[:_MOST_FOLDERS]
        folders = [*entered, *((start / path).parent for path in event.paths[:_MOST_FOLDERS])]
        with guarded_projects(request.workspace, request.now, folders) as projects:
            if not projects:
                return Objections()
            changes = _changes(request.checkout, event, start, entered)
            prepared = [id for id, at in conversation.prepared.items() if at == conversation.edits]
            act = guards.Act(event.command, changes, is_finishing, prepared)
            found = [(one.workspace, blocked) for one in projects for blocked in one.against(act)]
            # A turn that could never end would trap the agent, so every guard is soft there.
            if hard := [pair for pair in found if not (pair[1].record.guard_soft or is_finishing)]:
                return Objections(hard=tuple(self._refuse(*pair) for pair in hard[:_MOST_SHOWN]))
            return Objections(soft=tuple(self._block_once(found)))

    def _log(self, home: Workspace, blocked: guards.Blocked) -> None:
        request, id = self._request, blocked.record.id
        count_use(request.on(home), id, "guard", blocked.path or None)
        detail = f"{id} blocked {_described(blocked, self._event.command)}"
        activity.note(home.folder, request.now, "guard", detail, ok=True, session=request.session)
        home.ledger.blocks.note(id, "blocked", request.now)

    def _refuse(self, home: Workspace, blocked: guards.Blocked) -> str:
        self._log(home, blocked)
        return frame.notice(f"Nothing ran: {blocked.problem}. Do it another way; {blocked.fix}.")

    def _key(self, blocked: guards.Blocked) -> str:
        """The same for a retry. An act that lacks its preparation is new after each edit."""
        act = (blocked.path, blocked.offence.split())
        if not (blocked.path or blocked.offence):
            act = ("", [str(self._conversation.edits)])
        said = repr((blocked.record.id, self._event.subagent, act))
        return hashlib.sha256(said.encode()).hexdigest()[:12]

    def _block_once(self, found: _Found) -> Iterator[str]:
        # If the ledger cannot be saved, the second attempt would be blocked as well.
        if not self._request.ledger.is_saved:
            return
        conversation = self._conversation
        new = [pair for pair in found if self._key(pair[1]) not in conversation.blocked]
        new = [pair for pair in new if pair[1].record.id not in conversation.lifted]
        if not new:
            self._let_pass(found)
        elif self._event.is_continued:
            return
        self._keep(new, was_done=False)
        first_of_each = {blocked.record.id: (home, blocked) for home, blocked in reversed(new)}
        for home, blocked in list(first_of_each.values())[-_MOST_SHOWN:]:
            self._log(home, blocked)
            yield from _explanation(home, blocked)

    def _let_pass(self, found: _Found) -> None:
        """The agent has read the rule and goes on, so its guard rests until the next prompt."""
        conversation = self._conversation
        for home, blocked in found:
            id = blocked.record.id
            if conversation.blocked.get(self._key(blocked)) is False and (
                id not in conversation.lifted
            ):
                conversation.lifted.append(id)
                home.ledger.blocks.note(id, "overridden", self._request.now)
        self._keep(found, was_done=True)

    def _keep(self, found: _Found, *, was_done: bool) -> None:
        acts = self._conversation.blocked | {self._key(one): was_done for _, one in found}
        self._conversation.blocked = dict(list(acts.items())[-max(_MOST_ACTS, len(found)) :])


def _explanation(home: Workspace, blocked: guards.Blocked) -> Iterator[str]:
    record = blocked.record
    yield frame.reminder(record)
    # A quote in a shared file could have been written by anyone.
    is_own = (entry := home.catalog.get(record.id)) and entry.is_own_rule
    if quote := (is_own and record.quote) or quote_of(home.stores["private"], record.id):
        yield frame.notice(f'On {record.created.date()} the user said: "{quote}"')
    yield frame.notice(f"Its guard stopped {blocked.what}. It is against {describe_guard(record)}.")
