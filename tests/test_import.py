"""Import and export through the command line. `tests/importing` covers each format."""

import re

import pytest

from tests.repos import AGENT, SHARED, Repo

RULES = "# Testing\n\n- Run the tests on port 8080.\n- Never mock the database.\n"


def test_an_import_is_one_commit_and_a_second_adds_nothing(repo):
    repo.write("CLAUDE.md", RULES)
    start = repo.tip
    assert "Would import 2 memories" in repo.run("import", ".", "--dry-run")
    assert repo.tip == start
    assert repo.json("import", ".")["created"] == 2
    assert (
        repo.git("log", "--format=%s", f"{start}..gitmem/main")
        == "import: 2 memories from CLAUDE.md"
    )
    assert {entry["tier"] for entry in repo.json("list")["results"]} == {"strategic"}
    again = repo.json("import", "CLAUDE.md")
    assert (again["created"], again["skipped"], again["commit"]) == (0, 2, None)


def test_an_edited_source_supersedes_what_changed(repo):
    repo.write("CLAUDE.md", RULES)
    repo.run("import", "CLAUDE.md")
    repo.write("CLAUDE.md", RULES.replace("8080", "9090"))
    assert "Imported 1 memory, superseding 1, 1 already known" in repo.run("import", "CLAUDE.md")
    served = repo.run("recall", "which port do tests use")
    assert "9090" in served and "8080" not in served


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Deploy with Heroku", "Deploy with Fly.io"),
        ("Use pnpm [trust:0.9|hits:1]", "Use pnpm [trust:0.3|hits:1]"),
    ],
)
def test_a_changed_name_or_tag_is_an_edit(repo, old, new):
    [first] = repo.json("import", repo.write("CLAUDE.md", f"- {old}\n"))["results"]
    [second] = repo.json("import", repo.write("CLAUDE.md", f"- {new}\n"))["results"]
    assert second["supersedes"] == [first["id"]]


def test_an_undone_import_can_be_made_again(repo):
    repo.write("CLAUDE.md", RULES)
    repo.run("undo", repo.json("import", ".")["commit"])
    assert repo.json("import", ".")["created"] == 2


def test_instructions_are_peoples_words_whoever_imports_them(repo):
    repo.write("CLAUDE.md", RULES)
    assert {r["source"] for r in repo.json("import", ".", actor=AGENT)["results"]} == {"direct"}


def test_an_export_round_trips(repo, tmp_path):
    old = repo.remember("Use npm.\n\n```sh\nnpm ci\n```", "--kind", "decision", "--field", "n=3")
    repo.remember("Use pnpm.", "--supersedes", old, "--path", "web/**", now="2026-04-01")
    repo.remember("日本語 \u2028 text", "--topic", "no", "--expires", "2030-01-01", actor=AGENT)
    repo.remember("Private words.", "--private")
    repo.run("export", "-o", tmp_path / "all.jsonl")
    other = Repo.create(tmp_path / "other")
    other.run("init")
    assert other.json("import", tmp_path / "all.jsonl")["created"] == 3
    assert other.run("export") == repo.run("export")
    assert "Private" not in repo.run("export") and "Private" in repo.run("export", "--private")
    assert "## Decisions" in repo.run("export", "--format", "markdown")


def test_an_old_export_does_not_take_back_an_edit(repo, tmp_path):
    id = repo.remember("Use npm.")
    repo.run("export", "-o", tmp_path / "old.jsonl")
    repo.run("edit", id, "--text", "Use npm 11.")
    assert repo.json("import", tmp_path / "old.jsonl")["skipped"] == 1


def test_a_file_with_nothing_readable_fails(repo):
    repo.write("bad.jsonl", '{"text": "x", "created": "someday"}\n')
    assert "bad.jsonl:1: created: 'someday' is not a date" in repo.refuses("import", "bad.jsonl")


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data/real-files is not there")
def test_real_projects_import_whole(repo, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    files = [
        repo.write(re.sub(r"/dot-", "/.", name).replace(".md.txt", ".md"), file.read_bytes())
        for file in sorted((SHARED / "real-files").rglob("*"))
        if file.is_file() and "LICENSE" not in (name := file.relative_to(SHARED).as_posix())
    ]
    done = repo.json("import", *files)
    [problem] = done["problems"]
    assert (len(files), problem["message"][-21:]) == (38, "there is no such file")
    stored = sorted(entry["text"] for entry in repo.json("list")["results"])
    assert stored == sorted(record["text"] for record in done["results"])
    assert repo.json("import", *files)["created"] == 0
