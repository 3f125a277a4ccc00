"""Commands that show what loads where, and what breaks a prompt cache."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.text import count, one_line

if TYPE_CHECKING:
    from gitmem.recall.context.inspect import Inspection

app = typer.Typer(invoke_without_command=True)

_ROWS = 12


def _print_placements(found: "Inspection") -> None:
    loading = [p for p in found.placements if p.loads]
    others = [p for p in found.placements if not p.loads]
    rows = [
        [
            p.id,
            "loads" if p.loads else "no",
            f"{p.tokens:,}",
            f"{one_line(p.text, 90)}\n({p.reason})",
        ]
        for p in (*loading, *others[:_ROWS])
    ]
    if rows:
        terminal.table(["id", "", "tokens", "memory"], rows)
    if len(others) > _ROWS:
        say((f"{len(others) - _ROWS:,} more do not load; --json lists them all.", "dim"))


def _print_total(found: "Inspection") -> None:
    if loading := sum(p.loads for p in found.placements):
        loads = count(loading, "memory loads", "memories load")
        say(f"{loads}. The hook adds {count(found.tokens, 'token')} in all.")
    else:
        say("Nothing loads here.")


def _print_map(found: "Inspection") -> None:
    sections = {
        "The most that one file loads, by folder": [
            f"{cost:>6,} tokens  {folder}{'  (crowded)' if folder in found.crowded else ''}"
            for folder, cost in list(found.folders.items())[:_ROWS]
        ],
        "By moment": [f"{cost:>6,} tokens  {when}" for when, cost in found.moments.items()],
        "Paths that match no file, and their memories": [
            f"{glob}  {', '.join(ids)}" for glob, ids in found.dead_globs.items()
        ],
        "In the core, and never used": list(found.idle),
        "Latest conversations": [
            f"{c['last']}  {c['agent']}  {c['session']}" for c in found.conversations
        ],
    }
    for title, lines in sections.items():
        if lines:
            say((f"\n{title}", "bold"))
            say("\n".join(f"  {line}" for line in lines))


@app.callback()
def inspect(
    invoked: typer.Context,
    paths: options.AtPaths = None,
    when: options.AtMoments = None,
    prompt: options.AtPrompt = None,
    topic: options.OnTopic = None,
    agent: Annotated[
        str | None,
        typer.Option("--agent", metavar="AGENT", help="Leave out what this agent loads by itself."),
    ] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Explain only this memory.")
    ] = None,
    session: options.Session = None,
    as_json: options.Json = False,
) -> None:
    """Explain which memories agents are given, and what they cost in tokens.

    With a file, a moment or a prompt, it says why each memory would or would not load.

    Example: `gitmem inspect --path src/billing/tax.py`
    """
    if invoked.invoked_subcommand:
        return
    with terminal.opened(session) as memory:
        found = memory.inspect(
            paths=paths or (), when=when or (), prompt=prompt, topic=topic, agent=agent, id=id
        )
    if as_json:
        terminal.as_json(found.to_json())
        return
    is_whole = not (paths or when or prompt or id)
    if is_whole:
        say(
            (f"The core takes {found.core_tokens:,} of {count(found.core_budget, 'token')}", "bold")
        )
    _print_placements(found)
    if not id:
        _print_total(found)
    if is_whole:
        _print_map(found)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None


@app.command()
def cache(
    a: Annotated[Path, typer.Argument(help="A prompt, or a request body.", readable=False)],
    b: Annotated[Path, typer.Argument(help="The one that followed it.", readable=False)],
    as_json: options.Json = False,
) -> None:
    """Find where two prompts diverge, the likely cause, and how much a cache can reuse."""
    from gitmem.agents.prompt_cache import compare

    found = compare(_read(a), _read(b)).to_json()
    if as_json:
        terminal.as_json(found)
    else:
        shown = found | {"reusable": f"{found['reusable']:.0%}"}
        terminal.pairs({name: value for name, value in shown.items() if value not in (None, "")})
