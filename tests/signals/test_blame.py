import time

import pytest
from hypothesis import given, settings

from gitmem.learning.failures.blame import Blame, blame, used
from gitmem.recall.shell.moments import moments_of
from tests.benchmarks.blame import cases, is_blamed
from tests.signals.test_commands import SHELL

NO_TARGET = "make: *** No rule to make target 'lint'.  Stop."


def test_the_tuning_cases():
    found = cases("tuning")
    innocent = [case for case in found if not case["guilty"]]
    assert sum(map(is_blamed, innocent)) <= 0.2 * len(innocent)
    caught = [is_blamed(case) for case in found if case["guilty"]]
    assert sum(caught) >= 0.9 * len(caught)


@pytest.mark.parametrize(
    ("text", "command", "expected"),
    [
        ("Use db.acme.io:5433.", "psql -h db.acme.io -p 5433", {"db.acme.io", "db.acme.io:5433"}),
        ("Run `npm run build -- --prod`.", "npm run build -- --prod", {"npm run build", "--prod"}),
        ("Set `TZ=UTC` for the tests.", "TZ=UTC pytest", {"TZ"}),
        ("Use pnpm, not yarn.", "pnpm add x", {"pnpm"}),
        ("Use pnpm, not yarn.", "yarn add x", set()),
        ("Use git and python.", "git status && python a.py", set()),
        ("Use db.acme.io.", "echo db.acme.io; sed -i s/x/db.acme.io/ a; rg db.acme.io", set()),
        ("Run `make lint`.", "git commit -m 'make lint'", set()),
        ("Run scripts/fmt.sh.", "sed -i s/a/b/ scripts/fmt.sh && git add -p", set()),
    ],
)
def test_what_is_used(text, command, expected):
    assert used(text, command) == expected


def test_only_the_memory_at_fault_is_blamed():
    texts = {"a": "Run `make lint`.", "b": "Run `make build`.", "c": "Lint is strict."}
    found = blame(texts, "make build && make lint", f"built\n\x1b[31m{NO_TARGET}\x1b[0m\n")
    assert found == [Blame("a", "make lint", "verb", NO_TARGET)]


def test_the_working_folder_counts_where_it_is_known():
    def blamed(command, **where):
        return bool(blame({"a": "Run `make lint`."}, command, NO_TARGET, **where))

    assert blamed("cd /repo && make lint", root="/repo", cwd="/repo/web")
    assert not blamed("make lint", root="/repo", cwd="/repo/web")
    assert not blamed("cd /repo && make lint")


@settings(max_examples=40)
@given(SHELL, SHELL)
def test_nothing_raises(text, command):
    blame({"a": f"`{text}` `{command}` {text}"}, command, text)


@pytest.mark.parametrize("unit", ["$(", "&lt;gitmem ", "-x ", "a/"])
def test_long_input_takes_little_time(unit):
    text, start = unit * 100_000, time.process_time()
    moments_of(text), blame({"a": text}, text, text)
    assert time.process_time() - start < 1.5
