"""Each shape of repository, through hooks, jobs, a sync and the daemon.

To try another git, put it first on the PATH.
"""

import os
import subprocess
import sys

import pytest

from gitmem import channel
from tests.repos import Repo, Team
from tests.talks import Talk


def needing(repo, *arguments):
    if repo.git(*arguments, check=False).status:
        pytest.skip(f"{repo.git('--version')} cannot run `git {' '.join(map(str, arguments[:3]))}`")


def cloned(*options):
    return lambda team: team.clone("bob", *options)


def reftable(team):
    needing(team.remote, "init", "--ref-format=reftable", "../probe")
    return team.clone("bob", "--ref-format=reftable")


def worktree(*options):
    def make(team):
        needing(bob := team.clone("bob"), "worktree", "add", *options, "../linked")
        return Repo(bob.path.parent / "linked")

    return make


def renamed_sub_folder(team):
    bob = team.clone("bob")
    bob.write("src/deep/x.py", "")
    bob.remember("My scratch port is 6001.", "--private")
    return Repo(bob.path.rename(bob.path.with_name("renamed")) / "src" / "deep")


def submodule(team):
    outer = Repo.create(team.remote.path.parent / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", team.remote.path, "lib")
    return Repo(outer.path / "lib")


def no_commit_yet(team):
    team.remote.git("init", "--quiet", "../empty")
    empty = Repo(team.remote.path.parent / "empty")
    empty.git("remote", "add", "origin", team.remote.path)
    return empty


def another_owner(team):
    if sys.platform == "win32" or os.geteuid():
        pytest.skip("only root can give a folder away")
    bob = team.clone("bob")
    subprocess.run(["chown", "-R", "12345", bob.path], check=True)
    assert "safe.directory" in bob.refuses("list")
    team.remote.git("config", "--global", "safe.directory", bob.path)
    return bob


SHAPES = {
    "linked worktree": worktree(),
    "relative worktree": worktree("--relative-paths"),
    "renamed sub-folder": renamed_sub_folder,
    "bare": cloned("--bare"),
    "submodule": submodule,
    "no commit yet": no_commit_yet,
    "shallow": cloned("--depth=1"),
    "single branch": cloned("--single-branch"),
    "blobless": cloned("--filter=blob:none"),
    "another owner": another_owner,
    "reftable": reftable,
    "sha256": cloned(),
}
# Each daemon costs a second to start, so the suite keeps to those that differ most.
WITH_A_DAEMON = SHAPES if os.environ.get("EVERY_FAULT") else ("submodule", "reftable")


def served_by_a_daemon(repo, id, monkeypatch):
    monkeypatch.delenv("GITMEM_NO_DAEMON")
    try:
        repo.run("daemon", "start")
        assert id in Talk(repo, "s2").start()
        assert repo.show(repo.remember("Releases are signed."))
        if repository := channel.common_dir(str(repo.path)):
            assert channel.ask(repository, "status", wait=30, timeout=30)["requests"]
    finally:
        repo.run("daemon", "stop")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_days_work(tmp_path, monkeypatch, shape):
    if shape == "sha256":
        monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    team = Team.around(alice := Repo.create(tmp_path / "project"))
    team.remote.git("config", "uploadpack.allowFilter", "true")
    alice.run("init")
    first = alice.remember("Deploy on Tuesdays.", "--kind", "decision")
    alice.run("sync")
    bob = SHAPES[shape](team)
    alice.remember("The API listens on port 8080.")
    alice.run("sync")

    bob.run("init")
    assert first in Talk(bob).start()
    second = bob.remember("Use pnpm.", "--kind", "decision")
    for command in ("run nightly", "run weekly", "sync"):
        bob.run(*command.split())
    assert team.remote.tip == bob.tip and bob.recall("API port")
    assert second in team.remote.git("grep", "-h", "pnpm", "gitmem/main", "--", "journal")
    if shape in WITH_A_DAEMON:
        served_by_a_daemon(bob, second, monkeypatch)
    bob.git("fsck", "--strict")
