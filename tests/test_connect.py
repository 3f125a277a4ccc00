"""`connect` and `disconnect`. `python -m tests.test_connect` writes the plugin again."""

import codecs
import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem import __version__
from gitmem.agents.connect import entries
from gitmem.agents.connect.json_text import JsonText
from gitmem.agents.connect.run import usage_skill
from gitmem.agents.profiles import AGENTS, USAGE_SKILL
from tests.repos import ROOT, Repo

PLUGIN = ROOT / "plugin"
CLAUDE, GEMINI, CODEX = ".claude/settings.json", ".gemini/settings.json", ".codex/config.toml"
THEIRS = {"hooks": [{"type": "command", "command": "./lint.sh"}]}
posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell, links and modes")


def tree(*folders):
    return {
        path: (path.is_symlink(), path.stat().st_mode, path.is_file() and path.read_bytes())
        for folder in folders
        for path in folder.rglob("*")
        if ".git" not in path.parts
    }


def read(repo, name):
    return JsonText((repo.path / name).read_text(encoding="utf-8-sig"), comments=True).data


@pytest.mark.parametrize("scope", [(), ("--user",)])
@pytest.mark.parametrize("agent", AGENTS)
def test_connecting_is_repeatable_and_leaves_no_trace(fresh, home, agent, scope):
    before = tree(fresh.path, home)
    planned = fresh.json("connect", agent, "--dry-run", *scope)
    assert tree(fresh.path, home) == before
    assert fresh.json("connect", agent, *scope)["written"] == planned["written"] != []
    assert bool(fresh.git("status", "--porcelain")) == (not scope)
    assert "already connected" in fresh.run("connect", agent, *scope)
    shared = b"".join(content or b"" for *_, content in tree(fresh.path).values())
    assert b"/python" not in shared and bytes(home) not in shared
    fresh.run("disconnect", agent, *scope)
    assert tree(fresh.path, home) == before
    assert "was not connected" in fresh.run("disconnect", agent, *scope)


@pytest.mark.parametrize(
    ("agent", "name", "content"),
    [
        ("claude-code", CLAUDE, ""),
        ("claude-code", CLAUDE, "{}"),
        ("claude-code", CLAUDE, '{"hooks":{"Stop":[ ]},"env":{"É":"\\u00e9","n":1.50}}'),
        ("claude-code", CLAUDE, json.dumps({"hooks": {"Stop": [THEIRS]}, "a": 1}, indent="\t")),
        ("claude-code", ".mcp.json", '\ufeff{\r\n    "mcpServers": {}\r\n}\r\n'),
        ("gemini", GEMINI, '// mine\n{\n  "url": "http://a/*b" // why\n  /* end */\n}\n'),
        ("gemini", GEMINI, '{\n  "hooks": {\n    // none yet\n  }\n}\n'),
        ("gemini", GEMINI, "// nothing yet"),
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {}}\n'),
        ("codex", CODEX, '# mine\r\nmodel = "x" # why\r\n\r\n[mcp_servers.a]\r\ncommand = "a"'),
        ("codex", CODEX, 'mcp_servers = { a = { command = "a" } }\n'),
        ("codex", CODEX, 'mcp_servers.a.command = "a"\n[mcp]\n'),
    ],
)
def test_the_earlier_bytes_come_back(fresh, home, agent, name, content):
    file = fresh.write(name, content)
    (fresh.path / ".agents").mkdir()
    before = tree(fresh.path, home)
    fresh.run("connect", agent)
    now = file.read_bytes()
    characters = iter(now)
    assert all(byte in characters for byte in content.replace(" ", "").encode())
    assert b"gitmem" in now and now.startswith(codecs.BOM_UTF8) == content.startswith("\ufeff")
    assert now.count(b"\r\n") == now.count(b"\n") * ("\r\n" in content)
    fresh.run("disconnect", agent)
    assert tree(fresh.path, home) == before


values = st.recursive(
    st.none() | st.integers() | st.text('a/*",}\\', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("ab"), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.text("ab"), values, min_size=1), st.sampled_from([None, 2, 4, "\t"]))
def test_entries_are_laid_out_like_the_rest(data, indent):
    text = json.dumps(data, indent=indent)
    document = JsonText(text, comments=True)
    entries.add_hooks(document, AGENTS["gemini"])
    assert document.text == json.dumps(document.data, indent=indent)
    entries.remove_hooks(document, AGENTS["gemini"])
    assert document.text == text


def test_later_edits_survive_a_disconnect(fresh):
    fresh.run("connect", "claude-code")
    fresh.run("connect", "codex")
    data = read(fresh, CLAUDE)
    data["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    data["hooks"]["PreToolUse"].append(THEIRS)
    fresh.write(CLAUDE, json.dumps(data, indent=2))
    config = fresh.path / CODEX
    config.write_text(config.read_text() + "\n# The other one\n[mcp_servers.a]\ncommand = 'a'\n")
    fresh.run("disconnect", "claude-code")
    fresh.run("disconnect", "codex")
    assert read(fresh, CLAUDE) == {"hooks": {"PreToolUse": [THEIRS], "Stop": [THEIRS]}}
    assert config.read_text().strip() == "# The other one\n[mcp_servers.a]\ncommand = 'a'"


@pytest.mark.parametrize(
    ("agent", "name", "content", "cause"),
    [
        ("claude-code", ".mcp.json", '{\n"a": 1,\n}', "line 3"),
        ("claude-code", CLAUDE, "// hello\n{}", "allows no comments"),
        ("claude-code", CLAUDE, "[]", "JSON object"),
        ("claude-code", CLAUDE, '{"hooks": {"Stop": {}}}', '"hooks.Stop" must be a list'),
        ("claude-code", CLAUDE, '{"hooks": {}, "hooks": {}}', "twice"),
        ("claude-code", ".mcp.json", '{"mcpServers": {"gitmem": {"command": "x"}}}', "new name"),
        ("gemini", GEMINI, "{}".encode("utf-16"), "UTF-8"),
        ("codex", CODEX, "model = ", "not valid TOML"),
        ("codex", ".codex", "", "folder is needed"),
        ("codex", f".agents/skills/{USAGE_SKILL}/SKILL.md", "Mine", "not gitmem's own"),
    ],
)
def test_a_file_that_cannot_be_used_changes_nothing(fresh, home, agent, name, content, cause):
    fresh.write(name, content)
    before = tree(fresh.path, home)
    error = fresh.refuses("connect", agent)
    assert cause in error and name in error and tree(fresh.path, home) == before


def test_only_user_works_outside_a_repository(tmp_path, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    nowhere = Repo(tmp_path)
    assert "--user" in nowhere.refuses("connect", "codex")
    assert "claude-code, codex" in nowhere.refuses("connect", "clod")
    assert "/hooks" in nowhere.json("connect", "codex", "--user")["notices"][0]
    assert "gitmem" in tomllib.loads((home / "moved/config.toml").read_text())["mcp_servers"]


@posix
def test_a_link_and_a_mode_are_kept(fresh, home):
    target = home / "dotfiles.json"
    target.write_text("{}\n")
    target.chmod(0o640)
    (fresh.path / ".mcp.json").symlink_to(target)
    before = tree(fresh.path, home)
    fresh.run("connect", "claude-code")
    assert "gitmem" in target.read_text() and target.stat().st_mode & 0o777 == 0o640
    fresh.run("disconnect", "claude-code")
    assert tree(fresh.path, home) == before


def test_the_shared_skill_and_the_launcher_stay_until_the_last_agent_goes(fresh, home):
    shared = (fresh.path / ".agents", home / ".gitmem")
    for command, agent in (("connect", "codex"), ("connect", "gemini"), ("disconnect", "codex")):
        fresh.run(command, agent)
    assert all(folder.exists() for folder in shared)
    fresh.run("disconnect", "gemini")
    assert not any(folder.exists() for folder in shared)


def test_the_users_own_status_line_and_entries_are_kept(fresh, home):
    fresh.run("connect", "claude-code")
    assert (
        "gitmem statusline" in read(fresh, ".claude/settings.local.json")["statusLine"]["command"]
    )
    Repo(home).write(CLAUDE, '{"statusLine": {"type": "command", "command": "mine"}}')
    own = {"hooks": {"Stop": [{"hooks": [{"command": "uv run gitmem hook claude-code"}]}]}}
    fresh.write(CLAUDE, json.dumps(own))
    fresh.run("connect", "claude-code")
    assert not (fresh.path / ".claude/settings.local.json").exists()
    assert read(fresh, CLAUDE)["hooks"]["Stop"] == own["hooks"]["Stop"]
    fresh.run("disconnect", "claude-code")
    assert read(fresh, CLAUDE) == own


@posix
def test_the_hook_finds_gitmem_off_the_path_and_never_blocks(fresh, home):
    def run(command):
        env = {"HOME": home, "PATH": "/nowhere"}
        done = subprocess.run(command, shell=True, env=env, capture_output=True, input=b"{}")
        return done.returncode, done.stdout.decode(), done.stderr

    hook = entries.hook_command("codex")
    assert run(hook) == (0, "", b"") and run(entries.hook_command("cursor")) == (0, "{}\n", b"")
    fresh.run("connect", "codex")
    assert run(hook.replace("hook codex", "--version"))[1] == f"gitmem {__version__}\n"
    (home / ".gitmem/bin/gitmem").write_text("#!/bin/sh\necho broken >&2; exit 2\n")
    assert run(hook) == (0, "", b"")


def test_a_connection_made_on_windows_is_known_elsewhere(fresh, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(entries, "_on_windows", lambda: True)
        fresh.run("connect", "gemini")
    assert read(fresh, GEMINI)["mcpServers"]["gitmem"]["command"] == "cmd"
    fresh.run("connect", "gemini")
    assert read(fresh, GEMINI)["hooks"]["AfterAgent"] == [
        entries.hook_entry(AGENTS["gemini"], "AfterAgent")
    ]
    fresh.run("disconnect", "gemini")
    assert fresh.git("status", "--porcelain") == ""


@posix
def test_the_plugin_agrees_with_connect(fresh):
    fresh.run("connect", "claude-code")
    skill = f"skills/{USAGE_SKILL}/SKILL.md"
    pairs = {"hooks/hooks.json": CLAUDE, ".mcp.json": ".mcp.json", skill: f".claude/{skill}"}
    for shipped, written in pairs.items():
        assert (PLUGIN / shipped).read_text() == (fresh.path / written).read_text()
    assert read(Repo(PLUGIN), ".claude-plugin/plugin.json")["version"] == __version__
    (listed,) = read(Repo(ROOT), ".claude-plugin/marketplace.json")["plugins"]
    assert ROOT / Path(listed["source"]) == PLUGIN


if __name__ == "__main__":
    hooks, servers = JsonText("", comments=False), JsonText("", comments=False)
    entries.add_hooks(hooks, AGENTS["claude-code"])
    entries.add_server(servers)
    Repo(PLUGIN).write("hooks/hooks.json", hooks.text)
    Repo(PLUGIN).write(".mcp.json", servers.text)
    Repo(PLUGIN).write(f"skills/{USAGE_SKILL}/SKILL.md", usage_skill())
