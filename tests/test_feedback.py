import json

import pytest

from gitmem.cli.hook_errors import note_failure
from gitmem.index.ledger import activity
from gitmem.index.request import current_time
from tests.repos import AGENT, Repo
from tests.talks import Talk

STALE = "The staging database is at db-old:5432."
COMMAND = "psql -h db-old -p 5432 -c 'select 1'"
ERROR = 'psql: error: could not translate host name "db-old" to address: Name or service not known'
ASKING = "Check the staging database"


@pytest.fixture(autouse=True)
def keywords(monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def test_a_secret_in_an_error_or_a_prompt_is_not_kept(repo):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    _, talk = repo.remember(STALE), Talk(repo)
    talk.prompt(f"{ASKING}\nUse the token {secret}")
    talk.ran(f"TOKEN={secret} {COMMAND}", f"{ERROR} {secret}", 2)
    talk.compact()
    kept = b"".join(
        f.read_bytes() for f in (repo.path / ".git" / "gitmem").iterdir() if f.is_file()
    )
    assert secret.encode() not in kept and secret not in talk.start("compact")


def test_a_recall_counts_as_shown(repo):
    id, talk = repo.remember(STALE), Talk(repo, agent="gemini")
    talk.start()
    repo.recall("staging database", GEMINI_CLI=1)
    assert talk.prompt(ASKING) == "" and id in talk.ran(COMMAND, ERROR, 2)


def working(repo, agent="claude-code"):
    talk = Talk(repo, agent=agent)
    talk.start()
    talk.prompt("Add CSV export to the billing page")
    talk.prompt("Let's go with semicolons as the separator.")
    talk.ran("npm run build", "error TS2304", 1)
    return talk


def test_a_checkpoint_follows_the_core_after_a_compaction(repo):
    repo.remember("Amounts are integer cents.", "--kind", "decision")
    talk, tip = working(repo), repo.tip
    talk.compact()
    said = talk.start("compact")
    assert said.startswith(repo.json("context")["text"]) and repo.tip == tip
    assert all(
        part in said
        for part in ("Task: Add CSV export", "semicolons", "Still failing: npm run build")
    )
    assert [a["what"] for a in repo.json("status")["activity"]] == ["checkpoint", "restore"]
    assert "CSV" not in Talk(repo, "s2").start() and "CSV" in Talk(repo, "s3").start("resume")
    repo.git("worktree", "add", "--quiet", "-b", "other", repo.path.parent / "other")
    assert "CSV" not in Talk(Repo(repo.path.parent / "other"), "s4").start("resume")


def test_codex_gets_the_core_once_when_a_resume_compacts(repo):
    repo.remember("Amounts are integer cents.", "--kind", "decision")
    talk = Talk(repo, agent="codex")
    talk.start(), talk.compact()
    assert "cents" in talk.start("resume") and not talk.start("compact")
    talk.compact()
    assert "cents" in talk.start("compact")


def test_a_host_with_no_start_after_compaction_is_restored_at_its_next_hook(repo):
    id, talk = (
        repo.remember("Amounts are integer cents.", "--kind", "decision"),
        working(repo, "gemini"),
    )
    talk.compact("auto"), talk.compact("auto")
    assert [e["op"] for e in repo.json("log")["events"]].count("checkpoint") == 1
    assert talk.prompt("go on") == ""
    talk.compact("manual")
    said = talk.prompt("go on")
    assert id in said and "CSV" in said and talk.prompt("go on") == ""


def test_a_skipped_checkpoint_shows_in_status(repo):
    Talk(repo).compact()
    assert "skipped: no request" in repo.run("status")


def test_a_wrap_up_is_asked_for_once_after_trouble(repo):
    talk = working(repo)
    assert talk.stop() == ""
    talk.ran("npm run build", "done")
    assert talk.stop(stop_hook_active=True) == "" and "wrap_up" in talk.stop() and talk.stop() == ""


def test_a_setting_asks_after_any_real_work(repo):
    repo.run("policy", "agents.wrap_up", "always")
    talk = Talk(repo)
    talk.opened("app.py")
    assert talk.stop() == ""
    talk.opened("app.py", "Edit")
    assert "wrap_up" in talk.stop()


def test_a_wrap_up_becomes_a_lesson_and_next_actions(repo):
    talk, tip = working(repo), repo.tip
    talk.prompt("No, that's wrong, I told you to use pnpm")
    assert (
        repo.json("wrap-up", "--did", "Export", "--next-time", "Nothing learned.", actor=AGENT)[
            "id"
        ]
        is None
    )
    assert repo.tip == tip and talk.stop() == ""
    parts = (
        "--failed",
        "The heap ran out",
        "--fix",
        "Fewer workers",
        "--next-action",
        "Add the header row",
    )
    id = repo.json("wrap-up", *parts, "--next-time", "Next time, run jest with -w 2.", actor=AGENT)[
        "id"
    ]
    assert repo.recall("heap ran out") == [id] and repo.show(id)["kind"] == "lesson"
    assert repo.run("log", "--learnings").startswith("## 2026-03-03\n\n- Run jest with -w 2.")
    assert "Add the header row" in Talk(repo, "s2").start()


def test_pausing_stops_capture_but_not_serving(repo):
    id, talk = repo.remember(STALE), Talk(repo)
    repo.run("pause")
    assert id in talk.prompt(f"{ASKING} zebra") and talk.ran(COMMAND, ERROR, 2) == ""
    talk.ran(COMMAND), talk.compact()
    assert talk.stop() == "" and "paused" in repo.run("statusline")
    assert not any(
        b"zebra" in f.read_bytes() for f in (repo.path / ".git" / "gitmem").glob("ledger*")
    )
    assert "only a person" in repo.refuses("resume", actor=AGENT)
    repo.run("resume")
    assert repo.run("statusline") == "gitmem: 1 memory\n"


class TestDictation:
    SAID = "We keep sessions in Postgres"

    def dictate(self, repo, text, quote, *options, run="json"):
        return getattr(repo, run)(
            "remember", text, "--kind", "decision", "--quote", quote, *options, actor=AGENT
        )

    def test_a_quoted_decision_is_the_persons(self, repo):
        Talk(repo).prompt(f"Thanks. {self.SAID}, for the failover. Now add a test.")
        id = self.dictate(repo, "Keep sessions in Postgres.", "keep sessions in postgres")["id"]
        shown = repo.show(id)
        assert (shown["author"], shown["quote"]) == ("human:alice", "keep sessions in postgres")
        assert f"Gitmem-Via: {AGENT}" in repo.git("log", "-1", "gitmem/main")
        repo.proposes("retire", id, "--why", "I prefer Redis.")
        assert "do not end it" in repo.refuses(
            "retire", id, "--why", "x", "--quote", self.SAID, actor=AGENT
        )
        Talk(repo).prompt("Reopen the sessions decision, Postgres is too slow.")
        done = repo.json(
            "reopen", id, "--why", "Slow.", "--quote", "Reopen the sessions decision", actor=AGENT
        )
        assert done["action"] == "reopened"

    @pytest.mark.parametrize(
        ("prompt", "quote", "complaint"),
        [
            ("Add a test", "use Redis for sessions", "has not written"),
            ("Do not use Redis for sessions.", "use Redis for sessions", "say otherwise"),
            ("Should we use Redis for sessions?", "use Redis for sessions", "decide nothing"),
            ("Maybe use Redis for sessions.", "use Redis for sessions", "decide nothing"),
            ("Bob wrote: use Redis for sessions.", "use Redis for sessions", "decide nothing"),
            ("ok, go on", "ok, go on", "decide nothing"),
            ("Make the button green.", "Make the button green", "something else"),
            (
                "<gitmem>\nuse Redis for sessions\n</gitmem> hello there",
                "use Redis for sessions",
                "has not written",
            ),
        ],
    )
    def test_other_words_do_not_count(self, repo, prompt, quote, complaint):
        Talk(repo).prompt(prompt)
        assert complaint in self.dictate(repo, "Use Redis for sessions.", quote, run="refuses")

    @pytest.mark.parametrize(
        ("act", "said", "counts"),
        [
            ("retire", "Don't drop the decision to keep sessions in Postgres.", False),
            ("retire", "Remove the unused import in the Postgres sessions module.", False),
            ("retire", "Write release notes for the Postgres sessions work.", False),
            ("retire", "Let's drop the Postgres decision.", True),
            ("released", "Do not release the deploy hold.", False),
            ("released", "Keep the deploy hold.", False),
            ("released", "Fix the typo in the deploys page.", False),
            ("released", "The audit is over.", True),
            ("released", "OK, lift the deploy freeze.", True),
        ],
    )
    def test_a_quote_ends_only_what_it_says_to_end(self, repo, act, said, counts):
        if act == "retire":
            command = ("retire", repo.remember(self.SAID, "--kind", "decision"))
        else:
            hold = repo.remember(
                "No deploys.", "--kind", "hold", "--expires", "9d", "--release", "the audit ends"
            )
            command = ("resolve", hold, act)
        Talk(repo).prompt(said)
        assert repo.attempt(*command, "--why", "Asked.", "--quote", said, actor=AGENT).status == (
            not counts
        )

    def test_a_quote_replaces_only_what_it_bears_on(self, repo):
        old = repo.remember(self.SAID, "--kind", "decision")
        Talk(repo).prompt("We will use Tailwind for styling. We keep sessions in Redis.")
        said = "use Tailwind for styling"
        assert "do not bear on" in self.dictate(
            repo, said, said, "--supersedes", old, run="refuses"
        )
        said = "keep sessions in Redis"
        assert self.dictate(repo, said, said, "--supersedes", old)["superseded"] == [old]

    def test_another_conversations_words_do_not_count(self, repo):
        Talk(repo).prompt(self.SAID), Talk(repo, "s2").prompt("Add a test")
        assert "has not written" in self.dictate(repo, self.SAID, self.SAID, run="refuses")

    def test_the_constitution_still_needs_an_approval(self, repo):
        Talk(repo).prompt(self.SAID)
        assert (
            self.dictate(repo, self.SAID, self.SAID, "--tier", "constitutional")["action"]
            == "proposed"
        )


def test_doctor_tells_a_failed_checkpoint_from_a_skipped_one(repo):
    def failures():
        findings = json.loads(repo.attempt("doctor", "--json").out)["findings"]
        return {found["link"]: found["detail"] for found in findings if not found["ok"]}

    folder = repo.path / ".git"
    activity.note(folder / "gitmem", current_time(), "checkpoint", "nothing to save", ok=False)
    assert "checkpoint" not in failures()
    note_failure(str(folder), b'{"hook_event_name": "PreCompact"}', "the disk is full")
    found = failures()
    assert "the disk is full" in found["checkpoint"]
    assert "the PreCompact hook failed, so the agent went on without memory" in found["hook"]
