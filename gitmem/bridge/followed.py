"""The files and folders that were imported, and are followed. Each is one small file on the branch,
so that every clone follows the same ones and no two writers collide."""

from collections.abc import Iterable

from gitmem.bridge.identity import digest
from gitmem.model.layout import IMPORTS
from gitmem.store.store import Store

# The trailer that says up to which commit of the default branch an import is in step.
TRAILER = "Followed"
BEFORE_ANY_COMMIT = "start"
RULE = "follow-file"


def marks_for(store: Store, paths: Iterable[str]) -> dict[str, bytes | None]:
    """The files for those that are not followed yet."""
    known = paths_in(store)
    return {
        f"{IMPORTS}/{digest(path)}": f"{path}\n".encode() for path in paths if path not in known
    }


def paths_in(store: Store) -> list[str]:
    """From the project's top, which is "."."""
    tip = store.tip() or ""
    files = (store.read(tip, f"{IMPORTS}/{name}") for name in store.names_in(tip, IMPORTS))
    return sorted({data.decode(errors="replace").strip("\r\n") for data in files if data})
