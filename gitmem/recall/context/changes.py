"""How much of a file changes, and what text is added to it."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gitmem.recall.shell.files import files_written
from gitmem.store import patch
from gitmem.store.git import Git


@dataclass(frozen=True)
class FileChange:
    """`lines` is None if it cannot be told. If asked, `added` returns the new lines, and `removed`
    those that are gone."""

    lines: int | None = None
    added: Callable[[], str] = str
    removed: Callable[[], str] = str


def _count_changed(old: str, new: str) -> int:
    """As `git diff` would count, in linear time: the lines that the other side lacks, and those
    that have lost both their neighbours, which is how a moved line shows."""

    def parts(text: str) -> tuple[Counter[object], Counter[object]]:
        lines = text.splitlines()
        return Counter(lines), Counter(zip(["", *lines], [*lines, ""], strict=True))

    (lines, pairs), (later, new_pairs) = parts(old), parts(new)
    return max((lines - later).total(), (later - lines).total(), (pairs - new_pairs).total() // 2)


def new_lines(old: str, new: str) -> str:
    """A line that only moves, or is only indented anew, is not new."""
    left, added = Counter(map(str.strip, old.splitlines())), []
    for line in new.splitlines():
        left[line.strip()] -= 1
        if left[line.strip()] < 0:
            added.append(line)
    return "\n".join(added)


def between(old: str, new: str) -> FileChange:
    added = functools.cache(lambda: new_lines(old, new))
    return FileChange(_count_changed(old, new), added, lambda: new_lines(new, old))


def by_shell(command: str, text_of: Callable[[str], str]) -> dict[str, FileChange]:
    """What a shell line writes by hand. `text_of` returns what a file has now."""
    old: dict[str, str] = {}
    new: dict[str, str] = {}
    for writing in files_written(command):
        if writing.replaces:
            old[writing.path], new[writing.path] = text_of(writing.path), ""
        new[writing.path] = f"{new.get(writing.path, '')}\n{writing.text}".strip("\n")
    return {path: between(old.get(path, ""), text) for path, text in new.items()}


def of_hunks(hunks: Sequence[patch.Hunk]) -> FileChange:
    old = [line.text for hunk in hunks for line in hunk.removed]
    new = [line.text for hunk in hunks for line in hunk.added]
    return replace(between("\n".join(old), "\n".join(new)), lines=max(len(old), len(new)))


def _by_file(git: Git, base: str) -> dict[str, FileChange]:
    hunks: dict[str, list[patch.Hunk]] = {}
    output = git.raw("diff", *patch.PLAIN_PATCH, base, "--")
    # A file that becomes a link is in the patch twice.
    for file in patch.parse(output.decode(errors="replace")):
        hunks.setdefault(file.path, []).extend(file.hunks)
    return {path: of_hunks(some) for path, some in hunks.items()}


def uncommitted(git: Git, *, staged_only: bool) -> dict[str, FileChange]:
    """The changes by file. A rewritten line counts once, and a merge counts for nothing."""
    if git.maybe("rev-parse", "--quiet", "--verify", "MERGE_HEAD"):
        return {}
    has_head = git.maybe("rev-parse", "--quiet", "--verify", "HEAD")
    base = "--cached" if staged_only or not has_head else "HEAD"
    rows = git.fields(
        "diff", "--numstat", "-z", "--no-renames", "--no-ext-diff", "--no-relative", base, "--"
    )
    # A file that is only renamed adds no text.
    by_file = functools.cache(lambda: _by_file(git, base))

    def change(added: str, gone: str, path: str) -> FileChange:
        lines = None if added == "-" else max(int(added), int(gone))
        in_the_patch = path.encode(errors="surrogateescape").decode(errors="replace")
        texts = functools.cache(lambda: by_file().get(in_the_patch, FileChange()))
        return FileChange(lines, lambda: texts().added(), lambda: texts().removed())

    counted = (row.split("\t", 2) for row in rows if row)
    return {path: change(added, gone, path) for added, gone, path in counted}
