"""Cline's one-shot command. A provider is its name in Cline, its host, and the model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, parsed, table

MODEL = "the conversation's model"

_COMMAND = "cline --act --auto-approve false --json"
# No flag removes the tools. If this does not load, they still have no approval.
_NO_TOOLS = """export default {
  name: "no-tools",
  manifest: { capabilities: ["hooks"] },
  hooks: { beforeModel: () => ({ tools: [] }), beforeTool: () => ({ stop: true }) },
};
"""
_BEFORE_MODEL = " model="
_JOINER = "\u2060"


def _data(environment: Mapping[str, str]) -> Path:
    home = Path(environment.get("CLINE_DIR") or command.user_home(environment) / ".cline")
    return Path(environment.get("CLINE_DATA_DIR") or home / "data")


def _providers(environment: Mapping[str, str]) -> Path:
    usual = _data(environment) / "settings" / "providers.json"
    return Path(environment.get("CLINE_PROVIDER_SETTINGS_PATH") or usual)


def _address(name: str, environment: Mapping[str, str]) -> str:
    saved = table(parsed(command.text_of(_providers(environment))), "providers", name, "settings")
    return f"{name} {command.host(saved.get('baseUrl'))}".strip()


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    id = re.sub(r"[^\w-]", "", str(payload.get("session_id") or ""))[:100]
    session = table(parsed(command.text_of(_data(environment) / "sessions" / id / f"{id}.json")))
    if not (name := session.get("provider")):
        return "unknown"
    return f"{_address(str(name), environment)}{_BEFORE_MODEL}{session.get('model')}"


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    address, _, model = provider.partition(_BEFORE_MODEL)
    return bool(model) and address == _address(address.partition(" ")[0], environment)


def ask(call: Call) -> Answer:
    address, _, model = call.provider.partition(_BEFORE_MODEL)
    call.write("home/plugins/no-tools.js", _NO_TOOLS)
    kept = {n: value for n, value in os.environ.items() if not re.match("CLINE_.*(DIR|PATH)$", n)}
    # In a home of its own it has none of the user's hooks or servers, and saves no session.
    kept |= {
        **dict.fromkeys(("HOME", "USERPROFILE", "CLINE_DIR"), str(call.folder / "home")),
        "CLINE_PROVIDER_SETTINGS_PATH": str(_providers(os.environ)),
        "CLINE_SESSION_BACKEND_MODE": "local",
        "CLINE_NO_AUTO_UPDATE": "1",
    }
    chosen = {"provider": address.partition(" ")[0], "model": call.model or model}
    options = [f"--{name}={value}" for name, value in chosen.items() if value]
    options += ["--system", command.SYSTEM_PROMPT, "The request follows."]
    request = call.request.replace("@", f"@{_JOINER}")  # or @path would attach that file
    output = call.run([*_COMMAND.split(), *options], request, kept)
    lines = f"{output.errors}\n{output.text}".split("\n")
    last = {str(event.get("type")): event for event in map(table, map(parsed, lines))}
    result = table(last, "run_result")
    if output.has_failed or result.get("finishReason") != "completed":
        raise output.failure(table(last, "error").get("message") or result.get("text"))
    tokens = command.total(table(result, "usage"), "inputTokens", "outputTokens")
    return Answer(
        re.sub(rf"@({_JOINER}|\\u2060)", "@", str(result.get("text") or "")), tokens or None
    )
