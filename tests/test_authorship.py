"""Whose commit it is, what an agent may do by hand, and how it takes that back."""

import pytest

from tests.repos import AGENT

RULE = "Never force-push to main."
BY_AGENT = f"Improve things\n\nGitmem-Actor: {AGENT}"
TOKEN = "ghp" + "_q7Zp2Lm9Xc4Vb8Nw1Rt6Yk3Hd5Fg0JsUeAiO"


@pytest.fixture
def rule(repo, team):
    id = repo.remember(RULE, "--tier", "constitutional")
    repo.run("sync")
    return id


def loosened(repo, rule):
    path, file = repo.file_of(rule)
    return {path: file.replace("Never", "Always")}


def test_only_a_person_pushes_a_change_of_a_rule_that_names_nobody(repo, team, rule):
    repo.commit_by_hand(loosened(repo, rule))
    assert "does not say who made it" in repo.refuses("sync", actor=AGENT)
    assert repo.json("sync")["sent"] == 1


def test_with_hooks_a_persons_commit_is_not_taken_for_an_agents(repo, rule):
    repo.run("hooks", "install")
    with repo.memory_checkout() as checkout:
        checkout.write(*loosened(repo, rule).popitem())
        assert checkout.git("commit", "-an", check=False, GIT_EDITOR="true").status
        checkout.git("commit", "-anm", "Loosen the rule")
    assert repo.json("check", actor=AGENT)["ok"] and repo.json("sync", actor=AGENT)["sent"] == 1


def test_an_agent_undoes_its_own_unlawful_commit(repo, rule):
    policy = repo.json("policy")
    for files in (
        loosened(repo, rule),
        {"rules/a.md": "---\ntier: constitutional\n---\nAlways force-push."},
        {"gitmem.toml": "[recall]\nmodel = 'none'\n"},
    ):
        repo.commit_by_hand(files, BY_AGENT)
        with repo.memory_checkout() as checkout:
            assert checkout.json("undo", "HEAD", actor=AGENT)["action"] == "undone"
    assert repo.json("sync", actor=AGENT)["sent"] == 6 and repo.json("policy") == policy
    assert [match["text"] for match in repo.json("recall", "force-push")["results"]] == [RULE]
    repo.proposes("undo", repo.commit_by_hand(loosened(repo, rule)))


def test_an_agent_cannot_give_a_memory_standing_that_it_has_not_earned(repo, team):
    direct, praised = (repo.remember(text, actor=AGENT) for text in ("Use pnpm.", "Lint first."))
    repo.run("sync")
    bob = team.clone("bob")
    bob.run("status")
    repo.proposes("edit", direct, "--source", "direct")
    (one, first), (other, second) = map(repo.file_of, (direct, praised))
    files = {
        one: first.replace("inferred", "direct").replace("trust: 0.7", "trust: 1.0"),
        other: second.replace("trust: 0.7", "trust: 1.0\ngood: 50"),
    }
    repo.commit_by_hand(files, BY_AGENT)
    repo.run("outcome", "good", praised, actor=AGENT)
    problems = repo.attempt("check").err
    assert "direct word" in problems and "may not raise `good`" in problems
    repo.git("push", "--quiet", "origin", "gitmem/main")
    assert len(bob.json("sync")["refused"]) == 2 and bob.json("status")["unshared"] == 0
    assert [bob.show(direct)["trust"], bob.show(praised)["trust"]] == [0.7, 0.7]
    assert bob.show(praised)["good"] == 1


def test_a_shallow_clone_that_cannot_fetch_takes_nothing_back(repo, team, rule):
    repo.run("outcome", "good", rule, actor=AGENT)
    repo.run("sync")
    bob = team.clone("bob", "--depth=1", "--no-single-branch")
    away = team.remote.path.rename(team.remote.path.with_name("away"))
    assert bob.recall("force-push") == [rule] and bob.tip == repo.tip
    assert "shallow clone" in bob.refuses("check", "main..gitmem/main")
    away.rename(team.remote.path)
    bob.remember("Use pnpm.")
    assert bob.json("sync")["sent"] == 1


def test_a_secret_that_is_taken_back_is_not_shown_and_must_be_rotated(repo, team, rule):
    bob = team.clone("bob", "--branch", "gitmem/main")
    bob.commit({"facts/a.md": f"---\nid: a1\n---\nDeploy with {TOKEN}"})
    bob.git("push", "--quiet")
    assert "rotate it" in repo.run("sync")
    assert TOKEN not in repo.run("list", "--json") + repo.run("why", "a1", "--json")


def test_a_renamed_sentence_and_conflict_markers_get_their_own_advice(repo):
    start = repo.commit_by_hand({"a.md": "A fact."})
    conflict = "---\nid: c1\n<<<<<<< ours\nhits: 1\n=======\nhits: 2\n>>>>>>> theirs\n---\nText."
    repo.commit_by_hand({"a.md": None, "b.md": "A fact.", "c.md": conflict})
    problems = repo.attempt("check", f"{start}..gitmem/main").err
    assert "if it was renamed, put `id: " in problems
    assert "c.md:3: it holds merge conflict markers" in problems
