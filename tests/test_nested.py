"""Working inside a submodule or a nested clone."""

from contextlib import chdir

import pytest

from gitmem import channel
from gitmem.cli import mcp_tools
from tests.repos import FACT, Repo
from tests.talks import Talk, is_denied, told

DESTROY = "terraform destroy"


@pytest.fixture(autouse=True)
def keywords_only(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


@pytest.fixture
def guard(repo):
    fields = ("--field", f"guard_command={DESTROY}", "--field", "guard_paths=infra/**/prod.tf")
    return repo.remember("Never tear production down.", "--kind", "rule", *fields)


def submodule(outer, name="infra", *, with_memory=False):
    source = Repo.create(outer.path.parents[1] / f"source-{outer.path.parent.name}-{name}")
    if with_memory:
        source.run("init")
        source.remember("Modules are named in snake case.", "--field", "guard_paths=lock.json")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", source.path, name)
    return Repo(outer.path / name)


SHAPES = {
    "submodule": submodule,
    "nested submodule": lambda repo: submodule(submodule(repo), "aws"),
    "nested clone": lambda repo: Repo.create(repo.path / "infra"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_enclosing_projects_memory_applies_at_every_door(repo, guard, shape):
    inner, fact = SHAPES[shape](repo), repo.remember(FACT)
    scoped = repo.remember("Tag every resource.", "--path", "infra/**/*.tf")
    talk = Talk(inner)
    assert fact in talk.prompt("Which port does the API listen on?")
    assert scoped in talk.opened("main.tf")
    assert is_denied(talk.before(DESTROY)) and is_denied(talk.before_edit("prod.tf", content="x"))
    assert not is_denied(talk.before_edit("dev.tf", content="x"))
    inner.write("prod.tf", "x"), inner.git("add", ".")
    assert is_denied(talk.before("git commit -m x"))
    assert is_denied(Talk(repo).before(f"cd {inner.path} && git commit -m x"))
    assert is_denied(Talk(repo).before(f"git -C {inner.path.relative_to(repo.path)} commit -m x"))

    assert inner.json("context", "--path", "main.tf")["ids"] == [scoped]
    cited = repo.show(inner.remember("It greets.", "--cites", "app.py"))
    assert cited["cites"][0].startswith(f"{inner.path.relative_to(repo.path)}/app.py@")
    with chdir(inner.path):
        assert (
            mcp_tools.call("recall", {"query": "API port"}, "codex", None)["results"][0]["id"]
            == fact
        )
    assert inner.git("branch", "--list", "gitmem/*") == ""


def test_a_submodule_keeps_its_own_memory_and_both_projects_guards_hold(repo, guard):
    inner, fact = submodule(repo, with_memory=True), repo.remember(FACT)
    talk = Talk(inner)
    assert "snake case" in talk.prompt("How are modules named?")
    assert fact not in inner.recall("API port")
    assert f"--why REASON` in {repo.path}" in told(talk.before(DESTROY))
    assert is_denied(talk.before_edit("prod.tf", content="x"))
    assert is_denied(talk.before_edit("lock.json", content="x"))
    assert is_denied(Talk(repo).before_edit("infra/lock.json", content="x"))
    assert not is_denied(Talk(repo).before_edit("lock.json", content="x"))
    repo.run("override", guard, "--why", "We mean to.")
    assert not is_denied(talk.before(DESTROY))


@pytest.mark.parametrize("with_memory", [False, True])
def test_the_submodules_git_hook_enforces_the_enclosing_guards(repo, guard, with_memory):
    inner = submodule(repo, with_memory=with_memory)
    inner.run("hooks", "install")
    inner.write("prod.tf", "x"), inner.git("add", ".")
    assert "infra/prod.tf is blocked" in inner.git("commit", "-m", "x", check=False).err


def test_the_enclosing_projects_daemon_serves_a_submodule(repo, guard, monkeypatch):
    inner = submodule(repo)
    monkeypatch.delenv("GITMEM_NO_DAEMON")
    inner.run("daemon", "start")
    try:
        assert is_denied(Talk(inner).before(DESTROY)) and inner.show(guard)
        state = channel.ask(str((repo.path / ".git").resolve()), "status", wait=30, timeout=30)
        assert state["requests"] == 2
    finally:
        repo.run("daemon", "stop")


def test_a_worktree_inside_its_project_has_the_guards_once(repo, guard):
    repo.git("worktree", "add", "--quiet", "infra")
    talk = Talk(Repo(repo.path / "infra"))
    assert told(talk.before(DESTROY)).count("Nothing ran") == 1
    assert not is_denied(talk.before_edit("prod.tf", content="x"))


def test_a_repository_of_the_home_folder_takes_in_only_its_submodules(repo, monkeypatch):
    clone, inner = Repo.create(repo.path / "code" / "shop"), submodule(repo)
    monkeypatch.setenv("HOME", str(repo.path))
    assert "gitmem init" in clone.refuses("remember", FACT)
    assert channel.project_dir(str(clone.path)) == str(clone.path / ".git")
    assert repo.show(inner.remember(FACT))


def test_init_gives_a_submodule_a_memory_of_its_own(repo, guard):
    inner, tip = submodule(repo), repo.tip
    assert inner.json("init")["created"] and inner.remember(FACT)
    assert repo.tip == tip and is_denied(Talk(inner).before(DESTROY))


def test_a_rule_in_a_file_that_the_host_cannot_reach_is_served(repo):
    repo.write("AGENTS.md", f"- {FACT}\n")
    repo.remember(FACT, "--tier", "constitutional")
    assert FACT not in Talk(repo, agent="codex").start()
    assert FACT in Talk(submodule(repo), "s2", agent="codex").start()
