"""Commands that follow the memory of other repositories."""

from pathlib import Path
from typing import Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.team import say_pull_request
from gitmem.cli.terminal import say
from gitmem.records.text import one_line


def _list(as_json: bool) -> None:
    with terminal.opened() as memory:
        found = memory.following()
    if as_json:
        terminal.as_json({"results": [one.to_json() for one in found]})
    elif found:
        rows = [[o.origin, o.state, f"{o.memories:,}", one_line(o.url, 400)] for o in found]
        terminal.table(["name", "state", "memories", "address"], rows)
        if any(one.state == "waiting" for one in found):
            say("To agree to one that is waiting, run `gitmem follow` with its address.")
    else:
        say("This project follows no other repository. Add one with `gitmem follow URL`.")


def _address(given: str) -> str:
    """A folder is kept by its full path, which means the same in every work tree."""
    return Path(given).resolve().as_posix() if given.startswith(".") else given


def follow(
    url: Annotated[
        str | None,
        typer.Argument(metavar="[URL]", help="A git address. Without one, list those followed."),
    ] = None,
    why: options.MaybeWhy = None,
    as_json: options.Json = False,
) -> None:
    """Use the memory of another repository here, read-only.

    `gitmem sync` keeps it up to date. An agent can only list what is followed.

    Example: `gitmem follow git@github.com:acme/rules.git`
    """
    if url is None:
        _list(as_json)
        return
    with terminal.opened() as memory:
        done = memory.follow(_address(url), why=why)
    if as_json:
        terminal.as_json(done.to_json())
        return
    noun = "memory" if done.memories == 1 else "memories"
    say("Following ", (done.origin, "cyan"), f", which has {done.memories:,} {noun}.")
    terminal.notices(done.notices)


def unfollow(
    url: Annotated[str, typer.Argument(metavar="URL", help="Its address, or its name.")],
    why: options.MaybeWhy = None,
    as_json: options.Json = False,
) -> None:
    """Stop following a repository, for the whole team."""
    with terminal.opened() as memory:
        done = memory.unfollow(_address(url), why=why)
    if as_json:
        terminal.as_json(done.to_json())
    else:
        say("No longer following ", (done.origin, "cyan"), ".")


def propose(
    id: options.Id,
    why: Annotated[str, options.text_option("--why", "Your reason, which is sent with it.")],
    bad: Annotated[bool, options.flag("--bad", "Report that a followed memory is wrong.")] = False,
    to: Annotated[
        str | None, options.text_option("--to", "Which repository, if you follow several.", "URL")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Propose a memory, or a bad outcome, to a followed repository.

    It pushes a branch there, for that repository's people to review. An agent cannot run this.
    """
    with terminal.opened() as memory:
        done = memory.propose(id, why=why, bad=bad, to=to and _address(to))
    if as_json:
        terminal.as_json(vars(done))
    else:
        say_pull_request(done)
