"""Commands that share memory with a team."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import report
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.text import count

if TYPE_CHECKING:
    from gitmem.records.record import StoreName
    from gitmem.team.forge import PullRequest
    from gitmem.team.sync.questions import Answer
    from gitmem.team.sync.run import Synced


def say_pull_request(request: "PullRequest") -> None:
    branch = (request.branch, "cyan")
    state = ("Pushed ", branch) if request.pushed else ("Nothing new to push to ", branch)
    if request.opened:
        say(*state, ". Its pull request is open", f": {request.url}" if request.url else ".")
    elif request.problem:
        say(*state, f". Its pull request could not be opened ({request.problem}).")
        say(
            "Run this again once that is fixed",
            f", or open it at {request.url}" if request.url else ".",
        )
    elif request.url:
        say(*state, f". If it has no pull request yet, open one at {request.url}")
    else:
        say(*state, ". Have it merged into gitmem/main.")


def _sentence(notice: str) -> str:
    return f"{notice[:1].upper()}{notice[1:].rstrip('.')}."


def report_sync(done: "Synced", as_json: bool, *, push: bool = True) -> None:
    if as_json:
        terminal.as_json(done.to_json())
    else:
        _print_sync(done)
    if done.stopped and push:
        terminal.error(f"nothing was pushed: {done.stopped}")
        raise typer.Exit(1)
    terminal.notices([done.stopped] if done.stopped else [])


def _print_sync(done: "Synced") -> None:
    if done.unshared:
        came = f"Received {count(done.received, 'commit')}" if done.received else "Nothing new"
        say(f"{came} from {done.remote}; {count(done.unshared, 'commit')} not yet shared.")
    elif done.received or done.sent:
        say(f"Synced with {done.remote}: {count(done.received, 'commit')} in, {done.sent:,} out.")
    elif done.remote:
        say(f"Up to date with {done.remote}.")
    for one in done.followed:
        came = f"{count(one.received, 'commit')} in" if one.received else "nothing new"
        say(f"Following {one.origin}: {came}.")
    for violation in done.refused:
        say(("Taken back: ", "yellow"), f"{violation.path}: {violation.problem}")
    for request in done.pull_requests:
        say_pull_request(request)
    for notice in done.notices:
        say(_sentence(notice))
    if done.leaving:
        title = "This waits for a person:" if done.stopped else "From an earlier gitmem:"
        say("\n  ".join([title, *done.leaving]))


def _confirm(leaving: str) -> bool:
    say(_sentence(leaving))
    is_a_list = "\n" in leaving  # of things that may be private, so Enter alone sends nothing
    return typer.confirm("Push it?", default=not is_a_list)


def asking(as_json: bool) -> Callable[[str], bool] | None:
    """Only someone at a terminal can be asked."""
    return _confirm if sys.stdin.isatty() and sys.stdout.isatty() and not as_json else None


Share = Annotated[
    bool, options.flag("--share", "Push the possibly private things that sync asked about.")
]
KeepBack = Annotated[
    bool, options.flag("--keep-back", "Keep those things on this machine, and push the rest.")
]


def answer_of(share: bool, keep_back: bool) -> "Answer | None":
    if share and keep_back:
        raise InvalidInput("give only one of --share and --keep-back")
    return "share" if share else "keep-back" if keep_back else None


def sync(
    remote: Annotated[
        str | None,
        typer.Argument(help="A remote or an address; by default the last one, or origin."),
    ] = None,
    no_push: Annotated[bool, options.flag("--no-push", "Only fetch and merge.")] = False,
    share: Share = False,
    keep_back: KeepBack = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Share memories with your team: fetch, merge and push.

    It never force-pushes.
    """
    store: StoreName = "user" if user else "project"
    with terminal.opened() as memory:
        answer = answer_of(share, keep_back)
        done = memory.sync(
            remote, store=store, push=not no_push, confirm=asking(as_json), answer=answer
        )
    report_sync(done, as_json, push=not no_push)


def publish(id: options.Id, why: options.MaybeWhy = None, as_json: options.Json = False) -> None:
    """Move a private memory to the project store, which the team shares.

    Its history stays private. An agent cannot run this.
    """
    with terminal.opened() as memory:
        report(memory.publish(id, why=why), as_json)


def purge(
    id: options.Id,
    why: options.MaybeWhy = None,
    yes: Annotated[bool, options.flag("--yes", "Do not ask first.")] = False,
    as_json: options.Json = False,
) -> None:
    """Remove a leaked secret or personal detail from all of history.

    It rewrites the memory branch, force-pushes it, and cannot be undone. An agent cannot run this.
    """
    if terminal.can_ask() and not (yes or as_json):
        typer.confirm(f"Rewrite history without {id}, here and on the remote?", abort=True)
    with terminal.opened() as memory:
        done = memory.purge(id, why=why)
    if as_json:
        terminal.as_json(done.to_json())
        return
    where = " here and on the remote" if done.pushed else ""
    say(
        "Purged ",
        (done.id, "cyan"),
        f" from {count(done.rewritten, 'commit')}{where}",
        terminal.commit_note(done.commit),
    )
    say("\n  ".join(["It cannot reach:", *done.unreached]))
