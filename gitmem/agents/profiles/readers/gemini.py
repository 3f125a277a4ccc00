"""Gemini CLI's one-shot command. It has few flags, so the folder's own settings do the rest."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.agents.profiles.readers import command
from gitmem.agents.profiles.readers.command import Answer, Call, Output, parsed, table

MODEL = "flash"

_COMMAND = "gemini --extensions none --allowed-mcp-server-names none --output-format json"
_THINKING = {"chat-base-3": {"thinkingLevel": "LOW"}, "chat-base-2.5": {"thinkingBudget": 512}}
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False},
    "ide": {"enabled": False},
    "modelConfigs": {
        "customOverrides": [
            {
                "match": {"model": family},
                "modelConfig": {"generateContentConfig": {"thinkingConfig": thinking}},
            }
            for family, thinking in _THINKING.items()
        ]
    },
}
_VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or the folder's settings are ignored
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",  # or it would offer to sign in, with nobody there
}
_URLS = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")
_CHOICES = ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA", "GEMINI_CLI_HOME")
_SIGN_IN = re.compile(r'^(?![ \t]*//).*"selectedType"\s*:\s*"([\w-]+)"', re.MULTILINE)
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export )?(\w+) *= *(?:"(.*?)"|'(.*?)'|([^#\n]*))""", re.M)


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or command.user_home(environment))


def _with_saved_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Gemini CLI loads one .env file. A hook's environment has what it loaded already."""
    home, is_of_a_hook = _home(environment), "GEMINI_SESSION_ID" in environment
    files = () if is_of_a_hook else (home / ".gemini" / ".env", home / ".env")
    text = next(filter(None, map(command.text_of, files)), "")
    saved = {name: "".join(value).strip() for name, *value in _ASSIGNMENT.findall(text)}
    return {**saved, **environment}


def _provider(environment: Mapping[str, str], *projects: Path) -> str:
    files = [folder / ".gemini" / "settings.json" for folder in (*projects, _home(environment))]
    sign_in = _SIGN_IN.findall("\n".join(map(command.text_of, files)))[:1]
    place = command.place(_with_saved_variables(environment), _URLS, _CHOICES)
    return " ".join(sign_in + place) or "default"


def provider_of(environment: Mapping[str, str], payload: Mapping[str, Any]) -> str:
    return _provider(environment, Path(str(payload.get("cwd") or _home(environment))))


def reaches(provider: str, environment: Mapping[str, str]) -> bool:
    return provider == _provider(environment)


def _forget(folder: Path) -> None:
    """Gemini CLI saves every session, and lists every folder that it ran in."""
    home = _home(os.environ) / ".gemini"
    for marker in (*home.glob("tmp/*/.project_root"), *home.glob("history/*/.project_root")):
        if Path(command.text_of(marker).strip()) == folder:
            shutil.rmtree(marker.parent, ignore_errors=True)
    with suppress(OSError):
        (lock := home / "projects.json.lock").mkdir()  # as Gemini CLI locks it
        try:
            registry = table(parsed(command.text_of(file := home / "projects.json")))
            if table(registry, "projects").pop(str(folder), None):
                (fresh := home / "projects.json.gitmem").write_text(json.dumps(registry, indent=2))
                fresh.replace(file)
        finally:
            lock.rmdir()


def _run(call: Call, tools: list[str]) -> Output:
    call.write(".gemini/settings.json", json.dumps(_SETTINGS | {"tools": {"core": tools}}))
    # This ends the search for a .env file, which would go on through the shared temporary folder.
    call.write(".gemini/.env", "")
    variables = _with_saved_variables(os.environ) | _VARIABLES
    variables["GEMINI_SYSTEM_MD"] = call.write(".gemini/system.md", command.SYSTEM_PROMPT)
    # After a failure it leaves a report there, with the whole request.
    variables |= dict.fromkeys(("TMPDIR", "TEMP"), str(call.folder))
    request = command.escape_at_signs(call.request)
    try:
        return call.run([*_COMMAND.split(), "--model", call.model or MODEL], request, variables)
    finally:
        _forget(call.folder)


def _last_object(text: str) -> dict[str, Any]:
    """Its JSON may follow lines of log."""
    return table(parsed(text[text.rfind("\n{") + 1 :]))


def ask(call: Call) -> Answer:
    if os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
        raise OSError("gemini is in restricted mode, where its tools cannot be turned off")
    output = _run(call, [])
    if output.has_failed and "tool_type" in output.errors:
        # Some of Google's services refuse an empty list of tools. This one only sets a title.
        output = _run(call, ["update_topic"])
    result = _last_object(output.text)
    error = table(result, "error") or table(_last_object(output.errors), "error")
    if output.has_failed or (error and not result.get("response")):
        raise output.failure(error.get("message"))
    models = table(result, "stats", "models").values()
    tokens = sum(command.total(table(model, "tokens"), "total") for model in models)
    return Answer(
        command.unescape_at_signs(str(result.get("response", output.text))), tokens or None
    )
