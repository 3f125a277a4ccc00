"""A person's own memory, in a repository without `gitmem init` and in a plain folder."""

import json
from contextlib import chdir
from pathlib import Path

import pytest

from gitmem import Memory, StoreError
from gitmem.cli import mcp_tools
from gitmem.store import folders
from tests.capture.conftest import PNPM, SAID, Reader, standing
from tests.repos import AGENT, Repo
from tests.talks import Talk, is_denied

SHORT = "Keep answers short."


def files_of(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.path.rglob("*")}


def failures():
    log = folders.personal_folder() / "gitmem" / "activity.jsonl"
    lines = log.read_text().splitlines() if log.exists() else []
    return [line for line in lines if not json.loads(line)["ok"]]


@pytest.fixture
def plain(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    return Repo(folder)


@pytest.fixture(params=["repository", "plain folder"])
def folder(request, tmp_path, plain):
    """It has no memory, and must be left exactly as it is."""
    folder = plain if request.param == "plain folder" else Repo.create(tmp_path / "other")
    folder.write("todo.txt", "one\n")
    before = files_of(folder)
    yield folder
    assert files_of(folder) == before and failures() == []


@pytest.mark.parametrize("folder", ["repository"], indirect=True)
def test_a_user_memory_is_kept_seen_changed_and_dropped(folder, repo):
    assert folder.json("list", "--user")["results"] == []
    id = folder.remember(SHORT, "--user", "--kind", "rule")
    assert repo.show(id)["store"] == "user" and folder.recall("short answers") == [id]
    folder.run("edit", id, "--topic", "style")
    folder.run("pin", id, "--why", "it matters")
    folder.run("undo", folder.json("log")["events"][-1]["commit"])
    assert folder.show(id)["topic"] == "style" and SHORT in folder.run("why", id)
    new = folder.remember("Keep answers under five lines.", "--supersedes", id)
    assert "five lines" in folder.run("export", "--user")
    folder.run("outcome", "bad", new, "--why", "it was too short")
    folder.run("revalidate", new, "--why", "it is right after all")
    folder.run("retire", new, "--why", "no longer")
    assert standing(repo) == []
    folder.run("purge", new, "--yes")
    assert "five lines" not in Repo(folders.user_store_folder()).everything()


@pytest.mark.parametrize("folder", ["plain folder"], indirect=True)
def test_the_user_store_is_synced_and_imported_into(folder, tmp_path):
    folder.git("init", "--quiet", "--bare", remote := tmp_path / "mine.git")
    (notes := tmp_path / "mine.md").write_text(f"- {SHORT}\n")
    folder.run("import", notes, "--user")
    folder.run("sync", "--user", remote)
    assert "answers short" in Repo(remote).everything()


def test_what_needs_a_project_is_still_refused(folder):
    folder.remember(SHORT, "--user")
    for command in (["remember", "Port 80."], ["remember", "Port 80.", "--private"], ["sync"]):
        assert " init`" in folder.refuses(*command)
    assert " init`" in folder.refuses("run", "nightly") + folder.refuses("status")
    assert standing(folder) == [SHORT]


def test_python_opens_a_plain_folder_only_if_asked(plain):
    with pytest.raises(StoreError, match="not in a git repository"):
        Memory(plain.path)
    with Memory(plain.path, anywhere=True) as memory:
        assert memory.remember(SHORT, store="user").store == "user"


def test_an_open_memory_moves_on_to_the_project(fresh):
    with Memory(fresh.path) as memory:
        memory.remember(SHORT, store="user")
        assert memory.init() and memory.remember("The port is 80.").store == "project"
        assert len(memory.list()) == 2


@pytest.mark.parametrize("folder", ["repository"], indirect=True)
def test_hooks_do_nothing_without_connect_user(folder):
    folder.remember(SHORT, "--user", "--kind", "rule")
    assert Talk(folder).send(0) == {}
    (folders.personal_folder() / "gitmem" / "activity.jsonl").unlink(missing_ok=True)


def test_a_personal_rule_is_captured_loaded_and_guarded(folder, reader, repo):
    folder.run("connect", "claude-code", "--user")
    id = Reader(folder, reader.folder).keeps(SAID, PNPM | {"personal": True})
    talk = Talk(folder, "next")
    assert PNPM["text"] in talk.start() and repo.show(id)["store"] == "user"
    assert is_denied(talk.before("npm install left-pad"))
    assert not is_denied(talk.before("npm install left-pad"))
    assert not is_denied(talk.before("git commit -am done"))


def test_a_folders_own_matters_go_nowhere_else(folder, reader, repo, tmp_path):
    folder.run("connect", "claude-code", "--user")
    report = Reader(folder, reader.folder).hears(SAID, PNPM)
    assert "only about this folder" in report["notices"][0]
    talk = Talk(folder)
    assert "gitmem init" in talk.send(0)["systemMessage"]
    talk.prompt("Fix the zebra importer")
    talk.ran("make zebra", "make: *** No rule to make target 'zebra'.", code=2)
    talk.ran("make zebras"), talk.opened("todo.txt", "Edit"), talk.compact()
    assert talk.stop() == ""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    there = Talk(Repo(elsewhere), "there")
    assert there.start("resume") == there.prompt("Use pnpm for zebra") == ""
    assert there.before("make zebra") == there.before("npm install left-pad") == {}
    assert standing(repo) == standing(folder) == []


def test_an_agent_records_a_personal_rule_through_mcp(folder):
    folder.run("connect", "claude-code", "--user")
    talk = Talk(folder)
    talk.start(), talk.prompt("Never edit todo.txt, in any of my projects")
    rule = {"text": "Never edit todo.txt.", "kind": "rule", "quote": "Never edit todo.txt"}
    rule["fields"] = {"guard_paths": ["todo.txt"]}
    with chdir(folder.path):
        refused = mcp_tools.call("remember", dict(rule), "claude-code", "s1")
        kept = mcp_tools.call("remember", rule | {"personal": True}, "claude-code", "s1")
    assert "only about this folder" in refused["error"] and kept["store"] == "user"
    assert is_denied(talk.before_edit("todo.txt", content="two\n"))
    assert folder.json("show", kept["id"], actor=AGENT)["author"] == "human:alice"
    assert folders.kept_outside(None)["personal"] == [Path.home() / "data" / "personal"]
