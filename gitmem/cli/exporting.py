"""The command that writes memories out to files."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.errors import InvalidInput
from gitmem.model.text import count

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


def _for_agents(output: Path | None, *, dry_run: bool, as_json: bool) -> None:
    with terminal.opened() as memory:
        done = memory.export_to_agents(
            output.absolute() if output else "AGENTS.md", dry_run=dry_run
        )
    if as_json:
        terminal.as_json(
            {"created": len(done.ids), "skipped": done.omitted, "problems": [], **done.to_json()}
        )
        return
    verbs = ("Would write", "Would remove") if dry_run else ("Wrote", "Removed")
    for verb, files in zip(verbs, (done.written, done.removed), strict=True):
        for file in files:
            say(f"{verb} {file}")
    left_out = f"; {done.omitted:,} did not fit" * bool(done.omitted)
    say(f"The files hold {count(len(done.ids), 'memory', 'memories')}{left_out}.")
    terminal.notices(done.notices)


def export(
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="jsonl, markdown, or agents. By default the file name decides.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to the screen."),
    ] = None,
    dry_run: Annotated[
        bool, options.flag("--dry-run", "For agents: say what would change.")
    ] = False,
    private: options.Private = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Write the project store, or another, as JSON Lines, as readable Markdown, or for agents.

    Example: `gitmem export -o AGENTS.md` keeps a marked block there, with rule files and skills.
    """
    chosen: Any = format or ("markdown" if output and output.suffix == ".md" else "jsonl")
    store = options.store_of(private, user) or "project"
    if format == "agents" or (output and output.name in _INSTRUCTION_FILES and not format):
        if store != "project":
            raise InvalidInput("the team commits those files, so only the project store goes there")
        _for_agents(output, dry_run=dry_run, as_json=as_json)
        return
    if dry_run:
        raise InvalidInput("--dry-run is for --format agents; leave out --output to see the others")
    with terminal.opened() as memory:
        text = memory.export(format=chosen, store=store)
        records = [entry.record.to_json() for entry in memory.list(store=store)]
        terminal.notices(memory.notices())
    summary = {"created": len(records), "skipped": 0, "problems": []}
    if output:
        try:
            output.write_bytes(text.encode())
        except OSError as error:
            raise InvalidInput(f"cannot write {output}: {error.strerror}") from None
    if as_json:
        terminal.as_json(summary | ({"path": str(output)} if output else {"results": records}))
    elif output:
        say(f"Wrote {count(len(records), 'memory', 'memories')} to {output}")
    else:
        sys.stdout.write(text)
