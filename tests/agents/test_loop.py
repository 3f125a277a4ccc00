"""The whole loop: memory reaches the real agents, and what happens there comes back."""

import json
import sys

import pytest

from gitmem.agents.connect import entries
from gitmem.agents.connect.diagnosis import connected
from tests.agents.mock_model import Call
from tests.agents.programs import ClaudeCode, Cline, Codex, Copilot, Program
from tests.repos import ROOT

RULE = "Never write customer names to the logs"
DECISION = "Keep sessions in Postgres, not Redis"
SCOPED = "Amounts in this package are whole cents"
STALE = "Run the migrations with scripts/migrate-old.sh"
REMINDER = "Add a line to the changelog first"
WRAP_UP = "Before you stop"
INVOICE = "billing/invoice.py"


@pytest.fixture
def repo(repo):
    repo.remember(RULE, "--kind", "rule", "--tier", "constitutional")
    repo.remember(DECISION, "--kind", "decision")
    return repo


def test_the_core_and_a_scoped_memory_reach_the_model(agent):
    agent.repo.remember(SCOPED, "--path", "billing/**")
    agent.connect()
    first, second, third = agent.talk("Tidy up", agent.touch(INVOICE), agent.touch(INVOICE))
    assert RULE in first and DECISION in first and SCOPED not in first
    assert SCOPED in second
    assert [third.count(text) for text in (RULE, DECISION, SCOPED)] == [1, 1, 1]


def test_a_memory_that_a_failed_command_used_is_then_served_with_a_note(agent):
    id, prompt = agent.repo.remember(STALE), "How do I run the migrations? Run them."
    agent.connect()
    served, failed, *_ = agent.talk(prompt, agent.shell("scripts/migrate-old.sh"))
    assert STALE in served and "Is that memory wrong?" in failed
    later = agent.talk(prompt)[0]
    assert STALE in later and id in later and "No such file" in later


def test_a_commit_is_blocked_once(agent):
    agent.repo.remember(REMINDER, "--when", "commit")
    agent.connect()
    # Counted in a file, because Codex's sandbox keeps git from writing.
    commit = agent.shell("echo ran >> attempts; git commit --allow-empty -m Tidy; true")
    before, blocked, *_ = agent.talk("Tidy up", commit, commit)
    assert REMINDER not in before and REMINDER in blocked
    assert (agent.repo.path / "attempts").read_text() == "ran\n"


def test_a_guarded_edit_is_not_made(agent):
    agent.repo.remember("Leave no debugging in", "--kind", "rule", "--field", "guard_added=print")
    agent.connect()
    steps = agent.create("bad.py", "print(1)"), agent.create("good.py", "x = 1")
    assert "Nothing ran" in agent.talk("Tidy up", *steps)[1]
    assert [file.name for file in agent.repo.path.glob("*.py") if file.stem in ("bad", "good")] == [
        "good.py"
    ]


def test_the_users_decision_is_dictated_through_mcp(agent):
    said = "we will use pnpm, never npm, for the web client"
    agent.connect(*["--user"] * (agent.name == "cline"))  # it has no servers for one project
    text = "Use pnpm for the web client"
    remember = agent.tool("remember", text=text, kind="decision", quote=said)
    requests = agent.talk(f"From now on {said}.", remember, agent.tool("recall", query="pnpm"))
    (found,) = agent.repo.json("recall", "pnpm")["results"]
    assert found["id"] in requests[1] and requests[2].count(found["id"]) > requests[1].count(
        found["id"]
    )
    assert "keywords only" not in requests[2]
    assert found["status"] == "decided" and agent.repo.show(found["id"])["quote"] == said


def test_the_wrap_up_is_asked_for_once(agent):
    agent.repo.write("Makefile", "test:\n\ttest -f mended\n")
    agent.connect()
    steps = [agent.shell(command) for command in ("make test", "touch mended", "make test")]
    requests = agent.talk("Mend the tests", *steps)
    if not agent.can_be_asked_to_go_on:
        assert [WRAP_UP in request for request in requests] == [False] * 4
        return
    assert [WRAP_UP in request for request in requests] == [False, False, False, False, True]
    assert len(agent.talk("No, that is wrong. Mend them properly", resume=True)) == 1


@pytest.mark.parametrize("program", [ClaudeCode, Codex])
def test_compaction_restores_the_core_and_the_checkpoint(program, repo, home):
    agent = program(repo, home)
    agent.connect()
    agent.talk("Rename the invoice totals to gross and net", agent.touch(INVOICE))
    request = agent.compact_then("Go on")
    assert request.count(RULE) == 1
    assert "Task: Rename the invoice totals" in request.partition("Checkpoint of")[2]


def test_in_the_sandbox_of_codex_reads_work_and_a_write_points_to_mcp(repo, home):
    codex, gitmem = Codex(repo, home), f"{sys.executable} -m gitmem"
    repo.remember("The staging database listens on port 6543")
    codex.connect()
    steps = (f"{gitmem} recall 'staging database port'", f"{gitmem} remember 'Builds need 4 GB'")
    first, read, wrote, *_ = codex.talk("Tidy up", *map(codex.shell, steps))
    assert "6543" in read and "6543" not in first
    (error,) = (
        line for line in wrote.splitlines() if line.startswith("gitmem: ") and line not in read
    )
    assert "MCP" in error and repo.recall("Builds need 4 GB") == []


def test_a_sub_agent_gets_the_core(repo, home):
    claude = ClaudeCode(repo, home)
    claude.connect()
    task = {"description": "Look", "prompt": "Look around", "subagent_type": "general-purpose"}
    requests = claude.talk("Delegate this", Call("Agent", task))
    (own,) = (request for request in requests if "Delegate this" not in request)
    assert "Look around" in own and RULE in own


def test_a_sub_agent_of_codex_that_inherits_nothing_gets_the_core(repo, home):
    codex = Codex(repo, home)
    codex.connect()
    task = {"task_name": "look", "message": "Look around", "fork_turns": "none"}
    steps = Call("spawn_agent", task, "collaboration"), codex.shell("sleep 8")
    options = ("--enable", "multi_agent_v2")
    requests = codex.talk("Delegate this", *steps, options=options)
    own = [request for request in requests if "Delegate this" not in request]
    assert own and RULE in own[0]


def test_a_sub_agent_of_copilot_gets_the_core(repo, home):
    copilot = Copilot(repo, home)
    copilot.connect()
    task = {"description": "Look", "prompt": "Look around", "agent_type": "general-purpose"}
    requests = copilot.talk("Delegate this", Call("task", task | {"name": "look"}))
    (own,) = (request for request in requests if "Delegate this" not in request)
    assert own.count(RULE) == 1


@pytest.mark.parametrize("agents", [["claude-code"], ["claude-code", "copilot"]], ids="+".join)
def test_with_the_hooks_of_claude_code_copilot_counts_each_event_once(repo, home, agents):
    repo.remember(REMINDER, "--when", "commit")
    repo.remember(STALE)
    for name in agents:
        repo.run("connect", name)
    copilot = Copilot(repo, home)
    commit = copilot.shell("echo ran >> attempts; git commit --allow-empty -m Tidy")
    steps = copilot.shell("scripts/migrate-old.sh"), commit, commit
    first, failed, blocked, *_ = copilot.talk("How do I run the migrations? Run them.", *steps)
    assert [first.count(RULE), first.count(STALE), failed.count("Is that memory wrong?")] == [1] * 3
    assert REMINDER in blocked and (repo.path / "attempts").read_text() == "ran\n"


def test_angle_brackets_arrive_whole_or_explained(agent):
    agent.repo.remember("Test with make test 2>&1", "--kind", "decision")
    agent.connect()
    (request,) = agent.talk("Hello")
    assert "make test 2>&1" in request or "&lt; and &gt; stand for angle brackets" in request


def test_the_plugin_does_the_same(repo, home):
    claude = ClaudeCode(repo, home)
    claude.env["PATH"] += f":{ROOT / '.venv' / 'bin'}"
    claude.run("claude", "plugin", "marketplace", "add", ROOT)
    claude.run("claude", "plugin", "install", "gitmem@gitmem")
    assert connected(repo.path) == ["claude-code"]
    remember = Call("mcp__plugin_gitmem_gitmem__remember", {"text": "Builds need 4 GB of memory"})
    assert RULE in claude.talk("Tidy up", remember)[0]
    assert repo.recall("How much memory do builds need?")


def test_the_inspector_lists_and_calls_the_tools(repo, home):
    repo.run("connect", "claude-code")
    shell = Program(repo, home)

    def inspect(*arguments):
        server = (entries.own_folder() / "bin" / "gitmem", "mcp")
        return json.loads(shell.run("mcp-inspector", "--cli", *server, "--method", *arguments))

    tools = {tool["name"] for tool in inspect("tools/list")["tools"]}
    assert tools == {
        "remember",
        "recall",
        "outcome",
        "why",
        "change_status",
        "wrap_up",
        "context",
        "improve",
    }
    answer = inspect("tools/call", "--tool-name", "recall", "--tool-arg", "query=sessions")
    assert not answer.get("isError") and DECISION in json.dumps(answer["structuredContent"])


def test_cline_puts_an_act_off_while_its_check_is_late(repo, home):
    repo.remember("Use pnpm", "--kind", "rule", "--field", "guard_command=touch")
    cline = Cline(repo, home)
    cline.connect()
    plugin = repo.path / ".cline/plugins/gitmem.js"
    slow = 'if (name === "PreToolUse") await new Promise((go) => setTimeout(go, 3000));\n'
    send = "const reply = await send("
    plugin.write_text(plugin.read_text().replace(send, slow + send))
    _, late, *_, last = cline.talk("Tidy up", *[cline.shell("touch ran")] * 3)
    assert "still checking" in late and "Do it another way" in last
    assert not (repo.path / "ran").exists()
