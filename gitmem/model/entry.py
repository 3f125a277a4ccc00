"""A record together with where it is kept."""

from dataclasses import dataclass
from typing import Any, Literal

from gitmem.model.record import Record, StoreName


@dataclass(frozen=True)
class Entry:
    """`path` is the file on the store's branch, or in the work tree for a reference section."""

    record: Record
    store: StoreName | Literal["reference"]
    path: str

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def text(self) -> str:
        return self.record.text

    def to_json(self) -> dict[str, Any]:
        return {**self.record.to_json(), "store": self.store, "path": self.path}
