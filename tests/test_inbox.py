"""The one list of what waits, verdicts that do what they showed, and undoing a whole act."""

import pytest

from gitmem import Answers, Memory, Refused
from tests.repos import AGENT
from tests.talks import Talk

OLD, NEW = "The orders API listens on port 8080.", "The orders API listens on port 9090."
WHY = ("--why", "So it is.")


def items(repo, **options):
    return [(one["kind"], one["id"]) for one in repo.json("review", "list", **options)["items"]]


def settle(repo, id, verdict, *arguments, **options):
    return repo.json("review", "settle", id, verdict, *arguments, **options)


def state(repo):
    return sorted(repo.json("list")["results"], key=lambda one: one["id"])


def told(repo, text="Use pnpm.", *more):
    Talk(repo).prompt(f"From now on: {text}")
    return repo.remember(text, "--kind", "rule", "--quote", text, *more, actor=AGENT, session="s1")


def conflict(repo, old=(), new=()):
    ids = repo.remember(OLD, *old, now="2026-03-01"), repo.remember(NEW, *new)
    return repo.frictions()[0]["id"], *ids


def test_every_door_has_the_same_list_with_the_most_important_first(repo):
    repo.load([{"text": "Logs rotate weekly.", "candidate": True, "status": "open"}], "--private")
    rule = told(repo)
    failed = repo.remember("The vault is in room 12.")
    repo.run("outcome", "bad", failed, *WHY, actor=AGENT)
    friction, *_ = conflict(repo)
    name = repo.proposes("remember", "Tag each release.", "--tier", "constitutional")
    expected = [("proposal", name), ("friction", friction), ("quarantine", failed), ("rule", rule)]
    assert items(repo)[:4] == expected and items(repo)[4][0] == "candidate"
    status = repo.json("status")
    for listed in (status["inbox"], status["open_loops"]):
        assert [(one["kind"], one["id"]) for one in listed] == items(repo)
    assert "5 to review" in repo.run("statusline") and "1 candidate" in repo.run("status")


def test_a_conflict_is_one_item_and_its_suggestion_cannot_overturn_it(repo):
    friction, old, new = conflict(repo)
    [name] = repo.json("run", "weekly")["proposals"]
    assert items(repo) == [("friction", friction)]
    commit = settle(repo, friction, "dismiss", *WHY)["commit"]
    assert items(repo) == repo.waiting() == []
    assert "settled in another way" in repo.refuses("review", "approve", name)
    assert {repo.show(id)["status"] for id in (old, new)} == {"active"}
    repo.run("undo", commit)
    assert items(repo) == [("friction", friction)] and repo.waiting() == [name]


def test_a_report_and_its_correction_are_one_item(repo):
    id = repo.remember(OLD, "--kind", "decision")
    done = repo.json("outcome", "bad", id, *WHY, "--instead", NEW, actor=AGENT)
    assert items(repo) == [("proposal", done["proposal"])]
    repo.run("review", "decline", done["proposal"], *WHY)
    assert items(repo) == [("friction", done["frictions"][0])]
    settle(repo, done["frictions"][0], "revalidate", *WHY)
    assert items(repo) == [] and "failure" not in repo.show(id)


def test_a_proposal_whose_memory_has_gone_leaves_the_list(repo):
    id = repo.remember(OLD, "--tier", "constitutional")
    repo.proposes("edit", id, NEW)
    repo.run("retire", id, *WHY)
    assert items(repo) == []


@pytest.mark.parametrize(
    ("verdict", "then"),
    [
        (["keep"], ("private", "active", "Use pnpm.")),
        (["reword", "--text", "Use pnpm 9."], ("private", "active", "Use pnpm 9.")),
        (["drop"], ("private", "retired", "Use pnpm.")),
        (["share"], ("project", "active", "Use pnpm.")),
    ],
)
def test_a_new_rule_is_settled_in_one_step_and_that_can_be_undone(repo, verdict, then):
    id = told(repo)
    commit = settle(repo, id, *verdict)["commit"]
    shown = repo.show(id)
    assert (shown["store"], shown["status"], shown["text"]) == then and items(repo) == []
    repo.run("undo", commit)
    assert items(repo) == [("rule", id)] and repo.show(id)["text"] == "Use pnpm."


def test_a_new_rule_that_nobody_looks_at_stays_but_stops_waiting(repo):
    id = told(repo)
    assert items(repo, now="2026-04-01") == [] and repo.show(id)["status"] == "active"


def test_a_plan_writes_nothing_and_a_changed_one_is_refused(repo):
    friction, old, _ = conflict(repo)
    refs = repo.git("for-each-ref")
    with Memory(repo.path) as memory:
        plans = {
            choice.verdict: memory.plan_verdict(friction, choice.verdict)
            for choice in memory.matter(friction).choices
        }
        assert repo.git("for-each-ref") == refs
        twin = repo.remember("Port 8080 is where the orders API listens.", actor=AGENT)
        with pytest.raises(Refused, match="has changed since"):
            memory.give_verdict(
                friction, "keep-2", Answers("Moved."), seen=plans["keep-2"].checksum
            )
        again = memory.plan_verdict(friction, "keep-2")
        assert {old, twin} <= {change.id for change in again.changes} and twin in again.warnings[0]
        memory.give_verdict(friction, "keep-2", Answers("Moved."), seen=again.checksum)
    assert all(repo.show(c.id)["status"] == c.after.status for c in again.changes)


def test_keeping_a_private_side_leaves_the_teams_memory_alone(repo):
    friction, old, new = conflict(repo, new=["--private"])
    tip = repo.tip
    done = repo.json("resolve", friction, "kept", "--keep", new, *WHY)
    assert repo.tip == tip and "stays for your team" in done["warnings"][0]
    assert repo.recall("orders API port") == [new] and items(repo) == []
    repo.run("retire", new, *WHY)
    assert repo.recall("orders API port") == [old]


def test_sharing_a_private_side_replaces_the_teams_and_is_undone_whole(repo):
    friction, old, _ = conflict(repo, new=["--private"])
    before = state(repo)
    plan = settle(repo, friction, "share-2", "--dry-run")
    assert plan["shares_private_words"] and state(repo) == before
    commit = settle(repo, friction, "share-2", *WHY, "--seen", plan["checksum"])["commit"]
    [served] = repo.json("recall", "orders API port")["results"]
    assert (served["store"], served["text"], served["supersedes"]) == ("project", NEW, [old])
    assert "stays in the history" in repo.json("undo", commit)["warnings"][0]
    assert [one for one in state(repo) if one["id"] != served["id"]] == before
    assert items(repo) == [("friction", friction)]


def test_an_act_across_stores_is_undone_whole_from_either_commit(repo):
    friction, old, new = conflict(repo, new=["--private"])
    before = state(repo)
    settle(repo, friction, "keep-1", *WHY)
    [second] = [e for e in repo.json("why", new)["events"] if e["op"] == "friction"][-1:]
    undone = repo.json("undo", second["commit"])
    assert state(repo) == before
    repo.run("undo", undone["commit"])
    assert repo.recall("orders API port") == [old] and items(repo) == []


def test_what_is_kept_over_a_pinned_memory_takes_its_place_in_the_core(repo):
    friction, _, new = conflict(repo, old=["--field", "pinned=true"])
    assert "its successor takes" in settle(repo, friction, "keep-2", "--dry-run")["warnings"][0]
    settle(repo, friction, "keep-2", *WHY)
    assert repo.json("context")["ids"] == [new]


def test_a_rewording_on_approval_leaves_nothing_of_the_rejected_words(repo):
    repo.remember(OLD)
    name = repo.proposes("remember", NEW, "--tier", "constitutional")
    settle(repo, name, "reword", "--text", "Tag each release.")
    assert repo.git("log", "-1", "--format=%s", "gitmem/main") == "approve: Tag each release."
    assert repo.frictions() == [] and "9090" not in str(state(repo))


def test_a_skills_description_follows_its_text(repo):
    fields = ("--field", "name=ship", "--field", "description=Ship on Fridays")
    id = repo.remember("ship: Ship on Fridays\n\nRun make.", "--kind", "skill", *fields)
    repo.run("edit", id, "ship: Ship on Mondays\n\nRun make.")
    assert repo.show(id)["description"] == "Ship on Mondays"


def test_a_memory_that_is_due_to_be_confirmed_can_be_retired(repo):
    id, later = repo.remember(OLD, "--kind", "decision"), "2026-07-01"
    [name] = repo.json("run", "weekly", now=later)["proposals"]
    settle(repo, name, "retire", *WHY, now=later)
    assert repo.show(id)["status"] == "retired" and items(repo, now=later) == []


@pytest.mark.parametrize("correction", [(), ("--instead", NEW)])
def test_a_person_takes_back_a_bad_outcome_with_its_trust_and_its_case(repo, correction):
    id = repo.remember(OLD)
    before = repo.show(id)
    commit = repo.json("outcome", "bad", id, *WHY, *correction)["commit"]
    repo.attempt("undo", commit, actor=AGENT)
    assert id not in repo.recall("orders API port")
    repo.run("undo", commit)
    assert repo.show(id) == before and repo.recall("orders API port") == [id]
    assert repo.json("eval")["results"] == [] and repo.json("check")["ok"]


def test_a_later_failure_is_not_taken_back_with_an_earlier_one(repo):
    id = repo.remember(OLD)
    commit = repo.json("outcome", "bad", id, *WHY)["commit"]
    repo.run("outcome", "bad", id, "--why", "It failed for me too.", actor="human:bob")
    repo.refuses("undo", commit)


def test_undoing_an_approval_keeps_a_colleagues_later_edit(repo):
    name = repo.proposes("remember", "Tag each release.", "--tier", "constitutional")
    commit = repo.json("review", "approve", name)["commit"]
    [id] = repo.json("context")["ids"]
    edit = repo.json("edit", id, "Tag and sign each release.", actor="human:bob")["commit"]
    assert "bob has changed" in repo.refuses("undo", commit)
    repo.run("undo", edit), repo.run("undo", commit)
    assert items(repo) == [("proposal", name)]


def test_an_agent_gives_no_verdict(repo):
    id = told(repo)
    assert "only a person" in repo.refuses("review", "settle", id, "keep", actor=AGENT)


def test_opposite_verdicts_in_two_clones_end_neither_side(repo, team):
    friction, old, new = conflict(repo, old=["--field", "pinned=true"])
    repo.run("sync")
    bob = team.clone("bob")
    settle(repo, friction, "keep-1", *WHY), settle(bob, friction, "keep-2", *WHY)
    for clone in (bob, repo, bob):
        clone.run("sync")
    for clone in (repo, bob):
        [item] = clone.json("review", "list")["items"]
        assert item["ids"] == [old, new] and clone.json("check")["ok"]
        assert old in clone.json("context")["ids"] and "pinned" not in clone.show(new)


def test_a_plan_shows_the_scopes_and_its_checksum_covers_them(repo):
    friction, old, _ = conflict(repo)
    plan = settle(repo, friction, "scope", "--scope", f"{old}=*.py", "--dry-run")
    assert "paths becomes *.py" in plan["changes"][0]["how"] and plan["warnings"] == []
    other = ("review", "settle", friction, "scope", "--scope", f"{old}=scr/**", *WHY)
    assert "no file matches scr/**" in repo.run(*other, "--dry-run")
    assert "has changed" in repo.refuses(*other, "--seen", plan["checksum"], "--json")


def test_words_that_a_verdict_would_ignore_are_refused(repo):
    name = repo.proposes("remember", "Tag each release.", "--tier", "constitutional")
    assert "use reword" in repo.refuses("review", "settle", name, "approve", "--text", "Sign it.")


def test_a_guard_goes_with_a_reversed_rule_and_is_otherwise_said_to_stay(repo):
    id = told(repo, "Never run the tests through nox.", "--field", "guard_command=nox")
    plan = settle(repo, id, "reword", "--text", "Do not run the tests through nox.", "--dry-run")
    assert "its guard stays" in plan["warnings"][0]
    settle(repo, id, "reword", "--text", "Always run the tests through nox.")
    assert repo.json("guards")["results"] == []


def test_a_kept_candidate_is_no_decision_and_a_shared_one_meets_its_rival(repo):
    team = repo.remember(OLD)
    texts = ("Logs rotate weekly.", NEW)
    repo.load([{"text": text, "candidate": True, "status": "open"} for text in texts], "--private")
    ids = {one["text"]: one["id"] for one in state(repo)}
    settle(repo, ids[texts[0]], "keep")
    assert repo.show(ids[texts[0]])["status"] == "active"
    commit = repo.json("publish", ids[NEW])["commit"]
    assert [set(one["about"]) for one in repo.frictions()] == [{team, ids[NEW]}]
    repo.run("undo", commit)
    assert "9090" not in repo.git("log", "-p", "gitmem/main")


def test_an_item_gives_its_evidence(repo):
    told(repo, "Answer briefly.", "--user")
    id = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    repo.run("reopen", id, "--why", "Redis is quicker.", actor=AGENT)
    listed = repo.run("review", "list")
    assert 'your words "Answer briefly."' in listed and "Redis is quicker." in listed
