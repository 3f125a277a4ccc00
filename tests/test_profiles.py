"""What is particular to an agent's hooks. tests/agents has the real programs."""

import json
import os

import pytest

from gitmem.agents import one_shot, protocol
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
