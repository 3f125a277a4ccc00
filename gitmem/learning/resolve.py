"""The one way to close a loop: a hold, a prediction, a friction or a regression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning import breaches, calibration
from gitmem.recall.gate import group_of
from gitmem.recall.shell.moments import MOMENTS
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_field, parse_globs
from gitmem.records.layout import new_id
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Entry, Record, StoreName
from gitmem.records.text import one_line
from gitmem.remember import dictation, drafts, frictions, neighbours
from gitmem.remember.change import Change
from gitmem.remember.commit import commit_plan, parse_reason, store_of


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
    """An instruction that was only overheard is now meant to stand."""
    if not record.extra.get("candidate"):
        return record
    return replace(lifecycle.accepted(record), status="active")


def keeping(request: Request, winner: Entry, losers: Sequence[Entry]) -> list[Record]:
    if winner.record.status not in STANDING:
        raise Refused(f"{winner.id} is {winner.record.status}, so it cannot be the one that stands")
    members = {m.id: m for loser in losers for m in group_of(request.catalog, loser)}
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
        if not request.is_person:
            raise Refused(
                f"{winner.id} holds the user's private words, so only they can share it",
                "quote their answer",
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
            author=request.actor,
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
        raise InvalidInput("both sides would have the same scope", "give them different ones")
    return [
        replace(r, distinct=tuple(sorted({*r.distinct, *records} - {r.id})))
        for r in (first, second)
    ]


def settled(
    request: Request, friction: Record, result: str, details: Mapping[str, Any]
) -> list[Record]:
    sides = _sides(request.workspace, friction)
    if result == "dismissed":
        # A one-off instruction goes with the question that it raised.
        changed = [
            lifecycle.retire(s.record)
            for s in sides
            if s.record.extra.get("candidate") and s.record.status == "open"
        ]
    elif result == "kept":
        winner, loser = winner_first(request.workspace, friction, details["keep"])
        changed = keeping(request, winner, [loser])
    else:
        changed = _scoped(_two_sides(request.workspace, friction), details["scopes"])
    return [*changed, frictions.closed(friction)]


RESULTS = {
    "hold": ("released", "renewed"),
    "prediction": ("right", "wrong", "void"),
    "friction": ("kept", "scoped", "dismissed"),
    "regression": ("recurred",),
}
# The detail that a result cannot do without, and those that it may have.
_DETAILS = {"renewed": ("until",), "kept": ("keep",), "scoped": ("scopes",)}
_ALLOWED = {**_DETAILS, **dict.fromkeys(RESULTS["prediction"], ("difference", "lesson"))}


@dataclass(frozen=True)
class Resolved(Change):
    """`action` is the result, or "proposed". `lesson` is the id of a prediction's lesson, and
    `guard` the name of the proposal that a recurrence led to."""

    lesson: str | None = None
    guard: str | None = None

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"lesson": self.lesson, "guard": self.guard}


def _check(record: Record, result: str, details: Mapping[str, Any]) -> None:
    if record.kind not in RESULTS:
        kinds = ", ".join(RESULTS) + "; any memory can be decided, reopened or retired"
        raise Refused(f"{record.id} is a {record.kind}, and only these are resolved: {kinds}")
    if result not in RESULTS[record.kind]:
        choices = ", ".join(RESULTS[record.kind])
        raise InvalidInput(
            f"{one_line(result)!r} is no result for a {record.kind}", f"use one of {choices}"
        )
    if missing := [name for name in _DETAILS.get(result, ()) if name not in details]:
        raise InvalidInput(f"the result {result} needs {missing[0]}", "see `gitmem resolve --help`")
    if strays := sorted(details.keys() - set(_ALLOWED.get(result, ()))):
        raise InvalidInput(f"the result {result} takes no {strays[0]}")
    if record.status not in STANDING and not (record.kind == "hold" and record.lapsed):
        raise Refused(f"{record.id} is {record.status} already", f"see `gitmem why {record.id}`")


def _hold(record: Record, request: Request, until: object) -> list[Record]:
    if until is None:
        return [replace(lifecycle.retire(record), lapsed=None)]
    expires = parse_field("expires", until, today=request.today)
    if expires < request.today:
        raise InvalidInput(f"until: {expires} is past", "release the hold instead")
    if record.has_failed and request.is_person:
        record = lifecycle.cleared(record, by_person=True)
    return [replace(record, status="active", expires=expires, lapsed=None)]


def _prediction(
    request: Request,
    record: Record,
    result: str,
    happened: str,
    details: Mapping[str, Any],
) -> list[Record]:
    told = {
        "result": result,
        "happened": happened,
        "difference": parse_reason(details.get("difference")),
    }
    lessons: list[Record] = []
    if text := details.get("lesson"):
        fields = {"kind": "lesson", "topic": record.topic, "prediction": record.id}
        lesson = drafts.new_record(request, text, fields)
        lessons = neighbours.linked(request, lesson, neighbours.find(request.workspace, lesson))
        told["lesson"] = lesson.id
    extra = {**record.extra, **{name: value for name, value in told.items() if value}}
    return [replace(record, status="retired", extra=extra), *lessons]


def _reading(
    workspace: Workspace, record: Record, result: str, details: Mapping[str, Any]
) -> dictation.QuoteCheck:
    if result == "released":
        return dictation.check_ends(workspace, record)
    if result == "renewed":
        return dictation.check_renews(record)
    if result == "kept":
        winner, loser = winner_first(workspace, record, details["keep"])
        return dictation.check_chooses(record, winner.record, loser.record)
    return dictation.QuoteCheck(lambda _: f"cannot stand for the result {result}", (record,))


def resolve(
    request: Request,
    id: str,
    result: str,
    why: str,
    quote: str | None,
    given: Mapping[str, Any],
) -> Resolved:
    entry, result = request.catalog.find(id), result.strip().lower()
    details = {name: value for name, value in given.items() if value}
    _check(entry.record, result, details)
    happened = parse_reason(why, required=True)
    said = dictation.dictated(
        request, quote, why, _reading(request.workspace, entry.record, result, details)
    )
    request, reason = said.request, parse_reason(said.why)
    if entry.record.kind == "regression":
        commit, guard = breaches.count(replace(request, session=None), entry, reason)
        return Resolved(entry.id, result, commit, None, guard=guard)
    store = store_of(entry)
    if entry.record.kind == "friction":
        store = home(request.workspace, entry, result)

    def make_plan() -> Plan:
        record = request.catalog.find(entry.id).record
        _check(record, result, details)
        plans: dict[str, Callable[[], Sequence[Record]]] = {
            "hold": lambda: _hold(record, request, details.get("until")),
            "prediction": lambda: _prediction(request, record, result, happened, details),
            "friction": lambda: settled(request, record, result, details),
        }
        # A friction quotes its sides, and one of them may be private.
        title = (
            record.text.partition("\n")[0]
            if store == entry.store
            else "a conflict with an instruction"
        )
        trailers = {"Result": result, "About": " ".join(record.about)}
        ending = f"The friction {record.id} ends as {result}." * bool(record.about)
        return Plan(
            "resolve",
            tuple(plans[record.kind]()),
            f"{reason}\n\n{ending}".strip(),
            f"[{result}] {title}",
            trailers=trailers,
        )

    written = commit_plan(request, store, make_plan)
    if entry.record.kind == "prediction":
        calibration.keep_the_core_told(request)
    lesson = (
        written.plan.records[0].extra.get("lesson")
        if written.plan and written.plan.records
        else None
    )
    return Resolved(entry.id, written.action(result), written.commit, written.proposal, lesson)
