"""One request to an agent's own model, through that agent's one-shot command.

A provider is one line that says where an agent sends words. It holds no secret. Each agent's module
has `provider_of` for a hook, `reaches` for a command in an empty folder, and `ask`.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.one_shot import claude, codex, gemini
from gitmem.agents.one_shot.command import Answer, Call

__all__ = ["MODELS", "Answer", "ask", "provider_of", "reaches"]

_AGENTS = {"claude-code": claude, "codex": codex, "gemini": gemini}
MODELS: dict[str, str] = {name: agent.MODEL for name, agent in _AGENTS.items()}


def provider_of(agent: str, environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    """Where this conversation's words go. It is never empty."""
    return str(_AGENTS[agent].provider_of(environment, payload)) if agent in _AGENTS else "default"


def reaches(agent: str, provider: str, environment: Mapping[str, str]) -> bool:
    """Whether `ask` would send words to that provider. An old transcript's is the empty string."""
    return agent in _AGENTS and (not provider or _AGENTS[agent].reaches(provider, environment))


def ask(agent: str, provider: str, request: str, *, model: str | None, timeout: float) -> Answer:
    """Raises `OSError` with a cause for a person, or `subprocess.TimeoutExpired`."""
    if not reaches(agent, provider, os.environ):
        raise OSError(f"{agent} is now set to another provider than the conversation had")
    if request.lstrip().startswith("/"):  # it would be run as a command
        request = f"Request:\n{request}"
    with tempfile.TemporaryDirectory(prefix="gitmem-", ignore_cleanup_errors=True) as folder:
        call = Call(provider, request, model, timeout, Path(folder).resolve())
        answer: Answer = _AGENTS[agent].ask(call)
    return answer
