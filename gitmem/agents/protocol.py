"""Parse each agent's hook input into a `HookEvent`, and render a `Reply` in that agent's form."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from gitmem.agents.one_shot import provider_of
from gitmem.agents.profiles import AGENTS, Profile, profile_of, site_of
from gitmem.agents.profiles.events import STEPS, HookEvent, Payload, Reply, folder_of, session_of

__all__ = ["STEPS", "HookEvent", "Reply", "folder_of", "parse", "render", "session_of"]


def _has_own_hooks(agent: Profile, folder: Path | None) -> bool:
    places = (folder, *folder.parents) if folder else ()
    top = next((n for n, place in enumerate(places) if (place / ".git").exists()), len(places))
    files = (site_of(agent, root).hooks for root in (*places[: top + 1], None))
    mark = f"hook {agent.name}".encode()
    return any(file.is_file() and mark in file.read_bytes() for file in files)


def parse(agent: str, payload: Payload) -> HookEvent | None:
    """None for an event that gitmem has no use for."""
    profile = profile_of(agent)
    # Some agents also run the hooks in Claude Code's settings, so one event may arrive twice.
    others = AGENTS.values() if agent == "claude-code" else ()
    if sender := next((a for a in others if a.is_sender and a.is_sender(payload)), None):
        if _has_own_hooks(sender, folder_of(payload)):
            return None
        profile = sender
    event = profile.parse(payload) if profile.parse else None
    if event and event.step == "prompt":
        return replace(event, provider=provider_of(event.agent, os.environ, payload))
    return event


def render(event: HookEvent, reply: Reply) -> dict[str, Any]:
    for_the_model = AGENTS[event.agent].render(event, reply) if reply.text else {}
    return for_the_model | ({"systemMessage": reply.news} if reply.news else {})
