"""What must not reach the shared branch unasked.

Each input that is not meant for sharing holds a word that starts with "zq".
"""

import json
import re

import pytest

from tests.repos import AGENT, FACT, Repo
from tests.talks import Talk

STALE = "The staging database is at db-old:5432."
COMMAND = "psql -h db-old -p 5432 -U zquser"
ERROR = 'psql: error: could not translate host name "db-old" for zqerror@example.com'
SAID = "We keep sessions in Postgres, you zqinsult"
LATER = "2026-03-04T20:00:00Z"


def marked(team):
    text = team.remote.git("for-each-ref") + team.remote.everything()
    return sorted(set(re.findall(r"\bzq[a-z]{4,}", text)))


def unpushed_work(repo):
    repo.git("checkout", "--quiet", "-b", "zqbranch")
    repo.commit({"zqfolder/zqfile.py": "limit = 10  # zqcode\n"}, "Add zqsubject")


def personal_files(repo):
    repo.commit({".gitignore": "CLAUDE.local.md\nnotes/\n", "docs/tone.md": "- Be zqtone\n"})
    repo.write("CLAUDE.md", "- Use pnpm\n\n@notes/zqname.md\n")
    repo.write("CLAUDE.local.md", "- I have zqinterviews elsewhere\n\n@docs/tone.md\n")
    repo.write("notes/zqname.md", "- My zqdiary is here\n")


def test_no_marked_word_reaches_the_remote(repo, team):
    repo.run("sync")
    repo.run("policy", "private.topics", "pay")
    unpushed_work(repo), personal_files(repo)
    outside = repo.path.parent / "zqoutside.md"
    outside.write_text("- Answer in zqlanguage\n")
    repo.run("import", ".", outside)
    fact, talk = repo.remember(STALE, actor=AGENT), Talk(repo)
    talk.start(), talk.prompt("Check the staging database for zqprompt"), talk.prompt(SAID)
    talk.ran(COMMAND, ERROR, 2), talk.prompt("No, that's wrong, you zqcorrection")
    Talk(repo, "s2", now=LATER).ran(COMMAND, ERROR, 2)
    talk.ran(COMMAND.replace("db-old", "db-zqvalue")), talk.compact()
    as_agent = {"actor": AGENT, "session": "s1"}
    decision = repo.remember(
        "Keep sessions in Postgres.", "--kind", "decision", "--quote", SAID, **as_agent
    )
    pinned = ("--tier", "constitutional", "--distinct", "--quote", SAID)
    name = repo.json("remember", "Sessions stay in Postgres.", *pinned, **as_agent)["proposal"]
    repo.run("outcome", "bad", fact, "--why", f"It failed: {ERROR}", **as_agent)
    repo.recall("zqquery")
    repo.run("wrap-up", "--failed", ERROR, "--next-time", "Look the host up first.", **as_agent)
    talk.ran("curl billing | head", "error: zqpayer@example.com owes 12 EUR")
    cited = repo.remember("The limit is 10.", "--cites", "zqfolder/zqfile.py:1", **as_agent)
    assert repo.warnings("the limit") == []
    repo.run("outcome", "bad", cited, "--why", "Denied for zqpayer@example.com", **as_agent)
    repo.remember("Ask zqpayer@example.com to pay.", **as_agent)
    repo.run("decide", decision, "--why", f"They said: {SAID}.", **as_agent)
    repo.remember("Failover needs Postgres.", "--why", f"They said: {SAID}.", **as_agent)
    salary = repo.remember("Bob earns zqsalary a year.", "--topic", "pay")
    published = repo.json("publish", salary)["commit"]
    repo.remember("Bob earns zqother a year.", "--private")
    repo.run("outcome", "good", salary), repo.run("run", "nightly", now=LATER)
    repo.run("undo", published, now=LATER)
    repo.run("review", "push"), repo.run("review", "approve", name)
    for job in ("nightly", "weekly"):
        repo.run("run", job, now=LATER)
    repo.run("review", "push", now=LATER)
    assert marked(team) == [] and "keep sessions in postgres" in team.remote.everything()
    assert "zqinsult" in repo.run("why", decision) and "zqerror" in repo.run("why", fact)
    assert repo.show(decision)["quote"] == SAID and repo.json("check")["ok"]
    assert {"zqinterviews", "zqdiary", "zqtone", "zqlanguage", "zqsalary"} <= set(
        re.findall(r"zq\w+", repo.run("list", "--private"))
    )
    assert team.clone("bob").show(fact)["status"] == "quarantined"


def test_purge_takes_the_private_words_too(repo):
    Talk(repo).prompt(SAID)
    id = repo.remember(
        "Keep sessions in Postgres.", "--kind", "decision", "--quote", SAID, actor=AGENT
    )
    repo.run("purge", id)
    assert "zqinsult" not in Repo(repo.path / ".git/gitmem/private.git").everything()


def test_the_journal_names_the_code_that_is_pushed(repo, team):
    (
        repo.commit({"a.py": "a\n"}, "Add the public part"),
        repo.git("push", "--quiet", "origin", "main"),
    )
    repo.commit({"b.py": "b\n"}, "Add zqsubject")
    repo.remember("Use pnpm."), repo.run("run", "nightly")
    assert "the public part" in repo.run("journal") and "zqsubject" not in repo.run("journal")


def test_a_person_can_share_a_personal_file(repo):
    personal_files(repo)
    assert "only a person" in repo.refuses("import", "CLAUDE.local.md", "--share", actor=AGENT)
    repo.run("import", "CLAUDE.local.md", "--share")
    assert "zqinterviews" in repo.run("export")
    assert "from an earlier import" in repo.attempt("import", ".").err


def test_an_export_of_the_private_store_is_imported_as_private(repo, team):
    repo.remember("Heron ships in May.", "--private")
    file, bob = repo.path.parent / "mine.jsonl", team.clone("bob")
    repo.run("export", "--private", "-o", file), bob.run("init"), bob.run("import", file)
    assert [one["store"] for one in bob.json("list")["results"]] == ["private"]


def test_an_edit_cannot_put_what_the_policy_keeps_private_on_the_shared_branch(repo, team):
    plain, older = repo.remember("Use pnpm."), repo.remember("Pay is monthly.", "--topic", "pay")
    repo.run("policy", "private.topics", "pay")
    assert "private" in repo.refuses("edit", plain, "--topic", "pay", "--text", "Bob earns 9.")
    assert "private" in repo.refuses("edit", older, "--text", "Bob earns 9.")
    repo.run("edit", older, "--tier", "strategic")
    repo.run("edit", repo.remember("Bob earns 8.", "--topic", "pay"), "--text", "Bob earns 9.")


def test_undoing_a_publish_leaves_nothing_to_push_or_points_to_purge(repo, team, bob):
    id = repo.remember("Heron ships in May.", "--private")
    published = repo.json("publish", id)["commit"]
    repo.run("edit", id, "--text", "Heron ships in June.")
    bob.remember("Use pnpm."), bob.run("sync"), repo.run("sync", "--no-push")
    other = repo.remember("Tag releases from main.")
    assert "only a person" in repo.refuses("undo", published, actor=AGENT)
    with repo.memory_checkout():
        assert "checked out" in repo.refuses("undo", published)
    repo.run("undo", published)
    assert (repo.show(id)["text"], repo.show(id)["store"]) == ("Heron ships in June.", "private")
    assert repo.json("sync")["sent"] == 1 and "heron" not in team.remote.everything()
    assert repo.recall("releases") == [other] and repo.json("status")["problems"] == []
    again = repo.json("publish", id)
    repo.run("sync")
    assert f"gitmem purge {id}" in repo.json("undo", again["commit"])["warnings"][0]
    assert (repo.recall("Heron"), repo.show(id)["store"]) == ([id], "private")
    repo.run("run", "nightly")
    assert "Heron" not in repo.run("journal")


def test_a_first_sync_with_nothing_to_send_says_what_later_ones_will(repo, team):
    repo.remember("Use pnpm.")
    repo.run("sync")
    assert "the memories that you add" in " ".join(team.clone("bob").run("sync").split())


def test_a_memory_that_the_policy_came_to_keep_private_waits_for_a_person(repo, team):
    id = repo.remember("Dana earns zqsalary.", "--topic", "pay/2027")
    repo.run("policy", "private.topics", "pay")
    assert repo.attempt("sync").status == 1
    repo.run("sync", "--keep-back")
    assert marked(team) == [] and repo.show(id)["store"] == "private"


class TestSlips:
    def with_policy(self, repo, text):
        repo.commit_by_hand({"gitmem.toml": f"format_version = 1\n\n{text}\n"})

    @pytest.mark.parametrize(
        "text",
        [
            '[Private]\ntopics = ["salaries"]',
            '[private]\ntopic = "Salaries"',
            '[private]\ntopics = ["customers, salaries"]',
            '[private]\ntopics = ["customers; salaries"]',
            '[private]\ntopics = []\nTopics = ["salaries"]',
            'private_topics = ["salaries"]',
            '[policy.private]\ntopics = ["salary"]',
            '[sync]\nprivate.topics = ["salar*"]',
            '[weekly]\nprivate_topics = ["salaries customers"]',
        ],
    )
    def test_a_plain_one_in_the_policy_is_obeyed(self, repo, text):
        self.with_policy(repo, text)
        assert (
            repo.json("remember", "Bob earns 9.", "--field", "Topic=salaries")["store"] == "private"
        )
        repo.run("policy", "private.topics", "other")
        assert repo.json("policy")["settings"]["private.topics"] == ["other"]

    @pytest.mark.parametrize(
        ("text", "line"),
        [
            ('[privat]\ntopics = ["salaries"]', 4),
            ('[private]\ntopcis = ["salaries"]', 4),
            ('[budgets]\ntopics = ["salaries"]', 4),
            ('private = ["salaries"]', 3),
            ('[[private]]\ntopics = ["salaries"]', 3),
            ('[private]\nkinds = ["salary"]', 4),
            ("[Review]\neverything = true", 4),
        ],
    )
    def test_any_other_stops_the_write_and_is_named(self, repo, text, line):
        self.with_policy(repo, text)
        assert f"line {line}" in repo.refuses("remember", "Bob earns 9.", "--topic", "salaries")

    def test_a_later_versions_setting_is_no_slip(self, repo):
        self.with_policy(repo, "[capture]\ndaily_calls = 5\n[sync]\nretries = 2")
        assert repo.json("remember", FACT)["store"] == "project"

    @pytest.mark.parametrize("line", ["Status: retired", "STATUS: Retired", "staus: retired"])
    def test_a_status_in_another_spelling_counts(self, repo, line):
        id = repo.remember("Use pnpm.")
        path, text = repo.file_of(id)
        by_hand = {"facts/port.md": f"---\n{line}\n---\n{FACT}\n"}
        repo.commit_by_hand({path: text.replace("kind:", f"{line}\nkind:"), **by_hand})
        assert repo.recall("pnpm") == repo.recall("API port") == []
        repo.run("reopen", id, "--why", "It holds.")
        assert repo.recall("pnpm") == [id]


class TestARewoundRemote:
    @pytest.fixture
    def leak(self, repo, team, bob):
        clean = repo.tip
        id = repo.remember("Dana is leaving for zqsecret.")
        repo.run("sync"), bob.run("sync")
        team.remote.git("update-ref", "refs/heads/gitmem/main", clean)
        team.remote.git("-c", "gc.reflogExpire=now", "gc", "--quiet", "--prune=now")
        return id

    def test_no_clone_pushes_it_back_unasked(self, repo, team, bob, leak):
        bob.git("fetch", "--quiet", "--prune"), repo.run("sync", "--no-push")
        for clone, actor in ((repo, None), (repo, AGENT), (bob, None), (bob, None)):
            ran = clone.attempt("sync", actor=actor)
            assert ran.status == 1 and "force-pushed" in ran.err and "Dana" in ran.out
        assert "only a person" in bob.refuses("sync", "--share", actor=AGENT)
        assert marked(team) == []
        bob.run("sync", "--share")
        assert marked(team) == ["zqsecret"] and repo.json("sync")["stopped"] is None

    def test_the_hook_stops_plain_git_too(self, repo, team, leak):
        repo.run("hooks", "install")
        assert "has dropped" in repo.git("push", "--all", "origin", check=False).err
        assert marked(team) == []

    def test_a_person_keeps_it_back_and_loses_no_work(self, team, bob, fact, leak):
        own = bob.remember("Tag releases from main.")
        bob.run("outcome", "good", leak, fact), bob.run("run", "nightly")
        bob.run("sync", "--keep-back")
        assert marked(team) == [] and bob.show(leak)["store"] == "private"
        carol = team.clone("carol")
        assert carol.recall("releases") == [own] and carol.show(fact)["good"] == 1


class TestCommitsOfTheFirstRelease:
    @pytest.fixture
    def older(self, repo, team, released):
        repo.run("sync")
        unpushed_work(repo), personal_files(repo)

        def hook(name, session="s1", env=None, **values):
            event = {"session_id": session, "cwd": str(repo.path), "hook_event_name": name}
            return ["hook", "claude-code"], json.dumps(event | values), env or {}

        agent = {"GITMEM_ACTOR": AGENT, "GITMEM_SESSION": "s1"}
        failure = {"tool_name": "Bash", "tool_input": {"command": COMMAND}}
        failure["error"] = f"Exit code 2\n{ERROR}"
        decision = ["remember", "Keep sessions in Postgres.", "--kind", "decision"]
        repo.run_release(
            released,
            (["import", "."], "", {}),
            (["remember", STALE], "", agent),
            hook("UserPromptSubmit", prompt="Check the staging database"),
            hook("UserPromptSubmit", prompt=SAID),
            ([*decision, "--quote", SAID], "", agent),
            hook("PostToolUseFailure", **failure),
            hook("PostToolUseFailure", "s2", {"GITMEM_NOW": LATER}, **failure),
            (["run", "nightly"], "", {"GITMEM_NOW": LATER}),
        )

    def test_a_person_sees_them_first_and_can_keep_the_words_back(self, repo, team, older):
        assert repo.attempt("sync", actor=AGENT).status == 1
        shown = repo.attempt("sync")
        words = ("zqinsult", "zqerror", "zqbranch", "zqfile", "zqsubject", "zqinterviews")
        assert shown.status == 1 and all(word in shown.out for word in words)
        assert marked(team) == []
        repo.run("sync", "--keep-back")
        assert marked(team) == ["zqtone"] and "zqinterviews" in repo.run("list", "--private")
        bob = team.clone("bob")
        assert bob.recall("sessions") and bob.recall("pnpm") and bob.json("sync")["refused"] == []

    def test_harmless_ones_wait_for_a_persons_sync(self, repo, team, released):
        repo.run("sync")
        repo.run_release(released, (["remember", FACT], "", {}))
        assert repo.attempt("sync", actor=AGENT).status == 1
        assert FACT in repo.run("sync") and repo.json("status")["unshared"] == 0


class TestAPossibleSecret:
    TEXT = "The staging DB password: zqcorrect-horse-battery"

    def test_it_is_kept_private_however_it_comes(self, repo, team, fact):
        done = repo.json("remember", self.TEXT)
        assert done["store"] == "private" and "may contain a password" in done["warnings"][0]
        repo.run("remember", f"{self.TEXT}-2", "--supersedes", fact)
        repo.run("wrap-up", "--next-time", "Log in first.", "--fix", self.TEXT)
        repo.run("eval", "add", self.TEXT, "--serve", fact)
        repo.run("pin", repo.remember("Use pnpm."), "--why", self.TEXT)
        repo.commit({"CLAUDE.md": f"- Use tabs\n- {self.TEXT}-3\n"})
        assert "may contain a password" in repo.attempt("import", ".").err
        assert "is shared" in repo.refuses("edit", fact, "--text", self.TEXT)
        repo.run("outcome", "bad", fact, "--why", self.TEXT, "--instead", f"{self.TEXT}-4")
        repo.run("run", "nightly"), repo.run("sync")
        assert marked(team) == [] and repo.show(fact)["status"] == "quarantined"

    def test_a_person_can_publish_it_and_work_on(self, repo):
        id = repo.remember(self.TEXT)
        repo.run("publish", id), repo.run("edit", id, "--topic", "staging")
        assert repo.show(id)["store"] == "project" and repo.json("check")["ok"]

    def test_a_development_default_is_shared(self, repo):
        text = "The local database is postgres://postgres:postgres@localhost/shop"
        assert repo.json("remember", text)["store"] == "project"
