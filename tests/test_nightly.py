import json
import sys
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from gitmem import Memory
from gitmem.index.ledger.ledger import Marks
from gitmem.installation import login_service
from gitmem.upkeep.journal_writer import own_reason
from tests.repos import AGENT
from tests.talks import Talk


@pytest.fixture(autouse=True)
def keywords(monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")
    monkeypatch.setenv("TZ", "UTC")


def day(n):
    return f"{date(2026, 3, 3) + timedelta(days=n)}T12:00:00Z"


def work(repo, days):
    """Days on which somebody asked for something that no memory answers."""
    for n in days:
        repo.run("context", "--prompt", "zzz", now=day(n))


def night(repo, n=0, *options):
    return repo.json("run", "nightly", *options, now=day(n))


def statuses(repo, *ids):
    known = {entry["id"]: entry["status"] for entry in repo.json("list")["results"]}
    return [known[id] for id in ids]


def hits(repo, id):
    return next(entry["hits"] for entry in repo.json("list")["results"] if entry["id"] == id)


def test_a_night_with_nothing_to_do_commits_nothing(repo):
    tip = repo.tip
    assert repo.run("run", "nightly") == repo.run("run", "weekly") == "Nothing to do.\n"
    assert repo.tip == tip and "use nightly, weekly" in repo.refuses("run", "daily")


def test_hits_are_folded_once_even_if_the_job_is_killed_after_its_commit(repo, monkeypatch):
    id = repo.remember("Amounts are cents.", "--path", "*.py")
    searched = repo.remember("The plant is a fern.")
    for session in ("a", "a", "b"):
        Talk(repo, session).opened("app.py")
    repo.recall("fern")
    tip = repo.tip
    assert night(repo, 0, "--dry-run")["steps"][0]["rule"] == "fold-hits" and repo.tip == tip
    with monkeypatch.context() as patched:
        patched.setattr(Marks, "set", lambda *_: sys.exit(9))
        assert repo.attempt("run", "nightly").status == 9
    night(repo)
    assert (hits(repo, id), hits(repo, searched)) == (2, 0) and night(repo)["commits"] == []


def test_what_goes_unused_is_retired_by_a_named_rule(repo):
    idle, used, repeated = (
        repo.remember(f"Part {name} is blue.", actor=AGENT) for name in ("a1", "b2", "c3")
    )
    kept = [
        repo.remember("Use tabs.", "--kind", "rule"),
        repo.remember("The logo is red.", "--field", "pinned=true"),
        repo.remember("Ship weekly.", "--kind", "decision", "--tier", "operational", actor=AGENT),
    ]
    repo.run("outcome", "good", used)
    repo.remember("Part c3 is blue.", now=day(20))
    repo.recall("part a1", now=day(25))
    work(repo, range(1, 30))
    night(repo, 29)
    assert statuses(repo, idle) == ["active"]
    work(repo, [30])
    night(repo, 30)
    assert statuses(repo, idle, repeated, used) == ["retired", "retired", "active"]
    event = repo.json("why", idle)["events"][-1]
    assert (event["rule"], event["actor"]) == ("unused", "agent:gitmem") and "2026-04-02" in event[
        "reason"
    ]
    repo.run("reopen", idle, "--why", "Still true.", now=day(31))
    work(repo, range(31, 61))
    night(repo, 60)
    assert statuses(repo, idle, used, *kept) == ["active", "retired", "active", "active", "decided"]


def test_what_is_shown_stays_alive_and_earns_no_trust(repo, team):
    id = repo.remember("Never log customer email addresses", actor=AGENT)
    repo.run("sync")
    for n in range(1, 33):
        assert id in Talk(repo, f"s{n}", now=day(n)).prompt("Log the customer's email address")
    night(repo, 32), repo.run("sync")
    assert [repo.show(id)[key] for key in ("status", "hits", "trust")] == ["active", 0, 0.7]
    bob = team.clone("bob")
    work(bob, range(1, 34)), night(bob, 33)
    assert statuses(bob, id) == ["active"]


def test_what_another_clone_retired_comes_back_where_it_is_in_use(repo, bob, fact):
    repo.run("policy", "decay.operational_days", "4"), repo.run("sync"), bob.run("sync")
    work(bob, range(1, 5)), night(bob, 4), bob.run("sync")
    repo.recall("API port", actor=AGENT, now=day(4)), repo.run("sync")
    assert statuses(repo, fact) == ["retired"]
    night(repo, 4), repo.run("sync"), bob.run("sync"), night(bob, 5)
    assert statuses(bob, fact) == ["active"]


def test_a_persons_words_are_asked_about_and_not_retired(repo):
    repo.run("policy", "decay.operational_days", "2")
    own = repo.remember("Never log customer email addresses")
    lesson = repo.json("wrap-up", "--next-time", "Run jest with two workers.")["id"]
    passing = repo.remember("The printer is jammed.", "--tier", "operational")
    work(repo, range(1, 4)), night(repo, 3)
    assert statuses(repo, own, lesson, passing) == ["active", "active", "retired"]
    [step] = repo.json("run", "weekly", now=day(3))["steps"]
    assert (step["rule"], set(step["ids"])) == ("unused", {own, lesson})
    repo.run("review", "approve", step["proposal"], now=day(3)), night(repo, 4)
    assert statuses(repo, own, lesson) == ["retired", "retired"]


@pytest.mark.parametrize("ahead", [100, 1500])
def test_a_clock_that_is_far_ahead_ends_no_hold(repo, ahead):
    hold = repo.remember("No deploys.", "--kind", "hold", "--expires", "14d")
    for n in (ahead, ahead + 1):
        work(repo, [n]), night(repo, n)
    assert hold in Talk(repo, now=day(1)).start()


def test_a_hold_that_a_wrong_clock_ended_comes_back(repo):
    hold = repo.remember("No deploys.", "--kind", "hold", "--expires", "14d")
    night(repo, 20), night(repo, 1)
    assert hold in Talk(repo, now=day(2)).start() and repo.json("check")["ok"]


def test_a_holiday_empties_nothing(repo):
    id = repo.remember("Part a1 is blue.")
    expiring = repo.remember("The freeze is on.", "--expires", "14d")
    night(repo, 100), night(repo, 200)
    assert statuses(repo, id, expiring) == ["active", "retired"]
    assert repo.json("why", expiring)["events"][-1]["rule"] == "expired"


def test_the_term_is_set_by_tier_kind_and_source(repo):
    repo.run("policy", "decay.kinds", "lesson=4,fact=0")
    repo.run("policy", "decay.sources", "external=2")
    lesson = repo.remember("Look first.", "--kind", "lesson", "--tier", "operational")
    fact = repo.remember("It is blue.", actor=AGENT)
    outside = repo.remember(
        "Vendors like XML.", "--kind", "rule", "--source", "external", actor=AGENT
    )
    work(repo, range(1, 3)), night(repo, 2)
    assert statuses(repo, lesson, fact, outside) == ["active", "active", "retired"]
    work(repo, range(3, 5)), night(repo, 4)
    assert statuses(repo, lesson, fact) == ["retired", "active"]
    assert "KIND=DAYS" in repo.refuses("policy", "decay.kinds", "lesson")


def test_a_refresh_and_changed_code_are_reported(repo):
    rule = repo.remember("Say hello.", "--kind", "rule", "--cites", "app.py")
    repo.commit({"app.py": "print('bye')\n"})
    found = {step["rule"]: step["ids"] for step in night(repo, 100)["steps"]}
    assert found == {"refresh": [rule], "cited-code": [rule]} and statuses(repo, rule) == ["active"]


def test_the_journal_hands_the_day_on_and_names_its_gaps(repo):
    reasoned = repo.remember(
        "Keep sessions in Postgres.", "--kind", "decision", "--why", "Failover."
    )
    bare = repo.remember("Use <b>tabs</b> [here](x).", "--kind", "decision")
    repo.remember("Dana is leaving.", "--kind", "decision", "--private")
    repo.run("outcome", "good", repo.remember("Port 80 is open."), "--why", "It answered.")
    repo.run(
        "wrap-up", "--failed", "OOM", "--fix", "Fewer workers", "--next-action", "Add the header"
    )
    night(repo)
    [path] = [
        p for p in repo.git("ls-tree", "-r", "--name-only", "gitmem/main").split() if "journal" in p
    ]
    page = repo.git("show", f"gitmem/main:{path}")
    assert path.startswith("journal/2026/03-03-alice-") and "Dana" not in page and "<b>" not in page
    assert f"[{reasoned}](../../{repo.show(reasoned)['path']})" in page
    said = ("Why: Failover.", "Fewer workers", "good: It answered.", "Add the header")
    assert all(part in repo.run("journal", "today") for part in said)
    assert repo.json("journal")["gaps"] == [f"reason {bare}"]
    asked = [f"same_as={bare}" in Talk(repo, session).start() for session in "ab"]
    assert asked == [True, False] and "no journal of 2026-03-02" in repo.refuses(
        "journal", "yesterday"
    )


def test_the_journal_does_not_give_a_decisions_end_as_its_reason(repo):
    id = repo.remember("Keep sessions in Postgres.", "--kind", "decision")
    repo.run("retire", id, "--why", "Too slow.")
    night(repo)
    assert "Why it ended: Too slow." in repo.run("journal")


def test_the_journal_credits_a_decision_to_its_maker_whatever_follows(repo):
    id = repo.remember("Build on click.", "--kind", "decision", "--why", "asyncclick exists")
    repo.run("outcome", "bad", id, "--why", "blocked me", actor=AGENT)
    [friction] = repo.frictions()
    assert f"gitmem revalidate {friction['about'][0]} --why" in repo.run("status")
    repo.run("resolve", friction["id"], "dismissed", "--why", "decision stands")
    night(repo)
    page = repo.run("journal")
    assert "Build on click. By human:alice. Why: asyncclick exists." in page
    assert f"Reported bad: blocked me ({AGENT})" in page and "ends as" not in page


def test_the_journal_does_not_credit_a_rule_to_the_agent_that_reported_it(repo):
    id = repo.remember("Never publish.", "--kind", "rule", "--field", "guard_command=twine")
    repo.run("outcome", "bad", id, "--why", "blocked me", actor=AGENT)
    night(repo)
    assert f"Never publish. Reported bad: blocked me ({AGENT})" in repo.run("journal")


def test_a_gap_that_keeps_coming_back_joins_the_checklist(repo):
    for n in range(3):
        repo.remember(f"Use tool t{n}.", "--kind", "decision", "--distinct", now=day(n))
    night(repo, 3)
    [name] = repo.json("run", "weekly", now=day(3))["proposals"]
    repo.run("review", "approve", name)
    talk = Talk(repo)
    talk.ran("pytest", "pytest: command not found", 127), talk.ran("uv run pytest")
    assert "Give the reason for each decision" in talk.stop()


def test_two_clones_count_and_tell_each_thing_once(repo, team):
    id = repo.remember("Amounts are cents.", "--path", "*.py")
    repo.run("sync")
    bob = team.clone("bob")
    bob.remember("Use tabs.", "--kind", "decision", "--why", "Habit.")
    for clone in (repo, bob):
        Talk(clone).opened("app.py")
        night(clone)
    for clone in (repo, bob, repo):
        clone.run("sync")
    assert night(repo)["commits"] == night(team.clone("ci"))["commits"] == []
    assert hits(repo, id) == 2 and repo.run("journal").count("Amounts are cents") == 1


class TestModel:
    @pytest.fixture
    def settings(self, repo, home, monkeypatch):
        Talk(repo).prompt("Port 8123 is where the admin page runs, by the way")
        monkeypatch.setenv("GITMEM_SETTINGS", str(home / "settings.toml"))

        def write(**values):
            lines = (f"{name} = {json.dumps(value)}" for name, value in values.items())
            (home / "settings.toml").write_text("\n".join(["[model]", *lines]))

        return write

    def program(self, source):
        return [sys.executable, "-c", source]

    @pytest.mark.parametrize(
        ("answer", "is_drafted"),
        [("Run the migrations before the tests.", False), ("Run migrations before tests.", True)],
    )
    def test_a_draft_loses_its_quotes_and_an_echo_is_none(
        self, repo, settings, monkeypatch, answer, is_drafted
    ):
        monkeypatch.delenv("GITMEM_MODEL")
        settings(command=self.program(f"print({json.dumps(answer)!r})"))
        repo.remember("Run the migrations before the tests.")
        repo.remember("Migrations must run before the tests.", now=day(-1), actor=AGENT)
        repo.run("run", "weekly")
        [proposal] = repo.json("review", "list")["proposals"]
        assert (f"+{answer}" in proposal["diff"]) == is_drafted
        assert ("+source: inferred" in proposal["diff"]) == is_drafted

    def test_private_text_needs_leave(self, repo, settings, tmp_path):
        settings(command=self.program(f"open({str(tmp_path / 'asked')!r}, 'w')"))
        night(repo)
        assert not (tmp_path / "asked").exists()

    @pytest.mark.parametrize(
        ("source", "said"),
        [
            ("import time; time.sleep(60)", "no answer in 0.5"),
            ("exit(3)", "exited with 3"),
            ("print('Sure!')", "not a whole JSON array"),
        ],
    )
    def test_the_job_goes_on_without_it(self, repo, settings, source, said):
        settings(
            command=self.program(source),
            allow_private=True,
            timeout_seconds=0.5 if "sleep" in source else 30,
        )
        repo.remember("Use tabs.")
        done = night(repo)
        assert said in done["notices"][0] and done["steps"][-1]["rule"] == "journal"

    def test_an_endpoint(self, repo, settings, monkeypatch):
        seen = []

        class Model(BaseHTTPRequestHandler):
            def do_POST(self):
                seen.append(
                    (
                        self.path,
                        self.headers["Authorization"],
                        self.rfile.read(int(self.headers["Content-Length"])),
                    )
                )
                item = {"text": "The admin page runs on port 8123.", "quote": "Port 8123 is where"}
                content = f"```json\n{json.dumps([item])}\n```"
                self.send_response(200)
                self.end_headers()
                self.wfile.write(
                    json.dumps({"choices": [{"message": {"content": content}}]}).encode()
                )

        with HTTPServer(("127.0.0.1", 0), Model) as server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            monkeypatch.setenv("MY_KEY", "k")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            settings(
                url=f"http://127.0.0.1:{server.server_port}/v1",
                key_variable="MY_KEY",
                allow_private=True,
            )
            night(repo)
        assert repo.recall("admin page")
        assert seen[0][:2] == ("/v1/chat/completions", "Bearer k") and b"8123" in seen[0][2]


def overdue_jobs(repo, n):
    loops = repo.json("status", now=day(n))["open_loops"]
    return {loop["id"]: loop["text"] for loop in loops if loop["kind"] == "job"}


def test_a_new_store_reports_no_missed_job(repo):
    assert [overdue_jobs(repo, n) for n in (0, 1, 6, 13)] == [{}] * 4
    late = overdue_jobs(repo, 15)
    assert list(late) == ["nightly", "weekly"] and "has never run" in late["weekly"]


def test_a_new_clone_of_an_old_store_reports_no_missed_job(repo, team):
    repo.run("sync")
    assert overdue_jobs(team.clone("carol"), 400) == {}


def test_status_says_what_the_last_job_did(repo):
    repo.remember("The API listens on port 8080.")
    night(repo, 1)
    assert "made 1 change (see `gitmem log`)" in repo.run("status", now=day(1))
    night(repo, 2)
    assert "ran, and changed nothing" in repo.run("status", now=day(2))


def test_the_reasons_that_gitmem_writes_are_not_taken_for_a_persons(repo):
    first = repo.remember("The API listens on port 8080.")
    repo.remember("The API listens on port 8080.")
    repo.remember("The API listens on port 9090.")
    repo.remember("The API listens on port 7070.", "--distinct")
    repo.remember("The API has no port.", "--supersedes", first)
    with Memory(repo.path) as memory:
        events = [event for event in memory.log() if event.ids and event.reason]
    assert len(events) == 4 and own_reason(events) == ""


def test_a_missed_job_shows_in_status(repo):
    def missed(n):
        return list(overdue_jobs(repo, n))

    night(repo, 0), repo.run("run", "weekly", now=day(0))
    assert (missed(0), missed(2), missed(6)) == ([], ["nightly"], ["nightly", "weekly"])
    assert f"last ran on {day(0)[:10]}" in overdue_jobs(repo, 6)["weekly"]
    night(repo, 6)
    repo.run("policy", "schedule.weekly", "off")
    assert missed(6) == [] and "not a time" in repo.refuses("policy", "schedule.nightly", "25:00")


def test_the_service_entry_quotes_the_path_for_each_system(repo):
    odd = Path("/w/a 100% $b&c/.git")
    assert '"/w/a 100%% $$b&c/.git"' in login_service.service_for(odd, "linux").content
    assert all(
        "$b&amp;c" in login_service.service_for(odd, name).content for name in ("darwin", "win32")
    )
    assert "gitmem.daemon" in Path(repo.json("daemon", "install")["path"]).read_text()


def test_a_friction_is_closed_once_decay_has_taken_a_side(repo):
    repo.remember("The API listens on port 8080.", "--expires", "2026-03-04")
    repo.remember("The API listens on port 9090.")
    assert len(repo.frictions()) == 1
    night(repo, 3)
    assert repo.frictions() == []


def test_a_friction_is_closed_once_a_side_is_retired_by_hand(repo):
    repo.remember("The API listens on port 8080.")
    [old] = repo.git("grep", "-l", "8080", "gitmem/main").split()
    old = old.removeprefix("gitmem/main:")
    repo.remember("The API listens on port 9090.")
    content = repo.git("show", f"gitmem/main:{old}")
    repo.commit_by_hand({old: content.replace("status: active", "status: retired")})
    assert len(repo.frictions()) == 1
    assert "moot" in [step["rule"] for step in night(repo, 1)["steps"]] and repo.frictions() == []
