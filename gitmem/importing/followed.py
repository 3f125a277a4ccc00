"""The list of imported files and folders whose changes gitmem follows.

Each path has one small marker file on the memory branch, so that every clone follows the same paths
and two writers never collide.
"""

from collections.abc import Iterable
from datetime import datetime

from gitmem.importing.draft import digest
from gitmem.records.layout import IMPORTS
from gitmem.store import history
from gitmem.store.store import Store

# This trailer names the commit of the default branch that an import is up to date with.
TRAILER = "Followed"
BEFORE_ANY_COMMIT = "start"
RULE = "follow-file"
_RECENT_IMPORTS = 20


def marker_files(store: Store, paths: Iterable[str]) -> dict[str, bytes | None]:
    """The marker files to commit for the paths that are not followed yet."""
    known = paths_in(store)
    return {
        f"{IMPORTS}/{digest(path)}": f"{path}\n".encode() for path in paths if path not in known
    }


def paths_in(store: Store) -> list[str]:
    """The followed paths, relative to the project's top folder, which is itself "."."""
    tip = store.tip() or ""
    files = (store.read(tip, f"{IMPORTS}/{name}") for name in store.names_in(tip, IMPORTS))
    return sorted({data.decode(errors="replace").strip("\r\n") for data in files if data})


def recent_imports(store: Store) -> list[tuple[datetime, str]]:
    """The time of each recent import and the code commit that it followed, oldest first."""
    tip = store.tip()
    selection = (f"-{_RECENT_IMPORTS}", f"--grep=^Gitmem-{TRAILER}: ", tip or "")
    imports = history.commits(store.git, *selection) if tip else ()
    named = ((commit.time, commit.message.trailers.get(TRAILER, "")) for commit in imports)
    return [(time, name) for time, name in named if name.isalnum()]


def is_ahead_of(store: Store, commit: str | None) -> bool:
    """Whether the store has followed the code beyond `commit`.

    Imports that are older than `commit` are ignored, because the commits that they name may have
    been rebased since.
    """
    imports = [one for one in recent_imports(store) if one[1] != BEFORE_ANY_COMMIT]
    if not (imports and commit):
        return False
    made = int(store.git.text("log", "-1", "--format=%ct", commit))
    later = {name for time, name in imports if time.timestamp() >= made}
    return not all(history.is_ancestor(store.git, name, commit) for name in later)
