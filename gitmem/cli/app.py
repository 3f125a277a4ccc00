"""The commands in the order that help lists them, and the one handler for their errors."""

import copy
import functools
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gitmem import __version__
from gitmem.cli import terminal
from gitmem.cli.commands import (
    agents,
    change,
    check,
    daemon,
    demo,
    diff,
    files,
    follow,
    guards,
    history,
    init,
    inspect,
    loops,
    outcome,
    project,
    recall,
    remember,
    review,
    team,
    tour,
    uninstall,
    upkeep,
)
from gitmem.records.errors import GitmemError
from gitmem.store.folders import cache_folder

_Panels = dict[str, dict[str, Callable[..., None] | typer.Typer]]

# `gitmem --help` lists these.
_EVERYDAY: _Panels = {
    "Get started": {
        "demo": demo.demo,
        "init": init.init,
        "import": files.import_files,
        "tour": tour.tour,
        "connect": agents.connect,
        "doctor": agents.doctor,
    },
    "Remember and find": {
        "remember": remember.remember,
        "recall": recall.recall,
        "list": recall.list_memories,
        "show": recall.show,
        "why": history.why,
    },
    "Correct": {
        "outcome": outcome.outcome,
        "edit": change.edit,
        "retire": change.retire,
        "resolve": loops.resolve,
        "undo": change.undo,
    },
    "Review and share": {
        "diff": diff.diff,
        "status": project.status,
        "log": history.log,
        "review": review.app,
        "ui": project.ui,
        "sync": team.sync,
    },
}
# `gitmem --help-all` adds these.
_OTHERS: _Panels = {
    "Change a memory's status": {
        "decide": change.decide,
        "reopen": change.reopen,
        "pin": change.pin,
        "unpin": change.unpin,
        "revalidate": outcome.revalidate,
        "publish": team.publish,
        "purge": team.purge,
    },
    "See what agents are given": {
        "context": agents.context,
        "inspect": inspect.app,
        "receipt": outcome.receipt,
        "known": remember.known,
    },
    "Learn from past work": {
        "wrap-up": agents.wrap_up,
        "journal": upkeep.journal,
        "run": upkeep.run,
        "eval": upkeep.evals,
        "improve": loops.improve,
        "calibration": loops.calibration,
    },
    "Follow other repositories": {
        "follow": follow.follow,
        "unfollow": follow.unfollow,
        "propose": follow.propose,
    },
    "Configure": {
        "policy": project.policy,
        "pause": agents.pause,
        "resume": agents.resume,
        "guards": guards.app,
        "override": guards.override,
        "export": files.export,
        "hooks": check.hooks,
        "daemon": daemon.app,
        "disconnect": agents.disconnect,
        "uninstall": uninstall.uninstall,
    },
    "For programs": {
        "hook": agents.hook,
        "mcp": agents.mcp,
        "statusline": agents.statusline,
        "check": check.check,
    },
}


def _names(panels: _Panels) -> list[str]:
    return [name for commands in panels.values() for name in commands]


class _ShortHelp(TyperGroup):
    """Lists only the everyday commands. Hiding the others would also stop their completion."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        names, listed = _names(_EVERYDAY), copy.copy(self)
        if ctx.meta.get("help_all"):
            names += _names(_OTHERS)
        else:
            listed.epilog = f"`gitmem --help-all` lists {len(_names(_OTHERS))} more commands."
        listed.commands = {name: self.commands[name] for name in names}
        TyperGroup.format_help(listed, ctx, formatter)


app = typer.Typer(
    name="gitmem",
    cls=_ShortHelp,
    help="Memory for coding agents that learns, kept as Markdown on a branch of your repository.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in (_EVERYDAY | _OTHERS).items():
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)


def _print_all_help(context: typer.Context, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        context.meta["help_all"] = True
        print(context.get_help())
        raise typer.Exit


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
    help_all: Annotated[
        bool,
        typer.Option(
            "--help-all", help="List every command.", callback=_print_all_help, is_eager=True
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


def _fold_rare_options(command: Any) -> None:
    """Other commands share some of these options, so the panel is not part of the option."""
    for option in command.params:
        if option.name in remember.RARE_OPTIONS:
            option.rich_help_panel = "Less often needed"


@functools.cache
def _command() -> Any:
    """Built once, since the daemon runs many commands."""
    command: Any = typer.main.get_command(app)
    _show_no_value_for_flags(command)
    _fold_rare_options(command.commands["remember"])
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
