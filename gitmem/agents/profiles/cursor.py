"""Cursor, from its documents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from gitmem.agents.profiles import events
from gitmem.agents.profiles.events import HookEvent, Outcome, Payload, Reply
from gitmem.agents.profiles.profile import (
    Profile,
    Site,
    own_folder,
    shared_skill,
)

_OURS = ("remember", "recall", "outcome", "why", "change_status", "wrap_up", "context", "improve")
_MATCHER = f"^(Shell|Read|Write|Delete|MCP:({'|'.join(_OURS)}))$"
_TOOLS = {"Shell": "Bash", **{f"MCP:{tool}": f"mcp__gitmem__{tool}" for tool in _OURS}}


def _site(agent: Profile, root: Path | None) -> Site:
    folder = own_folder(root, ".cursor")
    servers = {folder / "mcp.json": "mcpServers"}
    return Site(agent, root, folder / "hooks.json", servers, shared_skill(root))


def _outcome(event: HookEvent, payload: Payload) -> Outcome:
    result = payload.get("tool_output", payload.get("tool_response"))
    return events.by_exit_code(events.from_nested_json(result))


def _parse(payload: Payload) -> HookEvent | None:
    event = events.read("cursor", payload, _outcome, _TOOLS)
    is_over = bool(payload.get("loop_count")) or payload.get("status") in ("aborted", "error")
    return event and replace(
        event, is_continued=event.is_continued or is_over, can_show_the_user=False
    )


def _render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if not event.name[0].islower():
        return events.render(event, reply)
    if not reply.blocks:
        return {"additional_context": reply.text}
    if event.step == "stop":
        return {"followup_message": reply.text}
    return {"permission": "deny", "agent_message": reply.text}


PROFILE = Profile(
    name="cursor",
    title="Cursor",
    site=_site,
    to_do=("trust the workspace in Cursor, and turn on gitmem in its MCP settings",),
    events={
        **dict.fromkeys(("sessionStart", "beforeSubmitPrompt")),
        **dict.fromkeys(("preToolUse", "postToolUse", "postToolUseFailure"), _MATCHER),
        **dict.fromkeys(("preCompact", "stop")),
    },
    groups_hooks=False,
    header={"version": 1},
    allows_comments=True,
    parse=_parse,
    render=_render,
    needs_an_answer=True,  # it blocks a tool when the hook's answer is not JSON
    is_sender=lambda payload: "cursor_version" in payload,
)
