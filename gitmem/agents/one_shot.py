"""One request to an agent's own model, through that agent's one-shot command."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles import AGENTS
from gitmem.agents.profiles.readers.command import Answer, Call

__all__ = ["MODELS", "Answer", "ask", "provider_of", "reaches"]

_AGENTS = {name: agent.reader for name, agent in AGENTS.items() if agent.reader}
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
