"""Claude Code's one-shot command."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, parsed, table

MODEL = "haiku"

# Not --bare, which ignores a subscription's sign-in.
_COMMAND = (
    "claude -p --safe-mode --tools= --strict-mcp-config --disable-slash-commands "
    "--no-session-persistence --output-format json --effort low"
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or @path would attach that file
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",  # or a refused key is tried until the timeout
    "MAX_THINKING_TOKENS": "0",
}
# A hook gets these, and they would tie the command to the person's conversation.
_OF_A_CONVERSATION = (
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    *(f"CLAUDE_CODE_{start}" for start in ("SESSION_", "CHILD_", "MESSAGING_", "SSE_PORT")),
)
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
_CHOICES = (
    *(f"CLAUDE_CODE_USE_{cloud}" for cloud in (*_CLOUDS, "GATEWAY")),
    "ANTHROPIC_FOUNDRY_RESOURCE",
    "ANTHROPIC_UNIX_SOCKET",
    "CLAUDE_CONFIG_DIR",
)
_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def _saved_variables(environment: Mapping[str, str]) -> dict[str, str]:
    folder = environment.get("CLAUDE_CONFIG_DIR") or command.user_home(environment) / ".claude"
    saved = table(parsed(command.text_of(Path(folder, "settings.json"))), "env")
    return {name: str(value) for name, value in saved.items()}


def _provider(environment: Mapping[str, str]) -> str:
    urls = sorted(n for n in environment if n.startswith("ANTHROPIC_") and n.endswith("BASE_URL"))
    return " ".join(command.place(environment, urls, _CHOICES)) or "default"


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    return _provider({**_saved_variables(environment), **environment})


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    # The user's settings win over the environment, even over what a project's settings put there.
    return provider == _provider({**environment, **_saved_variables(environment)})


def ask(call: Call) -> Answer:
    options = ("--model", call.model or MODEL, "--system-prompt", command.SYSTEM_PROMPT)
    kept = {n: value for n, value in os.environ.items() if not n.startswith(_OF_A_CONVERSATION)}
    output = call.run([*_COMMAND.split(), *options], call.request, kept | _VARIABLES)
    printed = parsed(output.text)
    # With `verbose` in the user's settings, it prints every event.
    result = table(printed[-1] if printed and isinstance(printed, list) else printed)
    if result.get("type") != "result":
        return output.as_plain_text()
    if output.has_failed or result.get("is_error"):
        raise output.failure(result.get("result") or result.get("errors"))
    tokens = command.total(table(result, "usage"), *_USAGE)
    return Answer(str(result.get("result") or ""), tokens or None)
