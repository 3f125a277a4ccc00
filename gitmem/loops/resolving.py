"""The one way to close a loop. What the result may be depends on the kind of memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.acts import dictation, drafting
from gitmem.acts.change import Change
from gitmem.caller import Caller
from gitmem.errors import InvalidInput, Refused
from gitmem.learn import breaches, linking, neighbours
from gitmem.learn.frictions import commit_settling
from gitmem.loops import calibration, settling
from gitmem.model import lifecycle, outcomes
from gitmem.model.audit import Act
from gitmem.model.fields import parse_field
from gitmem.model.record import STANDING, Record
from gitmem.model.text import one_line
from gitmem.workspace import Workspace
from gitmem.write.commit import parse_reason, store_of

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
            f"{one_line(result)!r} is no result for a {record.kind}; use one of {choices}"
        )
    if missing := [name for name in _DETAILS.get(result, ()) if name not in details]:
        raise InvalidInput(f"the result {result} needs {missing[0]}; see `gitmem resolve --help`")
    if strays := sorted(details.keys() - set(_ALLOWED.get(result, ()))):
        raise InvalidInput(f"the result {result} takes no {strays[0]}")
    if record.status not in STANDING and not (record.kind == "hold" and record.lapsed):
        raise Refused(f"{record.id} is {record.status} already; see `gitmem why {record.id}`")


def _hold(record: Record, caller: Caller, until: object) -> list[Record]:
    if until is None:
        return [replace(lifecycle.retire(record), lapsed=None)]
    expires = parse_field("expires", until, today=caller.now.date())
    if expires < caller.now.date():
        raise InvalidInput(f"until: {expires} is past; release the hold instead")
    if record.has_failed and caller.is_person:
        record = outcomes.cleared(record, by_person=True)
    return [replace(record, status="active", expires=expires, lapsed=None)]


def _prediction(
    workspace: Workspace,
    caller: Caller,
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
        lesson = drafting.new_record(workspace, caller, text, fields)
        lessons = linking.linked(workspace, caller, lesson, neighbours.find(workspace, lesson))
        told["lesson"] = lesson.id
    extra = {**record.extra, **{name: value for name, value in told.items() if value}}
    return [replace(record, status="retired", extra=extra), *lessons]


def _reading(
    workspace: Workspace, record: Record, result: str, details: Mapping[str, Any]
) -> dictation.Reading:
    if result == "released":
        return dictation.ending(workspace, record)
    if result == "renewed":
        return dictation.prolonging(record)
    if result == "kept":
        winner, loser = settling.winner_first(workspace, record, details["keep"])
        return dictation.choosing(record, winner.record, loser.record)
    return dictation.Reading(lambda _: f"cannot stand for the result {result}", (record,))


def resolve(
    workspace: Workspace,
    caller: Caller,
    id: str,
    result: str,
    why: str,
    quote: str | None,
    given: Mapping[str, Any],
) -> Resolved:
    entry, result = workspace.catalog.find(id), result.strip().lower()
    details = {name: value for name, value in given.items() if value}
    _check(entry.record, result, details)
    happened = parse_reason(why, required=True)
    said = dictation.dictated(
        workspace, caller, quote, why, _reading(workspace, entry.record, result, details)
    )
    caller, reason = said.caller, parse_reason(said.why)
    if entry.record.kind == "regression":
        commit, guard = breaches.count(workspace, replace(caller, session=None), entry, reason)
        return Resolved(entry.id, result, commit, None, guard=guard)
    store = store_of(entry)
    if entry.record.kind == "friction":
        store = settling.home(workspace, entry, result)

    def plan() -> Act:
        record = workspace.catalog.find(entry.id).record
        _check(record, result, details)
        plans: dict[str, Callable[[], Sequence[Record]]] = {
            "hold": lambda: _hold(record, caller, details.get("until")),
            "prediction": lambda: _prediction(workspace, caller, record, result, happened, details),
            "friction": lambda: settling.settled(workspace, caller, record, result, details),
        }
        # A friction quotes its sides, and one of them may be private.
        title = (
            record.text.partition("\n")[0]
            if store == entry.store
            else "a conflict with an instruction"
        )
        trailers = {"Result": result, "About": " ".join(record.about)}
        ending = f"The friction {record.id} ends as {result}." * bool(record.about)
        return Act(
            "resolve",
            tuple(plans[record.kind]()),
            f"{reason}\n\n{ending}".strip(),
            f"[{result}] {title}",
            trailers=trailers,
        )

    written = commit_settling(workspace, caller, store, plan)
    if entry.record.kind == "prediction":
        calibration.keep_the_core_told(workspace, caller)
    lesson = (
        written.act.records[0].extra.get("lesson") if written.act and written.act.records else None
    )
    return Resolved(entry.id, written.action(result), written.commit, written.proposal, lesson)
