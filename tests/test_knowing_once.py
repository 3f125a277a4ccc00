"""Sameness at write time, through the command line. `tests/sameness` covers the judge itself."""

import pytest

from tests.repos import AGENT

LOGS = "Logs are retained for 14 days."
REWORDED = "We keep logs for two weeks."
RIVAL = "Logs are retained for 30 days."
QUESTION = "how long are logs retained?"

REWORDINGS = [
    "The checkout test is flaky because it depends on the system clock.",
    "The checkout test fails intermittently since it relies on the system clock.",
    "Flaky checkout test: it depends on the system clock.",
    "Because it reads the system clock, the checkout test is flaky.",
    "The system clock is what makes the checkout test flaky.",
    "Checkout test flakiness comes from its dependence on the system clock.",
    "The checkout test sometimes fails because it uses the real system clock.",
    "Root cause of the flaky checkout test is the system clock.",
    "The checkout test is unreliable because it depends on wall-clock time.",
    "Found that the checkout test flakes due to the system clock.",
    "Relying on the system clock makes the checkout test fail at random.",
    "The checkout test's flakiness is caused by the system clock.",
    "Checkout test is flaky, it depends on the system time.",
    "The reason the checkout test flakes is that it reads the system clock.",
    "Intermittent checkout test failures are down to the system clock.",
    "Our checkout test is flaky as it is tied to the system clock.",
    "A system clock dependency makes the checkout test flaky.",
    "The checkout test passes or fails depending on the system clock.",
    "Turns out the checkout test is flaky because of the system clock.",
    "The flaky checkout test depends on the machine's clock.",
]
OTHER_FINDINGS = [
    "The checkout test needs the payment sandbox to be running.",
    "The login test is flaky because two workers share one user.",
    "The checkout test takes about four minutes on CI.",
    "Flaky tests are retried twice before the build fails.",
    "Run the checkout test alone with `make test-checkout`.",
]


@pytest.fixture
def logs(repo):
    return repo.remember(LOGS)


def relations(written):
    return [(neighbour["id"], neighbour["relation"]) for neighbour in written["neighbours"]]


def test_twenty_rewordings_take_one_place_in_a_top_5(repo):
    others = {repo.remember(text, actor=AGENT) for text in OTHER_FINDINGS}
    for n, text in enumerate(REWORDINGS):
        repo.remember(text, actor=AGENT, session=f"s{n}", now=f"2026-03-{4 + n * 14 // 20:02}")
    first, *rest = repo.json("recall", "why is the checkout test flaky?", "-k", "5")["results"]
    assert first["text"] in REWORDINGS
    assert first["group_size"] == len(repo.json("list")["results"]) - len(others)
    assert len(rest) == 4 and {match["id"] for match in rest} <= others


class TestSurelyTheSame:
    def test_is_counted_in_a_commit_that_keeps_the_wording_and_can_be_undone(self, repo, logs):
        before = repo.show(logs)
        written = repo.json("remember", "logs are retained for fourteen days", session="other")
        assert (written["id"], written["action"]) == (logs, "reinforced")
        assert len(repo.json("list")["results"]) == 1
        assert "fourteen days" in repo.json("why", logs)["events"][-1]["reason"]
        repo.remember(LOGS)
        repo.run("undo", written["commit"])
        assert repo.json("undo", written["commit"])["action"] == "unchanged"
        assert repo.show(logs) == before | {"repeats": 1}

    def test_conversations_are_counted_but_own_repeats_earn_nothing(self, repo):
        for session in ("a", "a", "b", "c", "b"):
            id = repo.remember(
                LOGS,
                "--source",
                "observed" if session == "c" else "inferred",
                actor=AGENT,
                session=session,
            )
        shown = repo.show(id)
        assert [
            shown.get(key) for key in ("repeats", "conversations", "trust", "hits", "used")
        ] == [4, 3, 0.7, 0, None]

    def test_a_persons_word_confirms_an_agents_inference(self, repo):
        id = repo.remember(LOGS, actor=AGENT)
        repo.remember(LOGS)
        assert (repo.show(id)["source"], repo.show(id)["trust"]) == ("direct", 1.0)

    @pytest.mark.parametrize(
        "flags", [["--kind", "decision"], ["--expires", "9d"], ["--path", "a/**"]]
    )
    def test_a_new_field_is_never_merged_away(self, repo, logs, flags):
        assert repo.json("remember", LOGS, *flags)["action"] == "created"
        assert len(repo.recall(QUESTION)) == 1

    def test_a_private_repeat_leaves_no_trace_on_the_shared_branch(self, repo, logs):
        tip = repo.tip
        repo.remember(LOGS, "--private")
        assert (repo.tip, len(repo.recall(QUESTION))) == (tip, 1)

    def test_notes_are_never_merged(self, repo):
        assert len({repo.remember(LOGS, "--kind", "note") for _ in range(2)}) == 2

    def test_it_works_without_the_model(self, repo, logs):
        assert repo.remember(LOGS.lower(), GITMEM_MODEL="none") == logs


class TestProbablyTheSame:
    @pytest.fixture
    def reworded(self, repo, logs):
        tip = repo.tip
        assert relations(repo.json("known", REWORDED)) == [(logs, "duplicate")] and repo.tip == tip
        written = repo.json("remember", REWORDED, actor=AGENT)
        assert (written["action"], relations(written)) == ("created", [(logs, "duplicate")])
        return written["id"]

    def test_is_shown_once_by_its_most_authoritative_member(self, repo, logs, reworded):
        [match] = repo.json("recall", REWORDED)["results"]
        assert (match["id"], match["rewordings"], match["group_size"]) == (logs, [reworded], 2)
        assert "known in 2 wordings" in repo.run("recall", QUESTION)

    def test_the_writer_answers_same_as(self, repo, logs, reworded):
        assert repo.remember(REWORDED, "--same-as", logs, actor=AGENT) == logs
        assert (repo.show(logs)["repeats"], repo.show(reworded)["status"]) == (1, "retired")

    def test_the_writer_answers_distinct(self, repo, logs, reworded):
        assert repo.remember(REWORDED, "--distinct", actor=AGENT) == reworded
        assert sorted(repo.recall(QUESTION)) == sorted([logs, reworded])

    def test_the_writer_answers_supersedes(self, repo, logs, reworded):
        assert repo.remember(REWORDED, "--supersedes", logs, actor=AGENT) == reworded
        assert (repo.recall(QUESTION), len(repo.json("list")["results"])) == ([reworded], 2)

    def test_a_supersede_takes_the_rewordings_along(self, repo, logs, reworded):
        written = repo.json("remember", RIVAL, "--supersedes", logs)
        assert written["superseded"] == [logs, reworded]
        assert (repo.recall(QUESTION), repo.frictions()) == ([written["id"]], [])

    def test_an_edit_to_something_else_unlinks_it(self, repo, logs, reworded):
        repo.run("edit", logs, "--text", "Logs are shipped to Loki.")
        assert sorted(repo.recall("logs")) == sorted([logs, reworded])

    def test_an_import_links_its_rewordings(self, repo, logs):
        repo.run("import", repo.write("CLAUDE.md", f"- {REWORDED}\n"))
        assert repo.recall(QUESTION) == [logs]


class TestConflict:
    @pytest.fixture
    def rival(self, repo, logs):
        written = repo.json("remember", RIVAL, actor=AGENT, now="2026-03-04")
        assert (written["action"], relations(written)) == ("created", [(logs, "conflict")])
        return written["id"]

    def test_both_are_kept_and_the_standing_one_leads(self, repo, logs, rival):
        [friction] = repo.frictions()
        assert (
            friction["about"] == [logs, rival]
            and LOGS in friction["text"]
            and RIVAL in friction["text"]
        )
        first, second = repo.json("recall", RIVAL)["results"]
        assert (first["id"], second["id"]) == (logs, rival)
        assert first["warnings"][0].startswith(f"disputed by {rival}")
        assert second["warnings"][0].startswith(f"disputed: it conflicts with {logs}")
        assert repo.recall(RIVAL, "-k", "1") == [logs]

    def test_between_equals_in_one_second_the_first_stands(self, repo):
        for service in ("billing", "search", "mail", "auth"):
            ids = [repo.remember(f"The {service} timeout is {n} seconds.") for n in (10, 20)]
            assert repo.recall(f"The {service} timeout is 20 seconds.")[:2] == ids

    def test_a_lower_source_never_displaces_a_higher_one(self, repo):
        external = repo.remember(RIVAL, "--source", "external")
        inferred = repo.remember(LOGS, actor=AGENT, now="2026-03-04")
        for _ in range(4):
            repo.run("outcome", "good", external)
        assert repo.recall(RIVAL) == [inferred, external]
        attempt = ("remember", "Logs are gone.", "--source", "external", "--supersedes", inferred)
        repo.proposes(*attempt)

    def test_saying_it_again_opens_no_second_friction(self, repo, logs, rival):
        repo.remember("We keep logs for 30 days.", actor=AGENT, now="2026-03-05")
        repo.remember(REWORDED, actor=AGENT)
        assert len(repo.frictions()) == 1 and repo.recall(QUESTION) == [logs, rival]

    def test_a_supersede_settles_it_and_an_undo_opens_it_again(self, repo, logs, rival):
        repo.run("remember", RIVAL, "--supersedes", logs)
        assert (repo.frictions(), repo.recall(QUESTION), repo.warnings(QUESTION)) == (
            [],
            [rival],
            [],
        )
        repo.run("undo", repo.tip)
        assert len(repo.frictions()) == 1

    def test_dismissing_it_lets_both_stand(self, repo, logs, rival):
        repo.run("retire", repo.frictions()[0]["id"], "--why", "Two kinds of log.")
        assert [match["warnings"] for match in repo.json("recall", QUESTION)["results"]] == [[], []]

    def test_an_agent_cannot_wave_away_a_dispute_with_a_persons_decision(self, repo):
        repo.remember(LOGS, "--kind", "decision")
        rival = repo.remember(RIVAL, actor=AGENT)
        repo.proposes("remember", RIVAL, "--distinct")
        repo.run("retire", rival, "--why", "My mistake.", actor=AGENT)
        assert repo.frictions() == []

    @pytest.mark.parametrize("stores", [(["--private"], []), ([], ["--private"])])
    def test_a_friction_with_a_private_side_is_private(self, repo, stores):
        ids = [
            repo.remember(text, *flags) for text, flags in zip((LOGS, RIVAL), stores, strict=True)
        ]
        assert [friction["store"] for friction in repo.frictions()] == ["private"]
        private_text = LOGS if stores[0] else RIVAL
        assert private_text not in repo.git("log", "--patch", "gitmem/main")
        repo.run("retire", ids[0], "--why", "Wrong.")
        assert repo.frictions() == []

    def test_rules_for_different_files_do_not_conflict(self, repo):
        repo.remember("Indent with 2 spaces.", "--path", "web/**")
        repo.remember("Indent with 4 spaces.", "--path", "api/**")
        assert repo.frictions() == [] and len(repo.recall("indent")) == 2

    def test_an_import_reports_its_conflicts(self, repo, logs):
        ran = repo.attempt("import", repo.write("CLAUDE.md", f"- {RIVAL}\n"))
        assert f"conflicts with {logs}" in ran.err and len(repo.frictions()) == 1


class TestMeasurements:
    def measure(self, repo, value, scope, *more, unit="%", text=None):
        fields = {
            "subject": "error rate of annotator 7",
            "value": value,
            "unit": unit,
            "scope": scope,
        }
        flags = [part for key, value in fields.items() for part in ("--field", f"{key}={value}")]
        text = text or f"The error rate of annotator 7 is {value}{unit}."
        return repo.json("remember", text, "--kind", "measurement", *flags, *more, actor=AGENT)

    def test_seven_figures_are_kept_told_apart_and_led_by_the_final_one(self, repo):
        figures = {
            "pilot": 12,
            "week 1": 9.5,
            "week 2": 12,
            "all batches": 6.1,
            "audited rows": 4,
            "hard cases": 21,
            "retests": 2.5,
        }
        for scope, value in figures.items():
            self.measure(repo, value, scope, *["--field", "final=true"] * (scope == "all batches"))
        repo.remember("Annotator 7 works on the error reports.")
        found = repo.json("recall", "annotator 7's error rate in the pilot")["results"]
        assert {match["scope"]: match["value"] for match in found[:7]} == figures
        assert [match["scope"] for match in found[:2]] == ["all batches", "pilot"]
        assert repo.frictions() == []
        assert "(final; 6.1 %; scope: all batches; by agent:claude-code)" in repo.run(
            "recall", "error rate"
        )

    def test_another_window_is_no_conflict(self, repo):
        self.measure(repo, 12, "pilot", "--field", "window=January")
        self.measure(repo, 9, "pilot", "--field", "window=February")
        assert repo.frictions() == []

    def test_another_value_for_one_scope_is_a_conflict_in_any_words(self, repo):
        first = self.measure(repo, 12, "pilot")["id"]
        assert relations(self.measure(repo, 15, "The Pilot's", text="Recounted.")) == [
            (first, "conflict")
        ]
        assert len(repo.frictions()) == 1

    def test_the_same_figure_in_other_units_is_no_conflict(self, repo):
        first = self.measure(repo, 12, "pilot")["id"]
        assert relations(self.measure(repo, 0.12, "pilot", unit="ratio")) == [(first, "duplicate")]
        assert self.measure(repo, 12, "pilot")["action"] == "reinforced"
