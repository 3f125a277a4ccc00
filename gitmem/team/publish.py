"""Show the team something on purpose: a proposal, or a private memory."""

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
from gitmem.remember.commit import Written, commit_plan, parse_reason, store_of
from gitmem.remember.proposals import PREFIX, TOGETHER
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.revisions import revisions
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


def _on_the_teams_branch(workspace: Workspace, proposal: Proposal, theirs: str) -> str:
    """A pull request must hold the proposal alone, even while our own commits have not landed."""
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
                f"{proposal.name} rests on changes that the team's {BRANCH} lacks",
                "land those first",
            )
    store.objects.swap_if_at(
        f"refs/heads/{PREFIX}{proposal.name}", proposal.commit, tip, "gitmem: rebase"
    )
    return tip


def _as_one(workspace: Workspace, proposals: list[Proposal], theirs: str) -> Proposal:
    """Their commits in a row, so that a reviewer can still drop one."""
    store, tip = workspace.stores["project"], theirs
    for proposal in proposals:
        own = _on_the_teams_branch(workspace, proposal, theirs)
        for commit in history.commits(store.git, "--no-merges", own, f"^{theirs}"):
            tip, merged = pull_request.copy_onto(workspace, store, commit, tip, {})
            if merged.clashes:
                raise Refused(
                    f"{proposal.name} clashes with another proposal", "push them one by one"
                )
    mark = hashlib.sha256(" ".join(proposal.name for proposal in proposals).encode()).hexdigest()[
        :8
    ]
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
    """One proposal, or all that wait in the project store. It syncs first."""
    store = request.stores["project"]
    if name and (kept := review.find(request.workspace, name).store) != "project":
        raise Refused(f"that proposal is in the {kept} store, and is reviewed there")
    remote = remote_of(request.workspace, store, remote_name)
    if remote and not remote.is_turned_on:
        require_person(request, "push to a remote for the first time")

    def chosen_ones() -> list[Proposal]:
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
        also_leaving=lambda: [proposal.commit for proposal in chosen_ones()],
    )
    if synced.stopped or (remote and not remote.is_turned_on):
        return synced
    assert remote
    theirs = store.objects.tip(remote.tracking(BRANCH)) or ""
    requests = []
    chosen = chosen_ones()
    for proposal in (
        [_as_one(request.workspace, chosen, theirs)] if together and len(chosen) > 1 else chosen
    ):
        branch, commit = (
            PREFIX + proposal.name,
            _on_the_teams_branch(request.workspace, proposal, theirs),
        )
        if faults := Checker(store, as_proposal=True).check(commit, [theirs]).violations():
            raise Refused(f"{proposal.name} was not pushed: {faults[0]}")
        published = store.objects.tip(remote.tracking(branch))
        # Another clone's job may have made, and pushed, the very same suggestion.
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
    """Copy a memory to the project store under its id. Its private history stays behind."""
    require_person(request, "publish a private memory")
    reason, entry = parse_reason(why), request.catalog.find(id)
    if (source := store_of(entry)) == "project":
        return entry.id, Written()
    if entry.record.status not in STANDING or entry.record.about:
        raise Refused(
            f"{entry.id} cannot be published: only a standing memory can, and no friction"
        )

    def shared(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(other for other in ids if request.catalog.in_store("project", other))

    record = entry.record
    public = replace(
        lifecycle.accepted(record),
        supersedes=(),
        similar=shared(record.similar),
        distinct=shared(record.distinct),
    )
    written = commit_plan(request, "project", Plan("publish", (public,), reason, is_a_move=True))
    if source == "private":  # the user store's copy still serves other projects
        moved = Plan(
            "publish", (lifecycle.retire(record),), "Moved to the project store.", is_a_move=True
        )
        commit_plan(request, source, moved)
    return entry.id, written


def is_pushed(store: Store, commit: str) -> bool:
    return any(history.is_ancestor(store.git, commit, tip) for tip in unpushed.pushed_tips(store))


def serve_privately(request: Request, record: Record) -> Written:
    """Put the private copy of a published memory back in service, as `record` now reads."""
    private = request.catalog.in_store("private", record.id)
    if private is None or private.record.status != "retired":
        return Written()
    kept = {name: getattr(private.record, name) for name in ("supersedes", "similar", "distinct")}
    restored = replace(record, extra={**private.record.extra, **record.extra}, **kept)
    plan = Plan("undo", (restored,), "Moved back from the project store.")
    return commit_plan(request, "private", plan)


def take_back(request: Request, commit: Commit) -> Written:
    """Undo a `publish` that no remote has seen, so that nothing of it is left to push."""
    store = request.stores["project"]
    [id] = [revision.id for revision in revisions(store, commit)]
    entry = request.catalog.in_store("project", id)
    if entry and entry.record.status == "superseded":
        raise Refused(f"{id} has been superseded since", "undo that first")
    since = history.commits(store.git, store.tip() or "", f"^{commit.parents[0]}")
    cleaner = unpushed.WithoutMemories(unpushed.traces_of(store, [id], since))
    # The private copy comes first, so that a kill in between loses nothing.
    unpushed.refuse_if_checked_out(store)
    is_served = entry and not entry.record.extra.get("undone")
    written = serve_privately(request, entry.record) if entry and is_served else Written()
    unpushed.rewrite(request.workspace, store, cleaner)
    return replace(written, commit=written.commit or store.tip())
