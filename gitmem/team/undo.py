"""`gitmem undo`: reverse one act by new commits. No memory file is deleted.

The exception is a `publish` that was never pushed, which is removed from history instead.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile

from gitmem.index.request import Act, Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.why import events_of
from gitmem.records import lifecycle, proposal_file
from gitmem.records.actor import GITMEM, actor_name, is_person
from gitmem.records.errors import NotFound, Refused
from gitmem.records.layout import IMPORTS, is_memory_path
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record
from gitmem.records.rights import content_changes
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

_LONGEST_ACT_SECONDS = 3600
_LINKS = frozenset({"similar", "distinct"})
# None is a commit that was made by hand.
_EDITS = ("edit", "decide", "pin", "reopen", "resolve", "approve", "revalidate", None)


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


def _whole_act(workspace: Workspace, store: Store, commit: Commit) -> list[tuple[Store, Commit]]:
    """The commits that one act made on this machine, the first one first."""
    if first := commit.message.trailers.get("Follows"):
        with suppress(NotFound):  # it is in somebody else's private store
            store, commit = _find_commit(workspace, first)
    # The first release said it only in the reason.
    follows = ("-E", f"--grep=^(Gitmem-Follows:|Follows from) {commit.oid[:10]}")
    since = f"--max-age={int(commit.time.timestamp()) - _LONGEST_ACT_SECONDS}"
    later = [
        (other, found)
        for other in workspace.stores.values()
        if (tip := other.tip())
        for found in history.commits(other.git, *follows, since, tip)
        if found.actor == commit.actor
    ]
    return [(store, commit), *later]


def _refuse_to_discard(request: Request, commit: Commit, now: Record, then: Record) -> None:
    """Undoing a new memory retires it, which must not take somebody else's work with it."""
    if now.status not in STANDING or not content_changes(then, now) - _LINKS:
        return
    events = events_of(request.workspace, {now.id})
    later = list(dropwhile(lambda event: event.commit != commit.oid, events))[1:]
    undone = {event.undoes for event in later}
    for event in later:
        is_anothers = event.actor not in (request.actor, GITMEM) and not event.undoes
        if is_anothers and event.op in _EDITS and event.commit not in undone:
            raise Refused(
                f"{actor_name(event.actor)} has changed {now.id} since, in {event.commit[:10]}",
                "undo that first, or retire the memory",
            )


def _reverted(request: Request, store: Store, commit: Commit, revision: Revision) -> Record | None:
    """The memory after the undo, or None if the undo does not change it."""
    entry = request.catalog.in_store(store.name, revision.id)
    if entry is None:
        return revision.before if revision.after is None else None
    if revision.after is None:
        return None
    if revision.before is None:
        _refuse_to_discard(request, commit, entry.record, revision.after)
    record = lifecycle.revert(
        entry.record, revision.before, revision.after, may_clear=request.is_person
    )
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


def _subject_of(commit: Commit, touched: Sequence[Revision]) -> str:
    return commit.message.trailers.get("Id") or next(
        (revision.id for revision in touched), "".join(c.path for c in commit.changes[:1])
    )


def _plan(request: Request, store: Store, commit: Commit, reason: str) -> Plan | None:
    touched = revisions(store, commit)
    about = _subject_of(commit, touched)
    if _is_undone(request.workspace, commit, {about}):
        return None
    reverted = (_reverted(request, store, commit, r) for r in touched if not r.broken)
    records = sorted(filter(None, reverted), key=lambda record: record.id != about)
    files = _reverted_files(store, commit, touched)
    if not records and not files:
        return None
    return Plan(
        "undo",
        tuple(records),
        reason or f"Takes back {commit.oid[:10]}.",
        title=commit.message.subject,
        trailers={"Undoes": commit.oid},
        files=files,
    )


def _undo_act(request: Request, commits: list[tuple[Store, Commit]], reason: str) -> Written:
    """Every part is planned before any is written, so that an act is never half undone."""
    plans = [(store.name, _plan(request, store, commit, reason)) for store, commit in commits]
    reverted = [record for _, plan in plans if plan for record in plan.records]
    if request.act:
        request.act.show([(name, plan) for name, plan in plans if plan])
    request, done = replace(request, act=Act()), []
    for store, commit in commits:

        def make_plan(store: Store = store, commit: Commit = commit) -> Plan | None:
            # A reason may be copied into the private store, but never out of it.
            said = reason if store is commits[0][0] or store.name == "private" else ""
            if plan := _plan(request, store, commit, said):
                kept = _keep_superseded(request.workspace, [*reverted, *plan.records])
                return replace(plan, records=tuple(kept[len(reverted) :]))
            return None

        if not (written := _undo_violation(request, store, commit, make_plan)):
            others = (c.path for c in commit.changes if not c.path.startswith(IMPORTS))
            if not all(map(is_memory_path, others)):
                require_person(request, "undo a verdict, or a change of the policy")
            written = commit_plan(request, store.name, make_plan)
        if written.proposal:
            return written
        review.move_settled_refs(store)
        done.append(written)
    return next((written for written in done if written.commit), Written())


def _warning(store: Store, commit: Commit, about: str) -> str | None:
    op = commit.message.trailers.get("Op") if store.name == "project" else None
    if op == "publish":
        return (
            "its text has been pushed, and stays in the team's history; "
            f"`gitmem purge {about}` removes it there, and from this machine too"
        )
    if op == "remember" or (op and "Shares" in commit.message.trailers):
        return f"its text stays in the history of {BRANCH}; `gitmem purge {about}` removes it"
    return None


def undo(request: Request, name: str, why: str | None) -> Change:
    reason = parse_reason(why)
    commits = _whole_act(request.workspace, *_find_commit(request.workspace, name.strip()))
    store, commit = commits[0]
    if not commit.parents or not any(one.changes for _, one in commits):
        raise Refused(f"{commit.oid[:10]} changes no file, so there is nothing to undo")
    touched = revisions(store, commit)
    about = _subject_of(commit, touched)
    is_publication = store.name == "project" and commit.message.trailers.get("Op") == "publish"
    if is_publication:
        require_person(request, "undo a publish")
        if not publish.is_pushed(store, commit.oid):
            return Change.of(about, "undone", publish.unpublish(request, commit))
        commits = commits[:1]
    written = _undo_act(request, commits, reason)
    if is_publication and written.commit:
        for record in filter(None, (revision.after for revision in touched)):
            publish.restore_private_copy(replace(request, act=None), record)
    if written.commit and (warning := _warning(store, commit, about)):
        written = replace(written, warnings=(*written.warnings, warning))
    return Change.of(about, "undone", written)
