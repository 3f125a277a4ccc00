"""What survives a forge's merge of the rolling pull requests of a protected branch."""

import os

import pytest

from tests.repos import AGENT

ALICES, BOBS = "gitmem/review/from-alice", "gitmem/review/from-bob"


@pytest.fixture
def fact(repo, team):
    id = repo.remember("The API listens on port 8080.", actor=AGENT)
    repo.run("sync")
    team.hook("update", '[ "$1" != refs/heads/gitmem/main ] || { echo protected; exit 1; }')
    return id


@pytest.mark.parametrize("how", ["merge --no-ff --no-edit", "merge --squash", "rebase"])
def test_the_same_count_in_two_pull_requests_is_counted_twice(repo, team, fact, how):
    bob = team.clone("bob")
    for clone in (repo, bob):
        clone.run("outcome", "good", fact)
        clone.remember(f"{clone.path.name} was here")
        clone.run("sync")
    team.land(BOBS, how)
    team.land(ALICES, how)
    repo.remember("Use pnpm.")
    repo.run("sync", actor=AGENT)
    team.land(ALICES, how)
    for clone in (repo, bob):
        assert (clone.json("sync")["refused"], clone.json("status")["unshared"]) == ([], 0)
        assert [clone.show(fact)[key] for key in ("good", "hits", "trust")] == [2, 2, 0.808]
        assert [event["op"] for event in clone.json("why", fact)["events"]].count("outcome") == 2


def test_counts_stay_exact_over_several_squashes(repo, team, fact):
    for n in range(1, 7):
        repo.run("outcome", "good", fact)
        repo.remember(f"word{n}")
        repo.run("sync")
        assert repo.show(fact)["hits"] == n
        team.land(ALICES, "merge --squash")


def test_why_tells_each_act_of_a_squash_once_in_every_clone(repo, team, fact):
    repo.run("outcome", "good", fact, "--why", "It answered.", actor=AGENT)
    repo.run("decide", fact, "--why", "It is settled.")
    repo.remember("Use pnpm.")
    repo.run("sync")
    team.land(ALICES, "merge --squash", "Memory from alice")
    repo.run("sync")
    for clone in (repo, team.clone("bob")):
        events = clone.json("why", fact)["events"][1:]
        assert [(e["op"], e["actor"], e["reason"]) for e in events] == [
            ("outcome", AGENT, "It answered."),
            ("decide", "human:alice", "It is settled."),
        ]
        assert "status" in {change["field"] for change in events[1]["changes"]}


def test_a_pull_request_that_could_not_be_opened_is_tried_again(repo, team, fact):
    programs = repo.path.parent / "bin"
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"

    def sync_with(script):
        for name in ("gh", "glab"):
            repo.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        return " ".join(repo.run("sync", PATH=path).split())

    repo.remember("Use pnpm.")
    said = sync_with("echo 'Please log in' >&2; exit 4")
    assert "gh: Please log in" in said and "wait in a pull request" not in said
    assert "0 out" not in said and "Origin" not in said
    for script in ("echo https://forge.example/1", "exit 1"):
        said = sync_with(script)
        assert "https://forge.example/1" in said and "Pushed" not in said
