"""Say it once: a real agent that never calls gitmem, and the reader behind its conversation."""

import json
import time

import pytest

from gitmem.store.folders import settings_file
from tests.agents.mock_model import HANG, SIGNED_OUT, serving
from tests.agents.programs import NOTHING_TO_KEEP

READING = "Find their standing instructions"
QUOTE = "以后都用 pnpm，不要用 npm"
PROMPT = f"{QUOTE}。先看看这个项目。"
RULE = "这个项目用 pnpm 而不用 npm"
CORE = "Never write customer names to the logs"
FOUND = json.dumps(
    [
        {
            "text": RULE,
            "quote": QUOTE,
            "guard_command": ["npm install", "npm i"],
            "breaks": ["npm install left-pad"],
            "keeps": ["pnpm install", "npm view left-pad"],
        }
    ]
)


@pytest.fixture
def agent(agent):
    # In the project, since Codex's sandbox may hide the home.
    (npm := agent.repo.write("bin/npm", '#!/bin/sh\necho "$*" >> npm.log\n')).chmod(0o755)
    agent.env |= {"PATH": f"{npm.parent}:{agent.env['PATH']}", "npm_config_offline": "true"}
    # A login shell may set the PATH anew.
    agent.home.write(".profile", f"PATH={agent.env['PATH']}\n")
    agent.repo.remember(CORE, "--kind", "rule", "--tier", "constitutional")
    agent.connect()
    return agent


def wait_until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def is_kept(agent):
    return RULE in agent.repo.run("recall", "pnpm")


def test_a_rule_said_once_is_kept_loaded_and_enforced(agent):
    with serving(replies={READING: FOUND} | NOTHING_TO_KEEP) as model:
        agent.use(model.url)
        agent.start(PROMPT)
        if agent.name == "copilot":  # it hides the mock's address from its hooks
            agent.python("-m", "gitmem", "run", "capture")
        wait_until(lambda: is_kept(agent))
    (read,) = (request for request in model.marked if READING in request.text)
    assert PROMPT in read.text and read.tools == []
    assert CORE in model.requests[0] and "<gitmem" not in read.text

    commands = ("npm view lodash", "npm install lodash", "npm install lodash")
    with serving(map(agent.shell, commands), NOTHING_TO_KEEP) as model:
        agent.use(model.url)
        agent.start("Add lodash")
    first, viewed, blocked, *_ = model.requests
    assert RULE in first
    assert viewed.count(QUOTE) == first.count(QUOTE) < blocked.count(QUOTE)
    assert (agent.repo.path / "npm.log").read_text() == "view lodash\ninstall lodash\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(HANG, "no answer in 45 seconds"), (SIGNED_OUT, "Invalid API key"), ("Lovely day.", "JSON")],
    ids=["hangs", "signed-out", "rubbish"],
)
def test_a_failed_reader_is_shown_and_its_prompt_is_read_later(agent, reply, cause):
    if agent.name == "copilot":
        pytest.skip("with a provider of the user's own, the daemon cannot start its reader")
    agent.home.write(settings_file(), "[capture]\ntimeout_seconds = 45\n")
    with serving(replies={READING: reply} | NOTHING_TO_KEEP) as model:
        agent.use(model.url)
        agent.start(PROMPT)
        wait_until(lambda: model.marked)
        if reply is HANG:  # a whole conversation goes by while the reader waits
            agent.start("Hello")
            assert cause not in agent.repo.run("status")
        wait_until(lambda: cause in agent.repo.run("status"))
        assert not is_kept(agent)
        model.replies[READING] = FOUND
        agent.python("-m", "gitmem", "run", "capture")
    assert is_kept(agent) and "unread" not in agent.repo.run("status")
