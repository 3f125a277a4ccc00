import sys
from pathlib import Path

import pytest

from gitmem.store import revisions
from tests.repos import AGENT


@pytest.fixture
def decision(repo):
    return repo.remember("Keep sessions in Postgres.", "--kind", "decision")


@pytest.mark.parametrize(
    ("commands", "field", "value"),
    [
        (["reopen"], "status", "open"),
        (["reopen", "decide"], "status", "decided"),
        (["retire"], "status", "retired"),
        (["retire", "reopen"], "status", "open"),
        (["pin"], "pinned", True),
        (["pin", "unpin"], "pinned", None),
    ],
)
def test_a_change_of_state_is_one_commit_of_one_line(repo, decision, commands, field, value):
    for command in commands:
        change = repo.json(command, decision, "--why", "A reason.")
        assert change["commit"] == repo.tip
        added, removed, _ = repo.git("show", "--numstat", "--format=", repo.tip).split()
        assert max(added, removed) == "1"
    assert repo.show(decision).get(field) == value
    assert [event["op"] for event in repo.json("why", decision)["events"]] == [
        "remember",
        *commands,
    ]


def test_a_change_of_state_needs_its_reason(repo, decision):
    assert "a reason is needed" in repo.refuses("retire", decision, "--why", " ")


def test_doing_what_is_already_done_commits_nothing(repo, decision):
    change = repo.json("decide", decision, "--why", "Again.")
    assert change == {
        "id": decision,
        "action": "unchanged",
        "commit": None,
        "proposal": None,
        "warnings": [],
    }


def test_an_ambiguous_prefix_lists_the_ids(repo):
    repo.load([{"id": "abc1", "text": "One."}, {"id": "abc2", "text": "Two."}])
    assert "abc1, abc2" in repo.refuses("show", "abc")


def test_edit_changes_text_and_fields_but_not_the_path(repo, decision):
    path = repo.show(decision)["path"]
    repo.run("edit", decision, "Keep logins in Postgres.", "--topic", "auth", "--expires", "2w")
    shown = repo.show(decision)
    assert (shown["text"], shown["topic"], shown["expires"], shown["path"]) == (
        "Keep logins in Postgres.",
        "auth",
        "2026-03-17",
        path,
    )
    repo.run("edit", decision, "--expires", "")
    assert "expires" not in repo.show(decision)
    assert "use decide, reopen or retire" in repo.refuses(
        "edit", decision, "--field", "status=open"
    )
    assert "cannot be removed" in repo.refuses("edit", decision, "--kind", "")


def test_edit_opens_the_editor_and_keeps_a_refused_draft(repo, decision):
    def editor(text):
        script = repo.write("../editor.py", f"import sys; open(sys.argv[1], 'w').write({text!r})")
        return f'"{sys.executable}" "{script}"'

    repo.run("edit", decision, EDITOR=editor("Keep them in Postgres.\n"))
    assert repo.show(decision)["text"] == "Keep them in Postgres."
    conflicted = "<<<<<<< a\nmuch typing\n>>>>>>> b\n"
    draft = Path(
        repo.refuses("edit", decision, EDITOR=editor(conflicted)).split(" is in ")[1].strip()
    )
    assert draft.read_text() == conflicted
    draft.unlink()
    assert "no editor" in repo.refuses("edit", decision)


class TestUndo:
    def test_of_a_write_retires_it_and_keeps_the_file(self, repo, decision):
        assert repo.json("undo", repo.tip[:8])["id"] == decision
        assert repo.show(decision)["status"] == "retired"

    def test_of_a_supersede_and_of_that_undo(self, repo, decision):
        new = repo.remember("Keep sessions in Redis.", "--supersedes", decision)
        repo.run("undo", repo.tip)
        assert repo.recall("where are sessions kept") == [decision]
        assert repo.show(decision)["status"] == "decided"
        repo.run("undo", repo.tip)
        assert repo.recall("where are sessions kept") == [new]

    def test_keeps_later_changes_to_other_fields(self, repo, decision):
        pinned = repo.json("pin", decision, "--why", "Key.")["commit"]
        repo.run("edit", decision, "--topic", "auth")
        repo.run("undo", pinned)
        assert repo.show(decision)["topic"] == "auth" and "pinned" not in repo.show(decision)
        assert repo.json("undo", pinned)["action"] == "unchanged"

    def test_refuses_to_overwrite_a_later_change(self, repo, decision):
        first = repo.json("edit", decision, "--topic", "a")["commit"]
        repo.run("edit", decision, "--topic", "b")
        assert "topic" in repo.refuses("undo", first)

    def test_works_in_the_private_store(self, repo):
        written = repo.json("remember", "My port is 6001.", "--private")
        repo.run("undo", written["commit"])
        assert repo.show(written["id"])["status"] == "retired"

    def test_brings_back_a_file_deleted_by_hand(self, repo, decision):
        repo.run("undo", repo.commit_by_hand({repo.show(decision)["path"]: None}))
        assert repo.recall("sessions") == [decision]

    def test_of_init_is_refused(self, repo):
        assert "nothing to undo" in repo.refuses("undo", repo.tip)


class TestWhy:
    @pytest.fixture
    def chain(self, repo, decision):
        second = repo.remember(
            "Keep sessions in Redis.", "--supersedes", decision, "--why", "Speed."
        )
        repo.remember("Deploy on Tuesdays.")
        third = repo.remember("Use signed cookies.", "--supersedes", second, "--why", "No state.")
        return [decision, second, third]

    def test_follows_the_chain_both_ways(self, repo, chain):
        for id in chain:
            story = repo.json("why", id)
            assert [entry["id"] for entry in story["chain"]] == chain
            assert [event["reason"] for event in story["events"]] == ["", "Speed.", "No state."]

    def test_takes_a_question(self, repo, chain):
        story = repo.json("why", "why did we stop using Redis for sessions?")
        assert [entry["id"] for entry in story["chain"]] == chain
        assert "no memory is about" in repo.refuses("why", "why is the sky blue?")

    def test_a_large_commit_keeps_the_changes_of_a_file_named_by_hand(self, repo, monkeypatch):
        monkeypatch.setattr(revisions, "_MOST_FILES_READ_WHOLE", 1)
        repo.commit_by_hand({"facts/port.md": "The API listens on port 8080."})
        [old] = repo.recall("API port")
        new = repo.remember("The API listens on port 9090.", "--supersedes", old)
        assert {change["id"] for change in repo.json("why", new)["events"][-1]["changes"]} == {
            old,
            new,
        }

    def test_shows_field_changes_and_the_code_of_the_time(self, repo, decision):
        code = repo.commit({"app.py": "pass\n"})
        repo.run("reopen", decision, "--why", "Failover changed.", actor=AGENT)
        repo.commit({"app.py": "later\n"})
        event = repo.json("why", decision)["events"][-1]
        assert (event["actor"], event["code"]) == (AGENT, code)
        assert event["changes"] == [
            {"id": decision, "field": "status", "before": "decided", "after": "open"},
            {"id": decision, "field": "reopened_by", "before": None, "after": AGENT},
        ]
        assert "status: decided -> open" in repo.run("why", decision)

    def test_explains_a_hand_made_commit_from_its_diff(self, repo, decision):
        path = repo.show(decision)["path"]
        file = repo.git("show", f"gitmem/main:{path}").replace("decided", "retired")
        repo.commit_by_hand({path: file}, "We have no sessions now")
        event = repo.json("why", decision)["events"][-1]
        assert [event[key] for key in ("op", "actor", "reason", "by_hand")] == [
            "retire",
            "human:alice",
            "We have no sessions now",
            True,
        ]
        repo.commit_by_hand({path: None})
        assert repo.json("why", decision)["events"][-1]["op"] == "delete"

    def test_log_covers_every_store_oldest_first(self, repo, decision):
        repo.remember("Mine.", "--private", now="2026-03-04")
        repo.run("pin", decision, "--why", "Key.", now="2026-03-05")
        events = [(event["op"], event["store"]) for event in repo.json("log")["events"]]
        assert events == [
            ("init", "project"),
            ("remember", "project"),
            ("init", "private"),
            ("remember", "private"),
            ("pin", "project"),
        ]
        assert [event["op"] for event in repo.json("log", "-n", "1")["events"]] == ["pin"]


def test_undo_says_what_it_restored(repo):
    id = repo.remember("The port is 80.")
    repo.run("retire", id, "--why", "Old.")
    said = repo.run("undo", repo.tip)
    assert "retire: The port is 80." in said and f"{id} status: retired -> active" in said
