"""The queries that the upkeep jobs need. Each loads only the memories that match."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal, get_args

from gitmem.index.catalog import LAST_DAY, LIVE, Catalog, json_field
from gitmem.records.record import Entry, Kind

_STANDING = "status IN ('open', 'active', 'decided')"


def dated_before(
    catalog: Catalog, store: str, field: Literal["expires", "refresh"], day: date
) -> list[Entry]:
    return list(
        catalog.select(
            f"store = ? AND {LIVE} AND {json_field(field)} < ? ORDER BY created, id",
            store,
            day.isoformat(),
        )
    )


def unused_since(catalog: Catalog, store: str, day: date, tiers: Sequence[str]) -> list[Entry]:
    """Return the memories that were written before that day, and have not been used since."""
    among = ", ".join("?" * len(tiers))
    condition = f"store = ? AND {LIVE} AND {LAST_DAY} < ? AND {json_field('tier')} IN ({among})"
    return list(catalog.select(f"{condition} ORDER BY created, id", store, day.isoformat(), *tiers))


def used_at_least(catalog: Catalog, hits: int) -> list[Entry]:
    return list(catalog.select(f"{_STANDING} AND {json_field('hits')} >= ?", hits))


def having(catalog: Catalog, field: Literal["cites", "stance", "wrap_up"]) -> list[Entry]:
    return list(
        catalog.select(f"{_STANDING} AND {json_field(field)} IS NOT NULL ORDER BY created, id")
    )


def candidates(catalog: Catalog) -> list[Entry]:
    """Naming every kind lets the query use the index of kinds and statuses."""
    kinds = get_args(Kind)
    condition = f"kind IN ({', '.join('?' * len(kinds))}) AND status = 'open' AND store = 'private'"
    return [entry for entry in catalog.select(condition, *kinds) if entry.record.candidate]


def mentioning(catalog: Catalog, piece: str) -> list[Entry]:
    return list(catalog.select(f"{_STANDING} AND instr({json_field('text')}, ?)", piece))


def lapsed(catalog: Catalog, store: str, today: date, shown: Iterable[str]) -> list[Entry]:
    """Return the memories that a rule retired, but that have not expired or were `shown` here."""
    retired = f"status = 'retired' AND {json_field('lapsed')} IS NOT NULL"
    dated = catalog.select(
        f"store = ? AND {json_field('expires')} >= ? AND {retired}", store, today.isoformat()
    )
    listed = f"id IN (SELECT value FROM json_each(?)) AND store = ? AND {retired}"
    found = (*dated, *catalog.select(listed, json.dumps(list(shown)), store))
    return list({entry.id: entry for entry in found}.values())
