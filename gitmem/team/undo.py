"""`gitmem undo`: reverse one commit with a new commit. No memory file is deleted.

The exception is a `publish` that was never pushed, which is removed from history instead.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.why import events_of
from gitmem.records import lifecycle, proposal_file
from gitmem.records.actor import is_person
from gitmem.records.errors import NotFound, Refused
from gitmem.records.layout import IMPORTS, is_memory_path
from gitmem.records.plan import Plan
from gitmem.records.record import Record
from gitmem.records.text import one_line
from gitmem.remember.commit import Written, commit_plan, parse_reason
from gitmem.remember.results import Change
from gitmem.store import history
from gitmem.store.carried import CARRIED
from gitmem.store.history import Commit
from gitmem.store.revisions import Revision, revisions
from gitmem.store.store import BRANCH, REF, Store
from gitmem.team import publish, review
from gitmem.team.check_commits import Checker, OpenViolation, Subject


def _undo_violation(
    request: Request,
    store: Store,
    commit: Commit,
    make_plan: Callable[[], Plan | None],
) -> Written | None:
    """Let an agent undo its own hand-made commit that breaks the policy.

    The undo is committed only if it removes a violation and adds none. Otherwise this returns None.
    """
    if request.is_person or is_person(commit.actor) or "Op" in commit.message.trailers:
        return None

    def open_faults(tip: str) -> dict[Subject, OpenViolation]:
        return Checker(store).check(tip, commit.parents).open

    if not any(fault.origin == commit.oid for fault in open_faults(store.tip() or "").values()):
        return None
    written = commit_plan(
        request,
        store.name,
        make_plan,
        is_allowed=lambda tip, undo: open_faults(undo).keys() < open_faults(tip).keys(),
    )
    return written if written.commit else None


def _find_commit(workspace: Workspace, name: str) -> tuple[Store, Commit]:
    """Accept a hash, or the memory branch with `~N`. `HEAD` works only in a checkout of that
    branch."""
    if workspace.checkout.git.maybe("symbolic-ref", "--quiet", "HEAD") == REF:
        name = re.sub(r"^(HEAD|@)", BRANCH, name)
    if re.fullmatch(rf"[0-9a-fA-F]{{4,64}}|{BRANCH}(~\d*|\^)*", name):
        for store in workspace.stores.values():
            tip = store.tip()
            oid = store.git.maybe("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
            if tip and oid and history.is_ancestor(store.git, oid, tip):
                return store, next(history.commits(store.git, "--no-walk", oid))
    raise NotFound(f"{one_line(name)!r} is not a commit of this memory", "`gitmem log` lists them")


def _reverted(
    workspace: Workspace, store: Store, commit: Commit, revision: Revision
) -> Record | None:
    """The memory after the undo, or None if the undo does not change it."""
    entry = workspace.catalog.in_store(store.name, revision.id)
    if entry is None:
        return revision.before if revision.after is None else None
    if revision.after is None:
        return None
    record = lifecycle.revert(entry.record, revision.before, revision.after)
    if revision.before is None and commit.message.trailers.get("Op") in ("import", "publish"):
        record = replace(record, undone=True)
    return None if record == entry.record else record


def _keep_superseded(workspace: Workspace, records: list[Record]) -> list[Record]:
    """A memory that something still supersedes stays superseded."""
    changed = {record.id: record for record in records}
    settled = []
    for record in records:
        newer = workspace.catalog.linking_to(record.id, "supersedes")
        still = any(record.id in changed.get(e.id, e.record).supersedes for e in newer)
        settled.append(replace(record, status="superseded") if still else record)
    return settled


def _is_undone(workspace: Workspace, commit: Commit, ids: set[str]) -> bool:
    """Look this up in history. A count does not show it, and must not be lowered twice."""
    undone: set[str] = set()
    for event in reversed(events_of(workspace, ids)):
        if event.undoes and event.commit not in undone:
            undone.add(event.undoes)
    return commit.oid in undone


def _reverted_files(
    store: Store, commit: Commit, touched: Sequence[Revision]
) -> dict[str, bytes | None]:
    """Restore whole files that are not records: the policy, a verdict, a memory broken by hand."""
    if not commit.parents:
        return {}
    files: dict[str, bytes | None] = {}
    broken = {revision.path for revision in touched if revision.broken}
    for path, _, _ in commit.changes:
        if (is_memory_path(path) and path not in broken) or path.startswith(CARRIED):
            continue
        before, after, now = (
            store.read(oid, path) for oid in (commit.parents[0], commit.oid, store.tip() or "")
        )
        if before is None and after and proposal_file.is_proposal_path(path):
            before = proposal_file.render(
                replace(proposal_file.parse(after, path), state="waiting", verdict="")
            )
        if now not in (before, after):
            raise Refused(f"{path} has changed again since", "undo that first")
        if now != before:
            files[path] = before
    return files


def undo(request: Request, name: str, why: str | None) -> Change:
    reason = parse_reason(why)
    store, commit = _find_commit(request.workspace, name.strip())
    if not commit.parents or not commit.changes:
        raise Refused(f"{commit.oid[:10]} starts or merges a history, so there is nothing to undo")
    touched = revisions(store, commit)
    about = commit.message.trailers.get("Id") or next(
        (r.id for r in touched), commit.changes[0].path
    )

    is_publication = store.name == "project" and commit.message.trailers.get("Op") == "publish"
    if is_publication:
        require_person(request, "undo a publish")
    if is_publication and not publish.is_pushed(store, commit.oid):
        return Change.of(about, "undone", publish.unpublish(request, commit))

    def make_plan() -> Plan | None:
        if _is_undone(request.workspace, commit, {about}):
            return None
        reverted = (_reverted(request.workspace, store, commit, r) for r in touched if not r.broken)
        records = sorted(filter(None, reverted), key=lambda record: record.id != about)
        files = _reverted_files(store, commit, touched)
        if not records and not files:
            return None
        return Plan(
            "undo",
            tuple(_keep_superseded(request.workspace, records)),
            reason or f"Takes back {commit.oid[:10]}.",
            title=commit.message.subject,
            trailers={"Undoes": commit.oid},
            files=files,
        )

    if not (written := _undo_violation(request, store, commit, make_plan)):
        others = (c.path for c in commit.changes if not c.path.startswith(IMPORTS))
        if not all(map(is_memory_path, others)):
            require_person(request, "undo a verdict, or a change of the policy")
        written = commit_plan(request, store.name, make_plan)
    review.move_settled_refs(store)
    if is_publication and written.commit:
        for record in filter(None, (revision.after for revision in touched)):
            publish.restore_private_copy(request, record)
        warning = (
            "its text has been pushed, and stays in the team's history; "
            f"`gitmem purge {about}` removes it there, and from this machine too"
        )
        written = replace(written, warnings=(warning,))
    elif (
        written.commit
        and store.name == "project"
        and commit.message.trailers.get("Op") == "remember"
    ):
        warning = f"its text stays in the history of {BRANCH}; `gitmem purge {about}` removes it"
        written = replace(written, warnings=(*written.warnings, warning))
    return Change.of(about, "undone", written)
