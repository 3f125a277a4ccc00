"""Handle each form of the page with one call of the API."""

from collections.abc import Callable
from typing import cast

from gitmem.learning.outcome import Outcome
from gitmem.records.errors import InvalidInput
from gitmem.remember.results import Change
from gitmem.web.api import PageMemory

# The reply to a form: the message to show, and the commit that the Undo button would reverse.
Done = dict[str, str | None]


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise InvalidInput(f"the form has no {name} field", "load the page again")

    def by_id(self, prefix: str) -> dict[str, str]:
        """The fields with names like `text:3fa91c07d2`, by the id in the name."""
        pairs = ((name.partition(":"), value) for name, value in self.items())
        return {id: value for (start, _, id), value in pairs if start == prefix and id}


def _done(change: Change, message: str | None = None) -> Done:
    summary = message or f"{change.action.capitalize()} {change.id}."
    return {
        "message": " ".join([summary if change.commit else "Nothing changed.", *change.warnings]),
        "commit": change.commit,
    }


def _unchanged_id(memory: PageMemory, form: Form) -> str:
    """The form's id, provided that the memory has not changed since the page was loaded."""
    memory.require_unchanged(form["id"], form["checksum"])
    return form["id"]


def _approve(memory: PageMemory, form: Form) -> Done:
    texts, why = form.by_id("text"), form.get("why")
    return _done(memory.approve_as_seen(form["id"], form["checksum"], texts=texts, why=why))


def _decline(memory: PageMemory, form: Form) -> Done:
    return _done(memory.decline_as_seen(form["id"], form["checksum"], why=form["why"]))


def _resolve(memory: PageMemory, form: Form) -> Done:
    scopes = [f"{id}={where}" for id, where in form.by_id("scope").items() if where.strip()]
    id, keep = _unchanged_id(memory, form), form.get("keep")
    resolved = memory.resolve(id, form["result"], why=form["why"], keep=keep, scopes=scopes)
    messages = {"kept": f"Kept {keep}.", "scoped": "Kept both, each in its own place."}
    return _done(resolved, messages.get(resolved.action))


def _edit(memory: PageMemory, form: Form) -> Done:
    return _done(memory.edit(_unchanged_id(memory, form), form["text"], why=form.get("why")))


def _outcome(memory: PageMemory, form: Form) -> Done:
    outcome, id = cast(Outcome, form["outcome"]), _unchanged_id(memory, form)
    instead = form.get("instead", "").strip() or None
    reported = memory.outcome(outcome, id, why=form.get("why"), instead=instead)
    message = f"Reported {id} as {outcome}."
    if reported.quarantined:
        message += " It is withheld from now on."
    return {"message": message, "commit": reported.commit}


def _undo(memory: PageMemory, form: Form) -> Done:
    change = memory.undo(form["commit"], why=form.get("why"))
    return _done(change, f"Took back commit {form['commit'][:10]}.")


def _with_reason(method: Callable[..., Change]) -> Callable[[PageMemory, Form], Done]:
    return lambda memory, form: _done(method(memory, _unchanged_id(memory, form), why=form["why"]))


ACTIONS: dict[str, Callable[[PageMemory, Form], Done]] = {
    "approve": _approve,
    "decline": _decline,
    "resolve": _resolve,
    "edit": _edit,
    "outcome": _outcome,
    "undo": _undo,
    "pin": _with_reason(PageMemory.pin),
    "unpin": _with_reason(PageMemory.unpin),
    "retire": _with_reason(PageMemory.retire),
    "reopen": _with_reason(PageMemory.reopen),
    "revalidate": _with_reason(PageMemory.revalidate),
}
