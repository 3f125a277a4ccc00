"""Merge two histories. The result depends on the commits alone, so it can be checked."""

import functools
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from gitmem.errors import InvalidInput
from gitmem.model import codec, layout
from gitmem.model.actor import GITMEM
from gitmem.model.audit import Act
from gitmem.model.fields import with_fields
from gitmem.model.friction import CHOOSE, friction
from gitmem.model.merge import merge_records
from gitmem.model.policy import merge_policies
from gitmem.model.record import COUNTS, STANDING, Record
from gitmem.model.text import one_line
from gitmem.store import trees
from gitmem.store.objects import Signature

if TYPE_CHECKING:
    from gitmem.store.store import Store

# One file for each clone, naming the last of its commits that a pull request carried here.
CARRIED = ".gitmem/carried"

_NOBODY = ("gitmem", "gitmem@gitmem.invalid")


@dataclass(frozen=True)
class _Version:
    path: str
    data: bytes
    record: Record


@dataclass
class _Side:
    """What one side did since the base: to memories by id, and to every file by path."""

    files: dict[str, bytes | None] = field(default_factory=dict)
    before: dict[str, _Version] = field(default_factory=dict)
    after: dict[str, _Version] = field(default_factory=dict)

    def new_links(self) -> Iterator[tuple[str, Record]]:
        for id, version in self.after.items():
            old = self.before[id].record.supersedes if id in self.before else ()
            if version.record.status in STANDING:
                yield from (
                    (to, version.record) for to in version.record.supersedes if to not in old
                )


@dataclass
class Merge:
    """`files` turn our tree into the merged one. `clashes` say what could not be combined."""

    files: dict[str, bytes | None] = field(default_factory=dict)
    clashes: list[str] = field(default_factory=list)
    frictions: list[str] = field(default_factory=list)


def _side(store: "Store", base: str | None, tip: str) -> _Side:
    changes = list(trees.changed_files(store.objects, base, tip))
    oids = [e.oid for change in changes for e in (change.old, change.new) if e and e.is_file]
    blobs = dict(zip(oids, store.objects.read_blobs(oids), strict=True))
    side = _Side()
    for path, old, new in changes:
        side.files[path] = blobs.get(new.oid) if new else None
        for entry, commit, versions in ((old, base, side.before), (new, tip, side.after)):
            if entry and commit and entry.is_file and layout.is_memory_path(path):
                with suppress(InvalidInput):
                    record = store.parse(blobs[entry.oid], commit, path)
                    versions[record.id] = _Version(path, blobs[entry.oid], record)
    return side


def _derived_id(*parts: str) -> str:
    """Every clone that meets the same clash writes the same file."""
    return "c" + hashlib.sha256("\0".join(parts).encode()).hexdigest()[:9]


class _Merging:
    def __init__(self, store: "Store", base: str | None, ours: str, theirs: str) -> None:
        self._store, self._base, self._theirs = store, base, theirs
        self._mine, self._other = _side(store, base, ours), _side(store, base, theirs)
        self.result = Merge()

    def _add(self, record: Record) -> None:
        self.result.files[layout.place(record, lambda folder: set())] = codec.render(record)

    def _open_friction(self, summary: str, earlier: Record, later: Record) -> None:
        id = _derived_id("friction", *sorted((earlier.id, later.id)))
        created = max(earlier.created, later.created)
        self._add(
            friction(summary, (earlier, later), CHOOSE, id=id, author=GITMEM, created=created)
        )
        self.result.clashes.append(f"{summary} Both are kept; see the friction {id}.")
        self.result.frictions.append(id)

    def _keep_our_text(self, merged: Record, text: str) -> None:
        unshared = dict.fromkeys((*COUNTS, "ref", "similar", "supersedes"))
        copy = with_fields(
            replace(merged, text=text), {**unshared, "id": _derived_id(merged.id, text)}
        )
        status = "retired" if copy.status == "superseded" else copy.status
        self._add(replace(copy, status=status, trust=min(copy.trust, copy.trust_ceiling)))
        if merged.status in (*STANDING, "quarantined"):
            self._open_friction(f"Two clones edited the text of {merged.id}.", merged, copy)

    def _memory(self, mine: _Version, other: _Version) -> None:
        id = mine.record.id
        old = self._mine.before.get(id)
        merged = merge_records(old.record if old else None, mine.record, other.record)
        birth = functools.partial(self._store.birth, self._theirs, other.path)
        self.result.files[mine.path] = None
        self.result.files[other.path] = codec.rewrite(other.data, other.path, merged.record, birth)
        for name, value in merged.overruled.items():
            if name == "text":
                self._keep_our_text(merged.record, value)
            else:
                self.result.clashes.append(
                    f"Both set {name} of {id}; {one_line(str(value))} gave way."
                )

    def _file(self, path: str, mine: bytes | None, other: bytes | None) -> None:
        """Both sides changed it. A change outlasts a deletion, and a memory a broken file."""
        if path == layout.POLICY_PATH and mine and other:
            old = self._store.read(self._base, path) if self._base else None
            self.result.files[path], lost = merge_policies(old or b"", mine, other)
            self.result.clashes += [f"Both set {key} in the policy; ours gave way." for key in lost]
        elif other is not None and not any(v.path == path for v in self._mine.after.values()):
            self.result.files[path] = other
        elif other is not None and any(v.path == path for v in self._other.after.values()):
            # Two memories by one name. Ours moves aside, and keeps its id.
            self.result.files[path] = other
            self._add(next(v.record for v in self._mine.after.values() if v.path == path))

    def run(self) -> Merge:
        mine, other = self._mine, self._other
        both = sorted(mine.after.keys() & other.after.keys())
        handled = {side.after[id].path for id in both for side in (mine, other)}
        for path, data in other.files.items():
            if path not in handled and path not in mine.files:
                self.result.files[path] = data
            elif path not in handled and mine.files[path] != data:
                self._file(path, mine.files[path], data)
        for id in both:
            self._memory(mine.after[id], other.after[id])
        theirs = dict(other.new_links())
        for target, successor in mine.new_links():
            rival = theirs.get(target)
            if rival and rival.id != successor.id and rival.text != successor.text:
                self._open_friction(f"Two clones each superseded {target}.", rival, successor)
        self.result.clashes = list(dict.fromkeys(self.result.clashes))
        return self.result


def three_way(store: "Store", base: str | None, ours: str, theirs: str) -> Merge:
    return _Merging(store, base, ours, theirs).run()


def carried(store: "Store", tip: str) -> list[str]:
    """Our commits whose changes a tip holds, though a squash or a rebase may have dropped them."""
    named = (
        store.read(tip, f"{CARRIED}/{name}") or b"" for name in sorted(store.names_in(tip, CARRIED))
    )
    oids = (data.decode(errors="replace").strip() for data in named)
    return [oid for oid in oids if oid.isalnum() and store.objects.has_commit(oid)]


def merge_base(store: "Store", ours: str, theirs: str) -> str | None:
    """Counts are merged by their growth since the base, so the base must be exact."""
    bases = (
        store.git.maybe("merge-base", "--all", ours, theirs, *carried(store, theirs)) or ""
    ).split()

    def combined(one: str, other: str) -> str:
        nobody = Signature(_NOBODY, _NOBODY, datetime(2000, 1, 1, tzinfo=UTC))
        files = three_way(store, merge_base(store, one, other), one, other).files
        return store.write_commit([one, other], files, nobody, "A common base\n")

    return functools.reduce(combined, sorted(bases)) if bases else None


def merge(store: "Store", ours: str, theirs: str) -> Merge:
    return three_way(store, merge_base(store, ours, theirs), ours, theirs)


def as_act(merged: Merge, title: str) -> Act:
    return Act("sync", reason="\n".join(merged.clashes), title=title, files=merged.files)
