"""Delete the objects that only an abandoned history holds, and nothing else of the user's.

`git gc --prune=now` would also take their dropped stashes, and objects that a commit in progress is
about to use.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gitmem.store.command import GitFailed
from gitmem.store.store import Store

_TIMEOUT_SECONDS = 3600


def _list_file(store: Store) -> Path:
    return store.git_dir / "gitmem" / "to-shred"


def doom(store: Store, old_commits: Collection[str]) -> None:
    """Noted before the refs move, so that a purge that is killed can be finished."""
    with _list_file(store).open("a", encoding="ascii") as file:
        file.writelines(f"{oid}\n" for oid in old_commits)


def _present(store: Store, oids: Collection[str]) -> list[str]:
    # A blobless clone must not fetch again what has just been deleted.
    asked = store.git.text("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    return sorted({line.partition(" ")[0] for line in asked.split("\n")}.intersection(oids))


def _strays(store: Store, doomed: Collection[str], id: str) -> set[str]:
    """Commits that no ref leads to any more, such as a pruned proposal's, and that hold it too."""
    listed = store.git.text("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
    stdin = "".join(
        f"{line.split()[0]}\n" for line in listed.splitlines() if " commit " in line
    ).encode()
    asking = ("rev-list", "--stdin", "--topo-order", "--reverse", "--not", "--all", "--reflog")
    found = set(doomed)
    with suppress(GitFailed):  # a stray whose parents git has pruned
        found.update(store.git.text(*asking, "-F", f"--grep=Gitmem-Id: {id}", stdin=stdin).split())
        for commit, *parents in map(
            str.split, store.git.text(*asking, "--parents", stdin=stdin).splitlines()
        ):
            found.update([commit] * bool(found.intersection(parents)))
    return found


def _unlink(store: Store, oids: Collection[str]) -> None:
    for oid in oids:
        loose = store.git_dir / "objects" / oid[:2] / oid[2:]
        with suppress(OSError):
            loose.chmod(0o600)  # Windows will not delete a read-only file
            loose.unlink()


def shred(store: Store, id: str) -> bool:
    """False if git still holds some of it, as another ref, a reflog or a kept pack can make it."""
    if not _list_file(store).exists():
        return True
    git, doomed = store.git, _present(store, _list_file(store).read_text(encoding="ascii").split())
    own = [ref for ref in store.refs("refs/") if "/gitmem/" in ref]
    # The project's HEAD is the user's. The other stores' is the memory branch.
    for ref in own + ["HEAD"] * (store.name != "project"):
        git.maybe("reflog", "expire", "--expire=now", "--expire-unreachable=now", ref)
    doomed = sorted(_strays(store, doomed, id))
    stdin = "".join(f"{oid}\n" for oid in doomed).encode()
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any")
    theirs = set(git.text(*listing, "--stdin", stdin=stdin).split()) if doomed else set()
    orphans = theirs - set(git.text(*listing, "--all", "--reflog", "--indexed-objects").split())
    _unlink(store, orphans)
    if _present(store, orphans):
        git.raw("repack", "-A", "-d", "--quiet", timeout=_TIMEOUT_SECONDS)
        _unlink(store, orphans)
    if any((store.git_dir / "objects" / "info").glob("commit-graph*")):
        git.maybe("commit-graph", "write", "--reachable")
    _list_file(store).unlink()
    store.reopen()
    return not _present(store, {*orphans, *doomed})
