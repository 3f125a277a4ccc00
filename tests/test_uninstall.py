"""`gitmem uninstall`. Every folder that it can remove here is in the scratch home."""

import json
from pathlib import Path

import pytest

from gitmem.agents.profiles import AGENTS
from gitmem.store import folders
from tests.repos import AGENT, FACT, Repo, Team
from tests.talks import Talk
from tests.terminals import contents, converse

PRIVATE, OWN = "We are moving office.", "Keep answers short."


@pytest.fixture(autouse=True)
def switches(home, tmp_path, monkeypatch):
    """The usual folders, and a service manager that only notes what it was told."""
    for name in ("GITMEM_MODEL_DIR", "GITMEM_USER_STORE", "GITMEM_DATA_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert home in folders.model_folder().parents
    monkeypatch.setenv("GITMEM_MODEL", "none")
    tools, log = Repo(tmp_path / "bin"), tmp_path / "switches"
    for name in ("systemctl", "launchctl"):
        tools.write(name, f'#!/bin/sh\necho "$@" >> {log}\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(tools.path), prepend=":")
    return log


def listed(repo, *parts):
    return {one["name"]: one for one in repo.json("uninstall", *parts, "--dry-run")["parts"]}


def test_after_removing_everything_all_is_as_it_was(fresh, home, tmp_path, switches):
    team = Team.around(fresh)
    fresh.commit({"AGENTS.md": "# Shop\n", ".claude/settings.json": '{ "model": "opus" }\n'})
    Repo(home).write(".codex/config.toml", '# Mine\nmodel = "o3"\n')
    before = contents(fresh.path, home)
    (org := Repo.create(tmp_path / "org")).run("init")
    org.remember("The rent is due.", "--private")
    fresh.run("init"), fresh.run("follow", org.path)
    for agent in AGENTS:
        fresh.run("connect", agent)
    fresh.run("connect", "codex", "--user")
    fresh.remember("Use pnpm.", "--kind", "rule", "--path", "web/**")
    fresh.remember("To release, push a tag.", "--kind", "skill")
    fresh.remember(PRIVATE, "--private"), fresh.remember(OWN, "--user")
    fresh.proposes("remember", "Never force a push.", "--tier", "constitutional")
    for command in ("hooks install", "daemon install", "export --format agents", "sync"):
        fresh.run(*command.split())
    (talk := Talk(fresh)).start()
    talk.send(1, prompt="Why is the checkout slow?")
    (outside := tmp_path / "outside").mkdir()
    Repo(outside).run("list", "--user")
    Talk(Repo(outside), "s2").send(1, prompt="What is a monad?", cwd=str(outside))
    Repo(folders.model_folder()).write("models--acme--tiny/blobs/a", "weights")
    used, remote = contents(fresh.path, home), contents(team.remote.path)

    names = set(listed(fresh))
    assert names >= {"connections", "exports", "hooks", "service", "prompts", "private", "memory"}
    assert names >= {"user-connections", "other-prompts", "user", "models", "launcher"}
    assert names >= {"other-private", "followed"} and len(listed(fresh)["private"]["places"]) == 2
    assert contents(fresh.path, home) == used
    done = fresh.json("uninstall", "all", "--yes", "--export", tmp_path / "saved")
    assert set(done["removed"]) == names and "gitmem-project-" in switches.read_text()
    assert contents(fresh.path, home) == before and contents(team.remote.path) == remote
    assert not listed(fresh)
    assert "rent" in next(tmp_path.glob("saved/other-private-*.jsonl")).read_text()

    other = Repo.create(tmp_path / "other")
    other.git("fetch", tmp_path / "saved/project.bundle", "refs/heads/*:refs/heads/*")
    assert "Use pnpm." in other.run("list") and "force a push" in other.run("review", "list")
    other.run("import", tmp_path / "saved/private.jsonl")
    other.run("import", "--user", tmp_path / "saved/user.jsonl")
    assert PRIVATE in other.run("list", "--private") and OWN in other.run("list", "--user")


def test_in_a_terminal_it_lists_warns_exports_and_removes_what_was_picked(repo, tmp_path):
    repo.remember(FACT), repo.remember(PRIVATE, "--private")
    repo.run("hooks", "install")
    answers = {"Which parts": "private, hooks", "Export the": "", "new folder?": tmp_path / "saved"}
    ran = converse(repo, ["uninstall"], [*answers.items(), ("Remove hooks, private?", "y")])
    assert ran.status == 0 and "the only copy of your private memories" in ran.out
    assert PRIVATE in (tmp_path / "saved/private.jsonl").read_text()
    left = contents(repo.path, Path.home()).values()
    assert not any(b"moving office" in (content or b"") for content in left)
    assert FACT in repo.run("list") and not repo.json("list", "--private")["results"]
    assert not {"hooks", "private"} & set(listed(repo))


def test_enter_alone_removes_nothing(repo, home):
    before = contents(repo.path, home)
    ran = converse(repo, ["uninstall", "here", "--no-export"], [("Remove ", "")])
    assert ran.status == 1 and contents(repo.path, home) == before


def test_what_is_refused_removes_nothing(repo, home):
    repo.remember(FACT), repo.run("connect", "codex")
    before = contents(repo.path, home)
    for words, actor, said in (
        ("all --yes --no-export", AGENT, "only a person"),
        ("all", None, "add --yes"),
        ("--yes", None, "name what to remove"),
        ("all --yes", None, "2 commits of the project's memory that no remote has"),
        ("hooks memry --yes", None, "'memry' is not a part"),
        ("all --yes --export .git/gitmem/saved", None, "would be removed too"),
        ("all --yes --export .", None, "is not empty"),
        ("all --yes --export app.py/saved", None, "the export failed"),
    ):
        ran = repo.attempt("uninstall", *words.split(), actor=actor)
        assert ran.status == 1 and said in ran.err, words
    assert "connections: " in repo.run("uninstall")
    assert contents(repo.path, home) == before
    with repo.memory_checkout():
        assert "is checked out" in repo.attempt("uninstall", "here", "--yes", "--no-export").err


def test_memory_that_the_remote_has_goes_without_an_export_and_comes_back(repo, fact):
    repo.remember(OWN, "--user")
    assert "Removed" in repo.run("uninstall", "here", "--yes")
    assert "gitmem" not in repo.git("for-each-ref") + repo.git("config", "--local", "--list")
    assert FACT in repo.run("list") and OWN in repo.run("list", "--user")


def test_the_commits_of_a_branch_that_was_deleted_by_mistake_count_as_unshared(repo):
    repo.remember(FACT)
    repo.git("branch", "-D", "gitmem/main")
    assert listed(repo)["memory"]["unshared"].startswith("2 commits")


def test_the_users_own_folders_and_other_projects_stay(repo, tmp_path, monkeypatch):
    weights = Repo(tmp_path / "shared").write("models--acme--tiny/blobs/a", "weights")
    monkeypatch.setenv("GITMEM_MODEL_DIR", str(tmp_path / "shared"))
    repo.git("clone", "--bare", "--single-branch", ".", dotfiles := tmp_path / "dotfiles.git")
    monkeypatch.setenv("GITMEM_USER_STORE", str(dotfiles))
    repo.remember(OWN, "--user"), repo.run("connect", "codex")
    before = contents(repo.path)
    (outside := tmp_path / "outside").mkdir()
    done = json.loads(Repo(outside).run("uninstall", "all", "--yes", "--no-export", "--json"))
    assert "user" in done["removed"] and f"{repo.path} is connected" in str(done["left_alone"])
    assert weights.exists() and contents(repo.path) == before
    assert Repo(dotfiles).git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_settings_that_cannot_be_read_do_not_stop_the_rest(repo):
    repo.run("connect", "codex"), repo.run("connect", "claude-code")
    repo.write(".codex/hooks.json", "{")
    ran = repo.attempt("uninstall", "connections", "--yes")
    assert "Codex cannot be disconnected" in ran.err and not (repo.path / ".claude").exists()


def test_private_memories_are_exported_once_and_other_clones_are_named(repo, tmp_path):
    repo.remember("The staging password is in my notes", "--private")
    said = repo.run("uninstall", "private", "--yes", "--export", str(tmp_path / "out"))
    assert "other clone" in said
    assert sorted(f.name for f in (tmp_path / "out").iterdir()) == [
        "private.bundle",
        "private.jsonl",
    ]


def test_a_skill_that_two_agents_share_is_listed(repo):
    repo.run("connect", "codex"), repo.run("connect", "opencode")
    [part] = repo.json("uninstall", "connections", "--dry-run")["parts"]
    assert any(place.endswith("SKILL.md") for place in part["places"])
