"""Settle a friction: keep one side, give each side its own scope, or dismiss it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.recall.gate import group_of
from gitmem.recall.shell.moments import MOMENTS
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_globs
from gitmem.records.layout import new_id
from gitmem.records.record import STANDING, Entry, Record, StoreName
from gitmem.records.text import one_line
from gitmem.remember import frictions
from gitmem.remember.commit import store_of


def _sides(workspace: Workspace, friction: Record) -> list[Entry]:
    return list(filter(None, map(workspace.catalog.get, friction.about)))


def store_for(workspace: Workspace, friction: Entry, result: str) -> StoreName:
    """The store to commit to. It is the project store if a shared side may change."""
    is_shared = any(side.store == "project" for side in _sides(workspace, friction.record))
    return "project" if is_shared and result != "dismissed" else store_of(friction)


def _named(sides: Sequence[Entry], prefix: str) -> Entry:
    fitting = [side for side in sides if prefix.strip() and side.id.startswith(prefix.strip())]
    if len(fitting) != 1:
        ids = " or ".join(side.id for side in sides)
        raise InvalidInput(f"{one_line(prefix)!r} is not one side of this friction", f"name {ids}")
    return fitting[0]


def _two_sides(workspace: Workspace, friction: Record) -> list[Entry]:
    if len(sides := _sides(workspace, friction)) != 2:
        raise Refused(
            f"{friction.id} is about one memory", "dismiss it, or supersede or retire that memory"
        )
    return sides


def winner_first(workspace: Workspace, friction: Record, keep: str) -> list[Entry]:
    winner = _named(sides := _two_sides(workspace, friction), keep)
    return sorted(sides, key=lambda side: side is not winner)


def _confirmed(record: Record) -> Record:
    """Turn a candidate into an active memory. Any other record is returned unchanged."""
    if not record.candidate:
        return record
    return replace(lifecycle.accepted(record), status="active")


def _in_place_of(request: Request, candidate: Record, loser: Record) -> Record:
    """A new memory with the candidate's text and the loser's kind and scope."""
    inherited = {
        name: getattr(loser, name) for name in ("kind", "tier", "pinned", "topic", "paths", "when")
    }
    return replace(
        candidate,
        id=new_id(),
        author=request.actor,
        status="decided" if loser.kind == "decision" else "active",
        similar=(),
        ref=None,
        thread=None,
        position=None,
        **inherited,
    )


def keep_winner(request: Request, winner: Entry, losers: Sequence[Entry]) -> list[Record]:
    """The changed records when `winner` is kept, and the losers and their rewordings are ended."""
    if winner.record.status not in STANDING:
        raise Refused(f"{winner.id} is {winner.record.status}, so it cannot be kept")
    members = {m.id: m for loser in losers for m in group_of(request.catalog, loser)}
    ended = [
        m
        for m in members.values()
        if m.record.status in (*STANDING, "quarantined") and m.id != winner.id
    ]
    kept, others = _confirmed(winner.record), []
    store = winner.store
    if winner.record.candidate and losers[0].record.kind == "hold":
        # An instruction that overrides a hold ends the hold, but does not become a rule itself.
        return [lifecycle.retire(entry.record) for entry in (*ended, winner)]
    if winner.record.candidate and losers[0].store != store:
        if not request.is_person:
            raise Refused(
                f"{winner.id} contains the user's private words, so only they can share it",
                "ask them, and quote their answer",
            )
        store, kept = losers[0].store, _in_place_of(request, kept, losers[0].record)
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
            raise InvalidInput(f"{one_line(scope)!r} is not a scope", "write ID=GLOB or ID=MOMENT")
        wanted.setdefault(_named(sides, prefix).id, []).extend(parse_globs(where))
    for id, places in wanted.items():
        when = tuple(place for place in places if place in MOMENTS)
        records[id] = replace(
            records[id], paths=tuple(p for p in places if p not in when), when=when
        )
    first, second = records.values()
    if (first.paths, first.when) == (second.paths, second.when):
        raise InvalidInput("both sides would have the same scope", "give them different ones")
    return [
        replace(r, distinct=tuple(sorted({*r.distinct, *records} - {r.id})))
        for r in (first, second)
    ]


def settle(
    request: Request, friction: Record, result: str, details: Mapping[str, Any]
) -> list[Record]:
    sides = _sides(request.workspace, friction)
    if result == "dismissed":
        # The instruction that raised the friction was a one-off, so its candidate is retired too.
        changed = [
            lifecycle.retire(s.record)
            for s in sides
            if s.record.candidate and s.record.status == "open"
        ]
    elif result == "kept":
        winner, loser = winner_first(request.workspace, friction, details["keep"])
        changed = keep_winner(request, winner, [loser])
    else:
        changed = _scoped(_two_sides(request.workspace, friction), details["scopes"])
    return [*changed, frictions.closed(friction)]
