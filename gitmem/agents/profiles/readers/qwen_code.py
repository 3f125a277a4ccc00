"""Qwen Code's one-shot command.

A provider is as Qwen Code names it to a hook: the model, and a hash of its protocol and address.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, parsed, table

MODEL = "the conversation's model"

# A tool that a later version adds cannot be called either.
_COMMAND = "qwen --safe-mode --chat-recording=false --max-tool-calls 0 --output-format json"
_TOOLS = (
    "agent,cron_create,cron_delete,cron_list,enter_worktree,exit_worktree,get_goal,glob,"
    "grep_search,list_agents,list_directory,loop_wakeup,read_file,read_mcp_resource,"
    "record_artifact,report_findings,send_message,skill,task_stop,todo_write,tool_call,"
    "tool_search,update_goal,web_fetch,web_search,zoom_image"
)
_URLS = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL"}


def _settings(environment: Mapping[str, str]) -> dict[str, Any]:
    home = environment.get("QWEN_HOME") or command.user_home(environment) / ".qwen"
    return table(parsed(re.sub(r"(?m)^\s*//.*", "", command.text_of(Path(home, "settings.json")))))


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    return environment.get("QWEN_CODE_MODEL_IDENTITY") or "unknown"


def _route(model: str, environment: Mapping[str, str]) -> tuple[str, str]:
    """The protocol and the address that the user's own settings give that model."""
    settings = _settings(environment)
    sign_in = table(settings, "security", "auth")
    protocol = str(sign_in.get("selectedType") or "openai")
    listed = table(settings, "modelProviders").get(protocol)
    own = (table(one) for one in (listed if isinstance(listed, list) else ()))
    urls = [one.get("baseUrl") for one in own if one.get("id") == model]
    urls += [environment.get(_URLS.get(protocol, "")), sign_in.get("baseUrl")]
    return protocol, str(next(filter(None, urls), ""))


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    model, _, digest = provider.rpartition("@")
    route = "\0".join(_route(model, environment))
    return digest == hashlib.sha256(route.encode(errors="replace")).hexdigest()[:8]


def ask(call: Call) -> Answer:
    model = call.model or call.provider.rpartition("@")[0]
    route = _route(model, os.environ)
    if call.provider and route != _route(call.provider.rpartition("@")[0], os.environ):
        raise OSError(f"{model} has another provider than the conversation had")
    options = ["--system-prompt", command.SYSTEM_PROMPT]
    options += ["--auth-type", route[0], *([f"--model={model}"] if model else [])]
    # This ends the search for a .env file, which would go on through the shared temporary folder.
    call.write(".qwen/.env", "")
    kept = {n: value for n, value in os.environ.items() if not n.startswith("QWEN_CODE_")}
    # After a failure it leaves a report there, with the whole request.
    kept |= dict.fromkeys(("TMPDIR", "TEMP", "QWEN_RUNTIME_DIR"), str(call.folder))
    request = command.escape_at_signs(call.request)
    words = [*_COMMAND.split(), *options, "--exclude-tools"]
    output = call.run([*words, _TOOLS], request, kept)
    if output.has_failed and re.search(r"400.*tools", output.errors + output.text[-2000:]):
        # Some services refuse an empty list of tools. This one only reads the session's goal.
        output = call.run([*words, _TOOLS.replace("get_goal,", "")], request, kept)
    printed = parsed(output.text)
    result = table(printed[-1]) if printed and isinstance(printed, list) else {}
    if result.get("type") != "result":
        return output.as_plain_text()
    if output.has_failed or result.get("is_error"):
        raise output.failure(table(result, "error").get("message") or result.get("result"))
    text = command.unescape_at_signs(str(result.get("result") or ""))
    return Answer(text, command.total(table(result, "usage"), "total_tokens") or None)
