"""Read commits and trees, and what changed between them."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from gitmem.records.actor import AGENT_EMAIL, parse_actor, person
from gitmem.records.errors import InvalidInput
from gitmem.records.plan import Message, parse_message
from gitmem.store.git import Git
from gitmem.store.objects import FOLDER_MODE, Objects, TreeEntry

_DEEPEST = 32
# git keeps equal folders once, so ten small trees can stand for a billion files.
_MOST_REPEATED = 10_000


class TreeTooLarge(InvalidInput):
    """A tree that is too deep, or repeats too much, to be read."""


class FileChange(NamedTuple):
    path: str
    old: TreeEntry | None
    new: TreeEntry | None


def _parts(entry: TreeEntry | None) -> tuple[str | None, TreeEntry | None]:
    """As (folder, file), since a name can turn from one into the other."""
    return (entry.oid, None) if entry and entry.is_folder else (None, entry)


def changed_files(objects: Objects, old: str | None, new: str | None) -> Iterator[FileChange]:
    """The files that differ between two commits or trees. None is the empty tree."""
    pending = [("", old, new)]
    seen, repeated = set(), 0
    while pending:
        prefix, old, new = pending.pop()
        before = objects.tree(old) if old else {}
        after = objects.tree(new) if new else {}
        if (old, new) in seen:
            repeated += len(before) + len(after)
        seen.add((old, new))
        if repeated > _MOST_REPEATED:
            raise TreeTooLarge(f"its folders repeat over {_MOST_REPEATED:,} files")
        if prefix.count("/") > _DEEPEST:
            raise TreeTooLarge(f"its folders nest deeper than {_DEEPEST} levels")
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            old_folder, old_file = _parts(before.get(name))
            new_folder, new_file = _parts(after.get(name))
            if old_folder or new_folder:
                pending.append((f"{prefix}{name}/", old_folder, new_folder))
            if old_file or new_file:
                yield FileChange(prefix + name, old_file, new_file)


def contents(
    objects: Objects, changes: Sequence[FileChange]
) -> dict[str, tuple[bytes | None, bytes | None]]:
    """Each path's bytes before and after. None stands for anything but a regular file."""
    entries = [entry for _, *both in changes for entry in both if entry and entry.is_file]
    blobs: dict[TreeEntry | None, bytes] = dict(
        zip(entries, objects.read_blobs([entry.oid for entry in entries]), strict=True)
    )
    return {path: (blobs.get(old), blobs.get(new)) for path, old, new in changes}


def entry_at(objects: Objects, commit: str, path: str) -> TreeEntry | None:
    entry: TreeEntry | None = TreeEntry(FOLDER_MODE, commit)
    for name in path.split("/"):
        entry = objects.tree(entry.oid).get(name) if entry and entry.is_folder else None
    return entry


def with_files(objects: Objects, base: str | None, files: Mapping[str, TreeEntry | None]) -> str:
    """Write the tree that is `base` with these files put in, or taken out for None."""
    changes: dict[str, TreeEntry | None] = {}
    below: dict[str, dict[str, TreeEntry | None]] = defaultdict(dict)
    for path, entry in files.items():
        name, _, rest = path.partition("/")
        if rest:
            below[name][rest] = entry
        else:
            changes[name] = entry
    existing = objects.tree(base) if base and below else {}
    for name, inside in below.items():
        folder, _ = _parts(existing.get(name))
        tree = with_files(objects, folder, inside)
        is_empty = not any(inside.values()) and not objects.tree(tree)
        changes[name] = None if is_empty else TreeEntry(FOLDER_MODE, tree)
    return objects.write_tree(base, changes)


_FORMAT = "--format=%H%x00%P%x00%an%x00%ae%x00%at%x00%B"
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-notes", "--no-color", "--no-relative")
_COMMITS_IN_A_PIECE = 4000
_MOST_GITS = 4
_LATEST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Commit:
    oid: str
    parents: tuple[str, ...]
    author: str
    email: str
    time: datetime
    message: Message
    changes: tuple[FileChange, ...]

    @property
    def actor(self) -> str:
        """The trailer's actor. A commit made by hand is its git author's."""
        try:
            return parse_actor(self.message.trailers.get("Actor", self.author))
        except InvalidInput:
            is_agent = self.email == AGENT_EMAIL or self.author.endswith("[bot]")
            return person(self.author).replace("human:", "agent:" if is_agent else "human:", 1)


def _entry(mode: str, oid: str) -> TreeEntry | None:
    return TreeEntry(int(mode, 8), oid) if int(mode, 8) else None


def commits(git: Git, *selection: str) -> Iterator[Commit]:
    """The commits that `git log` selects, oldest first. A merge lists no changes."""
    fields = git.fields("log", *_RAW, "--date-order", "--reverse", _FORMAT, *selection)
    at = 0
    while at < len(fields):
        oid, parents, author, email, stamp, message = fields[at : at + 6]
        at += 6
        changes = []
        while at < len(fields) and fields[at].lstrip("\n").startswith(":"):
            old_mode, new_mode, old, new, _ = fields[at].lstrip("\n:").split()
            changes.append(FileChange(fields[at + 1], _entry(old_mode, old), _entry(new_mode, new)))
            at += 2
        time = datetime.fromtimestamp(min(int(stamp or 0), _LATEST_TIME), UTC)
        yield Commit(
            oid.strip(),
            tuple(parents.split()),
            author,
            email,
            time,
            parse_message(message),
            tuple(changes),
        )


class Outline(NamedTuple):
    """`versions` has the path and blob of each regular file that it changed, before and after."""

    oid: str
    message: str
    versions: list[tuple[str, str]]


def _outlines_in(log: str) -> Iterator[Outline]:
    fields = iter(log.split("\0")[:-1])
    versions: list[tuple[str, str]] = []
    for field in fields:
        if " " not in field:
            versions = []
            yield Outline(field.strip(), next(fields), versions)
            continue
        (old_mode, new_mode, old, new, _), path = field.lstrip("\n:").split(), next(fields)
        if old_mode.startswith("100"):
            versions.append((path, old))
        if new_mode.startswith("100"):
            versions.append((path, new))


def outlines(git: Git, span: str) -> Iterator[list[Outline]]:
    """A quicker `commits` for a long history, in pieces. While the caller works on one piece, git
    compares the trees of the next ones on other cores."""
    from concurrent.futures import Future, ThreadPoolExecutor  # hooks never need it

    oids = git.raw("rev-list", "--date-order", "--reverse", span).splitlines(keepends=True)
    command = ("log", *_RAW, "--format=%H%x00%B", "--no-walk=unsorted", "--stdin")
    gits = min(os.cpu_count() or 1, _MOST_GITS)
    with ThreadPoolExecutor(gits) as pool:
        logs: deque[Future[str]] = deque()
        for start in range(0, len(oids), _COMMITS_IN_A_PIECE):
            piece = b"".join(oids[start : start + _COMMITS_IN_A_PIECE])
            logs.append(pool.submit(git.text, *command, stdin=piece))
            if len(logs) > gits:
                yield list(_outlines_in(logs.popleft().result()))
        for log in logs:
            yield list(_outlines_in(log.result()))


def tip_at(git: Git, tip: str, moment: datetime) -> str | None:
    """The newest commit on the branch's own line that was made by `moment`."""
    if moment.timestamp() <= 0:
        return None
    until = f"--min-age={int(moment.timestamp())}"
    return git.text("rev-list", "--first-parent", "-1", until, tip) or None


def is_cut_off(git: Git, commit: Commit) -> bool:
    """Whether it only seems to have no parents, because a shallow clone left them out."""
    if commit.parents:
        return False
    return "\nparent " in git.text("cat-file", "commit", commit.oid).partition("\n\n")[0]


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return git.maybe("merge-base", "--is-ancestor", older, newer) is not None
