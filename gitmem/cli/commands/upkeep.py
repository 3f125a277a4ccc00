"""Commands for the jobs, the journal and evals."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import report
from gitmem.cli.terminal import say
from gitmem.records.text import count, one_line

if TYPE_CHECKING:
    from gitmem.learning.evals import Evaluated

evals = typer.Typer(invoke_without_command=True)

_TREND_POINTS = 8
# These steps report on things that the user never asked for, and may not know.
_EXPLANATIONS = {
    "fold-hits": "This saves which memories were used, so that they are not retired as unused.",
    "weekly-eval": "gitmem makes a case of each past mistake, to test that it would not recur.",
}


def run(
    job: Annotated[
        str,
        typer.Argument(
            metavar="nightly|weekly|compare|capture|embed",
            autocompletion=lambda: ["nightly", "weekly", "compare", "capture", "embed"],
        ),
    ],
    dry_run: Annotated[
        bool, options.flag("--dry-run", "Say what it would do, and change nothing.")
    ] = False,
    due_for: Annotated[str | None, typer.Option(hidden=True)] = None,
    as_json: options.Json = False,
) -> None:
    """Run an upkeep job now, without waiting for its schedule.

    `nightly` counts uses, retires memories that are unused or expired, and writes the journal.
    `weekly` proposes merges and cleanups. Both begin with `compare`, which looks for conflicts
    among memories that have not been compared yet. `capture` has a model read the prompts that are
    still unread, and keeps the rules in them. `embed` computes the vectors that are missing, and
    first downloads the multilingual model (480 MB) if this project needs it.
    """
    chosen: Any = job.lower()
    if due_for:  # the daemon may stop this process, and the reader must then end too
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with terminal.opened() as memory:
        done = memory.run(chosen, dry_run=dry_run, due_for=due_for)
    if as_json:
        terminal.as_json(done.to_json())
        return
    if dry_run and done.steps:
        say("This is a dry run, so nothing was changed. The job would do this:")
    unexplained = dict(_EXPLANATIONS)
    for step in done.steps:
        proposal = (f" (proposal {step.proposal})", "cyan") if step.proposal else ""
        say(
            (f"{step.rule:<17} ", "dim"),
            one_line(step.summary, 200),
            terminal.commit_note(step.commit),
            proposal,
        )
        if explanation := unexplained.pop(step.rule, None):
            say((f"{'':<17} {explanation}", "dim"))
    if not (done.steps or done.notices):
        say("Nothing to do.")
    if any(step.proposal for step in done.steps):
        say("Settle them with `gitmem review list`, or in `gitmem ui`.")
    terminal.notices(done.notices)


def journal(
    day: Annotated[
        str | None, typer.Argument(help="A date, or yesterday; by default the latest.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the summary of one day's changes, from every clone."""
    with terminal.opened() as memory:
        page = memory.journal(day)
    if as_json:
        terminal.as_json(page.to_json())
    else:
        say(page.plain_text.rstrip())


def _print_evaluated(done: "Evaluated") -> None:
    for result in done.results:
        for fault in result.faults:
            say(("FAIL  ", "bold red"), (result.name, "cyan"), f": {fault}")
        if result.skipped:
            say(("part  ", "yellow"), (result.name, "cyan"), f": {result.skipped}")
    if not done.results:
        say("There are no cases yet. Each bad outcome and each regression makes one.")
        return
    say(f"{len(done.results) - len(done.failed):,} of {count(len(done.results), 'case')} passed.")
    if len(done.trend) > 1:
        say(
            ("Trend: ", "dim"),
            ", ".join(
                f"{p['passed']}/{p['of']} on {p['day']}" for p in done.trend[-_TREND_POINTS:]
            ),
        )
    if any(result.skipped for result in done.results):
        say("A person who trusts a command can run `gitmem eval --approve COMMAND`.")


@evals.callback()
def evaluate(
    invoked: typer.Context,
    approve: Annotated[
        str | None,
        typer.Option(
            "--approve", metavar="COMMAND", help="Repeat a case's command, to let it run here."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Test that past mistakes would not be made again.

    Each bad outcome and each regression leaves a test case. This runs them, shows the trend, and
    exits with 1 if one fails.
    """
    if invoked.invoked_subcommand:
        return
    with terminal.opened() as memory:
        done = memory.eval(approve=approve)
    if as_json:
        terminal.as_json(done.to_json())
    else:
        _print_evaluated(done)
    if done.failed:
        raise typer.Exit(1)


@evals.command()
def add(
    situation: Annotated[str, typer.Argument(help="The question or task.")],
    serve: Annotated[
        list[str] | None,
        options.id_option("--serve", "A memory that must be recalled. Repeatable."),
    ] = None,
    withhold: Annotated[
        list[str] | None,
        options.id_option("--withhold", "A memory that must not be recalled. Repeatable."),
    ] = None,
    command: Annotated[
        str | None,
        options.text_option(
            "--command", "Your agent's command. It gets the situation on standard input."
        ),
    ] = None,
    expect: Annotated[
        list[str] | None,
        options.text_option("--expect", "A phrase that the answer must contain. Repeatable."),
    ] = None,
    reject: Annotated[
        list[str] | None,
        options.text_option("--reject", "A phrase that the answer must not contain. Repeatable."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Add a case by hand."""
    lists: dict[str, Any] = {
        "serve": serve,
        "withhold": withhold,
        "expect": expect,
        "reject": reject,
    }
    with terminal.opened() as memory:
        report(
            memory.add_case(situation, command=command, **{k: v or () for k, v in lists.items()}),
            as_json,
        )


@evals.command()
def drop(
    name: Annotated[str, typer.Argument(help="The case's name.")],
    why: options.Why,
    as_json: options.Json = False,
) -> None:
    """Remove a case that no longer matters. An agent cannot run this."""
    with terminal.opened() as memory:
        report(memory.drop_case(name, why=why), as_json)
