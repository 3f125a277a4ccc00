"""Damage to what is kept beside git: the index, the ledger, small notes and the model."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import gitmem
from gitmem.index import catalog
from gitmem.index.models import embedder
from gitmem.records.policy import DEFAULT_MODEL
from tests.talks import Talk

PAGE = 4096
DAMAGES = {
    "deleted": None,
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "noise": lambda data: random.Random(0).randbytes(len(data) + 8),
    "zeroed after a page": lambda data: data[:PAGE].ljust(len(data), b"\0"),
    "a record garbled": lambda data: data.replace(b'"status": ', b"\xffstatus\x00::"),
    "JSON garbled": lambda data: data.replace(b'": ', b'"; '),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_every_file_beside_the_stores_can_be_damaged(repo, team, damage):
    id = repo.remember("Deploy on Tuesdays.", "--kind", "decision")
    Talk(repo).start()
    for command in ("recall deploy", f"why {id}", "sync", "run nightly"):
        repo.run(*command.split())
    for file in filter(Path.is_file, (repo.path / ".git" / "gitmem").iterdir()):
        if damaged := DAMAGES[damage]:
            file.write_bytes(damaged(file.read_bytes()))
        else:
            file.unlink()
    assert id in Talk(repo).start() and repo.recall("deploy") == [id]
    for command in (f"why {id}", "remember Tabs.", "sync", "run nightly", "status"):
        repo.run(*command.split())
    assert len(repo.json("list")["results"]) == 2


def test_damage_that_shows_after_the_commit_does_not_double_it(repo):
    id = repo.remember("Deploy on Tuesdays.")
    repo.run("list")
    index = repo.path / ".git" / "gitmem" / catalog.FILE_NAME
    with closing(sqlite3.connect(index)) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'documents_by_digest'"
        [(page,)] = db.execute(query)
    with index.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
    assert "was committed" in repo.attempt("outcome", "good", id).err
    assert repo.show(id)["good"] == 1


def test_a_changed_model_never_meets_the_old_ones_vectors(repo, monkeypatch):
    real = embedder.Embedder().load()
    shorter = SimpleNamespace(embed=lambda *given: (row[:256] for row in real.embed(*given)))
    models = {DEFAULT_MODEL: real, "other": shorter}
    monkeypatch.setattr(embedder, "_open", lambda name, *_, **__: models[name])
    monkeypatch.delenv("GITMEM_MODEL")
    with gitmem.Memory(repo.path) as stays_open:
        id = stays_open.remember("The automobile needs new tyres.").id
        for name in ("other", DEFAULT_MODEL):
            repo.run("policy", "recall.model", name)
            assert [m.id for m in stays_open.recall("car wheels replacement").results] == [id]
