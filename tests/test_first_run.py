"""`gitmem init` as the one command that sets a project up."""

import json

import pytest

from tests.repos import AGENT
from tests.terminals import contents, converse

RULE = "Prices are stored in cents."


@pytest.fixture
def project(fresh, home, monkeypatch):
    """Its developer has run Claude Code and Codex."""
    monkeypatch.setenv("GITMEM_MODEL", "none")
    fresh.commit({"CLAUDE.md": f"- {RULE}\n"})
    for folder in (".claude", ".codex"):
        (home / folder).mkdir()
    return fresh


def connected(ran):
    return [one["agent"] for one in json.loads(ran).get("connections", ())]


def test_it_shows_its_plan_asks_once_and_does_it(project, home, monkeypatch):
    for name in ("claude", "codex"):
        project.write(f"../bin/{name}", f"#!/bin/sh\ntouch {home}/started\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.path.parent / "bin"), prepend=":")
    ran = converse(project, ["init"], [("Go ahead?", "")])
    plan, done = ran.out.split("Go ahead?")
    for part in ("gitmem/main", "CLAUDE.md", ".claude/settings.json", "connect Codex"):
        assert part in plan
    assert plan.count("on your account") == 2 and "Gemini" not in plan
    assert ran.status == 0 and "Imported 1 memory" in done and "Codex is connected" in done
    assert RULE in project.run("list") and not (home / "started").exists()
    assert "already connected" in project.run("connect", "claude-code")
    assert connected(project.run("init", "--yes", "--json")) == []


def test_a_no_changes_nothing(project, home):
    before = contents(project.path, home)
    ran = converse(project, ["init"], [("Go ahead?", "n")])
    assert ran.status == 1 and contents(project.path, home) == before


def test_an_agent_or_a_pipe_gets_only_the_branch(project, home):
    assert "only a person" in project.attempt("init", "--yes", actor=AGENT).err
    ran = converse(project, ["init"], actor=AGENT)
    assert ran.status == 0 and "Created the branch" in ran.out
    assert "can import" in project.run("init")
    assert not project.git("status", "--porcelain") and not (home / ".gitmem").exists()
    assert RULE not in project.run("list")


def test_an_agent_that_is_connected_everywhere_or_has_broken_settings_is_left_out(project, home):
    (home / ".gemini").mkdir()
    project.run("connect", "codex", "--user")
    project.write(".claude/settings.json", "{")
    ran = project.attempt("init", "--yes", "--json")
    assert connected(ran.out) == ["gemini"] and "Claude Code cannot be connected" in ran.err


def test_a_newcomer_is_connected_and_imports_nothing_into_the_teams_memory(repo, team, home):
    repo.run("connect", "claude-code")
    repo.commit({"CLAUDE.md": f"- {RULE}\n"})
    repo.git("push", "--quiet", "origin", "main", "gitmem/main")
    (home / ".gitmem" / "connections.json").unlink()
    (home / ".claude").mkdir()
    bob = team.clone("bob")
    shown = bob.run("init", "--yes")
    assert "on your account" in shown and "Claude Code is connected" in shown
    assert bob.tip == repo.tip and (home / ".gitmem" / "connections.json").exists()
