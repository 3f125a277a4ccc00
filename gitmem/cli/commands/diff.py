"""The command that reviews a change to the code."""

import codecs
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.forward import has_input
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.text import count, one_line

if TYPE_CHECKING:
    from gitmem.diff.findings import Reviewed

_STYLES = {"broken": "red", "reverted": "yellow", "stale": "yellow", "applies": "dim"}


def _print(reviewed: "Reviewed") -> None:
    for finding in reviewed.results:
        reason = finding.reason + (", blocking" if finding.blocks else "")
        place = f"{one_line(finding.path, 500)}:{finding.line}"
        say((place, "bold"), ": ", (reason, _STYLES[finding.reason]), f": {finding.detail}")
        say("  ", (finding.id, "cyan"), "  " + finding.text.replace("\n", "\n  "))
    if reviewed.omitted:
        say((f"--all shows {count(reviewed.omitted, 'lesser finding')} too.", "dim"))


def diff(
    range: Annotated[
        str | None,
        typer.Argument(
            metavar="[RANGE]", help="Such as main..feature, one commit, or - for a patch."
        ),
    ] = None,
    staged: Annotated[bool, options.flag("--staged", "Only what is staged.")] = False,
    everything: Annotated[bool, options.flag("--all", "Show the lesser findings too.")] = False,
    format: Annotated[
        str | None,
        options.text_option(
            "--format", "markdown, github or gitlab. They have no private memory.", "FORMAT"
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say what the memory has to say about a change to the code.

    By default that is your work tree and branch against the default branch, or a patch on standard
    input. It prints nothing if nothing bears on it, and exits with 1 if it breaks a hard guard.

    Example: `gh pr diff 12 | gitmem diff`
    """
    # Help and completion should not wait for these.
    from gitmem.diff.formats import FORMATS
    from gitmem.diff.sources import LARGEST_PATCH

    if format not in (None, *FORMATS) or (format and as_json):
        raise typer.BadParameter(
            f"use one of {', '.join(FORMATS)}, or --json", param_hint="--format"
        )
    patch = None
    if range == "-" or (range is None and not staged and has_input()):
        if len(data := sys.stdin.buffer.read(LARGEST_PATCH + 1)) > LARGEST_PATCH:
            raise InvalidInput(f"the patch is over {LARGEST_PATCH:,} bytes", "split it up")
        # Its files may each have another encoding. PowerShell makes all of it UTF-16.
        text = data.decode("utf-16" if data[:2] == codecs.BOM_UTF16_LE else "utf-8-sig", "replace")
        patch, range = text if data or range else None, None
    with terminal.opened() as memory:
        reviewed = memory.diff(
            range, staged=staged, patch=patch, everything=everything, shared=bool(format)
        )
    if as_json:
        terminal.as_json(reviewed.to_json())
    elif not format:
        _print(reviewed)
    elif text := FORMATS[format](reviewed):
        sys.stdout.write(f"{text}\n")
    if reviewed.blocks:
        raise typer.Exit(1)
