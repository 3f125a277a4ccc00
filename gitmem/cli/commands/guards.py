"""Commands that list, lift and remove guards."""

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import report
from gitmem.cli.terminal import say
from gitmem.records.text import one_line

app = typer.Typer(invoke_without_command=True)


@app.callback()
def guards(invoked: typer.Context, as_json: options.Json = False) -> None:
    """List the guards in force, with how often each blocked an act and was overridden."""
    if invoked.invoked_subcommand:
        return
    with terminal.opened() as memory:
        found = memory.guards()
    if as_json:
        terminal.as_json({"results": [guard.to_json() for guard in found]})
        return
    for guard in found:
        say((guard.id, "cyan"), f"  {one_line(guard.text, 100)}")
        say(f"  {'Blocks once' if guard.soft else 'Blocks'}: {guard.blocks}")
        origin = "; drafted on this machine" if guard.drafted else ""
        say((f"  {guard.blocked:,} blocked, {guard.overridden:,} overridden{origin}", "dim"))
    if not found:
        say("No memory has a guard.")


@app.command()
def drop(id: options.Id, why: options.MaybeWhy = None, as_json: options.Json = False) -> None:
    """Remove a memory's guard, and keep the memory. An agent cannot run this."""
    with terminal.opened() as memory:
        report(memory.drop_guard(id, why=why), as_json)


def override(id: options.Id, why: options.Why, as_json: options.Json = False) -> None:
    """Allow what a memory's guard blocks, in this clone for an hour.

    An agent cannot run this.
    """
    with terminal.opened() as memory:
        report(memory.override(id, why=why), as_json)
