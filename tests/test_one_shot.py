"""The one-shot commands, with scripts that stand in for the agents."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gitmem.agents.one_shot import MODELS, Answer, ask, provider_of, reaches
from tests.repos import Repo

STAND_IN = """
import json, os, pathlib, sys, time
if sys.argv[1] == "debug":
    print(json.dumps({"models": [{"slug": "gpt-6-luna", "tool_mode": "code_mode_only"}]}))
    sys.exit()
stdin = sys.stdin.buffer.read().decode()
seen = {"arguments": sys.argv[1:], "stdin": stdin, "env": dict(os.environ), "folder": os.getcwd()}
(pathlib.Path.home() / "seen").write_text(json.dumps(seen))
"""
ITEMS = '[{"text": "用 pnpm"}]'
each_agent = pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini"])


@pytest.fixture
def user(home, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(home / "bin"))
    return Repo(home)


def stand_in(user, code=f"print({ITEMS!r})"):
    for name in ("claude", "codex", "gemini"):
        user.write(f"bin/{name}", f"#!{sys.executable}{STAND_IN}{code}").chmod(0o755)
    return lambda: json.loads((user.path / "seen").read_text())


def say(agent, request="Read this", *, model=None, timeout=20):
    provider = provider_of(agent, os.environ, {})
    return ask(agent, provider, request, model=model, timeout=timeout)


@each_agent
def test_the_request_goes_by_stdin_and_plain_text_is_an_answer(user, agent, monkeypatch):
    seen = stand_in(user)
    monkeypatch.setenv("CLAUDECODE", "1")
    assert say(agent, "请读 this", model="mine") == Answer(ITEMS, None)
    call = seen()
    assert call["stdin"] == "请读 this" and "请读" not in str(call["arguments"])
    assert {"mine", 'model="mine"'} & set(call["arguments"])
    assert call["env"]["GITMEM_READING"] and not Path(call["folder"]).exists()
    assert agent != "claude-code" or "CLAUDECODE" not in call["env"]


@each_agent
def test_a_quote_comes_back_as_it_was_written(user, agent):
    stand_in(user, "print(json.dumps([stdin]))")
    said = "use @scope/name and $name"
    assert json.loads(say(agent, said).text) == [said]


@each_agent
def test_each_failure_has_a_cause(user, agent):
    with pytest.raises(OSError, match="not found on the PATH"):
        say(agent)
    stand_in(user, "sys.stderr.buffer.write(b'\\xff Please sign in'); sys.exit(1)")
    with pytest.raises(OSError, match=r"failed: .* Please sign in"):
        say(agent)
    stand_in(user, "time.sleep(60)")
    with pytest.raises(subprocess.TimeoutExpired):
        say(agent, timeout=0.3)


@pytest.mark.parametrize(
    ("agent", "name", "value"),
    [
        ("claude-code", "ANTHROPIC_BASE_URL", "https://me:SECRET@llm.example/SECRET?key=SECRET"),
        ("claude-code", "ANTHROPIC_BASE_URL", "http://[SECRET"),
        ("claude-code", "CLAUDE_CODE_USE_BEDROCK", "1"),
        ("claude-code", "CLAUDE_CODE_USE_VERTEX", "1"),
        ("claude-code", "CLAUDE_CONFIG_DIR", "/at/work"),
        ("codex", "OPENAI_BASE_URL", "https://llm.example/SECRET"),
        ("codex", "CODEX_HOME", "/at/work"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "https://llm.example/SECRET"),
        ("gemini", "GOOGLE_GENAI_USE_VERTEXAI", "true"),
        ("gemini", "GEMINI_CLI_HOME", "/at/work"),
    ],
)
def test_words_do_not_go_to_another_provider(user, agent, name, value):
    stand_in(user)
    other = {**os.environ, name: value}
    provider, usual = provider_of(agent, other, {}), provider_of(agent, os.environ, {})
    assert usual and "secret" not in provider.lower()
    assert reaches(agent, provider, other) and not reaches(agent, usual, other)
    assert reaches(agent, "", other)
    with pytest.raises(OSError, match="another provider"):
        ask(agent, provider, "Read this", model=None, timeout=20)
    assert not (user.path / "seen").exists()


def test_claudes_user_settings_count_as_its_environment(user):
    url = {"ANTHROPIC_BASE_URL": "https://gateway.example"}
    user.write(".claude/settings.json", json.dumps({"env": url}))
    assert reaches("claude-code", provider_of("claude-code", os.environ | url, {}), os.environ)
    of_a_project = os.environ | {"ANTHROPIC_BASE_URL": "http://localhost:11434"}
    assert not reaches("claude-code", provider_of("claude-code", of_a_project, {}), of_a_project)


def test_geminis_saved_variables_and_sign_in_count(user):
    seen, hook = stand_in(user), os.environ | {"GEMINI_SESSION_ID": "1"}
    before = provider_of("gemini", hook, {})
    user.write(
        ".gemini/.env", 'GOOGLE_GEMINI_BASE_URL="https://a.example"\nGEMINI_API_KEY=k # me\n'
    )
    assert reaches("gemini", before, hook) and not reaches("gemini", before, os.environ)
    say("gemini")
    assert seen()["env"]["GEMINI_API_KEY"] == "k"
    user.write(
        "work/.gemini/settings.json", '{"security": {"auth": {"selectedType": "vertex-ai"}}}'
    )
    assert not reaches("gemini", provider_of("gemini", hook, {"cwd": user.path / "work"}), hook)


def test_gemini_gets_one_harmless_tool_where_none_is_refused(user):
    tools = "json.load(open('.gemini/settings.json'))['tools']['core']"
    stand_in(user, f"print(*{tools} or sys.exit('tools[0].tool_type: required one_of'))")
    assert say("gemini").text == "update_topic"


def test_codex_keeps_the_conversations_model_unless_openai_serves_it(user):
    seen = stand_in(user)
    say("codex")
    assert {'model="gpt-6-luna"', 'model_provider="openai"'} <= set(seen()["arguments"])
    transcript = user.write("rollout", '{"payload": {"model_provider": "ollama"}}\n')
    provider = provider_of("codex", os.environ, {"transcript_path": transcript, "model": "q:8b"})
    ask("codex", provider, "Read this", model=None, timeout=20)
    assert {'model="q:8b"', 'model_provider="ollama"'} <= set(seen()["arguments"])


def test_codex_is_not_asked_when_its_provider_cannot_be_told(user):
    def is_reached(**payload):
        return reaches("codex", provider_of("codex", os.environ, payload), os.environ)

    assert is_reached(model="gpt-5.5") and not is_reached(model="gpt-oss:20b")
    transcript = user.write("rollout", '{"payload": {"model_provider": "by-a-flag"}}\n')
    assert not is_reached(transcript_path=transcript)
    user.write(".codex/work.config.toml", 'openai_base_url = "https://llm.example"')
    assert not is_reached(model="gpt-5.5")


@pytest.mark.parametrize("agent", [*MODELS, "cursor"])
def test_broken_settings_and_payloads_do_not_fail_a_hook(user, agent):
    for name in (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"):
        user.write(name, "[1")
    assert provider_of(agent, os.environ, {"transcript_path": "\0", "cwd": "\0", "model": [1]})
