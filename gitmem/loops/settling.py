"""What each way of ending a friction does to its sides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused
from gitmem.learn import frictions
from gitmem.model import lifecycle
from gitmem.model.entry import Entry
from gitmem.model.fields import parse_globs
from gitmem.model.layout import new_id
from gitmem.model.record import STANDING, Record, StoreName
from gitmem.model.text import one_line
from gitmem.recall.groups import group_of
from gitmem.signals.moments import MOMENTS
from gitmem.workspace import Workspace
from gitmem.write.commit import store_of


def _sides(workspace: Workspace, friction: Record) -> list[Entry]:
    return list(filter(None, map(workspace.catalog.get, friction.about)))


def home(workspace: Workspace, friction: Entry, result: str) -> StoreName:
    """Where the shared side may change, the project store must agree first."""
    is_shared = any(side.store == "project" for side in _sides(workspace, friction.record))
    return "project" if is_shared and result != "dismissed" else store_of(friction)


def _named(sides: Sequence[Entry], prefix: str) -> Entry:
    fitting = [side for side in sides if prefix.strip() and side.id.startswith(prefix.strip())]
    if len(fitting) != 1:
        ids = " or ".join(side.id for side in sides)
        raise InvalidInput(f"{one_line(prefix)!r} is not one side of this friction; name {ids}")
    return fitting[0]


def _two_sides(workspace: Workspace, friction: Record) -> list[Entry]:
    if len(sides := _sides(workspace, friction)) != 2:
        raise Refused(
            f"{friction.id} is about one memory; dismiss it, or supersede or retire that memory"
        )
    return sides


def winner_first(workspace: Workspace, friction: Record, keep: str) -> list[Entry]:
    winner = _named(sides := _two_sides(workspace, friction), keep)
    return sorted(sides, key=lambda side: side is not winner)


def _confirmed(record: Record) -> Record:
    """An instruction that was only overheard is now meant to stand."""
    if not record.extra.get("candidate"):
        return record
    return replace(lifecycle.kept(record), status="active")


def keeping(
    workspace: Workspace, caller: Caller, winner: Entry, losers: Sequence[Entry]
) -> list[Record]:
    if winner.record.status not in STANDING:
        raise Refused(f"{winner.id} is {winner.record.status}, so it cannot be the one that stands")
    members = {m.id: m for loser in losers for m in group_of(workspace.catalog, loser)}
    ended = [
        m
        for m in members.values()
        if m.record.status in (*STANDING, "quarantined") and m.id != winner.id
    ]
    kept, others = _confirmed(winner.record), []
    store = winner.store
    if winner.record.extra.get("candidate") and losers[0].record.kind == "hold":
        # An order that breaks a hold ends the hold, and is no rule in its place.
        return [lifecycle.retire(entry.record) for entry in (*ended, winner)]
    if winner.record.extra.get("candidate") and losers[0].store != store:
        if not caller.is_person:
            raise Refused(
                f"{winner.id} holds the user's private words, so only they can share it; quote "
                "their answer"
            )
        # It takes the place of the memory that it beat, in that one's store.
        store, like = losers[0].store, losers[0].record
        inherited = {
            name: getattr(like, name)
            for name in ("kind", "tier", "pinned", "topic", "paths", "when")
        }
        kept = replace(
            kept,
            id=new_id(),
            author=caller.actor,
            similar=(),
            ref=None,
            thread=None,
            position=None,
            **inherited,
        )
        kept = replace(kept, status="decided" if kept.kind == "decision" else "active")
        others = [lifecycle.retire(winner.record)]
    replaced = [member.id for member in ended if member.store == store]
    return [
        replace(kept, supersedes=(*kept.supersedes, *replaced)),
        *((lifecycle.supersede if m.id in replaced else lifecycle.retire)(m.record) for m in ended),
        *others,
    ]


def _scoped(sides: Sequence[Entry], scopes: Sequence[str]) -> list[Record]:
    records = {side.id: _confirmed(side.record) for side in sides}
    wanted: dict[str, list[str]] = {}
    for scope in scopes:
        prefix, _, where = scope.partition("=")
        if not where.strip():
            raise InvalidInput(f"a scope is ID=GLOB or ID=MOMENT, not {one_line(scope)!r}")
        wanted.setdefault(_named(sides, prefix).id, []).extend(parse_globs(where))
    for id, places in wanted.items():
        when = tuple(place for place in places if place in MOMENTS)
        records[id] = replace(
            records[id], paths=tuple(p for p in places if p not in when), when=when
        )
    first, second = records.values()
    if (first.paths, first.when) == (second.paths, second.when):
        raise InvalidInput("both sides would have the same scope; give them different ones")
    return [
        replace(r, distinct=tuple(sorted({*r.distinct, *records} - {r.id})))
        for r in (first, second)
    ]


def settled(
    workspace: Workspace, caller: Caller, friction: Record, result: str, details: Mapping[str, Any]
) -> list[Record]:
    sides = _sides(workspace, friction)
    if result == "dismissed":
        # A one-off instruction goes with the question that it raised.
        changed = [
            lifecycle.retire(s.record)
            for s in sides
            if s.record.extra.get("candidate") and s.record.status == "open"
        ]
    elif result == "kept":
        winner, loser = winner_first(workspace, friction, details["keep"])
        changed = keeping(workspace, caller, winner, [loser])
    else:
        changed = _scoped(_two_sides(workspace, friction), details["scopes"])
    return [*changed, frictions.closed(friction)]
