import json

import pytest

from gitmem.agents.connect import diagnosis, entries, settings, trust
from gitmem.agents.connect.diagnosis import connected, diagnose
from gitmem.agents.connect.run import connect
from gitmem.agents.profiles import AGENTS, USAGE_SKILL
from tests.repos import Repo

LOCAL = ".claude/settings.local.json"


@pytest.fixture
def project(tmp_path):
    return Repo(tmp_path)


@pytest.fixture
def faults(project, monkeypatch):
    """Without starting the command, which has a test of its own."""
    monkeypatch.setattr(diagnosis, "_command", lambda _: diagnosis.Finding("command", True, ""))
    return lambda: {f.link: f"{f.detail}; {f.fix}" for f in diagnose(project.path) if not f.ok}


def test_the_command_must_be_found_and_run(project, home, monkeypatch):
    assert diagnose(project.path) == connected(project.path) == []
    connect("claude-code", project.path)
    connect("cursor", None)
    assert (connected(project.path), connected(None)) == (["claude-code", "cursor"], ["cursor"])
    monkeypatch.setenv("PATH", "")
    assert all(finding.ok for finding in diagnose(project.path))
    launcher = home / ".gitmem/bin/gitmem"
    launcher.write_text("#!/bin/sh\nexec /gone/python\n")
    assert "/gone/python" in diagnose(project.path)[0].detail
    launcher.unlink()
    assert "gitmem connect claude-code" in diagnose(project.path)[0].fix


@pytest.mark.parametrize(
    ("name", "content", "link", "said"),
    [
        (LOCAL, "{", "settings", "line 1"),
        (LOCAL, '{"disableAllHooks": true}', "switches", "settings.local.json"),
        (LOCAL, '{"disabledMcpjsonServers": ["gitmem"]}', "MCP server", "off that list"),
        (LOCAL, '{"enabledPlugins": {"gitmem@gitmem": true}}', "connected once", "disconnect"),
        (".claude/settings.json", "{}", "hooks", "SubagentStart"),
        (".mcp.json", "{}", "MCP server", "gitmem connect claude-code"),
        (f".claude/skills/{USAGE_SKILL}/SKILL.md", None, "skill", "missing"),
    ],
)
def test_a_broken_link_is_named_with_its_fix(project, faults, name, content, link, said):
    connect("claude-code", project.path)
    project.write(name, content) if content else (project.path / name).unlink()
    ((found, text),) = faults().items()
    assert found == f"claude-code {link}" and said in text


def test_codex_must_trust_the_project_and_each_hook(project, home, faults):
    connect("codex", project.path)
    assert list(faults()) == ["codex project trust", "codex hook trust"]
    file, codex = project.path / ".codex/hooks.json", AGENTS["codex"]
    config = f"[projects.'{project.path}']\ntrust_level = 'trusted'\n"
    events = ("session_start", "subagent_start", "user_prompt_submit", "pre_tool_use")
    events += ("post_tool_use", "pre_compact", "stop", "session_end")
    hooks = entries.hooks_in(settings.load(file, codex), codex)
    for event, hook in zip(events, hooks, strict=True):
        config += f"[hooks.state.'{file}:{event}:0:0']\ntrusted_hash = '{trust.codex_hash(hook)}'\n"
    Repo(home).write(".codex/config.toml", config)
    assert faults() == {}
    Repo(home).write(".codex/config.toml", config + "enabled = false\n")
    file.write_text(file.read_text().replace('"timeout": 10', '"timeout": 20', 1))
    assert "changed: SessionStart; switched off: SessionEnd" in faults()["codex hook trust"]


def test_gemini_must_trust_the_folder(project, home, faults):
    connect("gemini", project.path)
    rules = {}
    for folder, level, trusted in (
        (project.path / "below", "TRUST_FOLDER", False),
        (project.path.parent, "TRUST_FOLDER", True),
        (project.path, "DO_NOT_TRUST", False),
    ):
        rules[str(folder)] = level
        Repo(home).write(".gemini/trustedFolders.json", json.dumps(rules))
        assert list(faults()) == ["gemini folder trust"] * (not trusted)


def test_a_byte_order_mark_that_the_agent_cannot_read_is_named(project, faults):
    project.write(".codex/hooks.json", "\ufeff{}")
    assert "BOM" in connect("codex", project.path).notices[0]
    assert "BOM" in faults()["codex settings"]
