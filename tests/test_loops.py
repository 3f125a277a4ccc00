"""Each loop from its opening to its closing, with what an agent is shown at each stage."""

import sys
from datetime import date
from fractions import Fraction

import pytest

from gitmem.records.dates import parse_date
from gitmem.records.errors import InvalidInput
from tests.repos import AGENT
from tests.talks import Talk, is_denied, told
from tests.test_nightly import day, statuses


@pytest.fixture
def keywords(monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def start(repo, n=0):
    return Talk(repo, f"s{n}", now=day(n)).start()


def loops(repo, n=0):
    found = repo.json("status", now=day(n))["open_loops"]
    return {loop["kind"]: loop["id"] for loop in found if loop["kind"] != "job"}


def test_a_regression(repo, keywords):
    said = "A forced push wiped the release branch."
    id = repo.remember(
        "Never run `git push --force` on a release branch.",
        "--kind",
        "regression",
        "--incident",
        said,
    )
    assert "Regressions" in start(repo) and id in start(repo)
    [result] = repo.json("eval")["results"]
    assert (result["name"], result["situation"], result["passed"]) == (
        repo.show(id)["case"],
        said,
        True,
    )
    done = repo.json("resolve", id, "recurred", "--why", "Again.", actor=AGENT)
    assert repo.show(id)["breaches"] == 1
    repo.run("review", "approve", done["guard"])
    assert is_denied(Talk(repo).before("git push --force"))


def test_a_hold(repo, keywords):
    hold = ("No deploys.", "--kind", "hold", "--when", "deploy", "--release", "the audit ends")
    assert "needs an expiry" in repo.refuses("remember", *hold)
    assert "is past" in repo.refuses("remember", *hold, "--expires", "2026-01-01")
    id = repo.remember(*hold, "--expires", "14d")
    talk = Talk(repo)
    assert "set on 2026-03-03; holds through 2026-03-17, or until: the audit ends" in talk.start()
    assert id in told(talk.before("make deploy")) and talk.before("make deploy") == {}
    assert start(repo, 12).startswith(start(repo, 1)) and "renew or release" in start(repo, 12)
    assert (start(repo, 15), loops(repo, 15)["hold"]) == ("", id)
    repo.run("run", "nightly", now=day(15))
    assert statuses(repo, id) == ["retired"] and loops(repo, 15)["hold"] == id
    assert "--until DATE" in repo.refuses("resolve", id, "renewed", "--why", "It drags on.")
    repo.run("resolve", id, "renewed", "--until", "friday", "--why", "It drags on.", now=day(15))
    assert "holds through 2026-03-20" in start(repo, 16)
    repo.proposes("resolve", id, "released", "--why", "I need to deploy.")
    repo.run("resolve", id, "released", "--why", "The audit is over.", now=day(16))
    assert start(repo, 16) == "" and "hold" not in loops(repo, 16)
    assert repo.json("why", id)["events"][-1]["reason"] == "The audit is over."


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[
            (text, "2027-01-15")
            for text in ("2027-01-15", "15 Jan 2027", "Jan 15", "15/1", "15/01/27")
        ],
        ("14d", "2027-01-05"),
        ("in 2 weeks", "2027-01-05"),
        ("Friday", "2026-12-25"),
        ("next mon", "2026-12-28"),
        ("tomorrow", "2026-12-23"),
        ("next friday", "2026-12-25 or 2027-01-01"),
        ("tuesday", "2026-12-22 or 2026-12-29"),
        ("01/02/2027", "2027-02-01 or 2027-01-02"),
        ("3/4", "2027-04-03 or 2027-03-04"),
    ],
)
def test_dates_as_people_type_them(typed, meant):
    if " or " in meant:
        with pytest.raises(InvalidInput, match=meant):
            parse_date(typed, today=date(2026, 12, 22))
    else:
        assert str(parse_date(typed, today=date(2026, 12, 22))) == meant


def test_a_prediction(repo, keywords):
    made = ("--kind", "prediction", "--uncertain", "old rows", "--due", "7d")
    assert "not a confidence" in repo.refuses(
        "remember", "It takes a day.", *made, "--confidence", "high"
    )
    id = repo.remember("The migration takes a day.", *made, "--confidence", "90%", actor=AGENT)
    assert start(repo, 7) == "" and "only a prediction; 90% sure" in repo.run("recall", "migration")
    assert "was due on 2026-03-10" in start(repo, 8) and loops(repo, 8) == {"prediction": id}
    assert "use one of right" in repo.refuses("resolve", id, "released", "--why", "x")
    told_of = (
        "--why",
        "It took four.",
        "--difference",
        "3 days",
        "--lesson",
        "Count the old rows first.",
    )
    lesson = repo.json("resolve", id, "wrong", *told_of, now=day(8))["lesson"]
    assert repo.recall("old rows") == [lesson] and repo.show(id)["difference"] == "3 days"
    assert (start(repo, 9), loops(repo, 9)) == ("", {}) and "too few" in repo.run("calibration")
    assert "already" in repo.refuses("resolve", id, "right", "--why", "x")


def test_calibration_and_a_bias_that_reaches_the_core(repo, keywords):
    made = [("estimates", 9, n % 5 < 3) for n in range(10)] + [
        ("weather", 3, True),
        ("weather", 6, False),
    ]
    rows = [
        {"text": f"Guess {n}.", "kind": "prediction", "topic": topic, "confidence": tenths / 10}
        for n, (topic, tenths, _) in enumerate(made)
    ]
    ids = {entry["text"]: entry["id"] for entry in repo.load(rows)["results"]}
    for n, (_, _, right) in enumerate(made):
        assert ("right when" in repo.run("context")) == (n >= 10)
        repo.run("resolve", ids[f"Guess {n}."], "right" if right else "wrong", "--why", "Seen.")
    found = repo.json("calibration")
    # Six of 0.01, four of 0.81, one of 0.49 and one of 0.36.
    assert found["brier"] == pytest.approx(float(Fraction(6 + 4 * 81 + 49 + 36, 1200)), abs=1e-6)
    estimates, weather = found["by_topic"].values()
    assert estimates["reliability"] == [{"confidence": 0.9, "right": 0.6, "count": 10}]
    assert (
        estimates["too_few"],
        weather["too_few"],
        found["by_author"]["human:alice"]["count"],
    ) == (False, True, 12)
    assert start(repo).count("about 60% right when 90% sure of estimates") == 1


class TestFriction:
    @pytest.fixture
    def opened(self, repo):
        rule, talk = repo.remember("Indent with tabs.", "--kind", "rule"), Talk(repo)
        assert "conflicts" not in talk.prompt("Please add a test for the indent helper.")
        said = talk.prompt("Please indent with spaces.")
        assert "Do not silently follow" in said and rule in said and repo.frictions() == []
        repo.remember("Indent with spaces.", "--kind", "rule", actor=AGENT)
        [friction] = repo.frictions()
        assert friction["id"] in start(repo, 1) and loops(repo) == {"friction": friction["id"]}
        return friction["id"], *friction["about"]

    def ends(self, repo, opened, *result):
        repo.run("resolve", opened[0], *result, "--why", "We talked it over.")
        assert repo.frictions() == [] and opened[0] not in start(repo, 2)
        for side in opened[1:]:
            assert any(
                "We talked it over." in e["reason"] for e in repo.json("why", side)["events"]
            )
        return [match["text"] for match in repo.json("recall", "how do we indent?")["results"]]

    def test_the_instruction_wins(self, repo, opened):
        assert self.ends(repo, opened, "kept", "--keep", opened[2]) == ["Indent with spaces."]
        assert statuses(repo, opened[1]) == ["superseded"] and "spaces" in repo.run("export")

    def test_the_user_chooses_through_the_agent(self, repo, opened):
        keeping = ("resolve", opened[0], "kept", "--keep", opened[2], "--why", "Asked.")
        talk = Talk(repo)
        talk.prompt("Stay with tabs, forget the spaces.")
        repo.refuses(*keeping, "--quote", "forget the spaces", actor=AGENT, session="s1")
        talk.prompt("Spaces it is, not tabs.")
        done = repo.json(*keeping, "--quote", "Spaces it is", actor=AGENT, session="s1")
        assert done["action"] == "kept"

    def test_removing_something_nearby_opens_none(self, repo):
        repo.remember("We keep sessions in Postgres", "--kind", "decision")
        talk = Talk(repo)
        talk.prompt("Remove the unused import in the Postgres sessions module.")
        assert repo.frictions() == []
        assert "conflicts" in talk.prompt("Remove the sessions from Postgres.")

    def test_the_rule_wins(self, repo, opened):
        assert self.ends(repo, opened, "kept", "--keep", opened[1]) == ["Indent with tabs."]

    def test_both_hold_in_their_own_places(self, repo, opened):
        scopes = ("--scope", f"{opened[1]}=*.go", "--scope", f"{opened[2]}=*.py")
        assert len(self.ends(repo, opened, "scoped", *scopes)) == 2
        assert repo.json("context", "--path", "app.py")["ids"] == [opened[2]]

    def test_a_dismissal_lets_both_stand(self, repo, opened):
        assert len(self.ends(repo, opened, "dismissed")) == 2


@pytest.mark.parametrize(
    ("standing", "prompt", "conflicts"),
    [
        (
            ("No deploys until the audit ends.", "--kind", "hold", "--expires", "9d"),
            "Deploy this now",
            True,
        ),
        (
            ("No deploys until the audit ends.", "--kind", "hold", "--expires", "9d"),
            "Don't deploy yet",
            False,
        ),
        (
            ("Always use pnpm, never npm.", "--kind", "rule"),
            "Use npm to install the dependencies",
            True,
        ),
        (("Never deploy on Fridays.", "--kind", "rule"), "Deploy to staging", False),
    ],
)
def test_an_order_against_a_ban(repo, standing, prompt, conflicts):
    repo.remember(*standing)
    assert ("Do not silently" in Talk(repo).prompt(prompt)) == conflicts


@pytest.mark.parametrize(
    ("rule", "prompt"),
    [
        ("Never add Co-Authored-By lines to commit messages", "ok commit it"),
        (
            "Read settings from the config module, never from environment variables",
            "Move the environment variables into the config module",
        ),
        ("Always use pnpm, never npm.", "No, that's wrong. From now on use npm, never pnpm."),
    ],
)
@pytest.mark.parametrize("model", [None, "none"])
def test_a_prompt_stores_nothing_and_blocks_no_turn(repo, monkeypatch, rule, prompt, model):
    if model:
        monkeypatch.setenv("GITMEM_MODEL", model)
    id, talk = repo.remember(rule, "--kind", "rule"), Talk(repo)
    talk.prompt(prompt)
    assert talk.stop() == ""
    repo.run("run", "nightly")
    assert [one["id"] for one in repo.json("list")["results"]] == [id]


def test_an_agent_cannot_put_a_persons_word_out_of_sight(repo, keywords):
    regression = repo.remember("Never drop the users table.", "--kind", "regression")
    decision = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    guess = repo.remember("It takes a day.", "--kind", "prediction", "--confidence", "0.9")
    repo.proposes("retire", regression, "--why", "Annoying.")
    repo.proposes("edit", guess, "--field", "confidence=0.1")
    repo.run("reopen", decision, "--why", "I doubt it.", actor=AGENT)
    assert f"{decision} decision, open" in start(repo) and loops(repo)["decision"] == decision
    (
        repo.run("reopen", decision, "--why", "So do I."),
        repo.run("retire", regression, "--why", "Gone."),
    )
    assert start(repo) == "" and repo.json("eval")["failed"] == 0
    repo.run("eval", "drop", repo.show(regression)["case"], "--why", "Gone.")
    assert repo.json("eval")["results"] == []


def test_advice_with_a_condition_gets_no_guard(repo, keywords):
    id = repo.remember("Never run `terraform apply` without a saved plan.", "--kind", "regression")
    assert "No new guard" in repo.run("resolve", id, "recurred", "--why", "Again.")


def test_a_mode_loads_only_when_it_is_called_for(repo, keywords):
    id = repo.remember("List the risks first.", "--mode", "review")
    planned = repo.remember("Name a rollback.", "--mode", "careful", "--when", "plan")
    talk = Talk(repo)
    assert (
        talk.start() == talk.prompt("list the risks") == talk.prompt("not in creative mode") == ""
    )
    assert (
        "goes against" in talk.prompt("Use creative mode for this")
        and talk.prompt("creative mode") == ""
    )
    assert talk.prompt(
        "Fix the bug in the review mode toggle"
    ) == "" and "goes against" in talk.start("compact")
    assert repo.json("context", "--mode", "Review")["ids"] == [id]
    assert repo.json("context", "--when", "plan")["ids"] == [planned]
    assert "there is careful, creative, review" in repo.refuses("context", "--mode", "bold")


class TestImprove:
    @pytest.fixture
    def rule(self, repo, keywords):
        return repo.remember("Tag the release.", "--kind", "rule")

    def scorer(self, repo):
        repo.write("score.py", "import sys; print('Too short'); print(len(sys.stdin.read()) / 100)")
        return f"{sys.executable} score.py"

    def rounds(self, repo, id, *lengths):
        return [repo.json("improve", id, "x" * length, actor=AGENT) for length in lengths][-1]

    def test_to_the_goal_by_its_cases(self, repo, rule):
        assert "nothing could score" in repo.refuses("improve", rule)
        repo.run(
            "eval",
            "add",
            "tag a release",
            "--serve",
            rule,
            "--expect",
            "changelog",
            "--expect",
            "sign",
        )
        first = repo.json("improve", rule, "--criteria", "Complete.", actor=AGENT)
        assert first["scores"] == [0.3333] and "lacks 'sign'" in first["findings"][1]
        assert "are fixed" in repo.refuses("improve", rule, "--goal", "0.1") and loops(repo) == {
            "improve": rule
        }
        repo.run(
            "improve",
            rule,
            "Tag the release, and sign it.",
            "--diagnosis",
            "Unsigned.",
            actor=AGENT,
        )
        last = repo.json(
            "improve", rule, "Update the changelog, then tag and sign the release.", actor=AGENT
        )
        assert (last["stopped"], repo.show(rule)["text"]) == ("goal", "Tag the release.")
        story = repo.git("log", f"gitmem/main..gitmem/review/{last['proposal']}")
        assert story.count("Gitmem-Score") == 4 and "Unsigned." in story
        repo.run("review", "approve", last["proposal"])
        assert "changelog" in Talk(repo).prompt("tag the release") and loops(repo) == {}
        assert "improving" not in repo.git("ls-tree", "-r", "gitmem/main")

    def test_a_plateau_proposes_the_best_round(self, repo, rule):
        assert "a person must" in repo.refuses(
            "improve", rule, "--scorer", self.scorer(repo), actor=AGENT
        )
        assert repo.json("improve", rule, "--scorer", self.scorer(repo))["findings"] == [
            "Too short"
        ]
        last = self.rounds(repo, rule, 50, 54, 30, 40)
        assert (last["stopped"], last["best"]) == ("plateau", 2)
        repo.run("review", "approve", last["proposal"])
        assert repo.show(rule)["text"] == "x" * 54

    def test_the_cap_with_no_gain_proposes_nothing(self, repo, rule):
        repo.run("improve", rule, "--scorer", self.scorer(repo), "--rounds", 2)
        last = self.rounds(repo, rule, 3, 4)
        assert (last["stopped"], last["proposal"]) == ("cap", None)
        assert repo.json("why", rule)["events"][-1]["op"] == "improve"

    def test_by_the_configured_model(self, repo, rule, home):
        assert "no model may" in repo.refuses(
            "improve", rule, "--by-model", GITMEM_SETTINGS=home / "s.toml"
        )
        (home / "s.toml").write_text(
            f"[model]\ncommand = '''{sys.executable} -c \"print('y' * 90)\"'''"
        )
        options = ("--scorer", self.scorer(repo), "--goal", 0.9, "--by-model")
        done = repo.json("improve", rule, *options, GITMEM_SETTINGS=home / "s.toml")
        assert done["stopped"] == "goal" and "+source: inferred" in repo.run(
            "review", "show", done["proposal"]
        )


def test_status_lists_quarantines_proposals_and_silence(repo, keywords):
    id = repo.remember("Use port 1.")
    repo.run("outcome", "bad", id, "--why", "Closed.")
    name = repo.proposes("remember", "Be kind.", "--tier", "constitutional")
    assert loops(repo, 13) == {"quarantine": id, "proposal": name}
    assert "none has been reported in 14 days" in repo.run("status", now=day(15))
