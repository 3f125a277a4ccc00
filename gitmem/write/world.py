"""The memories as they will be once an act is committed."""

from collections.abc import Sequence

from gitmem.model.record import Record
from gitmem.model.rights import is_guarded
from gitmem.workspace import Workspace


class World:
    def __init__(
        self, workspace: Workspace, records: Sequence[Record], store: str = "project"
    ) -> None:
        self._catalog, self._store = workspace.catalog, store
        self._changed = {record.id: record for record in records}
        self._successors: dict[str, list[Record]] = {}
        for record in records:
            for id in record.supersedes:
                self._successors.setdefault(id, []).append(record)

    def get(self, id: str) -> Record | None:
        stored = None if id in self._changed else self._catalog.get(id)
        return stored.record if stored else self._changed.get(id)

    def successors(self, id: str) -> list[Record]:
        stored = self._catalog.linking_to(id, "supersedes")
        unchanged = [entry.record for entry in stored if entry.id not in self._changed]
        return unchanged + self._successors.get(id, [])

    def guarded(self) -> list[Record]:
        stored = {
            entry.id: entry.record for entry in self._catalog.firm() if entry.store == self._store
        }
        return list(filter(is_guarded, (stored | self._changed).values()))
