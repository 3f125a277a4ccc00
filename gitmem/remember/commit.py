"""The one way to commit: check a plan, write it, and only then say that it is done."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall import private_words
from gitmem.records import violations
from gitmem.records.errors import InvalidInput, Refused, StoreError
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
from gitmem.store.revisions import revisions
from gitmem.store.store import Store


def lockout_warnings(store: Store, before: Policy, plan: Plan, commit: str) -> tuple[str, ...]:
    """The first list must hold its author's key. A later one need not, since keys are replaced."""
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


MAX_REASON = 10_000


@dataclass(frozen=True)
class Written:
    """`commit` is None where there was nothing to do. With `proposal`, it is on that branch."""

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
    return entry.store


def check_plan(
    workspace: Workspace, store: StoreName, plan: Plan, author: Author
) -> Iterator[Fault]:
    memories = PlannedMemories(workspace, plan.records, store)
    for record in plan.records:
        old = workspace.catalog.in_store(store, record.id)
        yield from violations.check_change(
            old.record if old else None, record, author, workspace.policy, memories
        )
    if POLICY_PATH in plan.files and not author.is_person:
        yield violations.person_only_fault("", "change the policy", author)


def _needs_review(request: Request, store: StoreName, plan: Plan) -> Fault | None:
    """Raises for a fault that no approval could mend."""
    found = list(check_plan(request.workspace, store, plan, Author(request.is_person, op=plan.op)))
    if fault := next((fault for fault in found if not fault.needs_person), None):
        raise Refused(fault.problem, fault.fix)
    suggested = (
        Fault("", "carry out a suggestion", "", needs_person=True) if plan.suggests else None
    )
    return found[0] if found else suggested


def _require_signature(workspace: Workspace, store: Store, plan: Plan, commit: str) -> None:
    """Say so now, or every other clone would refuse the commit later."""
    signers = workspace.policy.people_signers
    if signers and store.name == "project":
        unproven = Author(is_person=False, claims_person=True, op=plan.op)
        fault = next(
            (f for f in check_plan(workspace, store.name, plan, unproven) if f.needs_person), None
        )
        if fault and not signing.is_signed_by(store.git, commit, signers):
            raise Refused(
                f"{fault.problem}", "set git to sign commits with a key in people.signers"
            )


def _proposing(request: Request, store: Store, tip: str, plan: Plan, needs: Fault) -> Written:
    what = needs.change or needs.problem
    name, commit, is_new = propose(request, store, tip, plan, what)
    if not is_new:  # the caller should learn the ids that are waiting, not ones that never will
        waiting = next(history.commits(store.git, "--no-walk", commit))
        changed = sorted(
            revisions(store, waiting), key=lambda r: r.id != waiting.message.trailers.get("Id")
        )
        plan = replace(
            plan, records=tuple(revision.after for revision in changed if revision.after)
        )
    return Written(plan, commit, name)


def _checked(request: Request, store: Store, tip: str, plan: Plan) -> Written:
    """Build the commit, or a proposal where the policy wants a person. No branch has moved yet."""
    needs = _needs_review(request, store.name, plan)
    if store.name == "project":
        privacy.refuse_private_text(request.workspace, plan)
    if needs:
        return _proposing(request, store, tip, plan, needs)
    built = build_commit(request, store, [tip], plan)
    if request.is_person:
        _require_signature(request.workspace, store, plan, built)
    return Written(plan, built, warnings=lockout_warnings(store, request.policy, plan, built))


def _follow_up(
    request: Request, store: StoreName, written: Written, elsewhere: dict[StoreName, list[Record]]
) -> None:
    for name, records in elsewhere.items():
        # What was said in the open may be repeated in private, but not the other way round.
        said = written.plan.reason if written.plan and name == "private" else ""
        reason = f"{said}\n\nFollows from {(written.commit or '')[:10]} in the {store} store."
        plan = Plan("friction", tuple(records), reason.strip(), title="Settle across stores")
        commit_plan(request, name, plan)


def commit_plan(
    request: Request,
    name: StoreName,
    make_plan: Plan | Callable[[], Plan | None],
    *,
    is_allowed: Callable[[str, str], bool] | None = None,
) -> Written:
    """Commit a plan, or propose it if it needs a person.

    A plan that depends on what is stored comes as a function. That runs under the writers' lock, on
    an index that is level with the branch, and runs again if plain git moves the branch meanwhile.
    `is_allowed(tip, commit)` takes the place of the policy, to undo a commit that broke it.
    """
    store = request.stores[name]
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
            plan, elsewhere = frictions.settle(request, name, plan)
            plan, left_out = privacy.split(request, name, with_cases(request.workspace, name, plan))
            if is_allowed is None:
                written = _checked(request, store, tip, plan)
            elif is_allowed(tip, built := build_commit(request, store, [tip], plan)):
                written = Written(plan, built)
            else:
                return Written()
            if written.proposal or store.move(tip, written.commit or "", "write"):
                break
    if not written.proposal:
        packing.after_write(store, written.commit or "")
    if left_out:
        title = "Left out of a shared commit"
        commit_plan(request, "private", Plan(private_words.OP, title=title, files=left_out))
    if not written.proposal:
        _follow_up(request, name, written, elsewhere)
    return written


def start(request: Request, store: Store) -> str | None:
    """Make a store's first commit, unless another process has."""
    whose = "this project's memory" if store.name == "project" else f"the {store.name} store"
    plan = Plan("init", title=f"Start {whose}")
    return store.advance(
        lambda tip: None if tip else build_commit(request, store, [], plan), "init"
    )
