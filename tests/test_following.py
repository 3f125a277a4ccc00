"""Imported memories follow the files that they came from."""

import pytest

from tests.repos import AGENT, Team
from tests.talks import Talk

HINTS = "Type hints are required for all code"
PNPM = "Install packages with pnpm"
LINT = "Run the linter before each commit"
TIMEOUT = "Requests to the payment service time out after 30 seconds"


def page(*lines):
    return "".join(f"- {line}\n" for line in lines)


def standing(repo, **options):
    return sorted(one["text"] for one in repo.json("list", **options)["results"] if is_rule(one))


def is_rule(memory):
    return memory["kind"] != "friction" and memory["status"] in ("active", "decided")


def id_of(repo, text):
    [id] = [one["id"] for one in repo.json("list")["results"] if one["text"] == text]
    return id


def served(repo, query):
    return [match["text"] for match in repo.json("recall", query)["results"]]


@pytest.fixture(autouse=True)
def keywords_only(monkeypatch, home):
    monkeypatch.setenv("GITMEM_MODEL", "none")


@pytest.fixture
def imported(repo):
    repo.commit({"AGENTS.md": page(HINTS, PNPM, TIMEOUT)})
    repo.run("import", ".")
    return repo


class TestOnTheDefaultBranch:
    def test_a_removed_line_is_retired_by_a_commit_that_names_the_code_commit(self, imported):
        id = id_of(imported, HINTS)
        commit = imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        assert served(imported, "type hints") == []
        assert imported.show(id)["status"] == "retired"
        assert commit in imported.git("log", "-1", "--format=%B", "gitmem/main")
        assert commit[:10] in imported.run("why", id)
        imported.run("check")

    def test_an_added_line_is_served(self, imported):
        imported.commit({"AGENTS.md": page(HINTS, PNPM, TIMEOUT, LINT)})
        assert served(imported, "linter") == [LINT]

    def test_an_edited_line_supersedes_its_memory(self, imported):
        old, longer = id_of(imported, TIMEOUT), TIMEOUT.replace("30", "90")
        imported.commit({"AGENTS.md": page(HINTS, PNPM, longer)})
        assert imported.show(id_of(imported, longer))["supersedes"] == [old]
        assert imported.frictions() == []

    def test_each_commit_of_the_code_gets_its_own(self, imported):
        start = imported.tip
        commits = [imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})]
        imported.commit({"app.py": "print('bye')\n"})
        commits.append(imported.commit({"AGENTS.md": page(PNPM, TIMEOUT, LINT)}))
        imported.run("list")
        named = "--format=%(trailers:key=Gitmem-Followed,valueonly)"
        assert imported.git("log", "--reverse", named, f"{start}..gitmem/main").split() == commits

    def test_a_hook_is_the_first_to_notice(self, imported):
        assert HINTS in Talk(imported, "s1", "gemini").prompt("are type hints required for code")
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        told = Talk(imported, "s2", "gemini").prompt("are type hints required for code")
        assert "Type hints" not in told

    def test_a_second_import_then_changes_nothing(self, imported):
        imported.commit({"AGENTS.md": page(PNPM, LINT)})
        imported.run("list")
        tip = imported.tip
        assert (imported.json("import", ".")["created"], imported.tip) == (0, tip)

    def test_a_line_that_comes_back_is_served_again(self, imported):
        for lines in [(PNPM,), (PNPM, HINTS), (PNPM,), (HINTS, PNPM)]:
            imported.commit({"AGENTS.md": page(*lines)})
            assert standing(imported) == sorted(lines)

    def test_a_line_that_a_person_retired_stays_retired(self, imported):
        imported.run("retire", id_of(imported, HINTS), "--why", "Not any more")
        imported.commit({"AGENTS.md": page(PNPM)})
        imported.run("list")
        imported.commit({"AGENTS.md": page(PNPM, HINTS)})
        assert standing(imported) == [PNPM]

    def test_a_line_comes_back_in_an_earlier_wording(self, imported):
        for lines in [(PNPM, TIMEOUT.replace("30", "90")), (PNPM,), (PNPM, TIMEOUT)]:
            imported.commit({"AGENTS.md": page(*lines)})
            assert standing(imported) == sorted(lines)

    @pytest.mark.parametrize(
        "ending",
        [
            ("retire", "ID", "--why", "Not any more"),
            ("outcome", "bad", "ID", "--why", "It waits for ever"),
            ("remember", "Payments never time out", "--supersedes", "ID"),
        ],
    )
    def test_a_new_heading_does_not_bring_back_what_was_ended(self, imported, ending):
        id = id_of(imported, TIMEOUT)
        imported.run(*(id if word == "ID" else word for word in ending))
        for heading in ("Code", "All about our code and services"):
            imported.commit({"AGENTS.md": f"## {heading}\n" + page(TIMEOUT, PNPM)})
            assert f"{heading}: {PNPM}" in standing(imported)
            assert imported.json("import", ".")["created"] == 0
            assert "30 seconds" not in "".join(standing(imported))

    def test_a_conflict_with_an_imported_line_is_found_under_its_headings(self, repo, monkeypatch):
        monkeypatch.delenv("GITMEM_MODEL")
        repo.commit({"AGENTS.md": "# Shop\n## Limits\n" + page(TIMEOUT)})
        repo.run("import", ".")
        repo.remember(TIMEOUT.replace("30", "90"))
        repo.commit(
            {"CLAUDE.md": "# Notes for Claude\n## Limits\n" + page(TIMEOUT.replace("30", "60"))}
        )
        assert len(repo.frictions()) == 3

    def test_an_imported_edit_that_is_never_committed_is_taken_back(self, imported):
        imported.write("AGENTS.md", page(PNPM, TIMEOUT.replace("30", "90")))
        imported.run("import", ".")
        imported.commit({"AGENTS.md": page(HINTS, PNPM, TIMEOUT, LINT)})
        assert standing(imported) == [PNPM, TIMEOUT, LINT, HINTS]

    def test_following_stops_once_its_mark_is_deleted(self, imported):
        mark = imported.git("ls-tree", "--name-only", "gitmem/main", ".gitmem/imports/")
        imported.commit_by_hand({mark: None})
        imported.commit({"AGENTS.md": page(LINT)})
        assert (served(imported, "type hints"), served(imported, "linter")) == ([HINTS], [])

    def test_a_new_instruction_file_is_taken_in(self, imported):
        imported.commit({"web/CLAUDE.md": page(LINT)})
        assert imported.show(id_of(imported, LINT))["paths"] == ["web/**"]

    def test_a_file_that_was_never_imported_is_left_alone(self, repo):
        repo.commit({"AGENTS.md": page(HINTS), "CLAUDE.md": page(PNPM)})
        repo.run("import", "AGENTS.md")
        repo.commit({"CLAUDE.md": page(PNPM, LINT)})
        assert standing(repo) == [HINTS]

    def test_a_deleted_file_takes_its_memories_with_it(self, imported):
        imported.commit({"AGENTS.md": None})
        assert standing(imported) == []

    def test_a_renamed_file_keeps_its_memories_and_is_still_followed(self, repo):
        repo.commit({"docs/rules.md": page(HINTS, PNPM, TIMEOUT)})
        repo.run("import", "docs/rules.md")
        id = id_of(repo, HINTS)
        repo.commit({"docs/rules.md": None, "docs/guide.md": page(HINTS, PNPM, TIMEOUT)})
        assert repo.show(id)["status"] == "active"
        repo.commit({"docs/guide.md": page(PNPM, TIMEOUT)})
        assert standing(repo) == [PNPM, TIMEOUT]

    def test_a_line_that_moves_to_another_file_stays(self, imported):
        id = id_of(imported, HINTS)
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT), "CLAUDE.md": page(HINTS)})
        assert imported.recall("type hints") == [id]

    def test_a_file_that_is_taken_in_by_at_is_followed(self, repo):
        repo.commit({"CLAUDE.md": "@docs/style.md\n", "docs/style.md": page(HINTS, PNPM)})
        repo.run("import", ".")
        repo.commit({"docs/style.md": page(PNPM, LINT)})
        assert standing(repo) == [PNPM, LINT]
        repo.commit({"CLAUDE.md": page(TIMEOUT)})
        assert standing(repo) == [TIMEOUT]

    def test_a_file_with_conflict_markers_retires_nothing(self, imported):
        imported.commit({"AGENTS.md": f"<<<<<<< HEAD\n- {PNPM}\n=======\n>>>>>>> other\n"})
        assert standing(imported) == [PNPM, TIMEOUT, HINTS]
        imported.commit({"AGENTS.md": page(PNPM)})
        assert standing(imported) == [PNPM]

    def test_a_commit_that_is_taken_back_is_followed_back(self, imported):
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT, LINT)})
        imported.run("list")
        imported.git("reset", "--hard", "HEAD~")
        assert standing(imported) == [PNPM, TIMEOUT, HINTS]

    def test_an_import_that_was_undone_is_not_followed(self, imported):
        imported.run("undo", imported.tip, "--why", "Too soon")
        imported.commit({"AGENTS.md": page(HINTS, PNPM, LINT)})
        assert standing(imported) == []

    def test_a_file_that_adds_nothing_is_followed_all_the_same(self, repo):
        repo.commit({"AGENTS.md": page(HINTS), "CLAUDE.md": page(HINTS)})
        repo.run("import", "AGENTS.md")
        repo.run("import", "CLAUDE.md")
        repo.commit({"CLAUDE.md": page(HINTS, LINT)})
        assert standing(repo) == [LINT, HINTS]

    def test_a_file_that_is_imported_before_it_is_committed(self, repo):
        repo.write("AGENTS.md", page(HINTS, PNPM))
        repo.run("import", ".")
        repo.commit({"AGENTS.md": page(HINTS, PNPM)})
        repo.run("list")
        repo.commit({"AGENTS.md": page(PNPM)})
        assert standing(repo) == [PNPM]

    def test_a_line_that_is_dropped_between_the_import_and_its_first_commit(self, repo):
        repo.write("AGENTS.md", page(HINTS, PNPM))
        repo.run("import", ".")
        repo.commit({"AGENTS.md": page(PNPM)})
        assert standing(repo) == [PNPM]

    def test_a_line_cannot_pin_itself(self, imported):
        line = f"{LINT} [pinned:true|tier:constitutional]"
        imported.commit({"AGENTS.md": page(HINTS, PNPM, TIMEOUT, line)})
        memory = imported.show(id_of(imported, LINT))
        assert (bool(memory.get("pinned")), memory["tier"]) == (False, "strategic")

    def test_a_secret_in_a_new_line_is_not_stored(self, imported):
        token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
        imported.commit({"AGENTS.md": page(PNPM, f"Log in with the token {token}")})
        assert standing(imported) == [PNPM]

    def test_an_agents_call_follows_the_file_too(self, imported):
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        assert imported.recall("type hints", actor=AGENT) == []
        assert (standing(imported), imported.waiting()) == ([PNPM, TIMEOUT], [])


class TestWhatAPersonWorkedOn:
    @pytest.mark.parametrize(
        "act",
        [
            ("edit", "--text", "Type hints are required for all new code", "--why", "Gentler"),
            ("pin", "--why", "It matters"),
            ("decide", "--why", "We agreed"),
        ],
    )
    def test_it_is_asked_about_and_not_retired(self, imported, act):
        id = id_of(imported, HINTS)
        imported.run(act[0], id, *act[1:])
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        [question] = imported.frictions()
        assert question["about"] == [id]
        assert imported.recall("type hints")[0] == id
        imported.commit({"AGENTS.md": page(PNPM)})
        assert len(imported.frictions()) == 1

    def test_an_edit_of_its_line_is_asked_about(self, imported):
        id, longer = id_of(imported, TIMEOUT), TIMEOUT.replace("30", "90")
        imported.run("pin", id, "--why", "It matters")
        imported.commit({"AGENTS.md": page(HINTS, PNPM, longer)})
        [question] = imported.frictions()
        assert set(question["about"]) == {id, id_of(imported, longer)}
        assert imported.show(id)["status"] == "active"

    def test_a_new_title_asks_nothing_and_a_new_heading_is_not_settled_by_a_job(self, repo):
        repo.commit({"AGENTS.md": "# Shop\n## Tools\n" + page(PNPM)})
        [id] = [record["id"] for record in repo.json("import", ".")["results"]]
        repo.run("edit", id, "--when", "commit")
        repo.commit({"AGENTS.md": "# Store\n## Tools\n" + page(PNPM)})
        assert (repo.recall("pnpm"), repo.frictions()) == ([id], [])
        assert repo.json("import", ".")["commit"] is None
        repo.commit({"AGENTS.md": "# Store\n## Banned tools\n" + page(PNPM)})
        repo.run("run", "weekly")
        assert ([one["about"][0] for one in repo.frictions()], repo.waiting()) == ([id], [])

    def test_the_question_follows_the_line_and_ends_when_it_is_back(self, imported):
        id = id_of(imported, TIMEOUT)
        imported.run("pin", id, "--why", "It matters")
        for seconds in ("60", "90"):
            line = TIMEOUT.replace("30", seconds)
            imported.commit({"AGENTS.md": page(PNPM, line)})
            assert [one["about"] for one in imported.frictions()] == [[id, id_of(imported, line)]]
        imported.run("import", ".")
        assert len(imported.frictions()) == 1
        imported.commit({"AGENTS.md": page(PNPM)})
        assert [one["about"] for one in imported.frictions()] == [[id]]
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        assert imported.frictions() == []


class TestOnAnotherBranch:
    def test_an_edit_that_is_imported_there_waits_for_the_merge(self, imported):
        longer = TIMEOUT.replace("30", "90")
        imported.git("switch", "-c", "feature")
        imported.commit({"AGENTS.md": page(HINTS, PNPM, longer)})
        imported.run("import", ".")
        assert served(imported, "payment service") == [longer]
        imported.git("switch", "main")
        assert (served(imported, "payment service"), imported.frictions()) == ([TIMEOUT], [])
        imported.git("merge", "feature")
        assert standing(imported) == [PNPM, longer, HINTS]

    def test_a_new_title_hides_nothing_but_a_new_heading_does(self, repo):
        repo.commit({"AGENTS.md": "# Shop\n## Do\n" + page(PNPM)})
        repo.run("import", ".")
        repo.write("AGENTS.md", "# Store\n## Do\n" + page(PNPM))
        assert len(served(repo, "pnpm")) == 1
        repo.write("AGENTS.md", "# Shop\n## Do not\n" + page(PNPM))
        assert served(repo, "pnpm") == []

    def test_a_line_that_it_took_out_is_not_served_there(self, imported):
        tip = imported.tip
        imported.git("switch", "-c", "feature")
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT, LINT)})
        assert served(imported, "type hints") == []
        assert "Type hints" not in Talk(imported, agent="gemini").prompt("type hints required?")
        assert imported.tip == tip
        imported.git("switch", "main")
        assert served(imported, "type hints") == [HINTS]
        imported.git("merge", "--no-ff", "-m", "Merge", "feature")
        assert standing(imported) == [PNPM, TIMEOUT, LINT]

    def test_an_edit_that_is_not_committed_counts_for_this_checkout(self, imported):
        tip = imported.tip
        imported.write("AGENTS.md", page(PNPM, TIMEOUT))
        assert served(imported, "type hints") == []
        imported.git("restore", "AGENTS.md")
        assert (served(imported, "type hints"), imported.tip) == ([HINTS], tip)

    def test_each_worktree_has_its_own_view(self, imported):
        other = type(imported)(imported.path.parent / "other")
        imported.git("worktree", "add", "-b", "feature", other.path)
        other.commit({"AGENTS.md": page(PNPM)})
        assert (served(other, "type hints"), served(imported, "type hints")) == ([], [HINTS])

    def test_an_import_there_retires_nothing(self, imported):
        imported.git("switch", "-c", "feature")
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        assert imported.json("import", ".")["retired"] == []
        imported.git("switch", "main")
        assert served(imported, "type hints") == [HINTS]

    def test_a_line_that_was_imported_there_is_served_elsewhere_once_it_lands(self, imported):
        imported.git("switch", "-c", "feature")
        imported.commit({"AGENTS.md": page(HINTS, PNPM, TIMEOUT, LINT)})
        imported.run("import", ".")
        assert served(imported, "linter") == [LINT]
        imported.git("switch", "main")
        assert served(imported, "linter") == []
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT)})
        imported.run("list")
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT, LINT)}, "Squash the branch")
        assert served(imported, "linter") == [LINT]

    def test_an_old_branch_is_served_what_the_default_branch_gained(self, imported):
        imported.git("branch", "old")
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT, LINT)})
        imported.git("switch", "old")
        assert (served(imported, "linter"), served(imported, "type hints")) == ([LINT], [])

    def test_an_import_on_an_old_branch_brings_nothing_back(self, imported):
        longer = TIMEOUT.replace("30", "90")
        imported.git("branch", "old")
        imported.commit({"AGENTS.md": page(PNPM, longer)})
        imported.git("switch", "old")
        assert imported.json("import", ".")["created"] == 0
        assert standing(imported) == [PNPM, longer]

    def test_a_line_that_left_a_personal_file_is_not_served(self, repo):
        repo.commit({".gitignore": "CLAUDE.local.md\n"})
        repo.write("CLAUDE.local.md", page(HINTS, PNPM))
        repo.run("import", ".")
        assert served(repo, "type hints") == [HINTS]
        repo.write("CLAUDE.local.md", page(PNPM))
        assert served(repo, "type hints") == []


class TestInATeam:
    @pytest.fixture
    def bob(self, imported, team):
        imported.run("sync")
        bob = team.clone("bob")
        bob.run("sync")
        return bob

    def change(self, repo, *lines):
        repo.commit({"AGENTS.md": page(*lines)})
        repo.git("push", "--quiet", "origin", "main")

    def test_two_clones_that_follow_one_change_agree(self, imported, bob):
        longer = TIMEOUT.replace("30", "90")
        self.change(imported, PNPM, longer, LINT)
        bob.git("pull", "--quiet", "origin", "main")
        assert standing(imported) == standing(bob, now="2026-03-03T12:00:00Z")
        for clone in (imported, bob, imported):
            clone.run("sync")
        assert imported.tip == bob.tip
        assert (standing(bob), bob.frictions()) == ([PNPM, longer, LINT], [])
        bob.run("check")

    def test_they_ask_a_question_once(self, imported, bob):
        imported.run("pin", id_of(imported, HINTS), "--why", "It matters")
        for clone in (imported, bob):
            clone.run("sync")
        self.change(imported, PNPM, TIMEOUT)
        bob.git("pull", "--quiet", "origin", "main")
        for clone in (imported, bob):
            clone.run("list")
        for clone in (imported, bob, imported):
            clone.run("sync")
        assert len(imported.frictions()) == 1

    def test_a_clone_whose_code_is_behind_takes_nothing_back(self, imported, bob):
        self.change(imported, PNPM, TIMEOUT, LINT)
        for clone in (imported, bob):
            clone.run("sync")
        bob.run("import", ".")
        assert (standing(bob), bob.tip) == ([PNPM, TIMEOUT, LINT], imported.tip)
        assert served(bob, "linter") == [LINT]
        bob.git("pull", "--quiet", "origin", "main")
        assert (standing(bob), bob.tip) == ([PNPM, TIMEOUT, LINT], imported.tip)

    def test_a_shallow_clone_goes_by_the_files_as_they_are(self, imported, bob, team, monkeypatch):
        longer = TIMEOUT.replace("30", "90")
        monkeypatch.setenv("GITMEM_NOW", "2026-03-04T10:00:00Z")
        self.change(imported, PNPM, longer)
        imported.commit({"AGENTS.md": None, "CLAUDE.md": page(PNPM, longer)})
        imported.git("push", "--quiet", "origin", "main")
        assert standing(team.clone("runner", "--depth", "1")) == [PNPM, longer]

    def test_a_fetch_is_enough(self, imported, bob):
        self.change(imported, PNPM, TIMEOUT)
        bob.git("switch", "-c", "feature")
        bob.git("fetch", "--quiet", "origin", "main")
        assert standing(bob) == [PNPM, TIMEOUT]

    def test_a_line_that_was_never_pushed_does_not_reach_the_team(self, imported, bob):
        imported.commit({"AGENTS.md": page(PNPM, TIMEOUT, LINT)})
        assert served(imported, "type hints") == []
        for clone in (imported, bob):
            clone.run("sync")
        assert standing(bob) == [PNPM, TIMEOUT, HINTS]
        imported.git("push", "--quiet", "origin", "main")
        for clone in (imported, bob):
            clone.run("sync")
        assert standing(bob) == [PNPM, TIMEOUT, LINT]


class TestAStoreOfTheFirstRelease:
    BAN = "Never do any of the following."
    ITEMS = ("Run migrations against production from a laptop", "Skip the hooks with --no-verify")
    FILE = (
        f"# Shop\n\n## Git\n\n{BAN}\n\n{page(*ITEMS)}\n## Build\n\n{page(PNPM)}\n"
        "<!--\n\n- Commit the build folder\n\n-->\n"
    )

    @pytest.fixture
    def old(self, fresh, released):
        fresh.commit({"AGENTS.md": self.FILE})
        fresh.run_release(released, (["init"], "", {}), (["import", "."], "", {}))
        return fresh

    def stored_id(self, repo, words):
        name = repo.git("grep", "-l", "-F", "-e", words, "gitmem/main").partition(":")[2]
        lines = repo.git("show", f"gitmem/main:{name}").split("\n")
        return next(line[4:].strip("'\"") for line in lines if line.startswith("id: "))

    def test_reversed_rules_are_superseded_at_the_first_start(self, old):
        reversed_id = self.stored_id(old, "from a laptop")
        [match] = old.json("recall", "production laptop migrations")["results"]
        assert self.BAN in match["text"]
        assert old.show(match["id"])["supersedes"] == [reversed_id]
        assert old.show(reversed_id)["status"] == "superseded"
        assert (served(old, "build folder commit")[0].endswith(PNPM), old.frictions()) == (True, [])
        tip = old.tip
        assert (old.json("import", ".")["created"], old.tip) == (0, tip)
        old.run("check")

    def test_the_store_ends_as_a_new_import_would(self, old, tmp_path):
        new = type(old).create(tmp_path / "new")
        new.commit({"AGENTS.md": self.FILE})
        new.run("init")
        new.run("import", ".")
        assert standing(old) == standing(new)

    def test_its_files_are_followed_from_then_on(self, old):
        old.run("list")
        old.commit({"AGENTS.md": self.FILE.replace(PNPM, LINT)})
        assert served(old, "pnpm") == []
        assert len(served(old, "linter")) == 1

    def test_what_a_person_retired_does_not_come_back(self, old, released):
        id = self.stored_id(old, "--no-verify")
        old.run_release(released, (["retire", id, "--why", "No hooks here"], "", {}))
        assert served(old, "skip hooks") == []
        assert old.json("import", ".")["created"] == 0

    def test_a_line_that_failed_is_not_served_inside_a_longer_statement(self, fresh, released):
        steps = "Bug fixes target the stable branch.\n\nTo release:\n\n1. Tag it\n2. Push it\n"
        fresh.commit({"AGENTS.md": f"## Releases\n\n{steps}"})
        fresh.run_release(released, (["init"], "", {}), (["import", "."], "", {}))
        failing = ["outcome", "bad", self.stored_id(fresh, "stable branch"), "--why", "It is gone"]
        fresh.run_release(released, (failing, "", {}))
        assert served(fresh, "which branch do bug fixes target") == []

    def test_what_a_person_pinned_is_asked_about(self, old, released):
        id = self.stored_id(old, "from a laptop")
        old.run_release(released, (["pin", id, "--why", "It matters"], "", {}))
        [question] = old.frictions()
        assert id in question["about"]
        assert old.show(id)["status"] == "active"

    def test_another_import_by_the_first_release_loses_nothing(self, old, released):
        mended = standing(old)
        old.run_release(released, (["import", "."], "", {}))
        assert standing(old) == mended

    def test_two_clones_that_upgrade_at_different_commits_agree(self, old, released, monkeypatch):
        team = Team.around(old)
        old.run_release(released, (["sync"], "", {}))
        bob = team.clone("bob")
        monkeypatch.setenv("GITMEM_NOW", "2026-03-04T10:00:00Z")
        old.commit({"AGENTS.md": self.FILE.replace("pnpm", "bun")})
        old.git("push", "--quiet", "origin", "main")
        newest = standing(old)
        for clone in (old, bob, old, old, bob):
            clone.run("sync")
        assert standing(old) == standing(bob) == newest

    def test_two_clones_that_upgrade_agree(self, old, released):
        team = Team.around(old)
        old.run_release(released, (["sync"], "", {}))
        bob = team.clone("bob")
        assert standing(old) == standing(bob, now="2026-03-04T10:00:00Z")
        for clone in (old, bob, old):
            clone.run("sync")
        assert (standing(old), old.frictions()) == (standing(bob), [])
        assert len(standing(old)) == 3
