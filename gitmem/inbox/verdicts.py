"""Work out what a verdict would do, and give it. Both run the same code, so they cannot differ."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from gitmem.inbox import choices, effects, matter
from gitmem.inbox.effects import Effects
from gitmem.inbox.matter import Matter
from gitmem.index.request import Act, Plans, Request, require_person
from gitmem.learning import outcome, resolve, revalidate
from gitmem.records import lifecycle
from gitmem.records.errors import InvalidInput, NotFound, Refused
from gitmem.records.fields import with_text
from gitmem.records.guard import without_guard
from gitmem.records.record import Record, Status
from gitmem.records.text import one_line
from gitmem.remember import change, remember, sameness
from gitmem.remember.results import Change
from gitmem.team import publish, review, undo

_Done = TypeVar("_Done", bound=Change)
_SOME_REASON = "No reason has been given yet."


@dataclass(frozen=True)
class Answers:
    """What the person adds to a verdict. `texts` and `scopes` are by a memory's id. For a bad
    `outcome`, a text is what is true instead."""

    why: str | None = None
    texts: Mapping[str, str] = field(default_factory=dict)
    scopes: Mapping[str, str] = field(default_factory=dict)
    until: str | None = None
    outcome: str | None = None


class _Verdict:
    """One verdict on one matter. Each is a call that a command makes too."""

    def __init__(self, request: Request, about: Matter, name: str, answers: Answers) -> None:
        self._request, self._matter, self._name, self._answers = request, about, name, answers
        self._why = answers.why or ""
        # A verdict on a friction about one memory is a verdict on that memory.
        self._id = about.about[0].id if len(about.about) == 1 else about.id

    def _text(self) -> str:
        if not (text := self._answers.texts.get(self._id, "").strip()):
            raise InvalidInput(f"{self._name} needs a text", "give the new words")
        return text

    def _of_proposal(self) -> Change:
        request, name, why = self._request, self._matter.id, self._why
        if self._name in ("approve", "reword"):
            if self._name == "reword" and not self._answers.texts:
                self._text()
            texts = self._answers.texts
            return Change.of(name, "approved", review.approve(request, name, why, texts)[1])
        retires = self._name == "retire"
        written = review.decline(request, name, why, retires=retires)[1]
        return Change.of(name, "retired" if retires else "declined", written)

    def _resolve(self, result: str, **details: object) -> Change:
        return resolve.resolve(self._request, self._matter.id, result, self._why, None, details)

    def _keep_side(self) -> Change:
        how, _, number = self._name.partition("-")
        side = self._matter.about[int(number) - 1].id
        done = self._resolve("kept", keep=side, share=how == "share")
        return replace(done, id=side, action="shared" if how == "share" else "kept")

    def _scope(self) -> Change:
        given = self._answers.scopes.items()
        if not (scopes := [f"{id}={where}" for id, where in given if where.strip()]):
            raise InvalidInput("no scope was given", "say where at least one side applies")
        return self._resolve("scoped", scopes=scopes)

    def _is_opposed(self, one: str, other: str) -> bool:
        models = self._request.workspace.judging_models(one)
        return sameness.compare(one, [other], *models)[0].relation == "conflict"

    def _keep(self) -> Change:
        text, actor = self._text() if self._name == "reword" else None, self._request.actor

        def step(record: Record) -> Record:
            if text and record.guard_soft and self._is_opposed(text, record.text):
                record = replace(without_guard(record), quote=None)
            record = with_text(record, text) if text else record
            if record.candidate:
                status: Status = "decided" if record.kind == "decision" else "active"
                record = replace(lifecycle.accepted(record), status=status)
            return lifecycle.seen_by(record, actor)

        why = self._why or "The user kept it."
        done = change.change(self._request, "edit", self._id, step, why)
        return replace(done, action="kept") if done.commit else done

    def _keep_guard(self) -> Change:
        if self._request.act:
            self._request.act.show([])
        self._request.ledger.blocks.forget(self._id)
        return Change(self._id, "kept", None, None)

    def _report(self) -> Change:
        if not (result := self._answers.outcome):
            raise InvalidInput("no outcome was chosen", "choose good, unhelpful or bad")
        instead = self._answers.texts.get(self._id, "").strip() if result == "bad" else ""
        how = cast(outcome.Outcome, result)
        done = outcome.report(
            self._request, how, [self._id], why=self._why, instead=instead or None
        )
        withheld = ("it is withheld from now on",) if done.quarantined else ()
        return Change(self._id, f"reported as {result}", done.commit, None, warnings=withheld)

    def _replace(self) -> Change:
        request, old = self._request, [self._id]
        done = remember.remember(request, self._text(), {}, supersedes=old, why=self._why)
        return Change(self._id, "replaced", done.commit, None, warnings=done.warnings)

    def give(self) -> Change:
        request, id, why, name = self._request, self._id, self._why, self._name
        if name == "undo":
            return undo.undo(request, id, why)
        if self._matter.proposal:
            return self._of_proposal()
        if name in ("retire", "reopen", "decide"):
            return change.rule_on(request, name, id, why, None)
        if name in ("released", "renewed", "right", "wrong", "void"):
            return self._resolve(name, until=self._answers.until)
        calls: dict[str, Callable[[], Change]] = {
            "scope": self._scope,
            "dismiss": lambda: self._resolve("dismissed"),
            "keep": self._keep,
            "reword": self._keep,
            "drop": lambda: change.rule_on(request, "retire", id, why or "It was dropped.", None),
            "share": lambda: Change.of(id, "shared", publish.publish(request, id, why)[1]),
            "edit": lambda: change.edit(request, id, self._text(), {}, why),
            "replace": self._replace,
            "outcome": self._report,
            "revalidate": lambda: revalidate.revalidate(
                request, id, why=why, approve=None, cites=()
            ),
            "pin": lambda: change.change(request, "pin", id, lifecycle.pin, why),
            "unpin": lambda: change.change(request, "unpin", id, lifecycle.unpin, why),
            "unguard": lambda: change.drop_guard(request, id, why),
            "guard": self._keep_guard,
        }
        return calls.get(name, self._keep_side)()


def _matter_for(request: Request, id: str, verdict: str) -> Matter:
    require_person(request, "give a verdict")
    if verdict == "undo":
        return Matter(id, None, None, (), (), (choices.UNDO,), "")
    return matter.find(request, id)


def _require_offered(found: Matter, verdict: str, answers: Answers) -> None:
    fitting = list(found.choices)
    if len(found.about) == 1 and found.about[0].id == found.id:
        fitting += choices.of_memory(found.about[0].record)
    offered = {choice.verdict: choice.needs for choice in fitting}
    given = {"text": answers.texts, "scopes": answers.scopes, "until": answers.until}
    for name, value in given.items() if verdict in offered.keys() - {"outcome"} else ():
        if value and name not in offered[verdict]:
            takers = " or ".join(other for other, needs in offered.items() if name in needs)
            raise InvalidInput(f"{verdict} takes no {name}", takers and f"use {takers} for that")
    # Approving says best why it cannot be done.
    if verdict not in offered and not (found.proposal and verdict == "approve"):
        fix = f"choose {', '.join(offered)}" if offered else "it has ended"
        raise Refused(f"{one_line(verdict)!r} is no verdict on {found.id} as it is now", fix)


def _effects(request: Request, found: Matter, verdict: str, plans: Plans) -> Effects:
    is_a_check = verdict == "revalidate"
    runs = revalidate.check_to_run(request, found.about[0].record) if is_a_check else None
    planned = effects.of(request, plans, found.about, runs)
    if verdict == "guard":
        planned = replace(planned, warnings=("its counts start again, which cannot be undone",))
    return replace(planned, checksum=f"{found.checksum}-{effects.fingerprint(planned)}")


class _Planned(Exception):
    """Stops a verdict just before it writes."""

    def __init__(self, planned: Effects) -> None:
        self.effects = planned


def plan_for(request: Request, found: Matter, verdict: str, answers: Answers) -> Effects:
    def stop(plans: Plans) -> None:
        raise _Planned(_effects(request, found, verdict, plans))

    answers = replace(answers, why=_SOME_REASON)
    try:
        _require_offered(found, verdict, answers)
        _Verdict(replace(request, act=Act(stop)), found, verdict, answers).give()
    except _Planned as planned:
        return planned.effects
    except (InvalidInput, NotFound, Refused) as error:
        return Effects(obstacle=str(error), checksum=found.checksum)
    return _effects(request, found, verdict, [])


def plan(request: Request, id: str, verdict: str, answers: Answers) -> Effects:
    return plan_for(request, _matter_for(request, id, verdict), verdict, answers)


def give(request: Request, id: str, verdict: str, answers: Answers, seen: str | None) -> Change:
    """With `seen`, it is refused unless it would still do what had that checksum. The matter's own
    checksum is enough for a verdict that has no warnings."""
    found = _matter_for(request, id, verdict)
    changed = Refused(
        f"{found.id}, or what this would do, has changed since you saw it", "look again"
    )

    def compare(plans: Plans) -> None:
        now = [request.catalog.get(entry.id) or entry for entry in found.about]
        was_edited = [effects.content(e.record) for e in now] != [
            effects.content(e.record) for e in found.about
        ]
        planned = _effects(request, found, verdict, plans)
        if was_edited or seen not in (found.checksum, planned.checksum):
            raise changed
        if seen == found.checksum and planned.warnings:
            raise Refused("nothing was done yet", "read what this would do, and send it again")

    if seen is not None and seen.partition("-")[0] != found.checksum:
        raise changed
    _require_offered(found, verdict, answers)
    act = Act(None if seen is None else compare)
    return _Verdict(replace(request, act=act), found, verdict, answers).give()


def with_warnings(request: Request, id: str, act: Callable[[Request], _Done]) -> _Done:
    """Run a command that shows no plan first, and add what its plan would have warned of."""
    entry = request.catalog.find(id)
    warnings: list[str] = []
    about = list(filter(None, map(request.catalog.get, entry.record.about))) or [entry]

    def note(plans: Plans) -> None:
        warnings[:] = effects.of(request, plans, about, None).warnings

    done = act(replace(request, act=Act(note)))
    return done if done.proposal else replace(done, warnings=(*done.warnings, *warnings))
