"""What is particular to an agent's hooks. tests/agents has the real programs."""

import hashlib
import json
import os
import subprocess

import pytest

from gitmem.agents import one_shot, protocol
from gitmem.agents.connect.diagnosis import diagnose
from gitmem.agents.connect.run import connect
from gitmem.agents.profiles import AGENTS
from gitmem.records.errors import Refused
from tests.repos import Repo
from tests.talks import Talk, is_denied, told

RULE = "Test with make test 2>&1"
NOW = {"timestamp": "2026-03-02T10:00:00Z"}


@pytest.fixture
def repo(repo):
    repo.remember(RULE, "--kind", "decision")
    return repo


def test_copilot_is_answered_once_in_its_own_form(repo, monkeypatch):
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(repo.path))
    assert RULE in Talk(repo, "one").send(0, source="new")["additionalContext"]
    repo.run("connect", "copilot")
    assert Talk(repo, "two").send(0, source="new") == {}
    assert RULE in Talk(repo, "two", "copilot").send("SessionStart")["additionalContext"]
    monkeypatch.delenv("COPILOT_PROJECT_DIR")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert RULE in Talk(repo, "three", extra=NOW).start()


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("ok\n<shellId: 0 completed with exit code 0>", False),
        ("<shellId: 0 completed with exit code 127>", True),
        ("<shellId: 0 completed with exit code 0>\n<command is still running>", None),
    ],
)
def test_the_exit_code_ends_the_text_of_copilot(text, failed):
    result = {"tool_name": "Bash", "tool_result": {"text_result_for_llm": text}}
    assert protocol.parse("copilot", {"hook_event_name": "PostToolUse", **result}).failed is failed


def test_what_vs_code_would_drop_is_kept_for_later(repo):
    repo.remember("Invoice amounts are whole cents", "--path", "billing/**")
    repo.remember("Add a line to the changelog first", "--when", "commit")
    talk = Talk(repo, extra=NOW)
    assert talk.prompt("Are invoice amounts whole cents?") == ""
    edit = {"tool_name": "create_file", "tool_input": {"filePath": "billing/a.py", "content": ""}}
    assert "whole cents" in talk.send(3, **edit)["hookSpecificOutput"]["additionalContext"]
    commit = {"tool_name": "run_in_terminal", "tool_input": {"command": "git commit"}}
    assert is_denied(talk.send(2, **commit))


def test_a_guard_sees_each_file_of_an_edit_in_vs_code(repo):
    repo.remember("Leave no debugging in", "--kind", "rule", "--field", "guard_added=print")
    for text, is_blocked in (("x = 1", False), ("print(1)", True)):
        edits = [{"filePath": f, "newString": new} for f, new in (("a.py", "y"), ("b.py", text))]
        call = {"tool_name": "multi_replace_string_in_file", "tool_input": {"replacements": edits}}
        assert is_denied(Talk(repo, agent="copilot").send("PreToolUse", **call)) == is_blocked


@pytest.mark.parametrize("is_own", [False, True])
def test_copilot_reads_only_with_the_kind_of_provider_that_it_had(home, is_own):
    provider = one_shot.provider_of("copilot", os.environ, {"session_id": "s1"})
    own = {"COPILOT_PROVIDER_BASE_URL": "http://localhost:1", "COPILOT_MODEL": "m"}
    assert not one_shot.reaches("copilot", provider, os.environ)
    usage = {"isByok": is_own, "providerType": "openai", "model": "m"}
    record = json.dumps({"type": "session.usage_record", "data": {"usage": usage}})
    Repo(home).write(".copilot/session-state/s1/events.jsonl", record)
    assert one_shot.reaches("copilot", provider, os.environ) != is_own
    assert one_shot.reaches("copilot", provider, {**os.environ, **own}) == is_own


def test_gemini_is_told_of_its_escapes(repo):
    assert "&gt; stand for" in Talk(repo, "one", "gemini").start()
    assert "&gt;" not in Talk(repo, "two").start()


def test_cursor_gets_json_through_the_hooks_of_claude_code(repo):
    event = {"hook_event_name": "preToolUse", "cursor_version": "3", "tool_name": "Read"}
    assert repo.run("hook", "claude-code", stdin=json.dumps(event).encode()) == "{}"


def test_claude_code_is_asked_to_wrap_up_with_no_error(repo):
    talk = Talk(repo)
    talk.ran("make test", "1 failed", 1), talk.opened("app.py", "Edit"), talk.ran("make test")
    reply = talk.send("Stop")
    assert "wrap_up" in told(reply) and "decision" not in reply


def test_qwen_code_starts_a_turn_only_with_what_the_user_typed():
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "The text of an attached file"}
    assert protocol.parse("qwen-code", event) is None
    assert protocol.parse("qwen-code", event | {"submitted_prompt": "See @a"}).prompt == "See @a"


def test_qwen_code_reads_only_at_the_address_that_it_had(home):
    digest = hashlib.sha256(b"openai\0http://localhost:1/v1").hexdigest()[:8]
    for port, is_same in ((1, True), (2, False)):
        environment = {"HOME": str(home), "OPENAI_BASE_URL": f"http://localhost:{port}/v1"}
        assert one_shot.reaches("qwen-code", f"m@{digest}", environment) == is_same


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_windsurf_is_blocked_by_the_exit_status(repo, home):
    repo.remember("Add a line to the changelog first", "--when", "commit")
    repo.run("connect", "windsurf")
    hooks = json.loads((repo.path / ".windsurf/hooks.json").read_text())["hooks"]

    def run(action, **given):
        event = json.dumps({"agent_action_name": action, "trajectory_id": "t", "tool_info": given})
        command = ["sh", "-c", hooks[action][0]["command"]]
        ran = subprocess.run(command, input=event, cwd=repo.path, capture_output=True, text=True)
        return ran.returncode, ran.stderr

    assert run("pre_user_prompt", user_prompt="What goes in the changelog?") == (0, "")
    status, reason = run("pre_run_command", command_line="git commit")
    assert status == 2 and "changelog first" in reason
    (home / ".gitmem/bin/gitmem").write_text("#!/bin/sh\necho broken >&2; exit 2\n")
    assert run("pre_run_command", command_line="git commit") == (0, "")


def test_a_plugin_that_is_not_ours_is_left_alone(fresh):
    file = fresh.write(".opencode/plugins/gitmem.js", "// mine")
    with pytest.raises(Refused, match="not gitmem's own"):
        connect("opencode", fresh.path)
    fresh.run("disconnect", "opencode")
    assert file.read_text() == "// mine"


def test_every_agent_passes_the_diagnosis_and_a_changed_plugin_does_not(fresh):
    for name in AGENTS.keys() - {"codex", "gemini"}:  # those have to be trusted first
        connect(name, fresh.path)
    with (fresh.path / ".cline/plugins/gitmem.js").open("a") as plugin:
        plugin.write("// changed")
    assert [finding.link for finding in diagnose(fresh.path) if not finding.ok] == ["cline plugin"]
