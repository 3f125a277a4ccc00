"""`gitmem check`: pick the commits to check, from a range, the staged files or a hook's input."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.events import Event, event_of
from gitmem.records.errors import InvalidInput, StoreError
from gitmem.records.eval_case import Case
from gitmem.records.text import one_line
from gitmem.remember import eval_cases
from gitmem.remember.build import signature
from gitmem.remember.proposals import PREFIX, ROLLING
from gitmem.store import history
from gitmem.store.git import Git
from gitmem.store.revisions import revisions
from gitmem.store.store import BRANCH, REF, Store
from gitmem.team import check_rules, pending
from gitmem.team.check_commits import Checker
from gitmem.team.check_rules import Version, Violation, secret_in, violation
from gitmem.team.erase import rewrite
from gitmem.team.git_hooks import install, pre_commit, scripts
from gitmem.team.sync import dropped

_EVENTS_SHOWN = 200
_FETCHED = f"refs/remotes/*/{BRANCH}"


class _StoreAtCommit(Store):
    """A store that stays at one commit. It reads the real objects and writes to a scratch
    folder."""

    def __init__(self, real: Store, commit: str, scratch: Path) -> None:
        super().__init__(real.name, scratch)
        self.git, self.objects, self._commit = real.git, real.objects, commit

    def tip(self) -> str:
        return self._commit


@contextmanager
def workspace_at(workspace: Workspace, commit: str) -> Iterator[Workspace]:
    """A temporary workspace whose project store is at `commit`.

    It creates no branch in the repository, since that would be out of date at the next check.
    """
    with tempfile.TemporaryDirectory(prefix="gitmem-") as scratch:
        checkout = replace(workspace.checkout, common_dir=Path(scratch))
        with closing(Workspace(checkout, None)) as pinned:
            pinned.stores["project"] = _StoreAtCommit(
                workspace.stores["project"], commit, Path(scratch)
            )
            yield pinned


@dataclass(frozen=True)
class Checked:
    """The result of a check. `events` describe the newest of the commits that were checked."""

    violations: tuple[Violation, ...] = ()
    events: tuple[Event, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": not self.violations,
            "problems": [asdict(found) for found in self.violations],
            "events": [event.to_json() for event in self.events],
        }


def _is_proposal_branch(ref: str) -> bool:
    return PREFIX in ref and not ref.partition(PREFIX)[2].startswith(ROLLING)


def _resolve(git: Git, name: str) -> str:
    oid = (
        None
        if name.startswith("-")
        else git.maybe("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
    )
    if oid is None:
        raise InvalidInput(
            f"{one_line(name)!r} is not a commit", f"give a range such as origin/{BRANCH}..{BRANCH}"
        )
    return oid


def _check_range(
    store: Store, request: Request, tip: str, known: Sequence[str], *, as_proposal: bool
) -> tuple[Violation, ...]:
    checker = Checker(store, by_agent=not request.is_person, as_proposal=as_proposal)
    return tuple(checker.check(tip, known).violations())


def _current_ref(workspace: Workspace) -> str:
    return workspace.checkout.git.maybe("symbolic-ref", "--quiet", "HEAD") or ""


def staged(request: Request) -> Checked:
    """Check the commit that the staged files would make, if a memory branch is checked out."""
    ref, store = _current_ref(request.workspace), request.stores["project"]
    if not ref.startswith("refs/heads/gitmem/") or request.checkout.work_tree is None:
        return Checked()
    # During `git commit -a`, git's index is a temporary file that only the environment names.
    git = replace(request.checkout.git, inherit_location=True)
    parents = [
        oid
        for name in ("HEAD", "MERGE_HEAD")
        if (oid := git.maybe("rev-parse", "--quiet", "--verify", name))
    ]
    by = replace(signature(request), sign=False)
    message = f"What is staged\n\nGitmem-Actor: {request.actor}\n"
    commit = store.objects.write_commit(git.text("write-tree"), parents, by, message)
    # The commit is not signed yet, so a person is believed for now. The push checks the signature.
    found = _check_range(
        store,
        request,
        commit,
        parents[:1],
        as_proposal=_is_proposal_branch(ref) or request.is_person,
    )
    return Checked(tuple(replace(v, commit=None) if v.commit == commit else v for v in found))


def _broken_cases(request: Request, tip: str) -> Iterator[Violation]:
    request.workspace.catch_up()
    store = request.stores["project"]
    records = [r.after for r in revisions(store, pending.as_one_commit(store, tip)) if r.after]
    for result in eval_cases.broken_by(
        request.workspace, store, records, request.today, thorough=True
    ):
        problem = f"this breaks an eval case: {result.faults[0]}"
        yield Violation(
            tip, Case(result.name, "").path, 1, problem, "change the proposal, or drop the case"
        )


def _cases_against(request: Request, base: str, tip: str) -> tuple[Violation, ...]:
    """Find the eval cases that a proposal breaks.

    A CI runner has the proposal's base, but its memory branch is missing or behind. The cases then
    run at the base.
    """
    store = request.stores["project"]
    own = store.tip()
    if own and (own == base or not history.is_ancestor(store.git, own, base)):
        return tuple(_broken_cases(request, tip))
    with workspace_at(request.workspace, base) as at_base:
        return tuple(_broken_cases(request.on(at_base), tip))


def commits(request: Request, span: str | None, *, as_proposal: bool) -> Checked:
    """Check a range `A..B`, or a single tip.

    For a tip, check the commits that no remote has. For a proposal's tip, check those that the
    memory branch lacks.
    """
    store, git = request.stores["project"], request.checkout.git
    if span is None and (found := staged(request)).violations:
        return found
    if span is None and store.tip() is None:
        raise StoreError("this repository has no gitmem memory yet", "run `gitmem init`")
    old, dots, new = (span or "").replace("...", "..").partition("..")
    here = _current_ref(request.workspace)
    name = (new or "HEAD") if dots else old or (here if PREFIX in here else store.tip() or "")
    tip = _resolve(git, name)
    as_proposal = as_proposal or _is_proposal_branch(name)
    shared = list(store.refs(_FETCHED).values())
    if dots:
        known = [_resolve(git, old or "HEAD")]
    else:
        known = [own] if as_proposal and (own := store.tip()) else shared
    newest = history.commits(
        store.git, f"--max-count={_EVENTS_SHOWN}", "--no-merges", tip, *(f"^{oid}" for oid in known)
    )
    events = tuple(event_of(store, commit) for commit in newest)
    violations = _check_range(store, request, tip, known, as_proposal=as_proposal)
    if as_proposal and not violations and known:
        violations = _cases_against(request, known[0], tip)
    return Checked(violations, events)


def _is_a_purge(store: Store, old: str, new: str) -> bool:
    return any(
        rewrite.has_old_commits(store, old, new, replaced)
        and check_rules.is_purged_by_a_person(store, new, id, old)
        for id, replaced in rewrite.markers_at(store, new).items()
    )


def _check_ref_update(
    store: Store, request: Request, ref: str, old: str, new: str, target: Sequence[str]
) -> tuple[Violation, ...]:
    """Check one ref of a push. git writes the id of an absent commit as zeros."""
    has_old = bool(old.strip("0")) and store.git.maybe("cat-file", "-e", old) is not None
    if not ref.startswith("refs/heads/gitmem/"):
        return ()
    if ref != REF:
        return (
            _check_range(store, request, new, target, as_proposal=_is_proposal_branch(ref))
            if new.strip("0")
            else ()
        )
    if old.strip("0") and not (
        has_old and new.strip("0") and history.is_ancestor(store.git, old, new)
    ):
        if has_old and new.strip("0") and _is_a_purge(store, old, new):
            return _check_range(store, request, new, [old], as_proposal=False)
        problem = "this push would drop commits from the memory's history"
        return (Violation(None, BRANCH, 1, problem, "run `gitmem sync`, which merges"),)
    return _check_range(store, request, new, [old] if has_old else [], as_proposal=False)


def _check_framework_push(request: Request, target: Sequence[str]) -> Iterator[Violation]:
    """Check a push under the pre-commit framework, which hides git's input and names only the first
    ref."""
    store = request.stores["project"]
    if ref := os.environ.get("PRE_COMMIT_REMOTE_BRANCH"):
        local = store.objects.tip(os.environ.get("PRE_COMMIT_LOCAL_BRANCH", ""))
        new = local or os.environ.get("PRE_COMMIT_TO_REF", "")
        remote = f"refs/remotes/{os.environ.get('PRE_COMMIT_REMOTE_NAME')}/{BRANCH}"
        old = store.refs(remote).get(remote, "")
        yield from _check_ref_update(store, request, ref, old, new, target)
    # If gitmem's own hook did not see the other refs, any memory branch may be among them.
    if ref and scripts.file_without_our_hook(request.checkout, "pre-push"):
        for name, tip in store.refs("refs/heads/gitmem/").items():
            yield from _check_range(
                store, request, tip, target, as_proposal=_is_proposal_branch(name)
            )


def _resent_commits(store: Store, remote: str, old: str, new: str) -> Iterator[Violation]:
    """Find out whether a push sends back commits that this remote once had and has dropped."""
    known = dropped.known_tips(store, f"refs/remotes/{remote}/{BRANCH}") if new.strip("0") else []
    excluded = [f"^{old}"] if old.strip("0") and store.objects.has_commit(old) else []
    gone = set(store.git.text("rev-list", *known, *excluded).split()) if known else set()
    if gone and gone.intersection(store.git.text("rev-list", new, *excluded).split()):
        problem = "the remote has dropped some of these commits, perhaps to remove a secret"
        yield Violation(None, BRANCH, 1, problem, "a person must run `gitmem sync`")


def _check_push(request: Request, hook: str, remote: str | None, lines: str) -> Checked:
    store, rows = request.stores["project"], [line.split() for line in lines.splitlines()]
    if hook == "pre-receive":
        updates = [(row[2], row[0], row[1]) for row in rows if len(row) == 3]
        target = list(store.refs(REF).values())
    else:
        updates = [(row[2], row[3], row[1]) for row in rows if len(row) == 4]
        target = list(store.refs(_FETCHED).values())
    found = [v for update in updates for v in _check_ref_update(store, request, *update, target)]
    if hook == "pre-push" and remote:
        for ref, old, new in updates:
            if ref == REF:
                found += _resent_commits(store, remote, old, new)
    if hook == "pre-push" and not updates:
        found += _check_framework_push(request, target)
    return Checked(tuple(dict.fromkeys(found)))


def _add_actor_trailer(request: Request, file: Path) -> Checked:
    """Name the actor in a commit made by hand, since git names the person even for an agent."""
    ref = _current_ref(request.workspace)
    if not ref.startswith("refs/heads/gitmem/"):
        return Checked()
    # `git commit --verbose` puts the diff below a scissors line, and the diff is not the message.
    message = Version("", "(commit message)", file.read_bytes().partition(b"- >8 -")[0])
    git = request.checkout.git
    # A person must still be able to abort the commit by leaving the message empty.
    if not request.is_person or git.raw("stripspace", "--strip-comments", stdin=message.data):
        trailers = [f"Gitmem-Actor: {request.actor}"]
        if _is_proposal_branch(ref):
            trailers.append(f"Gitmem-Proposal: {ref.partition(PREFIX)[2]}")
        # An agent's commit stays an agent's when a person cherry-picks or amends it.
        if_exists = "doNothing" if request.is_person else "replace"
        options = [f"--if-exists={if_exists}", *(f"--trailer={trailer}" for trailer in trailers)]
        git.raw("interpret-trailers", "--in-place", *options, str(file.absolute()))
    return Checked(tuple(violation("", message, fault) for fault in secret_in(message.data)))


def _for_hook(request: Request, hook: str, argument: str | None, stdin: str) -> Checked:
    # git runs a hook for the nearest repository. Only guards come from the project around it.
    here = request.on(Workspace(inner, None)) if (inner := request.checkout.inner) else request
    if hook == "pre-commit" and not _current_ref(here.workspace).startswith("refs/heads/gitmem/"):
        return Checked(pre_commit.staged_code(request.workspace, request.now))
    if hook == "pre-commit":
        return staged(here)
    if hook in ("prepare-commit-msg", "commit-msg") and argument:
        return _add_actor_trailer(here, Path(argument))
    if hook in ("pre-push", "pre-receive"):
        return _check_push(here, hook, argument, stdin)
    raise InvalidInput(f"{one_line(hook)!r} is not a hook of gitmem's, or lacks its message file")


def for_hook(request: Request, hook: str, argument: str | None, stdin: str) -> Checked:
    """Run the check that belongs to a git hook."""
    checked = _for_hook(request, hook, argument, stdin)
    # The repair comes last, because the check needs to know which hooks git has just run.
    install.repair(request.checkout)
    return checked
