"""gitmem beside real git: its shapes, its other writers, and what people do by hand."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gitmem.store.store import Store
from tests.repos import Repo

WRITER = """
import sys, gitmem
memory = gitmem.Memory()
for n in range(25):
    print(memory.remember(f"worker {sys.argv[1]} finished batch {n}").id)
"""


def round_trip(repo):
    repo.run("init")
    old = repo.remember("The API listens on port 8080.")
    new = repo.remember("The API listens on port 9090.", "--supersedes", old)
    repo.remember("My editor is Helix.", "--private")
    assert repo.load({"text": f"turn {n}", "kind": "note"} for n in range(40))["created"] == 40
    assert repo.recall("API port") == [new]
    assert [event["op"] for event in repo.json("why", old)["events"]] == ["remember", "supersede"]
    repo.git("fsck", "--strict")


def test_8_processes_that_write_25_memories_each_leave_200(repo):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, str(n)], cwd=repo.path, stdout=subprocess.PIPE
        )
        for n in range(8)
    ]
    while any(writer.poll() is None for writer in writers):
        repo.git("pack-refs", "--all", check=False)
        time.sleep(0.1)
    acknowledged = {id for writer in writers for id in writer.communicate()[0].decode().split()}
    assert len(acknowledged) == 200
    assert {entry["id"] for entry in repo.json("list")["results"]} == acknowledged
    assert repo.git("rev-list", "--count", "gitmem/main") == "201"
    assert repo.git("fsck", "--strict", "--no-dangling", check=False).err == ""


def test_a_write_that_loses_the_race_to_plain_git_is_made_again(repo, monkeypatch):
    publish, rivals = Store._publish, [{"facts/rival.md": "Written by hand."}]

    def late(*arguments):
        if rivals:
            repo.commit_by_hand(rivals.pop())
        return publish(*arguments)

    monkeypatch.setattr(Store, "_publish", late)
    repo.remember("Deploy on Tuesdays.")
    assert len(repo.json("list")["results"]) == 2


def test_no_command_touches_the_index_head_or_work_tree(fresh):
    fresh.write("CLAUDE.md", "- Use pnpm.\n")
    fresh.git("add", "CLAUDE.md")
    fresh.write("app.py", "unsaved work\n")

    def state():
        files = [p for p in fresh.path.rglob("*") if p.is_file() and ".git" not in p.parts]
        files += [
            fresh.path / ".git" / name for name in ("index", "HEAD", "config", "refs/heads/main")
        ]
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    before = state()
    fresh.run("init")
    id = fresh.remember("Deploy on Tuesdays.", "--cites", "app.py")
    for command in ("decide", "reopen", "pin", "unpin", "retire"):
        fresh.run(command, id, "--why", "A reason.")
    for command in (
        *(f"undo {fresh.tip}", f"edit {id} --topic x", f"show {id}", f"why {id}", "import ."),
        *("recall deploy", "recall deploy --as-of 2030-01-01", "list", "log", "status", "export"),
    ):
        fresh.run(*command.split())
    assert state() == before


class TestShapes:
    def test_no_commit_yet_and_no_git_identity(self, tmp_path, home):
        (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
        Repo(tmp_path).git("init", "--quiet", "empty")
        round_trip(Repo(tmp_path / "empty"))

    def test_bare(self, fresh, tmp_path):
        fresh.git("clone", "--quiet", "--bare", ".", tmp_path / "bare.git")
        round_trip(Repo(tmp_path / "bare.git"))

    def test_submodule(self, fresh, tmp_path):
        inner = Repo.create(tmp_path / "inner")
        fresh.git("-c", "protocol.file.allow=always", "submodule", "add", inner.path, "lib")
        round_trip(Repo(fresh.path / "lib"))
        assert fresh.git("branch", "--list", "gitmem/*") == ""

    def test_odd_path(self, tmp_path):
        round_trip(Repo.create(tmp_path / "my répo #1 100%"))

    @pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
    def test_formats_that_libgit2_refuses(self, tmp_path, option):
        if Repo(tmp_path).git("init", option, "probe", check=False).status:
            pytest.skip(f"this git has no {option}")
        round_trip(Repo.create(tmp_path / "project", option))

    @pytest.mark.parametrize("options", [[], ["--filter=blob:none"]])
    def test_a_clone_finds_the_memory(self, repo, tmp_path, options):
        id = repo.remember("Deploy on Tuesdays.")
        repo.run("pin", id, "--why", "Key.")
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("clone", "--quiet", *options, repo.path.as_uri(), tmp_path / "clone")
        clone = Repo(tmp_path / "clone")
        assert clone.json("init")["created"] is False
        assert clone.recall("deploy") == [id]
        assert len(clone.json("why", id)["events"]) == 2

    def test_worktrees_subfolders_and_a_rename_share_one_memory(self, repo, tmp_path):
        id = repo.remember("My scratch port is 6001.", "--private")
        repo.git("worktree", "add", "--quiet", "-b", "topic", tmp_path / "linked")
        assert Repo(tmp_path / "linked").recall("scratch port") == [id]
        repo.write("src/deep/x.py", "")
        moved = repo.path.rename(tmp_path / "renamed")
        assert Repo(moved / "src" / "deep").recall("scratch port") == [id]

    def test_a_folder_that_is_no_repository(self, tmp_path):
        assert "not in a git repository" in Repo(tmp_path).refuses("init")

    def test_no_init(self, fresh):
        assert "run `gitmem init`" in fresh.refuses("recall", "anything")

    def test_a_branch_in_the_way(self, fresh):
        fresh.git("branch", "gitmem")
        assert "git branch -m" in fresh.refuses("init")


def test_init_twice_changes_nothing_and_names_the_files_it_sees(fresh):
    fresh.commit(
        {"AGENTS.md": "- Use pnpm.", ".cursor/rules/a.mdc": "Use tabs.", "README.md": "Hi"}
    )
    assert sorted(fresh.json("init")["importable"]) == [".cursor/rules/a.mdc", "AGENTS.md"]
    fresh.run("import", "AGENTS.md")
    tip = fresh.tip
    assert fresh.json("init")["importable"] == [".cursor/rules/a.mdc"]
    assert fresh.tip == tip


def test_a_file_that_gitmem_exported_is_not_offered_for_import(repo):
    repo.remember("Use pnpm.", "--kind", "decision")
    repo.run("export", "--format", "agents")
    repo.write("CLAUDE.md", "@AGENTS.md\n")
    assert repo.json("status")["importable"] == []
    repo.write("AGENTS.md", (repo.path / "AGENTS.md").read_text() + "\n- Use tabs.\n")
    assert repo.json("status")["importable"] == ["AGENTS.md"]


def test_a_lock_left_by_a_crash_does_not_wedge_the_store(repo):
    lock = repo.write(".git/refs/heads/gitmem/main.lock", "")
    os.utime(lock, (0, 0))
    assert repo.show(repo.remember("Still works."))["text"] == "Still works."


def test_the_index_follows_a_branch_that_was_reset_and_pruned(repo):
    kept = repo.remember("Deploy on Tuesdays.")
    lost = repo.remember("Use pnpm.")
    repo.run("why", lost)
    repo.git("update-ref", "refs/heads/gitmem/main", "gitmem/main~")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    assert [entry["id"] for entry in repo.json("list")["results"]] == [kept]
    assert "no memory has the id" in repo.refuses("why", lost)


def test_git_mem_is_the_same_program(repo):
    folder = str(Path(sys.executable).parent)
    assert shutil.which("git-mem", path=folder), "install gitmem into the environment that tests it"
    status = repo.git("mem", "status", "--json", PATH=folder + os.pathsep + os.environ["PATH"])
    assert json.loads(status)["commit"] == repo.tip


class TestByHand:
    def test_a_checkout_of_the_branch_never_reverts_a_write(self, repo):
        with repo.memory_checkout() as checkout:
            checkout.write("facts/mine.md", "Written by hand.")
            repo.remember("Deploy on Tuesdays.")
            checkout.commit({})
        assert len(repo.json("list")["results"]) == 2

    def test_a_file_with_only_a_sentence_is_a_memory(self, repo):
        repo.commit_by_hand({"decisions/tabs.md": b"\xef\xbb\xbfIndent with tabs.\r\n"})
        [entry] = repo.json("list")["results"]
        assert [entry[key] for key in ("text", "kind", "status", "author", "created")] == [
            "Indent with tabs.",
            "decision",
            "decided",
            "human:alice",
            "2026-03-03T10:00:00Z",
        ]
        repo.run("retire", entry["id"], "--why", "No.", actor="human:bob", now="2026-04-01")
        assert repo.show(entry["id"]) == entry | {
            "status": "retired",
            "warnings": ["not served: retired"],
        }

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            ("---\nid: [oops\n---\nText", "not valid YAML"),
            ("---\nid: a\nText", "no closing"),
            ("---\nstatus: maybe\n---\nText", "status: 'maybe' is not known"),
            ("---\nkind: fact\n---\n", "the text is empty"),
            ("---\na: &x [1]\nb: *x\n---\nText", "alias"),
            ("<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n", "conflict markers"),
            (b"\x89PNG\x00\x00\xff\xfe\xfd\xfc", ""),
        ],
    )
    def test_a_broken_file_is_reported_skipped_and_left_alone(self, repo, content, cause):
        repo.commit_by_hand({"facts/broken.md": content})
        blob = repo.git("rev-parse", "gitmem/main:facts/broken.md")
        id = repo.remember("Deploy on Tuesdays.")
        ran = repo.attempt("recall", "deploy")
        assert ran.out.startswith(id) and "skipped facts/broken.md" in ran.err and cause in ran.err
        assert [problem["path"] for problem in repo.json("status")["problems"]] == [
            "facts/broken.md"
        ]
        assert len(repo.json("log")["events"]) == 3
        assert repo.git("rev-parse", "gitmem/main:facts/broken.md") == blob

    def test_asking_for_a_broken_memory_names_its_fault(self, repo):
        shown = repo.show(repo.remember("Deploy on Tuesdays."))
        repo.commit_by_hand({shown["path"]: "---\ntrust: lots\n---\nText"})
        assert "cannot be read: trust" in repo.refuses("retire", shown["id"], "--why", "No.")

    def test_a_copied_file_does_not_take_over_the_id(self, repo):
        shown = repo.show(repo.remember("Deploy on Tuesdays."))
        copy = repo.git("show", f"gitmem/main:{shown['path']}").replace("Tuesdays", "Fridays")
        repo.commit_by_hand({"facts/2026-03/a-copy.md": copy})
        assert repo.show(shown["id"]) == shown
        assert "id is taken" in repo.json("status")["problems"][0]["message"]

    def test_a_newer_format_is_refused_naming_the_upgrade(self, repo):
        repo.commit_by_hand({"gitmem.toml": "format_version = 2\n"})
        for command in (["init"], ["list"], ["remember", "x"]):
            assert "upgrade gitmem" in repo.refuses(*command)

    def test_a_broken_policy_stops_writes_but_not_reads(self, repo):
        id = repo.remember("Deploy on Tuesdays.")
        repo.commit_by_hand({"gitmem.toml": "[oops"})
        assert repo.recall("deploy") == [id]
        assert "gitmem.toml cannot be read" in repo.refuses("remember", "x")
