"""Someone may have the memory branch checked out. Moving it under them would make their next
commit revert what moved it."""

from contextlib import suppress
from pathlib import Path

from gitmem.store.command import Git, GitFailed


def _says(file: Path, *words: bytes) -> bool:
    with suppress(OSError):
        content = file.read_bytes()
        return any(word in content for word in words)
    return False


def _git_dirs(common_dir: Path) -> list[Path]:
    return [common_dir, *common_dir.glob("worktrees/*")]


def is_being_rebased(common_dir: Path, ref: str) -> bool:
    """Its checkout is detached meanwhile, and an abort would put the branch back."""
    names = (
        folder / kind / "head-name"
        for folder in _git_dirs(common_dir)
        for kind in ("rebase-merge", "rebase-apply")
    )
    return any(_says(name, ref.encode()) for name in names)


def work_tree_on(common_dir: Path, ref: str) -> Path | None:
    # A glance at the files saves a process. Reftable keeps no names there.
    if not any(
        _says(folder / "HEAD", ref.encode(), b".invalid") for folder in _git_dirs(common_dir)
    ):
        return None
    for block in (
        Git(common_dir, is_git_dir=True).text("worktree", "list", "--porcelain").split("\n\n")
    ):
        first, *lines = block.split("\n")
        folder = Path(first.removeprefix("worktree "))
        if f"branch {ref}" in lines and folder.is_dir():
            # For a submodule git names the repository's folder, which knows its work tree.
            return Path(Git(folder).maybe("rev-parse", "--show-toplevel") or folder)
    return None


def fast_forward(work_tree: Path, commit: str) -> bool:
    """git keeps unrelated edits, and refuses if any overlap."""
    try:
        Git(work_tree).raw(
            "merge", "--ff-only", "--quiet", "--no-autostash", "--no-verify-signatures", commit
        )
    except GitFailed:
        return False
    return True
