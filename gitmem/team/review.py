"""`gitmem review`: list, approve and decline proposals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall import private_words
from gitmem.records import lifecycle, proposal_file
from gitmem.records.errors import NotFound, Refused
from gitmem.records.fields import with_text
from gitmem.records.layout import is_memory_path
from gitmem.records.merge import merge_records
from gitmem.records.plan import Plan
from gitmem.records.proposal_file import ProposalFile
from gitmem.records.record import STANDING, Record, StoreName
from gitmem.records.result import JsonResult
from gitmem.records.sharing import shared_reason
from gitmem.records.text import one_line
from gitmem.remember import change, compare, frictions, neighbours
from gitmem.remember.commit import Written, commit_plan, parse_reason
from gitmem.remember.proposals import PREFIX, is_waiting, proposal_file_at, waiting
from gitmem.store import history, merge
from gitmem.store.revisions import Revision
from gitmem.store.store import Store, work_tree_on
from gitmem.team import pending
from gitmem.team.check_commits import Checker

# A settled proposal's commit is kept under this prefix, so that an undo can reopen it.
_SETTLED_REFS = "refs/gitmem/settled/"
_REWORDED = "\n\nReworded on approval."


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


def _describe(waiting: pending.Pending) -> Proposal:
    store, name, whole, commit = waiting.store, waiting.name, waiting.whole, waiting.whole.oid
    described = proposal_file_at(store, commit, name) or ProposalFile(name)
    ids = sorted(
        (r.id for r in waiting.revisions),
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
    return list(map(_describe, pending.with_a_cause(workspace)))


def find(workspace: Workspace, asked: str) -> Proposal:
    """Find a waiting proposal by its name, its branch, or the start of its name."""
    name = asked.strip().removeprefix(PREFIX)
    matches = [found for found in waiting(workspace) if name and found[1].startswith(name)]
    matches = [found for found in matches if found[1] == name] or matches
    if len(matches) > 1:
        raise NotFound(f"{one_line(name)!r} fits {len(matches)} proposals", "type more of the name")
    if not matches:
        raise NotFound(f"nothing named {one_line(name)!r} is waiting", "see `gitmem review list`")
    return _describe(pending.read(*matches[0]))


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
    asked = pending.read(store, proposal.name, proposal.commit)
    whole, changed = asked.whole, sorted(asked.revisions, key=lambda r: proposal.ids.index(r.id))
    records = tuple(_applied(workspace, proposal, revision) for revision in changed)
    if pending.is_moot(workspace, asked):
        raise Refused(f"what {proposal.name} asks has been settled in another way since")
    with_private = private_words.with_private_reason(
        workspace.stores["private"], whole
    ).message.reason
    full = with_private if with_private != whole.message.reason else ""
    return Plan(
        "approve",
        records,
        f"{reason}\n\n{_proposed(proposal.actor, proposal.reason)}".strip(),
        title=proposal.summary,
        rule=whole.message.trailers.get("Rule"),
        trailers={"Settles": proposal.name},
        private_reason=f"{reason}\n\n{_proposed(proposal.actor, full)}".strip() if full else "",
        files=_other_files(store, proposal, whole) | _verdict(store, proposal, "approved", reason),
    )


def rewordable(workspace: Workspace, store: StoreName, records: Sequence[Record]) -> list[Record]:
    """Those of a proposal's memories whose text a person may change as they approve it."""

    def is_locked(record: Record) -> bool:
        entry = workspace.catalog.in_store(store, record.id)
        must_stay_private = store == "project" and workspace.policy.keeps_private(record)
        return bool(entry and entry.text == record.text and must_stay_private)

    standing = (r for r in records if r.status in STANDING and r.kind != "friction")
    return [record for record in standing if not is_locked(record)]


def _reworded(request: Request, store: StoreName, plan: Plan, texts: Mapping[str, str]) -> Plan:
    """The frictions and links of the proposed words are replaced by those of the person's."""
    editable = {r.id: r for r in rewordable(request.workspace, store, plan.records)}
    for id, text in texts.items():
        if id not in editable:
            raise Refused(f"this proposal has no text of {one_line(id)!r} to reword")
        proposed, stored = editable[id], request.catalog.in_store(store, id)
        if (record := with_text(proposed, text)) == proposed:
            continue
        record = replace(record, similar=stored.record.similar if stored else (), own_from=None)
        kept = [r for r in plan.records if id not in r.about or request.catalog.get(r.id)]
        if stored:
            linked = change.relinked(request, stored.record, record)
        else:
            near = neighbours.find(request.workspace, record)
            others = [one for one in near if one.entry.id not in record.supersedes]
            linked = neighbours.linked(request, record, others)
        plan = replace(plan, records=tuple(kept)).including(*linked)
        plan = replace(plan, title=plan.records[0].text)
        if not plan.reason.endswith(_REWORDED):
            private_reason = plan.private_reason and plan.private_reason + _REWORDED
            plan = replace(plan, reason=plan.reason + _REWORDED, private_reason=private_reason)
    return plan


def approve(
    request: Request, asked: str, why: str | None, texts: Mapping[str, str] | None = None
) -> tuple[Proposal, Written]:
    """Apply the proposal to the current memory as the person's commit. `texts` has their own words
    for its memories, by id."""
    require_person(request, "approve a proposal")
    reason, proposal = parse_reason(why), find(request.workspace, asked)
    store = request.stores[proposal.store]
    checked = Checker(store, as_proposal=True).check(proposal.commit, [store.tip() or ""])
    if faults := checked.violations():
        raise Refused(f"{proposal.name} cannot be approved: {faults[0]}")

    def make_plan() -> Plan:
        plan = approval(request.workspace, proposal, reason)
        return _reworded(request, proposal.store, plan, texts or {})

    written = commit_plan(request, proposal.store, make_plan)
    move_settled_refs(store)
    # Memories that conflict with it may have been added while it waited.
    opened = compare.compare_a_few(replace(request, act=None), among=proposal.ids)
    written = replace(written, warnings=(*written.warnings, *map(frictions.notice, opened)))
    return proposal, written


def decline(
    request: Request, asked: str, why: str | None, *, retires: bool = False
) -> tuple[Proposal, Written]:
    """With `retires`, the memories that it is about are retired in the same commit."""
    require_person(request, "decline a proposal")
    reason, proposal = parse_reason(why, required=True), find(request.workspace, asked)
    store = request.stores[proposal.store]

    def make_plan() -> Plan:
        trailers = {"Settles": proposal.name, "About": " ".join(proposal.ids[:20])}
        files = _verdict(store, proposal, "declined", reason)
        about = filter(None, map(request.catalog.get, proposal.ids if retires else ()))
        ended = tuple(lifecycle.retire(e.record) for e in about if e.record.status in STANDING)
        op, title = ("retire", None) if ended else ("decline", proposal.summary)
        return Plan(op, ended, reason, title, trailers=trailers, files=files)

    written = commit_plan(request, proposal.store, make_plan)
    move_settled_refs(store)
    return proposal, written
