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
from gitmem.cli import (
    agent_work,
    changing,
    checking,
    connecting,
    daemon,
    demo,
    exporting,
    files,
    history,
    inspecting,
    learning,
    loops,
    project,
    reading,
    remember,
    review,
    team,
    terminal,
    ui,
    upkeep,
)
from gitmem.errors import GitmemError
from gitmem.places import cache_folder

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
        "recall": reading.recall,
        "outcome": learning.outcome,
        "why": history.why,
        "status": project.status,
    },
    "Look": {
        "known": remember.known,
        "receipt": learning.receipt,
        "show": reading.show,
        "list": reading.list_memories,
        "log": history.log,
        "ui": ui.ui,
    },
    "Change": {
        "edit": changing.edit,
        "decide": changing.decide,
        "reopen": changing.reopen,
        "retire": changing.retire,
        "pin": changing.pin,
        "unpin": changing.unpin,
        "revalidate": learning.revalidate,
        "undo": changing.undo,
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
        "context": agent_work.context,
        "wrap-up": agent_work.wrap_up,
        "pause": agent_work.pause,
        "resume": agent_work.resume,
        "mcp": agent_work.mcp,
        "hook": agent_work.hook,
        "statusline": agent_work.statusline,
    },
    "Team": {
        "sync": team.sync,
        "publish": team.publish,
        "purge": team.purge,
        "check": checking.check,
    },
    "Set up": {
        "init": project.init,
        "connect": connecting.connect,
        "disconnect": connecting.disconnect,
        "doctor": connecting.doctor,
        "import": files.import_files,
        "export": exporting.export,
        "policy": project.policy,
        "demo": demo.demo,
    },
}
for group, commands in _GROUPS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=group)(command)
app.add_typer(inspecting.app, name="inspect", rich_help_panel="Agents")
app.add_typer(daemon.app, name="daemon", rich_help_panel="Agents")
app.add_typer(upkeep.evals, name="eval", rich_help_panel="Loops")
app.add_typer(review.app, name="review", rich_help_panel="Team")
app.add_typer(checking.hooks, name="hooks", rich_help_panel="Team")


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
