"""The memories that the jobs look at. Each query leaves the rest of the store unread."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Literal

from gitmem.index.catalog import Catalog
from gitmem.model.entry import Entry

_STANDING = "status IN ('open', 'active', 'decided')"
_LIVE = "status IN ('open', 'active', 'decided', 'quarantined')"


def _field(name: str) -> str:
    return f"json_extract(record, '$.{name}')"


def dated_before(
    catalog: Catalog, store: str, field: Literal["expires", "refresh"], day: date
) -> list[Entry]:
    return list(
        catalog.select(
            f"store = ? AND {_LIVE} AND {_field(field)} < ? ORDER BY created, id",
            store,
            day.isoformat(),
        )
    )


def unused_since(catalog: Catalog, store: str, day: date, tiers: Sequence[str]) -> list[Entry]:
    """Written before that day, and not used on it or after."""
    start = int(datetime.combine(day, time.min, UTC).timestamp())
    among = ", ".join("?" * len(tiers))
    condition = (
        f"store = ? AND {_LIVE} AND created < ? AND coalesce({_field('used')}, '') < ? AND "
        f"{_field('tier')} IN ({among})"
    )
    return list(
        catalog.select(f"{condition} ORDER BY created, id", store, start, day.isoformat(), *tiers)
    )


def used_at_least(catalog: Catalog, hits: int) -> list[Entry]:
    return list(catalog.select(f"{_STANDING} AND {_field('hits')} >= ?", hits))


def having(catalog: Catalog, field: Literal["cites", "stance", "wrap_up"]) -> list[Entry]:
    return list(catalog.select(f"{_STANDING} AND {_field(field)} IS NOT NULL ORDER BY created, id"))
