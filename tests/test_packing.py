"""Packing loses nothing, and happens only when git's own settings call for it."""

import os
import shutil

import pytest

import gitmem
from gitmem.store import packing, timeouts
from gitmem.store.store import Store

LONG_AGO = (1_000_000_000, 1_000_000_000)


@pytest.fixture
def store(repo, monkeypatch):
    """git finds it due for packing, and does that before it returns."""
    monkeypatch.setenv("GITMEM_MODEL", "none")
    for name in ("first", "second"):
        repo.remember(f"The {name} line.", "--kind", "note")
        repo.git("repack", "--quiet", "-d")
    repo.remember("Deploy on Tuesdays.")
    repo.git("config", "gc.autoPackLimit", "1")
    repo.git("config", "gc.autoDetach", "false")
    return Store("project", repo.path / ".git")


def objects(repo):
    return repo.git("cat-file", "--batch-all-objects", "--batch-check")


def loose(repo):
    return {file.parent.name + file.name for file in repo.path.glob(".git/objects/??/*")}


def test_packing_throws_nothing_away(repo, store, tmp_path):
    stray = repo.git("hash-object", "-w", repo.write("stray", "No commit has this."))
    os.utime(repo.path / ".git/objects" / stray[:2] / stray[2:], LONG_AGO)
    repo.git("worktree", "add", "--quiet", tmp_path / "unplugged")
    shutil.rmtree(tmp_path / "unplugged")
    for name in ("prune", "reflog", "worktreePrune"):
        repo.git("config", f"gc.{name}Expire", "now")
    with gitmem.Memory(repo.path) as memory:
        id = memory.list(kind="note")[0].id
        everything, reflog = objects(repo), repo.git("reflog", "--all")
        packing.pack_if_due(store)
        assert repo.tip not in loose(repo)
        assert objects(repo) == everything and repo.git("reflog", "--all") == reflog
        assert "unplugged" in repo.git("worktree", "list")
        memory.retire(id, why="An open repository goes on working.")
    repo.git("fsck", "--strict")
    assert repo.git("for-each-ref", "refs/gitmem") == ""


def test_a_hook_never_packs(repo, store):
    with timeouts.in_hook():
        packing.pack_if_due(store)
    assert repo.tip in loose(repo)


def test_many_writes_pack_by_themselves_unless_gc_is_off(repo, store):
    def write_until_git_is_asked():
        with gitmem.Memory(repo.path) as memory:
            while True:
                memory.remember(f"Build {os.urandom(3).hex()} is green.", kind="note")
                if store.tip().endswith("0"):
                    return

    repo.git("config", "gc.auto", "0")
    write_until_git_is_asked()
    assert repo.tip in loose(repo)
    repo.git("config", "--unset", "gc.auto")
    write_until_git_is_asked()
    assert repo.tip not in loose(repo)
