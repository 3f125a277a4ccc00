import pytest

from gitmem.recall.prompts.intent import subject_of


@pytest.mark.parametrize(
    ("prompt", "subject"),
    [
        ("Please take a look at the cache", "a at the cache"),
        ("let's rewrite it in Go", "rewrite it in Go"),
        ("just run `make start`", "run `make start`"),
        ("see start.sh, --help, a/go and get()", "start.sh, --help, a/go and get()"),
        ("what did we decide last week", "what did we decide last week"),
        ("修复登录页面", "修复登录页面"),
    ],
)
def test_only_everyday_words_are_dropped(prompt, subject):
    assert subject_of(prompt) == subject
