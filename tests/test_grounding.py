"""Memories that rest on code: cites, and facts learned on a branch."""

import pytest

from tests.repos import Repo

HEADER = "import os\n\n"
BLOCK = "def timeout():\n    return 30\n"
FOOTER = "\ndef retries():\n    return 3\n"
SOURCE = HEADER + BLOCK + FOOTER
FACT = "The request timeout is thirty seconds."
QUESTION = "request timeout"


class TestCites:
    @pytest.fixture
    def cited(self, repo):
        repo.commit({"src/net.py": SOURCE, "src/old_copy.py": BLOCK})
        return repo.remember(FACT, "--cites", "src/net.py:3-4")

    @pytest.mark.parametrize(
        "files",
        [
            {"src/net.py": "# A licence.\n" + SOURCE.replace("return 3\n", "return 5\n")},
            {"src/net.py": HEADER + FOOTER + BLOCK},
            {"src/net.py": SOURCE.replace("\n", "  \r\n")},
            {"src/net.py": "class Net:\n    def timeout():\n\n        return 30\n"},
            {"src/net.py": None, "lib/http.py": SOURCE},
            {"src/net.py": HEADER + FOOTER, "app.py": BLOCK},
        ],
    )
    def test_a_move_a_rename_or_an_edit_elsewhere_is_no_change(self, repo, cited, files):
        repo.commit(files)
        assert repo.warnings(QUESTION) == []

    def test_nor_is_a_rename_that_git_has_not_been_told_of(self, repo, cited):
        (repo.path / "src/net.py").rename(repo.path / "src/http.py")
        assert repo.warnings(QUESTION) == []

    def test_a_change_or_a_deletion_is_stale(self, repo, cited):
        repo.write("src/net.py", SOURCE.replace("30", "60"))
        assert repo.warnings(QUESTION) == [
            "stale: the code that it cites at src/net.py:3-4 has changed"
        ]
        repo.commit({"src/net.py": None})
        assert repo.show(cited)["warnings"] == [
            "stale: it cites src/net.py:3-4, which is gone from this checkout"
        ]

    def test_each_reader_is_judged_by_their_own_checkout(self, repo, cited, tmp_path):
        repo.git("worktree", "add", "--quiet", "-b", "slower", tmp_path / "other")
        other = Repo(tmp_path / "other")
        other.commit({"src/net.py": SOURCE.replace("30", "60")})
        assert (len(other.warnings(QUESTION)), repo.warnings(QUESTION)) == (1, [])

    def test_a_backup_copy_does_not_hide_a_change(self, repo, cited):
        repo.write("src/net.py.bak", SOURCE)
        repo.write("src/net.py", SOURCE.replace("30", "60"))
        assert repo.warnings(QUESTION)[0].startswith("stale")

    def test_a_twin_line_does_not_hide_a_change(self, repo):
        repo.commit({"a.ini": "[web]\ntimeout = 30\n[jobs]\ntimeout = 30\n"})
        repo.remember(FACT, "--cites", "a.ini:2")
        repo.commit({"a.ini": "[web]\ntimeout = 60\n[jobs]\ntimeout = 30\n"})
        assert repo.warnings(QUESTION)[0].startswith("stale")

    def test_a_whole_file_is_cited_from_a_subfolder(self, repo):
        repo.commit({"src/net.py": SOURCE})
        id = Repo(repo.path / "src").remember(FACT, "--cites", "net.py")
        assert repo.show(id)["cites"][0].startswith("src/net.py@")
        assert "return 30" not in repo.git("log", "--patch", "gitmem/main")
        repo.write("src/net.py", SOURCE + "more = 1\n")
        assert repo.warnings(QUESTION)[0].startswith("stale")

    def test_revalidate_takes_the_fingerprint_again(self, repo, cited):
        repo.commit({"src/net.py": SOURCE.replace("30", "3 * 10")})
        repo.run("revalidate", cited, "--why", "Same value.")
        assert repo.warnings(QUESTION) == []
        repo.commit({"src/net.py": None, "net.toml": "timeout = 30\n"})
        assert "--cites" in repo.refuses("revalidate", cited, "--why", "Moved.")
        repo.run("revalidate", cited, "--why", "Moved.", "--cites", "net.toml:1")
        assert repo.warnings(QUESTION) == []

    @pytest.mark.parametrize(
        ("cite", "cause"),
        [
            ("nowhere.py", "not a file in this project"),
            ("../outside.txt", "not a file in this project"),
            ("app.py:5-9", "has lines 1 to 1"),
            ("app.py:0", "has lines 1 to 1"),
        ],
    )
    def test_a_bad_cite_is_refused(self, repo, cite, cause):
        repo.write("../outside.txt", "x")
        assert cause in repo.refuses("remember", FACT, "--cites", cite)


class TestUnmerged:
    WARNING = "unmerged: learned on the branch topic, which has not landed"

    @pytest.fixture
    def learned(self, repo):
        """A fact from the branch `topic`, read from `main`, which has moved on too."""
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit({"net.py": SOURCE})
        id = repo.remember(FACT, "--cites", "net.py:3-4")
        repo.commit({"later.py": "later = True\n"})
        assert repo.warnings(QUESTION) == []
        repo.git("switch", "--quiet", "main")
        repo.commit({"other.py": "other = True\n"})
        assert repo.warnings(QUESTION) == [self.WARNING]
        return id

    @pytest.mark.parametrize(
        "how", ["merge --no-ff --no-commit", "merge --squash", "cherry-pick -n ..topic"]
    )
    def test_the_mark_goes_when_the_work_lands(self, repo, learned, how):
        repo.git(*how.split(), *["topic"] * how.startswith("merge"))
        repo.commit({})
        repo.git("branch", "-D", "topic")
        assert repo.warnings(QUESTION) == []
        repo.commit({"net.py": BLOCK})
        assert repo.warnings(QUESTION) == []

    def test_a_clone_that_never_had_the_branch_sees_the_squash(self, repo, learned, tmp_path):
        repo.git("clone", "--quiet", "--no-local", "--single-branch", ".", tmp_path / "clone")
        clone = Repo(tmp_path / "clone")
        clone.git("fetch", "--quiet", "origin", "gitmem/main:gitmem/main")
        assert clone.warnings(QUESTION) == [
            self.WARNING.replace("the branch topic", "another branch")
        ]
        repo.git("merge", "--squash", "topic")
        repo.commit({})
        clone.git("pull", "--quiet")
        assert clone.warnings(QUESTION) == []

    def test_an_abandoned_branch_stays_marked(self, repo, learned):
        repo.git("branch", "-D", "topic")
        assert repo.warnings(QUESTION)[0].startswith("unmerged")

    def test_a_fact_learned_before_the_first_commit(self, repo):
        repo.git("switch", "--quiet", "--create", "topic")
        repo.remember(FACT)
        repo.git("switch", "--quiet", "main")
        assert repo.warnings(QUESTION) == []
        repo.git("switch", "--quiet", "topic")
        repo.commit({"net.py": SOURCE})
        repo.git("switch", "--quiet", "main")
        assert repo.warnings(QUESTION) == [self.WARNING]

    def test_work_that_only_removes_code(self, repo):
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit({"app.py": None})
        repo.remember(FACT)
        repo.git("switch", "--quiet", "main")
        assert repo.warnings(QUESTION) == [self.WARNING]
        repo.git("merge", "--squash", "topic")
        repo.commit({})
        assert repo.warnings(QUESTION) == []

    def test_a_decision_holds_on_every_branch(self, repo):
        repo.git("switch", "--quiet", "--create", "topic")
        repo.commit({"net.py": SOURCE})
        assert "branch" not in repo.show(repo.remember(FACT, "--kind", "decision"))
