"""The past stays as it was, and the log, `why` and the journal tell it truly."""

import pytest

from tests.repos import AGENT

TEXTS = (
    "Thumbnails are cached for a week.",
    "Search reindexes at night.",
    "Carts live in the URL.",
)


@pytest.fixture(autouse=True)
def no_model(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def known(repo, day):
    return set(repo.recall("shelf", "--as-of", f"2026-11-{day}", now="2026-12-01"))


def test_a_teammates_older_work_does_not_change_the_past(repo, team, bob):
    bobs = bob.remember("The oak shelf holds spare cables.", now="2026-11-05")
    alices = repo.remember("Nobody may climb a shelf.", now="2026-11-11")
    repo.run("sync", now="2026-11-11")
    assert (known(repo, 17), known(bob, 17)) == ({alices}, {bobs})
    bob.run("sync", now="2026-11-20")
    repo.run("sync", now="2026-11-21")
    assert (known(repo, 17), known(bob, 17)) == ({alices}, {bobs})
    assert (known(repo, 20), known(repo, 21)) == ({alices}, {alices, bobs})

    # A later clone has no past of its own, so it gets all that had been written by then.
    carol = team.clone("carol")
    assert (known(carol, "04"), known(carol, "08")) == (set(), {bobs})
    assert known(carol, 17) == {alices, bobs}


def test_older_work_that_needs_no_merge_does_not_change_the_past(repo, bob):
    id = bob.remember("The oak shelf holds spare cables.", now="2026-11-05")
    bob.run("sync", now="2026-11-20")
    repo.run("sync", now="2026-11-21")
    assert (known(repo, 17), known(repo, 21)) == (set(), {id})


def test_a_proposal_counts_from_when_it_was_approved(repo):
    name = repo.proposes(
        "remember", "Dust each shelf.", "--tier", "constitutional", now="2026-11-05"
    )
    repo.remember(TEXTS[0], now="2026-11-06")
    repo.run("review", "approve", name, now="2026-11-20")
    assert (len(known(repo, 17)), len(known(repo, 20))) == (0, 1)


def test_the_past_does_not_bring_back_what_was_purged(repo, bob):
    id = repo.remember("The safe is behind the oak shelf.", now="2026-11-05")
    bob.remember(TEXTS[0], now="2026-11-06")
    bob.run("sync", now="2026-11-06")
    repo.run("sync", now="2026-11-20")
    assert known(repo, 17) == {id}
    repo.run("purge", id, "--yes", now="2026-11-21")
    assert known(repo, 17) == set()


def test_an_outcome_of_several_memories_is_told_with_each_ones_text(repo):
    ids = [repo.remember(text) for text in TEXTS]
    repo.run("outcome", "good", *ids)
    summary = repo.json("log")["events"][-1]["summary"]
    assert summary.startswith("[good] 3 memories: ") and all(text in summary for text in TEXTS)
    repo.run("undo", repo.tip)
    for id, text in zip(ids, TEXTS, strict=True):
        told = [event["summary"] for event in repo.json("why", id)["events"][1:]]
        assert told == [f"[good] {text}", f"outcome: [good] {text}"]


def test_the_journal_counts_outcomes_and_keeps_the_text(repo):
    id = repo.remember("Keep __init__.py in C:\\new\\*\n    <br> and indent it.")
    for outcome in ("good", "good", "good", "unhelpful"):
        repo.run("outcome", outcome, id)
    repo.run("undo", repo.tip)
    repo.run("run", "nightly", now="2026-03-04T10:00Z")
    told = "Keep __init__.py in C:\\new\\*\n      <br> and indent it. Reported good 3 times"
    assert f"{told} (human:alice)\n" in repo.run("journal")


def test_the_log_is_narrowed_and_paged(repo):
    ids = [repo.remember(text, actor=AGENT) for text in TEXTS]
    repo.run("retire", ids[0], "--why", "The cache is gone.", actor="human:Ørjan")
    for _ in range(3):
        repo.run("outcome", "good", ids[1])

    def logged(*options):
        return [event["ids"][0] for event in repo.json("log", *options)["events"]]

    assert logged("--op", "retire", "-n", 1) == logged("--by", "øRJAN") == ids[:1]
    assert logged("--by", "agent", "-n", 2) == ids[1:]
    assert logged("--op", "remember", "-n", 2, "--skip", 2) == ids[:1]
    assert logged("--skip", 99) == []
    assert "takes no" in repo.refuses("log", "--learnings", "--op", "retire")


def test_why_takes_a_number_as_a_word_if_a_memory_says_it(repo):
    repo.load([{"id": "5432abcdef", "text": TEXTS[0]}])
    assert repo.json("why", "5432")["id"] == "5432abcdef"
    id = repo.remember("Postgres listens on localhost:5432.")
    assert repo.json("why", "5432")["id"] == id
    assert repo.json("why", "5432A")["id"] == "5432abcdef"


def test_why_and_list_show_a_memorys_own_fields_and_staleness(repo):
    hold = repo.remember("Do not deploy.\nAsk first.", "--kind", "hold", "--expires", "2026-04-01")
    assert "Do not deploy.\n    Ask first.\n    (last day: 2026-04-01)" in repo.run("why", hold)
    repo.remember("The app prints a greeting.", "--cites", "app.py")
    assert "stale" not in repo.run("list")
    repo.commit({"app.py": "print('bye')\n"})
    assert "fact, stale\tThe app" in repo.run("list")
