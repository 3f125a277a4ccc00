"""What the followed files say, at a commit of the code or in the work tree."""

import functools
import os
import posixpath
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gitmem.importing.draft import Draft, own_words, statement_ref
from gitmem.importing.sources import is_read_for, read_sources
from gitmem.records.record import Record
from gitmem.records.text import folded
from gitmem.store import history
from gitmem.store.objects import Objects
from gitmem.store.store import Store

_MOST_LINKS = 5
_LINK_MODE = 0o120000


def _below_the_title(text: str) -> str:
    first_line = text.partition("\n")[0].partition(": ")[0]
    return folded(text.partition(" > ")[2] if " > " in first_line else text)


@dataclass(frozen=True)
class Version:
    """`drafts` are by file. `awaited` are all the paths that were looked for, there or not."""

    drafts: dict[str, list[Draft]]
    unreadable: frozenset[str]
    awaited: frozenset[str]

    @functools.cached_property
    def by_ref(self) -> dict[str, Draft]:
        found = (draft for drafts in reversed(self.drafts.values()) for draft in drafts)
        return {str(draft.fields["ref"]): draft for draft in found if draft.form != "entry"}

    def lacks(self, record: Record) -> bool:
        """Whether the memory's file was read, and has neither its statement nor its own words.
        One that a person has reworded cannot be looked for by its words."""
        if record.thread not in self.drafts or record.ref in self.by_ref:
            return False
        if not (record.own_from or record.ref == statement_ref(record.text, record.paths)):
            return False
        own = own_words(record)
        return not any(own in folded(draft.text) for draft in self.drafts[record.thread])

    def has_under_another_title(self, record: Record) -> bool:
        """Whether only the file's title has changed, where another heading stands below it."""
        if not (record.own_from and record.topic):
            return False
        drafts = (d for d in self.drafts.get(record.thread or "", ()) if d.context)
        return any(
            draft.fields.get("topic") == record.topic
            and tuple(draft.fields.get("paths", ())) == record.paths
            and _below_the_title(draft.text) == _below_the_title(record.text)
            for draft in drafts
        )

    def after(self, earlier: "Version") -> "Version":
        """A file that cannot be read just now, as in a merge, still says what it said."""
        kept = {name: earlier.drafts[name] for name in self.unreadable & earlier.drafts.keys()}
        return replace(self, drafts=self.drafts | kept)


NOTHING = Version({}, frozenset(), frozenset())


def _read(
    root: Path, paths: Sequence[str], names: Iterable[str], fetch: Callable[[str], None]
) -> Version:
    # In the order of a walk, so that a statement which two files share goes to the same one.
    wanted = [name for name in names if any(is_read_for(path, name) for path in paths)]
    wanted.sort(key=lambda name: (name.split("/")[:-1], name))
    awaited = set(wanted)

    def fetch_included(path: Path) -> None:
        if (full := Path(os.path.normpath(path))).is_relative_to(root):
            awaited.add(name := full.relative_to(root).as_posix())
            fetch(name)

    for name in wanted:
        fetch(name)
    present = [root / name for name in wanted if os.path.isfile(root / name)]  # noqa: PTH113
    reading = read_sources(present, root, fetch=fetch_included)
    drafts: dict[str, list[Draft]] = {name: [] for name in reading.files}
    for draft in reading.drafts:
        drafts.setdefault(str(draft.fields.get("thread") or draft.path), []).append(draft)
    return Version(drafts, frozenset(reading.unreadable), frozenset(awaited))


def _blob(objects: Objects, commit: str, name: str) -> bytes | None:
    for _ in range(_MOST_LINKS):
        entry = history.entry_at(objects, commit, name)
        if entry is None or not (entry.is_file or entry.mode == _LINK_MODE):
            return None
        [data] = objects.read_blobs([entry.oid])
        if entry.is_file:
            return data
        name = posixpath.normpath(posixpath.join(posixpath.dirname(name), os.fsdecode(data)))
    return None


def at_commit(store: Store, commit: str, paths: Sequence[str]) -> Version:
    """The reader works on files, so those that it asks for are written to a scratch folder."""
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
