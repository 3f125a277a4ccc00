"""Track which memories have been compared with their neighbours, and which still wait for it."""

from collections.abc import Iterable

from gitmem.index import database
from gitmem.index.catalog import Catalog, json_field
from gitmem.index.vectors import digest
from gitmem.records.record import Entry, Record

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


def mark_compared(catalog: Catalog, records: Iterable[Record]) -> None:
    """Each counts only if the index still has it in these words."""
    query = (
        f"INSERT OR REPLACE INTO compared SELECT id, {_SAYS} FROM documents "
        "WHERE id = ? AND digest = ?"
    )
    with database.transaction(catalog.db):
        catalog.db.executemany(query, [(record.id, digest(record.text)) for record in records])


def advance_cursor(catalog: Catalog) -> None:
    """So that asking what waits does not read every row again."""
    with database.transaction(catalog.db):
        query = f"SELECT n - 1 FROM documents WHERE {_WAITS} ORDER BY n LIMIT 1"
        done = catalog.db.execute(query).fetchone()
        done = done or catalog.db.execute("SELECT coalesce(max(n), 0) FROM documents").fetchone()
        catalog.set_mark(_THROUGH, str(done[0]))


def mark_words_only(catalog: Catalog) -> None:
    if not catalog.marks(_BY_WORDS):
        with database.transaction(catalog.db):
            catalog.set_mark(_BY_WORDS, "")


def reset_if_words_only(catalog: Catalog) -> None:
    if catalog.marks(_BY_WORDS):
        with database.transaction(catalog.db):
            catalog.db.execute("DELETE FROM compared")
            catalog.set_mark(_THROUGH, None)
            catalog.set_mark(_BY_WORDS, None)
