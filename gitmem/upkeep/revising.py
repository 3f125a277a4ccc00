"""The configured model as the reviser of an improve loop."""

from gitmem.errors import InvalidInput, Refused
from gitmem.loops.improving import Improved, Improving
from gitmem.places import settings_file
from gitmem.upkeep.drafter import Drafter

_TASK = (
    "Improve this instruction for a coding agent, so that it meets the criteria and mends the "
    "findings. Keep it short. Answer with the new instruction alone."
)
_LONGEST = 20_000


def drafter_for(*, private: bool) -> Drafter:
    drafter = Drafter()
    if not drafter.may_see(private=private):
        lacks = "allow_private = true" if drafter.is_set else "a command or a url"
        raise InvalidInput(
            next(
                iter(drafter.notices),
                f"no model may revise this; put {lacks} under [model] in {settings_file()}",
            )
        )
    return drafter


def revise_to_the_end(
    improving: Improving, state: Improved, drafter: Drafter, *, private: bool
) -> Improved:
    while not state.stopped:
        given = {"instruction": state.text, "criteria": state.criteria, "findings": state.findings}
        answer = drafter.ask(_TASK, given, private=private)
        if answer is None or len(answer) > _LONGEST:
            cause = next(iter(drafter.notices), "the model's answer was too long")
            raise Refused(
                f"{cause}; the rounds so far are kept, so give a revision, try again, or stop"
            )
        state = improving.revise(answer, "A model revised it.", by_model=True)
    return state
