"""Proposals and frictions, settled by keyboard in a real browser."""

from playwright.sync_api import expect

from tests.repos import AGENT
from tests.talks import Talk
from tests.web.commits import commits_since, last_act


def test_proposals_are_approved_edited_declined_and_undone_by_keyboard(repo, visitor):
    pinned = repo.remember("Amounts are integer cents.", "--tier", "constitutional")
    reworded = repo.proposes(
        "edit", pinned, "Amounts are integer minor units.", "--why", "The yen has no cents."
    )
    tagging, friday = (
        repo.proposes("remember", text, "--tier", "constitutional", now=f"2026-03-03T{time}:00Z")
        for text, time in (("Tag each release.", "10:01"), ("Deploy on Fridays.", "10:02"))
    )
    start = repo.tip
    visitor.open()
    visitor.is_at(reworded)
    assert visitor.find(".current .diff del").all_inner_texts() == ["cents"]
    assert visitor.find(".current .diff ins").all_inner_texts() == ["minor units"]
    visitor.sees("The yen has no cents.", ".current .evidence")

    visitor.press("a")
    visitor.is_told("Approved")
    assert last_act(repo) == ("alice", "approve", f"Proposed by {AGENT}: The yen has no cents.")
    assert "minor units" in repo.file_of(pinned)[1]

    visitor.is_at(tagging)
    visitor.press("j")
    visitor.is_at(friday)
    visitor.press("d", "Enter")  # with no reason, nothing is sent
    visitor.write("Nobody is on call.")
    visitor.press("Enter")
    visitor.is_told("Declined")
    assert last_act(repo) == ("alice", "decline", "Nobody is on call.")
    assert visitor.items() == [tagging]

    visitor.sees("Undo: Decline “remember: Deploy on Fridays.”", "#undo")
    visitor.press("u")
    visitor.is_told("Took back")
    assert last_act(repo)[:2] == ("alice", "undo")
    visitor.is_at(friday)

    visitor.press("k")
    visitor.is_at(tagging)
    visitor.press("e")
    visitor.write(" Sign the tag.")
    visitor.press("Control+Enter")
    visitor.is_told("Approved")
    assert "+Tag each release. Sign the tag." in repo.git("show", "gitmem/main")
    assert visitor.items() == repo.waiting() == [friday]
    assert len(commits_since(repo, start)) == 4


def test_a_friction_is_settled_only_as_it_was_seen(repo, visitor):
    old = repo.remember("The orders API listens on port 8080.")
    new = repo.remember("The orders API listens on port 9090.", actor=AGENT)
    visitor.open("/browse")
    visitor.page.get_by_text("Settle it under Review").click()
    visitor.is_at(repo.frictions()[0]["id"])
    assert sorted(visitor.find(".current mark").all_inner_texts()) == ["8080", "9090"]
    side = str(visitor.find(".sides .id").all_inner_texts().index(new) + 1)

    visitor.press(side)
    visitor.sees("This is superseded, for your team", ".panel:visible .plan")
    visitor.write("It moved in March.")
    repo.run("edit", new, "The orders API listens on port 9091.")
    tip = repo.tip
    visitor.press("Enter")
    visitor.is_told("has changed since you saw it")
    visitor.sees("9091", ".sides")
    assert repo.tip == tip

    visitor.press("Enter")  # the form is open again, with the reason in it
    visitor.is_told(f"Kept {new}")
    visitor.sees("Nothing waits for you")
    assert commits_since(repo, tip) == [repo.tip] and "It moved in March." in last_act(repo)[2]
    assert repo.show(old)["status"] == "superseded"


def test_a_decision_that_a_colleague_adds_is_never_ended_unseen(repo, visitor):
    short = repo.remember("Logs are kept for 14 days.", now="2026-03-01")
    repo.remember("Logs are kept for 90 days.")
    visitor.open()
    visitor.press("2")
    visitor.sees("This is superseded", ".panel:visible .plan")
    arguments = ("We keep logs for two weeks.", "--kind", "decision", "--tier", "constitutional")
    decision = repo.remember(*arguments, actor="human:bob")
    assert short in repo.show(decision)["similar"]
    visitor.write("Audit.")
    visitor.press("Enter")
    visitor.is_told("has changed since you saw it")
    visitor.sees("We keep logs for two weeks", ".panel:visible .note")
    visitor.press("Enter")
    visitor.is_told("Kept")
    assert (repo.show(short)["status"], repo.show(decision)["status"]) == ("superseded", "decided")


def test_a_private_side_says_whom_it_is_kept_for(repo, visitor):
    team = repo.remember("The orders API listens on port 8080.", now="2026-03-01")
    repo.remember("The orders API listens on port 9090.", "--private")
    tip = repo.tip
    visitor.open()
    visitor.press("3")
    visitor.sees("go to your team", ".panel:visible .note")
    visitor.press("Escape", "2")
    visitor.sees("is withheld here, and stays for your team", ".panel:visible")
    visitor.write("Mine is set up so.")
    visitor.press("Enter")
    visitor.is_told("Kept")
    assert repo.tip == tip and team not in repo.recall("orders API port")


def test_the_approve_button_is_gone_while_a_rewording_is_typed(repo, visitor):
    repo.proposes("remember", "Tag each release.", "--tier", "constitutional")
    visitor.open()
    visitor.page.get_by_role("button", name="Reword").click()
    expect(visitor.page.get_by_role("button", name="Approve")).to_have_count(0)


def test_scopes_are_shown_and_a_word_that_is_no_place_is_refused(repo, visitor):
    old = repo.remember("The orders API listens on port 8080.", "--path", "*.py", now="2026-03-01")
    repo.remember("The orders API listens on port 9090.")
    visitor.open()
    visitor.press("s")
    visitor.sees("*.py", ".panel:visible")
    visitor.types("staging")
    visitor.sees("is no file or folder", ".panel:visible .plan")
    visitor.find(".panel:visible input[name^=scope]").first.fill("deploy")
    visitor.find(".panel:visible [name=why]").fill("Both.")
    visitor.press("Enter")
    visitor.is_told("Scoped")
    assert (repo.show(old)["paths"], repo.show(old)["when"]) == (["*.py"], ["deploy"])


def test_revalidate_says_that_it_runs_a_command(repo, visitor):
    id = repo.remember("The app greets.", "--field", "check=grep -q hello app.py")
    repo.run("revalidate", id, "--approve", "grep -q hello app.py")
    repo.run("outcome", "bad", id, "--why", "It was silent.", actor=AGENT)
    visitor.open()
    visitor.press("v")
    visitor.sees("runs the command `grep -q hello app.py`", ".panel:visible .plan")
    visitor.write("I saw it.")
    visitor.press("Enter")
    visitor.is_told("Revalidated")


def test_a_card_that_was_settled_elsewhere_goes(repo, visitor):
    name = repo.proposes("remember", "Tag each release.", "--tier", "constitutional")
    visitor.open()
    repo.run("review", "decline", name, "--why", "No.")
    visitor.page.get_by_role("button", name="Approve").click()
    visitor.is_told("is waiting")
    visitor.sees("Nothing")
    assert visitor.items() == []


def test_a_stale_edit_is_shown_anew_and_can_then_be_saved(repo, visitor):
    id = repo.remember("The vault is in room 12.")
    visitor.open("/browse")
    visitor.press("j", "e")
    visitor.write(" Knock first.")
    visitor.sees("Knock first", ".panel:visible .plan")
    repo.run("edit", id, "The vault is in room 14.", actor="human:bob")
    visitor.press("Control+Enter")
    visitor.is_told("has changed since you saw it")
    visitor.sees("14", ".panel:visible del")
    visitor.press("Control+Enter")
    visitor.is_told("Edited")
    assert repo.show(id)["text"] == "The vault is in room 12. Knock first."


def test_a_new_rule_is_dropped_in_one_step_and_brought_back(repo, visitor):
    Talk(repo).prompt("always use pnpm here")
    said = ("--kind", "rule", "--quote", "always use pnpm")
    id = repo.remember("Use pnpm.", *said, actor=AGENT, session="s1")
    visitor.open()
    visitor.sees('The private words "Use pnpm." go to your team', ".outlook")
    visitor.press("x")
    visitor.is_told("Retired")
    visitor.find("#undo").click()
    visitor.is_told("Took back")
    visitor.is_at(id)


def test_a_mistaken_bad_outcome_is_taken_back(repo, visitor):
    id = repo.remember("The vault is in room 12.")
    before = repo.show(id)
    visitor.open("/browse")
    visitor.press("j", "o")
    visitor.find(".panel:visible [value=bad]").check()
    visitor.find(".panel:visible [name=why]").fill("Wrong card.")
    visitor.press("Enter")
    visitor.is_told("withheld")
    visitor.find("#undo").click()
    visitor.is_told("Took back")
    assert repo.show(id) == before
