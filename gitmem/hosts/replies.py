"""A hook's answer, in the form that each agent reads."""

from dataclasses import dataclass
from typing import Any

from gitmem.hosts.events import Happening


@dataclass(frozen=True)
class Reply:
    """With `holds`, the act is stopped or the turn goes on, and `text` says why."""

    text: str = ""
    holds: bool = False


def _for_cursor(happening: Happening, reply: Reply) -> dict[str, Any]:
    if not reply.holds:
        return {"additional_context": reply.text}
    if happening.step == "stop":
        return {"followup_message": reply.text}
    return {"permission": "deny", "agent_message": reply.text}


def render(happening: Happening, reply: Reply) -> dict[str, Any]:
    if not reply.text:
        return {}
    if happening.name[0].islower():
        return _for_cursor(happening, reply)
    if not reply.holds:
        specific = {"additionalContext": reply.text}
    elif happening.step == "stop":
        return {"decision": "block", "reason": reply.text}
    elif happening.agent == "gemini":
        return {"decision": "deny", "reason": reply.text}
    else:
        specific = {"permissionDecision": "deny", "permissionDecisionReason": reply.text}
    return {"hookSpecificOutput": {"hookEventName": happening.name, **specific}}
