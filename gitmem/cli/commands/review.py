"""Commands that list what waits for a person, and settle it."""

from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import report
from gitmem.cli.commands.team import KeepBack, Share, answer_of, asking, report_sync
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput, Refused
from gitmem.records.text import one_line

if TYPE_CHECKING:
    from gitmem.inbox.choices import Choice
    from gitmem.inbox.effects import Effects
    from gitmem.inbox.matter import Matter
    from gitmem.team.review import Proposal

app = typer.Typer(help="List and settle what waits for a person.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A proposal's name, or the start of it.")]

ItemName = Annotated[
    str, typer.Argument(metavar="NAME", help="An id or a name from the list, or the start of it.")
]

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
_OPTIONS = {
    "why": "--why REASON",
    "text": "--text TEXT",
    "scopes": "--scope ID=GLOB",
    "until": "--until DATE",
}


@app.command("list")
def list_items(as_json: options.Json = False) -> None:
    """List all that waits for a person, the most important first."""
    with terminal.opened() as memory:
        items, proposals = memory.inbox(), memory.proposals() if as_json else ()
    if as_json:
        listed = {"items": items, "proposals": proposals}
        terminal.as_json({name: [one.to_json() for one in each] for name, each in listed.items()})
    elif items:
        rows = [[item.id, item.kind, f"{item.summary}\n{item.state}"] for item in items]
        terminal.table(["name", "kind", "what waits"], rows)
    else:
        say("Nothing is waiting.")


def _print_proposal(proposal: "Proposal") -> None:
    say((proposal.summary, "bold"), "\n")
    described = {
        "name": proposal.name,
        "store": proposal.store,
        "by": f"{proposal.actor}, {proposal.time:%Y-%m-%d %H:%M}",
        "it would": proposal.needs,
        "reason": proposal.reason,
    }
    terminal.pairs({key: value for key, value in described.items() if value})
    say()
    for line in proposal.diff.rstrip("\n").split("\n"):
        say((line, _DIFF_STYLES.get(line[:1], "")))


def _print_memories(matter: "Matter") -> None:
    if matter.item:
        say((f"{matter.item.kind.capitalize()} {matter.id}", "bold"), f": {matter.item.state}\n")
    for number, entry in enumerate(matter.about, 1):
        record, side = entry.record, f"Side {number}: " if len(matter.about) == 2 else ""
        marks = [record.kind, entry.store, record.author, record.where_and_when]
        marks += ["pinned"] if record.pinned else []
        say(side, (entry.id, "cyan"), (f"  {'; '.join(filter(None, marks))}", "dim"))
        say(f"  {entry.text}")


def _print_effects(effects: "Effects") -> None:
    for change in effects.changes:
        name = change.id if change.before else "(new)"
        text = one_line(change.after.text.partition("\n")[0], 60)
        say("  ", (name, "cyan"), f' "{text}": {change.how}')
    for file in effects.files:
        say(f"  {file.path} changes")
    for line in filter(None, (*effects.warnings, effects.obstacle)):
        say((f"  ! {line}", "yellow"))


def _command(matter: "Matter", choice: "Choice") -> str:
    needed = (_OPTIONS[name] for name in choice.needs if name in _OPTIONS)
    return " ".join(["gitmem review settle", matter.id, choice.verdict, *needed])


@app.command()
def show(name: ItemName, as_json: options.Json = False) -> None:
    """Print one item, with each verdict that fits it and what that would do."""
    with terminal.opened() as memory:
        matter = memory.matter(name)
        choices = [choice for choice in matter.choices if "outcome" not in choice.needs]
        # What the others do depends on words that have not been given.
        plans = {
            choice.verdict: memory.plan_verdict(matter.id, choice.verdict)
            for choice in choices
            if set(choice.needs) <= {"why"}
        }
    if as_json:
        verdicts = [
            choice.to_json() | {"plan": (plan := plans.get(choice.verdict)) and plan.to_json()}
            for choice in choices
        ]
        own = matter.proposal or matter.item or matter.about[0]
        terminal.as_json(own.to_json() | {"verdicts": verdicts})
        return
    if matter.proposal:
        _print_proposal(matter.proposal)
    else:
        _print_memories(matter)
    for choice in choices:
        say("\n", (f"{choice.label}: ", "bold"), _command(matter, choice))
        if choice.verdict in plans:
            _print_effects(plans[choice.verdict])


def _texts(matter: "Matter", text: str | None) -> dict[str, str]:
    if text is not None and not matter.texts:
        raise InvalidInput(f"{matter.id} has no text that could be reworded", "leave --text out")
    return {} if text is None else {matter.texts[0].id: options.text_of(text)}


def _scopes(given: list[str]) -> dict[str, str]:
    scopes: dict[str, str] = {}
    for id, _, where in (scope.partition("=") for scope in given):
        scopes[id] = ",".join(filter(None, [scopes.get(id), where]))
    return scopes


@app.command()
def settle(
    name: ItemName,
    verdict: Annotated[str, typer.Argument(help="One that `gitmem review show` lists for it.")],
    why: options.MaybeWhy = None,
    text: Annotated[str | None, options.text_option("--text", "The new words.")] = None,
    scopes: Annotated[
        list[str] | None,
        typer.Option("--scope", metavar="ID=GLOB", help="Where one side applies. Repeatable."),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", metavar="DATE", help="A renewed hold's last day.")
    ] = None,
    seen: Annotated[
        str | None,
        options.text_option(
            "--seen", "Do it only if its plan still has this checksum.", "CHECKSUM"
        ),
    ] = None,
    dry_run: Annotated[bool, options.flag("--dry-run", "Only show what it would do.")] = False,
    as_json: options.Json = False,
) -> None:
    """Give a verdict on one item, such as `keep`, `reword`, `drop` or `share` for a new rule.

    On a terminal it asks first if the verdict would do more than its name says.

    Example: `gitmem review settle 7c1e keep-2 --why "The port changed in March"`
    """
    from gitmem.inbox.verdicts import Answers  # help and completion should not wait for this

    with terminal.opened() as memory:
        matter = memory.matter(name)
        answers = Answers(why, _texts(matter, text), _scopes(scopes or []), until)
        plan = memory.plan_verdict(matter.id, verdict, answers)
        if dry_run and as_json:
            terminal.as_json(plan.to_json())
        elif not as_json and (dry_run or not plan.obstacle):
            _print_effects(plan)
        if dry_run:
            if not as_json:
                say((f"Nothing was changed. Its checksum is {plan.checksum}.", "dim"))
            return
        confirm = asking(as_json) if plan.warnings and verdict != "share" else None
        if confirm and not confirm("Go on?"):
            raise Refused("nothing was changed")
        done = memory.give_verdict(matter.id, verdict, answers, seen=seen or plan.checksum)
    report(done, as_json)


@app.command()
def approve(name: Name, why: options.MaybeWhy = None, as_json: options.Json = False) -> None:
    """Accept a proposal, so that its change takes effect."""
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
