"""Listing, replacing and verifying the keys that prove a person."""

import shutil
import subprocess
import tempfile

import pytest

RULE = "Never force-push to main."

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is missing")


def new_key(repo, name):
    key = repo.path.parent / name
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    return key.with_suffix(".pub").read_text().strip()


def sign_with(repo, name):
    repo.git("config", "gpg.format", "ssh")
    repo.git("config", "user.signingkey", repo.path.parent / name)
    repo.git("config", "commit.gpgsign", "true")


def test_a_list_that_would_lock_the_policy_is_refused(repo):
    key = new_key(repo, "key")
    for garbage in ("garbage", key[:40], "DEADBEEF"):
        assert "is not a key" in repo.refuses("policy", "people.signers", garbage)
    assert "never change the policy again" in repo.refuses("policy", "people.signers", key)


def test_a_key_can_be_replaced_and_the_old_one_then_proves_nothing(repo, team):
    old, new = new_key(repo, "old"), new_key(repo, "new")
    sign_with(repo, "old")
    repo.run("policy", "people.signers", old)
    repo.run("sync")
    bob = team.clone("bob")
    sign_with(bob, "old")
    stale = bob.remember("Anything goes.", "--tier", "constitutional")
    assert "no longer listed" in repo.attempt("policy", "people.signers", new).err
    sign_with(repo, "new")
    rule = repo.remember(RULE, "--tier", "constitutional")
    assert repo.json("sync")["sent"] == 2
    assert "listed signer" in bob.attempt("sync").err and bob.recall("force-push") == [rule]
    assert stale not in team.remote.git("log", "gitmem/main")


def test_a_signers_merge_approves_a_proposal(repo, team):
    key = new_key(repo, "key")
    sign_with(repo, "key")
    repo.run("policy", "people.signers", key)
    name = repo.proposes("remember", RULE, "--tier", "constitutional")
    with repo.memory_checkout() as checkout:
        merge = ("merge", "--no-ff", "--no-edit", f"gitmem/review/{name}")
        checkout.git(*merge, "--no-gpg-sign")
        assert "may not" in repo.attempt("check").err
        checkout.git("reset", "--quiet", "--hard", "HEAD~")
        checkout.git(*merge)
    assert repo.json("check")["ok"]


@pytest.fixture
def gpg(monkeypatch):
    """With a keyring of its own, on a path that is short enough for its agent's socket."""
    if not shutil.which("gpg-agent"):
        pytest.skip("gpg is missing")

    def run(*arguments, stdin=None):
        command = ["gpg", "--batch", "--passphrase", "", *map(str, arguments)]
        return subprocess.run(command, input=stdin, check=True, capture_output=True).stdout

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as keyring:
        monkeypatch.setenv("GNUPGHOME", keyring)
        yield run
        subprocess.run(["gpgconf", "--homedir", keyring, "--kill", "gpg-agent"], check=False)


def test_a_clone_that_lacks_a_gpg_key_says_so_and_changes_nothing(repo, team, gpg, tmp_path):
    gpg("--quick-generate-key", "alice@example.com", "ed25519", "sign", "never")
    key = gpg("--with-colons", "--list-keys").decode().partition("fpr:")[2].split(":")[8]
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "user.signingkey", key)
    repo.run("policy", "people.signers", key)
    repo.remember("Use pnpm.")
    repo.run("sync")
    bob, keyring = team.clone("bob"), tmp_path / "keyring"
    keyring.mkdir(mode=0o700)
    (keyring / "gpg.conf").write_text("no-autostart\n")
    bob.remember("Lint first.", GNUPGHOME=keyring)
    rule = repo.remember(RULE, "--tier", "constitutional")
    repo.run("sync")
    said = bob.attempt("sync", GNUPGHOME=keyring).err
    assert "cannot verify" in said and f"import the GPG key {key}" in said
    assert team.remote.tip == repo.tip
    gpg("--homedir", keyring, "--import", stdin=gpg("--export"))
    assert bob.json("sync", GNUPGHOME=keyring)["refused"] == []
    assert bob.recall("force-push") == [rule]
