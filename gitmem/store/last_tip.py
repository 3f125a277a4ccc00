"""Where gitmem last saw the branch, since git deletes a branch's reflog with the branch.

The record is a plain file. Its commits are also in the reflog of `GITMEM_HEAD`, which keeps
`git gc` from pruning them. That name is outside `refs/`, so no push sends it, not even a mirror's.
"""

import functools
import io
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gitmem.records.errors import StoreError
from gitmem.store import history

if TYPE_CHECKING:
    from gitmem.store.store import Store

_ANCHOR = "GITMEM_HEAD"
_OID = re.compile(r"(?m)^(?:[0-9a-f]{40}|[0-9a-f]{64})$")
# git expires a reflog's entries after 30 days at the soonest.
_RENEW_SECONDS = 7 * 24 * 3600


@functools.lru_cache(maxsize=64)
def _file_in(git_dir: Path) -> Path:
    return git_dir / "gitmem" / "last-tip"


def _file(store: "Store") -> Path:
    return _file_in(store.git_dir)


def _read(store: "Store") -> list[str]:
    """The last tip, then those that the branch was moved away from."""
    with suppress(OSError), io.FileIO(_file(store)) as file:  # every call reads it, so unbuffered
        return _OID.findall(file.readall().decode("ascii", "replace").replace("\r", "\n"))
    return []


def _overwrite(file: Path, lines: Sequence[str]) -> None:
    """In place, so that neither a kill nor a full disk leaves it empty."""
    with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as opened:
        opened.write("".join(f"{line}\n" for line in lines).encode())
        opened.truncate()


def _write(store: "Store", tips: Sequence[str]) -> None:
    with suppress(OSError, StoreError):  # the branch is safe without it
        _overwrite(_file(store), tips)
        for tip in reversed(tips):
            store.objects.set_with_reflog(_ANCHOR, tip)


def note(store: "Store", tip: str) -> None:
    """Call it with the store locked."""
    _write(store, [tip, *filter(store.objects.has_commit, _read(store)[1:])])


def of_deleted_branch(store: "Store") -> str | None:
    """The commit to restore the branch at, if it is gone and that commit is not."""
    last = _read(store)[:1]  # before the branch, which another process may be just creating
    is_lost = last and store.tip() is None and store.objects.has_commit(last[0])
    return last[0] if is_lost else None


def _missing_commits(store: "Store", old: str, tip: str) -> int:
    """A commit that was only rebased is not missing, and one made by hand is its author's care."""
    if not store.objects.has_commit(old) or history.is_ancestor(store.git, old, tip):
        return 0
    only_there = ("--cherry-pick", "--left-only", "--no-merges", f"{old}...{tip}")
    return len(store.git.text("rev-list", "--grep=^Gitmem-Op: ", *only_there).split())


def _is_recent(store: "Store") -> bool:
    with suppress(OSError):
        return abs(time.time() - _file(store).stat().st_mtime) < _RENEW_SECONDS
    return False


def follow(store: "Store", tip: str | None) -> None:
    """Take note of what plain git did to the branch. Raises if it deleted it."""
    if tip is None:
        if of_deleted_branch(store):
            raise StoreError(
                f"the branch gitmem/main of the {store.name} store was deleted",
                "`gitmem doctor` restores it, and `gitmem doctor --let-go` gives it up",
            )
        return
    if _read(store)[:1] != [tip] or not _is_recent(store):
        with suppress(StoreError), store.writing(wait=False):  # else read-only, or being written
            if tip := store.tip():
                known = _read(store)
                left = [old for old in known if _missing_commits(store, old, tip)]
                if known[:1] == [tip]:
                    # git logs nothing for a ref that does not move, so a renewal starts afresh.
                    store.git.raw("update-ref", "-d", _ANCHOR)
                _write(store, [tip, *left])


def dropped(store: "Store") -> dict[str, int]:
    """The tips that the branch was rewound from, each with how many commits it now lacks."""
    earlier = _read(store)[1:]
    tip = store.tip() if earlier else None
    counts = {old: _missing_commits(store, old, tip) for old in earlier} if tip else {}
    return {old: count for old, count in counts.items() if count}


def forget(store: "Store") -> None:
    """Accept the branch as it is now, and let git prune whatever it contained before."""
    with store.writing():
        _file(store).unlink(missing_ok=True)
        store.git.raw("update-ref", "-d", _ANCHOR)
        if tip := store.tip():
            _write(store, [tip])
