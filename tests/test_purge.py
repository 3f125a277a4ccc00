import subprocess

import pytest

from tests.repos import AGENT
from tests.talks import Talk

DETAIL = "Quillon Marsh is on sick leave; reach him at 0171 5550199."
WORDS = (b"quillon", b"5550199")


def is_clean(repo):
    """No object, reachable or not, and no file of gitmem's holds it. Nothing else is damaged."""
    listing = ["git", "cat-file", "--batch-all-objects", "--batch"]
    folder = repo.path / repo.git("rev-parse", "--git-dir")
    places = [folder, *folder.glob("gitmem/private.git")]
    held = [subprocess.check_output(listing, cwd=place) for place in places]
    held += [
        file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and "objects" not in file.parts
    ]
    repo.git("fsck", "--strict")
    return not any(word in data.lower() for data in held for word in WORDS)


@pytest.fixture
def leaked(repo, team):
    """Its words have reached a journal, a proposal, a friction, a case, a prompt and a
    checkpoint."""
    kept = repo.remember("Use tabs.", "--kind", "rule")
    id = repo.remember(DETAIL, "--why", "Quillon said so.")
    repo.run("review", "decline", repo.proposes("pin", id, "--why", "Handy."), "--why", "No.")
    repo.run("outcome", "good", kept)
    repo.run("undo", repo.json("outcome", "good", kept)["commit"])
    repo.run("edit", id, DETAIL + " Not before noon.")
    repo.proposes("edit", id, "--tier", "constitutional")
    talk = Talk(repo)
    talk.prompt(f"Note this: {DETAIL}"), talk.compact()
    repo.run("run", "nightly")
    repo.run("outcome", "bad", id, "--why", "Quillon has left.")
    repo.run("review", "push")
    return id, kept


def test_it_goes_from_everywhere_and_no_clone_brings_it_back(repo, team, leaked):
    id, kept = leaked
    bob = team.clone("bob")
    own = bob.remember("Deploy on Tuesdays.")
    bob.run("outcome", "good", kept), bob.run("outcome", "unhelpful", id, "--why", "Quillon again.")
    stash = repo.git("commit-tree", "-m", "A dropped stash", "HEAD^{tree}")
    repo.git("repack", "-A", "-d", "--quiet")
    team.remote.run("hooks", "install", "--server")
    assert "only a person" in repo.refuses("purge", id, actor=AGENT)
    assert "repeats what" in repo.refuses("purge", id, "--why", "It has 0171 5550199.")

    done = repo.json("purge", id, "--why", "A personal detail.")
    assert done["pushed"] and any("other clones" in place for place in done["unreached"])
    assert is_clean(repo) and repo.git("cat-file", "-t", stash) == "commit"
    assert (repo.show(id)["status"], repo.show(id)["text"], repo.waiting()) == (
        "retired",
        "(purged)",
        [],
    )
    assert repo.json("why", id)["events"][-1]["reason"] == "A personal detail."
    events = {event["commit"]: event for event in repo.json("why", kept)["events"]}
    assert [event["undoes"] in events for event in events.values() if event["undoes"]] == [True]

    second = repo.remember("Call Quillon's deputy on 0171 5550100.")
    repo.run("sync"), repo.run("purge", second)
    assert "was purged" in bob.run("sync")
    repo.run("sync")
    assert is_clean(bob) and is_clean(repo) and is_clean(team.clone("carol"))
    assert repo.recall("deploy") == [own] and repo.show(kept)["good"] == 2


def test_a_remote_that_refuses_is_named_and_does_not_bring_it_back(repo, team, leaked):
    id, _ = leaked
    bob = team.clone("bob")
    team.remote.git("config", "receive.denyNonFastForwards", "true")
    done = repo.json("purge", id)
    assert not done["pushed"] and "allow a forced push" in done["unreached"][0]
    later = bob.remember("Deploy on Tuesdays.")
    bob.run("sync")
    assert f"gitmem purge {id}" in repo.attempt("sync").err
    assert "uillon" not in repo.git("log", "-p", "gitmem/main") and repo.recall("deploy") == [later]
    team.remote.git("config", "receive.denyNonFastForwards", "false")
    assert repo.json("purge", id)["pushed"] and is_clean(repo)
    bob.run("sync")
    assert is_clean(bob) and bob.tip == repo.tip


def test_a_secret_that_was_committed_by_hand_no_longer_blocks_the_push(repo, team):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    repo.write("notes.txt", secret)
    repo.commit_by_hand({"facts/token.md": f"The token is {secret}"}, f"Add {secret}")
    assert "history" in repo.attempt("sync").err
    [entry] = repo.json("list")["results"]
    with repo.memory_checkout():
        assert "checked out" in repo.refuses("purge", entry["id"])
    assert "notes.txt" in repo.run("purge", entry["id"])
    repo.run("sync")
    assert secret not in team.remote.git("log", "-p", "--all") and team.remote.tip == repo.tip


def test_a_private_memory_and_its_friction(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    shared = repo.remember("The on-call phone is 0171 5550100.")
    tip, id = repo.tip, repo.remember("The on-call phone is 0171 5550199.", "--private")
    assert len(repo.frictions()) == 1
    repo.run("purge", id)
    assert is_clean(repo) and repo.tip == tip and repo.recall("on-call phone") == [shared]
