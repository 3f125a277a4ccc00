"""What a store held at an earlier time, in this clone.

A sync brings in commits that were made long before. So each one notes where the branch stood, and
an earlier time is answered from the branch as it was then.
"""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from gitmem.records.errors import StoreError
from gitmem.store import history, merge
from gitmem.store.store import Store

_ARRIVAL = re.compile(r"(?m)^(\d{1,12}) ([0-9a-f]{40}|[0-9a-f]{64})$")


def _file(store: Store) -> Path:
    return store.git_dir / "gitmem" / "arrivals"


def note_arrival(store: Store, tip: str, now: datetime) -> None:
    """Call this before other clones' commits are added to `tip`."""
    with suppress(OSError), _file(store).open("a", encoding="ascii") as file:
        file.write(f"{int(now.timestamp())} {tip}\n")


def _before_next_arrival(store: Store, tip: str, seconds: int) -> str:
    """A tip that a purge or a rewind took off the branch is passed over."""
    with suppress(OSError):
        for time, held in _ARRIVAL.findall(_file(store).read_text("ascii", "replace")):
            if int(time) > seconds and history.is_ancestor(store.git, held, tip):
                return str(held)
    return tip


def _heads(store: Store, tip: str, seconds: int) -> set[str]:
    """The newest commit of each clone's line that was made by then.

    Any other merge is a proposal or a pull request, which counts only from when it landed.
    """
    shape = "--format=%H %P%x09%(trailers:key=Gitmem-Op,valueonly,separator=%x20)"
    later: dict[str, list[str]] = {}
    for line in store.git.text("log", shape, f"--max-age={seconds + 1}", tip).splitlines():
        oids, _, op = line.partition("\t")
        oid, *parents = oids.split()
        later[oid] = parents if op == "sync" else parents[:1]
    reached, pending = set(), [tip]
    while pending:
        if (oid := pending.pop()) not in reached:
            reached.add(oid)
            pending += later.get(oid, ())
    return reached - later.keys()


def commit_at(store: Store, tip: str, moment: datetime) -> str | None:
    """Before the clone existed, several lines may have been under way. They are merged."""
    if (seconds := int(moment.timestamp())) <= 0:
        return None
    held = _before_next_arrival(store, tip, seconds)
    with suppress(StoreError, OSError):  # a read-only repository cannot take the merge
        return merge.merged_base(store, _heads(store, held, seconds))
    return history.tip_at(store.git, held, moment)
