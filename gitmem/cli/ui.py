"""The command that opens the local page."""

import sys
from typing import Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say


def ui(
    port: Annotated[
        int | None,
        typer.Option(
            "--port", metavar="N", min=0, max=65535, help="The port; by default any free one."
        ),
    ] = None,
    no_open: Annotated[bool, options.flag("--no-open", "Only print the link.")] = False,
    as_json: options.Json = False,
) -> None:
    """Open a local page to review, browse and question the memory. For people only."""
    from gitmem.api.browsing import Browsing
    from gitmem.web.server import serve  # no other command should wait for a web framework

    def announce(url: str) -> None:
        if as_json:
            terminal.as_json({"url": url})
            sys.stdout.flush()
        else:
            say(url)
            say(f"Whoever has this link acts as {actor}. Ctrl-C stops the page.", to=sys.stderr)

    with Browsing() as memory:
        actor = memory.glance().actor
        serve(memory, port or 0, announce, open_browser=not no_open)
