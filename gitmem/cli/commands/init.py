"""The command that sets a project up."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.files import print_import
from gitmem.cli.commands.project import WEAKER_JUDGE, offer_files, say_files
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.text import count

if TYPE_CHECKING:
    from gitmem.installation.first_run import Offer
    from gitmem.memory import Memory
    from gitmem.status import Overview

_REMEMBER = 'gitmem remember "something that your agents should know"'


def _short(files: Iterable[str], root: Path) -> list[str]:
    paths = map(Path, files)
    return [str(path.relative_to(root) if root in path.parents else path) for path in paths]


def _show(offer: "Offer", root: Path) -> None:
    say("gitmem will:")
    if offer.creates:
        say("- create the branch gitmem/main for the memory, and push nothing")
    if offer.downloads:
        say("- download two small models, 380 MB in all, which run on this machine")
    if offer.files:
        files = count(len(offer.files), "file")
        say(f"- import {files} without changing any, and keep your agents' own notes as private:")
        say_files(offer.files, indent=4)
    for agent in offer.agents:
        writing = ", and write:" if agent.files else ""
        say("- connect ", (agent.title, "cyan"), f", since you have {agent.sign}{writing}")
        for file in _short(agent.files, root):
            say(f"    {file}")
    for agent in offer.agents:
        say(("note: ", "yellow"), agent.reader)


def _agreed(memory: "Memory", *, yes: bool, as_json: bool) -> "Offer | None":
    """None where there is nothing to do beyond the branch and the models."""
    offer = memory.plan_setup()
    terminal.notices(offer.notices)
    if not (offer.root and (offer.files or offer.agents)):
        return None
    if not as_json:
        _show(offer, Path(offer.root))
    if not yes and not typer.confirm("Go ahead?", default=True):
        say("Nothing was changed. `gitmem init --memory-only` imports and connects nothing.")
        raise typer.Exit(1)
    return offer


def _say_branch(created: bool, overview: "Overview", *, alone: bool) -> None:
    branch = (overview.branch, "cyan")
    if created:
        say("Created the branch ", branch, ". Your files and HEAD are untouched." if alone else ".")
        say("It shows in `git log --all`. To hide it, run `git log --exclude='*gitmem/*' --all`.")
        say("Pushing it can start CI or a deploy preview, so have CI ignore gitmem/** branches.")
    else:
        memories = count(overview.memories, "memory", "memories")
        say("The branch ", branch, f" is already here, and gitmem sees {memories}.")


def _carry_out(memory: "Memory", offer: "Offer", created: bool, as_json: bool) -> None:
    imported, connections = memory.set_up(offer)
    overview = memory.status()
    if as_json:
        done = {
            "imported": imported and imported.to_json(),
            "connections": [connection.to_json() for connection in connections],
        }
        terminal.as_json({"created": created, **overview.to_json(), **done})
        return
    if imported:
        print_import(imported, dry_run=False)
        terminal.notices(map(str, imported.problems))
    for agent, connection in zip(offer.agents, connections, strict=True):
        say(f"{agent.title} is connected. Restart it if it is running.")
        terminal.notices(notice for notice in connection.notices if notice != agent.reader)
    offer_files(overview)
    say(f"\nNext: {_REMEMBER}")


def init(
    yes: Annotated[
        bool, options.flag("--yes", "Import and connect without asking. It is for people only.")
    ] = False,
    memory_only: Annotated[
        bool, options.flag("--memory-only", "Only create the branch and download the models.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Set gitmem up in this repository, and download its models.

    In a terminal it also finds your agents and the project's instruction files, and asks once
    whether to connect and import them.
    """
    if yes and memory_only:
        raise InvalidInput("give only one of --yes and --memory-only")
    with terminal.opened() as memory:
        asks = not (memory_only or as_json) and terminal.can_ask() and memory.is_used_by_person()
        offer = _agreed(memory, yes=yes, as_json=as_json) if yes or asks else None
        created = memory.init(download=False)
        overview = memory.status(download=True)
        if not as_json:
            _say_branch(created, overview, alone=not offer)
        if offer:
            _carry_out(memory, offer, created, as_json)
        elif as_json:
            terminal.as_json({"created": created, **overview.to_json()})
        else:
            offer_files(overview)
            if created:
                say("\nNext: gitmem connect claude-code (its --help lists the other agents)")
                say(f"      {_REMEMBER}")
        if not as_json:
            terminal.notices(memory.announce_download())
    if overview.model_problem and not as_json:
        terminal.notices([f"recall will use keywords only: {overview.model_problem}"])
    if overview.entailment_problem and not as_json:
        terminal.notices([f"{WEAKER_JUDGE}: {overview.entailment_problem}"])
