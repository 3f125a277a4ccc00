"""Commands that settle proposals."""

from typing import Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.changing import report
from gitmem.cli.team import KeepBack, Share, answer_of, asking, report_sync
from gitmem.cli.terminal import say
from gitmem.model.text import one_line

app = typer.Typer(help="See and settle what agents have proposed.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A proposal's name, or the start of it.")]

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


@app.command("list")
def list_proposals(as_json: options.Json = False) -> None:
    """List the proposals that wait for a person."""
    with terminal.opened() as memory:
        waiting = memory.proposals()
    if as_json:
        terminal.as_json({"proposals": [proposal.to_json() for proposal in waiting]})
    elif waiting:
        about = [
            f"{p.summary}\nby {p.actor}: {one_line(p.reason, 200) or 'no reason given'}"
            for p in waiting
        ]
        terminal.table(
            ["name", "proposal"], [[p.name, text] for p, text in zip(waiting, about, strict=True)]
        )
    else:
        say("No proposal is waiting.")


@app.command()
def show(name: Name, as_json: options.Json = False) -> None:
    """Print a proposal's description and diff."""
    with terminal.opened() as memory:
        [proposal] = memory.proposals(name)
    if as_json:
        terminal.as_json(proposal.to_json())
        return
    say((proposal.summary, "bold"), "\n")
    by = f"{proposal.actor}, {proposal.time:%Y-%m-%d %H:%M}"
    described = {
        "name": proposal.name,
        "store": proposal.store,
        "by": by,
        "it would": proposal.needs,
    }
    terminal.pairs(
        {key: value for key, value in {**described, "reason": proposal.reason}.items() if value}
    )
    say()
    for line in proposal.diff.rstrip("\n").split("\n"):
        say((line, _DIFF_STYLES.get(line[:1], "")))


@app.command()
def approve(name: Name, why: options.MaybeWhy = None, as_json: options.Json = False) -> None:
    """Put a proposal in force."""
    with terminal.opened() as memory:
        report(memory.approve(name, why=why), as_json)


@app.command()
def decline(name: Name, why: options.Why, as_json: options.Json = False) -> None:
    """Turn a proposal down, so that it is not made again."""
    with terminal.opened() as memory:
        report(memory.decline(name, why=why), as_json)


@app.command()
def push(
    name: Annotated[str | None, typer.Argument(help="One proposal; by default all.")] = None,
    remote: Annotated[str | None, typer.Option("--remote", help="Where to push.")] = None,
    together: Annotated[bool, options.flag("--together", "As one pull request.")] = False,
    share: Share = False,
    keep_back: KeepBack = False,
    as_json: options.Json = False,
) -> None:
    """Sync, publish proposals, and open a pull request for each through gh or glab."""
    with terminal.opened() as memory:
        report_sync(
            memory.push_proposals(
                name,
                remote=remote,
                together=together,
                answer=answer_of(share, keep_back),
                confirm=asking(as_json),
            ),
            as_json,
        )
