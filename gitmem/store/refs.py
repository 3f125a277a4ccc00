"""List refs and read HEAD: through libgit2, or through git where libgit2 cannot."""

import functools
import re
from contextlib import suppress
from pathlib import Path

import pygit2

from gitmem.store import libgit2
from gitmem.store.git import Git

# For each ref, its object id, and the ref that it points to if it is symbolic.
Listing = dict[str, tuple[str, str]]


@functools.lru_cache(maxsize=16)
def _opened(git_dir: Path, config_time: int) -> pygit2.Repository:
    return libgit2.open_repository(git_dir)


def _repository(git_dir: Path, common_dir: Path) -> pygit2.Repository:
    """It stays open so that packed refs are parsed once. A change of ref format opens it again."""
    return _opened(git_dir, (common_dir / "config").stat().st_mtime_ns)


def head(git_dir: Path, common_dir: Path) -> tuple[str, str]:
    """The commit, and the branch's ref or "HEAD" if it is detached. Both are "" before a commit."""
    with suppress(*libgit2.FAILURES):
        repository = _repository(git_dir, common_dir)
        if repository.head_is_unborn:
            return "", ""
        found = repository.head
        return str(found.target), found.name
    git = Git(git_dir, is_git_dir=True)
    output = git.maybe("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--") or ""
    commit, _, rest = output.partition("\n")
    return commit, rest.partition("\n")[0]


def _as_regex(pattern: str) -> str:
    if "*" in pattern:
        return re.escape(pattern).replace(r"\*\*", ".+").replace(r"\*", "[^/]*")
    return re.escape(pattern) + (".*" if pattern.endswith("/") else "(/.*)?")


def _last_packed(common_dir: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = (common_dir / "packed-refs").stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _target(repository: pygit2.Repository, name: str) -> tuple[str, str]:
    ref = repository.lookup_reference(name)
    if isinstance(target := ref.target, str):
        return str(ref.resolve().target), target
    return str(target), ""


def _listed_by_libgit2(common_dir: Path, patterns: tuple[str, ...]) -> Listing:
    repository = _repository(common_dir, common_dir)
    matches = re.compile("|".join(map(_as_regex, patterns))).fullmatch
    names = sorted(filter(matches, repository.listall_references()))
    return {name: _target(repository, name) for name in names}


def named(common_dir: Path, *names: str) -> Listing:
    """Those of these refs that exist. Unlike a listing, it takes no longer among thousands."""
    with suppress(*libgit2.FAILURES):
        before, repository = _last_packed(common_dir), _repository(common_dir, common_dir)
        found = {n: _target(repository, n) for n in names if n in repository.references}
        if _last_packed(common_dir) == before:
            return found
    return {name: ref for name, ref in listed(common_dir, *names).items() if name in names}


def listed(common_dir: Path, *patterns: str) -> Listing:
    """The refs that match, sorted by name. Patterns are those of `git for-each-ref`."""
    with suppress(*libgit2.FAILURES):
        before = _last_packed(common_dir)
        found = _listed_by_libgit2(common_dir, patterns)
        if _last_packed(common_dir) == before:  # libgit2 can miss a ref that is being packed
            return found
    shape = "--format=%(refname) %(objectname) %(symref)"
    lines = Git(common_dir, is_git_dir=True).text("for-each-ref", shape, *patterns).splitlines()
    return {name: (oid, target) for name, oid, target in (line.split(" ") for line in lines)}
