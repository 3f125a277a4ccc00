import json
import sys

import pytest

from tests.repos import AGENT

STALE = "the staging database is at db-old:5432"
REWORDED = "Staging DB lives at db-old:5432."
CORRECTION = "the staging database is at db-new:5432"
FAILURE = "the migration ran against the wrong database"
QUESTION = "which host do I run staging migrations against?"


@pytest.fixture
def stale(repo):
    return repo.remember(STALE)


@pytest.fixture
def quarantined(repo, stale):
    repo.run("outcome", "bad", stale, "--why", FAILURE, actor=AGENT)
    return stale


def test_tuesdays_mistake_is_not_made_on_thursday(repo, stale):
    tuesday = {"now": "2026-03-10T09:00:00Z", "actor": AGENT}
    read = repo.json("recall", "where is the staging database?", **tuesday)
    assert read["results"][0]["text"] == STALE
    report = ("--receipt", read["receipt"], "--why", FAILURE, "--instead", CORRECTION)
    before = repo.tip
    correction = repo.json("outcome", "bad", *report, **tuesday)["correction"]
    assert repo.git("rev-parse", "gitmem/main~") == before

    out, _ = repo.start(
        "recall", QUESTION, "--json", now="2026-03-12", actor="agent:codex"
    ).communicate()
    thursday = json.loads(out)
    assert [match["text"] for match in thursday["results"]] == [CORRECTION]
    assert thursday["withheld"] == [
        {"id": stale, "reason": f"superseded by {correction}; it failed on 2026-03-10: {FAILURE}"}
    ]
    assert "db-old" not in out

    events = repo.json("why", QUESTION)["events"]
    assert [(e["op"], e["outcome"], e["actor"], e["reason"]) for e in events] == [
        ("remember", None, "human:alice", ""),
        ("outcome", "bad", AGENT, FAILURE),
    ]
    assert CORRECTION in repo.run("why", stale)


def test_a_receipt_says_what_was_shown_for_what_and_to_whom(repo, stale):
    id = repo.json("recall", "staging database", actor=AGENT, session="s1")["receipt"]
    assert repo.json("receipt", id) == {
        "id": id,
        "time": "2026-03-03T10:00:00Z",
        "actor": AGENT,
        "session": "s1",
        "query": "staging database",
        "shown": [stale],
    }


def test_bystanders_on_a_receipt_are_not_punished(repo, stale):
    other = repo.remember("The staging database is reset every night.")
    receipt = repo.json("recall", "staging database")["receipt"]
    message = repo.refuses("outcome", "bad", "--receipt", receipt, "--why", FAILURE)
    assert stale in message and other in message
    repo.run("outcome", "bad", stale, "--receipt", receipt, "--why", FAILURE)
    assert repo.recall("staging database") == [other]


def test_good_raises_trust_and_counts_as_a_use(repo):
    id = repo.remember(STALE, actor=AGENT)
    repo.run("outcome", "good", id, "--why", "It worked.", now="2026-03-09")
    assert [repo.show(id)[key] for key in ("trust", "good", "hits", "used")] == [
        0.76,
        1,
        1,
        "2026-03-09",
    ]


def test_unhelpful_lowers_rank_only(repo):
    for team in ("web", "data"):
        repo.remember(f"The {team} team deploys with Argo.")
    first, second = repo.recall("which team deploys with Argo")
    repo.run("outcome", "unhelpful", first, "--why", "Wrong team.")
    assert repo.recall("which team deploys with Argo") == [second, first]
    assert (repo.show(first)["trust"], repo.show(first)["status"]) == (1.0, "active")


def test_one_outcome_can_span_stores(repo, stale):
    private = repo.remember("My staging tunnel is on port 6001.", "--private")
    repo.run("outcome", "good", stale, private, "--why", "Both worked.")
    assert repo.show(stale)["good"] == repo.show(private)["good"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fine", "{id}"], "use good, unhelpful or bad"),
        (["bad", "{id}"], "a reason is needed"),
        (["good"], "no memory was named"),
        (["good", "--receipt", "r-0"], "no receipt"),
        (["good", "{id}", "--instead", "x"], "only a bad outcome"),
        (["bad", "{id}", "--why", "x", "--instead", " "], "the text is empty"),
        (
            ["bad", "{id}", "--why", "x", "--instead", STALE.upper().replace("DB-OLD", "db-old")],
            "says the same",
        ),
    ],
)
def test_a_bad_report_gets_one_message(repo, stale, arguments, cause):
    assert cause in repo.refuses("outcome", *(argument.format(id=stale) for argument in arguments))


@pytest.mark.parametrize(
    ("text", "is_in_doubt"),
    [
        ("Point your invoice client at localhost, 7001 being the one to call.", True),
        ("The mail relay takes port 7001.", False),
        ("Invoice exports are limited to 70010 rows.", False),
        ("Invoice calls do not go to 7001 any more.", False),
    ],
)
def test_the_failed_value_in_far_other_words_is_in_doubt(repo, text, is_in_doubt):
    repo.run("policy", "sameness.entailment", "false", "--why", "It would link these itself")
    failed = repo.remember("The invoice service binds 7001.")
    other = repo.remember(text)
    repo.run("outcome", "good", other)
    repo.run("outcome", "bad", failed, "--why", "Connection to 7001 refused.")
    warnings = repo.json("show", other)["warnings"]
    assert [failed in warning and "in doubt" in warning for warning in warnings] == (
        [True] * is_in_doubt
    )
    repo.run("revalidate", other, "--why", "It answers.", actor=AGENT)
    assert repo.json("show", other)["warnings"] == []


def test_a_failure_that_waits_for_a_person_casts_doubt_too(repo):
    pinned = repo.remember("The invoice service binds 7001.")
    repo.run("pin", pinned, "--why", "Everyone needs it.")
    other = repo.remember("Point your invoice client at localhost, 7001 being the one to call.")
    repo.run("outcome", "bad", pinned, "--why", "Connection to 7001 refused.", actor=AGENT)
    assert f"in doubt: 7001 is also in {pinned}" in repo.json("show", other)["warnings"][0]


class TestQuarantine:
    def assert_withheld(self, repo):
        found = repo.json("recall", QUESTION)
        assert "db-old" not in json.dumps(found)
        [held] = [held for held in found["withheld"] if held["reason"] != "retired"]
        assert f"failed on 2026-03-03: {FAILURE}" in held["reason"]

    def test_outweighs_any_number_of_good_outcomes(self, repo, stale):
        for outcome in ["good"] * 5 + ["bad", "good"]:
            repo.run("outcome", outcome, stale, "--why", FAILURE)
        self.assert_withheld(repo)

    @pytest.mark.parametrize("text", [STALE, REWORDED])
    @pytest.mark.parametrize("flags", [[], ["--private"], ["--kind", "rule"]])
    def test_is_not_ended_by_saying_it_again(self, repo, quarantined, text, flags):
        [warning] = repo.json("remember", text, *flags)["warnings"]
        assert FAILURE in warning
        self.assert_withheld(repo)

    @pytest.mark.parametrize("text", [STALE, REWORDED])
    def test_nor_after_its_correction(self, repo, stale, text):
        repo.run("outcome", "bad", stale, "--why", FAILURE, "--instead", CORRECTION)
        repo.remember(text, actor=AGENT)
        self.assert_withheld(repo)
        assert CORRECTION in repo.run("recall", QUESTION) and repo.frictions() == []

    @pytest.mark.parametrize("again", [STALE, REWORDED])
    @pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
    def test_is_not_ended_by_a_second_import(self, repo, again, name):
        repo.write("CLAUDE.md", f"- {STALE}\n")
        repo.run("outcome", "bad", repo.json("import", ".")["results"][0]["id"], "--why", FAILURE)
        repo.run("import", repo.write(name, f"- {again}\n"))
        self.assert_withheld(repo)

    def test_is_not_ended_by_an_edit_or_a_hand_made_copy(self, repo, quarantined):
        repo.run("edit", repo.remember("Use pnpm."), "--text", REWORDED)
        repo.commit_by_hand({"facts/copy.md": STALE})
        self.assert_withheld(repo)

    def test_covers_earlier_rewordings(self, repo, stale):
        repo.remember(REWORDED)
        repo.run("outcome", "bad", stale, "--why", FAILURE)
        self.assert_withheld(repo)

    def test_has_no_back_door(self, repo, quarantined):
        repo.refuses("undo", repo.tip, actor=AGENT)
        for command in ("reopen", "decide", "pin"):
            assert "revalidate" in repo.refuses(command, quarantined, "--why", "Please.")
        repo.refuses("edit", quarantined, "--field", "failure=")
        repo.refuses("edit", quarantined, "--text", "Something else.")
        repo.remember(STALE, "--kind", "note")
        repo.refuses("remember", STALE, "--distinct")
        repo.refuses("remember", REWORDED, "--distinct", actor=AGENT)
        repo.refuses("remember", STALE, "--supersedes", quarantined)
        repo.run("retire", quarantined, "--why", "Out.")
        repo.run("reopen", quarantined, "--why", "And in again.")
        self.assert_withheld(repo)

    def test_remains_when_its_correction_is_undone(self, repo, stale):
        repo.run("outcome", "bad", stale, "--why", FAILURE)
        repo.remember(CORRECTION, "--supersedes", stale)
        repo.run("undo", repo.tip)
        assert repo.show(stale)["status"] == "quarantined"
        self.assert_withheld(repo)

    @pytest.mark.parametrize(
        "lesson",
        [
            "Migrating staging at db-old:5432 hit the wrong database.",
            "Using the staging database at db-old:5432 caused an outage.",
        ],
    )
    def test_does_not_swallow_the_lesson_from_it(self, repo, quarantined, lesson):
        id = repo.remember(lesson, "--kind", "lesson", actor=AGENT)
        assert repo.recall(QUESTION) == [id]

    def test_only_a_person_can_say_later_that_it_is_true_again(self, repo, quarantined):
        new = repo.remember(CORRECTION, "--supersedes", quarantined)
        assert FAILURE in repo.refuses("remember", STALE, "--supersedes", new, actor=AGENT)
        again = repo.remember(STALE, "--supersedes", new, "--why", "We moved back.")
        assert repo.recall(QUESTION) == [again]

    def test_ends_by_a_supersede(self, repo, quarantined):
        new = repo.remember(CORRECTION, "--supersedes", quarantined, actor=AGENT)
        assert repo.recall(QUESTION) == [new]

    @pytest.mark.parametrize(("kind", "status"), [("fact", "active"), ("decision", "decided")])
    def test_ends_by_revalidation_with_evidence(self, repo, kind, status):
        id = repo.remember(STALE, "--kind", kind)
        repo.run("outcome", "bad", id, "--why", FAILURE)
        assert "evidence is needed" in repo.refuses("revalidate", id)
        repo.run("revalidate", id, "--why", "It was the VPN.", actor=AGENT)
        assert (repo.show(id)["status"], repo.warnings(QUESTION)) == (status, [])

    def test_goes_to_a_person_after_three_failures(self, repo, quarantined):
        for _ in range(2):
            repo.run("revalidate", quarantined, "--why", "Works now.", actor=AGENT)
            assert repo.frictions() == []
            repo.run("outcome", "bad", quarantined, "--why", FAILURE, actor=AGENT)
        [friction] = repo.frictions()
        assert "only a person" in repo.refuses(
            "revalidate", quarantined, "--why", "Now.", actor=AGENT
        )
        repo.proposes("retire", friction["id"], "--why", "No.")
        repo.run("revalidate", quarantined, "--why", "I looked.")
        assert (repo.recall(QUESTION), repo.frictions()) == ([quarantined], [])


@pytest.mark.parametrize(
    "flags", [["--field", "pinned=true"], ["--tier", "constitutional"], ["--kind", "decision"]]
)
class TestAnAgentCannotSilenceAProtectedMemory:
    @pytest.fixture
    def protected(self, repo, flags):
        return repo.remember(STALE, *flags)

    def test_it_is_served_with_the_warning_and_one_friction(self, repo, protected):
        for _ in range(2):
            repo.run("outcome", "bad", protected, "--why", FAILURE, actor=AGENT)
        [friction] = repo.frictions()
        assert friction["about"] == [protected] and repo.recall(QUESTION) == [protected]
        assert FAILURE in repo.warnings(QUESTION)[0]
        repo.proposes("revalidate", protected, "--why", "Fine.")
        repo.run("retire", friction["id"], "--why", "It was the VPN.")
        assert repo.warnings(QUESTION) == []

    def test_its_correction_waits_as_a_proposal(self, repo, protected):
        report = ("bad", protected, "--why", FAILURE, "--instead", CORRECTION)
        done = repo.json("outcome", *report, actor=AGENT)
        assert repo.recall(QUESTION) == [protected] and len(repo.frictions()) == 1
        repo.run("review", "approve", done["proposal"])
        assert (repo.recall(QUESTION), repo.frictions()) == ([done["correction"]], [])

    def test_nor_through_a_rewording(self, repo, protected):
        copy = repo.remember(REWORDED, actor=AGENT)
        repo.run("outcome", "bad", copy, "--why", FAILURE, actor=AGENT)
        assert repo.recall(QUESTION) == [protected] and len(repo.frictions()) == 1
        assert FAILURE in repo.warnings(QUESTION)[0]

    def test_but_a_person_can(self, repo, protected):
        repo.run("outcome", "bad", protected, "--why", FAILURE)
        assert repo.recall(QUESTION) == []


class TestChecks:
    def checked(self, repo, script):
        repo.write("check.py", f"open('ran', 'a').write('x'); {script}")
        command = f'"{sys.executable}" check.py'
        id = repo.remember(STALE, "--field", f"check={command}")
        repo.run("outcome", "bad", id, "--why", FAILURE)
        return id, command

    def test_runs_only_after_a_person_approved_that_very_command(self, repo):
        id, command = self.checked(repo, "pass")
        assert "has not been approved" in repo.refuses("revalidate", id, "--why", "x", actor=AGENT)
        assert "only a person" in repo.refuses("revalidate", id, "--approve", command, actor=AGENT)
        assert "not the check" in repo.refuses("revalidate", id, "--approve", "true")
        repo.proposes("edit", id, "--field", "check=")
        assert not (repo.path / "ran").exists()
        repo.run("revalidate", id, "--approve", command)
        repo.run("outcome", "bad", id, "--why", FAILURE)
        repo.run("revalidate", id, actor=AGENT)
        assert (repo.path / "ran").read_text() == "xx"
        repo.run("edit", id, "--field", f"check={command} --more", actor=AGENT)
        assert "has not been approved" in repo.refuses("revalidate", id, actor=AGENT)

    def test_a_persons_evidence_does_not_run_it(self, repo):
        id, _ = self.checked(repo, "pass")
        repo.run("revalidate", id, "--why", "I looked.")
        assert not (repo.path / "ran").exists()

    def test_three_failures_go_to_a_person(self, repo):
        id, command = self.checked(repo, "exit('no route to host')")
        assert (
            "exited with 1 (no route to host)"
            in repo.attempt("revalidate", id, "--approve", command).err
        )
        for _ in range(2):
            assert repo.frictions() == []
            assert repo.attempt("revalidate", id, actor=AGENT).status == 1
        assert len(repo.frictions()) == 1 and repo.show(id)["status"] == "quarantined"
        assert "only a person" in repo.refuses("revalidate", id, actor=AGENT)
        assert "no route" not in repo.git("log", "--patch", "gitmem/main")

    def test_it_is_stopped_at_the_timeout(self, repo):
        id, command = self.checked(repo, "import time; time.sleep(600)")
        repo.run("policy", "checks.timeout_seconds", "1")
        assert (
            "timed out after 1 second," in repo.attempt("revalidate", id, "--approve", command).err
        )
