"""The memories of one commit, with no index: a server or a hook has none."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from gitmem.records.codec import id_in
from gitmem.records.errors import InvalidInput
from gitmem.records.layout import is_memory_path
from gitmem.records.record import Record
from gitmem.records.rights import is_pinned_or_constitutional
from gitmem.store import history
from gitmem.store.store import Store

# Parsing every file would be slow, so a glance at its bytes comes first. NUL means UTF-16.
_MAY_BE_GUARDED = re.compile(rb"pinned|constitutional|\x00", re.IGNORECASE)


class Snapshot:
    """It moves from commit to commit by tree diff."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._commit: str | None = None
        self._files: dict[str, bytes] = {}
        self._paths: defaultdict[str, set[str]] = defaultdict(set)

    def step_to(self, commit: history.Commit) -> None:
        """A commit that follows this one has its changes with it, which saves comparing trees."""
        if commit.parents == (self._commit,):
            self._apply(commit.oid, commit.changes)
        else:
            self.move_to(commit.oid)

    def move_to(self, commit: str) -> None:
        self._apply(commit, history.changed_files(self._store.objects, self._commit, commit))

    def _apply(self, commit: str, changed: Iterable[history.FileChange]) -> None:
        changes = [change for change in changed if is_memory_path(change.path)]
        new = {path: entry.oid for path, _, entry in changes if entry and entry.is_file}
        for path, _, _ in changes:
            if path in self._files:
                self._paths[id_in(self._files.pop(path), path)].discard(path)
        for path, data in zip(new, self._store.objects.read_blobs(list(new.values())), strict=True):
            self._files[path] = data
            self._paths[id_in(data, path)].add(path)
        self._commit = commit

    def file(self, path: str) -> bytes | None:
        return self._files.get(path)

    def paths_of(self, id: str) -> list[str]:
        return sorted(self._paths.get(id, ()))

    def _parse(self, path: str) -> Record | None:
        with suppress(InvalidInput):
            return self._store.parse(self._files[path], self._commit or "", path)
        return None

    def get(self, id: str) -> Record | None:
        return next(filter(None, map(self._parse, self.paths_of(id))), None)

    def successors(self, id: str) -> list[Record]:
        paths = [path for path, data in self._files.items() if id.encode() in data or b"\0" in data]
        return [
            record for record in filter(None, map(self._parse, paths)) if id in record.supersedes
        ]

    def core_memories(self) -> list[Record]:
        paths = [path for path, data in self._files.items() if _MAY_BE_GUARDED.search(data)]
        return list(filter(is_pinned_or_constitutional, filter(None, map(self._parse, paths))))
