"""Take one commit back, by a new commit. History is never rewritten and no file is deleted."""

import re
from dataclasses import replace

from gitmem.acts.change import Change
from gitmem.audit.events import Revision, revisions
from gitmem.audit.story import events_of
from gitmem.caller import Caller
from gitmem.errors import NotFound, Refused
from gitmem.learn.frictions import commit_settling
from gitmem.model import lifecycle
from gitmem.model.audit import Act
from gitmem.model.layout import POLICY_PATH
from gitmem.model.record import Record
from gitmem.model.text import one_line
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.store import BRANCH, Store
from gitmem.workspace import Workspace
from gitmem.write.commit import parse_reason


def _find_commit(workspace: Workspace, name: str) -> tuple[Store, Commit]:
    """Only a hash, or the memory branch with `~N`: `HEAD` would name the user's code."""
    if re.fullmatch(rf"[0-9a-fA-F]{{4,64}}|{BRANCH}(~\d*|\^)*", name):
        for store in workspace.stores.values():
            tip = store.tip()
            oid = store.git.maybe("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
            if tip and oid and history.is_ancestor(store.git, oid, tip):
                return store, next(history.commits(store.git, "--no-walk", oid))
    raise NotFound(f"{one_line(name)!r} is not a commit of this memory; `gitmem log` lists them")


def _reverted(workspace: Workspace, store: Store, revision: Revision) -> Record | None:
    """The memory's next state, or None where it has nothing to take back."""
    if revision.broken:
        raise Refused(f"{revision.path} could not be read on one side; mend it with plain git")
    entry = workspace.catalog.in_store(store.name, revision.id)
    if entry is None:
        return revision.before if revision.after is None else None
    if revision.after is None:
        return None
    record = lifecycle.revert(entry.record, revision.before, revision.after)
    return None if record == entry.record else record


def _settled(workspace: Workspace, records: list[Record]) -> list[Record]:
    """A memory that something still supersedes stays superseded."""
    changed = {record.id: record for record in records}
    settled = []
    for record in records:
        newer = workspace.catalog.linking_to(record.id, "supersedes")
        still = any(record.id in changed.get(e.id, e.record).supersedes for e in newer)
        settled.append(replace(record, status="superseded") if still else record)
    return settled


def _is_taken_back(workspace: Workspace, commit: Commit, ids: set[str]) -> bool:
    """Counts cannot show this by themselves, and must not be taken off twice."""
    undone: set[str] = set()
    for event in reversed(events_of(workspace, ids)):
        if event.undoes and event.commit not in undone:
            undone.add(event.undoes)
    return commit.oid in undone


def undo(workspace: Workspace, caller: Caller, name: str, why: str | None) -> Change:
    reason = parse_reason(why)
    store, commit = _find_commit(workspace, name.strip())
    touched = revisions(store, commit)
    if not touched:
        is_policy = commit.parents and any(c.path == POLICY_PATH for c in commit.changes)
        fix = "; set the old value with `gitmem policy`" if is_policy else ""
        raise Refused(f"{commit.oid[:10]} changed no memory, so there is nothing to undo{fix}")
    # The memory that the commit was about leads.
    touched.sort(key=lambda revision: revision.id != commit.message.trailers.get("Id"))

    def plan() -> Act | None:
        if _is_taken_back(workspace, commit, {revision.id for revision in touched[:1]}):
            return None
        records = [r for revision in touched if (r := _reverted(workspace, store, revision))]
        if not records:
            return None
        return Act(
            "undo",
            tuple(_settled(workspace, records)),
            reason or f"Takes back {commit.oid[:10]}.",
            title=commit.message.subject,
            trailers={"Undoes": commit.oid},
        )

    oid = commit_settling(workspace, caller, store.name, plan).commit
    return Change(touched[0].id, "undone" if oid else "unchanged", oid)
