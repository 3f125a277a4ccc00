"""A conversation with an agent, as its hooks see it."""

import json
from dataclasses import dataclass, field

from gitmem.agents.hooks.listening import DIRECTIVE
from tests.repos import Repo

EVENTS = {
    "claude-code": (
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PreCompact",
        "Stop",
    ),
    "gemini": (
        "SessionStart",
        "BeforeAgent",
        "BeforeTool",
        "AfterTool",
        "PreCompress",
        "AfterAgent",
    ),
    "cursor": (
        "sessionStart",
        "beforeSubmitPrompt",
        "preToolUse",
        "postToolUse",
        "preCompact",
        "stop",
    ),
}
EVENTS["codex"] = EVENTS["claude-code"]
SHELLS = {"gemini": "run_shell_command", "cursor": "Shell"}


def told(reply):
    """The text that reaches the model, less the directive that every conversation gets."""
    specific = reply.get("hookSpecificOutput", {})
    places = (
        "additionalContext",
        "additional_context",
        "reason",
        "agent_message",
        "followup_message",
    )
    found = [
        *map(reply.get, places),
        *map(specific.get, ("additionalContext", "permissionDecisionReason")),
    ]
    text = next(filter(None, found), "").replace(f"{DIRECTIVE}\n", "")
    return text.removesuffix("<gitmem>\n</gitmem>").rstrip("\n")


def is_denied(reply):
    specific = reply.get("hookSpecificOutput", {})
    return "deny" in (
        specific.get("permissionDecision"),
        reply.get("decision"),
        reply.get("permission"),
    )


@dataclass
class Talk:
    repo: Repo
    session: str = "s1"
    agent: str = "claude-code"
    now: str | None = None
    extra: dict = field(default_factory=dict)

    def send(self, event, /, **values):
        name = EVENTS[self.agent][event] if isinstance(event, int) else event
        key = "conversation_id" if self.agent == "cursor" else "session_id"
        given = {key: self.session, "cwd": str(self.repo.path), "hook_event_name": name}
        data = json.dumps(given | self.extra | values).encode()
        out = self.repo.run("hook", self.agent, stdin=data, now=self.now)
        log = self.repo.path / ".git" / "gitmem" / "activity.jsonl"
        assert not log.exists() or b'"hook"' not in log.read_bytes(), log.read_bytes()
        return json.loads(out or "{}")

    def start(self, source="startup"):
        return told(self.send(0, source=source))

    def prompt(self, text):
        return told(self.send(1, prompt=text))

    def _shell(self, command):
        return {"tool_name": SHELLS.get(self.agent, "Bash"), "tool_input": {"command": command}}

    def before(self, command):
        return self.send(2, **self._shell(command))

    def before_edit(self, path, **given):
        return self.send(
            2,
            tool_name="Write" if "content" in given else "Edit",
            tool_input={"file_path": str(self.repo.path / path), **given},
        )

    def ran(self, command, output="", code=0):
        shell = self._shell(command)
        if self.agent == "gemini":
            ending = f"\nExit Code: {code}" * bool(code)
            return told(
                self.send(3, **shell, tool_response={"llmContent": f"Output: {output}{ending}"})
            )
        if self.agent == "cursor":
            return told(
                self.send(3, **shell, tool_output=json.dumps({"exitCode": code, "stdout": output}))
            )
        if self.agent == "codex":
            item = {"type": "CommandExecution", "id": "call_1", "exit_code": code}
            line = {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
            transcript = self.repo.path.parent / "rollout.jsonl"
            transcript.write_text(json.dumps(line) + "\n")
            call = {"tool_use_id": "call_1", "transcript_path": str(transcript)}
            return told(self.send(3, **shell, **call, tool_response=output))
        if code:
            return told(
                self.send("PostToolUseFailure", **shell, error=f"Exit code {code}\n{output}")
            )
        return told(self.send(3, **shell, tool_response={"stdout": output, "stderr": ""}))

    def opened(self, path, tool="Read"):
        return told(
            self.send(3, tool_name=tool, tool_input={"file_path": str(self.repo.path / path)})
        )

    def compact(self, trigger="manual"):
        return told(self.send(4, trigger=trigger))

    def stop(self, **values):
        return told(self.send(5, **values))
