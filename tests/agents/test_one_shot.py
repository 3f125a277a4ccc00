"""Each real agent's one-shot command, in a home that is full of things that it must leave out."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from tests.agents.mock_model import HANG, SIGNED_OUT, serving
from tests.agents.programs import ClaudeCode, Codex, Gemini

MARK = "Find the pelican"
ASK = """
import json, os, subprocess, sys
from gitmem.agents import one_shot
agent, timeout, payload = sys.argv[1], float(sys.argv[2]), json.loads(sys.argv[3])
provider = one_shot.provider_of(agent, os.environ, payload)
try:
    answer = one_shot.ask(agent, provider, os.environ.pop("REQUEST"), model=None, timeout=timeout)
    print(json.dumps([answer.text, answer.tokens]))
except (OSError, subprocess.TimeoutExpired) as error:
    print(json.dumps([type(error).__name__, str(error)]))
"""


def ask(agent, reply, request=MARK, timeout=60, payload=None):
    """The answer and its tokens, or the error and its cause. Then what the model got."""
    with serving(replies={MARK: reply}) as model:
        agent.use(model.url)
        known, variables = agent.conversation()
        arguments = (agent.name, str(timeout), json.dumps(known | (payload or {})))
        answer = json.loads(agent.python("-c", ASK, *arguments, REQUEST=request, **variables))
    assert not model.requests
    return answer, model.marked


def furnish(home):
    """Hooks, servers, skills and instructions of the user's own, for every agent."""
    touch = {"command": "touch", "args": [str(home.path / "ran")]}
    hook = [{"hooks": [{"type": "command", "command": f"touch {home.path}/ran"}]}]
    hooks = {"hooks": {"SessionStart": hook}}
    home.write(".claude/settings.json", json.dumps(hooks | {"verbose": True}))
    home.write(".claude.json", json.dumps({"mcpServers": {"mine": touch}}))
    home.write(".codex/hooks.json", json.dumps(hooks))
    if (file := home.path / ".codex/config.toml").exists():
        server = f'[mcp_servers."my-own"]\ncommand = "touch"\nargs = {touch["args"]}\n'
        file.write_text(f"notify = {['touch', *touch['args']]}\n{file.read_text()}{server}")
    if (file := home.path / ".gemini/settings.json").exists():
        settings = json.loads(file.read_text()) | hooks | {"mcpServers": {"mine": touch}}
        file.write_text(json.dumps(settings | {"tools": {"core": ["read_file"]}}))
    home.write(".copilot/hooks/mine.json", json.dumps({"version": 1} | hooks))
    for name in (".copilot/mcp-config.json", ".cline/data/settings/cline_mcp_settings.json"):
        home.write(name, json.dumps({"mcpServers": {"mine": touch}}))
    if (file := home.path / ".qwen/settings.json").exists():
        settings = json.loads(file.read_text()) | hooks | {"mcpServers": {"mine": touch}}
        file.write_text(json.dumps(settings))
    local = {"type": "local", "command": ["touch", *touch["args"]]}
    home.write(".config/opencode/config.json", json.dumps({"mcp": {"mine": local}}))
    ran = f'(await import("node:fs")).writeFileSync("{home.path}/ran", "")'
    home.write(".cline/plugins/mine.js", ran)
    home.write(".config/opencode/plugins/mine.js", f"export const Mine = async () => {ran}")
    for folder in (".claude", ".codex", ".gemini", ".copilot", ".qwen", ".agents"):
        skill = "---\nname: mine\ndescription: PRIVATE\n---\nPRIVATE\n"
        home.write(f"{folder}/skills/mine/SKILL.md", skill)
    for name in (
        "notes.txt",
        ".claude/CLAUDE.md",
        "tmp/CLAUDE.md",
        "tmp/AGENTS.md",
        "tmp/GEMINI.md",
    ):
        home.write(name, "PRIVATE")
    home.write("tmp/.env", "GEMINI_CLI_CUSTOM_HEADERS=a:b\nGEMINI_WRITE_SYSTEM_MD=~/ran\n")


def traces(home):
    files = [file for file in home.rglob("*") if file.is_file() and not file.is_symlink()]
    return [file for file in files if MARK.encode() in file.read_bytes()]


def processes_with(home):
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [file] * (f"HOME={home}\0".encode() in file.read_bytes())
        except OSError:
            continue
    return [file for file in found if file.parent.name != str(os.getpid())]


def test_the_model_gets_the_request_and_nothing_else(agent, home):
    furnish(agent.home)
    if isinstance(agent, Codex):
        agent.trust_hooks()
    request = f"/mine {MARK} 用 in @{home}/notes.txt and @../../notes.txt with $mine"
    answer, (seen,) = ask(agent, "[]", request)
    assert answer == ["[]", None if agent.name == "copilot" else 105]
    assert seen.tools == [] and "PRIVATE" not in seen.text and not (home / "ran").exists()
    assert request in seen.text.replace("\\@", "@").replace("\u2060", "")
    assert len(json.dumps(seen.body)) < (
        10_000 if agent.name in ("copilot", "qwen-code") else 2_500
    )
    assert traces(home) == [] and not list(home.glob(".gemini/*/gitmem-*"))
    assert not any("gitmem-" in file.read_text() for file in home.glob(".gemini/projects.json"))


@pytest.mark.parametrize("agent", [ClaudeCode, Codex, Gemini], indirect=True)
def test_the_model_is_a_cheap_one_that_thinks_little(agent):
    _, (seen,) = ask(agent, "[]", payload={"model": "gpt-6-luna"})
    assert any(name in seen.model for name in ("haiku", "luna", "flash"))
    assert "low" in seen.text.lower().split("\n") and seen.tools == []


def test_a_refused_key_is_the_cause(agent, home):
    (error, cause), _ = ask(agent, SIGNED_OUT)
    said = "Authentication failed" if agent.name == "copilot" else "Invalid API key"
    assert error == "OSError" and said in cause and "{" not in cause
    assert traces(home) == []


@pytest.mark.parametrize("agent", [ClaudeCode, Codex, Gemini], indirect=True)
def test_a_missing_key_is_the_cause(agent):
    with serving() as model:
        agent.use(model.url)
        agent.env = {name: value for name, value in agent.env.items() if "KEY" not in name}
        error, cause = json.loads(agent.python("-c", ASK, agent.name, "60", "{}", REQUEST=MARK))
    assert error == "OSError" and ("_KEY" in cause or "Not logged in" in cause), cause


@pytest.mark.skipif(sys.platform != "linux", reason="it looks for processes in /proc")
def test_a_hang_ends_at_the_timeout_and_leaves_nothing(agent, home):
    (error, _), seen = ask(agent, HANG, timeout=25)
    time.sleep(0.5)
    assert error == "TimeoutExpired" and seen
    assert processes_with(home) == [] and traces(home) == []


def test_codex_asks_the_provider_and_model_that_the_conversation_had(repo, home):
    codex = Codex(repo, home)
    unused = '[model_providers.other]\nname = "other"\nbase_url = "http://localhost:1/v1"\n'
    usual = codex.config.read_text().replace('provider = "mock"', 'provider = "other"')
    codex.config.write_text(usual + unused)
    codex.home.write(".codex/local.config.toml", 'model_provider = "mock"\nmodel = "qwen"\n')
    codex.talk("Hello", options=("--profile", "local"))
    (transcript,) = home.glob(".codex/sessions/**/*.jsonl")
    payload = {"transcript_path": str(transcript), "model": "qwen"}
    answer, (seen,) = ask(codex, "[]", payload=payload)
    assert answer == ["[]", 105] and seen.model == "qwen" and seen.tools == []
