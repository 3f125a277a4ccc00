"""One memory as a person saw it, with a seal that tells whether it has changed since."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from gitmem.errors import Refused
from gitmem.index.catalog import Catalog
from gitmem.model.entry import Entry
from gitmem.model.record import COUNTS, Record
from gitmem.recall.show import listed

# Ordinary use moves these all the time, and no verdict rests on them.
_UNSEALED = frozenset({*COUNTS, "used", "trust", "similar"})


@dataclass(frozen=True)
class Viewed(Entry):
    """`withheld` says why a recall would not serve it. `explain` has the parts of its score,
    where a search ranked it."""

    seal: str
    withheld: str | None
    warnings: tuple[str, ...] = ()
    explain: Mapping[str, float] = field(default_factory=dict)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def content(record: Record) -> dict[str, object]:
    return {name: value for name, value in record.to_json().items() if name not in _UNSEALED}


def seal_of(catalog: Catalog, record: Record) -> str:
    """A friction's seal covers its sides."""
    sides = (side.record for side in map(catalog.get, record.about) if side)
    return digest(*map(content, (record, *sides)))


def viewed(catalog: Catalog, entries: Sequence[Entry], today: date) -> list[Viewed]:
    return [
        Viewed(
            shown.record,
            shown.store,
            shown.path,
            seal_of(catalog, shown.record),
            next((warning.removeprefix("not served: ") for warning in shown.warnings), None),
        )
        for shown in listed(catalog, entries, today)
    ]


def require_seal(name: str, seen: str, current: str) -> None:
    if seen != current:
        raise Refused(f"{name} has changed since you saw it; look at it again")
