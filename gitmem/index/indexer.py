"""Write one file's record into the index tables. `catalog` defines them, and reads them."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence

from gitmem.index import database
from gitmem.index.keywords import language_terms
from gitmem.index.language import is_foreign
from gitmem.index.terms import label_terms, terms
from gitmem.index.vectors import digest
from gitmem.records import measurements
from gitmem.records.fields import record_from_json
from gitmem.records.guard import has_guard
from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.rights import is_pinned_or_constitutional

_LINK_FIELDS = ("supersedes", "similar", "about", "paths", "when")
_SEARCHED_FIELDS = ("trouble", "fix")
_STORE_ORDER = ("project", "private", "user", "reference")
_MENTIONS_TIME = re.compile(
    r"\b(yesterday|today|tonight|tomorrow|ago|recently|since|20\d\d"
    r"|(last|next|this|past) (\w+day|night|week(end)?|month|year|spring|summer|autumn|winter))\b",
    re.IGNORECASE,
)


def entry_from_row(row: Sequence[str]) -> Entry:
    return Entry(record_from_json(database.from_json(row[0])), row[1], row[2])  # type: ignore[arg-type]


def is_authoritative(record: Record) -> bool:
    """A standing decision, or a memory that a person has set above the rest."""
    return record.status == "decided" or is_pinned_or_constitutional(record)


def put_file(db: sqlite3.Connection, store: str, path: str, content: Record | str | None) -> None:
    """`content` is a record, a problem, or None for a file that is gone."""
    key = (store, path)
    old = db.execute("SELECT id FROM files WHERE store = ? AND path = ?", key).fetchone()
    if old:
        db.execute("DELETE FROM files WHERE store = ? AND path = ?", key)
    ids = {old[0]} if old and old[0] else set()
    if isinstance(content, Record):
        saved = json.dumps(content.to_json())
        rival = db.execute("SELECT 1 FROM files WHERE id = ?", (content.id,)).fetchone()
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, NULL)", (*key, content.id, saved))
        if rival or content.id in ids:
            ids.add(content.id)
        else:
            _add_document(db, Entry(content, store, path), saved)  # type: ignore[arg-type]
    elif content:
        db.execute("INSERT INTO files VALUES (?, ?, NULL, NULL, ?)", (*key, content))
    for id in ids:
        _choose_document(db, id)


def _choose_document(db: sqlite3.Connection, id: str) -> None:
    """Where several files have one id, index gitmem's own, whatever order they came in."""
    _drop_document(db, id)
    rows = db.execute("SELECT record, store, path FROM files WHERE id = ?", (id,))
    claims = sorted(
        map(entry_from_row, rows.fetchall()),
        key=lambda e: (
            e.record.status == "retired" and e.record.undone is not None,
            _STORE_ORDER.index(e.store),
            not e.path.endswith(f"{id}.md"),
            e.path,
        ),
    )
    for claim in claims if len(claims) > 1 else ():
        is_copy = claim is not claims[0] and claim.store == claims[0].store
        problem = f"its id is taken by {claims[0].path}; remove its id line" if is_copy else None
        query = "UPDATE files SET problem = ? WHERE store = ? AND path = ?"
        db.execute(query, (problem, claim.store, claim.path))
    if len(claims) == 1:
        db.execute("UPDATE files SET problem = NULL WHERE id = ?", (id,))
    if claims:
        _add_document(db, claims[0], json.dumps(claims[0].record.to_json()))


def _drop_document(db: sqlite3.Connection, id: str) -> None:
    if row := db.execute("SELECT n, terms FROM documents WHERE id = ?", (id,)).fetchone():
        postings = [(term, row[0]) for term in database.from_json(row[1])]
        db.executemany("DELETE FROM postings WHERE term = ? AND n = ?", postings)
        db.execute("DELETE FROM documents WHERE n = ?", row[:1])
        db.execute("DELETE FROM links WHERE origin = ?", (id,))
        db.execute("INSERT INTO removed VALUES (?)", row[:1])


def _add_document(db: sqlite3.Connection, entry: Entry, saved: str) -> None:
    record = entry.record
    details = [str(record.details.get(name, "")) for name in _SEARCHED_FIELDS]
    text = "\n".join([record.text, record.topic or "", *measurements.labels(record), *details])
    words = terms(text)
    counts = Counter(words + (label_terms(record.text) if record.kind == "note" else []))
    counts.update(language_terms(text))
    values = (
        *(record.id, entry.store, entry.path, record.kind, record.status, record.thread),
        *(record.position, int(record.created.timestamp()), is_authoritative(record)),
        *(record.has_failed, len(words)),
        *("?" in record.text, bool(_MENTIONS_TIME.search(record.text)), digest(record.text)),
        *(digest(record.gist), json.dumps(list(counts)), saved, is_foreign(record.text)),
    )
    n = db.execute(f"INSERT INTO documents VALUES (NULL{', ?' * 18})", values).lastrowid
    if record.status not in STANDING:  # if it returns, compare it with what came meanwhile
        db.execute("DELETE FROM compared WHERE id = ?", (record.id,))
    postings = [(term, n, count) for term, count in counts.items()]
    db.executemany("INSERT INTO postings VALUES (?, ?, ?)", postings)
    db.executemany("INSERT INTO links VALUES (?, ?, ?)", _links(record))


def _links(record: Record) -> list[tuple[str, str, str]]:
    """The rows by which a memory is looked up, each as target, relation and its own id."""
    links = [(to, name, record.id) for name in _LINK_FIELDS for to in getattr(record, name)]
    if subject := measurements.subject_of(record):
        links.append((subject, "measures", record.id))
    if has_guard(record):
        links.append(("", "guard", record.id))
    if record.told_to:
        links.append(("", "told", record.id))
    if record.tried and record.status in STANDING:
        links.append(("", "tried", record.id))
    if record.suspends:
        links.append(("", "suspends", record.id))
    if record.thread and record.is_from_a_file:
        relation = "old file" if record.own_from is None and record.status in STANDING else "file"
        links.append((record.thread, relation, record.id))
    if record.mode_name:
        links.append((record.mode_name, "mode", record.id))
    if record.topic:
        links.append((record.topic, "topic", record.id))
    return links
