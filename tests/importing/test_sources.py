import pytest

from gitmem.importing.formats import recognised
from gitmem.importing.sources import MAX_MARKDOWN_BYTES, read_sources
from gitmem.records.errors import InvalidInput


def files(project, name):
    return read_sources([project.root / name], project.root).files


def test_recognised_files():
    offered = [
        *("CLAUDE.md", "web/AGENTS.md", ".cursorrules", ".cursor/rules/a.mdc", "memory.jsonl"),
        *(".claude/rules/a/b.md", ".github/copilot-instructions.md", ".jules/a.md"),
        *(".agents/skills/a/SKILL.md", "docs/adr/0001-a.md", "LEARNINGS.md", "MEMORY.md"),
    ]
    others = [
        *("README.md", "docs/guide.md", "docs/adr/README.md", "docs/adr/0000-template.md"),
        *("vendor/a/CLAUDE.md", "tests/fixtures/AGENTS.md", "docs/agents.md", "docs/memory.md"),
    ]
    assert recognised(offered + others) == offered


def test_a_project_gives_recognised_files_and_a_folder_gives_all(project):
    for name in ("CLAUDE.md", "d/a.md", "d/LICENSE.md", "d/b.py", "d/node_modules/CLAUDE.md"):
        project.write(name, "Ask first.")
    assert (files(project, "."), files(project, "d")) == (["CLAUDE.md"], ["d/a.md"])


def test_links_out_of_a_folder_are_not_followed(project):
    project.write("d/a.md", "Ask first.")
    (project.root / "d/b.md").symlink_to(project.write("../outside.md", "Private."))
    assert files(project, "d") == ["d/a.md"]


def test_a_missing_path_raises(project):
    with pytest.raises(InvalidInput, match="does not exist"):
        project.run("nope.md")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"ab\x00\x00cd", "binary"),
        (b"a" * (MAX_MARKDOWN_BYTES + 1), "over 5 MB"),
        (b"<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n", "conflict markers"),
    ],
    ids=["binary", "large", "conflict"],
)
def test_an_unreadable_file_is_a_problem_and_the_rest_is_read(project, content, cause):
    project.write("a.md", content)
    project.write("b.md", "Ask first.")
    plan = project.run("a.md", "b.md")
    assert [(p.path, cause in p.message) for p in plan.problems] == [("a.md", True)]
    assert project.standing() == ["Ask first."]


def test_an_include_is_followed_once_in_the_scope_of_its_file(project):
    project.write("web/more.md", "Ask first.\n\n@CLAUDE.md")
    [record] = project.read("web/CLAUDE.md", "@more.md\n@./more.md")
    assert (record.text, record.thread, record.paths) == ("Ask first.", "web/more.md", ("web/**",))


def test_an_include_outside_the_project_is_not_followed(project):
    project.write("../outside.md", "Private.")
    plan = project.take("CLAUDE.md", "@../outside.md")
    assert (plan.records, list(map(str, plan.problems))) == (
        [],
        ["CLAUDE.md:1: @../outside.md was not followed: it is outside the project"],
    )


def test_an_outside_file_gets_a_name_that_hides_its_folder(project):
    [record] = project.read("../-home-ada-shop/MEMORY.md", "Ask first.")
    assert record.thread.split("/")[::2] == ["external", "MEMORY.md"]
    assert "ada-shop" not in record.thread


def test_progress_counts_files(project):
    calls = []
    paths = [project.write(name, "Ask first.") for name in ("a.md", "b.md")]
    read_sources(paths, project.root, lambda *call: calls.append(call))
    assert calls == [(1, 2), (2, 2)]
