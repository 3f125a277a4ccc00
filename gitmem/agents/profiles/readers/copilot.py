"""Copilot CLI's one-shot command.

Copilot hides its provider's settings from hooks. So a provider is the conversation's own record,
which says afterwards whether its model was GitHub's or one of the user's own.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, parsed, table

MODEL = "the conversation's model"

_COMMAND = (
    "copilot --silent --available-tools=none --no-custom-instructions --disable-builtin-mcps "
    "--no-auto-update --no-remote-export"
)
_OF_A_CONVERSATION = (
    *("COPILOT_PROJECT_DIR", "COPILOT_HOOK_DIR", "COPILOT_AGENT_SESSION_ID"),
    "COPILOT_ALLOW_ALL",
)
_SIGN_IN = re.compile(r"(?i)logged_?in|token")


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("COPILOT_HOME") or command.user_home(environment) / ".copilot")


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    session = re.sub(r"[^\w-]", "", str(payload.get("session_id") or ""))[:100]
    return f"session {session}"


def _calls(provider: str, environment: Mapping[str, str]) -> list[dict[str, Any]]:
    """The conversation's calls to a model. One in VS Code has no such record."""
    folder = _home(environment) / "session-state" / provider.removeprefix("session ")
    lines = command.text_of(folder / "events.jsonl").split("\n")
    events = (table(parsed(line)) for line in lines if "session.usage_record" in line[:100])
    return [usage for event in events if (usage := table(event, "data", "usage"))]


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    calls = _calls(provider, environment)
    if not environment.get("COPILOT_PROVIDER_BASE_URL"):
        return bool(calls) and not any(call.get("isByok") or call.get("byokKind") for call in calls)
    kind = environment.get("COPILOT_PROVIDER_TYPE", "openai")
    same = (True, kind, environment.get("COPILOT_MODEL"))
    return bool(calls) and all(
        (call.get("isByok"), call.get("providerType"), call.get("model")) == same for call in calls
    )


def ask(call: Call) -> Answer:
    # In a home of its own it has none of the user's hooks or servers, and saves no session.
    text = command.text_of(_home(os.environ) / "config.json")
    saved = table(parsed(re.sub(r"(?m)^\s*//.*", "", text)))
    sign_in = {key: value for key, value in saved.items() if _SIGN_IN.search(key)}
    home = Path(call.write("home/config.json", json.dumps(sign_in))).parent
    call.write("home/settings.json", json.dumps({"disableAllHooks": True}))
    calls = _calls(call.provider, os.environ)
    model = call.model or (calls[0].get("model") if calls else None)
    kept = {name: value for name, value in os.environ.items() if name not in _OF_A_CONVERSATION}
    options = [f"--model={model}"] if model else []
    environment = kept | {"COPILOT_HOME": str(home)}
    return call.run([*_COMMAND.split(), *options], call.request, environment).as_plain_text()
