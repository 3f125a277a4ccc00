"""Codex's one-shot command. A provider is its name in Codex, its address, and perhaps a model."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, Output, parsed, table

MODEL = "gpt-6-luna"

_COMMAND = "codex exec --ephemeral --skip-git-repo-check --sandbox read-only --json"
# These go by -c, since --disable refuses a name that the installed version does not know.
_FEATURES = (
    "hooks shell_tool shell_snapshot multi_agent apps plugins goals memories image_generation "
    "view_image sleep_tool tool_suggest unbounded_connection_retries"
)
_SETTINGS = {
    **{f"features.{feature}": False for feature in _FEATURES.split()},
    "agents.enabled": False,
    "approval_policy": "never",
    "developer_instructions": "",
    "include_collaboration_mode_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "model_reasoning_effort": "low",
    "notify": [],
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "web_search": "disabled",
}
# No setting removes the tools that a model's entry in the catalog gives it.
_NO_TOOLS: dict[str, object] = {
    **dict.fromkeys(("tool_mode", "apply_patch_tool_type", "multi_agent_version")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_BUILT_IN = ("openai", "ollama", "lmstudio", "amazon-bedrock")
_UNKNOWN = "unknown"
_BEFORE_MODEL = " model="
_LONGEST_FIRST_LINE = 200_000
_JOINER = "\u2060"


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CODEX_HOME") or command.user_home(environment) / ".codex")


def _config(file: Path) -> dict[str, Any]:
    import tomllib  # only Codex's hooks pay for the import

    try:
        return tomllib.loads(command.text_of(file))
    except ValueError:
        return {}


def _host_in(config: dict[str, Any], name: str) -> str:
    own = table(config, "model_providers", name).get("base_url")
    return command.host(config.get("openai_base_url") if name == "openai" else own)


def _address(name: str, environment: Mapping[str, str]) -> str:
    """Nothing says which profile a conversation had, so one that moves a provider hides it."""
    home = _home(environment)
    config = _config(home / "config.toml")
    host = _host_in(config, name)
    is_moved = any(_host_in(_config(f), name) not in ("", host) for f in home.glob("*.config.toml"))
    if is_moved or name not in (*_BUILT_IN, *table(config, "model_providers")):
        return _UNKNOWN
    place = command.place(environment, ("OPENAI_BASE_URL", "CODEX_OSS_BASE_URL"), ("CODEX_HOME",))
    return " ".join(filter(None, [name, host, *place]))


def _name_in_transcript(path: object) -> object:
    """Its first line is the only trace of --oss, or of a profile's choice."""
    try:
        if not (file := Path(str(path))).is_file():
            return None
        with file.open(encoding="utf-8") as transcript:
            first = parsed(transcript.readline(_LONGEST_FIRST_LINE))
    except (OSError, ValueError):
        return None
    return table(first, "payload").get("model_provider")


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    name = _name_in_transcript(payload.get("transcript_path"))
    name = name or _config(_home(environment) / "config.toml").get("model_provider", "openai")
    address, model = _address(str(name), environment), str(payload.get("model") or "")[:200]
    if not _is_openai(address):
        return f"{address}{_BEFORE_MODEL}{model}" if model else address
    # Another maker's model shows a provider that no transcript named.
    return address if re.match(r"gpt-(?!oss)|codex|o\d|$", model) else _UNKNOWN


def _is_openai(address: str) -> bool:
    return address.partition(" CODEX_")[0] == "openai"


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    address = provider.partition(_BEFORE_MODEL)[0]
    return address != _UNKNOWN and address == _address(address.partition(" ")[0], environment)


def _model_settings(call: Call, provider: str, config: dict[str, Any]) -> dict[str, object]:
    """Without a model that Codex lists, it is left to Codex, and keeps a tool or two."""
    address, _, model = provider.partition(_BEFORE_MODEL)
    listing = call.run(["codex", "debug", "models", "--bundled"], "", os.environ)
    catalog = {table(m).get("slug"): m for m in table(parsed(listing.text)).get("models", ())}
    cheapest = MODEL if _is_openai(address) and MODEL in catalog else None
    if not (chosen := call.model or model or cheapest or config.get("model")):
        return {}
    if chosen not in catalog:
        return {"model": chosen}
    file = call.write("models.json", json.dumps({"models": [catalog[chosen] | _NO_TOOLS]}))
    return {"model": chosen, "model_catalog_json": file}


def _answer(output: Output) -> Answer:
    events = [table(parsed(line)) for line in output.text.split("\n")]
    last = {str(event.get("type")): event for event in events}
    if "thread.started" not in last:
        return output.as_plain_text()
    if output.has_failed or "turn.completed" not in last:
        raise output.failure(table(last, "turn.failed", "error").get("message"))
    items = [table(event, "item") for event in events]
    texts = [str(item.get("text")) for item in items if item.get("type") == "agent_message"]
    tokens = command.total(table(last, "turn.completed", "usage"), "input_tokens", "output_tokens")
    return Answer("".join(texts[-1:]), tokens or None)


def ask(call: Call) -> Answer:
    provider = call.provider or provider_of(os.environ, {})
    config = _config(_home(os.environ) / "config.toml")
    settings = _SETTINGS | _model_settings(call, provider, config)
    settings["model_instructions_file"] = call.write("system.md", command.SYSTEM_PROMPT)
    if call.provider:
        settings["model_provider"] = provider.partition(" ")[0]
    pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    servers = (f"{json.dumps(name)}={{enabled=false}}" for name in table(config, "mcp_servers"))
    pairs.append(f"mcp_servers={{{','.join(servers)}}}")
    options = [word for pair in pairs for word in ("-c", pair)]
    # Codex loads the skill that $name names, unless something comes between the two.
    request = re.sub(r"\$(?=[a-z])", f"${_JOINER}", call.request)
    answer = _answer(call.run([*_COMMAND.split(), *options], request, os.environ))
    return Answer(re.sub(rf"\$({_JOINER}|\\u2060)", "$", answer.text), answer.tokens)
