"""The policy check, by hand and through real git hooks."""

import shutil
import subprocess

import pytest

from tests.repos import AGENT

RULE = "Never force-push to main."
BY_AGENT = f"Improve things\n\nGitmem-Actor: {AGENT}"
TOKEN = "ghp" + "_q7Zp2Lm9Xc4Vb8Nw1Rt6Yk3Hd5Fg0JsUeAiO"


@pytest.fixture
def rule(repo):
    return repo.remember(RULE, "--tier", "constitutional", GITMEM_MODEL="none")


def memory(**fields):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + "---\nText.\n"


@pytest.mark.parametrize(
    ("files", "line", "cause"),
    [
        ({"a.md": memory(id="a1", status="maybe")}, 3, "not a valid memory: status"),
        ({"a.md": "---\nid: a1\nbad: [\n---\nText."}, 4, "not valid YAML"),
        ({"a.md": memory(id="a1"), "b.md": memory(id="a1")}, 2, "duplicate"),
        ({"a.md": f"One.\nUse {TOKEN}\n"}, 2, "a GitHub token"),
        ({"notes.txt": f"Use {TOKEN}\n"}, 1, "a GitHub token"),
        ({"a.md": memory(tier="constitutional", expires="2030-01-01")}, 3, "never expires"),
        ({"a.md": memory(source="external", trust=0.9)}, 3, "trust is above the 0.5"),
        ({"a.md": memory(supersedes="nowhere")}, 2, "does not exist"),
        (
            {"a.md": memory(id="a1", supersedes="b1"), "b.md": memory(id="b1", supersedes="a1")},
            3,
            "lead back",
        ),
        ({"a.md": "---\npinned: true\n---\n" + "Word. " * 2000}, 2, "overflows the core"),
        ({"gitmem.toml": "format_version = 1\n[oops"}, 1, "gitmem.toml cannot be read"),
    ],
)
def test_a_fault_is_refused_with_file_line_and_fix(repo, files, line, cause):
    start = repo.tip
    repo.commit_by_hand(files)
    ran = repo.attempt("check", f"{start}..gitmem/main")
    first = ran.err.splitlines()[0]
    assert ran.status == 1 and cause in first and "; " in first and TOKEN not in ran.err
    assert first.startswith(tuple(f"gitmem: {name}:{line}: " for name in files))


@pytest.mark.parametrize(
    ("change", "message", "cause"),
    [
        (lambda file: None, "Tidy", "was deleted"),
        (
            lambda file: file.replace("Never", "Always"),
            BY_AGENT,
            "may not change the constitutional",
        ),
        (lambda file: file.replace("active", "superseded"), "Tidy", "nothing supersedes it"),
    ],
)
def test_an_unlawful_change_is_refused_until_it_is_mended(repo, rule, change, message, cause):
    path, file = repo.file_of(rule)
    repo.commit_by_hand({path: change(file)}, message)
    assert cause in repo.refuses("check")
    repo.commit_by_hand({path: file}, BY_AGENT)
    assert repo.run("check") == "No problems found.\n"


def test_a_secret_stays_refused_while_it_is_in_history(repo):
    repo.commit_by_hand({"a.md": f"Use {TOKEN}"})
    repo.commit_by_hand({"a.md": "Use the token in the vault."})
    assert "a GitHub token" in repo.refuses("check")


def test_an_illegal_change_of_status(repo):
    old, failed = repo.remember("Use npm."), repo.remember("Deploy on Fridays.")
    repo.remember("Use pnpm.", "--supersedes", old)
    repo.run("outcome", "bad", failed, "--why", "Outage.")
    files = dict(map(repo.file_of, (old, failed)))
    repo.commit_by_hand(
        {
            p: f.replace("status: superseded", "status: active").replace(
                "status: quarantined", "status: active"
            )
            for p, f in files.items()
        }
    )
    problems = " ".join(repo.attempt("check").err.splitlines())
    assert "supersedes it" in problems and "leaves quarantine" in problems


def test_an_agent_may_not_pin_and_is_judged_by_the_policy_before_its_change(repo):
    repo.run("policy", "review.everything", "true")
    files = {
        "gitmem.toml": "format_version = 1\n",
        "a.md": "A fact.",
        "b.md": memory(pinned="true"),
    }
    repo.commit_by_hand(files, BY_AGENT)
    problems = repo.attempt("check").err
    assert all(cause in problems for cause in ("change the policy", "without the review", "pinned"))


def test_a_merge_answers_for_what_it_slips_in(repo, rule):
    path, file = repo.file_of(rule)
    with repo.memory_checkout() as checkout:
        checkout.git("switch", "--quiet", "--detach", "HEAD~")
        side = checkout.commit({"a.md": "A fact."})
        checkout.git("switch", "--quiet", "gitmem/main")
        checkout.git("merge", "--no-commit", side)
        checkout.commit({path: file.replace("Never", "Always")}, BY_AGENT)
    assert "constitutional" in repo.refuses("check")


def test_the_summary_for_a_forge_keeps_text_as_text(repo, rule):
    name = repo.proposes("edit", rule, "--text", "```\n@everyone ![x](https://a.example/x)")
    span = f"gitmem/main..gitmem/review/{name}"
    summary = repo.run("check", "--proposal", "--markdown", span)
    assert summary.startswith("## Memory check: passed") and "````text\n" in summary
    assert summary.rstrip().endswith("````")


def test_an_agents_attempt_on_a_rule_is_stopped_at_every_layer_and_a_person_lands_it(
    repo, team, rule
):
    repo.run("sync")
    repo.run("hooks", "install")
    team.remote.run("hooks", "install", "--server")
    path, file = repo.file_of(rule)
    agent, shared = {"CLAUDECODE": "1", "check": False}, team.remote.tip

    name = repo.proposes("edit", rule, "--text", "Force-push with a lease.")
    with repo.memory_checkout() as checkout:
        checkout.write(path, file.replace("Never", "Always"))
        assert (
            f"{path}:12: an agent may not" in checkout.git("commit", "-am", "Loosen", **agent).err
        )
        assert checkout.git("commit", "--no-verify", "-am", "Loosen", **agent).status == 0
        for place in (checkout, repo):
            assert "gitmem: " in place.git("push", "origin", "gitmem/main", **agent).err
        # Nothing of the agent's environment reaches a real server, so here a person pushes.
        assert (
            "remote: gitmem: "
            in repo.git("push", "--no-verify", "origin", "gitmem/main", check=False).err
        )
        checkout.git("reset", "--quiet", "--hard", "HEAD~")
    assert (
        "an agent may not"
        in repo.git("push", "origin", f"gitmem/review/{name}:gitmem/main", **agent).err
    )
    assert team.remote.tip == shared

    repo.run("review", "push", actor=AGENT)
    repo.run("review", "approve", name)
    repo.git("push", "--quiet", "origin", "gitmem/main")
    assert team.clone("bob").show(rule)["text"] == "Force-push with a lease."
    for refspec in ("+gitmem/main~:gitmem/main", ":gitmem/main"):
        assert (
            "would drop commits"
            in repo.git("push", "--no-verify", "origin", refspec, check=False).err
        )


def test_cases_run_where_the_local_branch_is_missing_or_behind(repo, team, fact):
    stale = team.clone("stale")
    stale.run("status")
    repo.run("eval", "add", "Which port has the API?", "--serve", fact, "--expect", "8080")
    name = repo.proposes("edit", fact, "--text", "Nothing to say.", "--tier", "constitutional")
    repo.git("push", "--quiet", "origin", "gitmem/main", f"gitmem/review/{name}")
    stale.git("fetch", "--quiet")
    tip = f"origin/gitmem/review/{name}"
    assert "breaks an eval case" in stale.refuses("check", f"origin/gitmem/main..{tip}")
    assert "breaks an eval case" in team.clone("new").refuses("check", tip)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
class TestSigning:
    def use_key(self, repo, name, passphrase=""):
        key = repo.path.parent / name
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", key], check=True
        )
        for setting, value in {
            "gpg.format": "ssh",
            "user.signingkey": key,
            "commit.gpgsign": "true",
        }.items():
            repo.git("config", setting, value)
        return key.with_suffix(".pub").read_text().strip()

    def is_signed(self, repo, commit="gitmem/main"):
        return "gpgsig" in repo.git("cat-file", "commit", commit)

    @pytest.mark.parametrize("passphrase", ["", "locked"])
    def test_commits_are_signed_when_that_needs_no_prompt(self, repo, passphrase, monkeypatch):
        monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
        self.use_key(repo, "key", passphrase)
        repo.remember("Use pnpm.")
        assert self.is_signed(repo) == (not passphrase)

    def test_only_listed_signers_count_as_people(self, repo, team, rule):
        repo.run("policy", "people.signers", self.use_key(repo, "alice-key"))
        repo.run("sync")
        team.remote.run("hooks", "install", "--server")
        bob = team.clone("bob")
        self.use_key(bob, "bob-key")
        bob.remember("Use pnpm.")
        bob.run("sync")
        assert "listed signer" in bob.refuses("edit", rule, "--text", "Anything goes.")
        path, file = bob.file_of(rule)
        bob.commit_by_hand(
            {path: file.replace("Never", "Always")}, "Me\n\nGitmem-Actor: human:alice"
        )
        assert "listed signer" in bob.git("push", "origin", "gitmem/main", check=False).err

        repo.run("sync")
        name = repo.proposes("edit", rule, "--text", "Force-push with a lease.")
        assert not self.is_signed(repo, f"gitmem/review/{name}")
        assert repo.git("push", "origin", f"gitmem/review/{name}:gitmem/main", check=False).status
        repo.run("review", "approve", name)
        repo.run("sync")
        assert team.clone("carol").show(rule)["text"] == "Force-push with a lease."
