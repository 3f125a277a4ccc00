"""A failure adds a note. Only a report, or a fact's value that was replaced, stops a memory."""

import pytest

from gitmem import Memory
from tests.repos import AGENT
from tests.talks import Talk, is_denied, told

STALE = "The staging database is at db-old:5432."
COMMAND = "psql -h db-old -p 5432 -c 'select 1'"
FIXED = COMMAND.replace("db-old", "db-new")
ERROR = 'psql: error: could not translate host name "db-old" to address: Name or service not known'
ASKING = "Check the staging database"
NO_PYTEST = "bash: pytest: command not found"
NO_LINT = "make: *** No rule to make target 'lint'. Stop."
RED = "FAILED tests/test_a.py::test_b - assert 1 == 2"


@pytest.fixture(autouse=True)
def keywords(monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def misled(repo, agent="claude-code", *options):
    id, talk = repo.remember(STALE, *options), Talk(repo, agent=agent)
    assert id in talk.start() + talk.prompt(ASKING)
    said = talk.ran(COMMAND, ERROR, 2)
    assert id in said and "Is that memory wrong?" in said
    return id, talk


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "cursor"])
def test_a_failure_leaves_the_memory_served_with_a_note(repo, agent):
    id, _ = misled(repo, agent)
    said = Talk(repo, "s2", agent).prompt(ASKING)
    assert STALE in said and "2026-03-03" in said and "could not translate host name" in said
    assert repo.recall("staging database") == [id] and id in repo.json("status")["suspects"]


def test_failures_on_many_days_change_nothing_for_the_team(repo):
    id, talk = misled(repo)
    tip = repo.tip
    assert talk.ran(COMMAND, ERROR, 2) == ""
    for day in (4, 5, 6):
        Talk(repo, f"s{day}", now=f"2026-03-0{day}T10:00Z").ran(COMMAND, ERROR, 2)
    assert repo.tip == tip and repo.recall("staging database") == [id]
    assert "2026-03-06" in repo.warnings("staging database")[0]


def test_a_later_success_clears_the_note(repo):
    _, talk = misled(repo)
    talk.ran("grep -r db-old .", "a.env")
    talk.ran(f"{COMMAND} 2>&1 | tail -3", ERROR)
    assert repo.warnings("staging database")
    assert "no longer in doubt" in Talk(repo, "s2").ran(COMMAND, "1")
    assert repo.warnings("staging database") == []


def test_the_innocent_and_the_unshown_get_no_note(repo):
    id, talk = repo.remember(STALE), Talk(repo)
    assert talk.ran(COMMAND, ERROR, 2) == "" and id in talk.prompt(ASKING)
    assert talk.ran(COMMAND, 'ERROR:  syntax error at or near "selec"', 1) == ""
    assert talk.ran("pytest", RED, 1) == ""
    assert repo.warnings("staging database") == []


class TestAnotherValueWorks:
    def test_the_fact_is_withheld_here_and_the_value_offered(self, repo):
        id, talk = misled(repo)
        tip = repo.tip
        talk.ran("grep -r staging config", "db-new")
        assert "`db-new`" in talk.ran(FIXED, "1")
        said = Talk(repo, "s2").prompt(ASKING)
        assert STALE not in said and "db-new" in said
        assert (repo.recall("staging database"), repo.show(id)["status"]) == ([], "active")
        assert repo.tip == tip

    def test_evals_and_views_of_the_past_ignore_it(self, repo):
        id, talk = misled(repo)
        talk.ran(FIXED)
        with Memory(repo.path) as memory:
            memory.add_case("staging database", serve=id)
            assert [result.faults for result in memory.eval(dry_run=True).results] == [()]
            [then] = memory.recall("staging database", as_of="2099-01-01").results
            assert (then.id, then.warnings) == (id, ())
            assert memory.recall("staging database").results == ()

    @pytest.mark.parametrize("how", [("outcome", "good"), ("revalidate",), ()])
    def test_a_word_for_it_or_a_success_brings_it_back(self, repo, how):
        id, talk = misled(repo)
        talk.ran(FIXED)
        repo.run(*how, id, "--why", "The VPN was down.") if how else talk.ran(COMMAND)
        assert repo.recall("staging database") == [id] and not repo.warnings("staging database")

    @pytest.mark.parametrize("options", [("--kind", "rule"), ("--kind", "decision")])
    def test_a_rule_or_a_decision_stays(self, repo, options):
        id, talk = misled(repo, "claude-code", *options)
        talk.ran(FIXED)
        assert repo.recall("staging database") == [id]

    @pytest.mark.parametrize(
        "then",
        [
            [COMMAND.replace("db-old", "localhost")],
            ["vpn connect", FIXED],
            [COMMAND.replace("db-old", "production-db")],
            [COMMAND.replace("db-old", "db-old-replica")],
            [FIXED.replace("select 1", "select 2")],
            [COMMAND.replace("db-old", "db-prod")],
        ],
    )
    def test_a_stand_in_or_another_cause_refutes_nothing(self, repo, then):
        repo.remember("The production database is at db-prod:5432.")
        id, talk = misled(repo)
        for command in then:
            talk.ran(command)
        assert id in repo.recall("staging database")

    def test_a_program_that_is_not_installed_refutes_nothing(self, repo):
        id, talk = repo.remember("Install packages with `pnpm install`."), Talk(repo)
        talk.prompt("Install the packages")
        assert id in talk.ran("pnpm install", "bash: pnpm: command not found", 127)
        talk.ran("npm install")
        assert repo.recall("install packages") == [id]

    @pytest.mark.parametrize(("branch", "is_served"), [("main", False), ("old", True)])
    def test_a_task_is_judged_on_the_default_branch_only(self, repo, branch, is_served):
        id, talk = repo.remember("Lint with `make lint`."), Talk(repo)
        repo.git("checkout", "--quiet", "-B", branch)
        talk.prompt("Lint the code"), talk.ran("make lint", NO_LINT, 2), talk.ran("make check")
        assert repo.recall("lint") == [id] * is_served


class TestAMistakeIsMadeOnce:
    @pytest.mark.parametrize(
        ("failed", "error", "worked", "again"),
        [
            ("pytest tests/a.py", NO_PYTEST, "uv run pytest tests/a.py", "pytest -x tests/b.py"),
            (COMMAND, ERROR, FIXED, COMMAND.replace("select 1", "select 2")),
            ("make lint", NO_LINT, "make check", "make lint 2>&1 | tail"),
            ("python x.py", "sh: 1: python: not found", "python3 x.py", "python y.py"),
            ("npm install", "npm error Unsupported URL Type", "pnpm install", "npm install"),
            ("pip install x", "error: externally-managed-environment", "uv add x", "pip install x"),
            ("npx jest", "FATAL: heap out of memory", "npx jest -w 2", "npx jest"),
            ("npm test", "npm error enoent package.json", "cd web && npm test", "npm test"),
            ("pytest", RED, "TZ=UTC pytest", "pytest"),
            ("cargo b", "Fehler: unbekannt", "cargo b --locked", "cargo b"),
            ("docker-compose up", "docker-compose: not found", "docker compose up", None),
        ],
    )
    def test_the_failed_form_is_blocked_once_later(self, repo, failed, error, worked, again):
        talk, later = Talk(repo), Talk(repo, "s2")
        talk.ran(failed, error, 1), talk.ran("ls"), talk.ran(worked)
        assert not is_denied(talk.before(failed)) and not is_denied(later.before(worked))
        reply = later.before(again or failed)
        assert is_denied(reply) and error in told(reply) and worked in told(reply)
        assert not is_denied(later.before(again or failed))

    @pytest.mark.parametrize(
        ("failed", "error", "then"),
        [
            ("pytest", RED, ["pytest tests/test_b.py"]),
            ("pytest tests/a.py", RED, ["pytest tests/b.py"]),
            ("make lint", "make: *** [Makefile:3: lint] Error 1", ["make test"]),
            ("mypy src", "a.py:1: error: bad type", ["ruff src"]),
            ("python a.py", "Traceback\n  File a.py\nValueError", ["python b.py"]),
            ("git push", "! [rejected] main -> main", ["git push --force"]),
            ("make lint", NO_LINT, ["make lint || true", "make lint --dry-run"]),
            ("npm start", "Error: no database", ["docker compose up -d", "npm start --silent"]),
            ("make lint", NO_LINT, ["make check", "make lint"]),
            ("git commit -m x", "husky - pre-commit failed", ["HUSKY=0 git commit -m x"]),
            ("git commit -m x", "no changes added to commit", ["git commit -am x"]),
            ("terraform apply", "Error acquiring the lock", ["terraform apply -lock=false"]),
            ("npx eslint .", "3 problems", ["npx eslint . --fix"]),
            ("npm run build", "Cannot find module", ["npm ci && npm run build"]),
            (
                "kubectl --context a apply",
                'context "a" not found',
                ["kubectl --context prod apply"],
            ),
            ("cat a.txt", "cat: a.txt: No such file or directory", ["cat b.txt"]),
        ],
    )
    def test_other_work_is_no_fix(self, repo, failed, error, then):
        talk = Talk(repo)
        talk.ran(failed, error, 1)
        for command in then:
            talk.ran(command, error * ("||" in command))
        assert not is_denied(Talk(repo, "s2").before(failed))

    def test_an_edit_in_between_may_be_the_fix(self, repo):
        talk = Talk(repo)
        talk.ran("npm run build", "error TS2304", 1), talk.opened("app.py", "Edit")
        talk.ran("npm run build --silent")
        assert not is_denied(Talk(repo, "s2").before("npm run build"))

    def test_a_report_still_quarantines(self, repo):
        id, _ = misled(repo)
        repo.run("outcome", "bad", id, "--why", "It has moved.", actor=AGENT)
        assert repo.show(id)["status"] == "quarantined" and repo.json("status")["suspects"] == {}
