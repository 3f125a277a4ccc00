"""Build a new record from the text and the fields of a request."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.branches import Branches
from gitmem.recall.cites import fingerprinted, with_path_hashed
from gitmem.records import kinds, lifecycle
from gitmem.records.actor import is_person
from gitmem.records.dates import add_months
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import build_record, field_name, parse_field, parse_flag
from gitmem.records.guard import GUARD_FIELDS
from gitmem.records.layout import new_id
from gitmem.records.record import STANDING, STARTING_TRUST, Record
from gitmem.records.secrets.scan import field_lines, refuse_secret
from gitmem.records.sharing import shared_record

# A replacement inherits these fields from the old memory, unless the request sets them.
_INHERITED = ("kind", "tier", "pinned", "topic", "paths", "when", *GUARD_FIELDS)
_INHERITED_BY_KIND = {
    "measurement": ("subject", "unit", "scope", "window"),
    "hold": ("expires", "release"),
    "rule": ("mode",),
}
_GITMEM_OUTPUT = re.compile(r"(?m)^(<|&lt;)gitmem(>|&gt;)$|^- \[[0-9a-f]{10} [a-z]+[,;] [^]]*\] ")
# These kinds describe the code on one branch. A rule or a decision applies on every branch.
_BOUND_TO_A_BRANCH = ("fact", "measurement")


def checked_fields(
    request: Request, fields: Mapping[str, object], *, is_new: bool
) -> dict[str, Any]:
    """Convert a request's fields to their proper types. A blank one becomes None."""
    # Look for secrets first, because the error for a bad field quotes its value.
    refuse_secret("\n".join(field_lines(fields)), "a field")
    fields = {field_name(name): value for name, value in fields.items()}
    lifecycle.check_settable(fields, is_new=is_new)
    today = request.today
    values = {name: parse_field(name, value, today=today) for name, value in fields.items()}
    if values.get("cites"):
        values["cites"] = tuple(fingerprinted(request.checkout, cite) for cite in values["cites"])
    if values.get("final") is not None:
        try:
            values["final"] = parse_flag(values["final"])
        except InvalidInput as error:
            raise error.within("final: ") from None
    return values


def _inherited(old: Record, given: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: getattr(old, name) for name in _INHERITED}
    if given.get("kind", old.kind) != old.kind:
        del values["tier"]
    elif old.kind in _INHERITED_BY_KIND:
        values |= {name: old.fields().get(name) for name in _INHERITED_BY_KIND[old.kind]}
    return values


def with_refresh(request: Request, record: Record) -> Record:
    """Set the date on which a strategic memory is due to be reviewed."""
    due = add_months(request.today, request.policy.tiers_refresh_months)
    return (
        replace(record, refresh=due)
        if record.tier == "strategic" and record.kind != "prediction"
        else record
    )


def on_this_branch(workspace: Workspace, record: Record) -> Record:
    """Note the unmerged work that the memory was learned on, if there is any."""
    if record.kind not in _BOUND_TO_A_BRANCH and not record.cites:
        return record
    branches = Branches(workspace.checkout)
    branch, work = branches.work_in_hand()
    shared = shared_record(replace(record, branch=branch, work=work))
    cites = record.cites
    if branch:
        cites = tuple(with_path_hashed(cite, branches.is_unmerged) for cite in cites)
    return replace(record, branch=shared.branch, work=shared.work, cites=cites)


def with_tier_named(record: Record, given: Mapping[str, Any]) -> Record:
    """A person who chooses the operational tier agrees that the memory may decay.

    Without that, they are asked before it is retired.
    """
    if given.get("tier") and "decays" not in given and is_person(record.author):
        return replace(record, decays=record.tier == "operational")
    return record


def new_record(
    request: Request,
    text: str,
    fields: Mapping[str, Any],
    *,
    like: Record | None = None,
) -> Record:
    """Build and check a new record. `like` is the memory that it replaces or corrects."""
    given = {name: value for name, value in fields.items() if value is not None}
    values = (_inherited(like, given) if like else {}) | given
    if "mode" in given:
        values.setdefault("kind", "rule")
    record = build_record(text, values, id=new_id(), author=request.actor, created=request.now)
    record = with_tier_named(kinds.with_checked_fields(record, given, request.today), given)
    refuse_secret(record.text)
    if _GITMEM_OUTPUT.search(record.text):
        raise InvalidInput("this is gitmem's own output, so it is known", "write only what is new")
    if record.status not in STANDING:
        raise InvalidInput(f"a new memory cannot start as {record.status}")
    if record.trust > (most := STARTING_TRUST[record.source]):
        raise InvalidInput(f"trust: the source {record.source} allows {most} at most")
    if record.thread and record.position is None:
        record = replace(record, position=request.catalog.next_position(record.thread))
    return record if record.refresh else with_refresh(request, record)


def placed(workspace: Workspace, record: Record, store: str) -> Record:
    """Fit a record to its store. The user store serves every project, so it cannot cite code."""
    if store != "user":
        return on_this_branch(workspace, record)
    if record.cites:
        raise InvalidInput("cites: a memory for all your projects cannot cite one project's code")
    return record
