import html

import pytest

from gitmem.recall.prompts.intent import (
    instructions,
    is_correction,
    is_small_talk,
    own_words,
    sentences,
    stated_decisions,
)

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


def test_corrections():
    assert_tells(
        is_correction,
        """
        no, that's the wrong database
        I told you to use pnpm
        why did you reformat the whole file
        That’s not what I asked for.
        No. Put it in the service layer.
        You forgot the migration
        you edited the generated file instead of the template
        Wrong branch!
        stop adding comments everywhere
        Actually, we use pnpm, not npm.
        Revert that, the old name was right
        Hmm, you didn't run the tests
        Your change broke the build
        wait, that's production
        I meant the staging cluster
        Don't do that again
        nope, use the replica
        Please don't touch the lock file again
        You're looking at the wrong file
        That host doesn't exist anymore
        Actually it's port 5433
        Who asked you to rename it?
        """,
        """
        no problem
        No, thanks
        no, that's all
        No, go ahead
        no
        No tests cover the parser. Add some.
        The login page shows the wrong date
        Why does the build fail?
        Can you use httpx instead of requests?
        If you forgot the flag, the tool prints a hint
        Fix the message "you forgot your password"
        Why did you choose Postgres?
        Stop the server
        You should add a test for that
        I said hello to the team
        Wrong password errors should return 401
        When you enter the wrong password the page crashes
        Users say that you never get a confirmation mail
        Revert this commit: abc1234
        Use tabs, not spaces, in the new Makefile
        How many times is this function called?
        What do you think is the wrong part?
        """,
    )


def test_decisions():
    assert_tells(
        stated_decisions,
        """
        OK, let's go with Postgres
        We decided to drop Python 3.9.
        From now on, run the linter before you push
        Never commit to main
        Please always use `uv`
        No, we'll stick with REST
        In this repo, we always squash merges
        Decision: sessions stay in Redis
        """,
        """
        Should we go with Postgres?
        Maybe let's go with Redis
        Let's go with option 2
        let's go with that
        We haven't decided on a queue
        Never mind
        It always fails on CI
        Let's go with SQLite for now
        Add a test for the parser
        Rename the "from now on" banner
        Always getting a 500 here
        Remind me what we decided about caching
        I agreed to the terms and the page crashed
        """,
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
    assert stated_decisions(prompt) == ["Always use the shared pool."]


def test_instructions_are_bare():
    prompt = (
        "Hi. Can you please use Redis for sessions? Let's switch to pnpm, thanks. Build is red. "
        "Don't touch the lock file. For tests, use SQLite. Use what? Can you see it?"
    )
    assert instructions(prompt) == [
        "use Redis for sessions",
        "switch to pnpm",
        "Don't touch the lock file",
        "For tests, use SQLite",
    ]
