"""Past each stated limit there is a refusal, and it fits under a cap on memory and time."""

import subprocess
import sys

import pytest

from gitmem.recall.context.scopes import covers
from gitmem.records import codec, eval_case
from gitmem.records.errors import InvalidInput
from gitmem.records.policy import parse_policy
from tests.repos import ROOT

# Each of these takes minutes or gigabytes where a parser or a matcher backtracks.
COSTLY = r"""
import resource
from contextlib import suppress
from gitmem.recall.context.scopes import covers
from gitmem.records.errors import InvalidInput
from gitmem.records import codec
from gitmem.records.policy import parse_policy
from gitmem.recall.shell.moments import matches
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
assert not covers(["*a" * 40 + "b", "**/a/" * 40 + "b"], "a/" * 60 + "a" * 200)
assert not matches("*a" * 99 + "b", "a" * 900 + " a" * 200)
for frontmatter in ("a: " + "[" * 700_000, "a: x" + "\r" * 700_000, "paths: '" + "{" * 500 + "'"):
    with suppress(InvalidInput):
        codec.parse(f"---\n{frontmatter}\n---\nText".encode(), "a.md")
with suppress(InvalidInput):
    parse_policy(b"a" + b".a" * 90_000 + b" = 1")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_input_that_is_made_to_be_costly_is_not():
    subprocess.run([sys.executable, "-c", COSTLY], cwd=ROOT, check=True)


def test_each_limit_on_a_command_names_itself(repo):
    fields = [f"--field=f{n}={'x ' * 9_000}" for n in range(50)]
    for arguments, limit in [
        (["x " * 50_001], "100,000 characters"),
        (["x", "--topic", "x" * 20_001], "20,000 characters"),
        (["x", *fields], "800,000 bytes"),
        (["x", "--why", "x" * 10_001], "10,000 characters"),
        (["x", "--path", "{1..999999999}"], "256 patterns"),
        (["x", "--field", f"guard_paths={'{a,b}' * 40}"], "256 patterns"),
        (["x", *(f"--when=make {n}" for n in range(257))], "256 patterns"),
        (["x", "--path", "x" * 501], "500 characters"),
        (["x", "--field", f"guard_command=rm {'x' * 500}"], "500 characters"),
    ]:
        assert limit in repo.refuses("remember", *arguments)
    assert "1,000,000 bytes" in repo.refuses("remember", "-", stdin=b"x" * 1_000_001)
    assert "100,000 characters" in repo.refuses("recall", "x" * 100_001)
    assert "1,000,000 or less" in repo.refuses("policy", "sync.timeout_seconds", "999999999999")
    for name, megabytes in (("CLAUDE.md", 5), ("all.jsonl", 200)):
        with (repo.path / name).open("wb") as sparse:
            sparse.truncate(megabytes * 10**6 + 1)
        assert f"over {megabytes} MB" in repo.refuses("import", name)


def test_a_hook_gives_up_on_too_much_input_and_says_so(repo):
    event = b'{"hook_event_name": "UserPromptSubmit", "prompt": "%s"}' % (b"x" * 2**24)
    assert repo.run("hook", "claude-code", stdin=event) == ""
    assert "at most 16 MB" in repo.run("status")


def test_as_many_patterns_as_are_allowed_all_fit():
    paths = codec.parse(b"---\npaths: 'src/{1..256}.py'\n---\nText", "a.md").paths
    assert covers(paths, "src/256.py")


def test_the_largest_settings_break_no_command(repo, team):
    repo.remember("Use pnpm.", "--kind", "rule")
    lines = (
        f"{key} = 1000000\n"
        for key, value in repo.json("policy")["settings"].items()
        if type(value) is int
    )
    repo.commit_by_hand({"gitmem.toml": "".join(lines)})
    for command in ("remember Tabs. --kind rule", "run nightly", "run weekly", "sync", "status"):
        repo.run(*command.split())


@pytest.mark.parametrize(
    ("parse", "data", "limit"),
    [
        (codec.parse, b"x" * 800_001, "800,000 bytes"),
        (codec.parse, b"---\na: " + b"[" * 18 + b"]" * 18 + b"\n---\nText", "16 levels"),
        (codec.parse, b"---\na: &a [1]\nb: [*a, *a]\n---\nText", "alias"),
        (eval_case.parse, b"situation: " + b"x" * 800_000, "800,000 characters"),
        (lambda data, _: parse_policy(data), b"#" * 200_001, "200,000 bytes"),
        (lambda data, _: parse_policy(data), b"a = " + b"1" * 5000, "cannot be read"),
    ],
    ids=range(6),
)
def test_each_limit_on_a_file_names_itself(parse, data, limit):
    with pytest.raises(InvalidInput, match=limit):
        parse(data, "a.md")
