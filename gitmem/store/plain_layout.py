"""Find an ordinary repository by its files, which saves two processes. All else is left to git."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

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
