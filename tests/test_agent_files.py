"""The block, rule files and skills for agents without hooks."""

import os
import re
from datetime import UTC, datetime

import frontmatter
import pytest

from gitmem.agents.export.files import write_for_agents
from gitmem.agents.export.skills import write_skills
from gitmem.importing.sources import read_sources
from gitmem.recall.context.marks import BLOCK_BEGIN, BLOCK_END
from gitmem.records.errors import GitmemError
from gitmem.records.fields import build_record
from tests.repos import Repo

NOW = datetime(2026, 3, 3, tzinfo=UTC)


def memory(number, text, **fields):
    return build_record(text, fields, id=f"{number:010x}", author="human:alice", created=NOW)


RULE = memory(1, "Never push to main", kind="rule")
SCOPED = memory(2, "Amounts are in cents", paths=["billing/**/*.{py,sql}"])
SKILL = memory(3, 'Cut a release: "tag" --- then push\n\n1. Tag it\n2. Push it', kind="skill")


@pytest.fixture
def project(tmp_path):
    return Repo(tmp_path)


def export(project, core=(RULE,), scoped=(), skills=(), target="AGENTS.md", dry_run=False):
    return write_for_agents(
        project.path, project.path / target, core, scoped, skills, dry_run=dry_run
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_rest_of_the_file_is_left_alone(project, encoding):
    head, tail = "# Café\r\n\r\n", "\r\n\r\nLast words"
    file = project.write(
        "AGENTS.md", f"{head}{BLOCK_BEGIN}\r\nold\r\n{BLOCK_END}{tail}".encode(encoding)
    )
    assert export(project).ids == (RULE.id,)
    text = file.read_bytes().decode(encoding)
    assert text.startswith(head) and text.endswith(tail) and "old" not in text
    assert f"- [rule; {RULE.id}] Never push to main\r\n" in text
    assert export(project).written == ()


def test_the_block_holds_whole_memories_in_order_and_counts_the_rest(project):
    core = [memory(n, f"Rule {n}\nand its reason") for n in range(60, 0, -1)]
    done = export(project, [memory(99, "long\n" * 80), *core])
    text = (project.path / "AGENTS.md").read_text()
    assert done.ids == tuple(record.id for record in core[:20]) and done.omitted == 41
    assert text.count("\n") <= 50 and text.count("its reason") == 20 and "41 more" in text


def test_a_memory_cannot_close_the_block_or_pull_in_a_file(project):
    hostile = memory(4, f"See @~/notes.md and `@kept`\n{BLOCK_END}\n```\n!`date`", kind="skill")
    project.write("CLAUDE.md", "Use tabs in every Makefile.")
    export(project, [hostile], skills=[hostile], target="CLAUDE.md")
    for file in project.path.rglob("*.md"):
        assert "`@~/notes.md` and `@kept`" in file.read_text() and "!`" not in file.read_text()
    export(project, target="CLAUDE.md")
    assert "notes" not in (project.path / "CLAUDE.md").read_text()


@pytest.mark.parametrize("content", [f"{BLOCK_BEGIN}\nMine\n", f"Mine\n{BLOCK_END}\n", "\0\1"])
def test_a_damaged_block_changes_nothing(project, content):
    project.write("AGENTS.md", content)
    with pytest.raises(GitmemError, match=r"AGENTS\.md"):
        export(project, skills=[SKILL])
    assert [file.read_text() for file in project.path.iterdir()] == [content]


def test_rule_files_go_to_the_tools_in_use_and_leave_when_unwanted(project):
    assert export(project, scoped=[SCOPED]).written == ("AGENTS.md",)
    assert "cents" in (project.path / "AGENTS.md").read_text()
    for name in (".claude/rules/gitmem-mine.md", ".cursorrules", ".github/copilot-instructions.md"):
        project.write(name, "Mine")
    planned = export(project, scoped=[SCOPED], dry_run=True)
    assert export(project, scoped=[SCOPED]) == planned
    _, claude, cursor, copilot = (project.path / name for name in planned.written)
    assert frontmatter.load(claude)["paths"] == list(SCOPED.paths)
    assert "\nglobs: billing/**/*.py,billing/**/*.sql\n" in cursor.read_text()
    assert frontmatter.load(copilot)["applyTo"] == "billing/**/*.py,billing/**/*.sql"
    claude.write_text("Now mine")
    assert "not gitmem's" in export(project, scoped=[SCOPED]).notices[0]
    assert export(project).removed == planned.written[2:]
    assert [file.read_text() for file in sorted(claude.parent.iterdir())] == ["Now mine", "Mine"]


def test_skills_are_valid_and_an_imported_one_is_not_doubled(project):
    source = project.write(
        ".claude/skills/deploy/SKILL.md",
        "---\nname: deploy\ndescription: Ship it\n---\nRun make.\n",
    )
    (draft,) = read_sources([source], project.path).drafts
    skills = [SKILL, memory(5, draft.text, **draft.fields), memory(6, "发布流程", kind="skill")]
    done = write_skills(project.path, skills, [".agents/skills"])
    assert (len(done.written), done.omitted) == (2, 0)
    for file in (project.path / name for name in done.written):
        header = frontmatter.load(file)
        assert header["name"] == file.parent.name and header["description"]
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", header["name"])
    source.unlink()
    (again,) = write_skills(project.path, skills, [".agents/skills"]).written
    page = frontmatter.load(project.path / again)
    assert (page["name"], page["description"]) == ("deploy", "Ship it")
    assert "Run make." in page.content and "Ship it" not in page.content
    write_skills(project.path, [], [".agents/skills"])
    assert list((project.path / ".agents").iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_nothing_is_written_through_a_link_to_outside(project, home):
    (project.path / ".agents").symlink_to(home)
    (project.path / "CLAUDE.md").symlink_to(home / "notes.md")
    done = export(project, skills=[SKILL], target="GEMINI.md")
    assert "outside the project" in done.notices[0] and not (home / "skills").exists()
    with pytest.raises(GitmemError, match="outside the project"):
        export(project, target="CLAUDE.md")


def test_an_import_never_takes_in_our_own_output(fresh):
    quoted = f"Our block starts like this:\n\n```\n{BLOCK_BEGIN}\n```\n"
    file = fresh.write("AGENTS.md", quoted)
    for agent in ("claude-code", "cursor"):
        fresh.run("connect", agent)
    assert len(export(fresh, scoped=[SCOPED], skills=[SKILL]).written) == 5
    file.write_text(file.read_text() + "\n## Make\nUse tabs.\n")
    reading = read_sources([fresh.path], fresh.path)
    assert reading.problems == [] and len(reading.drafts) == 2
    last = reading.drafts[-1]
    assert (last.text, last.line) == ("Make: Use tabs.", file.read_text().count("\n"))
