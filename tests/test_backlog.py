"""A fresh clone has no vectors. Reads go on without them, they arrive, and writes wait for them."""

import json
import os

import pytest
from filelock import FileLock

import gitmem
from gitmem.index import backlog
from tests.talks import Talk, told
from tests.test_doors import daemon as daemon
from tests.test_doors import eventually, process

RULE = "Invoices are rounded to 2 decimal places."
BY_MEANING = "how precise are billing amounts?"
COMING = [f"searched by keywords only: {backlog.COMING}"]


@pytest.fixture
def clone(repo, monkeypatch):
    """A few memories without vectors stand for many."""
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(backlog, "AT_ONCE", 2)
    fill(repo, 5)
    return repo


def fill(repo, number):
    texts = [*(f"Job {n} runs hourly." for n in range(number)), RULE]
    file = repo.write("old.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))
    repo.run("import", file, "--share", GITMEM_MODEL="none")


def recall(repo, query, **env):
    found = repo.json("recall", query, **env)
    return [match["text"] for match in found["results"]][:1], found["notices"]


def started(repo):
    return repo.path / ".git" / "gitmem" / "embedding-started"


def test_the_first_recall_answers_by_keywords_and_the_vectors_arrive_with_no_daemon(clone):
    assert recall(clone, "invoices") == ([RULE], COMING)
    eventually(lambda: not started(clone).exists())
    assert clone.json("run", "embed", "--dry-run")["steps"] == []
    assert recall(clone, BY_MEANING) == ([RULE], [])


def test_a_write_waits_for_every_vector(clone):
    started(clone).touch()
    assert recall(clone, BY_MEANING) == ([], COMING)
    written = clone.json("remember", "Invoices are rounded to 4 decimal places.")
    assert [(n["text"], n["relation"]) for n in written["neighbours"]] == [(RULE, "conflict")]
    assert recall(clone, BY_MEANING)[1] == []


def test_a_read_does_the_work_itself_if_the_process_died(clone):
    started(clone).touch()
    os.utime(started(clone), (0, 0))
    assert recall(clone, BY_MEANING) == ([RULE], [])
    assert not started(clone).exists()


def test_ci_waits_and_leaves_no_process(clone):
    assert recall(clone, BY_MEANING, CI="true") == ([RULE], [])
    assert not started(clone).exists()


def test_a_program_finds_what_it_has_just_written(repo, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(backlog, "AT_ONCE", 0)
    with gitmem.Memory(repo.path) as memory:
        memory.remember(RULE, kind="note")
        assert [match.text for match in memory.recall(BY_MEANING).results] == [RULE]


def test_the_job_can_be_run_by_hand(clone):
    assert "6 vectors" in clone.run("run", "embed", "--dry-run")
    offline = {"GITMEM_MODEL_DIR": clone.path / "no-models", "HF_HUB_OFFLINE": "1"}
    failed = process(clone, "run", "embed", **offline)
    assert (failed.returncode, b"HF_HUB_OFFLINE is set" in failed.stderr) == (1, True)
    assert "6 vectors" in clone.run("run", "embed")
    assert recall(clone, BY_MEANING) == ([RULE], [])


def test_a_daemon_answers_reads_meanwhile_and_a_hook_tells_the_person_once(repo, daemon):
    fill(repo, backlog.AT_ONCE + 10)
    # With these two locks taken, the vectors stay on their way.
    jobs = FileLock(started(repo).with_name("job"))
    with gitmem.Memory(repo.path) as memory, backlog.working(memory._workspace), jobs:
        repo.run("daemon", "start")
        assert recall(repo, "invoices") == ([RULE], COMING)
        talk = Talk(repo)
        reply = talk.send(1, prompt="Never round invoices to 2 decimal places again.")
        assert RULE in told(reply) and backlog.COMING in reply["systemMessage"]
        assert "systemMessage" not in talk.send(1, prompt="Now fix the invoices.")
        assert daemon()["requests"] == 3
        assert repo.json("known", RULE) and daemon()["requests"] == 3
        repo.run("daemon", "stop")
