"""Get the change that was asked about from git, or from a patch."""

import codecs
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gitmem.recall.branches import Branches
from gitmem.records.errors import InvalidInput
from gitmem.records.text import decode, one_line
from gitmem.store import patch, timeouts
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git, GitFailed
from gitmem.store.patch import PLAIN_PATCH, FileDiff, Hunk, Line

LARGEST_PATCH = 50_000_000
_MOST_NEW_FILES = 500
_NEW_BYTES_IN_A_HOOK = 2_000_000
# git too takes a file for binary if it has a zero byte this near its start.
_SNIFFED = 8000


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


def _new_names(root: Path, is_taken: Callable[[str], bool]) -> list[str]:
    """A hook takes the files that have the least company, since the rest are likely a build's."""
    names = Git(root).fields("ls-files", "-z", "--others", "--exclude-standard")
    names = [name for name in names if name and not name.endswith("/") and is_taken(name)]
    if len(names) <= _MOST_NEW_FILES:
        return names
    if not timeouts.is_in_hook():
        raise InvalidInput(
            f"the work tree has more than {_MOST_NEW_FILES} new files",
            "have git ignore or add them, or give a range or --staged",
        )
    folders = {name: name.split("/")[:-1] for name in names}
    places = {n: ["/".join(parts[:2]), "/".join(parts[:1])] for n, parts in folders.items()}
    company = Counter(place for both in places.values() for place in set(both))
    return sorted(names, key=lambda n: [company[place] for place in places[n]])[:_MOST_NEW_FILES]


def _text_size(file: Path) -> int:
    """Zero for a link or a binary file, which is a change with no lines."""
    if file.is_symlink() or not file.is_file():
        return 0
    with file.open("rb") as opened:
        start = opened.read(_SNIFFED)
    is_text = b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return file.stat().st_size if is_text else 0


def _lines(data: bytes) -> list[Line]:
    try:
        text = decode(data)
    except InvalidInput:  # as in git's patch, what is ASCII can still be read
        text = data.decode(errors="replace")
    return [Line(n, line) for n, line in enumerate(text.removesuffix("\n").split("\n"), 1)]


def _untracked(root: Path, is_taken: Callable[[str], bool] = bool) -> Iterator[FileDiff]:
    """A file that cannot be read is refused, except in a hook, which goes by its name alone."""
    left = _NEW_BYTES_IN_A_HOOK if timeouts.is_in_hook() else LARGEST_PATCH
    for name in _new_names(root, is_taken):
        hunks, problem = [], None
        try:
            if (size := _text_size(root / name)) > left:
                problem = f"takes the change over {LARGEST_PATCH:,} bytes"
            elif size:
                hunks, left = [Hunk(1, 0, "", _lines((root / name).read_bytes()))], left - size
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        if problem and not timeouts.is_in_hook():
            raise InvalidInput(
                f"the new file {one_line(name, 200)} {problem}",
                "have git ignore it, or give a range or --staged",
            )
        yield FileDiff(name, name, hunks=hunks)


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


def _merging(git: Git) -> str | None:
    return git.maybe("rev-parse", "--quiet", "--verify", "MERGE_HEAD")


def _of_the_work(checkout: Checkout) -> list[FileDiff]:
    git, root, head = checkout.git, checkout.work_tree, checkout.head()[0]
    if root is None:
        raise InvalidInput("a bare repository has no work tree", "give a range")
    branches = Branches(checkout)
    base = branches.fork()
    if head and not base and (default := branches.default_refs()):
        base = _fork(git, next(iter(default.values())), head)
    # What a merge under way brings in from the default branch is not this branch's work.
    if head and (other := _merging(git)):
        tips = branches.default_refs().values()
        base = next(filter(None, (git.maybe("merge-base", t, head, other) for t in tips)), base)
    return [*_diff(git, base or head or _nothing(git)), *_untracked(root)]


def of_git(checkout: Checkout, range: str | None = None, *, staged: bool = False) -> CodeChange:
    """By default the work tree and the branch, against the default branch."""
    git = checkout.git
    try:
        if staged:
            return CodeChange([] if _merging(git) else _diff(git, "--cached"), git)
        return CodeChange(_of_range(git, range) if range else _of_the_work(checkout), git)
    except GitFailed as error:
        raise InvalidInput(f"git cannot show that change: {error.cause}") from None


def from_the_top(checkout: Checkout, files: list[FileDiff]) -> CodeChange:
    """A patch may name its files from the current folder, as that of `git diff --relative` does."""
    root, here = checkout.work_tree, checkout.start
    if root and here != root and here.is_relative_to(root):
        is_from_the_top, is_from_here = (
            any(os.access(folder / file.path, os.F_OK) for file in files) for folder in (root, here)
        )
        for file in files if is_from_here and not is_from_the_top else ():
            folder = here.relative_to(root).as_posix()
            file.path, file.old_path = f"{folder}/{file.path}", f"{folder}/{file.old_path}"
    return CodeChange(files, checkout.git)


def of_patch(checkout: Checkout, text: str) -> CodeChange:
    files = patch.parse(text)
    if (text.strip() and not files) or any(file.is_unreadable for file in files):
        raise InvalidInput("the input is not a patch", "give the plain output of `git diff`")
    return from_the_top(checkout, files)


def of_commit(checkout: Checkout, is_taken: Callable[[str], bool]) -> CodeChange:
    """What is staged, and those files of the work tree that the commit takes."""
    git, root = checkout.git, checkout.work_tree
    if root is None or _merging(git):
        return CodeChange([], git)
    taken = (one for one in _diff(git, checkout.head()[0] or _nothing(git)) if is_taken(one.path))
    files = [*_diff(git, "--cached"), *taken, *_untracked(root, is_taken)]
    return CodeChange(list({file.path: file for file in files}.values()), git)
