"""Fetch, check, merge and push. No push is forced, and none happens until a person has agreed."""

import functools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.records import violations
from gitmem.records.errors import GitmemError, InvalidInput, Refused, StoreError
from gitmem.records.following import Followed
from gitmem.records.record import StoreName
from gitmem.records.result import JsonResult
from gitmem.remember import compare, frictions
from gitmem.remember.build import PlannedMemories, join
from gitmem.store import carried, history, last_tip, past
from gitmem.store.history import Commit
from gitmem.store.remote import Remote
from gitmem.store.store import BRANCH, Store
from gitmem.team import review
from gitmem.team.check_commits import Checker, HistoryCutOff
from gitmem.team.check_rules import Violation
from gitmem.team.forge import PullRequest
from gitmem.team.sync import dropped, fetched, pull_request
from gitmem.team.sync.fetched import check_tip, note_clean
from gitmem.team.sync.questions import (
    Answer,
    Confirm,
    Question,
    about_lost_commits,
    about_older_commits,
    about_private_memories,
    first_push_summary,
    is_settled,
)

_ATTEMPTS = 8


@dataclass(frozen=True)
class Synced(JsonResult):
    """The result of a sync.

    `received`, `sent` and `unshared` count commits. `refused` lists changes that were fetched and
    then reverted. `unpurged` lists ids that were purged here but are still on the remote. `stopped`
    says why a person must answer before anything is pushed, and `leaving` lists what that question
    is about. `followed` has the followed repositories. `remote` is empty if there are only those.
    """

    remote: str
    received: int = 0
    sent: int = 0
    unshared: int = 0
    frictions: tuple[str, ...] = ()
    refused: tuple[Violation, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
    notices: tuple[str, ...] = ()
    unpurged: tuple[str, ...] = ()
    stopped: str | None = None
    leaving: tuple[str, ...] = ()
    followed: tuple[Followed, ...] = ()


def remote_of(workspace: Workspace, store: Store, name: str | None) -> Remote | None:
    # git resolves a relative remote address from the top of the work tree.
    git = workspace.checkout.git if store.name == "project" else store.git
    git_dir = workspace.checkout.git_dir if store.name == "project" else store.git_dir
    return Remote.choose(git, git_dir, name, workspace.policy.sync_timeout_seconds)


def _fetch(store: Store, remote: Remote) -> str | None:
    remote.fetch()
    tip = store.objects.tip(remote.tracking(BRANCH))
    with suppress(OSError):  # only a shallow clone has this file
        cut = set((store.git_dir / "shallow").read_text(encoding="ascii").split())
        tips = filter(None, (tip, store.tip()))
        if tip and cut & set(store.git.text("rev-list", "--max-parents=0", *tips).split()):
            remote.fetch(deepen=True)
    return tip


def find_teams_memory(workspace: Workspace) -> bool:
    """Start the local branch from a remote's, as a new clone must. Returns whether there was
    one."""
    store = workspace.stores["project"]
    last_tip.follow(store, None)  # a deleted branch may have had commits that no remote has
    fetched = store.refs(f"refs/remotes/*/{BRANCH}")
    tip = fetched.get(f"refs/remotes/origin/{BRANCH}") or next(iter(fetched.values()), None)
    if tip is None or (store.git_dir / "shallow").exists():
        with suppress(GitmemError):
            remote = remote_of(workspace, store, None)
            tip = (remote and _fetch(store, remote)) or tip
    if tip:
        try:
            checked = check_tip(store, tip).commit
        except HistoryCutOff:  # it is served as it is, and the first sync checks all of it
            checked = tip
        store.advance(lambda ours: None if ours else checked, "start from the team's memory")
        for ref, fetched_tip in store.refs(f"refs/remotes/*/{BRANCH}").items():
            dropped.note_tips(store, ref, [fetched_tip])
    return tip is not None


def land_waiting_writes(request: Request) -> None:
    """Merge the writes that had to wait while the memory branch was checked out."""
    store = request.stores["project"]
    title = "Merge the writes that waited for a checkout"
    with suppress(StoreError):  # a read-only repository can still be read
        store.land_waiting(lambda ours, waiting: join(request, store, ours, waiting, title)[0])


def _rotation_advice(leak: Violation) -> str:
    where = f"{leak.path}, commit {(leak.commit or '')[:10]}"
    return f"a secret stays in the team's history ({where}); rotate it"


def _core_notices(workspace: Workspace) -> tuple[str, ...]:
    """Merging two clones can overfill the core. A person must then choose what leaves it."""
    overflow = violations.core_overflow(
        PlannedMemories(workspace, ()).core_memories(), workspace.policy
    )
    notice = (
        f"constitutional and pinned memories take {overflow}; a person must {violations.CORE_FIX}"
    )
    return (notice,) if overflow else ()


def _merge_fetched(request: Request, store: Store, theirs: str, done: Synced) -> Synced:
    checked = check_tip(store, theirs)
    result = done

    def build(ours: str | None) -> str | None:
        nonlocal result
        if ours and history.is_ancestor(store.git, checked.commit, ours):
            return None
        excluded = [f"^{ours}"] if ours else []
        count = int(store.git.text("rev-list", "--count", "--no-merges", theirs, *excluded))
        notices = (*done.notices, *map(_rotation_advice, checked.leaks))
        result = replace(
            done, received=done.received + count, refused=checked.refused, notices=notices
        )
        if ours is None:
            return checked.commit
        past.note_arrival(store, ours, request.now)
        commit, merged = join(request, store, ours, checked.commit, "Merge the team's memory")
        opened = tuple(dict.fromkeys((*done.frictions, *merged.frictions)))
        result = replace(result, frictions=opened, notices=(*notices, *merged.clashes))
        return pull_request.recount(request, store, ours, theirs, commit)

    store.advance(build, "sync")
    return result


def _fix_for(store: Store, request: Request, first: Violation) -> str:
    commit = next(history.commits(store.git, "--no-walk", first.commit or ""))
    if request.is_person or "Actor" in commit.message.trailers:
        return "correct it, or `gitmem undo` that commit"
    return (
        "that commit does not say who made it, so if you did, drop it from the branch with git, "
        "and if a person did, ask them to run `gitmem sync`"
    )


def _refuse_violations(
    store: Store, request: Request, ours: str, theirs: str | None, waiting: str | None
) -> None:
    """Check our commits. Those already sent in a pull request were checked then, and are
    skipped."""
    gone = [oid for tip in (theirs, waiting) if tip for oid in carried.carried(store, tip)]
    checker = Checker(store, by_agent=not request.is_person)
    found = checker.check(ours, [theirs, *gone] if theirs else [])
    if violations := found.leaks or found.violations():
        fix = (
            "take it out of this branch's history"
            if found.leaks
            else _fix_for(store, request, violations[0])
        )
        raise Refused(f"nothing was pushed: {violations[0]}. `gitmem check` lists every fault", fix)


def _where_changes_wait(request: PullRequest | None) -> str:
    if request is None:
        return "counts alone open no pull request, so they go with your next change"
    place = "in a pull request" if request.opened else f"on {request.branch}"
    return f"your changes wait {place}, and are served here meanwhile"


def _send(
    request: Request,
    store: Store,
    remote: Remote,
    theirs: str | None,
    done: Synced,
) -> Synced | None:
    """Push, or open a pull request if the branch is protected. Returns None if the remote moved."""
    ours = store.tip() or ""
    waiting = store.objects.tip(remote.tracking(pull_request.branch_of(request.workspace)))
    _refuse_violations(store, request, ours, theirs, waiting)
    pushed = remote.push(ours, BRANCH)
    if pushed.result == "accepted":
        note_clean(store, ours)
        dropped.note_tips(store, remote.tracking(BRANCH), [ours])
        return replace(done, sent=done.unshared, unshared=0)
    if pushed.result == "behind":
        return None
    if theirs is None or "gitmem:" in pushed.said:
        raise StoreError(
            f"{remote.label} refused the push: {pushed.said}. Your memory is safe here"
        )
    opened = pull_request.carry(request, store, remote, ours, theirs)
    refusal = f"the push of {BRANCH} was refused by {remote.label} ({pushed.said})"
    return replace(
        done,
        pull_requests=(opened,) if opened else (),
        notices=(*done.notices, f"{refusal}; {_where_changes_wait(opened)}"),
    )


def _receive(
    request: Request, store: Store, remote: Remote, done: Synced
) -> tuple[str | None, list[Commit], Synced]:
    """Fetch and merge. Returns the remote's tip, the commits that it dropped, and the result so
    far."""
    known = dropped.known_tips(store, remote.tracking(BRANCH))
    dropped.note_tips(store, remote.tracking(BRANCH), known)  # in case the merge fails
    if theirs := _fetch(store, remote):
        followed = fetched.apply_their_purges(request.workspace, store, theirs)
        theirs, lacking = fetched.with_our_purges(store, theirs)
        told = (f"{id} was purged, so it is gone from this clone's history too" for id in followed)
        done = replace(done, notices=(*done.notices, *told), unpurged=tuple(lacking))
        done = _merge_fetched(request, store, theirs, done)
    request.workspace.catch_up()
    review.move_settled_refs(store)
    if store.name == "project":
        notices = dict.fromkeys((*done.notices, *_core_notices(request.workspace)))
        done = replace(done, notices=tuple(notices))
    return theirs, dropped.find(store, remote, known, theirs), done


def _ask(
    questions: Iterable[Question | None],
    request: Request,
    answer: Answer | None,
    confirm: Confirm | None,
    done: Synced,
) -> Synced:
    for question in filter(None, questions):
        if not is_settled(question, request, answer, confirm):
            return replace(done, stopped=question.stop_message, leaving=question.lines)
        if not (answer or confirm):
            done = replace(done, leaving=question.lines)
    return done


def _questions(
    request: Request,
    store: Store,
    remote: Remote,
    lost: Sequence[Commit],
    theirs: str | None,
    also: Callable[[], Iterable[str]],
) -> Iterator[Question | None]:
    """Build each question only when it is due, since an answer may rewrite the branch."""
    yield about_lost_commits(request, store, remote, lost, theirs)
    if ours := store.tip():
        yield about_older_commits(request, store, remote, [ours, *also()])
        yield about_private_memories(request, store)


def _compare(request: Request, done: Synced) -> Synced:
    """Look for frictions before the push, so that each is pushed with the memory that caused it."""
    opened = compare.compare_a_few(request)
    return replace(
        done,
        frictions=(*done.frictions, *(friction.id for friction in opened)),
        notices=(*done.notices, *map(frictions.notice, opened)),
    )


def _ask_to_push(
    request: Request, remote: Remote, summary: Callable[..., str], confirm: Confirm | None
) -> tuple[str, ...]:
    """Ask a person to allow pushes to this remote. Returns the notices to show."""
    if not request.is_person:
        return ("nothing is pushed until a person has run `gitmem sync`",)
    if confirm is None or confirm(summary()):
        remote.turn_on()
    return () if confirm else (summary(is_sent=True),)


def sync(
    request: Request,
    name: str | None,
    *,
    store: StoreName,
    push: bool,
    confirm: Confirm | None = None,
    answer: Answer | None = None,
    also_leaving: Callable[[], Iterable[str]] = tuple,
) -> Synced:
    """Sync one store. `also_leaving` returns the tips of other branches that will be pushed
    next."""
    if answer:
        require_person(request, "say what is shared")
    if store == "private":
        raise Refused(
            "the private store never leaves this machine", "`gitmem publish` moves a memory"
        )
    shared = request.stores[store]
    shared.create_repository()
    if (remote := remote_of(request.workspace, shared, name)) is None:
        raise InvalidInput("there is no remote to sync with", "name one, or run `git remote add`")
    done = Synced(remote.label)
    for attempt in range(_ATTEMPTS):
        theirs, lost, done = _receive(request, shared, remote, done)
        questions = _questions(request, shared, remote, lost, theirs, also_leaving)
        done = _ask(questions, request, answer, confirm if push else None, done)
        if done.received:
            done = _compare(request, done)
        ours = shared.tip()
        done = replace(
            done, unshared=len(pull_request.unshared(shared, ours, theirs)) if ours else 0
        )
        if ours and not (remote.is_turned_on or attempt or done.stopped):
            summary = functools.partial(first_push_summary, shared, remote, ours, theirs)
            said = _ask_to_push(request, remote, summary, confirm) if push else (summary(),)
            done = replace(done, notices=(*done.notices, *said))
        if push and done.unpurged:
            id = done.unpurged[0]
            raise Refused(
                f"nothing was pushed: {remote.label} still has {id}, which was purged",
                f"a person must run `gitmem purge {id}` again",
            )
        if done.stopped or not (push and done.unshared and remote.is_turned_on):
            return done
        if sent := _send(request, shared, remote, theirs, done):
            return sent
        time.sleep(random.uniform(0.05, 0.5))
    raise StoreError(f"{remote.label} kept moving, so nothing was pushed", "try again")


def unshared_count(workspace: Workspace) -> tuple[str | None, int]:
    """The remote, and how many commits it lacked when it was last seen."""
    store = workspace.stores["project"]
    remote = None
    with suppress(InvalidInput):
        remote = remote_of(workspace, store, None)
    theirs = store.objects.tip(remote.tracking(BRANCH)) if remote else None
    unshared = pull_request.unshared(store, store.tip() or "", theirs)
    return (remote.label if remote else None), len(unshared)
