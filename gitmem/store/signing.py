"""Sign commits when that takes no prompt, and tell whose signature a commit bears."""

import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitmem import processes
from gitmem.store.command import Git

TIMEOUT_SECONDS = 10


def can_sign(git: Git) -> bool:
    if git.maybe("config", "--type=bool", "commit.gpgsign") != "true":
        return False
    if git.maybe("config", "gpg.format") not in (None, "openpgp"):
        return True  # ssh-keygen fails by itself where it has no terminal to ask on
    # gpg's agent would open a window of its own, so ask first in a way that forbids one.
    program = git.maybe("config", "gpg.program") or "gpg"
    key = git.maybe("config", "user.signingkey") or git.maybe("config", "user.email") or ""
    probe = [program, "--batch", "--pinentry-mode", "error", "--local-user", key, "--detach-sign"]
    with suppress(OSError, subprocess.TimeoutExpired):
        return processes.run(probe, timeout=TIMEOUT_SECONDS).returncode == 0
    return False


def is_signed_by(git: Git, commit: str, signers: Sequence[str]) -> bool:
    """A signer is an SSH public key, or the fingerprint of a GPG key that this machine has."""
    keys = [" ".join(signer.split()[:2]) for signer in signers if " AAAA" in signer]
    fingerprints = {signer.replace(" ", "").upper() for signer in signers}
    with tempfile.TemporaryDirectory() as folder:
        allowed = Path(folder, "allowed_signers")
        allowed.write_text("".join(f"person {key}\n" for key in keys), encoding="utf-8")
        setting = f"gpg.ssh.allowedSignersFile={allowed}"
        shown = git.maybe("-c", setting, "log", "-1", "--format=%G?%n%GF%n%GP", commit) or ""
    verdict, key, primary = [*shown.split("\n"), "", ""][:3]
    if key.startswith("SHA256:"):
        return verdict == "G"
    return verdict in ("G", "U") and bool(fingerprints & {key, primary} - {""})
