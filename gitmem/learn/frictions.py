"""Frictions put a matter to a person. They open with its cause, and close when it is settled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gitmem.caller import Caller
from gitmem.model import outcomes
from gitmem.model.audit import Act
from gitmem.model.entry import Entry
from gitmem.model.fields import build_record
from gitmem.model.layout import new_id
from gitmem.model.record import STANDING, Record, StoreName
from gitmem.model.rights import is_moot
from gitmem.model.secrets import find_secret
from gitmem.model.text import one_line
from gitmem.workspace import Workspace
from gitmem.write.commit import Written, commit_act, lookup_after

_QUOTE_LENGTH = 300


def quote(record: Record) -> str:
    text = (
        "(it holds a secret)" if find_secret(record.text) else one_line(record.text, _QUOTE_LENGTH)
    )
    return f"- {record.id}, by {record.author}: {text}"


def new_friction(caller: Caller, summary: str, sides: Sequence[Record], advice: str) -> Record:
    text = "\n\n".join([summary, "\n".join(map(quote, sides)), advice])
    fields = {
        "kind": "friction",
        "tier": "strategic",
        "source": "observed",
        "about": [s.id for s in sides],
    }
    return build_record(text, fields, id=new_id(), author=caller.actor, created=caller.now)


def for_conflict(caller: Caller, earlier: Record, later: Record, reason: str) -> Record:
    advice = "Supersede or retire one of them. If both hold, retire this friction."
    return new_friction(caller, f"Two memories conflict: {reason}.", (earlier, later), advice)


def open_about(workspace: Workspace, id: str) -> list[Entry]:
    return [e for e in workspace.catalog.linking_to(id, "about") if e.record.status == "open"]


def closed(friction: Record) -> Record:
    return replace(friction, status="retired")


def _consequences(workspace: Workspace, caller: Caller, act: Act) -> Iterator[Record]:
    lookup = lookup_after(workspace, act.records)
    for record in act.records:
        if record.status in ("superseded", "retired"):
            for friction in open_about(workspace, record.id):
                if is_moot(friction.record, lookup):
                    yield closed(friction.record)
        if record.kind == "friction" and record.status == "retired" and caller.is_person:
            # Dismissing a report says that the memory is sound, so its warning goes too.
            for side in filter(None, map(lookup, record.about)):
                if side.failure and side.status in STANDING:
                    yield outcomes.cleared(side, by_person=True)


def _home(workspace: Workspace, record: Record, act: Act, store: StoreName) -> str:
    """A friction quotes its sides, so one that spans two stores is private."""
    stored = workspace.catalog.in_store(store, record.id) or workspace.catalog.get(record.id)
    # An import may bring in an id that another store has too.
    if stored and (act.op != "import" or record.about):
        return stored.store
    sides = map(workspace.catalog.get, record.about)
    return store if all(side is None or side.store == store for side in sides) else "private"


def commit_settling(
    workspace: Workspace, caller: Caller, store: StoreName, plan: Callable[[], Act | None]
) -> Written:
    """Commit an act with the frictions that it settles. Records of other stores follow it there."""
    elsewhere: dict[str, list[Record]] = {}

    def whole_plan() -> Act | None:
        elsewhere.clear()
        if (act := plan()) is None:
            return None
        act = act.including(*_consequences(workspace, caller, act))
        for record in act.records:
            elsewhere.setdefault(_home(workspace, record, act, store), []).append(record)
        return replace(act, records=tuple(elsewhere.pop(store, ())))

    written = commit_act(workspace, caller, store, whole_plan)
    for name in workspace.stores.keys() & elsewhere.keys():
        reason = f"Follows from {(written.commit or '')[:10]} in the {store} store."
        follow_up = Act("friction", tuple(elsewhere[name]), reason, title="Settle across stores")
        commit_act(workspace, caller, name, lambda act=follow_up: act)  # type: ignore[misc]
    return written
