"""Track which memories have been compared with their neighbours, and which still wait for it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gitmem.index import database
from gitmem.index.catalog import Catalog, json_field
from gitmem.index.vectors import digest
from gitmem.records.record import Entry, Record

_CURSOR = "compared through"
_BY_WORDS = "compared by words"
_STATEMENTS = (
    "status IN ('open', 'active', 'decided') "
    "AND kind NOT IN ('reference', 'note', 'friction', 'prediction')"
)
# A memory must be compared again when its text or its scope changes.
_FINGERPRINT = (
    f"hex(digest) || coalesce({json_field('paths')}, '') || coalesce({json_field('when')}, '')"
)
_IS_WAITING = (
    f"{_STATEMENTS} AND n > coalesce((SELECT value FROM marks WHERE name = '{_CURSOR}'), 0) + 0 "
    "AND NOT EXISTS (SELECT 1 FROM compared "
    f"WHERE compared.id = documents.id AND says = {_FINGERPRINT})"
)


def waiting(catalog: Catalog, most: int) -> list[Entry]:
    """Return the memories that have yet to be compared, in the order of their indexing."""
    return list(catalog.select(f"{_IS_WAITING} ORDER BY n LIMIT ?", most))


def is_waiting(catalog: Catalog, id: str) -> bool:
    query = f"SELECT 1 FROM documents WHERE id = ? AND {_IS_WAITING}"
    return bool(catalog.db.execute(query, (id,)).fetchone())


def mark_compared(catalog: Catalog, records: Iterable[Record]) -> None:
    """Mark the records as compared, except any whose text has changed in the meantime."""
    query = (
        f"INSERT OR REPLACE INTO compared SELECT id, {_FINGERPRINT} FROM documents "
        "WHERE id = ? AND digest = ?"
    )
    with database.transaction(catalog.db):
        catalog.db.executemany(query, [(record.id, digest(record.text)) for record in records])


def advance_cursor(catalog: Catalog) -> None:
    """Move the cursor up to the first waiting row, so that later queries skip those before it."""
    with database.transaction(catalog.db):
        query = f"SELECT n - 1 FROM documents WHERE {_IS_WAITING} ORDER BY n LIMIT 1"
        done = catalog.db.execute(query).fetchone()
        done = done or catalog.db.execute("SELECT coalesce(max(n), 0) FROM documents").fetchone()
        catalog.set_mark(_CURSOR, str(done[0]))


def advice_verdicts(catalog: Catalog, store: str) -> dict[bytes, bool]:
    """Whether two pieces of advice were found to be the same, by a digest of the question."""
    query = "SELECT digest, is_same FROM advice_pairs WHERE store = ?"
    return {key: bool(is_same) for key, is_same in catalog.db.execute(query, (store,))}


def keep_advice_verdicts(catalog: Catalog, store: str, verdicts: Mapping[bytes, bool]) -> None:
    """These replace the store's earlier ones, so that no pair outlasts its memories."""
    rows = [(store, *verdict) for verdict in verdicts.items()]
    with database.transaction(catalog.db):
        catalog.db.execute("DELETE FROM advice_pairs WHERE store = ?", (store,))
        catalog.db.executemany("INSERT INTO advice_pairs VALUES (?, ?, ?)", rows)


class Unseen(NamedTuple):
    """The documents of a followed index that no memory here was compared with, by their numbers."""

    mark: str
    state: str
    after: int
    last: int


def unseen_followed(catalog: Catalog) -> list[Unseen]:
    found = []
    for index, base in catalog.numbered()[:-1]:
        last = index.db.execute("SELECT coalesce(max(n), 0) FROM documents").fetchone()[0]
        mark, state = f"compared with {index.folder}", f"{index.commit_of('project')} {last}"
        if (seen := catalog.commit_of(mark) or "0") != state:
            # An index that was built again has numbered its documents anew.
            after = n if (n := int(seen.split()[-1])) < last else 0
            found.append(Unseen(mark, state, base + after, base + last))
    return found


def note_followed(catalog: Catalog, seen: Iterable[Unseen], near: Iterable[str]) -> None:
    """Make the memories that are `near` those documents wait to be compared again."""
    with database.transaction(catalog.db):
        catalog.db.executemany("DELETE FROM compared WHERE id = ?", [(id,) for id in near])
        catalog.set_mark(_CURSOR, None)
        for one in seen:
            catalog.set_mark(one.mark, one.state)


def mark_words_only(catalog: Catalog) -> None:
    """Note that memories were compared by their words alone, because the model was missing."""
    if not catalog.marks(_BY_WORDS):
        with database.transaction(catalog.db):
            catalog.set_mark(_BY_WORDS, "")


def reset_if_words_only(catalog: Catalog) -> None:
    """If memories were compared without the model, make them all wait to be compared again."""
    if catalog.marks(_BY_WORDS):
        with database.transaction(catalog.db):
            catalog.db.execute("DELETE FROM compared")
            catalog.set_mark(_CURSOR, None)
            catalog.set_mark(_BY_WORDS, None)


def reset_foreign(catalog: Catalog) -> None:
    """Make the memories that are not in English wait again, now that a model can read them."""
    with database.transaction(catalog.db):
        catalog.db.execute(
            "DELETE FROM compared WHERE id IN (SELECT id FROM documents WHERE is_foreign)"
        )
        catalog.set_mark(_CURSOR, None)
