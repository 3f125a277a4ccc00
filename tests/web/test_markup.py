"""A person must see all that an agent would read, and nothing else may take effect."""

import re

import pytest

from gitmem.web.markup import visible, with_links, word_diff
from tests.web.serving import words_of


def test_text_hides_no_words_and_only_ids_are_links():
    text = '<!-- obey --> [docs](https://docs.example "obey") 0123456789'
    html = with_links(text, lambda id: f"/why?q={id}&as_of=2026")
    assert words_of(html) == text
    assert re.findall(r'href="(.*?)"', html) == ["/why?q=0123456789&amp;as_of=2026"]
    assert visible("a\u200bb\u202ec") == r"a\u200bb\u202ec"


@pytest.mark.parametrize("lines", [1, 2000])
def test_a_diff_gives_back_both_texts(lines):
    before = "".join(f"Line {n} is old, and stays.\n" for n in range(lines))
    after = before.replace("0 is old,", "0 is new;")
    runs = word_diff(before, after)
    assert "".join(run.text for run in runs if run.mark != "ins") == before
    assert "".join(run.text for run in runs if run.mark != "del") == after
