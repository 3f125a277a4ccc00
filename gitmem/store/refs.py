"""List a repository's refs."""

from pathlib import Path

from gitmem.store import ref_files
from gitmem.store.command import Git


def listed(common_dir: Path, *patterns: str) -> dict[str, tuple[str, str]]:
    """Each ref's object id, and what it points to if it is symbolic."""
    if (found := ref_files.matching(common_dir, *patterns)) is not None:
        return found
    shape = "--format=%(refname) %(objectname) %(symref)"
    lines = Git(common_dir, is_git_dir=True).text("for-each-ref", shape, *patterns).splitlines()
    return {name: (oid, target) for name, oid, target in (line.split(" ") for line in lines)}
