"""Ask git to pack a store's loose objects, as it does itself after a commit.

git decides whether it is time, honours `gc.auto=0`, and does the work in the background.
"""

from contextlib import suppress

from gitmem.records.errors import StoreError
from gitmem.store import timeouts
from gitmem.store.store import Store

# What to throw away is for the user's own `git gc` to decide.
_KEEP_EVERYTHING = (
    "gc.pruneExpire=never",
    "gc.reflogExpire=never",
    "gc.reflogExpireUnreachable=never",
    "gc.worktreePruneExpire=never",
    "gc.rerereResolved=never",
    "gc.rerereUnresolved=never",
)


def pack_if_due(store: Store) -> None:
    """It never raises, and in a hook it does nothing."""
    if store.git_dir.is_dir() and not timeouts.is_in_hook():
        with suppress(StoreError):
            store.git.raw("gc", "--auto", "--quiet", settings=_KEEP_EVERYTHING)


def after_write(store: Store, commit: str) -> None:
    """Asking git adds a third to the cost of a write, so only one commit in sixteen asks."""
    if commit.endswith("0"):
        pack_if_due(store)
