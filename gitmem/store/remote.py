"""Fetch and push through the `git` command, which has the user's credentials. Only a purge
forces."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gitmem.records.errors import InvalidInput, StoreError
from gitmem.records.text import one_line
from gitmem.store import config
from gitmem.store.git import Git, GitFailed

# One less than git's "infinite", which would also fetch the whole history of the code.
_WHOLE_HISTORY = 2**31 - 2
_LOST_A_RACE = re.compile(r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value")
_REMOTE_KEY = re.compile(r"remote\.(.+)\.\w+")
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


@dataclass(frozen=True)
class Pushed:
    """`said` is what the remote gave as its reason for refusing."""

    result: Literal["accepted", "behind", "refused"]
    said: str = ""


@dataclass(frozen=True)
class Remote:
    """`name` is a remote's name, or an address."""

    git: Git
    name: str
    timeout: float

    @classmethod
    def choose(cls, git: Git, git_dir: Path, name: str | None, timeout: float) -> "Remote | None":
        """The one named, else the one last synced with, else origin, else the only one."""
        settings = config.of(git_dir)
        known = sorted({found[1] for key in settings if (found := _REMOTE_KEY.fullmatch(key))})
        name = name or settings.get("gitmem.remote")
        name = name or ("origin" if "origin" in known else known[0] if len(known) == 1 else None)
        if name and (
            name.startswith("-") or (name not in known and not re.search(r"[/\\:]", name))
        ):
            choices = (
                f"this repository has {', '.join(known)}"
                if known
                else "add one with `git remote add`"
            )
            raise InvalidInput(f"there is no remote named {one_line(name)!r}", f"{choices}")
        return cls(git, name, timeout) if name else None

    @property
    def url(self) -> str:
        return _CREDENTIALS.sub(
            "", self.git.maybe("config", f"remote.{self.name}.url") or self.name
        )

    @property
    def label(self) -> str:
        return _CREDENTIALS.sub("", self.name)

    @property
    def is_turned_on(self) -> bool:
        """Whether a person has agreed that the memory goes here."""
        return self.git.maybe("config", "gitmem.remote") == self.name

    def turn_on(self) -> None:
        self.git.raw("config", "--local", "gitmem.remote", self.name)

    def tracking(self, branch: str) -> str:
        is_named = self.name in self.git.text("remote").split()
        folder = self.name if is_named else hashlib.sha256(self.name.encode()).hexdigest()[:12]
        return f"refs/remotes/{folder}/{branch}"

    def _failure(self, error: StoreError) -> StoreError:
        cause = _CREDENTIALS.sub("", str(error))
        return StoreError(
            f"cannot reach {self.label}: {cause}. Your memory is safe here", "try again later"
        )

    def fetch(self, *, deepen: bool = False) -> None:
        """By explicit refspec, since a shallow or single-branch clone would not ask for it."""
        options = ["--quiet", "--no-tags", "--no-prune-tags", "--prune", "--no-write-fetch-head"]
        options += ["--recurse-submodules=no", "--no-auto-gc", "--refmap="]
        if deepen:
            options.append(f"--depth={_WHOLE_HISTORY}")
        refspec = f"+refs/heads/gitmem/*:{self.tracking('gitmem/*')}"
        try:
            self.git.raw("fetch", *options, self.name, refspec, timeout=self.timeout)
        except StoreError as error:
            raise self._failure(error) from None

    def push(self, commit: str | None, branch: str, *, replacing: str | None = None) -> Pushed:
        """None deletes the branch. With `replacing`, it is forced over that commit, and no
        other."""
        options = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        lease = [f"--force-with-lease=refs/heads/{branch}:{replacing}"] if replacing else []
        unmirrored = [] if "=" in self.name else [f"remote.{self.name}.mirror=false"]
        refspec = f"{commit or ''}:refs/heads/{branch}"
        try:
            arguments = ("push", *options, *lease, self.name, refspec)
            self.git.raw(*arguments, settings=unmirrored, timeout=self.timeout)
        except GitFailed as error:
            if _LOST_A_RACE.search(error.said):
                return Pushed("behind")
            if "[remote rejected]" not in error.said:
                raise self._failure(error) from None
            said = re.findall(r"(?m)^remote: *(\S.*?) *$", error.said)
            return Pushed(
                "refused",
                one_line(" ".join(said or re.findall(r"rejected\] (.*)", error.said)), 400),
            )
        except StoreError as error:
            raise self._failure(error) from None
        self.git.raw(
            "update-ref",
            *((self.tracking(branch), commit) if commit else ("-d", self.tracking(branch))),
        )
        return Pushed("accepted")
