"""Notice commits that a remote once had and has dropped, and drop them in this clone too."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.index.request import Request
from gitmem.records.errors import Refused
from gitmem.store import carried, history
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.revisions import revisions
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import BRANCH, Store
from gitmem.team.sync import fetched, unpushed
from gitmem.team.sync.unpushed import WithoutMemories

_FILE_NAME = "remote-tips.json"


def _file(store: Store) -> Path:
    return store.git_dir / "gitmem" / _FILE_NAME


def _saved_tips(store: Store) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_file(store).read_bytes()))
    return {}


def known_tips(store: Store, ref: str) -> list[str]:
    """The tips that a remote-tracking branch is known to have had. Call this before a fetch.

    A plain `git fetch` may have moved or deleted the branch, so this also reads its reflog and a
    file that gitmem keeps.
    """
    logged = store.git.maybe("rev-list", "--walk-reflogs", "-20", ref, "--") or ""
    tips = [*_saved_tips(store).get(ref, ()), *logged.split(), store.objects.tip(ref)]
    return carried.present(store, list(dict.fromkeys(filter(None, tips))))


def note_tips(store: Store, ref: str, tips: Sequence[str]) -> None:
    saved = _saved_tips(store)
    if saved.get(ref) != list(tips):
        with suppress(OSError):
            draft = _file(store).with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(saved | {ref: list(tips)}), encoding="utf-8")
            draft.replace(_file(store))


def find(store: Store, remote: Remote, known: Sequence[str], theirs: str | None) -> list[Commit]:
    """The commits that the remote dropped and this clone still has, and so would push again."""
    ours, kept = store.tip(), [f"^{theirs}"] if theirs else []
    known = carried.present(store, known)  # applying a purge may have deleted some
    gone = set(store.git.text("rev-list", *known, *kept).split()) if ours and known else set()
    unshared = history.commits(store.git, ours or "", *kept) if gone else ()
    commits = [commit for commit in unshared if commit.oid in gone]
    note_tips(store, remote.tracking(BRANCH), [*filter(None, [theirs]), *_newest(commits)])
    return commits


def _newest(commits: Sequence[Commit]) -> list[str]:
    parents = {oid for commit in commits for oid in commit.parents}
    return [commit.oid for commit in commits if commit.oid not in parents]


def drop_here(
    request: Request,
    store: Store,
    commits: Sequence[Commit],
    theirs: str | None,
) -> None:
    """Drop the commits here too, and keep this clone's own. Their memories become private."""
    if theirs is None:
        raise Refused(
            f"the remote has no {BRANCH} left to follow",
            "`gitmem purge ID` takes one memory out "
            "of this clone, and `gitmem sync --share` then sends the rest",
        )
    ids = {revision.id for commit in commits for revision in revisions(store, commit)}
    snapshot = Snapshot(store)
    snapshot.move_to(theirs)
    there = {id: record for id in ids if (record := snapshot.get(id))}
    # If the remote still has a memory with the same text, quotations of it can stay.
    texts = {
        (revision.id, revision.after.text)
        for commit in commits
        for revision in revisions(store, commit)
        if revision.after
    }
    differing = {id for id, text in texts if id not in there or there[id].text != text}
    cleaner = WithoutMemories(unpushed.traces_of(store, differing, commits), only_edited=there)
    if store.name == "project":
        reason = "The remote dropped it, so it is kept on this machine only."
        unpushed.keep_privately(request, ids - there.keys(), reason)
    unpushed.replay(
        request.workspace, store, fetched.check_tip(store, theirs).commit, _newest(commits), cleaner
    )
