"""What commits did to the counts of memories, and the files that make up for it."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from gitmem.errors import InvalidInput
from gitmem.model import codec, tallies
from gitmem.model.layout import is_memory_path
from gitmem.model.record import Record
from gitmem.model.tallies import Growth
from gitmem.store.history import Commit
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import Store


def record_changes(store: Store, commit: Commit) -> Iterator[tuple[Record | None, Record]]:
    """Each readable memory that the commit wrote, before and after."""
    sides: tuple[dict[str, Record], ...] = ({}, {})
    files = [
        (side, path, entry.oid)
        for path, *entries in commit.changes
        for side, entry in zip(sides, entries, strict=True)
        if entry and entry.is_file and is_memory_path(path)
    ]
    blobs = store.objects.read_blobs([oid for _, _, oid in files])
    for (side, path, _), data in zip(files, blobs, strict=True):
        with suppress(InvalidInput):
            record = store.parse(data, commit.oid, path)
            side[record.id] = record
    return ((sides[0].get(id), after) for id, after in sides[1].items())


class GrowthSums:
    """Sums of growth, by the id of the memory."""

    def __init__(self) -> None:
        self.sums: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def add(self, changes: Iterable[tuple[Record | None, Record]], sign: int = 1) -> None:
        for before, after in changes:
            sums = self.sums[after.id]
            for name, step in tallies.growth(before, after).items():
                sums[name] = sums.get(name, 0) + sign * step


def grown_files(store: Store, tip: str, growth: Mapping[str, Growth]) -> dict[str, bytes | None]:
    snapshot = Snapshot(store)
    snapshot.move_to(tip)
    files: dict[str, bytes | None] = {}
    for id, steps in growth.items():
        record = snapshot.get(id)
        if record and (after := tallies.grown(record, steps)) != record:
            path = snapshot.paths_of(id)[0]
            birth = functools.partial(store.birth, tip, path)
            files[path] = codec.rewrite(snapshot.file(path) or b"", path, after, birth)
    return files
