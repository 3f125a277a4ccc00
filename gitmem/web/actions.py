"""Each form of the page, as one call of the API."""

from collections.abc import Callable
from typing import cast

from gitmem.learning.outcome import Outcome
from gitmem.records.errors import InvalidInput
from gitmem.remember.change import Change
from gitmem.web.api import Browsing

# What the page says of an act, and the commit that would take it back.
Done = dict[str, str | None]


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise InvalidInput(f"the form lacks its {name}", "load the page again")

    def by_id(self, prefix: str) -> dict[str, str]:
        """The fields that are named like `text:3fa91c07d2`."""
        pairs = ((name.partition(":"), value) for name, value in self.items())
        return {id: value for (start, _, id), value in pairs if start == prefix and id}


def _done(change: Change, message: str | None = None) -> Done:
    said = message or f"{change.action.capitalize()} {change.id}."
    return {
        "message": " ".join([said if change.commit else "Nothing changed.", *change.warnings]),
        "commit": change.commit,
    }


def _seen(memory: Browsing, form: Form) -> str:
    memory.require_unchanged(form["id"], form["seal"])
    return form["id"]


def _approve(memory: Browsing, form: Form) -> Done:
    texts, why = form.by_id("text"), form.get("why")
    return _done(memory.approve_as_seen(form["id"], form["seal"], texts=texts, why=why))


def _decline(memory: Browsing, form: Form) -> Done:
    return _done(memory.decline_as_seen(form["id"], form["seal"], why=form["why"]))


def _resolve(memory: Browsing, form: Form) -> Done:
    scopes = [f"{id}={where}" for id, where in form.by_id("scope").items() if where.strip()]
    id, keep = _seen(memory, form), form.get("keep")
    resolved = memory.resolve(id, form["result"], why=form["why"], keep=keep, scopes=scopes)
    messages = {"kept": f"Kept {keep}.", "scoped": "Kept both, each in its own place."}
    return _done(resolved, messages.get(resolved.action))


def _edit(memory: Browsing, form: Form) -> Done:
    return _done(memory.edit(_seen(memory, form), form["text"], why=form.get("why")))


def _outcome(memory: Browsing, form: Form) -> Done:
    outcome, id = cast(Outcome, form["outcome"]), _seen(memory, form)
    instead = form.get("instead", "").strip() or None
    reported = memory.outcome(outcome, id, why=form.get("why"), instead=instead)
    withheld = " It is withheld from now on." * bool(reported.quarantined)
    return {"message": f"Reported {id} as {outcome}.{withheld}", "commit": reported.commit}


def _undo(memory: Browsing, form: Form) -> Done:
    change = memory.undo(form["commit"], why=form.get("why"))
    return _done(change, f"Took back commit {form['commit'][:10]}.")


def _with_reason(method: Callable[..., Change]) -> Callable[[Browsing, Form], Done]:
    return lambda memory, form: _done(method(memory, _seen(memory, form), why=form["why"]))


ACTIONS: dict[str, Callable[[Browsing, Form], Done]] = {
    "approve": _approve,
    "decline": _decline,
    "resolve": _resolve,
    "edit": _edit,
    "outcome": _outcome,
    "undo": _undo,
    "pin": _with_reason(Browsing.pin),
    "unpin": _with_reason(Browsing.unpin),
    "retire": _with_reason(Browsing.retire),
    "reopen": _with_reason(Browsing.reopen),
    "revalidate": _with_reason(Browsing.revalidate),
}
