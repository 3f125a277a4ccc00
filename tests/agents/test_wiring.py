"""What `connect` writes, as the real programs read it. A marker stands in for gitmem."""

import json
import sys

import pytest

from gitmem.agents.connect.diagnosis import diagnose
from gitmem.agents.profiles import AGENTS, USAGE_SKILL
from tests.agents.programs import ClaudeCode, Codex, Gemini
from tests.repos import ROOT, Repo

MARKER = """
import json, pathlib, sys
if sys.argv[1] == "hook":
    name = json.load(sys.stdin).get("hook_event_name")
    with (pathlib.Path.home() / "events").open("a") as log:
        print(name, file=log)
    if name == "SessionStart":
        context = {"hookEventName": name, "additionalContext": "MARKER"}
        answers = {"copilot": context, "opencode": {"text": "MARKER"}, "cline": {"text": "MARKER"}}
        print(json.dumps(answers.get(sys.argv[2], {"hookSpecificOutput": context})))
"""


def faults(repo):
    return [finding.link for finding in diagnose(repo.path) if not finding.ok]


@pytest.mark.parametrize("scope", [(), ("--user",)], ids=["project", "user"])
def test_the_events_arrive_and_the_skill_is_offered(agent, home, scope):
    agent.connect(*scope)
    assert faults(agent.repo) == []
    (home / ".gitmem/bin/gitmem").write_text(f"#!{sys.executable}{MARKER}")
    requests = agent.talk("Hello", agent.shell("exit 3"), agent.touch("billing/invoice.py"))
    assert "MARKER" in requests[0] and USAGE_SKILL in requests[0]
    of_a_plugin = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
    unheard = set(AGENTS[agent.name].events or of_a_plugin) - set(
        (home / "events").read_text().split()
    )
    unheard -= {"PostToolUseFailure"} if agent.name == "copilot" else set()
    unheard -= {"SessionEnd"} if agent.name == "qwen-code" else set()  # not in a headless run
    assert unheard <= {"SubagentStart", "PreCompact"}


def test_a_broken_install_does_not_block(agent, home):
    agent.connect()
    (home / ".gitmem/bin/gitmem").write_text("#!/bin/sh\necho BROKEN >&2; exit 2\n")
    requests = agent.talk("Hello", agent.shell("echo $((6 * 7))th"))
    assert len(requests) == 2 and "42th" in requests[1] and "BROKEN" not in requests[1]


def test_the_diagnosis_agrees_with_codex_on_trust(repo, home):
    codex = Codex(repo, home)
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}
    file = repo.write(".codex/hooks.json", json.dumps(theirs))
    repo.run("connect", "codex")
    assert faults(repo) == ["codex hook trust"]
    codex.trust_hooks()
    assert faults(repo) == [] and {hook["trustStatus"] for hook in codex.hooks()} == {"trusted"}
    file.write_text(file.read_text().replace('"timeout": 10', '"timeout": 11', 1))
    assert faults(repo) == ["codex hook trust"]
    assert "modified" in {hook["trustStatus"] for hook in codex.hooks()}


def test_the_diagnosis_agrees_with_codex_in_a_linked_worktree(repo, home):
    codex = Codex(repo, home)
    codex.connect()
    repo.git("add", "--all")
    repo.git("commit", "--message", "Connect Codex")
    codex.repo = Repo(repo.path.with_name("linked"))
    repo.git("worktree", "add", codex.repo.path)
    assert faults(codex.repo) == [] and codex.hooks()
    repo.run("disconnect", "codex")
    assert faults(codex.repo) == ["command", "codex hooks"] and not codex.hooks()


def test_the_diagnosis_agrees_with_gemini_on_trust(repo, home):
    gemini = Gemini(repo, home)
    gemini.connect()
    (home / ".gemini/trustedFolders.json").unlink()
    assert faults(repo) == ["gemini folder trust"]
    with pytest.raises(AssertionError, match="trust"):
        gemini.talk("Hello")


def test_the_plugin_and_its_marketplace_are_valid(repo, home):
    for folder in (ROOT, ROOT / "plugin"):
        assert "Validation passed" in ClaudeCode(repo, home).run(
            "claude", "plugin", "validate", folder
        )
