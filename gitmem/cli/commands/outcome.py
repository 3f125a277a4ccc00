"""Commands that tell the memory how things went."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import report, say_proposed
from gitmem.cli.terminal import say

if TYPE_CHECKING:
    from gitmem.learning.outcome import Reported


def _print_outcome(done: "Reported") -> None:
    say(
        f"Recorded {done.outcome} for ",
        (", ".join(done.ids), "cyan"),
        terminal.commit_note(done.commit),
    )
    if done.quarantined:
        way_out = "" if done.correction else " Only `gitmem revalidate` or a supersede ends that."
        say(f"Withheld from every read: {', '.join(done.quarantined)}.{way_out}")
    if done.outcome == "bad" and (served := [id for id in done.ids if id not in done.quarantined]):
        say(f"Served with a warning, since only a person can silence it: {', '.join(served)}.")
    if done.correction:
        say("The correction is ", (done.correction, "cyan"), ".")
    if done.proposal:
        say_proposed(done.proposal)
    for friction in done.frictions:
        say("The friction ", (friction, "cyan"), " is open for a person.")


def outcome(
    result: Annotated[
        str,
        typer.Argument(
            metavar="good|unhelpful|bad", autocompletion=lambda: ["good", "unhelpful", "bad"]
        ),
    ],
    ids: options.Ids = None,
    receipt: Annotated[
        str | None,
        typer.Option("--receipt", metavar="R", help="What that read showed, in place of ids."),
    ] = None,
    why: Annotated[
        str | None, typer.Option("--why", metavar="TEXT", help="What happened. Needed for bad.")
    ] = None,
    instead: Annotated[
        str | None,
        typer.Option("--instead", metavar="TEXT", help="What is true; supersedes the bad one."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say what came of a memory. good raises its trust, unhelpful lowers its rank, and bad
    quarantines it at once.

    Example: `gitmem outcome bad 3fa9 --why "Wrong database" --instead "Staging is db-new:5432"`
    """
    chosen: Any = result.lower()
    with terminal.opened() as memory:
        done = memory.outcome(chosen, ids or (), receipt=receipt, why=why, instead=instead)
    if as_json:
        terminal.as_json(done.to_json())
    else:
        _print_outcome(done)


def revalidate(
    id: options.Id,
    why: Annotated[
        str | None,
        typer.Option("--why", metavar="TEXT", help="The evidence. Needed unless a check runs."),
    ] = None,
    approve: Annotated[
        str | None,
        typer.Option(
            "--approve", metavar="COMMAND", help="Quote its check, to let it run on this machine."
        ),
    ] = None,
    cites: options.Cites = None,
    as_json: options.Json = False,
) -> None:
    """Confirm that a memory holds. This ends a quarantine, and clears a stale warning."""
    with terminal.opened() as memory:
        report(memory.revalidate(id, why=why, approve=approve, cites=cites or ()), as_json)


def receipt(
    id: Annotated[str, typer.Argument(metavar="R", help="The receipt of a read.")],
    as_json: options.Json = False,
) -> None:
    """Show what a read showed, for what, and to whom."""
    with terminal.opened() as memory:
        values = asdict(memory.receipt(id))
    if as_json:
        terminal.as_json(values)
    else:
        terminal.pairs(values)
