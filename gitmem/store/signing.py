"""Sign commits when that takes no prompt, and tell whose signature a commit bears."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.records.errors import StoreError
from gitmem.records.policy import gpg_fingerprint, ssh_key
from gitmem.store import config, timeouts
from gitmem.store.git import Git

TIMEOUT_SECONDS = 10
# Good, whatever gpg's own trust in the key. A key that expires later takes back nothing it signed.
_GOOD_BY_GPG = ("G", "U", "Y")


class CannotVerify(StoreError):
    """This machine lacks what it takes to tell whether a listed key made a signature."""

    def __init__(self, commit: str, fix: str) -> None:
        super().__init__(f"cannot verify the signature of commit {commit[:10]}; {fix}")


def _gpg(git: Git) -> str:
    return git.maybe("config", "gpg.program") or "gpg"


def can_sign(git: Git) -> bool:
    if not config.is_on(git.folder, "commit.gpgsign"):
        return False
    if git.maybe("config", "gpg.format") not in (None, "openpgp"):
        return True  # ssh-keygen fails by itself where it has no terminal to ask on
    # gpg's agent would open a window of its own, so ask first in a way that forbids one.
    program = _gpg(git)
    key = git.maybe("config", "user.signingkey") or git.maybe("config", "user.email") or ""
    probe = [program, "--batch", "--pinentry-mode", "error", "--local-user", key, "--detach-sign"]
    with suppress(OSError, subprocess.TimeoutExpired):
        return timeouts.run(probe, timeout=TIMEOUT_SECONDS).returncode == 0
    return False


def _is_in_keyring(git: Git, fingerprint: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        listing = [_gpg(git), "--batch", "--list-keys", fingerprint]
        return timeouts.run(listing, timeout=TIMEOUT_SECONDS).returncode == 0
    return False


def _require_keys_and_tools(git: Git, commit: str, signers: Sequence[str]) -> None:
    """A subkey may have signed, so any listed key that is absent could be the one."""
    headers = git.text("cat-file", "commit", commit).partition("\n\n")[0]
    if "BEGIN PGP SIGNATURE" in headers:
        listed = filter(None, map(gpg_fingerprint, signers))
        if absent := [key for key in listed if not _is_in_keyring(git, key)]:
            keys = f"{'keys' if len(absent) > 1 else 'key'} {', '.join(absent)}"
            raise CannotVerify(commit, f"import the GPG {keys} with `gpg --import`")
    elif "BEGIN SSH SIGNATURE" in headers and any(map(ssh_key, signers)):
        program = git.maybe("config", "gpg.ssh.program") or "ssh-keygen"
        if not shutil.which(program):
            raise CannotVerify(commit, f"install {program}")


def is_signed_by(git: Git, commit: str, signers: Sequence[str]) -> bool:
    """A signer is an SSH public key, or a GPG key's fingerprint. Raises `CannotVerify`."""
    keys = filter(None, map(ssh_key, signers))
    with tempfile.TemporaryDirectory() as folder:
        allowed = Path(folder, "allowed_signers")
        allowed.write_text("".join(f"person {key}\n" for key in keys), encoding="utf-8")
        setting = f"gpg.ssh.allowedSignersFile={allowed}"
        shown = git.maybe("-c", setting, "log", "-1", "--format=%G?%n%GF%n%GP", commit) or ""
    verdict, key, primary = [*shown.split("\n"), "", ""][:3]
    if key.startswith("SHA256:"):
        return verdict == "G"
    if verdict in _GOOD_BY_GPG:
        return not {key, primary}.isdisjoint(map(gpg_fingerprint, signers))
    _require_keys_and_tools(git, commit, signers)
    return False
