"""The queries of the jobs. Each leaves the rest of the store unread."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal

from gitmem.index import database
from gitmem.index.catalog import LAST_DAY, LIVE, Catalog, json_field
from gitmem.index.vectors import digest
from gitmem.records.record import Entry, Record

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
    """Written before that day, and not used on it or after."""
    among = ", ".join("?" * len(tiers))
    condition = f"store = ? AND {LIVE} AND {LAST_DAY} < ? AND {json_field('tier')} IN ({among})"
    return list(catalog.select(f"{condition} ORDER BY created, id", store, day.isoformat(), *tiers))


def used_at_least(catalog: Catalog, hits: int) -> list[Entry]:
    return list(catalog.select(f"{_STANDING} AND {json_field('hits')} >= ?", hits))


def having(catalog: Catalog, field: Literal["cites", "stance", "wrap_up"]) -> list[Entry]:
    return list(
        catalog.select(f"{_STANDING} AND {json_field(field)} IS NOT NULL ORDER BY created, id")
    )


def mentioning(catalog: Catalog, piece: str) -> list[Entry]:
    return list(catalog.select(f"{_STANDING} AND instr({json_field('text')}, ?)", piece))


def lapsed(catalog: Catalog, store: str, today: date, shown: Iterable[str]) -> list[Entry]:
    """Those that a rule retired, and that have not expired or were shown here."""
    retired = f"status = 'retired' AND {json_field('lapsed')} IS NOT NULL"
    dated = catalog.select(
        f"store = ? AND {json_field('expires')} >= ? AND {retired}", store, today.isoformat()
    )
    listed = f"id IN (SELECT value FROM json_each(?)) AND store = ? AND {retired}"
    found = (*dated, *catalog.select(listed, json.dumps(list(shown)), store))
    return list({entry.id: entry for entry in found}.values())


_THROUGH = "compared through"
_BY_WORDS = "compared by words"
_STATEMENTS = (
    "status IN ('open', 'active', 'decided') "
    "AND kind NOT IN ('reference', 'note', 'friction', 'prediction')"
)
# A memory that says something else, or applies elsewhere, has other neighbours.
_SAYS = f"hex(digest) || coalesce({json_field('paths')}, '') || coalesce({json_field('when')}, '')"
_WAITS = (
    f"{_STATEMENTS} AND n > coalesce((SELECT value FROM marks WHERE name = '{_THROUGH}'), 0) + 0 "
    f"AND NOT EXISTS (SELECT 1 FROM compared WHERE compared.id = documents.id AND says = {_SAYS})"
)


def waiting(catalog: Catalog, most: int) -> list[Entry]:
    """In the order in which the index met them."""
    return list(catalog.select(f"{_WAITS} ORDER BY n LIMIT ?", most))


def is_waiting(catalog: Catalog, id: str) -> bool:
    return any(catalog.select(f"id = ? AND {_WAITS}", id))


def note(catalog: Catalog, records: Iterable[Record]) -> None:
    """Each counts only if the index still has it in these words."""
    query = (
        f"INSERT OR REPLACE INTO compared SELECT id, {_SAYS} FROM documents "
        "WHERE id = ? AND digest = ?"
    )
    with database.transaction(catalog.db):
        catalog.db.executemany(query, [(record.id, digest(record.text)) for record in records])


def skip_what_is_done(catalog: Catalog) -> None:
    """So that asking what waits does not read every row again."""
    with database.transaction(catalog.db):
        query = f"SELECT n - 1 FROM documents WHERE {_WAITS} ORDER BY n LIMIT 1"
        done = catalog.db.execute(query).fetchone()
        done = done or catalog.db.execute("SELECT coalesce(max(n), 0) FROM documents").fetchone()
        catalog.set_mark(_THROUGH, str(done[0]))


def note_by_words(catalog: Catalog) -> None:
    if not catalog.marks(_BY_WORDS):
        with database.transaction(catalog.db):
            catalog.set_mark(_BY_WORDS, "")


def forget_if_by_words(catalog: Catalog) -> None:
    if catalog.marks(_BY_WORDS):
        with database.transaction(catalog.db):
            catalog.db.execute("DELETE FROM compared")
            catalog.set_mark(_THROUGH, None)
            catalog.set_mark(_BY_WORDS, None)
