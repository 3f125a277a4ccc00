"""Each way round a run of git gives the answer that git gives."""

import pygit2
import pytest

from gitmem.store import checkout, config, refs
from gitmem.store.checkout import discover
from gitmem.store.git import Git
from tests.repos import Repo

PATTERNS = [
    ("refs/heads", "refs/remotes"),
    ("refs/remotes/*/gitmem/main",),
    ("refs/remotes/*/gitmem/**",),
    ("refs/heads/gitmem/review/",),
    ("refs/heads/gitmem/main", "refs/gitmem/shelf/"),
    ("refs/heads/mai",),
]


def refuse(*_):
    raise pygit2.GitError("this kind of repository is not supported")


def by_git(monkeypatch, work):
    with monkeypatch.context() as patch:
        patch.setattr(checkout, "_found_by_libgit2", lambda *_: None)
        patch.setattr(refs, "_repository", refuse)
        return work()


def without_git(monkeypatch, work):
    with monkeypatch.context() as patch:
        patch.setattr(Git, "raw", lambda *_, **__: pytest.fail("git was run"))
        return work()


def test_a_repository_is_found_where_git_finds_it(fresh, tmp_path, monkeypatch):
    fresh.write("src/deep/file", "")
    fresh.git("worktree", "add", "--quiet", tmp_path / "linked")
    fresh.git("worktree", "add", "--quiet", "--detach", tmp_path / "detached")
    fresh.git("init", "--quiet", "--bare", "inner.git")
    fresh.git("init", "--quiet", "unborn")
    (tmp_path / "link").symlink_to(fresh.path / "src")
    moved = Repo.create(tmp_path / "moved")
    moved.git("config", "core.worktree", fresh.path)
    (tmp_path / "apart").mkdir()
    (tmp_path / "apart" / ".git").symlink_to(Repo.create(tmp_path / "real").path / ".git")
    outside = ("linked", "detached", "link", "moved", "apart")
    inside = [fresh.path / name for name in (".", "src/deep", ".git/refs", "inner.git", "unborn")]
    for folder in (*inside, *(tmp_path / name for name in outside)):

        def look(folder=folder):
            return discover(folder), discover(folder).head()

        assert look() == by_git(monkeypatch, look), folder
    for folder in (fresh.path / "src", tmp_path / "linked", tmp_path / "detached"):
        assert without_git(monkeypatch, lambda folder=folder: discover(folder).head())[0]


@pytest.mark.parametrize("packed", [False, True])
def test_refs_are_listed_as_git_lists_them(fresh, monkeypatch, packed):
    names = ("gitmem/main", "gitmem/mainly", "gitmem/review/a", "gitmem/review/b/c", "naïve", "x")
    for name in names:
        for place in ("heads", "remotes/origin", "remotes/a/b"):
            fresh.git("update-ref", f"refs/{place}/{name}", "HEAD")
    fresh.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/x")
    if packed:
        fresh.git("pack-refs", "--all")
        fresh.git("update-ref", "refs/remotes/origin/x", fresh.commit({"new": ""}))
        fresh.git("checkout", "--quiet", "x")
    folder = fresh.path / ".git"

    def look():
        listings = [list(refs.listed(folder, *patterns).items()) for patterns in PATTERNS]
        return listings, discover(fresh.path).head()

    assert without_git(monkeypatch, look) == by_git(monkeypatch, look)


def test_a_changed_setting_is_seen_at_once(fresh, home, monkeypatch):
    def name():
        return discover(fresh.path).user[0]

    assert name() == "alice"
    fresh.git("config", "includeIf.onbranch:work.path", home / "work")
    fresh.git("checkout", "--quiet", "-b", "work")
    assert name() == "alice"
    (home / "work").write_text("[user]\nname = bob\n[commit]\ngpgSign\n")
    assert name() == "bob" and config.is_on(fresh.path / ".git", "commit.gpgsign")
    fresh.git("checkout", "--quiet", "main")
    assert name() == "alice"
    monkeypatch.setenv("GIT_AUTHOR_NAME", " <carol>, ")
    assert name() == "carol"
