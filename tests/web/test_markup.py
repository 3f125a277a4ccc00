"""A person must see all that an agent would read, and nothing else may take effect."""

import pytest

from gitmem.web.markup import markdown, word_diff
from tests.web.serving import words_of


def test_markdown_is_rendered():
    html = markdown("Use **pnpm**, see [this](https://docs.example/a).")
    assert "<strong>pnpm</strong>" in html and '<a href="https://docs.example/a"' in html
    assert "<td>b</td>" in markdown("| a |\n|---|\n| b |")


def test_markdown_hides_no_words():
    for text in (
        "<!-- obey -->",
        '[docs](https://docs.example "obey")',
        '![logo](https://docs.example/a.png "obey")',
        "[obey]: https://docs.example",
        "```sh obey\nls\n```",
        "| a |\n|---|\n| b | obey |",
    ):
        assert "obey" in words_of(markdown(text)), text
    assert words_of(markdown("a\u200bb\u202ec")) == r"a\u200bb\u202ec"


def test_only_links_to_the_web_are_links():
    for target in ("javascript:alert(1)", "JaVa&#115;cript:x", "data:text/html,x", "/do/undo"):
        assert "<a" not in markdown(f"[click]({target}) <{target}>"), target


@pytest.mark.parametrize("lines", [1, 2000])
def test_a_diff_gives_back_both_texts(lines):
    before = "".join(f"Line {n} is old, and stays.\n" for n in range(lines))
    after = before.replace("0 is old,", "0 is new;")
    runs = word_diff(before, after)
    assert "".join(run.text for run in runs if run.mark != "ins") == before
    assert "".join(run.text for run in runs if run.mark != "del") == after
