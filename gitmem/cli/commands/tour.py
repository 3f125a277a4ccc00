"""The command that shows a newcomer around."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.records.text import one_line

if TYPE_CHECKING:
    from gitmem.recall.tour import Stop, Tour

_MOST_NAMED = 12


def _print_stop(stop: "Stop", *, is_widest: bool) -> None:
    say((one_line(stop.title, 200), "bold"))
    for name, entries in stop.parts.items():
        if entries:
            say(f"  {name.capitalize()}")
        for entry in entries:
            scope = entry.record.where_and_when
            is_plain = not scope or scope == f"only for {stop.folder}/**"
            where = "" if is_plain else f" ({one_line(scope, 120)})"
            where += f" (from {origin})" if (origin := entry.record.followed_from) else ""
            text = entry.text.replace("\n", "\n      ")
            say("    ", (entry.id, "cyan"), f"  {text}", (where, "dim"))
    if stop.omitted:
        more = "gitmem list" if is_widest else f"gitmem tour {shlex.quote(stop.folder)}"
        say((f"  and {stop.omitted:,} more: see `{more}`", "dim"))


def _print(found: "Tour", folder: str | None) -> None:
    for n, stop in enumerate(found.stops):
        if n:
            say()
        is_asked_for = not n and folder is not None and folder.rstrip("/").endswith(stop.folder)
        _print_stop(stop, is_widest=is_asked_for or not stop.folder)
    if not found.stops and found.omitted:
        say("The decisions, rules and traps here are too long for a tour. See `gitmem list`.")
    elif not found.stops and folder:
        say(f"No decision, rule or trap is only about {one_line(folder)}.")
    elif not found.stops:
        say("The memory has no decisions, rules or traps yet.")
        say("`gitmem import --history` learns from the project's files and its reverts.")
    if others := found.other_folders:
        rest = f" and {len(others) - _MOST_NAMED:,} more" if others[_MOST_NAMED:] else ""
        say(f"\n`gitmem tour FOLDER` also knows {', '.join(others[:_MOST_NAMED])}{rest}.")
    if found.guides:
        say(f"\nHow to contribute is in {', '.join(found.guides)}.")


def tour(
    folder: Annotated[
        str | None,
        typer.Argument(metavar="[FOLDER]", help="Show only this folder, in more detail."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show a newcomer the decisions, rules and traps, by folder.

    It fits on a page however much is stored, and the most important memories get the room.

    Example: `gitmem tour src/billing`
    """
    with terminal.opened() as memory:
        found = memory.tour(folder)
    if as_json:
        terminal.as_json(found.to_json())
    else:
        _print(found, folder)
