"""Settle a friction: keep one side, give each side its own scope, or dismiss it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from gitmem.index.request import Request, require_person
from gitmem.index.workspace import Workspace
from gitmem.recall.context.scopes import matcher
from gitmem.recall.gate import group_of
from gitmem.recall.shell.moments import MOMENTS
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_globs
from gitmem.records.layout import new_id
from gitmem.records.record import ENDED, STANDING, Entry, Record, StoreName
from gitmem.records.rights import is_pinned_or_constitutional, is_protected
from gitmem.records.text import one_line
from gitmem.remember import frictions
from gitmem.remember.commit import store_of

Details = Mapping[str, Any]
_SIGNS_OF_A_PATH = frozenset("/.*?[{!")


def _sides(workspace: Workspace, friction: Record) -> list[Entry]:
    return list(filter(None, map(workspace.catalog.get, friction.about)))


def store_for(workspace: Workspace, friction: Entry, result: str, details: Details) -> StoreName:
    """The store to commit to. It is the project store if a shared side may change."""
    sides = _sides(workspace, friction.record)
    if result == "kept" and not details.get("share"):
        ordered = winner_first(workspace, friction.record, details["keep"])
        sides = [side for side in ordered if side.store != "followed"][:1]
    is_shared = any(side.store == "project" for side in sides)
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


def _in_place_of(request: Request, private: Record, loser: Record) -> Record:
    """A new shared memory with the private one's text. A candidate takes the loser's scope."""
    if private.candidate:
        names = ("kind", "tier", "topic", "paths", "when")
        private = replace(_confirmed(private), **{name: getattr(loser, name) for name in names})
    unshared: dict[str, Any] = dict.fromkeys(("ref", "thread", "position", "told_to", "quote"))
    unshared |= dict.fromkeys(("similar", "distinct", "supersedes", "suspends"), ())
    return replace(
        private,
        id=new_id(),
        author=request.actor,
        status="decided" if private.kind == "decision" else "active",
        **unshared,
    )


def _with_standing_of(kept: Record, loser: Record) -> Record:
    """What takes the place of a pinned or constitutional memory takes its place in the core."""
    if loser.tier == "constitutional" and not kept.expires:
        return replace(
            kept, tier="constitutional", refresh=None, pinned=kept.pinned or loser.pinned
        )
    return replace(kept, pinned=True) if is_pinned_or_constitutional(loser) else kept


def keep_winner(
    request: Request, winner: Entry, loser: Entry, *, share: bool = False
) -> list[Record]:
    """The changed records when `winner` is kept, and the loser and its rewordings give way.

    A private winner only suspends the team's memories on this machine, unless it is to be shared.
    A followed memory cannot be changed, so it too is only suspended.
    """
    if winner.record.status not in STANDING:
        raise Refused(f"{winner.id} is {winner.record.status}, so it cannot be kept")
    if winner.store == "followed":
        return [lifecycle.retire(loser.record)]
    live = [m for m in group_of(request.catalog, loser) if m.record.status not in ENDED]
    # Nobody was asked about these, so each gets a friction of its own.
    firm = [m for m in live if m.id not in (loser.id, winner.id) and _outranks(m, loser)]
    losers = [m for m in live if m.id != winner.id and m not in firm]
    kept, store, moved = _confirmed(winner.record), winner.store, []
    if share and store != "project":
        require_person(request, "share a private memory")
        kept, store = _in_place_of(request, winner.record, loser.record), "project"
        moved = [lifecycle.retire(winner.record)] if winner.store == "private" else []
    suspended = [m.id for m in losers if m.store in ("project", "followed") and m.store != store]
    replaced = [m.id for m in losers if m.store == store]
    if loser.id in (*replaced, *suspended) and request.is_person and loser.store != "followed":
        kept = _with_standing_of(kept, loser.record)
    kept = replace(
        lifecycle.seen_by(kept, request.actor),
        supersedes=(*kept.supersedes, *replaced),
        suspends=(*kept.suspends, *suspended),
        distinct=(*kept.distinct, *suspended),
    )
    ended = (
        (lifecycle.supersede if m.id in replaced else lifecycle.retire)(m.record)
        for m in losers
        if m.id not in suspended
    )
    opened = (
        frictions.for_conflict(request, new_id(), m.record, kept, "this one was not asked about")
        for m in firm
    )
    return [kept, *ended, *moved, *opened]


def _outranks(rewording: Entry, side: Entry) -> bool:
    firmer = (is_pinned_or_constitutional, is_protected)
    return rewording.record.status in STANDING and any(
        is_firm(rewording.record) and not is_firm(side.record) for is_firm in firmer
    )


def _places(request: Request, where: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globs and the moments in it. A plain word that is neither would hide the memory."""
    places = parse_globs(where)
    when = tuple(place for place in places if place in MOMENTS)
    paths = tuple(place for place in places if place not in when)
    for word in (path for path in paths if not _SIGNS_OF_A_PATH.intersection(path)):
        if not any(map(matcher(word), request.checkout.files())):
            raise InvalidInput(
                f"{one_line(word)!r} is no file or folder of this project, and no moment",
                f"give a glob or one of {', '.join(MOMENTS)}; "
                "for anything else, say it in the memory's text and dismiss the friction",
            )
    return paths, when


def _scoped(request: Request, sides: Sequence[Entry], scopes: Sequence[str]) -> list[Record]:
    """Globs replace a side's globs, and moments its moments. What is not given stays."""
    records = {side.id: _confirmed(side.record) for side in sides}
    wanted: dict[str, list[str]] = {}
    for scope in scopes:
        prefix, _, where = scope.partition("=")
        if not where.strip():
            raise InvalidInput(f"{one_line(scope)!r} is not a scope", "write ID=GLOB or ID=MOMENT")
        wanted.setdefault(_named(sides, prefix).id, []).append(where)
    for id, places in wanted.items():
        paths, when = _places(request, ",".join(places))
        old = records[id]
        records[id] = replace(old, paths=paths or old.paths, when=when or old.when)
    first, second = records.values()
    if (first.paths, first.when) == (second.paths, second.when):
        raise InvalidInput("both sides would have the same scope", "give them different ones")
    return [
        replace(r, distinct=tuple(sorted({*r.distinct, *records} - {r.id})))
        for r in (first, second)
    ]


def settle(request: Request, friction: Record, result: str, details: Details) -> list[Record]:
    changed = []
    if result == "kept":
        winner, loser = winner_first(request.workspace, friction, details["keep"])
        changed = keep_winner(request, winner, loser, share=bool(details.get("share")))
    elif result == "scoped":
        changed = _scoped(request, _two_sides(request.workspace, friction), details["scopes"])
    return [*changed, frictions.closed(friction)]
