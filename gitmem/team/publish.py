"""Push proposals as pull requests, and move private memories to the project store and back."""

import hashlib
from dataclasses import replace

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.records import lifecycle
from gitmem.records.actor import GITMEM
from gitmem.records.errors import Refused, StoreError
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record
from gitmem.records.text import fenced
from gitmem.remember import neighbours
from gitmem.remember.commit import Written, commit_plan, parse_reason, store_of
from gitmem.remember.proposals import PREFIX, TOGETHER
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.store import BRANCH, Store
from gitmem.team import review
from gitmem.team.check_commits import Checker
from gitmem.team.forge import open_pull_request
from gitmem.team.review import Proposal
from gitmem.team.sync import pull_request, unpushed
from gitmem.team.sync.questions import Answer, Confirm
from gitmem.team.sync.run import Synced, remote_of, sync

_BODY_LENGTH = 20_000


def _description(proposal: Proposal) -> str:
    said = f"{proposal.summary}\n\nProposed by {proposal.actor}.\n{proposal.reason}"
    return f"Merging this approves a change to the memory.\n\n{fenced(said.strip()[:_BODY_LENGTH])}"


def _rebased(workspace: Workspace, proposal: Proposal, theirs: str) -> str:
    """The proposal's tip, rebased onto the team's branch if it follows unpushed commits of ours.

    A pull request must contain the proposal and nothing else.
    """
    store = workspace.stores["project"]
    own = list(
        history.commits(store.git, "--no-merges", proposal.commit, f"^{store.tip()}", f"^{theirs}")
    )
    if len(own) == len(
        store.git.text("rev-list", "--no-merges", f"{theirs}..{proposal.commit}").split()
    ):
        return proposal.commit
    tip = theirs
    for commit in own:
        changed = [change.path for change in commit.changes if change.old]
        tip, merged = pull_request.copy_onto(workspace, store, commit, tip, {})
        if merged.clashes or any(store.read(theirs, path) is None for path in changed):
            raise Refused(
                f"{proposal.name} depends on changes that the team's {BRANCH} lacks",
                "get those merged first",
            )
    store.objects.swap_if_at(
        f"refs/heads/{PREFIX}{proposal.name}", proposal.commit, tip, "gitmem: rebase"
    )
    return tip


def _combined(workspace: Workspace, proposals: list[Proposal], theirs: str) -> Proposal:
    """Combine proposals into one branch. Each keeps its commits, so that a reviewer can drop
    one."""
    store, tip = workspace.stores["project"], theirs
    for proposal in proposals:
        own = _rebased(workspace, proposal, theirs)
        for commit in history.commits(store.git, "--no-merges", own, f"^{theirs}"):
            tip, merged = pull_request.copy_onto(workspace, store, commit, tip, {})
            if merged.clashes:
                raise Refused(
                    f"{proposal.name} clashes with another proposal", "push them one by one"
                )
    names = " ".join(proposal.name for proposal in proposals)
    mark = hashlib.sha256(names.encode()).hexdigest()[:8]
    return replace(
        proposals[0],
        name=TOGETHER + mark,
        commit=tip,
        actor=GITMEM,
        summary=f"{len(proposals)} changes to the memory",
        reason="\n\n".join(f"{proposal.summary}\n{proposal.reason}" for proposal in proposals),
    )


def push_proposals(
    request: Request,
    name: str | None,
    remote_name: str | None,
    confirm: Confirm | None,
    *,
    together: bool = False,
    answer: Answer | None = None,
) -> Synced:
    """Sync, then push the named proposal, or all that wait in the project store."""
    store = request.stores["project"]
    if name and (kept := review.find(request.workspace, name).store) != "project":
        raise Refused(
            f"that proposal is in the {kept} store, and is reviewed there",
            "approve or decline it with `gitmem review`",
        )
    remote = remote_of(request.workspace, store, remote_name)
    if remote and not remote.is_turned_on:
        require_person(request, "push to a remote for the first time")

    def selected() -> list[Proposal]:
        found = (
            [review.find(request.workspace, name)] if name else review.proposals(request.workspace)
        )
        return [proposal for proposal in found if proposal.store == "project"]

    synced = sync(
        request,
        remote_name,
        store="project",
        push=True,
        confirm=confirm,
        answer=answer,
        also_leaving=lambda: [proposal.commit for proposal in selected()],
    )
    if synced.stopped or (remote and not remote.is_turned_on):
        return synced
    assert remote
    theirs = store.objects.tip(remote.tracking(BRANCH)) or ""
    requests = []
    chosen = selected()
    if together and len(chosen) > 1:
        chosen = [_combined(request.workspace, chosen, theirs)]
    for proposal in chosen:
        branch = PREFIX + proposal.name
        commit = _rebased(request.workspace, proposal, theirs)
        if faults := Checker(store, as_proposal=True).check(commit, [theirs]).violations():
            raise Refused(f"{proposal.name} was not pushed: {faults[0]}")
        published = store.objects.tip(remote.tracking(branch))
        # A job in another clone may have made and pushed the same proposal.
        is_there = published and (
            proposal.actor == GITMEM or history.is_ancestor(store.git, commit, published)
        )
        if not is_there and (pushed := remote.push(commit, branch)).result != "accepted":
            raise StoreError(
                f"{remote.label} refused {branch}: {pushed.said or 'it has other commits there'}"
            )
        opened = open_pull_request(remote, branch, proposal.summary, _description(proposal))
        requests.append(replace(opened, pushed=not is_there))
    return replace(synced, pull_requests=(*synced.pull_requests, *requests))


def publish(request: Request, id: str, why: str | None) -> tuple[str, Written]:
    """Copy a memory to the project store under the same id. Its private history is not copied."""
    require_person(request, "publish a private memory")
    reason, entry = parse_reason(why), request.catalog.find(id)
    if (source := store_of(entry)) == "project":
        return entry.id, Written()
    if entry.record.status not in STANDING or entry.record.about:
        raise Refused(f"{entry.id} cannot be published: it is a friction, or is no longer standing")

    def shared(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(other for other in ids if request.catalog.in_store("project", other))

    record = entry.record
    public = replace(
        lifecycle.accepted(record),
        supersedes=(),
        told_to=None,
        suspends=(),
        similar=shared(record.similar),
        distinct=shared(record.distinct),
    )
    teams = [
        one for one in neighbours.find(request.workspace, public) if one.entry.store == "project"
    ]
    records = tuple(neighbours.linked(request, public, teams))
    written = commit_plan(request, "project", Plan("publish", records, reason, is_a_move=True))
    if source == "private":  # the user store's copy still serves other projects
        moved = Plan(
            "publish", (lifecycle.retire(record),), "Moved to the project store.", is_a_move=True
        )
        commit_plan(request, source, moved)
    return entry.id, written


def is_pushed(store: Store, commit: str) -> bool:
    return any(history.is_ancestor(store.git, commit, tip) for tip in unpushed.pushed_tips(store))


def restore_private_copy(request: Request, record: Record) -> Written:
    """Make the private copy of a published memory active again, with the content of `record`."""
    private = request.catalog.in_store("private", record.id)
    if private is None or private.record.status != "retired":
        return Written()
    unshared = ("supersedes", "similar", "distinct", "suspends", "told_to", "quote")
    kept = {name: getattr(private.record, name) for name in unshared}
    restored = replace(record, **kept).with_details(private.record.details | record.details)
    plan = Plan("undo", (restored,), "Moved back from the project store.")
    return commit_plan(request, "private", plan)


def unpublish(request: Request, commit: Commit) -> Written:
    """Undo a `publish` that was never pushed, by removing it from the branch's history."""
    store = request.stores["project"]
    id = commit.message.trailers["Id"]
    entry = request.catalog.in_store("project", id)
    if entry and entry.record.status == "superseded":
        raise Refused(f"{id} has been superseded since", "undo that first")
    since = history.commits(store.git, store.tip() or "", f"^{commit.parents[0]}")
    cleaner = unpushed.WithoutMemories(unpushed.traces_of(store, [id], since))
    unpushed.refuse_if_checked_out(store)
    if request.act and entry:
        request.act.show([("project", Plan("unpublish", (lifecycle.retire(entry.record),)))])
    # Restore the private copy first, so that nothing is lost if the process is killed in between.
    request = replace(request, act=None)
    is_served = entry and not entry.record.undone
    written = restore_private_copy(request, entry.record) if entry and is_served else Written()
    unpushed.rewrite(request.workspace, store, cleaner)
    return replace(written, commit=written.commit or store.tip())
