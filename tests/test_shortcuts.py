"""Each way round a run of git gives the answer that git gives."""

import pytest

from gitmem.store import checkout, config, refs
from gitmem.store.checkout import discover
from tests.repos import Repo

PATTERNS = [
    ("refs/heads", "refs/remotes"),
    ("refs/remotes/*/gitmem/main",),
    ("refs/remotes/*/gitmem/**",),
    ("refs/heads/gitmem/review/",),
    ("refs/heads/gitmem/main", "refs/gitmem/shelf/"),
    ("refs/heads/mai",),
]


def by_git(monkeypatch, work):
    with monkeypatch.context() as patch:
        patch.setattr(checkout, "around", lambda *_: None)
        for name in ("head", "matching", "value_of"):
            patch.setattr(refs, name, lambda *_: None)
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
    inside = [fresh.path / name for name in (".", "src/deep", ".git/refs", "inner.git", "unborn")]
    for folder in (*inside, *(tmp_path / n for n in ("linked", "detached", "link", "moved"))):

        def look(folder=folder):
            return discover(folder), discover(folder).head()

        assert look() == by_git(monkeypatch, look), folder
    assert checkout.around(fresh.path / "src") and checkout.around(tmp_path / "linked")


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
        return [list(refs.listed(folder, *p).items()) for p in PATTERNS], discover(folder).head()

    assert look() == by_git(monkeypatch, look)
    assert refs.matching(folder, *PATTERNS[0])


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
