"""One hook event: what the agent is told, and what is noted about the conversation."""

import os
from dataclasses import replace
from pathlib import Path

from gitmem.agents.export.run import deliver
from gitmem.agents.hooks import checkpoints, commands, guards, prompts
from gitmem.agents.protocol import HookEvent, Reply
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Conversation
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning.failures import blame
from gitmem.recall.context import builder, frame, scopes
from gitmem.recall.context.agent_files import HostFiles
from gitmem.recall.context.builder import Reader
from gitmem.recall.context.core import load, names
from gitmem.recall.context.selection import Loading
from gitmem.recall.prompts import intent
from gitmem.recall.shell import moments
from gitmem.records.dates import format_time
from gitmem.upkeep import journal_writer

_WRAP_UP = (
    "Before you stop, call gitmem's wrap_up tool once (or run `gitmem wrap-up`): what you did, "
    "what failed, the fix, and what to do next time. If nothing was learned, just finish."
)


def requests(workspace: Workspace, conversation: Conversation) -> list[str]:
    """Made once in a conversation."""
    policy, had_trouble = workspace.policy, bool(conversation.corrections or conversation.fixed)
    is_due = {"always": had_trouble or conversation.edits > 0, "trouble": had_trouble}
    if (
        not is_due.get(policy.agents_wrap_up)
        or conversation.was_asked_to_wrap_up
        or conversation.has_wrapped_up
    ):
        return []
    conversation.was_asked_to_wrap_up = True
    return [_WRAP_UP, *(f"- {frame.inert(line)}" for line in policy.agents_checklist[:10])]


_MOST_PATHS = 20
_HELD = (
    "This was held once, so that you read the following first. Nothing ran. "
    "If it allows the act, do the same again, and the retry will pass. If not, ask the user."
)


def _files_touched(workspace: Workspace, event: HookEvent) -> list[str]:
    """Codex has no tool for reading a file, so the shell counts too."""
    start = event.folder or workspace.checkout.start
    by_shell = [
        path for path in moments.files_read(event.command) if os.access(start / path, os.F_OK)
    ]
    named = [*event.paths, *by_shell][:_MOST_PATHS]
    relative = (scopes.relative(path, Path(start), workspace.checkout.work_tree) for path in named)
    return list(dict.fromkeys(filter(None, relative)))


class _Following:
    def __init__(self, request: Request, event: HookEvent, topic: str | None) -> None:
        self._request, self._event = request, event
        self._topic = topic
        self._paths = _files_touched(request.workspace, event) if event.step == "after" else []
        # Only Claude Code looks for its instruction files above the nearest repository.
        is_cut_off = request.checkout.inner and event.agent != "claude-code"
        root = None if is_cut_off else request.checkout.work_tree
        host = HostFiles(event.agent, root, self._paths)
        self._reader = Reader(request, host, event.reader)
        now = format_time(request.now)
        known = request.ledger.conversations.get(event.session)
        self.conversation = replace(
            known or Conversation(event.session, event.agent, "", now, now),
            work_tree=str(request.checkout.work_tree),
            last=now,
            tip=request.catalog.commit_of("project"),
            is_calling_gitmem=event.step == "before" and event.calls_gitmem,
            has_just_started=event.step == "start",
        )
        self._follows_a_start = bool(known and known.has_just_started)
        self.conversation.was_paused |= not self._reader.is_capturing
        if event.transcript and not event.reader:
            self.conversation.transcript = str(event.transcript)

    def _restore_checkpoint(self, loading: Loading) -> None:
        """Where the core has left no room, the next hook does it."""
        conversation = self.conversation
        if not conversation.needs_checkpoint or self._event.reader:
            return
        lines = checkpoints.restorable(self._request.workspace, conversation.session)
        if not lines or loading.say_all(lines):
            conversation.needs_checkpoint = False
            if lines:
                detail = " ".join(line.lstrip("#- ") for line in lines)
                folder, now = self._request.folder, self._request.now
                activity.note(folder, now, "restore", detail, ok=True, session=conversation.session)

    def _retract(self, loading: Loading) -> None:
        """Looked into only when something has changed since this context's last hook."""
        catalog, reader = self._request.catalog, self._reader
        state = repr(
            [
                *map(catalog.commit_of, self._request.stores),
                *sorted({*reader.gate.refuted, *reader.gate.missing}),
                reader.today,
            ]
        )
        if self.conversation.checked.get(reader.name) != state:
            builder.retract(loading, reader.in_context())
            self.conversation.checked[reader.name] = state

    def _opening(self) -> tuple[str, Loading]:
        """What comes first in any answer that can carry context."""
        is_owed = self.conversation.needs_core and not self._event.reader
        if is_owed or self._event.step == "start":
            core, loading = self._reader.with_core(self._topic)
            self.conversation.needs_core &= not is_owed
            if is_owed or self._event.source == "compact":
                loads = self._request.ledger.loads.of(self._event.session)
                for name in {x.detail for x in loads if x.via == "mode"} & set(
                    names(self._request.catalog)
                ):
                    load(loading, name)
        else:
            core, loading = "", self._reader.loading()
        self._retract(loading)
        self._restore_checkpoint(loading)
        return core, loading

    def _lose_context(self) -> None:
        self._request.ledger.loads.drop_context(self._event.session, self._event.reader)

    def start(self) -> Reply:
        event = self._event
        # When a resume compacts, Codex sends a start for each, and keeps both answers.
        if event.agent == "codex" and event.source == "compact" and self._follows_a_start:
            return Reply()
        # Gemini drops the message that held the start context when it resumes.
        if event.source != "resume" or event.agent == "gemini":
            self._lose_context()
        if not event.reader:
            self.conversation.needs_checkpoint = event.source in ("resume", "compact")
            self._request.ledger.forget_the_old(self._request.now)
            deliver(self._request.workspace, self._reader.today, event.agent)
        core, loading = self._opening()
        if event.source in ("", "startup", "clear") and not event.reader:
            self._ask_for_a_gap(loading)
        return Reply(self._reader.deliver(loading, core).text)

    def _ask_for_a_gap(self, loading: Loading) -> None:
        asked = journal_writer.next_request(self._request.workspace, self._reader.today)
        if asked and self._reader.is_capturing and loading.say(asked[1]):
            self._request.ledger.marks.claim(asked[0])

    def prompt(self) -> Reply:
        reader, prompt = self._reader, self._event.prompt
        core, loading = self._opening()
        if prompt and reader.is_capturing:
            self._request.ledger.conversations.note_prompt(
                self._event.session, prompt, self._request.now
            )
        is_in_question = prompts.check(reader, loading, prompt)
        if prompt and reader.is_capturing and intent.is_correction(prompt):
            # A correction earns a request for a wrap-up, which would keep the turn from ending.
            self.conversation.corrections += not is_in_question
            prompts.ask_what_misled(reader, loading, prompt)
            prompts.recall_the_rule(reader, loading, prompt)
        if self._event.is_planning:
            builder.for_moment(loading, ["plan"], "")
        builder.for_prompt(loading, prompt)
        return Reply(reader.deliver(loading, core).text)

    def _relies_on_the_withdrawn(self) -> bool:
        """Whether the command uses a memory that was shown, and has since been taken back."""
        trial, command = self._reader.loading(), self._event.command
        builder.retract(trial, self._reader.in_context())
        withdrawn = filter(None, map(self._request.catalog.get, trial.ids("warned")))
        return any(blame.used(entry.text, command) for entry in withdrawn)

    def before(self) -> Reply:
        """Context would arrive only with the result, so a reminder has to stop the act."""
        if refusal := guards.refusal(self._reader, self._event):
            return Reply(refusal, holds=True)
        event, loading = self._event, self._reader.loading()
        builder.for_moment(loading, ["plan"] * event.is_planning, event.command)
        holds = commands.remind(self._reader, loading, event) or bool(loading.ids("shown"))
        checked = dict(self.conversation.checked)
        self._retract(loading)
        holds = holds or (bool(loading.ids("warned")) and self._relies_on_the_withdrawn())
        holds &= self._request.ledger.is_saved  # or else the retry would be held as well
        if not (holds or event.takes_context):
            self.conversation.checked = checked
            loading.loads = [load for load in loading.loads if load.verdict in ("held", "host")]
            self._reader.deliver(loading)
            return Reply()
        text = self._reader.deliver(loading).text
        return Reply(f"{frame.framed([_HELD])}\n{text}" if holds else text, holds)

    def after(self) -> Reply:
        event, conversation = self._event, self.conversation
        core, loading = self._opening()
        commands.learn_from(self._reader, loading, conversation, event)
        if event.is_edit and self._reader.is_capturing:
            conversation.edits += 1
            conversation.files = list(dict.fromkeys([*conversation.files, *self._paths]))[
                -_MOST_PATHS:
            ]
        builder.for_paths(loading, self._paths)
        return Reply(self._reader.deliver(loading, core).text)

    def compacting(self) -> Reply:
        event = self._event
        if not event.may_be_no_compaction:
            self._lose_context()
            # Gemini and Cursor send no start afterwards, so their next hook makes up for it.
            self.conversation.needs_core = self.conversation.needs_checkpoint = not event.reader
            self._request.ledger.conversations.save(self.conversation)
        routine = event.may_be_no_compaction
        checkpoints.save(self._request, self.conversation, is_routine=routine)
        return Reply()

    def stop(self) -> Reply:
        if self._event.is_continued or not self._reader.is_capturing:
            return Reply()
        return Reply(frame.framed(requests(self._request.workspace, self.conversation)), holds=True)


def follow(request: Request, event: HookEvent, topic: str | None) -> Reply:
    # Tools run side by side, and two hooks must not both take a memory for unseen.
    with request.ledger.one_at_a_time():
        following = _Following(request, event, topic)
        reply: Reply = getattr(following, event.step)()
        request.ledger.conversations.save(following.conversation)
    return reply
