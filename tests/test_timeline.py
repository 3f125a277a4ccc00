"""The table of which commit touched which memory is whole, and is ready before `why` asks."""

import pytest

import gitmem
from gitmem.daemon.api import DaemonMemory
from gitmem.index import timeline
from gitmem.store import history


@pytest.fixture(autouse=True)
def no_model(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


@pytest.mark.parametrize("piece", [1, 2, 4000])
def test_a_history_read_in_pieces_follows_an_id_through_any_file(repo, monkeypatch, piece):
    monkeypatch.setattr(history, "_COMMITS_IN_A_PIECE", piece)
    steps = [
        ("facts/a b.md", "aaaa1", "One."),
        ("facts/:odd.md", "bbbb2", "Two."),
        ("facts/a b.md", "aaaa1", "One, again."),
        ("facts/a b.md", "cccc3", "Three."),
        ("facts/a b.md", "aaaa1", "One, at last."),
    ]
    oids = []
    for path, id, text in steps:
        repo.commit_by_hand({path: f"---\nid: {id}\n---\n{text}\n"}, f":100644 {text}")
        oids.append(repo.tip)
    with gitmem.Memory(repo.path) as memory:
        told = {id: [e.commit for e in memory.why(id).events] for _, id, _ in steps}
    assert told == {"aaaa1": [oids[0], *oids[2:]], "bbbb2": [oids[1]], "cccc3": oids[3:]}


def test_the_daemon_has_a_long_history_read_in_the_background(repo, monkeypatch):
    monkeypatch.setattr(timeline, "FAR_BEHIND", 3)
    id = repo.remember("Carts live in the URL.")
    with DaemonMemory(repo.path / ".git") as daemon:
        assert daemon.due_jobs() == {}
        for step in ("pin", "retire"):
            repo.run(step, id, "--why", "A test.")
        [job] = daemon.due_jobs()
        repo.run("run", job)
        assert daemon.due_jobs() == {}
    monkeypatch.delattr(history, "outlines")
    with gitmem.Memory(repo.path) as memory:
        assert [event.op for event in memory.why(id).events] == ["remember", "pin", "retire"]
