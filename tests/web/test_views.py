"""What each view shows, and what it says to bad input."""

import re

import pytest

from gitmem.web import review
from gitmem.web.actions import ACTIONS


@pytest.fixture(autouse=True)
def no_model(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def test_pages_hold_every_memory_once_and_keep_the_filters(repo, site):
    repo.load(
        {"text": f"Shelf {n} holds part p{n}.", "kind": "note", "topic": ("even", "odd")[n % 2]}
        for n in range(60)
    )
    private = repo.remember("I like tabs.", "--private", "--kind", "rule", "--tier", "strategic")
    pages = [site.get(f"/browse?page={number}").items for number in (1, 2, 3)]
    assert list(map(len, pages)) == [25, 25, 11] and len(set().union(*pages)) == 61
    assert site.get("/browse?page=999").items == pages[2]
    odd = site.get("/browse?topic=odd")
    assert "30 memories" in odd.words and "/browse?topic=odd&amp;page=2" in odd.text
    for query in ("kind=rule", "tier=strategic", "store=private", f"q={private[:8]}", "q=tab"):
        assert site.get(f"/browse?{query}").items == [private], query
    assert "No memory fits" in site.get("/browse?status=retired").words


def test_a_long_inbox_shows_its_start_and_counts_the_rest(repo, site, monkeypatch):
    monkeypatch.setattr(review, "_MOST_ROWS", 2)
    last = repo.proposes("remember", "Pin it.", "--tier", "constitutional", now="2026-03-04")
    repo.proposes("remember", "Sign tags.", "--tier", "constitutional", now="2026-03-03T11:00Z")
    oldest = repo.proposes("remember", "Use pnpm.", "--tier", "constitutional")
    reply = site.get("/")
    assert reply.items[0] == oldest and "1 more comes up" in reply.words
    assert last in site.get(f"/?item={last}").items


def test_a_proposal_that_is_out_of_date_can_only_be_declined(repo, site):
    id = repo.remember("Use pnpm.", "--tier", "constitutional")
    repo.proposes("edit", id, "Use yarn.")
    repo.run("edit", id, "Use bun.")
    reply = site.get("/")
    assert "is out of date" in reply.words
    assert re.findall(r'name="verdict" value="(\w+)"', reply.text) == ["decline"]


def test_what_loads_where(repo, site):
    repo.commit({"src/billing/tax.py": ""})
    repo.remember("Use pnpm.", "--kind", "decision")
    repo.remember("Amounts are integer cents.", "--path", "src/billing/**")
    repo.remember("The old admin needs Node 16.", "--path", "admin/**")
    repo.remember("Migrate staging first.", "--when", "deploy")
    inspected, words = repo.json("inspect"), site.get("/loads").words
    assert f"{inspected['core_tokens']} of {inspected['core_budget']:,} tokens" in words
    assert f"src/billing/ {inspected['folders']['src/billing']}" in words
    assert "match no file admin/** 1 memory The old admin" in words
    for trial, text in {
        "path=src/billing/tax.py": "Amounts",
        "when=deploy": "Migrate",
        "prompt=which+Node+does+the+old+admin+need": "The old admin",
    }.items():
        found = rf"1 memory would load \d+ tokens with the frame[a-z, ]+Memory ?Why ?Tokens {text}"
        assert re.search(found, site.get(f"/loads?{trial}").words), trial


def test_the_plots_count_what_happened_each_week_but_not_what_was_undone(repo, site, monkeypatch):
    id = repo.remember("The staging database is at db-old.")
    repo.run("outcome", "good", id)
    repo.run("outcome", "bad", id, "--why", "It was refused.")
    monkeypatch.setenv("GITMEM_NOW", "2026-03-10T10:00Z")
    repo.run("revalidate", id, "--why", "It is up again.")
    repo.run("outcome", "good", id)
    repo.run("undo", repo.tip)
    repo.run("outcome", "bad", id, "--why", "It was refused again.")
    repo.remember("Never commit customer data.", "--tier", "constitutional")
    bars = set(re.findall(r"<title>(\d+ Mar: [^<]+)", site.get("/learning").text))
    assert bars == {
        "2 Mar: 1 good",
        "2 Mar: 1 bad",
        "9 Mar: 1 bad",
        "9 Mar: 1 memory failed again",
        "9 Mar: 1 constitutional",
    }
    assert "<title>Mar 2026: 2 bad" in site.get("/learning?by=month").text


def test_evals_calibration_and_the_journal_are_shown(repo, site):
    id = repo.remember("Tag each release.")
    repo.run("eval", "add", "tag a release", "--serve", id)
    repo.run("eval", "add", "paint the shed", "--serve", id)
    repo.attempt("eval")
    fields = ("--field", "confidence=0.8", "--field", "due=7d", "--field", "uncertain=reviews")
    guess = repo.remember("It ships on time.", "--kind", "prediction", *fields)
    repo.run("resolve", guess, "right", "--why", "It did.")
    repo.run("run", "nightly", now="2026-03-04T10:00Z")
    words = site.get("/learning").words
    for part in ("1 of 2 cases pass", "paint the shed", "0.04 Brier", "Journal 3 Mar 2026"):
        assert part in words


def test_a_bad_address_gets_one_clear_error(repo, site):
    repo.remember("Use pnpm.")
    for path, (status, words) in {
        "/nowhere": (404, "no such page"),
        "/browse?page=x": (400, "number"),
        "/browse?page=0": (400, "1 or more"),
        "/browse?kind=rumour": (400, "rumour"),
        "/browse?store=attic": (400, "attic"),
        "/browse?as_of=someday": (400, "someday"),
        "/browse?q=%00": (400, "not text"),
        "/why?q=0123456789": (404, "0123456789"),
        "/why?q=zebra+crossings": (404, "try other words"),
        "/why?page=0": (400, "1 or more"),
        "/why?store=attic": (400, "attic"),
        "/why?as_of=someday": (400, "someday"),
        "/loads?about=zebra": (404, "try other words"),
        "/loads?agent=robot": (400, "robot"),
        "/loads?path=../elsewhere": (400, "outside this project"),
        "/learning?by=year": (400, "year"),
        "/learning?day=someday": (400, "someday"),
    }.items():
        reply = site.get(path)
        errors = re.findall(r'role="alert">(.+)</p>', reply.text)
        assert (reply.status, len(errors)) == (status, 1) and words in errors[0], (path, errors)


def test_a_bad_form_gets_one_clear_error_and_writes_nothing(repo, site):
    id = repo.remember("Use pnpm.")
    name = repo.proposes("remember", "Tag each release.", "--tier", "constitutional")
    memory = {"id": id, "seen": site.get("/browse").checksum, "why": "Because."}
    proposal = {"id": name, "seen": site.get("/").checksum, "why": "Because."}
    secret, text = "ghp_" + "a1B2c3D4e5F6" * 3, f"text:{id}"
    tip = repo.tip
    assert {site.post(action, {}).status for action in ACTIONS} == {400}
    for action, form, status, words in [
        ("approve", proposal | {"seen": "old"}, 409, "has changed"),
        ("reword", proposal | {text: "Use npm."}, 409, "has no text"),
        ("approve", proposal | {"id": "nothing"}, 404, "nothing named"),
        ("decline", proposal | {"seen": "old"}, 409, "has changed"),
        ("decline", proposal | {"why": " "}, 400, "why"),
        ("pin", memory | {"id": "0123456789"}, 404, "nothing named"),
        ("retire", memory | {"seen": "old"}, 409, "has changed"),
        ("edit", memory | {text: " "}, 400, "needs a text"),
        ("edit", memory | {text: f"Log in with {secret}"}, 409, "GitHub"),
        ("edit", memory | {text: "x" * 4_000_000}, 400, "too large"),
        ("outcome", memory | {"outcome": "splendid"}, 400, "splendid"),
        ("outcome", memory, 400, "no outcome"),
        ("keep-1", memory, 409, "no verdict"),
        ("undo", {"id": "--all"}, 404, "--all"),
    ]:
        reply = site.post("verdict", form | {"verdict": action})
        error = reply.json["error"]
        assert (reply.status, words in error) == (status, True), (action, error)
        assert "\n" not in error and secret not in error
    assert repo.tip == tip and repo.waiting() == [name]
