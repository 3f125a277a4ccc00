"""Confirm that a memory is still true, from evidence or by running its check.

A quarantine ends only in this way, or when the memory is superseded.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning.checks import CheckResult, approve_check, is_approved, run
from gitmem.learning.outcome import after_failure, friction_for_a_person
from gitmem.recall import gate
from gitmem.recall.cites import CitedCode, fingerprinted
from gitmem.recall.gate import failed_member, group_of
from gitmem.recall.show import failed_lookalikes
from gitmem.records import lifecycle
from gitmem.records.errors import CheckFailed, InvalidInput, Refused
from gitmem.records.lifecycle import seen_by
from gitmem.records.plan import Plan
from gitmem.records.record import Entry, Record
from gitmem.records.rights import is_protected
from gitmem.remember import drafts, frictions
from gitmem.remember.commit import commit_plan, parse_reason, store_of
from gitmem.remember.results import Change


def _require_revalidatable(request: Request, entry: Entry) -> None:
    record = entry.record
    if record.status in ("superseded", "retired"):
        fix = "reopen it first" if record.status == "retired" else f"see `gitmem why {record.id}`"
        raise Refused(f"cannot revalidate {record.id}: it is {record.status}", fix)
    failed = failed_member(group_of(request.catalog, entry))
    if failed and failed.id != record.id and not is_protected(record):
        raise Refused(
            f"{record.id} is withheld as a rewording of {failed.id}", "revalidate that one"
        )
    if lifecycle.is_exhausted(record) and not request.is_person:
        raise Refused(
            f"{record.id} has failed {lifecycle.MOST_FAILURES} times, so only a person can "
            "revalidate it now",
            "ask a person, or supersede it with a correction",
        )


def check_to_run(request: Request, record: Record) -> str | None:
    """The command that revalidating this memory runs."""
    return record.check if record.check and is_approved(request.folder, record.check) else None


def _run_check(request: Request, record: Record, approve: str | None) -> CheckResult | None:
    if approve is not None:
        if not request.is_person:
            raise Refused("only a person can approve a check", "ask a person to run this command")
        if approve.strip() != record.check:
            raise Refused(
                f"that is not the check of {record.id}", f"copy it from `gitmem show {record.id}`"
            )
        approve_check(request.folder, record.check)
    if not record.check:
        return None
    if is_approved(request.folder, record.check):
        folder = request.checkout.work_tree or request.checkout.git_dir
        return run(record.check, folder, request.policy.checks_timeout_seconds)
    if request.is_person:  # a person's own evidence is enough
        return None
    raise Refused(
        f"the check of {record.id} has not been approved on this machine, so it was not run",
        f"a person who trusts it can run: gitmem revalidate {record.id} "
        f"--approve {shlex.quote(record.check)}",
    )


def _renewed_cites(workspace: Workspace, record: Record, given: Sequence[str]) -> tuple[str, ...]:
    """Fingerprint each stale cite again at the same lines, unless new cites are given."""
    checkout = workspace.checkout
    if given or not checkout.work_tree:
        return tuple(fingerprinted(checkout, cite) for cite in given) or record.cites
    code = CitedCode(checkout, checkout.work_tree)
    from_top = replace(checkout, start=checkout.work_tree)
    try:
        return tuple(fingerprinted(from_top, c) if code.warning(c) else c for c in record.cites)
    except InvalidInput as error:
        raise InvalidInput(str(error), "say with --cites where that code is now") from None


def _confirm_plan(request: Request, entry: Entry, cites: Sequence[str], reason: str) -> Plan:
    record = lifecycle.cleared(entry.record, by_person=request.is_person)
    record = replace(record, cites=_renewed_cites(request.workspace, record, cites))
    apart = (failed.id for failed in failed_lookalikes(request.catalog, record))
    record = replace(record, distinct=(*record.distinct, *apart))
    if record.branch:
        record = drafts.on_this_branch(request.workspace, record)
    settled = [
        e.record
        for e in frictions.open_about(request.workspace, record.id)
        if e.record.about == (record.id,)
    ]
    record = seen_by(drafts.with_refresh(request, record), request.actor)
    return Plan(
        "revalidate",
        (replace(record, used=request.today), *map(frictions.closed, settled)),
        reason,
    )


def _failure_plan(request: Request, entry: Entry, reason: str) -> Plan:
    record = replace(entry.record, failed_checks=entry.record.failed_checks + 1)
    if record.status != "quarantined":
        records = after_failure(request, replace(entry, record=record), reason)
    else:
        why = f"The check of this memory has failed {record.failed_checks} times."
        records = [record]
        if lifecycle.is_exhausted(record):
            records += friction_for_a_person(request, record, why)
    return Plan("check", tuple(records), reason, f"failed: {record.text}")


def _reason(record: Record, evidence: str, result: CheckResult | None) -> str:
    """The reason for the commit. Without a result from the check, evidence is required."""
    if result is None and not evidence:
        check = record.check
        other = f", or run its check with --approve {shlex.quote(check)}" if check else ""
        raise InvalidInput(
            "evidence is needed", f"say with --why what shows that it is true{other}"
        )
    not_run = "The check was not run, since it is not approved here." if record.check else ""
    return f"{evidence}\n\n{result.summary.capitalize() + '.' if result else not_run}".strip()


def revalidate(
    request: Request, id: str, *, why: str | None, approve: str | None, cites: Sequence[str]
) -> Change:
    evidence = parse_reason(why)
    entry = request.catalog.find(id)
    store = store_of(entry)
    _require_revalidatable(request, entry)
    if request.act and request.act.look:  # before the check runs, which cannot be taken back
        request.act.show([(store, _confirm_plan(request, entry, cites, evidence))])
        request = replace(request, act=None)
    result = _run_check(request, entry.record, approve)
    reason = _reason(entry.record, evidence, result)

    def make_plan() -> Plan | None:
        current = request.catalog.find(entry.id)
        seen = ("check", "failed", "bad", "text")
        if any(getattr(current.record, name) != getattr(entry.record, name) for name in seen):
            raise Refused(
                f"{entry.id} changed while it was being revalidated", "read it and try again"
            )
        _require_revalidatable(request, current)
        if result and not result.passed:
            return _failure_plan(request, current, f"{result.summary.capitalize()}.")
        plan = _confirm_plan(request, current, cites, reason)
        return None if plan.records == (current.record,) else plan

    written = commit_plan(request, store, make_plan)
    if result and not result.passed:
        said = f" ({result.output})" if result.output else ""
        raise CheckFailed(
            f"{result.summary}{said}, so {entry.id} is not revalidated and the failure is recorded",
            "fix what the check found, or supersede the memory",
        )
    done = Change.of(entry.id, "revalidated", written)
    cleared = not written.proposal and gate.clear_doubts(request.workspace, [entry])
    return replace(done, action="revalidated") if cleared else done
