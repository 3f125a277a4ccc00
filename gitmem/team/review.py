"""`gitmem review`: list, approve and decline proposals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall import private_words
from gitmem.records import proposal_file
from gitmem.records.errors import NotFound, Refused
from gitmem.records.layout import is_memory_path
from gitmem.records.merge import merge_records
from gitmem.records.plan import Plan
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.record import Record, StoreName
from gitmem.records.result import JsonResult
from gitmem.records.sharing import shared_reason
from gitmem.records.text import one_line
from gitmem.remember import compare, frictions
from gitmem.remember.commit import Written, commit_plan, parse_reason
from gitmem.remember.proposals import PREFIX, is_waiting, proposal_file_at, waiting
from gitmem.store import history, merge
from gitmem.store.revisions import Revision, revisions
from gitmem.store.store import Store, work_tree_on
from gitmem.team.check_commits import Checker

# A settled proposal's commit is kept under this prefix, so that an undo can reopen it.
_SETTLED_REFS = "refs/gitmem/settled/"


@dataclass(frozen=True)
class Proposal(JsonResult):
    """A change that waits for a person's approval. `needs` says why it needs that."""

    name: str
    store: StoreName
    commit: str
    ids: tuple[str, ...]
    summary: str
    actor: str
    time: datetime
    reason: str
    needs: str
    diff: str

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"branch": PREFIX + self.name}


def as_one_commit(store: Store, commit: str) -> history.Commit:
    """A proposal's whole branch as one commit with the first message. People may have added
    commits."""
    own = list(history.commits(store.git, "--no-merges", commit, f"^{store.tip()}"))
    first = own[0] if own else next(history.commits(store.git, "--no-walk", commit))
    base = store.git.maybe("merge-base", commit, store.tip() or "") if own else first.parents[0]
    changes = tuple(history.changed_files(store.objects, base, commit))
    return replace(first, oid=commit, parents=(base,) if base else (), changes=changes)


def _describe(store: Store, name: str, commit: str) -> Proposal:
    whole = as_one_commit(store, commit)
    described = proposal_file_at(store, commit, name) or ProposalFile(name)
    ids = sorted(
        (r.id for r in revisions(store, whole)),
        key=lambda id: id != whole.message.trailers.get("Id"),
    )
    compared = [*whole.parents, commit] if whole.parents else ["--root", commit]
    paths = [change.path for change in whole.changes if change.path != proposal_file.path_of(name)]
    shown = ("diff-tree", "-p", "--no-color", "--no-ext-diff", "--no-textconv", "--unified=20")
    diff = "".join(
        store.git.text(*shown, *compared, "--", *paths[at : at + 200]) + "\n"
        for at in range(0, len(paths), 200)
    )
    return Proposal(
        name=name,
        store=store.name,
        commit=commit,
        ids=tuple(ids),
        summary=whole.message.subject,
        actor=whole.actor,
        time=whole.time,
        reason=described.reason or whole.message.reason,
        needs=described.needs,
        diff=diff,
    )


def proposals(workspace: Workspace) -> list[Proposal]:
    return sorted((_describe(*found) for found in waiting(workspace)), key=lambda p: p.time)


def find(workspace: Workspace, asked: str) -> Proposal:
    """Find a waiting proposal by its name, its branch, or the start of its name."""
    name = asked.strip().removeprefix(PREFIX)
    matches = [found for found in waiting(workspace) if name and found[1].startswith(name)]
    matches = [found for found in matches if found[1] == name] or matches
    if len(matches) > 1:
        raise NotFound(f"{one_line(name)!r} fits {len(matches)} proposals", "type more of the name")
    if not matches:
        raise NotFound(
            f"no proposal named {one_line(name)!r} is waiting", "see `gitmem review list`"
        )
    return _describe(*matches[0])


def move_settled_refs(store: Store) -> None:
    """Move settled proposals out of the list of branches, and move back any that an undo
    reopened."""
    tip = store.tip() or ""
    for ref, commit in store.refs(f"refs/heads/{PREFIX}", _SETTLED_REFS).items():
        name = ref.removeprefix(f"refs/heads/{PREFIX}").removeprefix(_SETTLED_REFS)
        settled = proposal_file_at(store, tip, name)
        place = (
            _SETTLED_REFS + name if settled and settled.is_settled else f"refs/heads/{PREFIX}{name}"
        )
        if settled and place != ref and not work_tree_on(store.git_dir, ref):
            store.git.raw(
                "update-ref",
                "--stdin",
                stdin=f"update {place} {commit}\ndelete {ref} {commit}\n".encode(),
            )


def _verdict(store: Store, proposal: Proposal, state: str, reason: str) -> dict[str, bytes]:
    """The proposal file with the verdict in it, by its path."""
    if not is_waiting(store, store.tip() or "", proposal.name, proposal.commit):
        raise Refused(f"{proposal.name} has just been settled by someone else")
    described = proposal_file_at(store, proposal.commit, proposal.name) or ProposalFile(
        proposal.name, by=proposal.actor
    )
    return {
        proposal_file.path_of(proposal.name): proposal_file.render(
            replace(described, state=state, verdict=shared_reason(reason))
        )
    }


def _out_of_date(proposal: Proposal, what: str) -> Refused:
    return Refused(
        f"{proposal.name} is out of date: {what}", "decline it, and have it proposed again"
    )


def _applied(workspace: Workspace, proposal: Proposal, revision: Revision) -> Record:
    """The memory as it is now, with the proposed change merged in."""
    entry = workspace.catalog.in_store(proposal.store, revision.id)
    if revision.after is None:
        raise _out_of_date(proposal, f"it deletes or breaks {revision.id}")
    if entry is None or revision.before is None:
        return revision.after
    if entry.record.status == "superseded" != revision.before.status:
        raise _out_of_date(proposal, f"{revision.id} has been superseded since")
    merged = merge_records(revision.before, entry.record, revision.after)
    if merged.overruled:
        raise _out_of_date(
            proposal, f"the {min(merged.overruled)} of {revision.id} has changed since"
        )
    return merged.record


def _other_files(
    store: Store, proposal: Proposal, whole: history.Commit
) -> dict[str, bytes | None]:
    paths = [
        c.path
        for c in whole.changes
        if not is_memory_path(c.path) and not proposal_file.is_proposal_path(c.path)
    ]
    if not paths:
        return {}
    merged = merge.three_way(
        store, next(iter(whole.parents), None), store.tip() or "", proposal.commit
    )
    if merged.clashes:
        raise _out_of_date(proposal, merged.clashes[0])
    return {path: merged.files[path] for path in paths if path in merged.files}


def _proposed(actor: str, reason: str) -> str:
    return f"Proposed by {actor}" + (f": {reason}" if reason else ".")


def approval(workspace: Workspace, proposal: Proposal, reason: str) -> Plan:
    """The plan that approving the proposal would commit now."""
    store = workspace.stores[proposal.store]
    whole = as_one_commit(store, proposal.commit)
    changed = sorted(revisions(store, whole), key=lambda r: proposal.ids.index(r.id))
    with_private = private_words.with_private_reason(
        workspace.stores["private"], whole
    ).message.reason
    full = with_private if with_private != whole.message.reason else ""
    return Plan(
        "approve",
        tuple(_applied(workspace, proposal, revision) for revision in changed),
        f"{reason}\n\n{_proposed(proposal.actor, proposal.reason)}".strip(),
        title=proposal.summary,
        rule=whole.message.trailers.get("Rule"),
        trailers={"Settles": proposal.name},
        private_reason=f"{reason}\n\n{_proposed(proposal.actor, full)}".strip() if full else "",
        files=_other_files(store, proposal, whole) | _verdict(store, proposal, "approved", reason),
    )


def approve(
    request: Request,
    asked: str,
    why: str | None,
    amend: Callable[[Proposal, Plan], Plan] | None = None,
) -> tuple[Proposal, Written]:
    """Apply the proposal to the current memory as the person's commit. `amend` may alter the
    plan."""
    require_person(request, "approve a proposal")
    reason, proposal = parse_reason(why), find(request.workspace, asked)
    store = request.stores[proposal.store]
    checked = Checker(store, as_proposal=True).check(proposal.commit, [store.tip() or ""])
    if faults := checked.violations():
        raise Refused(f"{proposal.name} cannot be approved: {faults[0]}")

    def make_plan() -> Plan:
        plan = approval(request.workspace, proposal, reason)
        return amend(proposal, plan) if amend else plan

    written = commit_plan(request, proposal.store, make_plan)
    move_settled_refs(store)
    # Memories that conflict with it may have been added while it waited.
    opened = compare.compare_a_few(request, among=proposal.ids)
    written = replace(written, warnings=(*written.warnings, *map(frictions.notice, opened)))
    return proposal, written


def decline(request: Request, asked: str, why: str | None) -> tuple[Proposal, Written]:
    require_person(request, "decline a proposal")
    reason, proposal = parse_reason(why, required=True), find(request.workspace, asked)
    store = request.stores[proposal.store]

    def make_plan() -> Plan:
        trailers = {"Settles": proposal.name, "About": " ".join(proposal.ids[:20])}
        files = _verdict(store, proposal, "declined", reason)
        return Plan(
            "decline", reason=reason, title=proposal.summary, trailers=trailers, files=files
        )

    written = commit_plan(request, proposal.store, make_plan)
    move_settled_refs(store)
    return proposal, written
