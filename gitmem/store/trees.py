"""Compare and change trees, at a cost that follows the change and not the tree's size."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.store.objects import FOLDER_MODE, Objects, TreeEntry

_DEEPEST = 32
# git keeps equal folders once, so ten small trees can stand for a billion files.
_MOST_REPEATED = 10_000


class Misshapen(InvalidInput):
    """A tree that no one could walk."""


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
        repeated += (len(before) + len(after)) * ((old, new) in seen)
        seen.add((old, new))
        if repeated > _MOST_REPEATED:
            raise Misshapen(f"its folders repeat over {_MOST_REPEATED:,} files")
        if prefix.count("/") > _DEEPEST:
            raise Misshapen(f"its folders nest deeper than {_DEEPEST} levels")
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            old_folder, old_file = _parts(before.get(name))
            new_folder, new_file = _parts(after.get(name))
            if old_folder or new_folder:
                pending.append((f"{prefix}{name}/", old_folder, new_folder))
            if old_file or new_file:
                yield FileChange(prefix + name, old_file, new_file)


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
