"""Commands that share memory with a team."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.changing import report
from gitmem.cli.terminal import count, say

if TYPE_CHECKING:
    from gitmem.model.record import StoreName
    from gitmem.team.forge import PullRequest
    from gitmem.team.sync import Synced


def _say_pull_request(request: "PullRequest") -> None:
    branch = (request.branch, "cyan")
    if request.opened:
        say(
            "Pushed ",
            branch,
            " and opened its pull request",
            f": {request.url}" if request.url else ".",
        )
    elif request.url:
        say("Pushed ", branch, f". If it has no pull request yet, open one at {request.url}")
    else:
        say("Pushed ", branch, ". Have it merged into gitmem/main.")


def _sentence(notice: str) -> str:
    return f"{notice[:1].upper()}{notice[1:].rstrip('.')}."


def report_sync(done: "Synced", as_json: bool) -> None:
    if as_json:
        terminal.as_json(done.to_json())
        return
    left = f", {done.unshared:,} not yet shared" if done.unshared else ""
    if done.received or done.sent or done.unshared:
        moved = f"{count(done.received, 'commit')} in, {done.sent:,} out"
        say(f"Synced with {done.remote}: {moved}{left}.")
    else:
        say(f"Up to date with {done.remote}.")
    for violation in done.refused:
        say(("Taken back: ", "yellow"), f"{violation.path}: {violation.problem}")
    for request in done.pull_requests:
        _say_pull_request(request)
    for notice in done.notices:
        say(_sentence(notice))


def _confirm(leaving: str) -> bool:
    say(_sentence(leaving))
    return typer.confirm("Push it?", default=True)


def asking(as_json: bool) -> Callable[[str], bool] | None:
    """Only someone at a terminal can be asked."""
    return _confirm if sys.stdin.isatty() and sys.stdout.isatty() and not as_json else None


def sync(
    remote: Annotated[
        str | None,
        typer.Argument(help="A remote or an address; by default the last one, or origin."),
    ] = None,
    no_push: Annotated[bool, options.flag("--no-push", "Only fetch and merge.")] = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Fetch the team's memory, merge it with yours, and push. Nothing is forced."""
    store: StoreName = "user" if user else "project"
    with terminal.opened() as memory:
        report_sync(
            memory.sync(remote, store=store, push=not no_push, confirm=asking(as_json)), as_json
        )


def publish(id: options.Id, why: options.MaybeWhy = None, as_json: options.Json = False) -> None:
    """Move a private memory to the project store, without its history. For people only."""
    with terminal.opened() as memory:
        report(memory.publish(id, why=why), as_json)
