"""OpenCode's one-shot command. A provider is `provider/model`, and its host if that was set."""

import json
import os
from collections.abc import Mapping
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, parsed, table

MODEL = "the conversation's model"

_COMMAND = "opencode run --pure --agent gitmem --title gitmem --format json"
_SETTINGS = {
    "share": "disabled",
    "autoupdate": False,
    "agent": {
        "gitmem": {"mode": "primary", "prompt": command.SYSTEM_PROMPT, "permission": {"*": "deny"}}
    },
}
_VARIABLES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
}


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    model = str(payload.get("model") or "unknown")[:200]
    return f"{model} {command.host(payload.get('base_url'))}".strip()


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    """Only OpenCode can work out its settings, so `ask` compares the host."""
    return "/" in provider


def ask(call: Call) -> Answer:
    model, _, host = call.provider.partition(" ")
    name, environment = model.partition("/")[0], os.environ | _VARIABLES
    # It may end with a lock still held there, for which the user's next start would wait a minute.
    environment["XDG_STATE_HOME"] = str(call.folder / "state")
    listing = call.run(["opencode", "debug", "config", "--pure"], "", environment)
    if not (settings := table(parsed(listing.as_plain_text().text))):
        raise listing.failure("it did not show its settings")
    if name and host != command.host(table(settings, "provider", name, "options").get("baseURL")):
        raise OSError(f"outside the project, opencode has another address for {name}")
    off = {"mcp": {server: {"enabled": False} for server in table(settings, "mcp")}}
    given = table(parsed(os.environ.get("OPENCODE_CONFIG_CONTENT", "")))
    environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(given | _SETTINGS | off)
    if call.model:  # it stays with the conversation's provider
        model = f"{name}/{call.model.removeprefix(f'{name}/')}" if name else call.model
    options = [f"--model={model}"] if model else []
    output = call.run([*_COMMAND.split(), *options], call.request, environment)
    last = {str(e.get("type")): e for e in map(table, map(parsed, output.text.split("\n")))}
    if output.has_failed or "error" in last:
        raise output.failure(table(last, "error", "error", "data").get("message"))
    tokens = command.total(table(last, "step_finish", "part", "tokens"), "total")
    return Answer(str(table(last, "text", "part").get("text") or ""), tokens or None)
