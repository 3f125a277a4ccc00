"""The record that a purge happened. It tells other clones how to follow, and holds nothing
purged."""

from collections.abc import Mapping

from gitmem.model.layout import PURGES
from gitmem.purge.rewriting import veiled
from gitmem.store import history
from gitmem.store.store import Store


def path_of(id: str) -> str:
    return f"{PURGES}/{id}"


def render(new_commits: Mapping[str, str], earlier: Mapping[str, str]) -> bytes:
    pairs = {**earlier, **{veiled(old): new for old, new in new_commits.items()}}
    return "".join(f"{old} {new}\n" for old, new in sorted(pairs.items())).encode()


def at(store: Store, tip: str | None) -> dict[str, dict[str, str]]:
    """For each purged id, the new commit of each veiled old one."""
    found = {}
    ids = store.names_in(tip, PURGES)
    # In the order that they were made, since each builds on the history that the last one left.
    made = history.commits(store.git, tip or "", "--", PURGES) if len(ids) > 1 else ()
    order = [change.path.rpartition("/")[2] for commit in made for change in commit.changes]
    for id in dict.fromkeys(id for id in (*order, *sorted(ids)) if id in ids):
        rows = (
            line.split()
            for line in (store.read(tip or "", path_of(id)) or b"")
            .decode(errors="replace")
            .splitlines()
        )
        found[id] = {row[0]: row[1] for row in rows if len(row) == 2 and row[1].isalnum()}
    return found


def holds_old(store: Store, tip: str, beyond: str | None, replaced: Mapping[str, str]) -> bool:
    """Whether a tip has any commit from before the purge that `beyond` lacks."""
    commits = store.git.text("rev-list", tip, *[f"^{beyond}"] * bool(beyond)).split()
    return any(veiled(oid) in replaced for oid in commits)


def usable(store: Store, replaced: Mapping[str, str]) -> dict[str, str]:
    """The purging clone also rewrote commits that it never pushed."""
    return {old: new for old, new in replaced.items() if store.objects.has_commit(new)}
