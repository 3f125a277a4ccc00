"""gitmem's git hooks beside other tools', and after things have changed around them."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from gitmem.team.git_hooks.scripts import LINE, git_runs_configured_hooks
from tests.repos import ROOT, Repo

IS_NEW_GIT = git_runs_configured_hooks()
GUARD = ("--kind", "rule", "--field", "guard_paths=vendor/")
INVALID = "---\nstatus: maybe\n---\nText.\n"
DROPS = "would drop commits"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on the PATH")


def call(repo, *command):
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done


@pytest.fixture
def guarded(repo, team):
    """A guard on vendor/, in a memory that the remote has."""
    repo.remember("Never edit the vendored code.", *GUARD)
    repo.run("sync")
    return repo


def guarded_commit(repo, **env):
    repo.write("vendor/a.c", repo.git("rev-parse", "HEAD"))
    repo.git("add", "vendor")
    ran = repo.git("commit", "-m", "Patch it", check=False, **env)
    repo.git("reset", "--quiet", "--hard")
    return ran


def assert_code_is_checked(repo):
    assert guarded_commit(repo).err.count("blocked by the guard") == 1
    assert DROPS in repo.git("push", "origin", ":gitmem/main", check=False).err


def assert_memory_is_checked(repo):
    with repo.memory_checkout() as checkout:
        checkout.write("facts/a.md", INVALID)
        checkout.git("add", ".")
        assert checkout.git("commit", "-m", "Break", check=False).err.count("facts/a.md:2") == 1


def hook_loops(repo):
    return [loop for loop in repo.json("status")["open_loops"] if loop["kind"] == "hook"]


def install_as_the_first_release_did(repo, python):
    """Whole scripts in the slots, and absolute paths."""
    own = repo.path / ".git/gitmem/hooks"
    for name in ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push"):
        script = (ROOT / "hooks" / name).read_text().replace("\n", "\n# Installed by gitmem.\n", 1)
        script = script.replace("gitmem check", f"{python} -P -m gitmem check")
        for folder in (own, repo.path / ".git/hooks")[: 1 + (name in ("pre-commit", "pre-push"))]:
            repo.write(folder / name, script).chmod(0o755)
    repo.git("config", "--file", own / "config", "core.hooksPath", own)
    repo.git("config", "includeIf.onbranch:gitmem/**.path", "gitmem/hooks/config")
    repo.git("config", "hook.gitmem-pre-commit.command", own / "pre-commit")
    repo.git("config", "hook.gitmem-pre-commit.event", "pre-commit")


def moved(repo):
    return Repo(repo.path.rename(repo.path.with_name('it\'s "moved"')))


@needs("git-lfs")
class TestLfsOnAnyGit:
    def commit_large_file(self, repo, name="a.bin"):
        repo.git("lfs", "install", "--skip-repo")
        repo.git("lfs", "track", "*.bin")
        repo.commit({name: name * 100})

    def uploaded(self, team):
        return len(list(team.remote.path.glob("lfs/objects/*/*/*")))

    def test_after_gitmem(self, guarded, team):
        guarded.run("hooks", "install")
        self.commit_large_file(guarded)
        guarded.git("push", "--quiet", "origin", "main")
        assert self.uploaded(team) == 1
        assert DROPS in guarded.git("push", "origin", ":gitmem/main", check=False).err
        guarded.git("rm", "--quiet", "app.py")
        self.commit_large_file(guarded, "b.bin")
        guarded.run("hooks", "uninstall")
        guarded.git("push", "--quiet", "origin", "main")
        assert self.uploaded(team) == 2
        guarded.git("lfs", "install")

    def test_before_gitmem_and_from_a_checkout_of_the_memory(self, repo, team):
        self.commit_large_file(repo)
        repo.run("hooks", "install")
        repo.git("lfs", "install")
        with repo.memory_checkout() as checkout:
            checkout.git("push", "--quiet", "origin", "main")
        assert self.uploaded(team) == 1

    def test_behind_an_earlier_releases_hook(self, repo, team):
        install_as_the_first_release_did(repo, sys.executable)
        self.commit_large_file(repo)
        repo.run("list")
        repo.git("push", "--quiet", "origin", "main")
        assert self.uploaded(team) == 1


class TestAnyGit:
    @needs("husky")
    def test_husky_installed_later(self, guarded):
        guarded.run("hooks", "install")
        guarded.write(".husky/pre-push", "cat > ../pushed\n")
        call(guarded, "husky")
        theirs = (guarded.path / ".husky/_/pre-push").read_bytes()
        if not IS_NEW_GIT:
            guarded.run("list")
        assert_code_is_checked(guarded)
        guarded.git("push", "--quiet", "origin", "main:other")
        assert "refs/heads/other" in (guarded.path.parent / "pushed").read_text()
        assert guarded.git("config", "core.hooksPath") == ".husky/_" and not hook_loops(guarded)
        guarded.run("hooks", "uninstall")
        assert (guarded.path / ".husky/_/pre-push").read_bytes() == theirs

    @needs("lefthook")
    def test_lefthook_installed_later(self, guarded):
        job = {"commands": {"mine": {"run": "touch ../ran"}}}
        guarded.commit({"lefthook.yml": yaml.safe_dump({"pre-commit": job, "pre-push": job})})
        guarded.run("hooks", "install")
        call(guarded, "lefthook", "install")
        if not IS_NEW_GIT:
            guarded.run("list")
        assert_code_is_checked(guarded)
        guarded.commit({"app.py": "pass\n"})
        assert (guarded.path.parent / "ran").exists() and not hook_loops(guarded)

    def test_a_moved_repository(self, guarded):
        guarded.run("hooks", "install")
        repo = moved(guarded)
        assert_code_is_checked(repo)
        assert_memory_is_checked(repo)

    def test_an_earlier_releases_hooks_are_mended_by_any_command(self, guarded):
        install_as_the_first_release_did(guarded, "/gone/python")
        repo = moved(guarded)
        repo.run("list")
        assert_code_is_checked(repo)
        assert_memory_is_checked(repo)
        files = [repo.path / ".git/config", *repo.path.glob(".git/**/hooks/**/*")]
        written = [file.stat().st_mtime_ns for file in files]
        repo.run("list")
        assert [file.stat().st_mtime_ns for file in files] == written


def test_a_vanished_python_fails_no_commit(guarded, tmp_path):
    guarded.run("hooks", "install")
    for script in guarded.path.glob(".git/gitmem/hooks/pre-*"):
        script.write_text(script.read_text().replace(sys.executable, "/gone/python"))
    folders = os.environ["PATH"].split(os.pathsep)
    bare = os.pathsep.join(folder for folder in folders if not Path(folder, "gitmem").exists())
    ran = guarded_commit(guarded, PATH=bare)
    assert ran.status == 0 and "no longer installed" in ran.err
    guarded.git("push", "--quiet", "origin", "main", PATH=bare)
    assert guarded.git("push", "origin", ":gitmem/main", check=False, PATH=bare).status
    elsewhere = f"{Path(sys.executable).parent}{os.pathsep}{bare}"
    assert "blocked by the guard" in guarded_commit(guarded, PATH=elsewhere).err
    assert "/gone/" not in (guarded.path / ".git/gitmem/hooks/pre-push").read_text()


@pytest.mark.skipif(IS_NEW_GIT, reason="this git runs gitmem's hooks whatever else there is")
def test_a_hooks_folder_of_the_users_own_is_left_alone_and_status_gives_the_fix(guarded):
    config = (guarded.path / ".git/config").read_text()
    guarded.run("hooks", "install")
    mine = guarded.write("../mine/pre-commit", script := "#!/bin/sh\necho ran >> ../log\n")
    mine.chmod(0o755)
    guarded.git("config", "core.hooksPath", "../mine")
    assert [LINE in loop["text"] for loop in hook_loops(guarded)] == [True, True]
    assert LINE in guarded.attempt("doctor").out and mine.read_text() == script
    assert_memory_is_checked(guarded)
    for name in ("pre-commit", "pre-push"):
        guarded.write(f"../mine/{name}", script.replace("\n", f"\n{LINE}\n", 1)).chmod(0o755)
    assert not hook_loops(guarded)
    assert_code_is_checked(guarded)
    guarded.run("hooks", "uninstall")
    assert guarded_commit(guarded).status == 0 and (guarded.path.parent / "log").exists()
    guarded.git("config", "--unset", "core.hooksPath")
    assert (guarded.path / ".git/config").read_text() == config


def test_work_on_code_never_starts_gitmem(repo, team):
    repo.run("hooks", "install")
    for hook in repo.path.glob(".git/gitmem/hooks/pre-*"):
        hook.write_text(hook.read_text().replace("-m gitmem", "-m broken"))
    repo.commit({"app.py": "pass\n"})
    repo.git("push", "--quiet", "origin", "main")
    assert "broken" in repo.git("push", "origin", "gitmem/main", check=False).err


@pytest.mark.skipif(not IS_NEW_GIT, reason="git has configured hooks from 2.54 on")
class TestConfiguredHooks:
    def test_they_leave_the_slots_free(self, repo):
        repo.run("hooks", "install")
        assert [file for file in repo.path.glob(".git/hooks/*") if file.suffix != ".sample"] == []

    def test_the_users_do_not_run_inside_gitmems_own_work(self, repo, team):
        log = repo.path.parent / "log"
        with repo.memory_checkout():
            repo.git("config", "hook.a=b.command", f"echo ran >> {shlex.quote(str(log))}; false")
            for event in ("pre-push", "reference-transaction", "post-merge", "post-index-change"):
                repo.git("config", "--add", "hook.a=b.event", event)
            id = repo.remember("Use pnpm.")
            repo.run("sync")
            repo.git("config", "hook.a=b.enabled", "false")
        repo.git("config", "hook.a=b.enabled", "true")
        repo.run("purge", id)
        assert team.remote.tip == repo.tip and not log.exists()


class TestThePreCommitFramework:
    def install(self, repo, **hook):
        settings = {"repos": [{"repo": "local", "hooks": [{"name": "mine", **hook}]}]}
        repo.commit({".pre-commit-config.yaml": yaml.safe_dump(settings)})
        call(repo, sys.executable, "-m", "pre_commit", "install", "-tpre-commit", "-tpre-push")

    def test_its_hooks_and_gitmems_both_run(self, guarded):
        self.install(guarded, id="mine", entry="no code today", language="fail")
        theirs = {file: file.read_bytes() for file in (guarded.path / ".git/hooks").iterdir()}
        guarded.run("hooks", "install")
        assert_memory_is_checked(guarded)
        said = guarded_commit(guarded).err
        assert "no code today" in said and "blocked by the guard" in said
        assert {file: file.read_bytes() for file in theirs} == theirs

    def test_gitmems_entry_sees_every_ref_of_a_push(self, guarded, team, monkeypatch):
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        shared = guarded.tip
        guarded.commit_by_hand({"a.md": INVALID})
        entry = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[0]
        self.install(guarded, **entry | {"language": "system"})
        ran = guarded.git("push", "origin", "main", "gitmem/main", check=False)
        assert ran.status and "a.md:2" in ran.out + ran.err
        assert DROPS in guarded.git("push", "origin", ":gitmem/main", check=False).err
        guarded.git("push", "--quiet", "origin", "main")
        assert team.remote.tip == shared

    def test_it_finds_the_same_hook_list(self):
        name = ".pre-commit-hooks.yaml"
        assert (ROOT / name).read_bytes() == (ROOT / "hooks" / name).read_bytes()
        call(Repo(ROOT), sys.executable, "-m", "pre_commit", "validate-manifest", name)
