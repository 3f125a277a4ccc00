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
    if not done.ids:
        say("That read showed only followed memories, and nothing is counted for those.")
        return
    say(
        f"Recorded {done.outcome} for ",
        (", ".join(done.ids), "cyan"),
        terminal.commit_note(done.commit),
    )
    if done.quarantined:
        way_out = (
            ""
            if done.correction
            else " `gitmem revalidate` brings it back, and "
            "`gitmem remember --supersedes` replaces it."
        )
        say(f"Withheld from every read: {', '.join(done.quarantined)}.{way_out}")
    if done.suspended_by:
        say(
            f"It is followed, so it is withheld only in this clone, until {done.suspended_by} is "
            f"retired. A person can tell its repository with `gitmem propose {done.ids[0]} --bad`."
        )
    elif done.outcome == "bad" and (
        served := [id for id in done.ids if id not in done.quarantined]
    ):
        say(f"Served with a warning, since only a person can quarantine it: {', '.join(served)}.")
    if done.correction:
        say("The correction is ", (done.correction, "cyan"), ".")
    if done.proposal:
        say_proposed(done.proposal)
    for friction in done.frictions:
        say(
            "This opened the friction ",
            (friction, "cyan"),
            ". A person settles it with `gitmem resolve`.",
        )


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
        typer.Option(
            "--receipt", metavar="R", help="Report on everything that one `recall` showed."
        ),
    ] = None,
    why: Annotated[
        str | None, typer.Option("--why", metavar="TEXT", help="What happened. Needed for bad.")
    ] = None,
    instead: Annotated[
        str | None,
        typer.Option("--instead", metavar="TEXT", help="What is true. It replaces the bad memory."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Report whether a memory was good, unhelpful or bad.

    `good` raises its trust, and `unhelpful` lowers its rank. `bad` quarantines it: agents are no
    longer given it, until it is revalidated or replaced.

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
            "--approve", metavar="COMMAND", help="Repeat its check command, to let that run here."
        ),
    ] = None,
    cites: options.Cites = None,
    as_json: options.Json = False,
) -> None:
    """Confirm that a memory is still true.

    This ends a quarantine, and clears the warning that its cited code has changed.
    """
    with terminal.opened() as memory:
        report(memory.revalidate(id, why=why, approve=approve, cites=cites or ()), as_json)


def receipt(
    id: Annotated[str, typer.Argument(metavar="R", help="The receipt that `recall` printed.")],
    as_json: options.Json = False,
) -> None:
    """Show which memories a search returned, and to whom."""
    with terminal.opened() as memory:
        values = asdict(memory.receipt(id))
    if as_json:
        terminal.as_json(values)
    else:
        terminal.pairs(values)
