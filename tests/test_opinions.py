"""A decision stays ahead of later opinions, and a fact beside it still answers its own question."""

import pytest

from tests.repos import AGENT

DOCS = "Documentation lives beside the code in Markdown, because the wiki went stale."
OPINION = "Confluence is friendlier for guides."
QUESTION = "Should I put this guide in Confluence?"


def decide(repo, text):
    return repo.remember(text, "--kind", "decision")


def remark(repo, text, *options):
    return repo.remember(text, "--distinct", *options, actor=AGENT)


def test_an_opinion_that_echoes_the_question_comes_after_the_decision(repo):
    decided, said = decide(repo, DOCS), remark(repo, OPINION)
    assert repo.recall(QUESTION) == [decided, said]
    assert repo.json("why", QUESTION)["id"] == decided


def test_an_opinion_brings_along_a_decision_that_the_question_alone_misses(repo):
    decided = decide(repo, "Card payments go through Stripe, so that we never hold card numbers.")
    question = "Is Adyen's fee lower?"
    assert repo.recall(question) == []
    said = remark(repo, "Adyen's lower fee would be nicer for card payments.")
    assert repo.recall(question) == [decided, said]
    repo.run("retire", decided, "--why", "We are choosing again.")
    assert repo.recall(question) == [said]


def test_an_opinion_brings_no_decision_on_another_subject(repo):
    decide(repo, "Never deploy on Fridays.")
    said = remark(repo, OPINION)
    assert repo.recall(QUESTION) == [said]


def test_a_plain_fact_close_to_a_decision_answers_its_own_question(repo):
    decided = decide(repo, DOCS)
    fact = remark(repo, "The documentation site is rebuilt on every merge.")
    assert repo.recall("When is the documentation site rebuilt?") == [fact, decided]


@pytest.mark.parametrize("act", ["reopen", "good outcome", "replacement"])
def test_an_explicit_act_lets_the_newer_memory_lead(repo, act):
    decided = decide(repo, DOCS)
    if act == "replacement":
        old = remark(repo, "Guides are on paper.")
        said = repo.remember(OPINION, "--supersedes", old, actor=AGENT)
    else:
        said = remark(repo, OPINION)
    if act == "reopen":
        repo.run("reopen", decided, "--why", "Nobody reads them.")
    elif act == "good outcome":
        repo.run("outcome", "good", said)
    assert repo.recall(QUESTION)[:2] == [said, decided]


def test_a_remark_that_another_decision_replaced_does_not_draw_that_one_ahead(repo):
    decided = decide(repo, "Python tests are written with pytest, for its fixtures.")
    old = remark(repo, "Friday deploys are fine with good tests.")
    repo.remember("We do not deploy on Fridays.", "--kind", "decision", "--supersedes", old)
    remark(repo, "Another test framework might run faster.")
    assert repo.recall("Which test framework should I use?")[0] == decided
