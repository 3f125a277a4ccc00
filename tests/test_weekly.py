import sys

import frontmatter
import pytest

import gitmem
from gitmem.learning import similar_advice
from gitmem.upkeep import suggest_skills
from gitmem.upkeep.suggest_merges import with_every_detail
from tests.repos import AGENT
from tests.talks import Talk, is_denied, told
from tests.test_nightly import day, statuses, work


@pytest.fixture
def keywords(monkeypatch):
    monkeypatch.setenv("GITMEM_MODEL", "none")


def week(repo, n=0, *options):
    """Each rule's proposal."""
    steps = repo.json("run", "weekly", *options, now=day(n))["steps"]
    return {step["rule"]: step["proposal"] for step in steps if step["proposal"]}


def due_rules(repo, count):
    return [
        repo.remember(f"Module m{n} belongs to team t{n}.", "--kind", "rule") for n in range(count)
    ]


def test_a_merge_keeps_each_detail_and_drops_mere_rewording():
    texts = [
        "The export job is slow because of a missing index.",
        "The export job is sluggish because of a missing index.",
        "The export job is slow because of a missing index on orders.created_at.",
        "The export job is slow on Fridays because of a missing index.",
    ]
    merged = with_every_detail(texts)
    assert "created_at" in merged and "Fridays" in merged and "sluggish" not in merged


def test_rewordings_and_conflicts_go_to_a_person(repo):
    first = repo.remember("Run the migrations before the tests.")
    second = repo.remember("Apply database migrations first, then start the test suite.")
    old = repo.remember("The API listens on port 8080.")
    new = repo.remember("The API listens on port 9090.", now=day(1))
    tip = repo.tip
    assert week(repo, 1, "--dry-run") == {} and repo.waiting() == []
    proposed = week(repo, 1)
    assert (sorted(proposed), repo.tip, week(repo, 1)) == (["conflict", "rewordings"], tip, {})
    for name in proposed.values():
        repo.run("review", "approve", name)
    assert sorted(statuses(repo, first, second)) == ["active", "superseded"]
    assert statuses(repo, old, new) == ["superseded", "active"] and repo.frictions() == []
    assert repo.json("why", old)["events"][-1]["rule"] == "conflict"


def test_five_a_week_and_what_is_declined_or_lapses_stays_away(repo, team):
    due_rules(repo, 8)
    first = repo.json("run", "weekly", now=day(100))
    assert (
        len(first["proposals"]) == 5 and "3 more" in first["notices"][0] and week(repo, 103) == {}
    )
    approved, declined, *ignored = first["proposals"]
    repo.run("review", "approve", approved), repo.run("review", "decline", declined, "--why", "No.")
    later = repo.json("run", "weekly", now=day(107))["proposals"]
    assert len(later) == 3
    repo.run("run", "nightly", now=day(130))
    event = repo.json("log")["events"][-1]
    assert event["rule"] == "unanswered" and all(name in event["reason"] for name in ignored)
    assert sorted(repo.waiting()) == sorted(later) and week(repo, 131) == {}
    repo.run("sync")
    assert team.remote.tip == repo.tip


def test_two_clones_make_one_suggestion_and_one_pull_request(repo, team):
    ids = due_rules(repo, 2)
    repo.run("sync")
    bob = team.clone("bob")
    names = repo.json("run", "weekly", now=day(100))["proposals"]
    assert bob.json("run", "weekly", now=day(101))["proposals"] == names
    [request] = repo.json("review", "push", "--together")["pull_requests"]
    team.land(request["branch"], "merge --squash")
    bob.run("sync")
    assert bob.waiting() == [] and {bob.show(id)["refresh"] for id in ids} == {"2026-09-11"}


def test_what_proves_useful_is_promoted_scoped_and_later_demoted(repo, keywords):
    everywhere, local, once = (
        repo.remember(text) for text in ("Use pnpm.", "Amounts are cents.", "It is blue.")
    )
    for n in range(3):
        Talk(repo, f"all{n}").opened(f"part{n}/a.py", "Edit")
        Talk(repo, f"one{n}").opened(f"src/billing/{n}.py", "Edit")
        for id, session in ((everywhere, f"all{n}"), (local, f"one{n}"), (once, "all0")):
            repo.run("outcome", "good", id, session=session)
    proposed = week(repo)
    assert sorted(proposed) == ["one-place", "proved-useful"]
    for name in proposed.values():
        repo.run("review", "approve", name)
    assert repo.json("context")["ids"] == [everywhere] and repo.show(local)["paths"] == [
        "src/billing/**"
    ]
    work(repo, range(1, 62))
    repo.run("review", "approve", week(repo, 62)["idle-in-core"])
    assert repo.json("context")["ids"] == []


def test_a_clear_out_says_which_case_it_would_break(repo, keywords):
    repo.run("policy", "weekly.lesson_lines", 1)
    needed = repo.remember("Warm the cache before a demo.", "--kind", "lesson")
    repo.run("outcome", "good", repo.remember("Read the logs.", "--kind", "lesson"))
    case = repo.json("eval", "add", "the cache before a demo", "--serve", needed)["id"]
    name = week(repo)["too-many-lessons"]
    assert f"would break the eval case {case}" in repo.run("review", "show", name)
    assert "breaks an eval case" in repo.refuses("check", f"gitmem/review/{name}").replace("\n", "")


def test_a_topic_of_nothing_but_consensus_is_warned_of(repo, keywords):
    stances = {
        "caching": ["consensus"] * 9 + ["contrarian"],
        "queues": ["consensus"] * 8 + ["observed"] * 2,
    }
    repo.load(
        [
            {"text": f"Claim {t}{n}.", "topic": t, "stance": s}
            for t in stances
            for n, s in enumerate(stances[t])
        ]
    )
    said = repo.run("run", "weekly")
    assert "9 of the 10 tagged claims on caching" in said and "queues" not in said
    assert "fact, contrarian;" in repo.run("context", "--prompt", "caching9")


class TestEvals:
    def test_a_bad_outcome_leaves_a_case_that_sees_the_mistake_come_back(self, repo, keywords):
        id = repo.remember("The staging database is at db-old.")
        fixed = repo.json(
            "outcome",
            "bad",
            id,
            "--why",
            "Wrong host.",
            "--instead",
            "The staging database is at db-new.",
        )
        assert repo.json("eval")["passed"] == 1 and "evals/" in repo.git(
            "show", "--stat", fixed["commit"]
        )
        path, text = repo.file_of(fixed["correction"])
        repo.commit_by_hand(
            {
                path: text.replace(
                    "The staging database is at db-new.", "Lunch is at noon.\n"
                ).replace("supersedes", "was_about")
            }
        )
        repo.run("eval", "add", "where is the staging database", "--serve", fixed["correction"])
        ran = repo.attempt("eval", now=day(1))
        assert (
            ran.status == 1
            and "must be served" in ran.out
            and "1/1 on 2026-03-03, 1/2 on 2026-03-04" in ran.out
        )

    def test_a_command_runs_only_once_a_person_has_approved_it(self, repo, keywords):
        repo.write("agent.py", "import sys; open('ran', 'w'); print(sys.stdin.read().upper())")
        command = f"{sys.executable} agent.py"
        repo.run(
            "eval",
            "add",
            "say $(hello)",
            "--command",
            command,
            "--expect",
            "SAY $(HELLO)",
            actor=AGENT,
        )
        assert "not approved" in repo.run("eval") and not (repo.path / "ran").exists()
        assert "only a person" in repo.refuses("eval", "--approve", command, actor=AGENT)
        assert (
            repo.json("eval", "--approve", command)["passed"] == 1 and (repo.path / "ran").exists()
        )


def other_lessons():
    verbs = (
        "Check",
        "Pin",
        "Log",
        "Cache",
        "Retry",
        "Review",
        "Document",
        "Measure",
        "Validate",
        "Split",
    )
    things = (
        "the queue",
        "the schema",
        "the build",
        "the upload",
        "the config loader",
        "the YAML linter",
    )
    for n in range(300):
        detail = "\n".join(f"Step {step} of case {n} is in the runbook." for step in range(5))
        yield {
            "kind": "lesson",
            "text": f"{verbs[n % 10]} {things[n % 6]} of service s{n}.\n{detail}",
            "wrap_up": n < 60,
        }


def test_the_ladder_from_three_wrap_ups_to_a_blocked_edit(repo, team, monkeypatch):
    monkeypatch.delenv("GITMEM_MODEL")
    config = "".join(f"key{n}:   {n}\n" for n in range(60))
    reformatted = config.replace(":   ", ": ")
    repo.commit({"config.yaml": config})
    repo.load(other_lessons())
    wrap_ups = [
        (
            "Reformatted all of config.yaml for one new key",
            "Change only the line that needs changing in config.yaml.",
        ),
        (
            "The diff of config.yaml touched every line",
            "Keep edits to config.yaml minimal instead of rewriting the whole thing.",
        ),
        (
            "I ran the formatter and the whole YAML file changed",
            "Make a surgical edit and leave the YAML formatting as it is.",
        ),
        (
            "config.yaml was reformatted again",
            "Do not reformat config.yaml when one line has to change.",
        ),
    ]

    def wrap_up(n):
        failed, advice = wrap_ups[n]
        return repo.json(
            "wrap-up",
            "--failed",
            failed,
            "--next-time",
            advice,
            actor=AGENT,
            session=f"s{n}",
            now=day(n),
        )

    wrap_up(0), wrap_up(1)
    assert "same-next-time" not in repo.run("run", "weekly", "--dry-run", now=day(1))
    wrap_up(2)
    name = week(repo, 2)["same-next-time"]
    skill, *lessons = repo.json("review", "show", name)["ids"]
    assert len(lessons) == 3
    repo.run("review", "approve", name), repo.run("sync")
    bob = team.clone("bob")
    bob.run("status")
    Talk(bob, agent="codex").start()
    [file] = bob.path.glob(".agents/skills/*/SKILL.md")
    assert frontmatter.load(file)["name"] == file.parent.name and bob.git("status", "--short") == ""

    assert Talk(repo, "s3").before_edit("config.yaml", content=reformatted) == {}
    fourth = wrap_up(3)
    assert (
        fourth["breached"] == skill
        and Talk(repo).before_edit("config.yaml", content=reformatted) == {}
    )
    repo.run("review", "approve", fourth["guard"])

    fifth = Talk(repo, "s4")
    for _ in range(2):
        blocked = fifth.before_edit("config.yaml", content=reformatted)
        assert (
            is_denied(blocked)
            and "config.yaml" in told(blocked)
            and f"gitmem override {skill}" in told(blocked)
        )
    assert fifth.before_edit("config.yaml", old_string="key7:   7", new_string="key7:   8") == {}
    repo.write("config.yaml", reformatted)
    assert is_denied(fifth.before("git commit -am x"))
    assert is_denied(fifth.before("git commit config.yaml -m x"))
    repo.run("hooks", "install")
    assert "The lesson" in repo.git("commit", "-am", "x", check=False).err
    assert "only a person" in repo.refuses("override", skill, "--why", "Mine.", actor=AGENT)
    repo.run("override", skill, "--why", "We mean to reformat it.")
    repo.git("commit", "-am", "x")


def test_only_a_person_sets_or_lifts_a_guard(repo, keywords):
    repo.run("hooks", "install")
    id = repo.remember("Never edit the vendored code.", "--kind", "rule", actor=AGENT)
    name = repo.proposes(
        "edit", id, "--field", "guard_paths=vendor/", "--field", "guard_command=git push --force"
    )
    repo.run("review", "approve", name)
    repo.proposes("retire", id, "--why", "In my way.")
    repo.run("outcome", "bad", id, "--why", "In my way.", actor=AGENT)
    talk = Talk(repo, agent="codex")
    patch = {"command": "*** Begin Patch\n*** Update File: vendor/a.c\n@@\n-a\n+b\n*** End Patch"}
    assert is_denied(talk.send(2, tool_name="apply_patch", tool_input=patch))
    assert is_denied(talk.before("git push origin main --force")) and talk.before("git push") == {}
    repo.write("vendor/a.c", "b\n"), repo.git("add", ".")
    assert "vendor/a.c" in repo.git("commit", "-m", "x", check=False).err


def test_status_names_a_blocked_command_but_not_its_secret(repo, keywords):
    repo.remember("Never publish.", "--kind", "rule", "--field", "guard_command=twine upload")
    assert is_denied(Talk(repo).before("twine upload dist/a.whl"))
    assert "blocked the command: twine upload dist/a.whl" in repo.run("status")
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL2oR4"
    assert is_denied(Talk(repo).before(f"twine upload {'dist/a.whl ' * 10} -p {token}"))
    assert "ghp_" not in repo.run("status") and "contained a secret" in repo.run("status")


def test_a_correction_brings_the_rule_back_and_counts_nothing(repo):
    id = repo.remember("Never run `npm install` here; the project uses pnpm.", "--kind", "rule")
    tip = repo.tip
    assert id in Talk(repo).prompt("No, I told you not to run npm install, we use pnpm")
    assert repo.tip == tip and repo.waiting() == []


def test_a_pinned_memory_that_failed_is_put_up_for_retirement(repo, keywords):
    id = repo.remember("The staging database is at db-old.")
    repo.run("pin", id, "--why", "Needed daily.")
    repo.run("outcome", "bad", id, "--why", "No such host.", actor=AGENT)
    name = week(repo, 1)["failed-in-core"]
    assert "No such host." in repo.run("review", "show", name)
    repo.run("review", "approve", name)
    assert (statuses(repo, id), repo.frictions(), repo.json("context")["ids"]) == (
        ["retired"],
        [],
        [],
    )


def test_an_agents_remark_is_not_merged_into_a_persons_decision(repo):
    decision = repo.remember("Run the migrations before the tests.", "--kind", "decision")
    remark = "Always run the migrations before running the tests."
    found = repo.json("remember", remark, actor=AGENT)
    assert [(n["id"], n["relation"]) for n in found["neighbours"]] == [(decision, "duplicate")]
    assert "rewordings" not in week(repo, 1)


def test_two_wrap_ups_are_judged_once_and_again_when_one_changes(repo, monkeypatch):
    advice = [
        "Run the migrations before the tests.",
        "Run the linter before the tests.",
        "Always apply the migrations before running tests.",
    ]
    repo.load([{"text": text, "kind": "lesson", "wrap_up": True} for text in advice])
    asked, is_same = [], similar_advice.is_same
    monkeypatch.setattr(similar_advice, "is_same", lambda *p: asked.append(p) or is_same(*p))
    monkeypatch.setattr(suggest_skills, "_has_its_models", lambda _: True)
    with gitmem.Memory(repo.path) as memory:

        def pairs():
            asked.clear()
            lessons = sorted(memory.list(kind="lesson"), key=lambda entry: entry.text)
            return suggest_skills._same_pairs(memory._workspace, "project", lessons)

        assert (0, 2) in (first := pairs()) and asked
        assert pairs() == first and not asked
        [linter] = [entry for entry in memory.list() if "linter" in entry.text]
        memory.edit(linter.id, new := "Run the linters before the tests.")
        pairs()
        assert asked and all(new in (one[0], other[0]) for _, one, other, _ in asked)
