"""The user's repository, as seen from where gitmem runs. Nothing here writes to it."""

import functools
import getpass
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gitmem import channel
from gitmem.records.errors import StoreError
from gitmem.store import config, refs
from gitmem.store.git import Git, GitFailed

_STEERING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_CEILING_DIRECTORIES",
    "GIT_OBJECT_DIRECTORY",
    "GIT_TEST_ASSUME_DIFFERENT_OWNER",
)
_UNUSUAL = re.compile(rb"(?im)^\s*(worktree\b|bare\b(?!\s*=\s*false)|\[extensions|\[core\] *\w)")


def _followed(link: Path, prefix: bytes = b"") -> Path:
    return (link.parent / os.fsdecode(link.read_bytes().removeprefix(prefix).strip())).resolve()


def _is_ours(*paths: Path) -> bool:
    """git refuses another user's repository, unless a setting allows it."""
    return sys.platform != "win32" and all(p.lstat().st_uid == os.geteuid() for p in paths)


def _at(work_tree: Path) -> tuple[Path, Path, Path] | None:
    link = work_tree / ".git"
    git_dir = link.resolve() if link.is_dir() else _followed(link, b"gitdir:")
    shared = git_dir / "commondir"
    common_dir = _followed(shared) if shared.exists() else git_dir
    is_plain = (
        _is_ours(work_tree, link, git_dir)
        and (git_dir / "HEAD").read_bytes().startswith(b"ref: refs/")
        and all((common_dir / name).is_dir() for name in ("objects", "refs"))
        and not _UNUSUAL.search((common_dir / "config").read_bytes())
    )
    return (git_dir, common_dir, work_tree) if is_plain else None


def around(start: Path) -> tuple[Path, Path, Path] | None:
    """The git folder, the common one, and the work tree."""
    if any(name in os.environ for name in _STEERING):
        return None
    with suppress(OSError, ValueError):
        start = start.resolve()
        device = start.stat().st_dev
        for folder in (start, *start.parents):
            if folder.stat().st_dev != device:
                break
            if (folder / ".git").exists():
                return _at(folder)
            if (folder / "HEAD").exists():  # this may be a git folder itself
                break
    return None


# git would trim or drop nothing of such a name or address.
_CLEAN = re.compile(r"\w([^<>\n]*\w)?")


@dataclass(frozen=True)
class Checkout:
    """`start` is where gitmem was run, and `common_dir` is shared by every linked worktree.
    A bare repository has no `work_tree`. Where `start` is in a submodule or a nested clone that
    has no memory of its own, that repository is `inner`."""

    start: Path
    git_dir: Path
    common_dir: Path
    work_tree: Path | None
    inner: "Checkout | None" = None

    @property
    def nearest(self) -> "Checkout":
        """The repository that git itself uses at `start`."""
        return self.inner or self

    @property
    def git(self) -> Git:
        return Git(self.work_tree) if self.work_tree else Git(self.git_dir, is_git_dir=True)

    def head(self) -> tuple[str | None, str | None]:
        """The code commit and the branch that are checked out, where there are any."""
        commit, ref = refs.head(self.git_dir, self.common_dir) or self._head_by_git()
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


def nearest(path: Path | None) -> Checkout:
    """The repository around `path`. With None, the one that git itself would use here."""
    folder = (path or Path.cwd()).absolute()
    if not folder.is_dir():
        raise StoreError(f"{folder} is not a folder")
    if found := around(folder):
        return Checkout(folder, *found)
    git = Git(folder, inherit_location=path is None)
    try:
        asked = ("--path-format=absolute", "--git-dir", "--git-common-dir")
        git_dir, common_dir = os.fsdecode(git.raw("rev-parse", *asked)).split("\n")[:2]
    except GitFailed as error:
        if "dubious ownership" in error.said:
            raise StoreError(
                f"another user owns the repository at {folder}",
                "if you trust it, run `git config --global --add safe.directory <its path>`",
            ) from None
        if "not a git repository" in error.said:
            raise StoreError(
                f"{folder} is not in a git repository", "go to your project, or run `git init`"
            ) from None
        raise
    try:
        work_tree = Path(os.fsdecode(git.raw("rev-parse", "--show-toplevel")).removesuffix("\n"))
    except GitFailed:
        work_tree = None
    return Checkout(folder, Path(git_dir), Path(common_dir), work_tree)


def has_memory(checkout: Checkout) -> bool:
    """One that was only fetched counts, and so does one whose branch was deleted."""
    places = ("refs/heads/gitmem/main", "refs/remotes/*/gitmem/main")
    common_dir = checkout.common_dir
    return channel.has_used_memory(str(common_dir)) or bool(refs.listed(common_dir, *places))


def enclosing(checkout: Checkout, find: Callable[[Path], Checkout] = nearest) -> Iterator[Checkout]:
    """The projects with a memory around this repository, from the inside out."""
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
    seen = {checkout.common_dir}  # a linked worktree may lie inside the main one
    for folder in checkout.work_tree.parents if checkout.work_tree else ():
        if folder in map(Path, ceilings):
            return
        with suppress(StoreError, OSError):  # it may be another user's
            outer = find(folder) if (folder / ".git").exists() else None
            if (
                outer
                and outer.work_tree == folder
                and outer.common_dir not in seen
                and channel.may_enclose(*map(str, (folder, outer.common_dir, checkout.common_dir)))
                and has_memory(outer)
            ):
                seen.add(outer.common_dir)
                yield replace(outer, start=checkout.start, inner=checkout.nearest)


def project_of(checkout: Checkout, find: Callable[[Path], Checkout] = nearest) -> Checkout:
    outer = next(enclosing(checkout, find), None)
    return outer if outer and not has_memory(checkout) else checkout


def discover(path: Path | None) -> Checkout:
    """The nearest repository around `path` that has a memory, or failing that, the nearest."""
    return project_of(nearest(path))


def other_projects(checkout: Checkout, folders: Iterable[Path]) -> list[Checkout]:
    """Those with a memory around this one, and around these folders, which need not exist."""
    found = {outer.common_dir: outer for outer in enclosing(checkout)}
    known = {None, str(checkout.common_dir), str(checkout.nearest.common_dir)}
    for folder in folders:
        with suppress(StoreError, OSError, ValueError):
            if (repository := channel.common_dir(os.path.realpath(folder))) not in known:
                known.add(repository)
                there = nearest(next(filter(Path.is_dir, (folder, *folder.parents))))
                for project in (*filter(has_memory, [there]), *enclosing(there)):
                    found.setdefault(project.common_dir, project)
    return [project for place, project in found.items() if place != checkout.common_dir]
