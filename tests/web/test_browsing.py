"""Searching, changing a memory in place, and reading its history, in a real browser."""

from playwright.sync_api import expect

from tests.repos import AGENT
from tests.web.commits import commits_since, last_act


def test_search_follows_the_typing_and_shows_what_the_gate_withheld(repo, visitor):
    old = repo.remember("Keep sessions in Redis.")
    new = repo.remember("Keep sessions in Postgres.", "--supersedes", old, "--why", "Failover.")
    repo.remember("Thumbnails are cached for a week.")
    tip = repo.tip
    visitor.open("/browse")
    visitor.press("/")
    visitor.page.keyboard.type("keep sessions")
    expect(visitor.page).to_have_url(f"{visitor.site.origin}/browse?q=keep+sessions")
    assert (visitor.items("#served"), visitor.items("#withheld")) == ([new], [old])
    visitor.sees("keywords", "#served .score summary")
    visitor.sees(f"superseded by {new}", "#withheld")

    visitor.press("Enter")
    visitor.is_at(new)
    visitor.find("[name=status]").select_option("superseded")
    visitor.sees("The filters hide 1 memory that an agent would get", "#served")
    # The address has no token by now, and the page still opens.
    visitor.page.reload()
    visitor.sees("Redis", "#withheld")
    assert repo.tip == tip and repo.show(new)["hits"] == 0


def test_keys_turn_the_pages(repo, visitor, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    repo.load({"text": f"Shelf {n} is full.", "kind": "note"} for n in range(26))
    visitor.open("/browse")
    visitor.press("]")
    visitor.sees("Page 2 of 2")
    assert len(visitor.items()) == 1
    visitor.press("[")
    visitor.sees("Page 1 of 2")


def test_a_memory_is_pinned_edited_reported_on_and_retired_in_place(repo, visitor):
    id = repo.remember("The staging database is at db-old.")
    start = repo.tip
    visitor.open("/browse")
    visitor.press("j")

    def act(keys, text, told, submit="Enter"):
        visitor.press(*keys)
        visitor.write(text)
        visitor.press(submit)
        visitor.is_told(told)
        return last_act(repo)[1:]

    assert act("p", "Everyone needs it.", "Pinned") == ("pin", "Everyone needs it.")
    visitor.sees("pinned", ".current .meta")
    assert act("e", " Use port 5433.", "Edited", "Control+Enter")[0] == "edit"
    assert "db-old. Use port 5433." in repo.file_of(id)[1]
    assert act("p", "Not any more.", "Unpinned") == ("unpin", "Not any more.")
    assert act(["o", "Shift+Tab", "ArrowRight", "Tab"], "It connected.", "as good") == (
        "outcome",
        "It connected.",
    )

    visitor.press("o", "Shift+Tab", "Space", "Tab")
    visitor.write("It was refused.")
    assert act(["Tab"], "The staging database is at db-new.", "as bad")[1] == "It was refused."
    assert repo.show(id)["bad"] == 1
    (instead,) = set(visitor.items()) - {id}

    visitor.find(f'[data-item="{instead}"]').get_by_role("button", name="Retire").click()
    assert act([], "Staging is gone.", "Retired") == ("retire", "Staging is gone.")
    assert repo.show(instead)["status"] == "retired"
    assert len(commits_since(repo, start)) == 6


def test_the_timeline_is_the_commits_and_leads_to_the_past(repo, visitor):
    start = repo.tip
    old = repo.remember("Keep sessions in Redis.", now="2026-03-04T09:00Z")
    repo.run(
        "outcome", "bad", old, "--why", "Carts vanished.", actor=AGENT, now="2026-03-05T09:00Z"
    )
    new = repo.remember(
        "Keep sessions in Postgres.", "--supersedes", old, "--why", "It lasts.", now="2026-03-06"
    )
    commits = commits_since(repo, start)
    visitor.open("/browse")
    visitor.press("j", "w")
    visitor.sees("3 events")
    assert visitor.find(".chain .id").all_inner_texts() == [old, new]
    assert visitor.items(".timeline") == commits
    failure = visitor.find(".timeline > li").nth(1).inner_text()
    for part in ("outcome: bad", "claude-code (agent)", "Carts vanished.", commits[1][:10]):
        assert part in failure

    visitor.page.get_by_text("4 Mar 2026, 09:00 UTC").click()
    visitor.sees("as it stood at the end of 2026-03-04")
    assert visitor.items() == [old] and visitor.find(".memory button").count() == 0

    visitor.page.go_back()
    visitor.sees("3 events")
    visitor.press("j", "j", "j", "j", "t", "Enter")
    visitor.is_told("Took back")
    assert f"Gitmem-Undoes: {commits[2]}" in repo.git("log", "-1", "gitmem/main")
    assert visitor.items(".timeline")[-1] == repo.tip
