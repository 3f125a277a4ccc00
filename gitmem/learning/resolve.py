"""`gitmem resolve`: settle a hold, a prediction, a friction or a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.learning import breaches, calibration
from gitmem.learning.resolve_friction import settle, store_for, winner_first
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.fields import parse_field
from gitmem.records.plan import Plan
from gitmem.records.record import STANDING, Record
from gitmem.records.text import one_line
from gitmem.remember import dictation, drafts, neighbours
from gitmem.remember.commit import commit_plan, parse_reason, store_of
from gitmem.remember.results import Change

RESULTS = {
    "hold": ("released", "renewed"),
    "prediction": ("right", "wrong", "void"),
    "friction": ("kept", "scoped", "dismissed"),
    "regression": ("recurred",),
}
# These are the details that each result requires, and the details that it accepts.
_REQUIRED_DETAILS = {"renewed": ("until",), "kept": ("keep",), "scoped": ("scopes",)}
# The command line and the MCP tool name a detail differently, and both get the same error.
_HOW_TO_GIVE = {
    "until": "give the hold's new last day with `--until DATE`, or over MCP as details.until",
    "keep": "name the memory that is right with `--keep ID`, or over MCP as details.keep",
    "scopes": "say where a side applies with `--scope ID=GLOB`, or over MCP as details.scopes",
}
_ALLOWED = {
    **_REQUIRED_DETAILS,
    "kept": ("keep", "share"),
    **dict.fromkeys(RESULTS["prediction"], ("difference", "lesson")),
}


@dataclass(frozen=True)
class Resolved(Change):
    """The result of `resolve`. `action` is the result that was given, or "proposed".

    `lesson` is the id of a prediction's lesson. `guard` is the name of the proposal that a
    recurring regression led to.
    """

    lesson: str | None = None
    guard: str | None = None


def _check(record: Record, result: str, details: Mapping[str, Any]) -> None:
    if record.kind not in RESULTS:
        raise Refused(
            f"{record.id} is a {record.kind}, and only these are resolved: {', '.join(RESULTS)}",
            "any memory can be decided, reopened or retired",
        )
    if result not in RESULTS[record.kind]:
        choices = ", ".join(RESULTS[record.kind])
        raise InvalidInput(
            f"{one_line(result)!r} is not a result for a {record.kind}", f"use one of {choices}"
        )
    if missing := [name for name in _REQUIRED_DETAILS.get(result, ()) if name not in details]:
        sides = f" (ID is {' or '.join(record.about)})" if record.about else ""
        raise InvalidInput(
            f"the result {result} needs a value for {missing[0]}", _HOW_TO_GIVE[missing[0]] + sides
        )
    if unexpected := sorted(details.keys() - set(_ALLOWED.get(result, ()))):
        raise InvalidInput(f"the result {result} takes no {unexpected[0]}", "leave it out")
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
    given = {name: value for name, value in told.items() if value}
    return [replace(record, status="retired").with_details(given), *lessons]


def _quote_check(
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


def _plan(
    record: Record, result: str, records: Sequence[Record], reason: str, *, may_quote: bool
) -> Plan:
    title = record.text.partition("\n")[0] if may_quote else "a conflict with an instruction"
    if record.about:
        reason += f"\n\nThe friction {record.id} ends as {result}."
    trailers = {"Result": result, "About": " ".join(record.about)}
    return Plan("resolve", tuple(records), reason.strip(), f"[{result}] {title}", trailers=trailers)


def _lesson_id(plan: Plan | None) -> str | None:
    lesson = plan.records[0].lesson if plan and plan.records else None
    return str(lesson) if lesson else None


def resolve(
    request: Request, id: str, result: str, why: str, quote: str | None, given: Mapping[str, Any]
) -> Resolved:
    entry, result = request.catalog.find(id), result.strip().lower()
    details = {name: value for name, value in given.items() if value}
    _check(entry.record, result, details)
    happened = parse_reason(why, required=True)
    said = dictation.dictated(
        request, quote, why, _quote_check(request.workspace, entry.record, result, details)
    )
    request, reason = said.request, parse_reason(said.why)
    if entry.record.kind == "regression":
        commit, guard = breaches.count(replace(request, session=None), entry, reason)
        return Resolved(entry.id, result, commit, None, guard=guard)
    store = store_of(entry)
    if entry.record.kind == "friction":
        store = store_for(request.workspace, entry, result, details)

    def make_plan() -> Plan:
        record = request.catalog.find(entry.id).record
        _check(record, result, details)
        if record.kind == "hold":
            records = _hold(record, request, details.get("until"))
        elif record.kind == "prediction":
            records = _prediction(request, record, result, happened, details)
        else:
            records = settle(request, record, result, details)
        # A friction quotes its sides, and one may be private, so it is not quoted in another store.
        plan = _plan(record, result, records, reason, may_quote=store == entry.store)
        shares = {"Shares": records[0].id} if details.get("share") else {}
        return replace(plan, trailers={**plan.trailers, **shares})

    written = commit_plan(request, store, make_plan)
    if entry.record.kind == "prediction":
        calibration.update_bias_memory(replace(request, act=None))
    lesson = _lesson_id(written.plan)
    return Resolved(entry.id, written.action(result), written.commit, written.proposal, lesson)
