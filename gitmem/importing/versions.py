"""Read the followed files as they are at a code commit, or in the work tree."""

import functools
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gitmem.importing.draft import Draft, own_words, statement_ref
from gitmem.importing.removed_lines import differs_only_in_title
from gitmem.importing.sources import is_read_for, read_sources
from gitmem.records.record import Record
from gitmem.records.text import folded
from gitmem.store import history
from gitmem.store.objects import Objects
from gitmem.store.store import Store

_MAX_LINKS = 5
_LINK_MODE = 0o120000


@dataclass(frozen=True)
class Version:
    """The drafts of each file. `looked_for` has every path that was looked for, found or not."""

    drafts: dict[str, list[Draft]]
    unreadable: frozenset[str]
    looked_for: frozenset[str]

    @functools.cached_property
    def by_ref(self) -> dict[str, Draft]:
        found = (draft for drafts in reversed(self.drafts.values()) for draft in drafts)
        return {str(draft.fields["ref"]): draft for draft in found if draft.form != "entry"}

    def lacks(self, record: Record) -> bool:
        """Whether the memory's file was read and contains neither its ref nor its words.

        This is false for a memory that a person has reworded, since its words cannot be looked for.
        """
        if record.thread not in self.drafts or record.ref in self.by_ref:
            return False
        if not (record.own_from or record.ref == statement_ref(record.text, record.paths)):
            return False
        own = own_words(record)
        return not any(own in folded(draft.text) for draft in self.drafts[record.thread])

    def has_under_another_title(self, record: Record) -> bool:
        """Whether the file still has the memory under the same heading but a new title."""
        drafts = self.drafts.get(record.thread or "", ())
        return any(differs_only_in_title(record, draft) for draft in drafts)

    def after(self, earlier: "Version") -> "Version":
        """Keep the earlier drafts of files that cannot be read now, as during a merge conflict."""
        kept = {name: earlier.drafts[name] for name in self.unreadable & earlier.drafts.keys()}
        return replace(self, drafts=self.drafts | kept)


NOTHING = Version({}, frozenset(), frozenset())


def _read(
    root: Path, paths: Sequence[str], names: Iterable[str], fetch: Callable[[str], None]
) -> Version:
    # Sort as a folder walk does, so that a statement which is in two files always goes to the same
    # one.
    wanted = [name for name in names if any(is_read_for(path, name) for path in paths)]
    wanted.sort(key=lambda name: (name.split("/")[:-1], name))
    looked_for = set(wanted)

    def fetch_included(path: Path) -> None:
        if (full := Path(os.path.normpath(path))).is_relative_to(root):
            looked_for.add(name := full.relative_to(root).as_posix())
            fetch(name)

    for name in wanted:
        fetch(name)
    present = [root / name for name in wanted if os.path.isfile(root / name)]  # noqa: PTH113
    reading = read_sources(present, root, fetch=fetch_included)
    drafts: dict[str, list[Draft]] = {name: [] for name in reading.files}
    for draft in reading.drafts:
        drafts.setdefault(str(draft.fields.get("thread") or draft.path), []).append(draft)
    return Version(drafts, frozenset(reading.unreadable), frozenset(looked_for))


def _blob(objects: Objects, commit: str, name: str) -> bytes | None:
    for _ in range(_MAX_LINKS):
        entry = history.entry_at(objects, commit, name)
        if entry is None or not (entry.is_file or entry.mode == _LINK_MODE):
            return None
        [data] = objects.read_blobs([entry.oid])
        if entry.is_file:
            return data
        name = posixpath.normpath(posixpath.join(posixpath.dirname(name), os.fsdecode(data)))
    return None


def at_commit(store: Store, commit: str, paths: Sequence[str]) -> Version:
    """Read the paths at a commit. The reader needs real files, so they go to a temporary folder."""
    names = store.git.fields("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()

        def fetch(name: str) -> None:
            file = Path(os.path.normpath(root / name))
            is_inside = file.is_relative_to(root) and ".git" not in name.lower().split("/")
            if is_inside and (data := _blob(store.objects, commit, name)) is not None:
                with suppress(OSError):  # this system may not allow the name
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(data)

        return _read(root, paths, names, fetch)


def in_work_tree(root: Path, paths: Sequence[str], names: Iterable[str]) -> Version:
    return _read(root.resolve(), paths, names, lambda _: None)
