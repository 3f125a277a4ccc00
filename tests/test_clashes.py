"""Changes that are each lawful, and clash when two clones meet."""

import pytest

from tests.repos import AGENT, FACT


def meet(first, second):
    """What the clone that merges is told."""
    first.run("sync")
    said = second.run("sync")
    assert first.json("sync")["refused"] == [] and first.tip == second.tip
    return said


@pytest.mark.parametrize(
    ("persons", "agents", "order"),
    [
        ("pin {} --why Vital", "retire {} --why Old", 1),
        ("pin {} --why Vital", "edit {} --text Other", -1),
        ("decide {} --why Sure", "remember Other --supersedes {}", -1),
        ("decide {} --why Sure", "outcome bad {} --why Refused", 1),
    ],
)
def test_what_a_person_protects_outlasts_an_agents_change(repo, bob, fact, persons, agents, order):
    repo.run(*persons.format(fact).split())
    bob.run("outcome", "good", fact)
    bob.run(*agents.format(fact).split(), actor=AGENT)
    assert "see the friction" in meet(*[repo, bob][::order])
    served = repo.json("recall", "API port")["results"][0]
    assert (served["id"], served["text"], served["good"]) == (fact, FACT, 1)
    [friction] = repo.frictions()
    assert fact in friction["about"]


def test_what_no_rule_settles_is_told(repo, bob, fact):
    rule = repo.remember("Never force-push.")
    meet(repo, bob)
    repo.run("pin", fact, "--why", "Vital.")
    bob.run("retire", fact, "--why", "Old.")
    repo.run("edit", rule, "--tier", "constitutional")
    bob.run("edit", rule, "--expires", "2030-01-01")
    for clone, word, months in ((repo, "one ", 6), (bob, "two ", 9)):
        clone.remember(word * 1500, "--tier", "constitutional")
        clone.run("policy", "tiers.refresh_months", months)
    said = " ".join(meet(repo, bob).split())
    assert "another made it retired" in said and "overflows the core" in said
    assert "expiry on 2030-01-01 gave way" in said and "expires" not in bob.show(rule)
    assert "tiers.refresh_months in the policy; 9 gave way" in said


@pytest.mark.parametrize("order", [1, -1])
def test_a_failure_stays_with_the_text_that_failed(repo, bob, fact, order):
    repo.run("edit", fact, "--text", "The API listens on port 1111.")
    repo.run("outcome", "bad", fact, "--why", "Refused.")
    bob.run("edit", fact, "--text", "The API listens on port 2222.")
    meet(*[repo, bob][::order])
    facts = repo.json("list", "--kind", "fact")["results"]
    assert {entry["text"][-5:-1]: (entry["status"], entry["trust"]) for entry in facts} == {
        "1111": ("quarantined", 0.5),
        "2222": ("active", 0.7),
    }


def test_an_outcome_that_two_clones_undo_comes_off_once(repo, bob, fact):
    repo.run("outcome", "good", fact)
    commit = repo.json("outcome", "good", fact)["commit"]
    meet(repo, bob)
    for clone in (repo, bob):
        clone.run("undo", commit)
    meet(repo, bob)
    assert [repo.show(fact)[key] for key in ("good", "hits", "trust")] == [1, 1, 0.76]
