"""Open SQLite files that are only caches. A file that cannot be read is created again."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gitmem.records.text import caseless
from gitmem.store import timeouts
from gitmem.store.folders import has_room

# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

# This syncs only at checkpoints. With no syncing, a power cut could silently corrupt the index.
SYNCHRONOUS = "NORMAL"
# Damage inside a row passes SQLite's own checks, and has no error code.
_SIGNS_OF_DAMAGE = ("no such table", "Could not decode to UTF-8", "malformed JSON")


def no_progress(task: str, done: int, total: int) -> None:
    pass


def part_of(progress: Progress, start: int, end: int, whole: int) -> Progress:
    """Report a step's progress as the range from `start` to `end` of a larger task."""
    return lambda task, done, total: progress(task, start + (end - start) * done // total, whole)


def _connect(target: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(
        target,
        timeout=timeouts.lock_seconds(),
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    # SQLite's own `lower` knows only ASCII.
    db.create_function("caseless", 1, caseless, deterministic=True)
    return db


def _is_busy(error: Exception) -> bool:
    return bool(getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY)


def is_damaged(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_garbled = any(sign in str(error) for sign in _SIGNS_OF_DAMAGE)
    return is_garbled or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_full(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0)
    return code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


def from_json(column: str) -> Any:
    try:
        return json.loads(column)
    except (ValueError, TypeError):
        raise sqlite3.DatabaseError("malformed JSON") from None


def is_saved(db: sqlite3.Connection) -> bool:
    """Whether the database is a file, and not a copy in memory."""
    return bool(db.execute("PRAGMA database_list").fetchone()[2])


def discard(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{suffix}").unlink()


def _fingerprint(schema: str) -> int:
    return zlib.crc32(schema.encode()) >> 1


def _open_file(path: Path, schema: str) -> sqlite3.Connection:
    db = _connect(path.as_uri())
    try:
        db.executescript(
            f"PRAGMA synchronous = {SYNCHRONOUS}; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
            f"{schema}; PRAGMA user_version = {_fingerprint(schema)}; COMMIT;"
        )
    except sqlite3.Error:
        db.close()
        raise
    return db


def _open_if_ready(path: Path, schema: str) -> sqlite3.Connection | None:
    """Open a file that already has its tables, which needs neither the lock nor the schema."""
    if not all(os.access(place, os.W_OK) for place in (path, path.parent)):
        return None
    with suppress(sqlite3.Error), ExitStack() as unless_ready:
        db = unless_ready.enter_context(closing(_connect(path.as_uri())))
        if db.execute("PRAGMA user_version").fetchone()[0] == _fingerprint(schema):
            db.execute(f"PRAGMA synchronous = {SYNCHRONOUS}")
            unless_ready.pop_all()
            return db
    return None


def in_memory(schema: str, source: sqlite3.Connection | None = None) -> sqlite3.Connection:
    db = _connect(":memory:")
    if source:
        source.backup(db)
    db.executescript(schema)
    return db


def _copy_in_memory(path: Path, schema: str) -> sqlite3.Connection:
    # If no writer has left its shared-memory file, a WAL database opens only as immutable.
    for how in ("mode=ro", "immutable=1"):
        with suppress(sqlite3.Error), closing(_connect(f"{path.as_uri()}?{how}")) as saved:
            return in_memory(schema, saved)
    return in_memory(schema)


def open_database(path: Path, schema: str) -> sqlite3.Connection:
    """Open a database. If the disk is full or read-only, as in a sandbox, return a copy in memory.

    Give a changed schema a new file name, so that two versions of gitmem can run side by side.
    """
    if not has_room(path.parent):
        return _copy_in_memory(path, schema)
    if ready := _open_if_ready(path, schema):
        return ready
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for its turn to switch a new file to WAL.
        with FileLock(path.parent / "opening", timeout=timeouts.lock_seconds()):
            try:
                return _open_file(path, schema)
            except sqlite3.Error as error:
                if not is_damaged(error):
                    raise
                discard(path)
                return _open_file(path, schema)
    except (OSError, sqlite3.Error) as error:
        if isinstance(error, Timeout) or _is_busy(error):
            raise sqlite3.OperationalError(f"{path.name} is locked by another process") from None
        return _copy_in_memory(path, schema)


@contextmanager
def transaction(db: sqlite3.Connection, *, write: bool = True) -> Iterator[None]:
    """Run a block in a transaction. With `write=False`, its queries all see the same state."""
    if db.in_transaction:
        yield
        return
    db.execute(f"PRAGMA busy_timeout = {int(timeouts.lock_seconds() * 1000)}")
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with db:
        yield


def compact(db: sqlite3.Connection) -> None:
    """Erase deleted rows, which otherwise remain in free pages and in the write-ahead log."""
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
