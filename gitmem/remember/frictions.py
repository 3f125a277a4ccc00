"""Open and close frictions. A friction is a record that asks a person to settle something."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records import lifecycle
from gitmem.records.kinds import CONFLICT_ADVICE, friction
from gitmem.records.layout import derived_id, new_id
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record, StoreName
from gitmem.records.rights import is_moot
from gitmem.remember.build import PlannedMemories


def new_friction(request: Request, summary: str, sides: Sequence[Record], advice: str) -> Record:
    return friction(summary, sides, advice, id=new_id(), author=request.actor, created=request.now)


def conflict_id(one: Sequence[Entry], other: Sequence[Entry]) -> str:
    """Return the id for a conflict between two groups of rewordings. All clones agree on it."""
    first = (min(group, key=lambda e: (e.record.created, e.id)).id for group in (one, other))
    return derived_id("conflict", *sorted(first))


def for_conflict(request: Request, id: str, one: Record, other: Record, reason: str) -> Record:
    """Build a conflict's friction. If both sides have the same time, `one` is the earlier."""
    sides = sorted((one, other), key=lambda side: side.created)
    summary = f"Two memories conflict: {reason}."
    return friction(
        summary, sides, CONFLICT_ADVICE, id=id, author=request.actor, created=request.now
    )


def notice(opened: Record) -> str:
    if len(opened.about) == 1:
        return f"a person must settle the friction {opened.id}, about {opened.about[0]}"
    earlier, later = opened.about
    return f"the memory {later} conflicts with {earlier}; see the friction {opened.id}"


def open_about(workspace: Workspace, id: str) -> list[Entry]:
    return [e for e in workspace.catalog.linking_to(id, "about") if e.record.status == "open"]


def closed(record: Record) -> Record:
    return replace(record, status="retired")


def _consequences(request: Request, plan: Plan) -> Iterator[Record]:
    """Yield the other records that change as a result of the plan."""
    lookup = PlannedMemories(request.workspace, plan.records).get
    for record in plan.records:
        if record.status in ("superseded", "retired"):
            about = (entry.record for entry in open_about(request.workspace, record.id))
            yield from (closed(other) for other in about if is_moot(other, lookup))
        if record.kind == "friction" and record.status == "retired" and request.is_person:
            # Dismissing a report says that the memory is sound, so its warning goes too.
            for side in filter(None, map(lookup, record.about)):
                if side.failure and side.status in STANDING and not side.followed_from:
                    yield lifecycle.cleared(side, by_person=True)


def _store_for(workspace: Workspace, record: Record, plan: Plan, store: StoreName) -> StoreName:
    """Choose a record's store. A friction quotes its sides, so one across two stores is private."""
    stored = workspace.catalog.in_store(store, record.id) or workspace.catalog.get(record.id)
    # An import may bring in an id that another store has too.
    home = stored and stored.store
    if (
        home
        and home != "reference"
        and home != "followed"
        and (plan.op != "import" or record.about)
    ):
        return home
    sides = map(workspace.catalog.get, record.about)
    return store if all(side is None or side.store == store for side in sides) else "private"


def settle(
    request: Request, store: StoreName, plan: Plan
) -> tuple[Plan, dict[StoreName, list[Record]]]:
    """Add the frictions that the plan settles. Return other stores' records separately."""
    if plan.is_a_move:
        return plan, {}
    homes: dict[StoreName, list[Record]] = {}
    for record in plan.including(*_consequences(request, plan)).records:
        homes.setdefault(_store_for(request.workspace, record, plan, store), []).append(record)
    return replace(plan, records=tuple(homes.pop(store, ()))), homes
