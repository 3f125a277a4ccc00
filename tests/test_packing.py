"""Packing loses nothing, and leaves what is the user's alone."""

import pytest

import gitmem
from gitmem.store import packing
from gitmem.store.store import Store


@pytest.fixture
def store(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    return Store("project", repo.path / ".git")


def objects(repo):
    return repo.git("cat-file", "--batch-all-objects", "--batch-check")


def loose(repo):
    return {file.parent.name + file.name for file in repo.path.glob(".git/objects/??/*")}


def notes(name, count):
    return [{"text": f"{name} line {number}", "kind": "note"} for number in range(count)]


def test_packing_keeps_every_object_and_the_users_packs(repo, store):
    repo.git("repack", "--quiet", "-d")
    theirs = set(repo.path.glob(".git/objects/pack/*"))
    before = loose(repo)
    repo.commit({"more.py": "pass\n"})
    users_loose = loose(repo) - before
    with gitmem.Memory(repo.path) as memory:
        for name in ("first", "second", "third"):
            repo.load(notes(name, 120))
            id = memory.remember(f"The {name} rule of {name}s.").id
        everything = objects(repo)
        assert not packing.pack_if_due(store)
        assert packing.pack_if_due(store, writes=1)
        assert objects(repo) == everything and loose(repo) == users_loose
        now = set(repo.path.glob(".git/objects/pack/*"))
        assert theirs < now and sum(file.suffix == ".pack" for file in now - theirs) == 1
        memory.retire(id, why="An open repository goes on working.")
    repo.git("fsck", "--strict")
    assert repo.git("for-each-ref", "refs/gitmem") == ""


def test_many_writes_pack_by_themselves_unless_gc_is_off(repo, store, monkeypatch):
    monkeypatch.setitem(packing.pack_if_due.__kwdefaults__, "writes", 2)
    repo.git("config", "gc.auto", "0")
    repo.remember("Deploy on Tuesdays.")
    assert repo.tip in loose(repo)
    repo.git("config", "--unset", "gc.auto")
    repo.remember("Invoices are sent monthly.")
    assert repo.tip not in loose(repo)
