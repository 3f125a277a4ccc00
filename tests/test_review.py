"""What an agent may not do alone, and how a person settles it."""

import json
import os
import sys

import pytest

from tests.repos import AGENT

RULE = "Never force-push to main."
LOOSER = "Force-push to main only with a lease."
MERGES = ["merge --no-ff --no-edit", "merge --no-edit", "merge --squash", "rebase"]


@pytest.fixture
def rule(repo):
    return repo.remember(RULE, "--tier", "constitutional")


@pytest.fixture
def proposal(repo, rule):
    return repo.proposes("edit", rule, "--text", LOOSER, "--why", "Leases are safe.")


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
        "remember Other --supersedes {rule}",
        "remember Other --tier constitutional",
        "remember Other --field pinned=true",
        "undo {commit}",
        "policy review.everything true",
    ],
)
def test_it_becomes_a_branch_that_takes_effect_on_approval(repo, rule, command):
    decision = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    arguments = command.format(rule=rule, decision=decision, commit=repo.tip).split()

    def state():
        return repo.run("export"), repo.json("policy")

    before = state()
    name = repo.proposes(*arguments)
    assert repo.proposes(*arguments, now="2026-03-04") == name and repo.waiting() == [name]
    assert (
        repo.git("branch", "--list", "--format=%(refname:short)", "gitmem/review/*")
        == f"gitmem/review/{name}"
    )
    assert state() == before
    repo.run("review", "approve", name)
    assert state() != before and repo.waiting() == []
    assert repo.git("branch", "--list", "gitmem/review/*") == "" and repo.json("check")["ok"]


def test_reopening_a_decision_first_does_not_let_an_agent_retire_it(repo):
    id = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    repo.run("reopen", id, "--why", "Doubts.", actor=AGENT)
    repo.proposes("retire", id, "--why", "No.")


def test_an_agents_idea_becomes_a_persons_decision_when_they_decide_it(repo):
    id = repo.remember("Keep sessions in Postgres.", actor=AGENT)
    repo.run("decide", id, "--why", "Agreed.")
    assert (repo.show(id)["decided_by"], repo.show(id)["tier"]) == ("human:alice", "strategic")
    repo.proposes("retire", id, "--why", "No.")


def test_an_agent_may_replace_its_own_decision_and_report_on_a_rule(repo, rule):
    old = repo.remember("Use tabs.", "--kind", "decision", actor=AGENT)
    repo.remember("Use spaces.", "--supersedes", old, actor=AGENT)
    repo.run("outcome", "good", rule, actor=AGENT)
    assert (repo.show(old)["status"], repo.show(rule)["good"], repo.waiting()) == (
        "superseded",
        1,
        [],
    )


def test_show_gives_the_description_and_a_readable_diff(repo, rule, proposal):
    shown = repo.run("review", "show", proposal[:6])
    assert f"-{RULE}\n+{LOOSER}" in shown and "Leases are safe." in shown and AGENT in shown
    assert repo.json("review", "list")["proposals"][0]["ids"] == [rule]


@pytest.mark.parametrize("command", ["list", "show {}", "approve {}", "decline {} --why No"])
def test_review_is_for_people_only(repo, proposal, command):
    assert "only a person" in repo.refuses("review", *command.format(proposal).split(), actor=AGENT)


def test_an_approval_keeps_later_counts_tells_the_story_and_can_be_undone(repo, rule, proposal):
    repo.run("outcome", "good", rule)
    approval = repo.json("review", "approve", proposal, "--why", "Agreed.")["commit"]
    assert (repo.show(rule)["text"], repo.show(rule)["good"]) == (LOOSER, 1)
    event = repo.json("why", rule)["events"][-1]
    assert (event["op"], event["actor"]) == ("approve", "human:alice")
    assert event["reason"] == f"Agreed.\n\nProposed by {AGENT}: Leases are safe."
    assert "only a person" in repo.refuses("undo", approval, actor=AGENT)
    repo.run("undo", approval)
    assert (repo.show(rule)["text"], repo.waiting()) == (RULE, [proposal])


def test_a_new_memory_can_be_approved_again_after_an_undo(repo):
    name = repo.proposes("remember", RULE, "--tier", "constitutional")
    repo.run("undo", repo.json("review", "approve", name)["commit"])
    assert repo.recall("force-push") == []
    repo.run("review", "approve", name)
    assert len(repo.recall("force-push")) == 1


def test_a_declined_proposal_is_not_made_again_until_that_is_undone(repo, rule, proposal):
    decline = repo.json("review", "decline", proposal, "--why", "Too risky.")["commit"]
    for text in (LOOSER, LOOSER.lower().rstrip(".")):
        assert "Too risky." in repo.refuses("edit", rule, "--text", text, actor=AGENT)
    assert repo.json("why", rule)["events"][-1]["reason"] == "Too risky."
    assert repo.waiting() == []
    repo.run("undo", decline)
    assert repo.waiting() == [proposal]


def test_a_proposal_that_is_out_of_date_overwrites_nothing(repo, rule, proposal):
    repo.run("edit", rule, "--text", "Never force-push at all.")
    assert "out of date" in repo.refuses("review", "approve", proposal)


def test_a_private_memory_is_reviewed_inside_the_private_store(repo):
    repo.proposes(
        "remember", "Never mention Project Heron.", "--tier", "constitutional", "--private"
    )
    [waiting] = repo.json("review", "list")["proposals"]
    assert waiting["store"] == "private" and repo.git("branch", "--list", "gitmem/review/*") == ""
    repo.run("review", "approve", waiting["name"])
    assert repo.show(waiting["ids"][0])["store"] == "private"
    assert "Heron" not in repo.git("cat-file", "--batch-all-objects", "--batch")


def test_the_policy_can_ask_to_review_every_write_but_a_quarantine_never_waits(repo):
    id = repo.remember("The API listens on port 8080.")
    repo.run("policy", "review.everything", "true")
    repo.proposes("remember", "Use pnpm.")
    repo.run("outcome", "good", id, actor=AGENT)
    report = ("bad", id, "--why", "Refused.", "--instead", "The API listens on port 9090.")
    done = repo.json("outcome", *report, actor=AGENT)
    assert repo.recall("API port") == [] and done["quarantined"] == [id]
    repo.run("review", "approve", done["proposal"])
    assert repo.recall("API port") == [done["correction"]]


def test_an_unreviewed_inference_ranks_below_a_reviewed_one(repo):
    repo.run("policy", "review.topics", "checked")
    name = repo.proposes("remember", "The web team deploys with Argo.", "--topic", "checked")
    repo.run("review", "approve", name)
    later = repo.remember(
        "The web team deploys with Argo.", "--distinct", actor=AGENT, now="2026-04-01"
    )
    assert repo.recall("who deploys with Argo")[1:] == [later]


def test_an_agents_import_lands_what_it_may_and_proposes_the_rest(repo):
    done = repo.load([{"text": "Use pnpm."}, {"text": RULE, "tier": "constitutional"}], actor=AGENT)
    assert (done["created"], done["problems"], done["proposals"]) == (1, [], repo.waiting())
    repo.run("review", "approve", done["proposals"][0])
    assert len(repo.json("list")["results"]) == 2


def test_a_branch_made_by_hand_can_be_approved(repo, rule):
    path, file = repo.file_of(rule)
    with repo.memory_checkout() as checkout:
        checkout.git("switch", "--quiet", "--create", "gitmem/review/mine")
        checkout.commit({path: file.replace(RULE, LOOSER)}, "Loosen the rule")
    repo.run("review", "approve", "mine")
    assert (repo.show(rule)["text"], repo.waiting()) == (LOOSER, [])


class TestOnAForge:
    @pytest.mark.parametrize("how", MERGES)
    @pytest.mark.parametrize("counted", [False, True])
    def test_any_merge_is_picked_up_with_why_intact(self, repo, team, rule, proposal, how, counted):
        branch = repo.json("review", "push")["pull_requests"][0]["branch"]
        bob = team.clone("bob")
        assert bob.waiting() == [proposal]
        if counted:
            bob.run("outcome", "good", rule)
            bob.run("sync")
        team.land(branch, how, "Merge the pull request")
        for clone in (repo, bob):
            assert clone.json("sync")["refused"] == [] and clone.waiting() == []
            assert (clone.show(rule)["text"], clone.show(rule)["hits"]) == (LOOSER, counted)
            [told] = [
                e for e in clone.json("why", rule)["events"] if "Leases are safe." in e["reason"]
            ]
            assert AGENT in told["actor"] + told["reason"] and told["changes"][0]["after"] == LOOSER
            [approval] = [e for e in clone.json("why", rule)["events"] if e["op"] == "approve"]
            is_recorded = counted or how in ("merge --no-ff --no-edit", "merge --squash")
            assert approval["actor"].startswith("human:forge" if is_recorded else "human:unknown")
        assert team.clone("carol").show(rule)["text"] == LOOSER

    @pytest.mark.parametrize(("program", "flag"), [("gh", "--base"), ("glab", "--target-branch")])
    def test_push_opens_a_pull_request(self, repo, team, proposal, program, flag):
        script = "import json, sys; json.dump(sys.argv[1:], open('asked.json', 'w')); print('https://forge.example/1')"
        for name in ("gh", "glab"):
            body = script if name == program else "exit(1)"
            repo.write(f"../bin/{name}", f"#!{sys.executable}\n{body}\n").chmod(0o755)
        path = f"{repo.path.parent / 'bin'}{os.pathsep}{os.environ['PATH']}"
        assert "https://forge.example/1" in repo.run("review", "push", proposal, PATH=path)
        asked = json.loads((repo.path / "asked.json").read_text())
        assert (
            asked[asked.index(flag) + 1] == "gitmem/main" and f"gitmem/review/{proposal}" in asked
        )
        assert any("Leases are safe." in argument for argument in asked)

    def test_an_agent_cannot_be_the_first_to_push(self, repo, team, proposal):
        assert "only a person" in repo.refuses("review", "push", actor=AGENT)
