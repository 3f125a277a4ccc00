"""The end of a turn is a natural break: the time for a wrap-up, and for a question to the user."""

from gitmem.context import frame
from gitmem.ledger.conversations import Conversation
from gitmem.workspace import Workspace

_WRAP_UP = (
    "Before you stop, call gitmem's wrap_up tool once (or run `gitmem wrap-up`): what you did, "
    "what failed, the fix, and what to do next time. If nothing was learned, just finish."
)
_FRICTION = (
    "The friction {id} is still open, between {sides}. Unless you have already, ask the user which "
    "side holds, and record the answer with gitmem's change_status: kept, scoped or dismissed."
)


def _wrap_up(workspace: Workspace, conversation: Conversation) -> list[str]:
    policy, had_trouble = workspace.policy, bool(conversation.corrections or conversation.fixed)
    is_due = {"always": had_trouble or conversation.edits > 0, "trouble": had_trouble}
    if (
        not is_due.get(policy.agents_wrap_up)
        or conversation.was_asked_to_wrap_up
        or conversation.has_wrapped_up
    ):
        return []
    conversation.was_asked_to_wrap_up = True
    return [_WRAP_UP, *(f"- {frame.inert(line)}" for line in policy.agents_checklist[:10])]


def requests(workspace: Workspace, conversation: Conversation) -> list[str]:
    """Each is made once."""
    frictions = filter(
        None, map(workspace.catalog.get, dict.fromkeys(conversation.frictions_to_put))
    )
    still_open = [entry.record for entry in frictions if entry.record.status == "open"]
    conversation.frictions_to_put = []
    asked = [_FRICTION.format(id=one.id, sides=" and ".join(one.about)) for one in still_open]
    return [*asked, *_wrap_up(workspace, conversation)]
