"""Whose commit it is, what an agent may do by hand, and how it takes that back."""

import json
import shlex
import subprocess
import sys

import pytest

from gitmem import channel
from tests.repos import AGENT

RULE = "Never force-push to main."
BY_AGENT = f"Improve things\n\nGitmem-Actor: {AGENT}"
TOKEN = "ghp" + "_q7Zp2Lm9Xc4Vb8Nw1Rt6Yk3Hd5Fg0JsUeAiO"


@pytest.fixture
def rule(repo, team):
    id = repo.remember(RULE, "--tier", "constitutional")
    repo.run("sync")
    return id


def loosened(repo, rule):
    path, file = repo.file_of(rule)
    return {path: file.replace("Never", "Always")}


@pytest.mark.parametrize(
    ("variables", "author"),
    [
        ({"COPILOT_CLI": "1"}, "agent:copilot"),
        ({"OPENCODE": "1", "AGENT": "1"}, "agent:opencode"),
        ({"QWEN_CODE": "1"}, "agent:qwen-code"),
        ({"OR_APP_NAME": "Aider"}, "agent:aider"),
        ({"AGENT": "amp"}, "agent:amp"),
        ({"AGENT": "1"}, "agent:unknown"),
        ({"AI_AGENT": "1"}, "agent:unknown"),
        ({"AI_AGENT": "new-one_2.0"}, "agent:new-one"),
        ({"AGENT": "linux-07", "OR_APP_NAME": "shop", "AI_AGENT": "0"}, "human:alice"),
        ({"TERM_PROGRAM": "vscode", "CURSOR_TRACE_ID": "1", "COPILOT_MODEL": "x"}, "human:alice"),
    ],
)
def test_an_agent_is_known_by_its_marks(repo, team, variables, author):
    assert repo.show(repo.remember("Use pnpm.", **variables))["author"] == author


def beneath(repo, parent, command):
    """Run a command with no terminal, below a stand-in: a Python script under that name."""
    script = repo.write(f"../{parent}", "import os, sys; sys.exit(bool(os.system(sys.argv[1])))")
    command = shlex.join(map(str, command))
    return subprocess.run(
        [sys.executable, script, command], cwd=repo.path, capture_output=True, text=True
    )


def author_beneath(repo, parent):
    remember = ["remember", f"Run {parent} first.", "--distinct", "--json"]
    ran = beneath(repo, parent, [sys.executable, "-m", "gitmem", *remember])
    return repo.json("show", json.loads(ran.stdout)["id"], GITMEM_NO_DAEMON=1)["author"]


@pytest.mark.parametrize(
    ("parent", "actor"),
    [("node_modules/@github/copilot/index.js", "agent:copilot"), ("codex.py", "human:alice")],
)
def test_an_agent_with_no_mark_is_known_by_its_process(repo, team, parent, actor):
    assert author_beneath(repo, parent) == actor


def test_the_daemon_goes_by_its_clients_parents_and_not_by_its_own(repo, team, monkeypatch):
    monkeypatch.delenv("GITMEM_NO_DAEMON")
    beneath(repo, "goose", [sys.executable, "-m", "gitmem", "daemon", "start"])
    try:
        for parent, actor in (("cline", "agent:cline"), ("cursor", "human:alice")):
            assert author_beneath(repo, parent) == actor
        state = channel.ask(str((repo.path / ".git").resolve()), "status", wait=30, timeout=30)
        assert state["requests"] == 2
    finally:
        repo.run("daemon", "stop")


def test_a_git_hook_knows_an_agent_by_its_process(repo, rule):
    repo.run("hooks", "install")
    with repo.memory_checkout() as checkout:
        checkout.write(*loosened(repo, rule).popitem())
        assert (
            "an agent may not" in beneath(checkout, "aider", ["git", "commit", "-am", "x"]).stderr
        )


def test_only_a_person_pushes_a_change_of_a_rule_that_names_nobody(repo, team, rule):
    repo.commit_by_hand(loosened(repo, rule))
    assert "does not say who made it" in repo.refuses("sync", actor=AGENT)
    assert repo.json("sync")["sent"] == 1


def test_with_hooks_a_persons_commit_is_not_taken_for_an_agents(repo, rule):
    repo.run("hooks", "install")
    with repo.memory_checkout() as checkout:
        checkout.write(*loosened(repo, rule).popitem())
        assert checkout.git("commit", "-an", check=False, GIT_EDITOR="true").status
        checkout.git("commit", "-anm", "Loosen the rule")
    assert repo.json("check", actor=AGENT)["ok"] and repo.json("sync", actor=AGENT)["sent"] == 1


def test_an_agent_undoes_its_own_unlawful_commit(repo, rule):
    policy = repo.json("policy")
    for files in (
        loosened(repo, rule),
        {"rules/a.md": "---\ntier: constitutional\n---\nAlways force-push."},
        {"gitmem.toml": "[recall]\nmodel = 'none'\n"},
    ):
        repo.commit_by_hand(files, BY_AGENT)
        with repo.memory_checkout() as checkout:
            assert checkout.json("undo", "HEAD", actor=AGENT)["action"] == "undone"
    assert repo.json("sync", actor=AGENT)["sent"] == 6 and repo.json("policy") == policy
    assert [match["text"] for match in repo.json("recall", "force-push")["results"]] == [RULE]
    repo.proposes("undo", repo.commit_by_hand(loosened(repo, rule)))


def test_an_agent_cannot_give_a_memory_standing_that_it_has_not_earned(repo, team):
    direct, praised = (repo.remember(text, actor=AGENT) for text in ("Use pnpm.", "Lint first."))
    repo.run("sync")
    bob = team.clone("bob")
    bob.run("status")
    repo.proposes("edit", direct, "--source", "direct")
    (one, first), (other, second) = map(repo.file_of, (direct, praised))
    files = {
        one: first.replace("inferred", "direct").replace("trust: 0.7", "trust: 1.0"),
        other: second.replace("trust: 0.7", "trust: 1.0\ngood: 50"),
    }
    repo.commit_by_hand(files, BY_AGENT)
    repo.run("outcome", "good", praised, actor=AGENT)
    problems = repo.attempt("check").err
    assert "direct word" in problems and "may not raise `good`" in problems
    repo.git("push", "--quiet", "origin", "gitmem/main")
    assert len(bob.json("sync")["refused"]) == 2 and bob.json("status")["unshared"] == 0
    assert [bob.show(direct)["trust"], bob.show(praised)["trust"]] == [0.7, 0.7]
    assert bob.show(praised)["good"] == 1


def test_a_shallow_clone_that_cannot_fetch_takes_nothing_back(repo, team, rule):
    repo.run("outcome", "good", rule, actor=AGENT)
    repo.run("sync")
    bob = team.clone("bob", "--depth=1", "--no-single-branch")
    away = team.remote.path.rename(team.remote.path.with_name("away"))
    assert bob.recall("force-push") == [rule] and bob.tip == repo.tip
    assert "shallow clone" in bob.refuses("check", "main..gitmem/main")
    away.rename(team.remote.path)
    bob.remember("Use pnpm.")
    assert bob.json("sync")["sent"] == 1


def test_a_secret_that_is_taken_back_is_not_shown_and_must_be_rotated(repo, team, rule):
    bob = team.clone("bob", "--branch", "gitmem/main")
    bob.commit({"facts/a.md": f"---\nid: a1\n---\nDeploy with {TOKEN}"})
    bob.git("push", "--quiet")
    assert "rotate it" in repo.run("sync")
    assert TOKEN not in repo.run("list", "--json") + repo.run("why", "a1", "--json")


def test_a_renamed_sentence_and_conflict_markers_get_their_own_advice(repo):
    start = repo.commit_by_hand({"a.md": "A fact."})
    conflict = "---\nid: c1\n<<<<<<< ours\nhits: 1\n=======\nhits: 2\n>>>>>>> theirs\n---\nText."
    repo.commit_by_hand({"a.md": None, "b.md": "A fact.", "c.md": conflict})
    problems = repo.attempt("check", f"{start}..gitmem/main").err
    assert "if it was renamed, put `id: " in problems
    assert "c.md:3: it contains merge conflict markers" in problems
