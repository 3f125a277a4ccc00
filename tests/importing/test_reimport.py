import time

import pytest

from gitmem.importing.draft import Draft, statement_ref
from gitmem.importing.plan import plan_import
from gitmem.records.errors import Refused
from gitmem.records.fields import build_record
from tests.importing.project import NOW, allow

RULES = "## Dev\n- Run the **unit** tests first\n- Lint with\n  - ruff\n  - mypy\n- Port 8080\n"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "saved",
    [
        RULES.replace("\n", "\r\n").encode("utf-8-sig"),
        RULES.encode("utf-16"),
        RULES.replace("tests first", "tests\n  first").replace("**", "__"),
        RULES.replace("- ", "* "),
        "Dev\n--\n+ Port 8080\n+ Lint with\n    - mypy\n    - ruff\n+ Run the **unit** tests first",
    ],
)
@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_saving_again_or_copying_adds_nothing(project, name, saved):
    project.read("CLAUDE.md", RULES)
    plan = project.take(name, saved)
    assert (plan.records, plan.skipped, plan.gone) == ([], 3, [])


@pytest.mark.parametrize(
    "fate", [{"status": s} for s in ("retired", "quarantined", "superseded")] + [{"text": "Other"}]
)
def test_nothing_is_brought_back(project, fate):
    project.read("CLAUDE.md", RULES)
    project.change("m3", **fate)
    assert project.run("CLAUDE.md").records == []


def test_a_memory_that_a_person_superseded_is_not_brought_back(project):
    project.read("CLAUDE.md", RULES)
    project.read("a.jsonl", '{"text": "Port 1", "supersedes": "m3", "thread": "CLAUDE.md"}')
    assert project.run("CLAUDE.md").records == []


def test_copies_give_each_statement_once_for_each_scope(project):
    for name in ("CLAUDE.md", "AGENTS.md", "web/AGENTS.md"):
        project.write(name, f"# Shop guide for {name}\n## Dev\n- Port 80")
    assert [r.paths for r in project.run(".").records] == [(), ("web/**",)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Port 8080", "Port 9090"),
        ("Indent with tabs", "Indent with spaces"),
        ("Database: MySQL", "Database: Postgres"),
        ("Use npm for installs", "Use pnpm for installs"),
        ("Always squash commits", "Never squash commits"),
        ("Run the tests", "Run the tests and the linter before each push"),
        ("提交前运行测试", "提交前运行全部测试"),
    ],
)
def test_an_edit_supersedes_and_editing_back_does_too(project, old, new):
    for version, text in enumerate((old, new, old, new)):
        [record] = project.read("CLAUDE.md", f"## Dev\n- {text}")
        assert record.supersedes == ((f"m{version}",) if version else ())
        assert project.run("CLAUDE.md").records == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Never commit secrets", "Never commit binaries"),
        ("Port 8080", "Timeout 30"),
        ("Use the staging database for load tests", "Use the company font for slides"),
        ("Note: CI is slow", "Note: Bo owns billing"),
    ],
)
def test_an_unrelated_line_does_not_supersede_a_removed_one(project, old, new):
    heading = "## Rules for working on the payment service"
    project.read("CLAUDE.md", f"{heading}\n- {old}")
    plan = project.take("CLAUDE.md", f"{heading}\n- {new}")
    assert ([r.supersedes for r in plan.records], [r.id for r in plan.gone]) == ([()], ["m1"])


def test_look_alikes_pair_with_their_own_version(project):
    project.read("CLAUDE.md", "- The web port is 80\n- The API port is 81")
    records = project.read("CLAUDE.md", "- The API port is 91\n- The web port is 90")
    assert [r.supersedes for r in records] == [("m2",), ("m1",)]


def test_a_renamed_heading_and_a_changed_scope_are_edits(project):
    project.read("a.mdc", "---\nglobs: *.ts\n---\n## Dev\nUse tabs")
    [scoped] = project.read("a.mdc", "---\nglobs: *.js\n---\n## Dev\nUse tabs")
    [renamed] = project.read("a.mdc", "---\nglobs: *.js\n---\n## Style\nUse tabs")
    assert (scoped.supersedes, renamed.supersedes) == (("m1",), ("m2",))


def test_an_edit_after_a_rename_supersedes(project):
    project.read("CLAUDE.md", RULES)
    [record] = project.read("AGENTS.md", RULES.replace("8080", "9090"))
    assert record.supersedes == ("m3",)
    assert project.run("CLAUDE.md", "AGENTS.md").records == []


def test_an_emptied_file_reports_its_memories_and_keeps_them(project):
    project.read("CLAUDE.md", "- Port 80")
    assert [r.id for r in project.take("CLAUDE.md", "").gone] == ["m1"]


def test_a_refusal_is_a_problem_and_the_rest_goes_on(project):
    def permit(new, replaced):
        if replaced:
            raise Refused(f"{replaced[0].id} is pinned")

    project.read("CLAUDE.md", "- Port 80")
    project.write("CLAUDE.md", "- Port 81\n- Ask first")
    plan = project.run("CLAUDE.md", permit=permit)
    assert list(map(str, plan.problems)) == ["CLAUDE.md:1: m1 is pinned"]
    assert project.standing() == ["Port 80", "Ask first"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", f"- Use {TOKEN}"),
        ("a.md", f"- Use it [supersedes:{TOKEN}]"),
        ("a.md", f"@{TOKEN}"),
        ("a.jsonl", f'{{"text": "a", "kind": "{TOKEN}"}}'),
        ("a.jsonl", f'{{"text": "a", "deep": [{{"x": "a\\n{TOKEN}"}}]}}'),
    ],
)
def test_a_secret_is_named_but_never_shown(project, name, source):
    plan = project.take(name, source)
    [problem] = plan.problems
    assert plan.records == []
    assert "a GitHub token" in problem.message
    assert "a1b2" not in problem.message.lower()


def test_thousands_of_edits_are_planned_quickly():
    def draft(n, port):
        text = f"Service {n} listens on port {port}"
        fields = {"thread": "a.md", "ref": statement_ref(text), "position": n}
        return Draft(text=text, fields=fields, path="a.md", form="statement")

    stored = [draft(n, 70_000) for n in range(2000)]
    existing = [
        build_record(d.text, d.fields, id=f"m{n}", author="human:a", created=NOW)
        for n, d in enumerate(stored)
    ]
    drafts, ids = [draft(n, 80_000) for n in range(2000)], iter(map(str, range(2000)))
    start = time.process_time()
    plan = plan_import(
        drafts, existing, actor="human:a", now=NOW, new_id=lambda _: next(ids), permit=allow
    )
    assert time.process_time() - start < 10
    assert [r.supersedes for r in plan.records] == [(r.id,) for r in existing]
