"""`gitmem mcp`: the tools over standard input and output."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
import jsonschema
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from gitmem import __version__, channel
from gitmem.agents.profiles import AGENTS
from gitmem.cli.mcp_tools import INSTRUCTIONS, TOOLS
from gitmem.records.secrets.scan import without_secrets
from gitmem.records.text import one_line

_WAIT_SECONDS = 3
_SECONDS = 600


def _agent(context: ServerRequestContext[Any]) -> str:
    client = context.session.client_params
    name = re.sub("[^a-z0-9]+", "-", client.client_info.name.lower()) if client else ""
    known = (agent for agent in AGENTS if name.startswith(agent))
    return next(known, name.strip("-")[:40] or "mcp")


def _complaint(name: str, arguments: dict[str, Any]) -> str | None:
    if name not in TOOLS:
        return f"there is no tool {one_line(name)!r}; use one of {', '.join(TOOLS)}"
    schema = TOOLS[name]["inputSchema"]
    if strays := sorted(arguments.keys() - schema["properties"].keys()):
        return (
            f"{name} takes no {one_line(strays[0])!r}; it takes {', '.join(schema['properties'])}"
        )
    error = next(jsonschema.Draft202012Validator(schema).iter_errors(arguments), None)
    return error and ": ".join([*map(str, error.path), one_line(error.message, 200)])


def _as_meant(value: Any, shape: str | None) -> Any:
    """JSON that came as a string is read. What is then of the wrong type is refused."""
    if not isinstance(value, str) or shape in (None, "string"):
        return value
    with suppress(ValueError, RecursionError):
        if shape != "array" or value.lstrip().startswith("["):
            return json.loads(value)
    # `['a', 'b']` must not become a glob that fits nothing. `[id]/**` is one that does.
    is_broken_list = re.match(r"""\s*\[\s*["']""", value) or re.fullmatch(r"\s*\[.*,.*\]\s*", value)
    return [value] if shape == "array" and not is_broken_list else value


def _tidied(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Models send null or "" for what they leave out, and a bare string for a list of one."""
    schema = TOOLS.get(name, {}).get("inputSchema", {})
    shapes = {key: shape["type"] for key, shape in schema.get("properties", {}).items()}
    return {
        key: _as_meant(value, shapes.get(key))
        for key, value in arguments.items()
        if value not in (None, "") or key in schema.get("required", ())
    }


def _run(name: str, arguments: dict[str, Any], agent: str, session: str | None) -> dict[str, Any]:
    if complaint := _complaint(name, arguments):
        return {"error": complaint}
    if not channel.is_switched_off() and (repository := channel.serving(".")):
        request = ("tool", name, arguments, agent, session)
        try:
            answer = channel.ask(
                repository, *request, wait=_WAIT_SECONDS, timeout=_SECONDS, start=True
            )
        except channel.Lost:
            return {"error": "the daemon stopped before it answered; check with recall, then retry"}
        if isinstance(answer, str):
            return dict(json.loads(answer))
    from gitmem.cli.mcp_tools import call  # a conversation with a daemon never pays for this

    return call(name, arguments, agent, session)


async def _list_tools(*_: object) -> types.ListToolsResult:
    tools = [types.Tool.model_validate({"name": name, **TOOLS[name]}) for name in sorted(TOOLS)]
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    session = dict(context.meta or {}).get("sessionId")
    arguments = _tidied(params.name, dict(params.arguments or {}))
    result = await anyio.to_thread.run_sync(
        _run, params.name, arguments, _agent(context), session if isinstance(session, str) else None
    )
    if error := result.get("error"):
        return types.CallToolResult(
            content=[types.TextContent(text=without_secrets(error))], is_error=True
        )
    text = json.dumps(result, ensure_ascii=False)
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=json.loads(text)
    )


def serve() -> None:
    # A server that is registered for the user may be started outside the project.
    named = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("WORKSPACE_FOLDER_PATHS")
    if named and Path(named).is_dir() and not channel.common_dir("."):
        os.chdir(named)
    server: Server[Any] = Server(
        "gitmem",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
