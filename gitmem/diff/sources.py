"""Get the change that was asked about from git, or from a patch."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.diff import patch
from gitmem.diff.patch import FileDiff, Hunk, Line
from gitmem.recall.branches import Branches
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode, one_line
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git, GitFailed

LARGEST_PATCH = 50_000_000
# These keep the user's settings from changing what git prints.
PLAIN_PATCH = (
    *("-U0", "--find-renames", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
)
_MOST_NEW_FILES = 500
_LARGEST_NEW_FILE = 1_000_000


@dataclass(frozen=True)
class CodeChange:
    """`git` has the old versions of the files."""

    files: list[FileDiff]
    git: Git


def _diff(git: Git, *arguments: str) -> list[FileDiff]:
    output = git.raw("diff", *PLAIN_PATCH, *arguments, "--")
    if len(output) > LARGEST_PATCH:
        raise InvalidInput(f"the change is over {LARGEST_PATCH:,} bytes", "name a smaller range")
    return patch.parse(output.decode(errors="replace"))


def _untracked(root: Path) -> Iterator[FileDiff]:
    names = Git(root).fields("ls-files", "-z", "--others", "--exclude-standard")
    for name in [name for name in names if name and not name.endswith("/")][:_MOST_NEW_FILES]:
        lines, file = [], root / name
        with suppress(OSError, InvalidInput):  # a binary file is a change with no lines
            if not file.is_symlink() and file.stat().st_size <= _LARGEST_NEW_FILE:
                lines = decode(file.read_bytes()).splitlines()
        added = [Line(number, text) for number, text in enumerate(lines, 1)]
        yield FileDiff(name, name, hunks=[Hunk(1, 0, "", added)] if added else [])


def _commit(git: Git, name: str) -> str:
    asked = f"{name or 'HEAD'}^{{commit}}"
    if not (found := git.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", asked)):
        raise InvalidInput(
            f"{one_line(name or 'HEAD')!r} is not a commit of this repository",
            "give a range such as main..HEAD, and fetch it first if the clone is shallow",
        )
    return found


def _fork(git: Git, one: str, other: str) -> str:
    if not (found := git.maybe("merge-base", one, other)):
        raise InvalidInput(
            f"{one[:10]} and {other[:10]} have no common commit here",
            "if the clone is shallow, fetch more of it with `git fetch --deepen`",
        )
    return found


def _nothing(git: Git) -> str:
    return git.text("hash-object", "-t", "tree", "--stdin")


def _of_range(git: Git, asked: str) -> list[FileDiff]:
    """`A..B` is what B has that A lacks, as in `git log`. One name is that one commit."""
    start, dots, end = asked.removesuffix("^!").partition("..")
    if dots:
        newer = _commit(git, end.removeprefix("."))
        return _diff(git, _fork(git, _commit(git, start), newer), newer)
    commit = _commit(git, start)
    parent = git.maybe("rev-parse", "--quiet", "--verify", f"{commit}^")
    if not parent and git.text("rev-parse", "--is-shallow-repository") == "true":
        raise InvalidInput(f"this shallow clone lacks the parent of {commit[:10]}", "fetch more")
    return _diff(git, parent or _nothing(git), commit)


def _of_the_work(checkout: Checkout) -> list[FileDiff]:
    git, root, head = checkout.git, checkout.work_tree, checkout.head()[0]
    if root is None:
        raise InvalidInput("a bare repository has no work tree", "give a range")
    branches = Branches(checkout)
    base = branches.fork()
    if head and not base and (default := branches.default_refs()):
        base = _fork(git, next(iter(default.values())), head)
    return [*_diff(git, base or head or _nothing(git)), *_untracked(root)]


def of_git(checkout: Checkout, range: str | None = None, *, staged: bool = False) -> CodeChange:
    """By default the work tree and the branch, against the default branch."""
    git = checkout.git
    try:
        if staged:
            return CodeChange(_diff(git, "--cached"), git)
        return CodeChange(_of_range(git, range) if range else _of_the_work(checkout), git)
    except GitFailed as error:
        raise InvalidInput(f"git cannot show that change: {error.cause}") from None


def of_patch(checkout: Checkout, text: str) -> CodeChange:
    if text.strip() and not (files := patch.parse(text)):
        raise InvalidInput("the input is not a patch", "give the output of `git diff`")
    return CodeChange(files if text.strip() else [], checkout.git)


def uncommitted(checkout: Checkout) -> CodeChange:
    git, root = checkout.git, checkout.work_tree
    changed = _diff(git, checkout.head()[0] or _nothing(git)) if root else []
    return CodeChange([*changed, *(_untracked(root) if root else ())], git)
