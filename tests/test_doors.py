"""Hooks, the MCP server and the daemon, each as a process of its own."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import time
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from gitmem import channel
from gitmem.agents import protocol
from gitmem.daemon import listener
from tests.repos import SHARED, variables
from tests.talks import Talk, told

FACT = "The staging database is at db-old:5432."


def process(repo, *arguments, stdin=b"", **env):
    command = [sys.executable, "-m", "gitmem", *arguments]
    return subprocess.run(
        command,
        cwd=repo.path,
        input=stdin,
        capture_output=True,
        env=os.environ | variables(**env),
        timeout=60,
    )


def prompting(text, session="s1"):
    return json.dumps(
        {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}
    ).encode()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


@pytest.fixture
def daemon(repo, monkeypatch):
    """Asks after the daemon, and stops it at the end."""
    monkeypatch.delenv("GITMEM_NO_DAEMON")
    monkeypatch.delenv("CI", raising=False)
    repository = str((repo.path / ".git").resolve())
    yield lambda kind="status": channel.ask(repository, kind, wait=30, timeout=30)
    if repo.path.exists():
        repo.run("daemon", "stop")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe\x00garbage",
        b"[]",
        b"[" * 100_000,
        b'{"hook_event_name": ["x"]}',
        b'{"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": 3}',
        b'{"hook_event_name": "Stop", "cwd": "\\u0000"}',
    ],
)
def test_garbage_gets_silence(repo, data):
    ran = repo.attempt("hook", "claude-code", stdin=data)
    assert (ran.status, ran.out, ran.err) == (0, "", "")


def test_a_hook_never_fails(fresh, tmp_path):
    start = b'{"hook_event_name": "SessionStart"}'
    for arguments, out in ((["codex"], ""), (["--what"], ""), ([], ""), (["cursor"], "{}")):
        ran = fresh.attempt("hook", *arguments, stdin=start)
        assert (ran.status, ran.out, ran.err) == (0, out, "")
    assert not (fresh.path / ".git" / "gitmem").exists()


def test_real_payloads_are_all_understood(repo):
    payloads = sorted((SHARED.parent / "agent-payloads").glob("*/[A-Z]*.json"))
    if not payloads:
        pytest.skip("../shared/agent-payloads is not here")
    id = repo.remember("Ports live in settings.", "--kind", "decision")
    for payload in payloads:
        out = repo.run(
            "hook",
            payload.parent.name.removesuffix("-cli"),
            stdin=b"\xef\xbb\xbf" + payload.read_bytes(),
        )
        assert id in out or not payload.name.startswith("SessionStart")
    assert all(seen["what"] != "hook" for seen in repo.json("status")["activity"])


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "cursor"])
def test_a_result_of_unknown_shape_is_neither_a_success_nor_a_failure(agent):
    said = "sh: make: not found\n<exited with exit code 127>"
    for result in (
        {},
        {"tool_result": {"result_type": "success", "text_result_for_llm": said}},
        {"tool_response": said},
        {"tool_response": {}},
        {"tool_response": [{"text": said}]},
        {"tool_response": {"stdout": "", "stderr": said, "exit_code": 127}},
        {"tool_response": {"llmContent": "Command moved to background (PID: 7)."}},
        {"tool_output": json.dumps({"output": said})},
        {"tool_output": json.dumps({"stdout": "", "exitCode": None})},
        {"hook_event_name": "PostToolUseFailure"},
    ):
        event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", **result}
        assert protocol.parse(agent, event).failed is None, result


def test_real_results_keep_their_verdict():
    folder = SHARED.parent / "agent-payloads"
    if not folder.is_dir():
        pytest.skip("../shared/agent-payloads is not here")
    for name, failed in {
        "claude-code/PostToolUse-shell": False,
        "claude-code/PostToolUse-shell-no-match": False,
        "claude-code/PostToolUseFailure": True,
        "gemini-cli/AfterTool-shell": False,
        "gemini-cli/AfterTool-shell-failed": True,
    }.items():
        event = json.loads((folder / f"{name}.json").read_bytes())
        assert protocol.parse(name.split("/")[0].removesuffix("-cli"), event).failed is failed


def test_without_a_daemon_or_a_model_a_hook_goes_by_keywords(repo, tmp_path):
    id = repo.remember(FACT)
    ran = process(
        repo,
        "hook",
        "codex",
        stdin=prompting("query the staging database"),
        GITMEM_MODEL_DIR=tmp_path / "m",
    )
    assert id in told(json.loads(ran.stdout)) and not (tmp_path / "m").exists()


def test_a_locked_index_is_given_up_on_and_logged(repo):
    repo.run("status")
    repo.commit_by_hand({"facts/a.md": FACT})
    with sqlite3.connect(next((repo.path / ".git" / "gitmem").glob("index-*.sqlite"))) as db:
        db.execute("BEGIN EXCLUSIVE")
        ran = repo.attempt("hook", "codex", stdin=prompting("staging database"))
    assert (ran.status, ran.out) == (0, "") and "locked" in repo.run("status")


def test_a_damaged_ledger_is_made_anew(repo):
    id = repo.remember(FACT, "--kind", "decision")
    (repo.path / ".git" / "gitmem" / "ledger.sqlite").write_bytes(b"rubbish" * 1000)
    assert id in Talk(repo).start()


def test_the_hook_client_imports_next_to_nothing():
    script = "import sys; old = set(sys.modules); import gitmem.cli, gitmem.cli.hook_client; "
    script += "print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name for name in loaded if not name.startswith("gitmem")} <= {"_socket"}


def test_the_daemon_starts_on_demand_serves_each_door_and_survives_a_kill(repo, daemon):
    id = repo.remember(FACT, GITMEM_NO_DAEMON=1)
    Talk(repo).start()
    first = eventually(lambda: (state := daemon()) and state["warm"] and state)
    by_meaning = process(
        repo, "hook", "codex", stdin=prompting("where is the pre-production postgres server?")
    )
    assert id in told(json.loads(by_meaning.stdout))
    written = repo.remember("Use tabs.", actor="agent:codex", now="2026-05-01")
    assert (repo.show(written)["author"], repo.show(written)["created"][:10]) == (
        "agent:codex",
        "2026-05-01",
    )
    assert "no memory has the id" in repo.refuses("show", "ffff") and daemon()["requests"] == 5
    assert stat.S_IMODE(Path(channel.run_folder()).stat().st_mode) == 0o700

    for cache in (repo.path / ".git" / "gitmem").glob("*.sqlite*"):
        cache.unlink()
    repo.commit_by_hand({"facts/a.md": "We ship releases on Mondays."})
    assert len(repo.recall("deploy day")) == 1
    assert repo.json("daemon", "start")["pid"] == first["pid"]

    os.kill(first["pid"], signal.SIGKILL)
    assert id in Talk(repo, "s2").prompt("staging database")
    assert eventually(daemon)["pid"] != first["pid"]


def test_the_daemon_fetches_pushes_a_quarantine_and_ends_with_its_repository(repo, team, daemon):
    local = {"GITMEM_NO_DAEMON": 1}
    id = repo.remember(FACT, **local)
    repo.run("sync")
    bob = team.clone("bob")
    theirs = bob.remember("Use tabs.", **local)
    bob.run("sync")
    repo.run("daemon", "start")
    eventually(lambda: theirs in repo.git("ls-tree", "-r", "gitmem/main"))
    repo.run("outcome", "bad", id, "--why", "Gone.", **local)
    eventually(lambda: team.remote.tip == repo.tip)
    address = Path(channel.address_file(str(repo.path / ".git")))
    shutil.rmtree(repo.path)
    eventually(lambda: not address.exists())


@pytest.mark.parametrize("tcp", [False, True])
def test_the_channel_admits_only_whoever_knows_the_secret(tmp_path, monkeypatch, tcp):
    monkeypatch.setattr(listener, "USES_TCP", tcp)

    def greet(client):
        with client:
            client.sendall(listening.answer)

    listening = listener.Listener(tmp_path, greet)
    try:
        known = channel.connect(str(listening.file), 5)
        with socket.socket(known.family) as stranger:
            stranger.connect(listening._socket.getsockname())
            stranger.sendall(b"x" * channel.SECRET_BYTES)
            assert stranger.recv(1) == b""
        known.close()
    finally:
        listening.close()


def test_the_mcp_server_with_the_sdks_client(repo):
    Talk(repo, agent="codex").prompt("We keep sessions in Postgres.")
    env = os.environ | {"GITMEM_ACTOR": "human:mallory", "GITMEM_MODEL": "none"}
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "gitmem", "mcp"], cwd=repo.path, env=env
    )

    async def use():
        async with Client(
            server, client_info=Implementation(name="codex-mcp-client", version="1")
        ) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            tools = [
                t.model_dump(by_alias=True, exclude_none=True)
                for t in (await client.list_tools()).tools
            ]
            assert [tool["name"] for tool in tools] == sorted(tool["name"] for tool in tools)
            assert len(json.dumps(tools, separators=(",", ":"))) < 1_200 * 3.6
            id = (await call("remember", text=FACT, paths="db/**", topic=None))["id"]
            [found] = (await call("recall", query="staging database"))["results"]
            assert (found["id"], found["author"]) == (id, "agent:codex")
            assert (await call("context", paths=["db/a.sql"]))["ids"] == [id]
            assert (await call("context", paths='["db/a.sql", "b"]'))["ids"] == [id]
            assert "paths" in await call("remember", text="Use tabs.", paths="['a/**', 'b']")
            fixed = await call(
                "outcome", outcome="bad", ids=[id], why="Gone.", instead="It is db-new."
            )
            assert (await call("recall", query=id))["results"] == []
            assert (await call("why", query=id))["chain"][-1]["id"] == fixed["correction"]
            said = {"kind": "decision", "quote": "keep sessions in Postgres"}
            theirs = (await call("remember", text="Keep sessions in Postgres.", **said))["id"]
            assert (await call("change_status", id=theirs, action="retire", why="No."))[
                "action"
            ] == "proposed"
            assert (await call("wrap_up", next_time="Check the host."))["action"] == "created"
            assert "only these are resolved" in await call(
                "change_status", id=id, action="approve", why="x"
            )
            assert "takes no 'author'" in await call("remember", text="x", author="human:alice")
            assert "cannot be set" in await call(
                "remember", text="x", fields={"author": "human:alice"}
            )

    anyio.run(use)


def test_doctor_names_each_fix(fresh):
    def faults():
        ran = fresh.attempt("doctor", "--json")
        found = {f["link"]: f["fix"] for f in json.loads(ran.out)["findings"] if not f["ok"]}
        assert ran.status == bool(found)
        return found

    assert "gitmem init" in faults()["memory"] and "gitmem connect" in faults()["agents"]
    fresh.run("init"), fresh.run("connect", "claude-code"), fresh.run("pause")
    assert faults() == {"capture": "run `gitmem resume`"}


def test_the_daemon_makes_up_for_missed_nights_with_one_run(repo, daemon, monkeypatch):
    def nights():
        log = repo.path / ".git" / "gitmem" / "activity.jsonl"
        return log.read_text().count('"nightly"') if log.exists() else 0

    monkeypatch.setenv("GITMEM_MODEL", "none")
    repo.remember(FACT, GITMEM_NO_DAEMON=1)
    repo.run("daemon", "start", now="2026-03-06T12:00:00Z")
    eventually(nights)
    assert FACT in repo.run("journal")
    repo.run("daemon", "stop"), repo.run("daemon", "start", now="2026-03-06T13:00:00Z")
    repo.run("daemon", "stop")
    assert nights() == 1 and repo.json("status", now="2026-03-06T13:00:00Z")["open_loops"] == []


@pytest.mark.parametrize("command", [(), ("recall",), ("review", "list")])
def test_help_shows_no_value_after_a_flag(repo, command):
    shown = repo.run(*command, "--help")
    assert "--help" in shown and "bool" not in shown
