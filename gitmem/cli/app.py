"""The commands in the order that help lists them, and the one handler for their errors."""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer

from gitmem import __version__
from gitmem.cli import terminal
from gitmem.cli.commands import (
    agents,
    change,
    check,
    daemon,
    demo,
    files,
    history,
    inspect,
    loops,
    outcome,
    project,
    recall,
    remember,
    team,
    upkeep,
)
from gitmem.records.errors import GitmemError
from gitmem.store.folders import cache_folder

app = typer.Typer(
    name="gitmem",
    help="Memory for coding agents that learns, kept as Markdown on a branch of your repository.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

_GROUPS: dict[str, dict[str, Callable[..., None]]] = {
    "Everyday": {
        "remember": remember.remember,
        "recall": recall.recall,
        "outcome": outcome.outcome,
        "why": history.why,
        "status": project.status,
    },
    "Look": {
        "known": remember.known,
        "receipt": outcome.receipt,
        "show": recall.show,
        "list": recall.list_memories,
        "log": history.log,
        "ui": project.ui,
    },
    "Change": {
        "edit": change.edit,
        "decide": change.decide,
        "reopen": change.reopen,
        "retire": change.retire,
        "pin": change.pin,
        "unpin": change.unpin,
        "revalidate": outcome.revalidate,
        "undo": change.undo,
    },
    "Loops": {
        "resolve": loops.resolve,
        "calibration": loops.calibration,
        "improve": loops.improve,
        "run": upkeep.run,
        "journal": upkeep.journal,
        "override": upkeep.override,
    },
    "Agents": {
        "context": agents.context,
        "wrap-up": agents.wrap_up,
        "pause": agents.pause,
        "resume": agents.resume,
        "mcp": agents.mcp,
        "hook": agents.hook,
        "statusline": agents.statusline,
    },
    "Team": {
        "sync": team.sync,
        "publish": team.publish,
        "purge": team.purge,
        "check": check.check,
    },
    "Set up": {
        "init": project.init,
        "connect": agents.connect,
        "disconnect": agents.disconnect,
        "doctor": agents.doctor,
        "import": files.import_files,
        "export": files.export,
        "policy": project.policy,
        "demo": demo.demo,
    },
}
for group, commands in _GROUPS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=group)(command)
app.add_typer(inspect.app, name="inspect", rich_help_panel="Agents")
app.add_typer(daemon.app, name="daemon", rich_help_panel="Agents")
app.add_typer(upkeep.evals, name="eval", rich_help_panel="Loops")
app.add_typer(team.app, name="review", rich_help_panel="Team")
app.add_typer(check.hooks, name="hooks", rich_help_panel="Team")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gitmem {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def _show_no_value_for_flags(command: Any) -> None:
    """Typer's help would show `<bool>` after each, as if it took a value."""
    for option in command.get_params(typer.Context(command, **app.info.context_settings or {})):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _show_no_value_for_flags(subcommand)


@functools.cache
def _command() -> Any:
    """Built once, since the daemon runs many commands."""
    command = typer.main.get_command(app)
    _show_no_value_for_flags(command)
    return command


def _report_bug(error: Exception) -> None:
    log = cache_folder() / "error.log"
    where = ""
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(traceback.format_exc(), encoding="utf-8")
        where = f"; the details are in {log}"
    terminal.error(f"unexpected {type(error).__name__}, which is a bug in gitmem{where}")


def run(arguments: list[str]) -> None:
    if arguments[:1] == ["--json"] and len(arguments) > 1:
        end = arguments.index("--") if "--" in arguments else len(arguments)
        arguments = [*arguments[1:end], "--json", *arguments[end:]]
    try:
        _command().main(arguments, prog_name="gitmem", windows_expand_args=False)
    except GitmemError as error:
        terminal.error(str(error))
        sys.exit(1)
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        _report_bug(error)
        sys.exit(1)
