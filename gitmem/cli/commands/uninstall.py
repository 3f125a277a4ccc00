"""The command that takes gitmem out of a repository, or off a machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput, Refused

if TYPE_CHECKING:
    from gitmem.installation.parts import Part
    from gitmem.installation.uninstall import Installation, Removed

_PLACES_SHOWN = 8
_PROGRAM = "The program stays. If you installed it with pipx, run `pipx uninstall gitmem-agents`."


def _list(heading: str, parts: Sequence["Part"]) -> None:
    if parts:
        say((heading, "bold"))
    for part in parts:
        say("  ", (part.name, "cyan"), f": {part.about}")
        for place in part.places[:_PLACES_SHOWN]:
            say((f"      {place}", "dim"))
        if len(part.places) > _PLACES_SHOWN:
            say((f"      and {len(part.places) - _PLACES_SHOWN} more, which --json lists", "dim"))
        only_here = part.unshared and f"only on this machine: {part.unshared}"
        for warning in filter(None, (only_here, part.obstacle, *part.notices)):
            say((f"      {warning}", "yellow"))


def _show(found: "Installation", chosen: Sequence["Part"] | None) -> None:
    for heading, parts in (
        ("In this repository:", found.here),
        ("On this machine:", found.machine),
    ):
        _list(heading, [part for part in parts if chosen is None or part in chosen])
    if not (found.here or found.machine if chosen is None else chosen):
        say("There is nothing to remove.")
    terminal.notices(found.left_alone)


def _at_stake(chosen: Sequence["Part"]) -> str:
    return ", and ".join(part.unshared for part in chosen if part.unshared)


def _confirm(chosen: Sequence["Part"], export: Path | None, *, offers: bool) -> Path | None:
    """Returns the folder to export to."""
    if at_stake := _at_stake(chosen):
        say(("This deletes the only copy of ", "yellow"), f"{at_stake}.")
    has_memories = any(part.stores for part in chosen)
    if offers and has_memories and typer.confirm("Export the memories first?", default=True):
        export = Path(typer.prompt("To which new folder?", str(Path.home() / "gitmem-export")))
    if not typer.confirm(f"Remove {', '.join(part.name for part in chosen)}?"):
        say("Nothing was removed.")
        raise typer.Exit(1)
    return export


def _report(done: "Removed", chosen: Sequence["Part"]) -> None:
    if done.exported:
        say(f"Exported the memories to {Path(done.exported[0]).parent}.")
        say("`gitmem import` reads the .jsonl files, and the git bundles have the history.")
    if done.removed:
        say(f"Removed {', '.join(done.removed)}. No remote was touched.")
    if not done.exported and (lost := _at_stake([p for p in chosen if p.name in done.removed])):
        say(f"That deleted {lost}.")
    if "launcher" in done.removed or "user-connections" in done.removed:
        say(_PROGRAM)
    terminal.notices(done.notices)
    for name, cause in done.failed.items():
        terminal.error(f"{name} could not be removed: {cause}")


def _refuse_unasked(chosen: Sequence["Part"], *, yes: bool, is_export_settled: bool) -> None:
    if not yes:
        raise Refused("nothing is removed without your yes", "use a terminal, or add --yes")
    if not is_export_settled and (at_stake := _at_stake(chosen)):
        raise Refused(
            f"this would delete the only copy of {at_stake}", "add --export FOLDER, or --no-export"
        )


def uninstall(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PART]...", help="Parts from the list, `here` for this repository's, or `all`."
        ),
    ] = None,
    export: Annotated[
        Path | None,
        options.text_option("--export", "First save the memories in this new folder.", "FOLDER"),
    ] = None,
    no_export: Annotated[
        bool, options.flag("--no-export", "Delete even memories that exist nowhere else.")
    ] = False,
    yes: Annotated[bool, options.flag("--yes", "Do not ask.")] = False,
    dry_run: Annotated[
        bool, options.flag("--dry-run", "List the parts, and remove nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List what gitmem has put here and on this machine, and remove what you pick.

    It offers an export first, and never touches a remote. An agent can only use `--dry-run`.

    Example: `gitmem uninstall here --dry-run`
    """
    from gitmem.installation.uninstall import Installation, Removed, refuse_an_agent

    if export and no_export:
        raise InvalidInput("give only one of --export and --no-export")
    if yes and not (names or dry_run):
        raise InvalidInput("name what to remove", "`gitmem uninstall --dry-run` lists the parts")
    if not dry_run:
        refuse_an_agent()
    found, asks = Installation(), terminal.can_ask() and not (yes or as_json or dry_run)
    chosen = found.choose(names or ["all"])
    listed = {"parts": [part.to_json() for part in chosen], "left_alone": found.left_alone}
    if not as_json:
        _show(found, chosen if names else None)
    if chosen and not names:
        question = "Which parts should go? Give their names, `here`, `all`, or nothing"
        answer = typer.prompt(question, "", show_default=False) if asks else ""
        chosen = found.choose(answer.replace(",", " ").split())
    done = Removed((), {}, (), ())
    if chosen and not dry_run:
        if asks:
            export = _confirm(chosen, export, offers=not (export or no_export))
        else:
            _refuse_unasked(chosen, yes=yes, is_export_settled=bool(export or no_export))
        done = found.remove(chosen, export)
    if as_json:
        terminal.as_json({**listed, **done.to_json(), "dry_run": dry_run})
    else:
        _report(done, chosen)
    if done.failed:
        raise typer.Exit(1)
