"""Confirm that a memory holds, on evidence. Only this, or a supersede, ends a quarantine."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from gitmem.acts import drafting
from gitmem.acts.change import Change
from gitmem.acts.outcome import escalation, failing
from gitmem.caller import Caller
from gitmem.errors import CheckFailed, InvalidInput, Refused
from gitmem.grounding.cites import CitedCode, fingerprinted
from gitmem.learn import checks, frictions, suspecting
from gitmem.learn.checks import CheckResult
from gitmem.model import outcomes
from gitmem.model.audit import Act
from gitmem.model.entry import Entry
from gitmem.model.lifecycle import seen_by
from gitmem.model.record import Record
from gitmem.model.rights import is_protected
from gitmem.recall.gate import failed_member
from gitmem.recall.groups import group_of
from gitmem.recall.lookalikes import failed_lookalikes
from gitmem.workspace import Workspace
from gitmem.write.commit import parse_reason, store_of


def _refuse_if_unfit(workspace: Workspace, caller: Caller, entry: Entry) -> None:
    record = entry.record
    if record.status in ("superseded", "retired"):
        fix = "reopen it first" if record.status == "retired" else f"see `gitmem why {record.id}`"
        raise Refused(f"cannot revalidate {record.id}: it is {record.status}; {fix}")
    failed = failed_member(group_of(workspace.catalog, entry))
    if failed and failed.id != record.id and not is_protected(record):
        raise Refused(f"{record.id} is withheld as a rewording of {failed.id}; revalidate that one")
    if outcomes.is_exhausted(record) and not caller.is_person:
        raise Refused(
            f"{record.id} has failed {outcomes.MOST_FAILURES} times, so only a person can "
            "revalidate it now; ask one, or supersede it with a correction"
        )


def _run_check(
    workspace: Workspace, caller: Caller, record: Record, approve: str | None
) -> CheckResult | None:
    if approve is not None:
        if not caller.is_person:
            raise Refused("only a person can approve a check; ask one to run this command")
        if approve.strip() != record.check:
            raise Refused(f"that is not the check of {record.id}; `gitmem show {record.id}` has it")
        checks.approve(workspace.folder, record.check)
    if not record.check:
        return None
    if checks.is_approved(workspace.folder, record.check):
        folder = workspace.checkout.work_tree or workspace.checkout.git_dir
        return checks.run(record.check, folder, workspace.policy.checks_timeout_seconds)
    if caller.is_person:  # their word is evidence enough
        return None
    raise Refused(
        f"the check of {record.id} has not been approved on this machine, so it was not run; "
        f"a person who trusts it can run: gitmem revalidate {record.id} "
        f"--approve {shlex.quote(record.check)}"
    )


def _renewed_cites(workspace: Workspace, record: Record, given: Sequence[str]) -> tuple[str, ...]:
    """A stale cite is taken again at the same lines. The rest stay as they are."""
    checkout = workspace.checkout
    if given or not checkout.work_tree:
        return tuple(fingerprinted(checkout, cite) for cite in given) or record.cites
    code = CitedCode(checkout, checkout.work_tree)
    from_top = replace(checkout, start=checkout.work_tree)
    try:
        return tuple(fingerprinted(from_top, c) if code.warning(c) else c for c in record.cites)
    except InvalidInput as error:
        raise InvalidInput(f"{error}; say with --cites where that code is now") from None


def _confirming(
    workspace: Workspace, caller: Caller, entry: Entry, cites: Sequence[str], reason: str
) -> Act:
    record = outcomes.cleared(entry.record, by_person=caller.is_person)
    record = replace(record, cites=_renewed_cites(workspace, record, cites))
    apart = (failed.id for failed in failed_lookalikes(workspace.catalog, record))
    record = replace(record, distinct=(*record.distinct, *apart))
    if record.branch:
        record = drafting.on_this_branch(workspace, record)
    settled = [
        e.record
        for e in frictions.open_about(workspace, record.id)
        if e.record.about == (record.id,)
    ]
    record = seen_by(drafting.with_refresh(workspace, caller, record), caller.actor)
    return Act(
        "revalidate",
        (replace(record, used=caller.now.date()), *map(frictions.closed, settled)),
        reason,
    )


def _failing_again(workspace: Workspace, caller: Caller, entry: Entry, reason: str) -> Act:
    record = replace(entry.record, failed_checks=entry.record.failed_checks + 1)
    if record.status != "quarantined":
        records = failing(workspace, caller, replace(entry, record=record), reason)
    else:
        why = f"The check of this memory has failed {record.failed_checks} times."
        records = [
            record,
            *(escalation(workspace, caller, record, why) if outcomes.is_exhausted(record) else []),
        ]
    return Act("check", tuple(records), reason, f"failed: {record.text}")


def revalidate(
    workspace: Workspace,
    caller: Caller,
    id: str,
    *,
    why: str | None,
    approve: str | None,
    cites: Sequence[str],
) -> Change:
    evidence = parse_reason(why)
    entry = workspace.catalog.find(id)
    store = store_of(entry)
    _refuse_if_unfit(workspace, caller, entry)
    result = _run_check(workspace, caller, entry.record, approve)
    if result is None and not evidence:
        check = entry.record.check
        other = f", or run its check with --approve {shlex.quote(check)}" if check else ""
        raise InvalidInput(f"evidence is needed; say with --why what shows that it holds{other}")
    not_run = "The check was not run, since it is not approved here." if entry.record.check else ""
    reason = f"{evidence}\n\n{result.summary.capitalize() + '.' if result else not_run}".strip()

    def plan() -> Act | None:
        current = workspace.catalog.find(entry.id)
        seen = ("check", "failed", "bad", "text")
        if any(getattr(current.record, name) != getattr(entry.record, name) for name in seen):
            raise Refused(f"{entry.id} changed while it was being revalidated; look at it again")
        _refuse_if_unfit(workspace, caller, current)
        if result and not result.passed:
            return _failing_again(workspace, caller, current, f"{result.summary.capitalize()}.")
        act = _confirming(workspace, caller, current, cites, reason)
        return None if act.records == (current.record,) else act

    written = frictions.commit_settling(workspace, caller, store, plan)
    if result and not result.passed:
        said = f" ({result.output})" if result.output else ""
        raise CheckFailed(
            f"{result.summary}{said}, so {entry.id} is not revalidated; this is on record"
        )
    done = Change.of(entry.id, "revalidated", written)
    cleared = not written.proposal and suspecting.clear(workspace, [entry])
    return replace(done, action="revalidated") if cleared else done
