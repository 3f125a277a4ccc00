"""Every view in a real browser: empty, narrow, dark, by keyboard, and with hostile text."""

import re

from gitmem.web.views import PAGES

HOSTILE = (
    "<script>alert(1)</script> <img src=x onerror=alert(2)> </textarea><b id=planted>\n"
    "[click](javascript:alert(3)) ![pixel]({outside}/pixel.png) " + "wide" * 60
)


def test_an_empty_store_says_what_to_do_first_in_light_and_dark(visitor):
    def brightness(style):
        colour = visitor.page.evaluate(f"getComputedStyle(document.body).{style}")
        return max(map(int, re.findall(r"\d+", colour)))

    visitor.open()
    visitor.sees("gitmem import .")
    assert brightness("color") < 60 and brightness("backgroundColor") > 200
    visitor.page.emulate_media(color_scheme="dark")
    assert brightness("color") > 200 and brightness("backgroundColor") < 60

    visitor.press("Shift+Tab", "Enter")
    visitor.sees("Is it learning?", "h1")
    visitor.sees("gitmem import .")


def test_hostile_text_stays_text_and_fits_a_narrow_window_in_every_view(repo, site, visitor):
    # Another origin, but still this test's own server.
    text = HOSTILE.format(outside=site.origin.replace("127.0.0.1", "localhost"))
    label = '"><b id=planted>' + "wide" * 10
    id = repo.remember(text, "--tier", "constitutional", "--topic", label, "--path", f"{label}/*")
    repo.run("outcome", "good", id, "--why", text)
    repo.proposes("edit", id, f"{text} again", "--why", text)
    repo.run("run", "nightly", now="2026-03-04T10:00Z")
    visitor.page.set_viewport_size({"width": 340, "height": 700})
    for path in (*PAGES, f"/why?q={id}", "/browse?q=<script>alert(1)</script>"):
        visitor.open(path)
        visitor.sees("<script>alert(1)</script>")
        planted = "#planted, main :is(script, img, [onerror], [href^=javascript])"
        assert visitor.find(planted).count() == 0, path
        overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        assert visitor.page.evaluate(overflow) <= 0, path
