"""Commands that check commits against the policy, by hand and from git hooks."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.history import describe
from gitmem.cli.terminal import say
from gitmem.records.secrets.scan import possible_secret
from gitmem.records.text import count, fenced

if TYPE_CHECKING:
    from gitmem.team.check import Checked
    from gitmem.team.git_hooks.install import Installed

hooks = typer.Typer(help="Install or remove the git hooks that run `check`.", no_args_is_help=True)

_CHANGES_SHOWN = 30


def _as_markdown(checked: "Checked") -> str:
    parts = [
        "## Memory check: "
        + (count(len(checked.violations), "problem") if checked.violations else "passed")
    ]
    if checked.violations:
        parts.append(fenced("\n".join(map(str, checked.violations))))
    for event in checked.events:
        lines = [f"{event.op} by {event.actor}: {event.summary}", *event.reason.splitlines(), ""]
        lines += [f"{change.id} {describe(change)}" for change in event.changes[:_CHANGES_SHOWN]]
        shown = ("(a line with a secret)" if possible_secret(line) else line for line in lines)
        parts += [f"### {event.commit[:10]}", fenced("\n".join(shown).strip())]
    return "\n\n".join(parts)


def check(
    range: Annotated[
        str | None,
        typer.Argument(help="Such as A..B; by default what is staged or not yet shared."),
    ] = None,
    proposal: Annotated[
        bool, options.flag("--proposal", "Check as if a person had approved the commits.")
    ] = False,
    markdown: Annotated[
        bool, options.flag("--markdown", "Also print a summary for a pull request.")
    ] = False,
    hook: Annotated[
        str | None, typer.Option("--hook", metavar="NAME", help="Do the work of this git hook.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check commits on the memory branch against the team's policy."""
    with terminal.opened() as memory:
        if hook:
            updates = sys.stdin.read() if hook in ("pre-push", "pre-receive") else ""
            checked = memory.check_hook(hook, range, updates)
        else:
            checked = memory.check(range, as_proposal=proposal)
    if as_json:
        terminal.as_json(checked.to_json())
    elif markdown:
        say(_as_markdown(checked))
    elif not (checked.violations or hook):
        say("No problems found.")
    for violation in checked.violations:
        terminal.error(str(violation))
    if checked.violations:
        raise typer.Exit(1)


def _report(done: "Installed", verb: str, as_json: bool) -> None:
    if as_json:
        terminal.as_json(done.to_json())
        return
    for file in done.files:
        say(f"{verb} {file}")
    if not done.files:
        say("No hook of gitmem's is installed.")
    terminal.notices(done.notices)


@hooks.command()
def install(
    server: Annotated[bool, options.flag("--server", "Install pre-receive, on a server.")] = False,
    as_json: options.Json = False,
) -> None:
    """Install git hooks that check memory commits. Your own hooks stay."""
    with terminal.opened() as memory:
        _report(memory.install_hooks(server=server), "Installed", as_json)


@hooks.command()
def uninstall(as_json: options.Json = False) -> None:
    """Remove gitmem's git hooks, and no others. An agent cannot run this."""
    with terminal.opened() as memory:
        _report(memory.uninstall_hooks(), "Removed", as_json)
