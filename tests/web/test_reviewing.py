"""Proposals and frictions, settled by keyboard in a real browser."""

from tests.repos import AGENT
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
    visitor.press("j", "d", "Enter")  # with no reason, nothing is sent
    visitor.write("Nobody is on call.")
    visitor.press("Enter")
    visitor.is_told("Declined")
    assert last_act(repo) == ("alice", "decline", "Nobody is on call.")
    assert visitor.items() == [tagging]

    visitor.press("u")
    visitor.is_told("Took back")
    assert last_act(repo)[:2] == ("alice", "undo")
    visitor.is_at(friday)

    visitor.press("k", "e")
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

    def keep_the_new_port():
        visitor.press(side)
        visitor.write("It moved in March.")
        visitor.press("Enter")

    repo.run("edit", new, "The orders API listens on port 9091.")
    tip = repo.tip
    keep_the_new_port()
    visitor.is_told("has changed since you saw it")
    visitor.sees("9091", ".sides")
    assert repo.tip == tip

    keep_the_new_port()
    visitor.is_told(f"Kept {new}")
    visitor.sees("Nothing waits for you")
    assert commits_since(repo, tip) == [repo.tip] and "It moved in March." in last_act(repo)[2]
    assert repo.show(old)["status"] == "superseded"
