"""A rule's guard blocks the breaking act once, and what follows from how that goes."""

import pytest

from tests.capture.conftest import PNPM, SAID, day, standing
from tests.talks import Talk, is_denied, told


def guarded(reader, **guard):
    reader.keeps("stick to this rule", {"text": "A rule.", "quote": "stick to this rule", **guard})
    return Talk(reader.repo, "later")


def test_it_blocks_once_and_quotes_the_person(repo, reader):
    reader.keeps(SAID, PNPM)
    talk = Talk(repo, "later")
    reply = talk.before("cd web && npm install lodash")
    assert is_denied(reply) and PNPM["quote"] in told(reply) and PNPM["text"] in told(reply)
    assert not is_denied(talk.before("cd web && npm install lodash"))
    assert not is_denied(talk.before("npm install react"))
    talk.prompt("Now add a parser")
    assert is_denied(talk.before("cd web && npm install lodash"))
    assert "2 acts blocked and 1 overridden" in repo.run("status")


@pytest.mark.parametrize(
    ("guard", "breaks", "keeps"),
    [
        ({"guard_command": ["pytest", "!uv run pytest"]}, "python -m pytest", "uv run pytest -q"),
        (
            {"guard_command": ['git commit "*co-authored-by*"']},
            "git commit -m \"$(cat <<'EOF'\nFix it\n\nCo-Authored-By: A\nEOF\n)\"",
            "git log --grep Co-Authored-By",
        ),
        ({"guard_command": ["psql '*drop table*'"]}, "psql -c 'DROP TABLE a'", "psql -c '\\d a'"),
        ({"guard_paths": ["*.md", "!docs/"]}, "touch NOTES.md", "cd docs && touch notes.md"),
        ({"guard_paths": ["gen/"]}, "echo x | tee -a gen/a.go", "protoc a.proto > gen/a.go"),
        ({"guard_paths": ["*.csv"]}, "touch dump.csv", "touch /tmp/dump.csv"),
        ({"guard_paths": [".env"]}, "cp .env.example .env", "cp .env /dev/null 2> .env.log"),
        ({"guard_added": r"print\("}, "cat > a.py <<E\nprint(1)\nE", "cat a.py | grep 'print('"),
        (
            {"guard_added": r"print\("},
            "sed -i 's/log(/print(/' a.py",
            "sed -i 's/print(/log(/' a.py",
        ),
        ({"guard_added": "hello"}, "echo hello >> a.py", "echo \"print('hello')\" > app.py"),
    ],
)
def test_shell_lines(reader, guard, breaks, keeps):
    # An example is tried without the project's files, so it cannot know what app.py has.
    talk = guarded(reader, **guard, breaks=[breaks], keeps=[] if "app.py" in keeps else [keeps])
    assert not is_denied(talk.before(keeps)) and is_denied(talk.before(breaks))


def test_only_added_text_counts(repo, reader):
    talk = guarded(reader, guard_added=r"\bprint\(", guard_paths=["*.py"])
    assert not is_denied(talk.before_edit("app.py", content="if a:\n    print('hello')\n"))
    assert not is_denied(talk.before_edit("app.py", old_string="print(", new_string="log("))
    assert not is_denied(talk.before_edit("a.md", content="print(1)"))
    assert is_denied(talk.before_edit("app.py", content="print('hello')\nprint(2)\n"))
    patch = "*** Begin Patch\n*** Update File: app.py\n@@\n+print(3)\n*** End Patch"
    codex = Talk(repo, "c", "codex")
    assert is_denied(codex.send(2, tool_name="apply_patch", tool_input={"command": patch}))


def test_what_a_program_added_is_caught_at_the_agents_commit_but_not_the_persons(repo, reader):
    talk = guarded(reader, guard_added="TODO")
    repo.run("hooks", "install")
    repo.write("app.py", "# TODO\n")
    assert is_denied(talk.before("git commit -am wip"))
    repo.git("commit", "-am", "wip")


@pytest.mark.parametrize("place", ["../other", ".claude/worktrees/other"])
def test_an_edit_in_another_worktree_is_seen(repo, reader, place):
    talk = guarded(reader, guard_paths=["/app.py"])
    repo.git("worktree", "add", "--quiet", "-b", "other", place)
    assert is_denied(talk.before_edit(f"{place}/app.py", content="x"))


def test_case_counts_only_where_the_disk_tells_it_apart(repo, reader):
    talk = guarded(reader, guard_paths=["config.yaml"])
    for ignores_case in (False, True):
        repo.git("config", "core.ignoreCase", str(ignores_case).lower())
        assert is_denied(talk.before_edit("Config.yaml", content="x")) == ignores_case


def test_a_pattern_cannot_run_long(reader):
    talk = guarded(reader, guard_added="(a+)+b")
    assert not is_denied(talk.before_edit("a.txt", content="a" * 50_000))


def test_do_this_before_you_commit(reader):
    talk = guarded(reader, guard_run=["make lint"], guard_before="commit")
    talk.opened("app.py", "Edit"), talk.ran("make lint", "2 errors", 1)
    assert is_denied(talk.before("git commit -m a"))
    talk.ran("make lint")
    assert not is_denied(talk.before("git commit -m b"))
    talk.opened("app.py", "Edit")
    assert not is_denied(talk.before("make lint && git commit -m c"))
    assert is_denied(talk.before("git commit -m c"))
    for commands, is_prepared in [
        ([("make lint | tail", "0 errors")], True),
        ([("make lint", ""), ("sed -i s/a/b/ app.py", "")], False),
        ([("make lint | tail", "3 errors")], False),
    ]:
        talk.prompt("Go on with the parser"), talk.opened("app.py", "Edit")
        for command, output in commands:
            talk.ran(command, output)
        assert is_denied(talk.before("git commit -m d")) != is_prepared, commands


def test_do_this_before_you_finish(reader):
    talk = guarded(reader, guard_run="test", guard_before="finish")
    assert talk.stop() == ""
    talk.opened("app.py", "Edit")
    assert "A rule." in talk.stop() and talk.stop(stop_hook_active=True) == ""
    talk.prompt("What does it do?")
    assert talk.stop() == ""
    talk.prompt("Add a lexer"), talk.opened("app.py", "Edit"), talk.ran("pytest -q")
    assert talk.stop() == ""


@pytest.mark.parametrize(
    "guard",
    [
        {"guard_command": ["npm"]},
        {"guard_command": ["yarn add"]},
        {"guard_command": None, "guard_added": "(?<!p)npm"},
        {"guard_command": {"a": 1}},
    ],
)
def test_a_bad_guard_is_dropped_and_its_rule_is_kept(repo, reader, guard):
    report = reader.hears(SAID, PNPM | guard)
    assert standing(repo) == [PNPM["text"]] and "left out" in report["notices"][0]
    assert repo.json("guards")["results"] == []


def test_a_rule_that_is_broken_all_the_same_is_proposed_as_a_hard_guard(repo, reader):
    id = reader.keeps(SAID, PNPM)
    again = {"text": "Use pnpm.", "quote": "I said pnpm", "same_as": id, "broken": True}
    [name] = reader.hears("I said pnpm!", again, on=1)["proposals"]
    repo.run("review", "approve", name)
    talk = Talk(repo, "later", now=day(1))
    assert is_denied(talk.before("npm i")) and is_denied(talk.before("npm i"))


def test_a_guard_that_is_mostly_overridden_is_offered_for_removal(repo, reader):
    id = reader.keeps(SAID, PNPM)
    for session in "abc":
        assert "guards drop" not in repo.run("status")
        Talk(repo, session).before("npm i"), Talk(repo, session).before("npm i")
    assert f"gitmem guards drop {id}" in " ".join(repo.run("status").split())
    repo.run("guards", "drop", id), repo.run("run", "capture")
    assert not is_denied(Talk(repo, "d").before("npm i")) and standing(repo) == [PNPM["text"]]
    assert len(reader.requests()) == 1


def test_imported_and_older_rules_get_guards_on_this_machine_alone(repo, reader):
    repo.write("CLAUDE.md", "- Never force a push.\n"), repo.run("import", ".")
    [rule] = repo.json("list")["results"]
    repo.remember("Never run make.", "--kind", "rule", actor="agent:codex")
    tip = repo.tip
    reader.hears("Add a parser", {"id": rule["id"], "guard_command": ["git push --force"]})
    assert [one["id"] for one in reader.requests()[-1]["rules"]] == [rule["id"]]
    assert is_denied(Talk(repo, "a").before("git push -f")) and repo.tip == tip
    repo.run("run", "capture")
    assert len(reader.requests()) == 2
    repo.run("edit", rule["id"], "--text", "Force a push if you must.")
    assert not is_denied(Talk(repo, "b").before("git push -f"))
