"""Commits that a remote once had, and has lost. Someone may have dropped a secret that way."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.audit.events import revisions
from gitmem.caller import Caller
from gitmem.errors import Refused
from gitmem.store import carrying, history
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.snapshot import Snapshot
from gitmem.store.store import BRANCH, Store
from gitmem.team import unpushed, vetting
from gitmem.team.unpushed import WithoutMemories
from gitmem.workspace import Workspace

_FILE_NAME = "remote-tips.json"


def _file(store: Store) -> Path:
    return store.git_dir / "gitmem" / _FILE_NAME


def _saved(store: Store) -> dict[str, list[str]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_file(store).read_bytes()))
    return {}


def known_tips(store: Store, ref: str) -> list[str]:
    """Of a fetched branch. Ask before a fetch.

    A plain `git fetch` may have moved or deleted the fetched branch, so its
    reflog and a file of gitmem's own count too."""
    logged = store.git.maybe("rev-list", "--walk-reflogs", "-20", ref, "--") or ""
    tips = [*_saved(store).get(ref, ()), *logged.split(), store.objects.tip(ref)]
    return carrying.present(store, list(dict.fromkeys(filter(None, tips))))


def note_tips(store: Store, ref: str, tips: Sequence[str]) -> None:
    saved = _saved(store)
    if saved.get(ref) != list(tips):
        with suppress(OSError):
            draft = _file(store).with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(saved | {ref: list(tips)}), encoding="utf-8")
            draft.replace(_file(store))


def lost(store: Store, remote: Remote, known: Sequence[str], theirs: str | None) -> list[Commit]:
    """Those that this clone still has on its branch, and so would push again."""
    ours, kept = store.tip(), [f"^{theirs}"] if theirs else []
    known = carrying.present(store, known)  # following a purge deletes some
    gone = set(store.git.text("rev-list", *known, *kept).split()) if ours and known else set()
    unshared = history.commits(store.git, ours or "", *kept) if gone else ()
    commits = [commit for commit in unshared if commit.oid in gone]
    note_tips(store, remote.tracking(BRANCH), [*filter(None, [theirs]), *_newest(commits)])
    return commits


def _newest(commits: Sequence[Commit]) -> list[str]:
    parents = {oid for commit in commits for oid in commit.parents}
    return [commit.oid for commit in commits if commit.oid not in parents]


def drop(
    workspace: Workspace,
    caller: Caller,
    store: Store,
    commits: Sequence[Commit],
    theirs: str | None,
) -> None:
    """Follow the remote, and keep this clone's own work. A memory that goes is kept privately."""
    if theirs is None:
        raise Refused(
            f"the remote has no {BRANCH} left to follow; `gitmem purge ID` takes one memory out "
            "of this clone, and `gitmem sync --share` then sends the rest"
        )
    ids = {revision.id for commit in commits for revision in revisions(store, commit)}
    snapshot = Snapshot(store)
    snapshot.move_to(theirs)
    there = {id: record for id in ids if (record := snapshot.get(id))}
    # Where the remote has a memory in the same words, nothing that quotes it needs to go.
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
        unpushed.keep_privately(workspace, caller, ids - there.keys(), reason)
    unpushed.replay(workspace, store, vetting.vet(store, theirs).commit, _newest(commits), cleaner)
