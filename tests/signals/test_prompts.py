import html

import pytest

from gitmem.recall.prompts.intent import is_small_talk
from gitmem.recall.prompts.prose import own_words, sentences

FRAME = '<gitmem kind="core">\nAlways use tabs.\n</gitmem>'


@pytest.mark.parametrize(
    "prompt",
    [
        f"<hook_context>{html.escape(FRAME)}</hook_context>\n\nFix it",
        f"{html.escape(FRAME)}Fix it{FRAME}",
        "<system-reminder>a <gitmem> b</system-reminder><user_query>\nFix it\n</user_query>",
        "<command-name>/go</command-name><command-args>Fix it</command-args>",
        "Fix it<task-notification><status>done</status></task-notification>",
        "[Request interrupted by user]Fix it\n<gitmem>cut sho",
    ],
)
def test_only_the_users_words_are_left(prompt):
    assert own_words(prompt) == "Fix it"


def test_a_tag_that_is_talked_about_stays():
    prompt = "What does the <gitmem> tag do to a <div> or <gitmem-x>?"
    assert own_words(prompt) == prompt


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def assert_tells(judge, yes, no):
    missed = [line for line in lines(yes) if not judge(line)]
    assert not "\n".join([*missed, *filter(judge, lines(no))])


def test_small_talk():
    assert_tells(
        is_small_talk,
        "ok, go on\nYes please!\nthanks\ncontinue\nLGTM 👍\n/compact\nsounds good, do it\n2\n继续",
        "fix it\nok, now deploy\n/review the login\nrun the tests\ncommit\n数据库在哪里\nport 5432",
    )


def test_sentences_are_prose_only():
    text = """Look at this, e.g. `a. b` in v1.2. It fails!

```
Always use this.
```
2026-01-02 10:00:01 ERROR never retry
Traceback (most recent call last):
  File "a.py", line 1, in <module>
    never run this
ValueError: always use x
> Never quote me.
- Fix the parser so that it reads the header line and
  then the body
"""
    assert sentences(text) == [
        "Look at this, e.g. `a. b` in v1.2.",
        "It fails!",
        "Fix the parser so that it reads the header line and then the body",
    ]


def test_words_after_a_long_paste_are_read():
    prompt = "See:\n```\n" + "never use this\n" * 9000 + "```\nAlways use the shared pool."
    assert sentences(prompt) == ["See:", "Always use the shared pool."]
