"""A memory branch that was deleted or rewound, here or on the remote."""

import json
import os

import pytest

from gitmem.store import last_tip
from gitmem.store.store import REF, Store
from tests.repos import AGENT, Repo


def ids(repo):
    return {entry["id"] for entry in repo.json("list")["results"]}


def doctor(repo, *options):
    findings = json.loads(repo.attempt("doctor", "--json", *options).out)["findings"]
    return [finding for finding in findings if finding["link"] == "memory"]


@pytest.mark.parametrize(
    "options", [[], ["--object-format=sha256"], ["--ref-format=reftable"]], ids=" ".join
)
def test_a_deleted_branch_outlasts_gc_and_is_restored(tmp_path, options):
    if Repo(tmp_path).git("init", *options, "probe", check=False).status:
        pytest.skip(f"this git has no {options[0]}")
    repo = Repo.create(tmp_path / "project", *options)
    repo.run("init")
    repo.remember("Deploy on Tuesdays.")
    tip = repo.tip
    repo.git("branch", "-D", "gitmem/main")
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    Repo(tmp_path / "linked").git("gc", "--quiet", "--prune=now")
    assert "`gitmem doctor` restores it" in repo.refuses("init")
    assert "is restored" in doctor(repo)[0]["detail"]
    assert repo.tip == tip
    assert repo.git("fsck", "--strict", "--no-dangling", check=False).err == ""

    repo.git("update-ref", REF, f"{tip}~")
    repo.git("reflog", "expire", "--expire=now", REF)
    last_tip.forget(Store("project", repo.path / ".git"))
    repo.git("gc", "--quiet", "--prune=now")
    assert repo.git("cat-file", "-e", tip, check=False).status


@pytest.mark.parametrize("logs", ["true", "false"])
def test_a_tip_that_has_not_moved_for_weeks_is_kept_from_gc_again(repo, logs):
    repo.git("config", "core.logAllRefUpdates", logs)
    repo.remember("Deploy on Tuesdays.")
    tip = repo.tip
    assert repo.git("rev-list", "--walk-reflogs", "-1", "GITMEM_HEAD") == tip
    repo.git("reflog", "expire", "--expire=now", "GITMEM_HEAD")
    os.utime(repo.path / ".git/gitmem/last-tip", (0, 0))
    repo.run("list")
    repo.git("branch", "-D", "gitmem/main")
    repo.git("gc", "--quiet", "--prune=now")
    doctor(repo)
    assert repo.tip == tip


def test_no_command_starts_from_an_older_remote_copy(repo, team):
    shared = repo.remember("Deploy on Tuesdays.")
    repo.run("sync")
    unshared = repo.remember("Use pnpm.")
    repo.git("branch", "-D", "gitmem/main")
    for command in ("init", "list", "sync", "remember x", "run nightly"):
        assert "was deleted" in repo.refuses(*command.split())
    doctor(repo)
    assert ids(repo) == {shared, unshared}

    repo.git("branch", "-D", "gitmem/main")
    assert "only a person" in repo.refuses("doctor", "--let-go", actor=AGENT)
    doctor(repo, "--let-go")
    assert ids(repo) == {shared}


def test_a_mirror_push_sends_nothing_that_was_dropped(repo, team):
    repo.remember("Carol is on sick leave.")
    tip = repo.tip
    repo.git("update-ref", REF, f"{tip}~")
    repo.run("list")
    repo.git("push", "--quiet", "--mirror", "origin")
    assert team.remote.git("cat-file", "-e", tip, check=False).status


@pytest.mark.parametrize("answer", ["--restore", "--let-go"])
def test_a_rewind_is_noticed_until_a_person_answers(repo, answer):
    dropped = repo.remember("Deploy on Tuesdays.")
    repo.git("update-ref", REF, f"{REF}~")
    later = repo.remember("Use pnpm.")
    repo.git("reflog", "expire", "--expire=now", REF)
    repo.git("gc", "--quiet", "--prune=now")
    assert "was rewound" in repo.attempt("recall", "pnpm").err
    assert "--restore" in doctor(repo)[-1]["fix"]
    assert all(finding["ok"] for finding in doctor(repo, answer))
    assert ids(repo) == ({dropped, later} if answer == "--restore" else {later})


def test_amending_ones_own_commit_is_no_rewind(repo):
    with repo.memory_checkout() as checkout:
        checkout.commit({"facts/mine.md": "Written by hnad."})
        repo.run("list")
        checkout.write("facts/mine.md", "Written by hand.")
        checkout.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    assert "rewound" not in repo.attempt("recall", "hand").err


@pytest.mark.parametrize(
    ("change", "word"), [((REF, f"{REF}~"), "force-pushed"), (("-d", REF), "deleted")]
)
def test_a_person_gives_the_remote_back_what_it_lost(repo, team, change, word):
    repo.remember("Deploy on Tuesdays.")
    repo.run("sync")
    team.remote.git("update-ref", *change)
    assert f"was {word} on origin" in repo.attempt("sync").err
    repo.run("sync", "--share")
    assert team.remote.tip == repo.tip
