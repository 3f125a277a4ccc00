"""The page's two posts: what a verdict would do, and doing it."""

from collections.abc import Callable

from gitmem.inbox.verdicts import Answers
from gitmem.records.errors import InvalidInput, Refused
from gitmem.web.api import PageMemory
from gitmem.web.rendering import fragment

Reply = dict[str, str | None]


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise InvalidInput(f"the form has no {name} field", "load the page again")

    def by_id(self, prefix: str) -> dict[str, str]:
        """The fields with names like `text:3fa91c07d2`, by the id in the name."""
        pairs = ((name.partition(":"), value) for name, value in self.items())
        return {id: value for (start, _, id), value in pairs if start == prefix and id}

    @property
    def answers(self) -> Answers:
        given = (self.by_id("text"), self.by_id("scope"), self.get("until"), self.get("outcome"))
        return Answers(self.get("why"), *given)


def _plan(memory: PageMemory, form: Form) -> Reply:
    plan = memory.plan_verdict(form["id"], form["verdict"], form.answers)
    if not plan.checksum.startswith(form["seen"].partition("-")[0]):
        raise Refused(f"{form['id']} has changed since you saw it", "look again")
    return {"html": fragment("effects.html", {"plan": plan}), "checksum": plan.checksum}


def _give(memory: PageMemory, form: Form) -> Reply:
    """`commit` is there only if the Undo button could take it back."""
    verdict = form["verdict"]
    seen = form.get("seen") if verdict == "undo" else form["seen"]
    done = memory.give_verdict(form["id"], verdict, form.answers, seen=seen)
    said = f"{done.action.capitalize()} {done.id}"
    if verdict == "undo":
        said = f"Took back commit {form['id'][:10]}"
    sentences = ["Nothing changed" if done.action == "unchanged" else said, *done.warnings]
    can_undo = done.commit and not memory.plan_verdict(done.commit, "undo").obstacle
    return {
        "message": " ".join(f"{text[:1].upper()}{text[1:]}." for text in sentences),
        "commit": done.commit if can_undo else None,
    }


ACTIONS: dict[str, Callable[[PageMemory, Form], Reply]] = {"plan": _plan, "verdict": _give}
