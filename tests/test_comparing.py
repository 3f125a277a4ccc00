"""Conflicts are found wherever two memories meet."""

from dataclasses import replace
from functools import partial

import pytest

import gitmem
from gitmem.remember import neighbours
from tests.repos import AGENT, Team
from tests.talks import Talk

POSTGRES = "Use Postgres for sessions, not Redis"
REDIS = "Use Redis for sessions, not Postgres"


@pytest.fixture
def bob(repo):
    team = Team.around(repo)
    repo.run("sync")
    return team.clone("bob")


def decide(clone, text, **options):
    return clone.remember(text, "--kind", "decision", **options)


def test_two_clones_meet_at_a_sync(repo, bob):
    first, second = decide(repo, POSTGRES), decide(bob, REDIS, now="2026-03-03T11:00Z")
    repo.run("sync")
    [id] = bob.json("sync")["frictions"]
    repo.run("sync")
    [friction] = repo.frictions()
    assert (friction["id"], friction["about"]) == (id, [first, second])
    assert repo.json("context")["ids"] == [first, id]
    repo.run("export", "-o", "AGENTS.md")
    exported = (repo.path / "AGENTS.md").read_text()
    assert POSTGRES in exported and REDIS not in exported
    assert repo.run("export", "--format", "markdown").count("**disputed**") == 2


def test_two_clones_that_both_find_it_open_one_friction(repo, bob):
    decide(repo, POSTGRES), repo.run("sync")
    repo.commit_by_hand({"decisions/redis.md": f"{REDIS}\n"})
    repo.git("push", "--quiet", "origin", "gitmem/main")
    bob.run("sync", "--no-push"), repo.run("run", "nightly", now="2026-03-03T12:00Z")
    assert len(repo.frictions()) == len(bob.frictions()) == 1
    for clone in (repo, bob, repo):
        assert clone.json("sync")["refused"] == []
    assert len(repo.frictions()) == 1 and repo.frictions() == bob.frictions()


def test_a_dismissed_friction_is_not_opened_by_a_new_clone(repo, bob):
    decide(repo, POSTGRES), decide(repo, REDIS)
    repo.run("resolve", repo.frictions()[0]["id"], "dismissed", "--why", "Both are used.")
    repo.run("sync"), bob.run("sync")
    assert bob.json("run", "compare")["steps"] == [] and bob.frictions() == []


def test_rewordings_from_two_clones_take_one_place(repo, bob):
    repo.remember("Logs are retained for 14 days"), bob.remember("We keep logs for two weeks")
    repo.run("sync"), bob.run("sync")
    assert len(bob.recall("how long do we keep logs?")) == 1


def test_a_proposal_is_compared_when_it_is_approved(repo):
    name = repo.proposes("remember", REDIS, "--kind", "decision", "--tier", "constitutional")
    decide(repo, POSTGRES)
    [warning] = repo.json("review", "approve", name)["warnings"]
    assert repo.frictions()[0]["id"] in warning


def test_two_files_of_one_import(repo):
    repo.commit({"CLAUDE.md": "- Indent with tabs\n", "AGENTS.md": "- Indent with spaces\n"})
    repo.run("import", ".")
    assert len(repo.frictions()) == 1


def test_a_large_import_is_left_to_the_job(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    decide(repo, POSTGRES)
    filler = [{"text": f"w{n}a x{n}b y{n}c"} for n in range(250)]
    repo.load([*filler, {"text": REDIS, "kind": "decision"}])
    assert repo.frictions() == []
    repo.run("run", "nightly")
    assert len(repo.frictions()) == 1


def test_a_conflict_with_a_private_memory_stays_private(repo, bob):
    bob.remember(REDIS, "--kind", "decision", "--private", actor=AGENT)
    decide(repo, POSTGRES), repo.run("sync"), bob.run("sync")
    assert [one["store"] for one in bob.frictions()] == ["private"] and bob.tip == repo.tip
    assert POSTGRES in Talk(bob).start()


def test_a_private_rival_takes_nothing_out_of_an_export(repo):
    decide(repo, POSTGRES)
    repo.remember(REDIS, "--kind", "decision", "--private", "--tier", "constitutional")
    repo.run("export", "-o", "AGENTS.md")
    assert POSTGRES in (repo.path / "AGENTS.md").read_text()


def test_a_crowd_of_look_alikes_is_passed_over_but_not_a_conflict_or_a_decision_in_it(repo):
    parts = ("service", "worker", "page", "queue", "client", "script")
    things = ("old logs", "stale tokens", "user images", "price lists", "audit events")
    crowd = [f"The billing {part} keeps {thing}." for part in parts for thing in things]
    rival, decided = "Billing reports are sent on Mondays.", "The billing gateway keeps receipts."
    records = [*({"text": t} for t in (*crowd, rival)), {"text": decided, "kind": "decision"}]
    repo.load(records, GITMEM_MODEL="none")
    with gitmem.Memory(repo.path) as memory:
        record = replace(memory.list()[0].record, text="Billing reports are sent on Fridays.")
        near = partial(neighbours.near, memory._workspace, record, least_cosine=0.35, most=20)
        assert len(near()) >= 20
        kept = {entry.text for entry in near(without_crowd=True)}
        assert kept >= {rival, decided} and len(kept) < 5
