"""`connect` and `disconnect`. `python -m tests.test_connect` writes the plugin again."""

import codecs
import json
import os
import shutil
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
from tests.talks import told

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


SHELLS = {"sh": ["-c"], "fish": ["-c"], "pwsh": ["-NoProfile", "-Command"], "cmd": ["/c"]}
SHELLS["powershell"] = SHELLS["pwsh"]


def in_shell(shell, command, folder, stdin=b"{}", path=()):
    """With git on the PATH, and no gitmem."""
    folders = [*path, Path(shutil.which("git")).parent, "/bin"]
    env = os.environ | {"PATH": os.pathsep.join(map(str, folders))}
    env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    words = [shutil.which(shell), *SHELLS[shell], command]
    line = f'cmd /s /c "{command}"' if shell == "cmd" else words
    done = subprocess.run(line, env=env, cwd=folder, capture_output=True, input=stdin)
    return done.returncode, done.stdout.decode().strip(), done.stderr


@pytest.mark.parametrize("shell", SHELLS)
def test_one_hook_command_serves_every_shell_and_never_blocks(repo, home, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    hook, for_cursor = (entries.hook_command(AGENTS[name]) for name in ("codex", "cursor"))
    assert in_shell(shell, for_cursor, repo.path) == (0, "{}", b"")
    repo.remember("Say 你好 first", "--kind", "decision")
    repo.run("connect", "codex")
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "é"}).encode()
    status, answer, errors = in_shell(shell, hook, repo.path, start)
    assert (status, errors) == (0, b"") and "Say 你好 first" in told(json.loads(answer))
    (home / ".gitmem/bin/gitmem").write_bytes(b"#!/bin/sh\necho broken >&2; exit 2\n")
    assert in_shell(shell, hook, repo.path) == (0, "", b"")


@posix
def test_without_the_launcher_the_one_on_the_path_runs_where_the_agent_is(fresh, tmp_path):
    script = '#!/bin/sh\necho "$PWD $* $GIT_DIR$GIT_CONFIG_PARAMETERS"\n'
    (own := Repo(tmp_path).write("bin/gitmem", script)).chmod(0o755)
    inner = fresh.write("inner/file", "").parent
    ran = in_shell("sh", entries.hook_command(AGENTS["codex"]), inner, path=[own.parent])
    assert ran == (0, f"{inner} hook codex", b"")


@pytest.mark.parametrize(
    ("hook", "server"),
    [
        (
            'PATH="$HOME/.gitmem/bin:$PATH" gitmem hook gemini 2>/dev/null || true',
            ["sh", "-c", 'PATH="$HOME/.gitmem/bin:$PATH" exec gitmem mcp'],
        ),
        (
            "~/.gitmem/bin/gitmem hook gemini; exit 0",
            ["cmd", "/c", r"%USERPROFILE%\.gitmem\bin\gitmem.cmd", "mcp"],
        ),
    ],
)
def test_entries_for_one_system_are_replaced(fresh, hook, server):
    hooks = {"AfterAgent": [{"hooks": [{"type": "command", "command": hook}]}]}
    servers = {"gitmem": {"command": server[0], "args": server[1:]}}
    fresh.write(GEMINI, json.dumps({"hooks": hooks, "mcpServers": servers}))
    fresh.run("connect", "gemini")
    now = read(fresh, GEMINI)
    assert now["hooks"]["AfterAgent"] == [entries.hook_entry(AGENTS["gemini"], "AfterAgent")]
    assert now["mcpServers"]["gitmem"] == entries.server()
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
    entries.add_server(servers, "mcpServers", AGENTS["claude-code"])
    Repo(PLUGIN).write("hooks/hooks.json", hooks.text)
    Repo(PLUGIN).write(".mcp.json", servers.text)
    Repo(PLUGIN).write(f"skills/{USAGE_SKILL}/SKILL.md", usage_skill())


@pytest.mark.parametrize(
    "text",
    [
        '{"servers": {"x": {"command": "a,}",},}}',
        '{\n  "servers": {\n    "x": {"args": [1,],}, // mine\n  },\n}\n',
        '{\n  "inputs": [],\n}\n',
    ],
)
def test_trailing_commas_are_read_and_kept_where_comments_are(text):
    document = JsonText(text, comments=True)
    document.put(("servers", "gitmem"), {"command": "git"})
    assert JsonText(document.text, comments=True).data["servers"]["gitmem"] == {"command": "git"}
    document.remove(("servers", "gitmem"))
    assert document.text == text
