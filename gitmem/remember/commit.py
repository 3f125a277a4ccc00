"""The one way to commit: check a plan against the policy, and then commit or propose it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.index.request import Act, Request
from gitmem.index.workspace import Workspace
from gitmem.recall import private_words
from gitmem.records import violations
from gitmem.records.errors import InvalidInput, Refused, StoreError
from gitmem.records.following import read_only
from gitmem.records.layout import POLICY_PATH
from gitmem.records.plan import Plan
from gitmem.records.policy import Policy, parse_policy
from gitmem.records.record import Entry, Record, StoreName
from gitmem.records.secrets.scan import refuse_secret
from gitmem.records.text import tidy
from gitmem.records.violations import Author, Fault
from gitmem.remember import frictions, privacy
from gitmem.remember.build import PlannedMemories, build_commit
from gitmem.remember.eval_cases import with_cases
from gitmem.remember.proposals import propose
from gitmem.store import history, packing, signing
from gitmem.store.checkout import NoMemory
from gitmem.store.revisions import revisions
from gitmem.store.store import Store

MAX_REASON = 10_000


@dataclass(frozen=True)
class Written:
    """The result of `commit_plan`.

    `commit` is None if there was nothing to do. If `proposal` is set, the commit is on that
    proposal's branch.
    """

    plan: Plan | None = None
    commit: str | None = None
    proposal: str | None = None
    warnings: tuple[str, ...] = ()

    def action(self, done: str) -> str:
        return "proposed" if self.proposal else done if self.commit else "unchanged"


def parse_reason(reason: str | None, *, required: bool = False) -> str:
    text = tidy(reason or "")
    if required and not text:
        raise InvalidInput("a reason is needed", "say why, for whoever reads the log later")
    if len(text) > MAX_REASON:
        raise InvalidInput(f"the reason is over {MAX_REASON:,} characters", "shorten it")
    refuse_secret(text, "the reason")
    return text


def store_of(entry: Entry) -> StoreName:
    if entry.store == "reference":
        raise Refused(f"{entry.id} is a section of the project's docs", "edit that file instead")
    if entry.store == "followed":
        raise read_only(entry.record)
    return entry.store


def _refuse_followed(plan: Plan) -> None:
    if followed := next((record for record in plan.records if record.followed_from), None):
        raise read_only(followed)


def check_plan(
    workspace: Workspace, store: StoreName, plan: Plan, author: Author
) -> Iterator[Fault]:
    """Yield the ways in which the plan breaks the policy."""
    memories = PlannedMemories(workspace, plan.records, store)
    for record in plan.records:
        old = workspace.catalog.in_store(store, record.id)
        yield from violations.check_change(
            old.record if old else None, record, author, workspace.policy, memories
        )
    if POLICY_PATH in plan.files and not author.is_person:
        yield violations.person_only_fault("", "change the policy", author)


def _needs_review(request: Request, store: StoreName, plan: Plan) -> Fault | None:
    """Return why the plan needs a person, if it does. Raise if no approval could allow it."""
    found = list(check_plan(request.workspace, store, plan, Author(request.is_person, op=plan.op)))
    if fault := next((fault for fault in found if not fault.needs_person), None):
        raise Refused(fault.problem, fault.fix)
    if found:
        return found[0]
    if plan.suggests:
        return Fault("", "carry out a suggestion", "", needs_person=True)
    return None


def _require_signature(workspace: Workspace, store: Store, plan: Plan, commit: str) -> None:
    """Refuse a commit that lacks a required signature, before every other clone refuses it."""
    signers = workspace.policy.people_signers
    if signers and store.name == "project":
        unproven = Author(is_person=False, claims_person=True, op=plan.op)
        fault = next(
            (f for f in check_plan(workspace, store.name, plan, unproven) if f.needs_person), None
        )
        if fault and not signing.is_signed_by(store.git, commit, signers):
            raise Refused(fault.problem, "set git to sign commits with a key in people.signers")


def _lockout_warnings(store: Store, before: Policy, plan: Plan, commit: str) -> tuple[str, ...]:
    """Check that a new list of signers does not lock out the person who sets it.

    The first list must contain their key. A later one only gets a warning, since keys are replaced.
    """
    signers: tuple[str, ...] = ()
    with suppress(InvalidInput):
        signers = parse_policy(plan.files.get(POLICY_PATH) or b"").people_signers
    if signers in ((), before.people_signers) or signing.is_signed_by(store.git, commit, signers):
        return ()
    if not before.people_signers:
        raise Refused(
            "git does not sign your commits with any of these keys, so you could never change "
            "the policy again",
            "set commit.gpgsign and user.signingkey, and list that key too",
        )
    return (
        "the key that you sign with is no longer listed, so you cannot change the policy or "
        "undo this until git signs with one that is",
    )


def _propose(request: Request, store: Store, tip: str, plan: Plan, needs: Fault) -> Written:
    what = needs.change or needs.problem
    name, commit, is_new = propose(request, store, tip, plan, what)
    # Report the ids in the proposal that already waits, since this plan's ids will never exist.
    if not is_new:
        waiting = next(history.commits(store.git, "--no-walk", commit))
        changed = sorted(
            revisions(store, waiting), key=lambda r: r.id != waiting.message.trailers.get("Id")
        )
        plan = replace(
            plan, records=tuple(revision.after for revision in changed if revision.after)
        )
    return Written(plan, commit, name)


def _check_and_build(request: Request, store: Store, tip: str, plan: Plan) -> Written:
    """Build the commit, or a proposal where the policy wants a person. No branch has moved yet."""
    needs = _needs_review(request, store.name, plan)
    if store.name == "project":
        privacy.refuse_private_text(request.workspace, plan)
    if needs:
        return _propose(request, store, tip, plan, needs)
    built = build_commit(request, store, [tip], plan)
    if request.is_person:
        _require_signature(request.workspace, store, plan, built)
    return Written(plan, built, warnings=_lockout_warnings(store, request.policy, plan, built))


def _commit_in_other_stores(
    request: Request, store: StoreName, written: Written, elsewhere: dict[StoreName, list[Record]]
) -> None:
    for name, records in elsewhere.items():
        # A reason may be copied into the private store, but never out of it.
        said = written.plan.reason if written.plan and name == "private" else ""
        reason = f"{said}\n\nFollows from {(written.commit or '')[:10]} in the {store} store."
        plan = Plan("friction", tuple(records), reason.strip(), title="Settle across stores")
        commit_plan(request, name, plan)


def _as_part_of(
    act: Act,
    request: Request,
    store: StoreName,
    plan: Plan,
    elsewhere: dict[StoreName, list[Record]],
) -> Plan:
    """The act's first plan is shown to whoever looks, and a later one names the first commit."""
    if act.first and plan.op != private_words.OP:
        return replace(plan, trailers={**plan.trailers, "Follows": act.first})
    if act.look:
        _needs_review(request, store, plan)  # what the policy refuses is not shown as possible
        others = ((name, Plan(plan.op, tuple(records))) for name, records in elsewhere.items())
        act.show([(store, plan), *others])
    return plan


def commit_plan(
    request: Request,
    name: StoreName,
    make_plan: Plan | Callable[[], Plan | None],
    *,
    is_allowed: Callable[[str, str], bool] | None = None,
) -> Written:
    """Commit a plan, or propose it if it needs a person.

    Pass a function if the plan depends on what is stored. It runs under the writers' lock, with an
    up-to-date index, and runs again if plain git moves the branch in the meantime. `is_allowed(tip,
    commit)` replaces the policy check, for undoing a commit that broke the policy.
    """
    is_left_out = isinstance(make_plan, Plan) and make_plan.op == private_words.OP
    if request.workspace.is_personal and name != "user" and not is_left_out:
        raise NoMemory(
            "this folder has no gitmem memory, so only what is for all your projects is kept here",
            "run `gitmem init` in a git repository",
        )
    store, act = request.stores[name], request.act or Act()
    request = replace(request, act=act)
    store.create_repository()
    if store.tip() is None:
        start(request, store)
    with store.writing():
        for tip in store.attempts():
            request.workspace.catch_up()
            if problem := request.workspace.policy_problem:
                raise StoreError(problem)
            if tip is None or (plan := make_plan() if callable(make_plan) else make_plan) is None:
                return Written()
            _refuse_followed(plan)
            plan, elsewhere = frictions.settle(request, name, plan)
            plan = _as_part_of(act, request, name, plan, elsewhere)
            plan, left_out = privacy.split(request, name, with_cases(request.workspace, name, plan))
            if is_allowed is None:
                written = _check_and_build(request, store, tip, plan)
            elif is_allowed(tip, built := build_commit(request, store, [tip], plan)):
                written = Written(plan, built)
            else:
                return Written()
            if written.proposal or store.move(tip, written.commit or "", "write"):
                break
    if not written.proposal:
        act.first = act.first or written.commit
        packing.after_write(store, written.commit or "")
    if left_out:
        title = "Left out of a shared commit"
        commit_plan(request, "private", Plan(private_words.OP, title=title, files=left_out))
    if not written.proposal:
        _commit_in_other_stores(request, name, written, elsewhere)
    return written


def start(request: Request, store: Store) -> str | None:
    """Make a store's first commit, unless another process has."""
    whose = "this project's memory" if store.name == "project" else f"the {store.name} store"
    plan = Plan("init", title=f"Start {whose}")
    return store.advance(
        lambda tip: None if tip else build_commit(request, store, [], plan), "init"
    )
