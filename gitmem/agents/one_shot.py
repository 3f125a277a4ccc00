"""One request to an agent's own model, through that agent's one-shot command."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gitmem.store import timeouts

INSIDE = "GITMEM_READING"
MODELS = {"claude-code": "haiku", "codex": "gpt-5.5", "gemini": "flash"}

_COMMANDS = {
    "claude-code": "claude --safe-mode --tools= --strict-mcp-config --no-session-persistence -p",
    "codex": "codex exec --ephemeral --skip-git-repo-check --disable hooks -s read-only",
    "gemini": "gemini -e none --allowed-mcp-server-names none",
}
_ENDPOINTS = {
    "claude-code": "ANTHROPIC_BASE_URL",
    "codex": "OPENAI_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
}


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int | None


def provider_of(agent: str, environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    """Where this conversation's words go. It holds no secret."""
    try:
        return urlsplit(environment.get(_ENDPOINTS.get(agent, ""), "")).hostname or "default"
    except ValueError:
        return "unreadable"


def reaches(agent: str, provider: str, environment: Mapping[str, str]) -> bool:
    """Whether `ask` would send words to that provider. An unknown one is the empty string."""
    return provider in ("", provider_of(agent, environment, {}))


def ask(agent: str, provider: str, request: str, *, model: str | None, timeout: float) -> Answer:
    """Raises `OSError` with a cause for a person, or `subprocess.TimeoutExpired`."""
    name, *options = _COMMANDS[agent].split()
    if not (program := shutil.which(name)):
        raise OSError(f"{name} was not found on the PATH")
    if not reaches(agent, provider, os.environ):
        raise OSError(f"{name} is now set to another provider than the conversation had")
    with tempfile.TemporaryDirectory() as folder:
        ran = timeouts.run(
            [program, *options, "--model", model or MODELS[agent]],
            timeout=timeout,
            stdin=request.encode(),
            env=os.environ | {INSIDE: "1"},
            folder=Path(folder),
        )
    if ran.returncode:
        raise OSError(f"{name} failed: {(ran.stderr or ran.stdout).decode().strip()[-200:]}")
    return Answer(ran.stdout.decode().strip(), None)
