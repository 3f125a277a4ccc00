"""The end of a turn is a natural break, and so the time to ask for a wrap-up."""

from gitmem.context import frame
from gitmem.ledger.conversations import Conversation
from gitmem.workspace import Workspace

_WRAP_UP = (
    "Before you stop, call gitmem's wrap_up tool once (or run `gitmem wrap-up`): what you did, "
    "what failed, the fix, and what to do next time. If nothing was learned, just finish."
)


def requests(workspace: Workspace, conversation: Conversation) -> list[str]:
    """Made once in a conversation."""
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
