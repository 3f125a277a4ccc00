"""Run the `git` command: never with a prompt, always with a time limit."""

import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem import channel
from gitmem.records.errors import StoreError
from gitmem.records.text import count, one_line
from gitmem.store import folders, timeouts

# git keeps a ref's lock for milliseconds, so one this old was left by a crash.
_STALE_SECONDS = 5
REFTABLE = "reftable/tables.list"
_OURS = re.compile(
    r"(?m)^(?:error|fatal): .*Unable to create "
    r"'(.*/(?:refs/(?:heads/|remotes/.+/)?gitmem/[^']*|GITMEM_HEAD)\.lock)': File exists"
)


def remove_if_stale(lock: Path) -> None:
    with suppress(OSError):
        if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
            lock.unlink()


def _waited_for_our_locks(said: str, folder: Path) -> bool:
    """Whether git, run in `folder`, met locks of ours that have now gone."""
    locks = [folder / name for name in _OURS.findall(said)]
    if "cannot lock references" in said:  # a reftable has one lock for all refs
        shared = channel.common_dir(str(folder)) if (folder / ".git").exists() else None
        locks.append(Path(shared or folder, f"{REFTABLE}.lock"))
    deadline = time.monotonic() + min(timeouts.lock_seconds(), _STALE_SECONDS + 1)
    while any(map(Path.exists, locks)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
        for lock in locks:
            remove_if_stale(lock)
    return bool(locks)


_TIMEOUT_SECONDS = 300
# git sets these for its hooks. They would point our commands at the wrong repository.
_LOCATING: tuple[str, ...] = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
)
_QUARANTINE = ("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH")
_QUIET = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
_SETTINGS = (
    "core.fsync=loose-object,pack,pack-metadata,reference",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "log.follow=false",
    "log.showRoot=true",
)
# These move a ref or write the index, which is when git runs hooks.
_RUNS_HOOKS = {"fast-import", "fetch", "init", "merge", "push", "reflog", "update-ref"}
_RUNS_HOOKS |= {"diff", "gc", "write-tree"}
_FALSE = "GITMEM_FALSE"


class GitFailed(StoreError):
    """git exited with an error. `said` is all that it printed about it."""

    def __init__(self, command: str, said: str, folder: Path) -> None:
        lines = [line for line in said.splitlines() if line.startswith(("fatal:", "error:"))]
        # ssh says why it failed on a line of its own, before git's vaguer one.
        lines = [
            f": {line}" for line in said.splitlines() if line.startswith("ssh:") or "denied" in line
        ] + lines
        cause = lines[0].partition(": ")[2] if lines else said
        cause = folders.fault_behind(said, folder) or one_line(cause, 300)
        super().__init__(f"git {command} failed: {cause}")
        self.said = said


@dataclass(frozen=True)
class Git:
    """git, run in one folder: a work tree, or with `is_git_dir` a repository's own folder."""

    folder: Path
    is_git_dir: bool = False
    inherit_location: bool = False

    def raw(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        settings: Sequence[str] = (),
        timeout: float = _TIMEOUT_SECONDS,
    ) -> bytes:
        place = ["--git-dir" if self.is_git_dir else "-C", str(self.folder)]
        options = [part for setting in (*_SETTINGS, *settings) for part in ("-c", setting)]
        verb = arguments[2 if arguments[0] == "-c" else 0]
        if verb in _RUNS_HOOKS:
            options += self._without_configured_hooks()
        command = ["git", *place, *options, "--literal-pathspecs", *arguments]
        try:
            variables = {**self._inherited(), **_QUIET, _FALSE: "false", **(env or {})}
            done = timeouts.run(command, stdin=stdin, env=variables, timeout=timeout)
            if done.returncode and _waited_for_our_locks(os.fsdecode(done.stderr), self.folder):
                done = timeouts.run(command, stdin=stdin, env=variables, timeout=timeout)
        except FileNotFoundError:
            raise StoreError("git is not on the PATH", "install git 2.31 or later") from None
        except subprocess.TimeoutExpired:
            raise StoreError(
                f"git {verb} timed out after {count(timeout or 0, 'second')}"
            ) from None
        if done.returncode:
            raise GitFailed(verb, (done.stderr + done.stdout).decode(errors="replace"), self.folder)
        return done.stdout

    def _without_configured_hooks(self) -> list[str]:
        """From 2.54 on, git runs these whatever the hooks path is, and has no switch for all.
        `-c` would cut a name at its first `=`."""
        listed = self.maybe("config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$")
        names = dict.fromkeys(key.removesuffix(".event") for key in (listed or "").split("\0")[:-1])
        return [f"--config-env={name}.enabled={_FALSE}" for name in names]

    def _inherited(self) -> dict[str, str]:
        dropped = () if self.inherit_location else (*_LOCATING, *_QUARANTINE)
        # Until pre-receive accepts a push, only these variables lead to its objects.
        incoming = os.environ.get("GIT_QUARANTINE_PATH")
        if dropped and incoming and Path(incoming).resolve().is_relative_to(self.folder.resolve()):
            dropped = _LOCATING
        return {name: value for name, value in os.environ.items() if name not in dropped}

    def text(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        output = self.raw(*arguments, stdin=stdin, env=env)
        return output.decode(errors="replace").removesuffix("\n")

    def maybe(self, *arguments: str) -> str | None:
        """The output, or None where git answers no by its exit status."""
        try:
            return self.text(*arguments)
        except GitFailed:
            return None

    def fields(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.text(*arguments).split("\0")[:-1]
