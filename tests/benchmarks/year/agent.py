"""An agent with no memory of its own. It believes the first answer that gitmem serves."""

import re
from dataclasses import dataclass
from pathlib import Path

import gitmem
from tests.benchmarks.year.script import Conversation
from tests.talks import told

# A friction quotes a memory in order to question it, so it is no answer.
_ITEM = re.compile(r"(?m)^- \[(\w+) (?!friction)[^\]]*\] (.*(?:\n  .*)*)")
_DOUBTED = re.compile(r"reported bad|in doubt")
_DOUBTED_IN_THE_CORE = re.compile(rf"(?m)^! (\w+): (?:{_DOUBTED.pattern})")


@dataclass(frozen=True)
class Belief:
    id: str
    value: str


@dataclass(frozen=True)
class Attempt:
    """`belief` is None where the agent was served no answer, and had to look it up."""

    belief: Belief | None
    failed: bool = False
    reported: bool = False


class Agent:
    """One conversation. Without `loop`, gitmem never hears how anything turned out."""

    def __init__(
        self, memory: gitmem.Memory, folder: Path, session: str, talk: Conversation, *, loop: bool
    ) -> None:
        self._memory, self._talk, self._loop = memory, talk, loop
        self._envelope = {"session_id": session, "cwd": str(folder)}

    def _hook(self, name: str, **values: object) -> str:
        event = {**self._envelope, "hook_event_name": name, **values}
        return told(self._memory.hook("claude-code", event))

    def _first_answer(self, items: list[tuple[str, str]]) -> Belief | None:
        for id, item in items:
            value = self._talk.subject.value_in(item.partition("\n  !")[0])
            if value and not _DOUBTED.search(item):
                return Belief(id, value)
        return None

    def _belief(self) -> Belief | None:
        core = self._hook("SessionStart", source="startup")
        context = "\n".join([self._hook("UserPromptSubmit", prompt=self._talk.prompt), core])
        doubted = _DOUBTED_IN_THE_CORE.findall(core)
        if belief := self._first_answer([i for i in _ITEM.findall(context) if i[0] not in doubted]):
            return belief
        subject = self._talk.subject
        found = self._memory.recall(subject.say(subject.phrases["question"]), k=5).results
        advice = (match for match in found if match.record.kind != "friction")
        return self._first_answer([(m.id, "\n  ! ".join([m.text, *m.warnings])) for m in advice])

    def _run(self, value: str, error: str = "") -> None:
        subject = self._talk.subject
        command = subject.say(subject.phrases["command"], value)
        tool = {"tool_name": "Bash", "tool_input": {"command": command}}
        self._hook("PreToolUse", **tool)
        if not error:
            self._hook("PostToolUse", **tool, tool_response={"stdout": "", "stderr": ""})
        elif self._loop:
            self._hook("PostToolUseFailure", **tool, error=f"Exit code 1\n{error}")

    def _fail(self, belief: Belief) -> Attempt:
        talk, subject = self._talk, self._talk.subject
        error = subject.say(subject.phrases.get("error", ""), belief.value)
        self._run(belief.value, error)
        if not error:
            self._hook("UserPromptSubmit", prompt="No, that's wrong, nobody looks there any more")
        correction = talk.wording if talk.gives_correction else None
        reports = self._loop and talk.reports_failure
        if reports:
            why = error or "The user said that it was the wrong place."
            self._memory.outcome("bad", belief.id, why=why, instead=correction)
        elif correction:
            self._memory.remember(correction)
        return Attempt(belief, failed=True, reported=reports)

    def work(self, truth: str) -> Attempt:
        """`truth` decides how a command ends, and is what a search of the code finds."""
        talk, belief = self._talk, self._belief()
        attempt = Attempt(belief)
        if belief is None:
            self._run(truth)
            self._memory.remember(talk.wording)
        elif belief.value != truth:
            attempt = self._fail(belief)
        else:
            self._run(belief.value)
            if self._loop and talk.reports_success:
                self._memory.outcome("good", belief.id)
        for remark in talk.remarks:
            self._memory.remember(remark)
        self._hook("Stop")
        if talk.wrap_up:
            self._memory.wrap_up(**talk.wrap_up)
        return attempt
