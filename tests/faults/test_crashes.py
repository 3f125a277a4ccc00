"""What a killed process leaves behind."""

import os
import subprocess
import sys

import pytest

from gitmem.store import timeouts
from tests.repos import ROOT, Repo, Team


@pytest.mark.skipif(sys.platform != "linux", reason="the stress reads /proc")
def test_a_share_of_the_stress():
    share = ("--kills", "7", "--processes", "4", "--writes", "3")
    command = [sys.executable, "-m", "tests.benchmarks.stress", *share]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_lock_left_by_a_killed_fetch_does_not_wedge_the_sync(repo, team):
    repo.run("sync")
    repo.remember("Deploy on Tuesdays.")
    repo.git("push", "--quiet", team.remote.path, "gitmem/main")
    os.utime(repo.write(".git/refs/remotes/origin/gitmem/main.lock", ""), (0, 0))
    os.utime(users := repo.write(".git/refs/remotes/origin/main.lock", ""), (0, 0))
    repo.run("sync")
    assert repo.git("rev-parse", "origin/gitmem/main") == repo.tip and users.exists()


def test_nor_does_the_one_lock_of_a_reftable(tmp_path):
    if Repo(tmp_path).git("init", "--ref-format=reftable", "probe", check=False).status:
        pytest.skip("this git has no --ref-format=reftable")
    team = Team.around(repo := Repo.create(tmp_path / "project", "--ref-format=reftable"))
    repo.run("init")
    repo.run("sync")
    team.clone("bob").remember("Deploy on Tuesdays.")
    Repo(tmp_path / "bob").run("sync")
    os.utime(repo.write(".git/reftable/tables.list.lock", ""), (0, 0))
    repo.run("sync")
    assert repo.recall("deploy")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_a_git_that_is_stopped_takes_its_locks_with_it(fresh):
    command = ["git", "update-ref", "--stdin"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=fresh.path, start_new_session=True, **pipes) as git:
        git.stdin.write(b"delete refs/heads/main\nprepare\n")
        git.stdin.flush()
        assert git.stdout.readline() == b"prepare: ok\n"
        timeouts.stop(git)
    assert not list(fresh.path.rglob("*.lock"))
