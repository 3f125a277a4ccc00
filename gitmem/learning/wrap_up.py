"""Turn a wrap-up into a lesson, and into actions for the next conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitmem.index.request import Request
from gitmem.learning import breaches
from gitmem.recall.receipts import conversation_of
from gitmem.records.kinds import NEXT_ACTION, WrapUp
from gitmem.records.layout import new_id
from gitmem.records.record import StoreName
from gitmem.records.secrets.scan import refuse_secret
from gitmem.remember import privacy
from gitmem.remember.remember import Remembered, remember

_NEXT_ACTION_LASTS = "14d"


@dataclass(frozen=True)
class WrappedUp:
    """`lesson` is None where nothing was learned. `next_actions` are ids. `breached` is the rule or
    skill that said this already, and `guard` the proposal that its breach led to."""

    lesson: Remembered | None
    next_actions: tuple[str, ...]
    breached: str | None
    guard: str | None

    def to_json(self) -> dict[str, Any]:
        nothing = {"id": None, "action": "unchanged", "commit": None}
        lesson = self.lesson.to_json() if self.lesson else nothing
        return {
            **lesson,
            "next_actions": list(self.next_actions),
            "breached": self.breached,
            "guard": self.guard,
        }


def wrap_up(
    request: Request,
    said: WrapUp,
    next_actions: Sequence[str],
    store: StoreName | None,
) -> WrappedUp:
    refuse_secret("\n".join([*vars(said).values(), *next_actions]), "the wrap-up")
    conversation = conversation_of(request)
    # By hand, each wrap-up is a conversation of its own.
    session = conversation.session if conversation else request.session or new_id()
    request = replace(request, session=session)

    def write(text: str, fields: Mapping[str, object], why: str) -> Remembered:
        return remember(request, text, fields, store=store, why=why)

    lesson, guard = None, None
    breached = breaches.broken(request, said.lesson, said.failed) if said.lesson else None
    why = f"From a wrap-up. {said.did}"
    if store != "private":
        # The commit's reason keeps it in full, on this machine.
        failed = privacy.without_output(request, said.failed, said.next_time)
        why += f"\n\nWhat failed: {said.failed}" if failed != said.failed else ""
        said = replace(said, failed=failed)
    if said.lesson:
        fields = {
            "kind": "lesson",
            "wrap_up": None if breached else True,
            "source": None if request.is_person else "observed",
            **said.fields,
        }
        lesson = write(said.lesson, fields, why)
    if breached:
        request.workspace.catch_up()
        _, guard = breaches.count(request, breached, "A wrap-up gave this same advice again.")
    today = request.today
    known = {
        entry.text: entry.id
        for entry in request.catalog.linking_to(NEXT_ACTION, "topic")
        if entry.record.status == "open" and not entry.record.is_expired(today)
    }
    action = {"kind": "note", "status": "open", "topic": NEXT_ACTION, "expires": _NEXT_ACTION_LASTS}
    ids = [
        known.get(text) or write(text, action, "Left open by a wrap-up.").id
        for text in next_actions
    ]
    if conversation:
        request.ledger.conversations.amend(conversation.session, has_wrapped_up=True)
    return WrappedUp(lesson, tuple(ids), breached.id if breached else None, guard)
