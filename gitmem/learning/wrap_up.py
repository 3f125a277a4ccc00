"""Turn a wrap-up into a lesson, and into actions for the next conversation."""

from collections.abc import Sequence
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
from gitmem.remember.remember import remember
from gitmem.remember.results import Remembered

_NEXT_ACTION_LASTS = "14d"


@dataclass(frozen=True)
class WrappedUp:
    """The result of a wrap-up. `lesson` is None if nothing was learned, and `next_actions` are ids.

    `breached` is the rule or skill that already gave this advice, and `guard` is the proposal that
    its breach led to.
    """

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


def _save_next_actions(
    request: Request, texts: Sequence[str], store: StoreName | None
) -> list[str]:
    """Return their ids. An action that is already open is not saved again."""
    known = {
        entry.text: entry.id
        for entry in request.catalog.linking_to(NEXT_ACTION, "topic")
        if entry.record.status == "open" and not entry.record.is_expired(request.today)
    }
    fields = {"kind": "note", "status": "open", "topic": NEXT_ACTION, "expires": _NEXT_ACTION_LASTS}
    why = "Left open by a wrap-up."
    return [
        known.get(text) or remember(request, text, fields, store=store, why=why).id
        for text in texts
    ]


def wrap_up(
    request: Request,
    said: WrapUp,
    next_actions: Sequence[str],
    store: StoreName | None,
) -> WrappedUp:
    refuse_secret("\n".join([*vars(said).values(), *next_actions]), "the wrap-up")
    conversation = conversation_of(request)
    # Outside an agent's conversation, each wrap-up counts as a conversation of its own.
    session = conversation.session if conversation else request.session or new_id()
    request = replace(request, session=session)
    lesson, guard = None, None
    breached = breaches.broken(request, said.lesson, said.failed) if said.lesson else None
    why = f"From a wrap-up. {said.did}"
    if store != "private":
        # Command output is removed from the lesson. The commit's reason keeps it on this machine.
        failed = privacy.without_output(request, said.failed, said.next_time)
        if failed != said.failed:
            why += f"\n\nWhat failed: {said.failed}"
        said = replace(said, failed=failed)
    if said.lesson:
        fields = {
            "kind": "lesson",
            "wrap_up": None if breached else True,
            "source": None if request.is_person else "observed",
            **said.fields,
        }
        lesson = remember(request, said.lesson, fields, store=store, why=why)
    if breached:
        request.workspace.catch_up()
        _, guard = breaches.count(request, breached, "A wrap-up gave this same advice again.")
    ids = _save_next_actions(request, next_actions, store)
    if conversation:
        request.ledger.conversations.amend(conversation.session, has_wrapped_up=True)
    return WrappedUp(lesson, tuple(ids), breached.id if breached else None, guard)
