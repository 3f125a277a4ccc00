"""Turn a wrap-up into a lesson, and into actions for the next conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.acts.remember import Remembered, remember
from gitmem.caller import Caller
from gitmem.model.record import StoreName
from gitmem.model.secrets import refuse_secret
from gitmem.model.wrap_up import NEXT_ACTION, WrapUp
from gitmem.recall.receipts import conversation_of
from gitmem.workspace import Workspace

_NEXT_ACTION_LASTS = "14d"


@dataclass(frozen=True)
class WrappedUp:
    """`lesson` is None where nothing was learned. `next_actions` are ids."""

    lesson: Remembered | None
    next_actions: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        nothing = {"id": None, "action": "unchanged", "commit": None}
        lesson = self.lesson.to_json() if self.lesson else nothing
        return {**lesson, "next_actions": list(self.next_actions)}


def wrap_up(
    workspace: Workspace,
    caller: Caller,
    said: WrapUp,
    next_actions: Sequence[str],
    store: StoreName | None,
) -> WrappedUp:
    refuse_secret("\n".join([*vars(said).values(), *next_actions]), "the wrap-up")
    conversation = conversation_of(workspace, caller)
    caller = replace(caller, session=conversation.session) if conversation else caller

    def write(text: str, fields: Mapping[str, object], why: str) -> Remembered:
        return remember(workspace, caller, text, fields, store=store, why=why)

    lesson = None
    if said.lesson:
        fields = {
            "kind": "lesson",
            "source": None if caller.is_person else "observed",
            **said.fields,
        }
        lesson = write(said.lesson, fields, f"From a wrap-up. {said.did}")
    today = caller.now.date()
    known = {
        entry.text: entry.id
        for entry in workspace.catalog.linking_to(NEXT_ACTION, "topic")
        if entry.record.status == "open" and not entry.record.is_expired(today)
    }
    action = {"kind": "note", "status": "open", "topic": NEXT_ACTION, "expires": _NEXT_ACTION_LASTS}
    ids = [
        known.get(text) or write(text, action, "Left open by a wrap-up.").id
        for text in next_actions
    ]
    if conversation:
        workspace.ledger.conversations.save(replace(conversation, has_wrapped_up=True))
    return WrappedUp(lesson, tuple(ids))
