"""surface.txt lists what the manual shows. A line may never leave it once it has been released.

The manual shows every command, flag, MCP tool and setting: run these tests with GITMEM_PIN=1 to add
new ones. Add a JSON key or a Python name by hand, when the manual starts to show it.
"""

import dataclasses
import inspect
import json
import os
from pathlib import Path

import typer.main

import gitmem
from gitmem.cli.app import app
from gitmem.cli.mcp_tools import TOOLS
from gitmem.records.policy import Policy, settings
from tests.repos import AGENT
from tests.talks import Talk

PINNED = Path(__file__).with_name("surface.txt")
IS_PINNING = bool(os.environ.get("GITMEM_PIN"))
# Their keys are data: topics, ids, paths and the like.
MAPPINGS = ("by_", "folders", "moments", "dead_scopes", "suspects", "settings", "candidates")


def commands(prefix, group):
    for name, command in group.commands.items():
        yield f"command {prefix} {name}"
        for place, option in enumerate(command.params):
            is_argument = option.param_type_name == "argument"
            names = [f"argument {place}"] if is_argument else option.opts
            yield from (
                f"command {prefix} {name} {flag}{' (required)' * option.required}" for flag in names
            )
        if hasattr(command, "commands"):
            yield from commands(f"{prefix} {name}", command)


def members(name, exported):
    yield f"python {name}"
    fields = dataclasses.fields(exported) if dataclasses.is_dataclass(exported) else ()
    yield from (f"python {name}.{field.name}" for field in fields)
    for member, value in inspect.getmembers(exported):
        is_ours = getattr(getattr(value, "fget", value), "__module__", "") or ""
        if is_ours.startswith("gitmem") and (
            member[0] != "_" or (name, member) == ("Memory", "__init__")
        ):
            yield f"python {name}.{member}"
            given = (
                list(inspect.signature(value).parameters.values())[1:]
                if inspect.isfunction(value)
                else []
            )
            for place, one in enumerate(given):
                where = "" if one.kind == one.KEYWORD_ONLY else f" at {place}"
                required = " (required)" * (one.default is one.empty)
                yield f"python {name}.{member}({one.name}{where}){required}"


def python_names():
    return {line for name in gitmem.__all__ for line in members(name, getattr(gitmem, name))}


def declared():
    root = typer.main.get_command(app)
    yield from (f"command gitmem {flag}" for option in root.params for flag in option.opts)
    yield from commands("gitmem", root)
    for name, tool in TOOLS.items():
        required = tool["inputSchema"].get("required", ())
        for key, shape in tool["inputSchema"]["properties"].items():
            yield f"mcp {name}({key}: {shape['type']}){' (required)' * (key in required)}"
            yield from (f"mcp {name}({key}={choice})" for choice in shape.get("enum", ()))
    yield from (f"setting {key}" for key in settings(Policy()))


def keys(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(f"{prefix}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}.{key}"
            yield from () if key.startswith(MAPPINGS) else keys(f"{prefix}.{key}", item)


def tour(repo):
    found = set()

    def run(command, *arguments, **options):
        output = json.loads(repo.attempt(*command.split(), *arguments, "--json", **options).out)
        found.update(keys(f"json {command} ", output))
        return output

    run("init"), run("connect", "codex"), run("doctor"), run("disconnect", "codex")
    run("import", repo.write("CLAUDE.md", "- Use pnpm.\n"))
    id = run("remember", "The API listens on port 8080.", "--kind", "rule")["id"]
    rival = run("remember", "The API listens on port 9090.")["id"]
    run("known", "The API listens on port 8080."), run("show", id), run("list"), Talk(repo).start()
    run("outcome", "bad", rival, "--why", "Closed.")
    run("receipt", run("recall", "API port", "--explain")["receipt"])
    for act in ("decide", "reopen", "pin", "unpin"):
        commit = run(act, id, "--why", "So.")["commit"]
    (
        run("undo", commit),
        run("edit", id, "--topic", "api"),
        run("revalidate", rival, "--why", "Open."),
    )
    name = run("retire", id, "--why", "So.", actor=AGENT)["proposal"]
    run("context"), run("inspect"), run("status"), run("review list"), run("review show", name)
    run("review decline", name, "--why", "No."), run("why", id, "--session", "s1"), run("log")
    guess = repo.remember("It takes a day.", "--kind", "prediction", "--confidence", "0.9")
    run("resolve", guess, "right", "--why", "It did."), run("calibration")
    run("wrap-up", "--next-time", "Look first."), run("run", "nightly"), run("journal")
    run("eval add", "API port", "--serve", id, "--expect", "TLS"), run("eval"), run("improve", id)
    (
        run("inspect cache", repo.write("a", "x 1"), repo.write("b", "x 2")),
        run("export"),
        run("policy"),
    )
    run("pause"), run("resume"), run("statusline"), run("daemon status"), run("hooks install")
    run("check"), run("sync"), run("purge", guess)
    return found


def pinned(kinds=""):
    lines = PINNED.read_text(encoding="utf-8").splitlines()
    return {line for line in lines if line.startswith(kinds)}


def gone(promised, now):
    """What was required may become optional."""
    return sorted(line for line in promised - now if line.removesuffix(" (required)") not in now)


def python_breaks(now):
    """A new required parameter breaks a method's callers as surely as a lost one."""
    promised = pinned("python ")
    required = (line for line in now - promised if line.endswith(" (required)"))
    return gone(promised, now) + sorted(r for r in required if r.partition("(")[0] in promised)


def test_commands_flags_tools_and_settings():
    now = set(declared())
    if IS_PINNING:
        PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | now)), encoding="utf-8")
    assert gone(pinned(("command ", "mcp ", "setting ")), now) == []
    assert sorted(now - pinned()) == [], "new surface: if it is meant, run this with GITMEM_PIN=1"


def test_the_python_api():
    assert python_breaks(python_names()) == []


def test_only_a_change_to_a_documented_python_name_is_a_break():
    now = python_names()
    undocumented = {"python Record.helper", "python Record.helper(day at 0) (required)"}
    documented = now & {*pinned(), *(line.removesuffix(" (required)") for line in pinned())}
    assert python_breaks(documented | undocumented) == []
    for lost in ("python Match.score", "python Memory.recall(k)"):
        assert python_breaks(now - {lost}) == [lost]
    added = "python Memory.recall(limit) (required)"
    assert python_breaks(now | {added}) == [added]


def test_json_keys(repo, team):
    assert gone(pinned("json "), tour(repo)) == []
