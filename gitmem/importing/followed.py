"""The files and folders that were imported, and are followed. Each is one small file on the branch,
so that every clone follows the same ones and no two writers collide."""

from collections.abc import Iterable
from datetime import datetime

from gitmem.importing.draft import digest
from gitmem.records.layout import IMPORTS
from gitmem.store import history
from gitmem.store.store import Store

# The trailer that says up to which commit of the default branch an import is in step.
TRAILER = "Followed"
BEFORE_ANY_COMMIT = "start"
RULE = "follow-file"
_RECENT_IMPORTS = 20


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


def recent_imports(store: Store) -> list[tuple[datetime, str]]:
    """When each was made, and the commit of the code that it was in step with, oldest first."""
    tip = store.tip()
    selection = (f"-{_RECENT_IMPORTS}", f"--grep=^Gitmem-{TRAILER}: ", tip or "")
    imports = history.commits(store.git, *selection) if tip else ()
    named = ((commit.time, commit.message.trailers.get(TRAILER, "")) for commit in imports)
    return [(time, name) for time, name in named if name.isalnum()]


def is_ahead_of(store: Store, commit: str | None) -> bool:
    """Whether the memory has followed the code further than `commit`. An import from before that
    commit was made cannot have: what it names was rebased."""
    imports = [one for one in recent_imports(store) if one[1] != BEFORE_ANY_COMMIT]
    if not (imports and commit):
        return False
    made = int(store.git.text("log", "-1", "--format=%ct", commit))
    later = {name for time, name in imports if time.timestamp() >= made}
    return not all(history.is_ancestor(store.git, name, commit) for name in later)
