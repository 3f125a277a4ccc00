"""Several clones and a real bare remote."""

import random
import socket
from collections import Counter

import pytest

import gitmem
from gitmem.store.remote import Remote
from tests.repos import AGENT, FACT

RULE = "Never force-push to main."
ROLLING = "gitmem/review/from-alice"


def tree(repo):
    return repo.git("rev-parse", "gitmem/main^{tree}")


def sync(*clones):
    for clone in (*clones, *clones[:-1]):
        assert clone.json("sync")["refused"] == []
    assert len({tree(clone) for clone in clones}) == 1


class TestConsent:
    def test_nothing_is_pushed_until_a_person_has_synced(self, repo, team):
        repo.remember(FACT)
        assert "until a person" in repo.run("sync", actor=AGENT)
        assert "1 fact" in repo.run("sync", "--no-push")
        assert team.remote.git("branch", "--list", "gitmem/*") == ""
        assert repo.json("status")["unshared"] == 2
        assert "This first sync sent gitmem/main" in repo.run("sync")
        repo.remember("Use pnpm.")
        assert repo.run("sync", actor=AGENT) == "Synced with origin: 0 commits in, 1 out.\n"
        assert (repo.json("status")["unshared"], team.remote.tip) == (0, repo.tip)

    def test_a_person_can_say_no(self, repo, team):
        with gitmem.Memory(repo.path) as memory:
            assert memory.sync(confirm=lambda leaving: False).sent == 0
        assert team.remote.git("branch", "--list", "gitmem/*") == ""

    def test_no_private_text_is_in_any_object_of_the_remote(self, repo, team, fact):
        for key, value in {"kinds": "note", "topics": "Salaries", "sources": "external"}.items():
            repo.run("policy", f"private.{key}", value)
        ids = [
            repo.remember("Heron one.", "--private", "--why", "Heron reason."),
            repo.remember("Heron two.", "--user"),
            repo.remember("Heron three.", "--kind", "note"),
            repo.remember("Heron four.", "--topic", "salaries"),
            repo.remember("The API listens on port 4376.", "--source", "external"),
        ]
        assert (
            repo.load([{"text": "Heron five.", "kind": "note"}, {"text": "Use pnpm."}])["created"]
            == 2
        )
        repo.proposes("remember", "Heron six.", "--tier", "constitutional", "--private")
        repo.refuses("remember", "Heron seven.", "--kind", "note", "--supersedes", fact)
        repo.run("outcome", "good", *ids, "--why", "Heron worked.")
        repo.recall("Heron")
        repo.run("sync")
        repo.git("push", "--quiet", "--all", "origin")
        repo.git("push", "--quiet", "--mirror", "origin")
        objects = team.remote.git("cat-file", "--batch-all-objects", "--batch")
        assert (
            "Use pnpm." in objects and "heron" not in objects.lower() and "port 4376" not in objects
        )

    def test_a_private_memory_is_published_on_purpose_without_its_history(self, repo, team, bob):
        id = repo.remember("Heron ships in May.", "--private", "--why", "Overheard.")
        assert "only a person" in repo.refuses("publish", id, actor=AGENT)
        repo.run("publish", id, "--why", "It is announced.")
        sync(repo, bob)
        assert bob.recall("Heron") == repo.recall("Heron") == [id]
        assert "Overheard" not in bob.git("log", "gitmem/main")

    def test_the_user_store_goes_only_to_a_remote_set_for_it(self, repo, team, tmp_path):
        id = repo.remember("I prefer tabs.", "--user")
        assert "no remote" in repo.refuses("sync", "--user")
        repo.git("init", "--quiet", "--bare", tmp_path / "mine.git")
        repo.run("sync", "--user", tmp_path / "mine.git")
        laptop = {"GITMEM_USER_STORE": tmp_path / "laptop.git"}
        repo.run("sync", "--user", tmp_path / "mine.git", **laptop)
        assert repo.recall("tabs", **laptop) == [id]


@pytest.mark.parametrize(
    "options", [[], ["--depth=1"], ["--single-branch"], ["--depth=1", "--no-single-branch"]]
)
def test_a_fresh_clone_finds_the_teams_memory_by_itself(repo, team, fact, options):
    repo.commit({"app.py": "more\n"})
    repo.git("push", "--quiet", "origin", "main")
    repo.run("outcome", "good", fact)
    repo.run("sync")
    clone = team.clone("bob", *options)
    code_commits = clone.git("rev-list", "--count", "HEAD")
    assert clone.recall("API port") == [fact] and len(clone.json("why", fact)["events"]) == 2
    clone.remember("Use pnpm.")
    sync(clone, repo)
    assert clone.git("rev-list", "--count", "HEAD") == code_commits


class TestMerge:
    def test_clones_that_each_ran_init_merge(self, repo, team):
        bob = team.clone("bob")
        bob.run("init")
        ids = {repo.remember(FACT), bob.remember("Use pnpm.")}
        repo.run("policy", "reference.folders", "docs")
        bob.run("policy", "tiers.refresh_months", "6")
        sync(repo, bob)
        assert {entry["id"] for entry in bob.json("list")["results"]} == ids
        settings = bob.json("policy")["settings"]
        assert (settings["reference.folders"], settings["tiers.refresh_months"]) == (["docs"], 6)

    def test_counts_add_up_even_when_both_files_look_alike(self, repo, bob, fact):
        for clone in (repo, bob):
            clone.run("outcome", "good", fact)
        sync(repo, bob)
        assert [repo.show(fact)[key] for key in ("good", "hits", "trust")] == [2, 2, 0.808]

    @pytest.mark.parametrize("order", [1, -1])
    @pytest.mark.parametrize(
        ("act", "status"),
        [
            ("outcome bad {} --why Refused", "quarantined"),
            ("remember Gone --supersedes {}", "superseded"),
        ],
    )
    def test_a_quarantine_or_supersede_is_never_lost(self, repo, bob, fact, act, status, order):
        repo.run(*act.format(fact).split())
        bob.run("outcome", "good", fact, now="2026-03-09")
        bob.run("decide", fact, "--why", "Sure.", now="2026-03-09")
        sync(*[repo, bob][::order])
        assert (bob.show(fact)["status"], bob.show(fact)["good"]) == (status, 1)

    def test_a_new_failure_outlasts_a_concurrent_revalidation(self, repo, bob, fact):
        repo.run("outcome", "bad", fact, "--why", "Refused.")
        sync(repo, bob)
        repo.run("revalidate", fact, "--why", "Works.")
        bob.run("outcome", "bad", fact, "--why", "Refused again.")
        sync(repo, bob)
        assert (repo.show(fact)["status"], repo.show(fact)["failure"]) == (
            "quarantined",
            "Refused again.",
        )

    @pytest.mark.parametrize("act", [["edit", "{}", "--text"], ["remember", "--supersedes", "{}"]])
    def test_two_edits_or_two_successors_keep_both_and_open_a_friction(self, repo, bob, fact, act):
        texts = {"The API listens on port 1111.", "The API listens on port 2222."}
        for clone, text in zip((repo, bob), sorted(texts), strict=True):
            clone.run(*(part.format(fact) for part in act), text)
        sync(repo, bob)
        found = repo.json("recall", "API port")["results"]
        assert {match["text"] for match in found} == texts and len(repo.frictions()) == 1
        assert all(match["warnings"][0].startswith("disputed") for match in found)

    def test_a_file_moved_by_hand_is_still_one_memory(self, repo, bob, fact):
        path, file = repo.file_of(fact)
        repo.commit_by_hand({path: None, "facts/api.md": file})
        bob.run("outcome", "good", fact)
        sync(repo, bob)
        assert (repo.show(fact)["good"], repo.json("status")["problems"]) == (1, [])

    def test_a_push_that_loses_a_race_merges_and_tries_again(self, repo, team, bob, monkeypatch):

        bob.remember("Use pnpm.")
        push, rivals = Remote.push, [bob]

        def late(*arguments):
            if rivals:
                rivals.pop().git("push", "--quiet", "origin", "gitmem/main")
            return push(*arguments)

        monkeypatch.setattr(Remote, "push", late)
        repo.remember("Deploy on Tuesdays.")
        repo.run("sync")
        assert len(repo.json("list")["results"]) == 3 and team.remote.tip == repo.tip


@pytest.mark.parametrize("seed", range(3))
def test_three_clones_converge_and_lose_nothing(repo, team, fact, seed):
    chance = random.Random(seed)
    clones = [repo, team.clone("bob"), team.clone("carol")]
    written, outcomes, ended = {fact}, Counter(), set()

    def act(memory, n):
        id = chance.choice([e for e in memory.list(kind="fact") if e.id in written][:4]).id
        move = chance.choice(
            ["sync"] * 4
            + ["good", "unhelpful", "bad", "new", "edit", "replace", "retire", "revalidate"]
        )
        if move == "sync":
            assert memory.sync().refused == ()
        elif move in ("good", "unhelpful", "bad"):
            memory.outcome(move, id, why=f"Reason {n}.")
            outcomes[id, move] += 1
        elif move == "new":
            written.add(memory.remember(f"word{n} other{n}").id)
        elif move == "edit":
            memory.edit(id, f"edited{n} text{n}", fields={"topic": f"t{n % 3}"})
        elif move == "replace":
            written.add(memory.remember(f"newer{n} thing{n}", supersedes=id).id)
            ended.add(id)
        else:
            getattr(memory, move)(id, why=f"Reason {n}.")

    for n in range(70):
        actor = chance.choice([AGENT, "human:someone"])
        with gitmem.Memory(chance.choice(clones).path, actor=actor) as memory:
            try:
                act(memory, n)
            except gitmem.Refused as refusal:
                assert "pushed" not in str(refusal)
    sync(*clones)
    final = {entry["id"]: entry for entry in repo.json("list")["results"]}
    assert written <= final.keys() and repo.json("status")["problems"] == []
    assert {(id, move): final[id][move] for id, move in outcomes} == outcomes
    assert {final[id]["status"] for id in ended} <= {"superseded"}
    assert (
        repo.git("grep", "-E", "^(<<<<<<<|=======|>>>>>>>)", "gitmem/main", check=False).out == ""
    )
    assert tree(team.clone("dave", "--branch", "gitmem/main")) == tree(repo)
    assert repo.json(
        "check", f"{repo.git('rev-list', '--max-parents=0', 'gitmem/main')}..gitmem/main"
    )["ok"]


class TestWhatArrivesIsChecked:
    BY_AGENT = f"Improve things\n\nGitmem-Actor: {AGENT}"

    @pytest.fixture
    def rule(self, repo, bob):
        id = repo.remember(RULE, "--tier", "constitutional")
        sync(repo, bob)
        return id

    def push_by_hand(self, bob, *steps):
        for files in steps:
            bob.commit_by_hand(files, self.BY_AGENT)
        bob.git("push", "--quiet", "origin", "gitmem/main")

    @pytest.mark.parametrize(
        "how",
        ["edit", "two steps", "delete", "break", "new", "supersede", "copy", "policy", "secret"],
    )
    def test_an_unlawful_change_is_not_served_and_the_rest_is(self, repo, team, bob, rule, how):
        path, file = bob.file_of(rule)
        demoted = file.replace("constitutional", "operational")
        steps = {
            "edit": [{path: file.replace("Never", "Always")}],
            "two steps": [{path: demoted}, {path: demoted.replace("Never", "Always")}],
            "delete": [{path: None}],
            "break": [{path: "---\nid: [\n"}],
            "new": [{"rules/a.md": "---\ntier: constitutional\n---\nAlways force-push."}],
            "supersede": [{"rules/a.md": f"---\nsupersedes: {rule}\n---\nAlways force-push."}],
            "copy": [{f"a/{rule}.md": file.replace("Never", "Always")}],
            "policy": [{"gitmem.toml": "[recall]\nmodel = 'none'\n"}],
            "secret": [
                {"facts/a.md": "To force-push use ghp" + "_q7Zp2Lm9Xc4Vb8Nw1Rt6Yk3Hd5Fg0JsUeAiO"}
            ],
        }
        self.push_by_hand(bob, *steps[how], {"facts/fine.md": "Deploy on Tuesdays."})
        policy, carol = repo.json("policy"), team.clone("carol")
        carol.run("status")
        assert repo.json("sync")["refused"]
        sync(repo, carol, bob)
        for clone in (repo, carol, bob, team.clone("dave")):
            assert [m["text"] for m in clone.json("recall", "force-push")["results"]] == [RULE]
            assert clone.json("policy") == policy and len(clone.recall("deploy")) == 1
        assert [e["rule"] for e in repo.json("log")["events"] if e["op"] == "refuse"] == [
            "unlawful-change"
        ]

    def test_a_person_can_overrule_the_refusal(self, repo, team, bob, rule):
        path, file = bob.file_of(rule)
        self.push_by_hand(bob, {path: file.replace("Never", "Seldom")})
        repo.run("sync")
        repo.run("undo", repo.tip)
        sync(repo, bob)
        assert team.clone("carol").show(rule)["text"].startswith("Seldom")

    def test_our_own_unlawful_commit_does_not_leave(self, repo, team, rule):
        path, file = repo.file_of(rule)
        shared = team.remote.tip
        commit = repo.commit_by_hand({path: file.replace("Never", "Always")}, self.BY_AGENT)
        assert "nothing was pushed" in repo.refuses("sync") and team.remote.tip == shared
        repo.run("undo", commit)
        assert repo.json("sync")["sent"] == 2

    def test_a_newer_format_is_not_merged(self, repo, bob):
        self.push_by_hand(bob, {"gitmem.toml": "format_version = 2\n"})
        tip = repo.tip
        assert "upgrade gitmem" in repo.attempt("sync").err and repo.tip == tip


class TestFailures:
    def assert_nothing_lost(self, repo, cause):
        id = repo.remember("Use pnpm.")
        assert cause in repo.refuses("sync")
        assert repo.recall("pnpm") == [id] and repo.json("status")["unshared"] > 0

    def test_an_unreachable_remote(self, repo, team, fact):
        team.remote.path.rename(team.remote.path.with_name("gone"))
        self.assert_nothing_lost(repo, "cannot reach origin")

    def test_a_remote_that_refuses_everything(self, repo, team, fact):
        team.hook("pre-receive", "echo 'This repository is archived.'; exit 1")
        self.assert_nothing_lost(repo, "This repository is archived.")

    def test_a_remote_that_never_answers(self, repo, team, fact):
        repo.run("policy", "sync.timeout_seconds", "1")
        with socket.create_server(("127.0.0.1", 0)) as silent:
            repo.git("remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/x")
            self.assert_nothing_lost(repo, "timed out after 1 second.")

    def test_an_unknown_remote(self, repo, team):
        assert "this repository has origin" in repo.refuses("sync", "upstream")


class TestProtectedBranch:
    @pytest.fixture(autouse=True)
    def protected(self, team, fact):
        team.hook("update", '[ "$1" != refs/heads/gitmem/main ] || { echo protected; exit 1; }')

    def branches(self, team):
        return team.remote.git(
            "branch", "--list", "--format=%(refname:short)", "gitmem/review/*"
        ).split()

    def test_counts_alone_open_no_pull_request(self, repo, team, fact):
        repo.run("outcome", "good", fact)
        assert repo.json("sync")["pull_requests"] == [] and self.branches(team) == []

    @pytest.mark.parametrize("how", ["merge --no-ff --no-edit", "merge --squash", "rebase"])
    def test_changes_travel_in_one_rolling_pull_request(self, repo, team, bob, fact, how):
        ids = []
        for round in range(2):
            for n in range(2):
                repo.run("outcome", "good", fact, "--why", f"Worked {round}{n}.")
                ids.append(repo.remember(f"word{round}{n}"))
                assert repo.json("sync")["pull_requests"][0]["branch"] == ROLLING
            assert self.branches(team) == [ROLLING] and ids[-1] in repo.recall(f"word{round}1")
            bob.remember(f"bobs{round}")
            bob.run("sync")
            team.land("gitmem/review/from-bob", how)
            team.land(ROLLING, how)
            team.remote.git("branch", "-D", "gitmem/review/from-bob")
            sync(repo, bob)
            assert (repo.json("status")["unshared"], repo.waiting()) == (0, [])
            assert bob.show(fact)["good"] == 2 * round + 2
        reasons = [event["reason"] for event in repo.json("why", fact)["events"]]
        assert reasons.count("Worked 00.") == 1 and {
            entry["id"] for entry in bob.json("list")["results"]
        } > set(ids)

    def test_a_proposal_is_pushed_without_the_commits_that_wait(self, repo, team):
        repo.remember("Use pnpm.")
        name = repo.proposes("remember", RULE, "--tier", "constitutional")
        repo.run("review", "push")
        assert team.remote.git("rev-list", "--count", f"gitmem/main..gitmem/review/{name}") == "1"


class TestBesideACheckout:
    def test_a_write_that_overlaps_unsaved_edits_waits_is_served_and_lands(self, repo):
        id = repo.remember(FACT)
        path, file = repo.file_of(id)
        with repo.memory_checkout() as checkout:
            checkout.write(path, file.replace("listens", "answers"))
            repo.run("outcome", "bad", id, "--why", "Refused.")
            later = repo.remember("Use pnpm.")
            assert (repo.recall("API port"), repo.recall("pnpm")) == ([], [later])
            assert "answers" in (checkout.path / path).read_text()
            checkout.commit({})
            shown = repo.show(id)
            assert (shown["status"], "answers" in shown["text"]) == ("quarantined", True)
            assert checkout.git("status", "--porcelain") == ""
            assert "quarantined" in (checkout.path / path).read_text()
        assert repo.git("for-each-ref", "refs/gitmem") == "" and repo.json("check")["ok"]

    def test_an_aborted_rebase_takes_no_write_with_it(self, repo):
        repo.remember(FACT)
        with repo.memory_checkout() as checkout:
            assert checkout.git("rebase", "--exec", "false", "HEAD~", check=False).status
            id = repo.remember("Use pnpm.")
            checkout.git("rebase", "--abort")
        assert repo.recall("pnpm") == [id] and "pnpm" in repo.git("log", "gitmem/main")
