"""The user's repository, as seen from where gitmem runs. Nothing here writes to it."""

import functools
import getpass
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pygit2

from gitmem import channel
from gitmem.records.errors import StoreError
from gitmem.store import config, folders, libgit2, refs
from gitmem.store.git import Git, GitFailed

# These change where git looks for a repository, or whether it accepts one.
_LOCATING_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_CEILING_DIRECTORIES",
    "GIT_OBJECT_DIRECTORY",
    "GIT_TEST_ASSUME_DIFFERENT_OWNER",
)
# git would trim or drop nothing of such a name or address.
_CLEAN = re.compile(r"\w([^<>\n]*\w)?")


class NoMemory(StoreError):
    """This folder has no project memory, or is in no repository at all."""

    def __init__(
        self,
        cause: str = "this repository has no gitmem memory yet",
        fix: str = "run `gitmem init`",
    ) -> None:
        super().__init__(cause, fix)


@dataclass(frozen=True)
class Checkout:
    """`start` is where gitmem was run, and `common_dir` is shared by every linked worktree.
    A bare repository has no `work_tree`. Where `start` is in a submodule or a nested clone that
    has no memory of its own, that repository is `inner`. A folder that `is_plain` is in no
    repository, and borrows an empty one."""

    start: Path
    git_dir: Path
    common_dir: Path
    work_tree: Path | None
    inner: "Checkout | None" = None
    is_plain: bool = False

    @property
    def nearest(self) -> "Checkout":
        """The repository that git itself uses at `start`."""
        return self.inner or self

    @property
    def git(self) -> Git:
        if self.work_tree and not self.is_plain:
            return Git(self.work_tree)
        return Git(self.git_dir, is_git_dir=True)

    def head(self) -> tuple[str | None, str | None]:
        """The code commit and the branch that are checked out, where there are any."""
        commit, ref = refs.head(self.git_dir, self.common_dir)
        if not commit or ref.startswith("refs/heads/gitmem/"):
            return None, None
        return commit, ref.removeprefix("refs/heads/") if ref != "HEAD" else None

    @property
    def ignores_case(self) -> bool:
        """Git finds this out about the disk when it makes the repository."""
        return config.of(self.git_dir).get("core.ignorecase", "").lower() in (
            "true",
            "yes",
            "on",
            "1",
        )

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
        if not self.work_tree or self.is_plain:
            return []
        listed = self.git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return list(dict.fromkeys(listed))


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def _found_by_libgit2(folder: Path) -> Checkout | None:
    """None unless `folder` is in a work tree that libgit2 and the hook client agree on."""
    if any(name in os.environ for name in _LOCATING_VARIABLES):
        return None
    with suppress(*libgit2.FAILURES):
        real = folder.resolve()
        repository = pygit2.Repository(str(real))
        git_dir = Path(repository.path).resolve()
        for work_tree, common_dir in channel.repositories_around(str(real))[:1]:
            is_agreed = repository.workdir and Path(repository.workdir) == Path(work_tree)
            if is_agreed and not real.is_relative_to(common_dir):
                return Checkout(folder, git_dir, Path(common_dir), Path(work_tree))
    return None


def _found_by_git(git: Git) -> Checkout:
    def paths(*options: str) -> list[Path]:
        output = git.raw("rev-parse", "--path-format=absolute", *options)
        return [Path(line) for line in os.fsdecode(output).split("\n")[: len(options)]]

    with suppress(GitFailed):  # a bare repository has no top level
        git_dir, common_dir, work_tree = paths("--git-dir", "--git-common-dir", "--show-toplevel")
        return Checkout(git.folder, git_dir, common_dir, work_tree)
    git_dir, common_dir = paths("--git-dir", "--git-common-dir")
    return Checkout(git.folder, git_dir, common_dir, None)


def nearest(path: Path | None) -> Checkout:
    """The repository around `path`. With None, the one that git itself would use here."""
    folder = (path or Path.cwd()).absolute()
    if not folder.is_dir():
        raise StoreError(f"{folder} is not a folder")
    try:
        git = Git(folder, inherit_location=path is None)
        return _found_by_libgit2(folder) or _found_by_git(git)
    except GitFailed as error:
        if "dubious ownership" in error.said:
            raise StoreError(
                f"another user owns the repository at {folder}",
                "if you trust it, run `git config --global --add safe.directory <its path>`",
            ) from None
        if "not a git repository" in error.said:
            raise NoMemory(
                f"{folder} is not in a git repository", "go to your project, or run `git init`"
            ) from None
        raise


def plain_folder(path: Path | None) -> Checkout:
    folder, empty = (path or Path.cwd()).absolute(), folders.personal_folder()
    return Checkout(folder, empty, empty, folder.resolve(), is_plain=True)


def has_memory(checkout: Checkout) -> bool:
    """One that was only fetched counts, and so does one whose branch was deleted."""
    places = ("refs/heads/gitmem/main", "refs/remotes/*/gitmem/main")
    common_dir = checkout.common_dir
    return channel.has_used_memory(str(common_dir)) or bool(refs.listed(common_dir, *places))


def enclosing(checkout: Checkout) -> Iterator[Checkout]:
    """The projects with a memory around this repository, from the inside out."""
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
    seen = {checkout.common_dir}  # a linked worktree may lie inside the main one
    for folder in checkout.work_tree.parents if checkout.work_tree else ():
        if folder in map(Path, ceilings):
            return
        with suppress(StoreError, OSError):  # it may be another user's
            outer = nearest(folder) if (folder / ".git").exists() else None
            if (
                outer
                and outer.work_tree == folder
                and outer.common_dir not in seen
                and channel.may_enclose(*map(str, (folder, outer.common_dir, checkout.common_dir)))
                and has_memory(outer)
            ):
                seen.add(outer.common_dir)
                yield replace(outer, start=checkout.start, inner=checkout.nearest)


def discover(path: Path | None) -> Checkout:
    """The nearest repository around `path` that has a memory, or failing that, the nearest."""
    checkout = nearest(path)
    outer = next(enclosing(checkout), None)
    return outer if outer and not has_memory(checkout) else checkout


def other_projects(checkout: Checkout, places: Iterable[Path]) -> list[Checkout]:
    """Those with a memory around this one, and around these folders, which need not exist."""
    found = {outer.common_dir: outer for outer in enclosing(checkout)}
    known = {None, str(checkout.common_dir), str(checkout.nearest.common_dir)}
    for folder in places:
        with suppress(StoreError, OSError, ValueError):
            if (repository := channel.common_dir(os.path.realpath(folder))) not in known:
                known.add(repository)
                there = nearest(next(filter(Path.is_dir, (folder, *folder.parents))))
                for project in (*filter(has_memory, [there]), *enclosing(there)):
                    found.setdefault(project.common_dir, project)
    return [project for place, project in found.items() if place != checkout.common_dir]
