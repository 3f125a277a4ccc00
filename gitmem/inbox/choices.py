"""The verdicts that fit each item of the inbox, and each memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gitmem.records.record import STANDING, Entry, Record
from gitmem.records.result import JsonResult

Needed = Literal["why", "text", "scopes", "until", "outcome"]


@dataclass(frozen=True)
class Choice(JsonResult):
    """A verdict that can be given. One that `needs` nothing takes a single step."""

    verdict: str
    label: str
    needs: tuple[Needed, ...] = ("why",)


_REVALIDATE, _RETIRE = Choice("revalidate", "Revalidate"), Choice("retire", "Retire")
_OF_A_FAILURE = (_REVALIDATE, Choice("replace", "Replace", ("text", "why")), _RETIRE)
_OF_SOMETHING_NEW = (
    Choice("keep", "Keep", ()),
    Choice("reword", "Reword", ("text",)),
    Choice("drop", "Drop", ()),
    Choice("share", "Share with the team", ()),
)
BY_KIND = {
    "quarantine": _OF_A_FAILURE,
    "rule": _OF_SOMETHING_NEW,
    "candidate": _OF_SOMETHING_NEW,
    "decision": (Choice("decide", "Keep it decided"), *_OF_A_FAILURE[1:]),
    "hold": (Choice("released", "Release"), Choice("renewed", "Renew", ("until", "why"))),
    "guard": (Choice("unguard", "Remove the guard", ()), Choice("guard", "Keep the guard", ())),
    "prediction": (Choice("right", "Right"), Choice("wrong", "Wrong"), Choice("void", "Void")),
}
UNDO = Choice("undo", "Take back", ())


def of_proposal(rule: str | None, *, can_approve: bool, can_reword: bool) -> Iterator[Choice]:
    is_confirmation = rule == "refresh"
    if can_approve:
        yield Choice("approve", "Still true" if is_confirmation else "Approve", ())
    if can_approve and can_reword:
        yield Choice("reword", "Reword", ("text",))
    if is_confirmation:
        yield _RETIRE
    yield Choice("decline", "Decline")


def of_friction(sides: Sequence[Entry]) -> Iterator[Choice]:
    if len(sides) == 1:
        yield from _OF_A_FAILURE
        return
    for number, (side, other) in enumerate(zip(sides, sides[::-1], strict=True), 1):
        is_against_the_team = other.store == "project" and side.store in ("private", "user")
        if side.record.status not in STANDING:
            continue
        whom = " for me" if is_against_the_team else ""
        yield Choice(f"keep-{number}", f"Keep side {number}{whom}")
        if is_against_the_team:
            yield Choice(f"share-{number}", f"Keep side {number} for the team")
    if sides and all(side.store != "followed" for side in sides):
        yield Choice("scope", "Scope both", ("scopes", "why"))
    yield Choice("dismiss", "Both stand" if sides else "Dismiss")


def of_memory(record: Record) -> Iterator[Choice]:
    """What a person can do to any memory that they come across."""
    if record.followed_from:
        return
    if record.status in STANDING:
        yield Choice("edit", "Edit", ("text",))
        yield Choice("outcome", "Report an outcome", ("outcome",))
    if record.pinned or record.status in STANDING:
        yield Choice("unpin", "Unpin") if record.pinned else Choice("pin", "Pin")
    if record.status == "retired":
        yield Choice("reopen", "Reopen")
    elif record.status == "quarantined":
        yield from _OF_A_FAILURE
    elif record.status in STANDING:
        yield from (_REVALIDATE, _RETIRE)
