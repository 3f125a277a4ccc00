"""Change one memory: its state, its text or its fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gitmem.caller import Caller
from gitmem.errors import InvalidInput
from gitmem.model import lifecycle
from gitmem.model.audit import Act
from gitmem.model.fields import parse_field, with_fields, with_text
from gitmem.model.record import STARTING_TRUST, Record
from gitmem.model.secrets import field_lines, refuse_secret
from gitmem.workspace import Workspace
from gitmem.write.commit import commit_act, parse_reason, store_of

_DONE = {
    "decide": "decided",
    "edit": "edited",
    "pin": "pinned",
    "reopen": "reopened",
    "retire": "retired",
    "unpin": "unpinned",
}


@dataclass(frozen=True)
class Change:
    """What an act did. `action` is "unchanged", and `commit` None, if there was nothing to do."""

    id: str
    action: str
    commit: str | None

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "action": self.action, "commit": self.commit}


def change(
    workspace: Workspace,
    caller: Caller,
    op: str,
    id: str,
    step: Callable[[Record], Record],
    why: str | None,
) -> Change:
    # An edit's diff speaks for itself. A change of state does not.
    reason = parse_reason(why, required=op != "edit")
    entry = workspace.catalog.find(id)

    def plan() -> Act | None:
        before = workspace.catalog.find(entry.id).record
        after = step(before)
        return None if after == before else Act(op, (after,), reason)

    commit = commit_act(workspace, caller, store_of(entry), plan).commit
    return Change(entry.id, _DONE[op] if commit else "unchanged", commit)


def checked_fields(caller: Caller, fields: Mapping[str, object], *, is_new: bool) -> dict[str, Any]:
    """Fields that a caller gave, in their proper types. A blank one becomes None."""
    # Secrets first: a complaint about a bad field quotes its value.
    refuse_secret("\n".join(field_lines(fields)), "a field")
    lifecycle.check_settable(fields, is_new=is_new)
    today = caller.now.date()
    return {name: parse_field(name, value, today=today) for name, value in fields.items()}


def edit(
    workspace: Workspace,
    caller: Caller,
    id: str,
    text: str | None,
    fields: Mapping[str, object],
    why: str | None,
) -> Change:
    if text is None and not fields:
        raise InvalidInput("there is nothing to change; give a new text or a field")
    changes = checked_fields(caller, fields, is_new=False)

    def step(before: Record) -> Record:
        after = with_fields(before if text is None else with_text(before, text), changes)
        # Trust starts from the source, and keeps what outcomes have added or taken.
        shift = STARTING_TRUST[after.source] - STARTING_TRUST[before.source]
        return replace(after, trust=round(min(max(before.trust + shift, 0.0), 1.0), 3))

    return change(workspace, caller, "edit", id, step, why)
