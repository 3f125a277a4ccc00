"""Answer one hook event, and note what it shows about the conversation."""

import os
from dataclasses import replace
from pathlib import Path

from gitmem.agents.export.run import update_skill_files
from gitmem.agents.hooks import checkpoints, commands, conflicts, diffs, listening, models
from gitmem.agents.hooks.before_tool import GuardCheck
from gitmem.agents.protocol import HookEvent, Reply
from gitmem.index.ledger import activity
from gitmem.index.ledger.conversations import Conversation
from gitmem.index.request import Request
from gitmem.learning.failures import blame
from gitmem.recall import languages
from gitmem.recall.context import frame, modes, scopes
from gitmem.recall.context.agent_files import AgentFiles
from gitmem.recall.context.builder import ContextBuilder
from gitmem.recall.shell.files import files_read
from gitmem.records.dates import format_time
from gitmem.records.policy import Policy
from gitmem.store.checkout import Checkout
from gitmem.upkeep import journal_writer

_WRAP_UP = (
    "Before you stop, call gitmem's wrap_up tool once (or run `gitmem wrap-up`): what you did, "
    "what failed, the fix, and what to do next time. If nothing was learned, just finish."
)
_BLOCKED = (
    "Your command was not run. Read the rule below; if it allows the command, run it again. "
    "If it does not, ask the user."
)
_BLOCKED_BY_A_RULE = (
    "Nothing ran, since it seems to break the rule below. Keep to the rule. Only if the user asked "
    "for an exception, or the rule does not apply here, make the same call again."
)
_NOT_FINISHED = (
    "Before you stop, do what the rule below asks. If it does not apply here, just finish."
)
_MOST_PATHS = 20


def _wrap_up_request(policy: Policy, conversation: Conversation) -> list[str]:
    """The lines that ask for a wrap-up, if one is due. A conversation is asked only once."""
    had_trouble = bool(conversation.fixed)
    is_due = {"always": had_trouble or conversation.edits > 0, "trouble": had_trouble}
    if (
        not is_due.get(policy.agents_wrap_up)
        or conversation.was_asked_to_wrap_up
        or conversation.has_wrapped_up
    ):
        return []
    conversation.was_asked_to_wrap_up = True
    return [_WRAP_UP, *(f"- {frame.inert(line)}" for line in policy.agents_checklist[:10])]


def _files_touched(checkout: Checkout, event: HookEvent) -> list[str]:
    """Codex has no tool for reading a file, so the files that a shell command reads count too."""
    start = event.folder or checkout.start
    by_shell = [path for path in files_read(event.command) if os.access(start / path, os.F_OK)]
    named = [*event.paths, *by_shell][:_MOST_PATHS]
    relative = (scopes.relative(path, Path(start), checkout.work_tree) for path in named)
    return list(dict.fromkeys(filter(None, relative)))


class HookHandler:
    """Answers one event. Each `protocol.Step` has a method of the same name."""

    def __init__(self, request: Request, event: HookEvent, topic: str | None) -> None:
        self._request, self._event, self._topic = request, event, topic
        self._paths = _files_touched(request.checkout, event) if event.step == "after" else []
        self._is_paused = activity.is_paused(request.folder)
        # Folders without a memory share one ledger, so nothing about the work there is learned.
        self._has_project = not request.workspace.is_personal
        now = format_time(request.now)
        known = request.ledger.conversations.get(event.session)
        self._follows_a_start = bool(known and known.has_just_started)
        self.conversation = replace(
            known or Conversation(event.session, event.agent, "", now, now),
            work_tree=str(request.checkout.work_tree),
            last=now,
            tip=request.catalog.commit_of("project"),
            is_calling_gitmem=event.step == "before" and event.calls_gitmem,
            has_just_started=event.step == "start",
        )
        self.conversation.was_paused |= self._is_paused
        self.conversation.can_show_the_user |= event.can_show_the_user
        if event.transcript and not event.subagent:
            self.conversation.transcript = str(event.transcript)

    def start(self) -> Reply:
        """A conversation or a sub-agent starts, resumes, or goes on after a compaction."""
        request, event = self._request, self._event
        # When a resume compacts, Codex sends a start for each, and keeps both answers.
        if event.agent == "codex" and event.source == "compact" and self._follows_a_start:
            return Reply()
        # Gemini drops the message with the start context when it resumes.
        if event.source != "resume" or event.agent == "gemini":
            request.ledger.loads.drop_context(event.session, event.subagent)
        if not event.subagent:
            self.conversation.needs_checkpoint = event.source in ("resume", "compact")
            # Also on a resume, since Claude Code drops a repeated answer only if it is identical.
            self.conversation.needs_directive = True
            request.ledger.forget_the_old(request.now)
            request.ledger.unread.end_conversations()
        if self._has_project and not event.subagent:
            update_skill_files(request.workspace, request.today, event.agent)
        builder = self._begin_answer()
        if event.source in ("", "startup", "clear") and self._has_project and not event.subagent:
            self._add_journal_request(builder)
        return self._as_context(builder)

    def prompt(self) -> Reply:
        """The user has sent a prompt."""
        prompt, builder = self._event.prompt, self._begin_answer()
        if not (self._is_paused or self._event.subagent):
            earlier = self._request.ledger.conversations.latest_prompts
            languages.note_prompt(self._request.workspace, prompt, earlier)
        if not self._is_paused:
            listening.note_prompt(builder, self.conversation, self._event)
        self._guards().start_turn()
        builder.add_new_own_rules()
        conflicts.warn_of_conflicts(builder, prompt)
        if self._event.is_planning:
            builder.add_for_moment(["plan"])
        builder.add_for_prompt(prompt)
        return self._as_context(builder)

    def before(self) -> Reply:
        """A tool is about to run. Added context reaches the agent only with the tool's result, so
        the call is blocked once when there is something to read first. Running it again works."""
        event = self._event
        objections = self._guards().objections()
        if objections.hard:
            return Reply(frame.framed(objections.hard), blocks=True)
        builder = self._new_builder()
        builder.add_for_moment(["plan"] if event.is_planning else [], event.command)
        diffs.add_findings(builder, self.conversation, event)
        must_read = commands.warn_of_known_mistake(builder, event) or bool(builder.ids("shown"))
        checked = dict(self.conversation.checked)
        self._add_retractions(builder)
        if not must_read and builder.ids("warned"):
            must_read = any(blame.used(e.text, event.command) for e, _ in builder.withdrawn())
        # If the ledger cannot be saved, the second attempt would be blocked as well.
        if (must_read or objections.soft) and self._request.ledger.is_saved:
            why = [_BLOCKED_BY_A_RULE, *objections.soft] if objections.soft else [_BLOCKED]
            return Reply(f"{frame.framed(why)}\n{builder.deliver().text}".strip(), blocks=True)
        if not event.takes_context:
            self.conversation.checked = checked  # so that the next hook sends the retractions
        return self._as_context(builder)

    def after(self) -> Reply:
        """A tool has run."""
        event, conversation = self._event, self.conversation
        builder = self._begin_answer()
        self._guards().note_result()
        if self._has_project and not self._is_paused:
            commands.learn_from(builder, conversation, event)
            if event.is_edit:
                files = list(dict.fromkeys([*conversation.files, *self._paths]))
                conversation.files = files[-_MOST_PATHS:]
        diffs.add_findings(builder, conversation, event)
        builder.add_for_paths(self._paths)
        return self._as_context(builder)

    def compacting(self) -> Reply:
        """The agent is about to replace its context with a summary."""
        event, ledger = self._event, self._request.ledger
        if not event.may_be_no_compaction:
            ledger.loads.drop_context(event.session, event.subagent)
            # Gemini and Cursor send no start afterwards, so their next hook makes up for it.
            self.conversation.needs_core = self.conversation.needs_checkpoint = not event.subagent
            self.conversation.needs_directive = not event.subagent
            ledger.conversations.save(self.conversation)
        if self._has_project:
            is_routine = event.may_be_no_compaction
            checkpoints.save(self._request, self.conversation, is_routine=is_routine)
        return Reply()

    def stop(self) -> Reply:
        """The agent is about to end its turn."""
        event = self._event
        if not (self._is_paused or event.subagent):
            self.conversation.reply = listening.end_of(event.reply)
            self._request.ledger.unread.end_turn(event.session)
        if undone := self._guards().objections().soft:
            return Reply(frame.framed([_NOT_FINISHED, *undone]), blocks=True)
        if event.is_continued or self._is_paused or not self._has_project:
            return Reply()
        lines = _wrap_up_request(self._request.policy, self.conversation)
        return Reply(frame.framed(lines), blocks=True)

    def end(self) -> Reply:
        """The conversation is over."""
        self._request.ledger.unread.end_conversations()
        return Reply()

    def _as_context(self, builder: ContextBuilder) -> Reply:
        """What the agent would drop must not be noted as shown."""
        if self._event.takes_context:
            return Reply(builder.deliver().text)
        builder.discard()
        return Reply()

    def _guards(self) -> GuardCheck:
        return GuardCheck(self._request, self.conversation, self._event)

    def _new_builder(self) -> ContextBuilder:
        checkout, event = self._request.checkout, self._event
        # Only Claude Code looks for its instruction files above the nearest repository.
        is_out_of_reach = checkout.inner and event.agent != "claude-code"
        root = None if is_out_of_reach else checkout.work_tree
        files = AgentFiles(event.agent, root, self._paths)
        return ContextBuilder(self._request, files, event.subagent)

    def _begin_answer(self) -> ContextBuilder:
        """A builder with what comes first: the core, retractions and the checkpoint, where due."""
        builder, event = self._new_builder(), self._event
        if not event.takes_context:
            return builder
        lost_its_core = self.conversation.needs_core and not event.subagent
        if lost_its_core or event.step == "start":
            builder.add_core(self._topic, frame.MOST_BYTES)
            if lost_its_core:
                self.conversation.needs_core = False
            if lost_its_core or event.source == "compact":
                self._restore_modes(builder)
        self._add_directive(builder)
        self._add_retractions(builder)
        self._restore_checkpoint(builder)
        if not (self.conversation.can_show_the_user or event.subagent):
            languages.announce(
                self._request.workspace,
                lambda text: builder.add_notice(languages.for_an_agent(text)),
            )
        return builder

    def _add_directive(self, builder: ContextBuilder) -> None:
        """If the core has left no room for it, the next hook tries again."""
        is_due = self.conversation.needs_directive and not (self._is_paused or self._event.subagent)
        if is_due and builder.add_lines([listening.DIRECTIVE]):
            self.conversation.needs_directive = False

    def _restore_modes(self, builder: ContextBuilder) -> None:
        loads = self._request.ledger.loads.of(self._event.session)
        were_on = {load.detail for load in loads if load.via == "mode"}
        for name in modes.names(self._request.catalog):
            if name in were_on:
                builder.add_mode(name)

    def _add_retractions(self, builder: ContextBuilder) -> None:
        """Skipped if nothing that the gate goes by has changed since this agent's last hook."""
        request, gate = self._request, builder.gate
        commits = [*map(request.catalog.commit_of, request.stores)]
        commits += [index.commit_of("project") for index in request.catalog.followed]
        state = repr([*commits, *sorted({*gate.refuted, *gate.missing}), request.today])
        if self.conversation.checked.get(self._event.subagent) != state:
            builder.add_retractions()
            self.conversation.checked[self._event.subagent] = state

    def _restore_checkpoint(self, builder: ContextBuilder) -> None:
        """If the core has left no room for it, the next hook tries again."""
        request, session = self._request, self.conversation.session
        if not self.conversation.needs_checkpoint or self._event.subagent:
            return
        if lines := checkpoints.restorable(request.workspace, session):
            if not builder.add_lines(lines):
                return
            detail = " ".join(line.lstrip("#- ") for line in lines)
            activity.note(request.folder, request.now, "restore", detail, ok=True, session=session)
        self.conversation.needs_checkpoint = False

    def _add_journal_request(self, builder: ContextBuilder) -> None:
        """Ask the agent, once, to close a gap that the journal found."""
        asked = journal_writer.next_request(self._request.workspace, self._request.today)
        if asked and not self._is_paused:
            mark, text = asked
            if builder.add_notice(text):
                self._request.ledger.marks.claim(mark)


def handle(request: Request, event: HookEvent, topic: str | None) -> Reply:
    # Tools run side by side. The lock stops two hooks from both showing the same memory.
    with request.ledger.one_at_a_time():
        handler = HookHandler(request, event, topic)
        reply: Reply = getattr(handler, event.step)()
        request.ledger.conversations.save(handler.conversation)
        if event.can_show_the_user:
            news = (listening.take_news(request), models.news(request))
            reply = replace(reply, news="\n".join(filter(None, news)))
    return reply
