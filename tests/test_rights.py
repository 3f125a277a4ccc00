import pytest

from tests.repos import AGENT


@pytest.mark.parametrize(
    "command",
    [
        "retire {decision} --why No",
        "edit {decision} --text Other",
        "edit {decision} --expires 2020-01-01",
        "remember Other --supersedes {decision}",
        "pin {decision} --why Yes",
        "reopen {rule} --why No",
        "edit {rule} --tier operational",
        "remember Other --tier constitutional",
        "remember Other --field pinned=true",
        "undo {commit}",
        "policy recall.model none",
    ],
)
def test_an_agent_cannot_do_alone_what_needs_a_person(repo, command):
    ids = {
        "decision": repo.remember("Keep sessions in Postgres.", "--kind", "decision"),
        "rule": repo.remember("Never force-push.", "--tier", "constitutional"),
        "commit": repo.tip,
    }
    assert "an agent may not" in repo.refuses(*command.format(**ids).split(), actor=AGENT)


def test_reopening_a_decision_first_does_not_let_an_agent_retire_it(repo):
    id = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    repo.run("reopen", id, "--why", "Doubts.", actor=AGENT)
    assert "person's decision" in repo.refuses("retire", id, "--why", "No.", actor=AGENT)


def test_an_agents_proposal_becomes_a_persons_decision_when_they_decide_it(repo):
    id = repo.remember("Keep sessions in Postgres.", actor=AGENT)
    repo.run("decide", id, "--why", "Agreed.")
    assert (repo.show(id)["decided_by"], repo.show(id)["tier"]) == ("human:alice", "strategic")
    assert "person's decision" in repo.refuses("retire", id, "--why", "No.", actor=AGENT)


def test_an_agent_may_replace_its_own_decision(repo):
    old = repo.remember("Use tabs.", "--kind", "decision", actor=AGENT)
    repo.remember("Use spaces.", "--supersedes", old, actor=AGENT)
    assert repo.show(old)["status"] == "superseded"
