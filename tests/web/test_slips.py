"""No stray key or click decides anything, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.web.commits import commits_since, last_act


@pytest.fixture
def names(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    return [
        repo.proposes("remember", text, "--tier", "constitutional", now=f"2026-03-03T10:0{n}Z")
        for n, text in enumerate(("Tag each release.", "Deploy on Fridays.", "Sign commits."))
    ]


def test_keys_that_come_before_the_next_card_go_to_its_form(repo, visitor, names):
    visitor.open()
    visitor.is_at(names[0])
    visitor.types("adthis is a bad rule")
    visitor.is_told("Approved")
    expect(visitor.find(".panel:visible [name=why]")).to_have_value("this is a bad rule")
    assert repo.waiting() == names[1:]
    visitor.press("Enter")
    visitor.is_told("Declined")
    assert last_act(repo)[2] == "this is a bad rule" and repo.waiting() == names[2:]


def test_words_that_miss_their_field_decide_nothing(repo, visitor, names):
    tip = repo.tip
    visitor.open()
    visitor.is_at(names[0])
    for words in ("a bad rule, undo\n", "this is a bad rule a", "aa"):
        visitor.types(words)
        visitor.rests()
    visitor.press("d")
    visitor.find("h1").click()
    visitor.types("a bad rule")
    expect(visitor.find(".panel:visible [name=why]")).to_have_value("a bad rule")
    assert repo.tip == tip


def test_a_double_click_settles_one_card(repo, visitor, names):
    tip = repo.tip
    visitor.open()
    box = visitor.page.get_by_role("button", name="Approve").bounding_box()
    visitor.page.mouse.click(box["x"] + 9, box["y"] + 9)
    visitor.is_told("Approved")
    visitor.page.mouse.down(click_count=2), visitor.page.mouse.up(click_count=2)
    visitor.rests()
    assert len(commits_since(repo, tip)) == 1


def test_a_card_that_is_off_screen_is_first_brought_back(repo, visitor, names):
    visitor.open()
    visitor.is_at(names[0])
    visitor.find("main").evaluate(
        "main => { main.style.paddingBottom = '3000px'; scrollTo(0, 2000) }"
    )
    visitor.press("a")
    visitor.rests()
    expect(visitor.find(".current")).to_be_in_viewport()
    assert repo.waiting() == names


def test_back_returns_to_the_card_that_was_open(repo, visitor, names):
    visitor.open()
    visitor.press("j", "j")
    visitor.is_at(names[2])
    visitor.page.get_by_role("link", name="Why").click()
    visitor.sees("Lately")
    visitor.page.go_back()
    visitor.sees("If you approve")
    visitor.is_at(names[2])


def test_an_outcome_must_be_chosen(repo, visitor):
    repo.remember("The vault is in room 12.")
    tip = repo.tip
    visitor.open("/browse")
    visitor.press("j", "o")
    visitor.types("This broke the deploy\n")
    visitor.rests()
    assert repo.tip == tip
