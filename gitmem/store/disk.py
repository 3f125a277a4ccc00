"""Tell a disk that is full or read-only, and name the fix."""

import errno
import shutil
from contextlib import suppress
from pathlib import Path

from gitmem.errors import StoreError

IS_FULL = "the disk is full; free some space, then try again"

_IN_A_SANDBOX = "in an agent's sandbox, use gitmem's MCP tools, which can write"
# With less, a command could fail halfway, or take the room that a commit needs.
_LEAST_FREE_BYTES = 2_000_000
_NO_ROOM = ("No space left", "Out of diskspace", "quota exceeded")


def has_room(folder: Path) -> bool:
    with suppress(OSError):
        total, _, free = shutil.disk_usage(folder)
        return free >= _LEAST_FREE_BYTES or not total  # some mounts report no size at all
    return True


def cannot_write(place: object, error: OSError) -> StoreError:
    is_barred = error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    cause = IS_FULL if error.errno == errno.ENOSPC else error.strerror or error
    return StoreError(f"cannot write to {place}: {cause}" + f"; {_IN_A_SANDBOX}" * is_barred)


def fault_behind(said: str, folder: Path) -> str | None:
    """For a git that failed in `folder`. It words these in many ways, and may omit the cause."""
    if "remote:" in said:
        return None
    if "Read-only file system" in said:
        return f"cannot write to {folder}: Read-only file system; {_IN_A_SANDBOX}"
    if any(sign in said for sign in _NO_ROOM) or ("write" in said and not has_room(folder)):
        return IS_FULL
    return None
