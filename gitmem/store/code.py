"""The user's repository, as seen from where gitmem runs. Nothing here writes to it."""

import functools
import getpass
import os
import re
from dataclasses import dataclass
from pathlib import Path

from gitmem.errors import StoreError
from gitmem.store import config, plain_layout, ref_files
from gitmem.store.command import Git, GitFailed

# git would trim or drop nothing of such a name or address.
_CLEAN = re.compile(r"\w([^<>\n]*\w)?")


@dataclass(frozen=True)
class Checkout:
    """`start` is where gitmem was run, and `common_dir` is shared by every linked worktree.
    A bare repository has no `work_tree`."""

    start: Path
    git_dir: Path
    common_dir: Path
    work_tree: Path | None

    @property
    def git(self) -> Git:
        return Git(self.work_tree) if self.work_tree else Git(self.git_dir, is_git_dir=True)

    def head(self) -> tuple[str | None, str | None]:
        """The code commit and the branch that are checked out, where there are any."""
        commit, ref = ref_files.head(self.git_dir, self.common_dir) or self._head_by_git()
        if not commit or ref.startswith("refs/heads/gitmem/"):
            return None, None
        return commit, ref.removeprefix("refs/heads/") if ref != "HEAD" else None

    def _head_by_git(self) -> tuple[str, str]:
        output = self.git.maybe("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--") or ""
        commit, _, rest = output.partition("\n")
        return commit, rest.partition("\n")[0]

    @functools.cached_property
    def user(self) -> tuple[str, str]:
        """The name and email that git would commit with, or the login name where it has none."""
        settings = config.of(self.git_dir)
        name, email = (
            os.environ.get(
                f"GIT_AUTHOR_{part.upper()}",
                settings.get(f"author.{part}") or settings.get(f"user.{part}", ""),
            )
            for part in ("name", "email")
        )
        if _CLEAN.fullmatch(name) and _CLEAN.fullmatch(email):
            return name, email
        if identity := self.git.maybe("var", "GIT_AUTHOR_IDENT"):
            name, _, rest = identity.partition(" <")
            return name, rest.partition(">")[0] or "unknown@localhost"
        name = os.environ.get("GIT_AUTHOR_NAME") or settings.get("user.name") or _login()
        return name, settings.get("user.email") or "unknown@localhost"

    def files(self) -> list[str]:
        """Tracked files, and untracked ones that are not ignored."""
        if not self.work_tree:
            return []
        listed = self.git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return list(dict.fromkeys(listed))


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def discover(path: Path | None) -> Checkout:
    """The repository around `path`. With None, the one that git itself would use here."""
    folder = (path or Path.cwd()).absolute()
    if not folder.is_dir():
        raise StoreError(f"{folder} is not a folder")
    if found := plain_layout.around(folder):
        return Checkout(folder, *found)
    git = Git(folder, inherit_location=path is None)
    try:
        asked = ("--path-format=absolute", "--git-dir", "--git-common-dir")
        git_dir, common_dir = os.fsdecode(git.raw("rev-parse", *asked)).split("\n")[:2]
    except GitFailed as error:
        if "dubious ownership" in error.said:
            raise StoreError(
                f"another user owns the repository at {folder}; if you trust it, run "
                "`git config --global --add safe.directory <its path>`"
            ) from None
        if "not a git repository" in error.said:
            raise StoreError(
                f"{folder} is not in a git repository; go to your project, or run `git init`"
            ) from None
        raise
    try:
        work_tree = Path(os.fsdecode(git.raw("rev-parse", "--show-toplevel")).removesuffix("\n"))
    except GitFailed:
        work_tree = None
    return Checkout(folder, Path(git_dir), Path(common_dir), work_tree)
