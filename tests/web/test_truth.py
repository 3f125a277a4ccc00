"""The page's figures, texts and links are true, in a real browser."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from gitmem.recall.context.frame import tokens
from gitmem.web import listing
from gitmem.web.api import PageMemory
from tests.talks import Talk
from tests.test_inspect import FILE, ids_in, many_rules
from tests.web.serving import served

CODE = "Keep __init__.py in C:\\new\\*.py, **not** <b>here</b>:\n```\n    make  all\n```"


@pytest.fixture(autouse=True)
def no_model(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def test_what_loads_is_what_the_hook_gives_and_any_rule_says_why_not(repo, visitor):
    repo.commit({FILE: ""})
    repo.load(many_rules(60, paths=["src/billing/**", "admin/**"]))
    repo.remember("Indent with tabs.", "--kind", "rule", "--path", "*.go")
    talk = Talk(repo)
    talk.start()
    given = talk.opened(FILE)
    visitor.open(f"/loads?path={FILE}")
    loaded, cost = len(ids_in(given)), f"{tokens(given):,}"
    visitor.sees(f"{loaded} memories would load {cost} tokens", "#trial h2")
    visitor.sees(f"{60 - loaded} other memories are not added", "#trial")
    visitor.sees(cost, ".map")
    assert visitor.find(".dead summary").all_inner_texts() == [
        "admin/** 60 memories",
        "*.go 1 memory",
    ]
    visitor.find("[name=about]").fill("tabs")
    visitor.sees("it is for *.go", "#answer")


def test_a_path_is_from_the_top_wherever_the_page_was_started(repo):
    repo.commit({"src/app.py": ""})
    repo.remember("The top file prints a greeting.", "--path", "/app.py")
    with PageMemory(repo.path / "src") as memory, served(memory) as site:
        assert "1 memory would load" in site.get("/loads?path=app.py").words


def test_trends_count_memories_and_leave_out_the_withheld(repo, visitor):
    repo.load({"text": f"Shelf s{n} holds part p{n}."} for n in range(25))
    ids = [entry["id"] for entry in repo.json("list")["results"]]
    repo.run("outcome", "good", *ids)
    repo.run("outcome", "unhelpful", ids[0])
    repo.run("outcome", "bad", *ids[:2], "--why", "They were empty.")
    repo.run("outcome", "bad", *ids[:2], "--why", "They still are.")
    repo.remember("The lift is shut.", "--expires", "2026-03-02", now="2026-03-01")
    visitor.open("/learning")
    for figure in ("83% of 30 were good", "2 in the last four weeks", "23 stand today"):
        visitor.sees(figure)
    visitor.open(f"/why?q={ids[1]}")
    expect(visitor.find(".timeline .good h3")).to_contain_text(repo.show(ids[1])["text"])


def test_the_past_stays_and_links_and_back_keep_the_date_and_the_place(repo, bob, visitor):
    bob.remember("The oak shelf holds spare cables.", now="2026-11-05")
    notes = [{"text": f"Bin {n} is full.", "kind": "note", "topic": "bins"} for n in range(12)]
    repo.load(notes, now="2026-11-11")
    repo.run("sync", now="2026-11-11")
    bob.run("sync", now="2026-11-20")
    repo.run("sync", now="2026-11-21")
    visitor.open("/browse?as_of=2026-11-17")
    visitor.sees("13 memories")
    id = visitor.items()[9]
    repo.run("edit", id, "The bin was emptied.", now="2026-11-22")

    visitor.find("[name=kind]").select_option("note")
    visitor.sees("12 memories")
    visitor.page.get_by_role("link", name="#bins").first.click()
    filtered = f"{visitor.site.origin}/browse?kind=note&as_of=2026-11-17&topic=bins"
    expect(visitor.page).to_have_url(filtered)
    link = visitor.find(f'[data-item="{id}"] .id')
    link.focus()
    top = visitor.page.evaluate("scrollY")
    link.click()
    visitor.sees("as it stood at the end of 2026-11-17")
    visitor.sees("is full", ".memory")
    visitor.sees("emptied", ".timeline .later h3")
    expect(visitor.find(".side a", has_text="Browse")).to_have_attribute(
        "href", "/browse?as_of=2026-11-17"
    )
    visitor.page.go_back()
    visitor.sees("12 memories")
    visitor.is_at(id)
    assert visitor.page.url == filtered and visitor.page.evaluate("scrollY") == top > 0


def test_text_is_shown_as_the_agent_gets_it(repo, visitor):
    id = repo.remember(CODE, "--kind", "rule")
    repo.run("outcome", "good", id, "--why", CODE)
    repo.run("run", "nightly", now="2026-03-04T10:00Z")
    for path, where in [
        ("/browse", ".memory .text"),
        (f"/why?q={id}", ".good .evidence"),
        ("/why", ".good .evidence"),
        ("/loads", ".placements .text"),
        ("/learning", ".journal li"),
    ]:
        visitor.open(path)
        assert CODE in visitor.find(where).inner_text(), path


def test_right_to_left_text_keeps_its_order(repo, visitor):
    repo.remember("השתמש ב pnpm תמיד!")
    visitor.open("/browse")
    first, last = visitor.find(".memory .text").evaluate(
        """({ firstChild: text }) => [0, text.length - 1].map((at) => {
          const range = new Range();
          range.setStart(text, at), range.setEnd(text, at + 1);
          return range.getBoundingClientRect().left;
        })"""
    )
    assert visitor.find(".memory .text").bounding_box()["x"] + 300 < last < first


def test_a_memory_shows_its_own_fields_and_whether_it_is_stale(repo, visitor):
    repo.load(
        [
            {"text": "Checkout is slow.", "kind": "measurement", "value": 840, "unit": "ms"},
            {"text": "Do not deploy.", "kind": "hold", "expires": "2026-04-01"},
            {"text": "It ships on time.", "kind": "prediction", "confidence": 0.8},
            {"text": "Seed first.", "kind": "lesson", "trouble": "No rows", "fix": "make seed"},
        ]
    )
    repo.commit({"docs/RULES.md": "- Always sign every release tag.\n"})
    repo.run("import", "docs/RULES.md")
    repo.remember("The app prints a greeting.", "--cites", "app.py")
    repo.commit({"app.py": "print('bye')\n"})
    visitor.open("/browse")
    for shown in (
        *("value 840 ms", "last day 2026-04-01", "confidence 80%", "what failed No rows"),
        *("the fix make seed", "imported from docs/RULES.md", "Stale: the code that it cites"),
    ):
        visitor.sees(shown)


def test_matching_ignores_case_in_every_script(repo, site):
    id = repo.remember("ПОРТЫ, ΟΔΌΣ, İSTANBUL and STRASSE are streets.", "--topic", "Éclair")
    repo.remember("Thumbnails are cached for a week.")
    for query in ("q=порт", "q=οδός", "q=istanb", "q=straß", "topic=éCLAIR", f"q={id.upper()}"):
        assert site.get(f"/browse?{quote(query, '=')}").items == [id], query


def test_recent_events_are_paged_and_filtered(repo, visitor, monkeypatch):
    monkeypatch.setattr(listing, "_EVENTS", 2)
    id = repo.remember("Postgres listens on port 5432.")
    written = repo.tip
    for _ in range(2):
        repo.run("outcome", "good", id)
    visitor.open("/why")
    visitor.press("]")
    visitor.sees("Page 2")
    assert visitor.items()[0] == written
    visitor.find("[name=op]").fill("remember")
    visitor.press("Enter")
    expect(visitor.find(".timeline > li")).to_have_count(1)
    assert visitor.items() == [written]
    visitor.find("[name=q]").fill("5432")
    visitor.press("Enter")
    visitor.sees("3 events")


def test_folders_code_and_filters_stay_readable_when_narrow(repo, visitor):
    deep = "services/billing/src/main/java/com/example/invoices/rendering"
    repo.commit({f"{deep}/Pdf.java": "", "services/billing/README": ""})
    repo.remember(CODE, "--path", "services/**", "--tier", "strategic")
    narrowest = "all => Math.min(...all.map((one) => one.getBoundingClientRect().width))"
    for width in (360, 840):
        visitor.page.set_viewport_size({"width": width, "height": 700})
        for path, where, least in [
            ("/loads", ".folder > span", 150),
            ("/browse", ".filters :is(select, input)", 140),
            ("/browse", ".memory .text", 280),
            ("/why", ".controls input:visible", 125),
        ]:
            visitor.open(path)
            assert least <= visitor.find(where).evaluate_all(narrowest) <= width, (width, where)
            assert visitor.page.evaluate("document.documentElement.scrollWidth") <= width
