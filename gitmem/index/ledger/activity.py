"""A log of what hooks and the daemon did. It is a plain file, so it works when SQLite fails."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from gitmem.records.dates import format_time
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line

_FILE_NAME = "activity.jsonl"
_PAUSED = "paused"
_LARGEST = 256 * 1024


@dataclass(frozen=True)
class Activity:
    """`what` is hook, checkpoint, restore or the name of a background job."""

    time: str
    what: str
    ok: bool
    detail: str
    session: str | None = None


def note(
    folder: Path, now: datetime, what: str, detail: str, *, ok: bool, session: str | None = None
) -> None:
    """Never fails: there would be nowhere left to say so."""
    said = one_line(without_secrets(detail), 400)
    line = json.dumps(asdict(Activity(format_time(now), what, ok, said, session))) + "\n"
    path = folder / _FILE_NAME
    with suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "ab") as file:
            file.write(line.encode())
        if path.stat().st_size > _LARGEST:
            path.replace(path.with_suffix(".old"))


def read(folder: Path) -> list[Activity]:
    """Oldest first."""
    found = []
    for path in ((folder / _FILE_NAME).with_suffix(".old"), folder / _FILE_NAME):
        with suppress(OSError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    found.append(Activity(**json.loads(line)))
    return found


def scrub(folder: Path, is_match: Callable[[str], bool]) -> None:
    kept = [seen for seen in read(folder) if not is_match(seen.detail)]
    (folder / _FILE_NAME).with_suffix(".old").unlink(missing_ok=True)
    if (folder / _FILE_NAME).exists():
        (folder / _FILE_NAME).write_bytes(
            "".join(json.dumps(asdict(seen)) + "\n" for seen in kept).encode()
        )


def is_paused(folder: Path) -> bool:
    return (folder / _PAUSED).exists()


def set_paused(folder: Path, *, paused: bool) -> bool:
    """Whether that changed anything."""
    if is_paused(folder) == paused:
        return False
    if paused:
        (folder / _PAUSED).touch()
    else:
        (folder / _PAUSED).unlink()
    return True
