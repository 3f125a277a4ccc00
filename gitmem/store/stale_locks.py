"""Remove the lock that a killed git left on one of gitmem's refs. Any other is the user's.

A reftable has one lock for all refs, so that one counts as ours.
"""

import re
import time
from contextlib import suppress
from pathlib import Path

from gitmem import channel, patience

# git holds a ref's lock for milliseconds, so one this old was left by a crash.
_STALE_SECONDS = 5
REFTABLE = "reftable/tables.list"
_OURS = re.compile(
    r"(?m)^(?:error|fatal): .*Unable to create "
    r"'(.*/refs/(?:heads/|remotes/.+/)?gitmem/[^']*\.lock)': File exists"
)


def clear(lock: Path) -> None:
    with suppress(OSError):
        if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
            lock.unlink()


def outwait(said: str, folder: Path) -> bool:
    """Whether git, run in `folder`, met locks of ours that have now gone."""
    locks = [folder / name for name in _OURS.findall(said)]
    if "cannot lock references" in said:
        shared = channel.common_dir(str(folder)) if (folder / ".git").exists() else None
        locks.append(Path(shared or folder, f"{REFTABLE}.lock"))
    deadline = time.monotonic() + min(patience.lock_seconds(), _STALE_SECONDS + 1)
    while any(map(Path.exists, locks)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
        for lock in locks:
            clear(lock)
    return bool(locks)
