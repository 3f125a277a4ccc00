"""Private memories outlive their clone, and reach no other project."""

import shutil
import sys

import pytest

from gitmem.store import folders
from tests.repos import Repo, Team
from tests.talks import Talk

MINE = "My staging login is the one named zqwalrus."
OTHER = "I review on Fridays."
LATER = "2026-03-04T10:00:00Z"


@pytest.fixture(autouse=True)
def no_model(home, monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def private(repo):
    return sorted(one["text"] for one in repo.json("list", "--private")["results"])


def clone(source, path, *options):
    """By the same person. It starts a memory if none was pushed."""
    source.git("clone", "--quiet", *options, source.path.as_uri(), path)
    Repo(path).run("init", now=LATER)
    return Repo(path)


def stored(*clones):
    inside = [one.path / ".git/gitmem/private.git" for one in clones]
    places = [*inside, *folders.copies_folder().iterdir()]
    files = (file for one in clones for file in (one.path / ".git/gitmem").glob("*.sqlite*"))
    indexed = b"".join(file.read_bytes() for file in files).decode(errors="replace")
    return indexed + "".join(Repo(place).everything() for place in places)


@pytest.mark.parametrize("options", [(), ("--depth", "1")])
def test_a_new_clone_has_them_with_their_history(repo, team, tmp_path, options):
    id = repo.remember(MINE, "--private", "--why", "it was reset")
    repo.commit({"more.py": ""}), repo.git("push", "--quiet", "origin", "main")
    shutil.rmtree(repo.path)
    again = clone(team.remote, tmp_path / "again", *options)
    assert private(again) == [MINE] and "it was reset" in again.run("why", id)
    [copy] = folders.kept_outside(again.path / ".git")["project"]
    if sys.platform != "win32":
        assert copy.stat().st_mode & 0o077 == copy.parent.stat().st_mode & 0o077 == 0


def test_two_clones_share_them_but_not_their_checkpoints(repo, team, tmp_path):
    talk = Talk(repo)
    talk.start(), talk.prompt("Mend the zebra importer"), talk.compact()
    second = clone(team.remote, tmp_path / "second")
    id = repo.remember(MINE, "--private")
    second.remember(OTHER, "--private"), second.run("retire", id, "--why", "it is gone")
    assert private(repo) == [OTHER, MINE] and repo.show(id)["status"] == "retired"
    assert "zebra" in talk.start("resume") and "zebra" not in Talk(second, "s2").start("resume")


def test_one_address_has_many_spellings(repo, team, tmp_path):
    second = clone(team.remote, tmp_path / "second")
    repo.git("remote", "set-url", "origin", "git@forge.invalid:Acme/shop.git")
    second.git("remote", "set-url", "origin", "https://me:pw@forge.invalid:443/acme/shop/")
    repo.remember(MINE, "--private")
    assert private(second) == [MINE]


def test_a_fork_a_teammate_and_a_stranger_get_none(repo, team, fact, tmp_path, monkeypatch):
    repo.remember(MINE, "--private")
    repo.git("clone", "--quiet", "--bare", team.remote.path, tmp_path / "fork.git")
    assert private(clone(Repo(tmp_path / "fork.git"), tmp_path / "fork")) == []
    assert private(team.clone("bob")) == []
    shutil.rmtree(repo.path), shutil.rmtree(team.remote.path)
    monkeypatch.setenv("GITMEM_NOW", LATER)
    stranger = Repo.create(repo.path)
    Team.around(stranger), stranger.run("init", now=LATER)
    assert private(stranger) == []


def test_without_a_remote_the_memory_itself_tells_projects_apart(repo, tmp_path):
    repo.remember(MINE, "--private")
    repo.git("clone", "--quiet", "--bare", ".", backup := tmp_path / "backup.git")
    shutil.rmtree(repo.path)
    from_the_same_template = Repo.create(repo.path)
    from_the_same_template.run("init", now=LATER)
    assert private(from_the_same_template) == []
    shutil.rmtree(repo.path)
    assert private(clone(Repo(backup), repo.path)) == [MINE]


def test_a_purge_reaches_every_copy_and_the_other_clone(repo, team, tmp_path):
    id, kept = repo.remember(MINE, "--private"), repo.remember(OTHER, "--private")
    second = clone(team.remote, tmp_path / "second")
    assert MINE in private(second)
    moved = Repo(repo.path.rename(tmp_path / "moved"))
    moved.git("remote", "remove", "origin")
    moved.run("purge", id, "--yes")
    assert len(list(folders.copies_folder().iterdir())) == 2 and "zqwalrus" not in stored(moved)
    second.run("edit", kept, "--topic", "habits")
    assert private(second) == ["(purged)", OTHER] and "zqwalrus" not in stored(second)


def test_a_copy_that_missed_a_purge_brings_nothing_back(repo, tmp_path):
    id = repo.remember(MINE, "--private")
    repo.run("purge", id, "--yes", GITMEM_DATA_DIR=tmp_path / "in-a-container")
    assert private(repo) == ["(purged)"] and "zqwalrus" not in stored(repo)


def test_a_purge_of_a_user_memory_reaches_the_words_behind_it(repo, tmp_path):
    talk = Talk(repo)
    talk.start(), talk.prompt("Be brief, you zqwindbag")
    quote = ("--kind", "rule", "--quote", "Be brief, you zqwindbag")
    id = repo.remember("Keep answers short.", "--user", *quote, actor="agent:claude-code")
    assert "zqwindbag" in stored()
    Repo(tmp_path).run("purge", id, "--yes")
    repo.run("list")
    assert "zqwindbag" not in stored() + Repo(repo.path / ".git/gitmem/private.git").everything()


def test_a_lost_or_barred_data_folder_loses_nothing(repo, home):
    repo.remember(MINE, "--private")
    shutil.rmtree(home / "data"), (home / "data").touch()
    repo.remember(OTHER, "--private")
    assert "private memories are only in this clone" in repo.attempt("doctor").out
    (home / "data").unlink()
    assert "only in this clone" not in repo.attempt("doctor").out
    shutil.rmtree(repo.path / ".git/gitmem")
    assert private(repo) == [OTHER, MINE]


def test_the_first_releases_private_stores_are_copied_and_joined(fresh, released, tmp_path):
    team = Team.around(fresh)
    team.remote.git("clone", "--quiet", ".", tmp_path / "second")
    clones = {MINE: fresh, OTHER: Repo(tmp_path / "second")}
    for day, (text, one) in enumerate(clones.items(), 1):
        then = {"GITMEM_NOW": f"2026-03-0{day}T10:00:00Z"}
        one.run_release(released, (["init"], "", then), (["remember", text, "--private"], "", then))
    for one in clones.values():
        one.run("status"), shutil.rmtree(one.path)
    assert private(clone(team.remote, tmp_path / "again")) == [OTHER, MINE]
