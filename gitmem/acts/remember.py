"""Write a new memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.acts.change import Change, checked_fields
from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused
from gitmem.model import lifecycle
from gitmem.model.audit import Act
from gitmem.model.dates import add_months
from gitmem.model.entry import Entry
from gitmem.model.fields import build_record
from gitmem.model.layout import new_id
from gitmem.model.record import STANDING, STARTING_TRUST, Record, StoreName
from gitmem.model.secrets import refuse_secret
from gitmem.recall.gate import successors
from gitmem.workspace import Workspace
from gitmem.write.commit import commit_act, parse_reason, store_of

# A replacement is the same sort of memory, for the same places, unless the caller says otherwise.
_INHERITED = ("kind", "tier", "pinned", "topic", "paths", "when")


@dataclass(frozen=True)
class Remembered(Change):
    """`action` is "created", or "reinforced" where the memory `id` already said this."""

    store: StoreName

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"store": self.store, "neighbours": []}


def _choose_store(asked: StoreName | None, replaced: Sequence[Entry]) -> StoreName:
    """A supersede is one commit, so both sides must be in one store."""
    name = asked or (store_of(replaced[0]) if replaced else "project")
    for entry in replaced:
        if store_of(entry) != name:
            raise Refused(
                f"{entry.id} is in the {entry.store} store, so its replacement cannot go in the "
                f"{name} store; write it there, or retire {entry.id} on its own"
            )
    return name


def new_record(
    workspace: Workspace,
    caller: Caller,
    text: str,
    fields: Mapping[str, Any],
    replaced: Sequence[Record] = (),
) -> Record:
    inherited = {name: getattr(replaced[0], name) for name in _INHERITED} if replaced else {}
    if fields.get("kind", inherited.get("kind")) != inherited.get("kind"):
        inherited.pop("tier", None)
    given = {name: value for name, value in fields.items() if value is not None}
    values = inherited | given | {"supersedes": [record.id for record in replaced]}
    record = build_record(text, values, id=new_id(), author=caller.actor, created=caller.now)
    refuse_secret(record.text)
    if record.status not in STANDING:
        raise InvalidInput(f"a new memory cannot start as {record.status}")
    if record.trust > STARTING_TRUST[record.source]:
        raise InvalidInput(
            f"trust for an {record.source} memory starts at {STARTING_TRUST[record.source]} at most"
        )
    if record.tier == "strategic" and not record.refresh:
        due = add_months(record.created.date(), workspace.policy.tiers_refresh_months)
        record = replace(record, refresh=due)
    if record.thread and record.position is None:
        record = replace(record, position=workspace.catalog.next_position(record.thread))
    return record


def still_replaceable(workspace: Workspace, id: str) -> Record:
    record = workspace.catalog.find(id).record
    if record.status == "superseded":
        newest = next(successors(workspace.catalog, id), None)
        fix = f" by {newest.id}; supersede that one instead" if newest else ""
        raise Refused(f"{id} is already superseded{fix}")
    return record


def remember(
    workspace: Workspace,
    caller: Caller,
    text: str,
    fields: Mapping[str, object],
    *,
    supersedes: Sequence[str],
    store: StoreName | None,
    why: str | None,
) -> Remembered:
    reason = parse_reason(why)
    values = checked_fields(caller, fields, is_new=True)
    targets = list({entry.id: entry for entry in map(workspace.catalog.find, supersedes)}.values())
    name = _choose_store(store, targets)

    def plan() -> Act:
        replaced = [still_replaceable(workspace, entry.id) for entry in targets]
        record = new_record(workspace, caller, text, values, replaced)
        if not replaced:
            return Act("remember", (record,), reason)
        fallback = "Replaces " + ", ".join(old.id for old in replaced) + "."
        return Act("supersede", (record, *map(lifecycle.supersede, replaced)), reason or fallback)

    written = commit_act(workspace, caller, name, plan)
    assert written.act
    return Remembered(written.act.records[0].id, "created", written.commit, name)
