"""Arguments and options that several commands share."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any, get_args

import typer

from gitmem.records.errors import GitmemError, InvalidInput
from gitmem.records.record import Kind, Source, Stance, Status, StoreName, Tier
from gitmem.records.text import decode, one_line

_LARGEST_INPUT = 1_000_000


def _complete_id(incomplete: str) -> list[tuple[str, str]]:
    from gitmem.memory import Memory

    with suppress(GitmemError), Memory(anywhere=True) as memory:
        return [(e.id, one_line(e.text, 50)) for e in memory.list() if e.id.startswith(incomplete)]
    return []


def _choice(literal: object, name: str, about: str) -> Any:
    """The API checks the value, so that the command line, MCP and Python give the same message."""
    choices = get_args(literal)
    complete: Callable[[], list[str]] = lambda: list(choices)  # noqa: E731
    described = f"{about}: {', '.join(choices)}."
    return typer.Option(f"--{name}", metavar=name.upper(), help=described, autocompletion=complete)


def flag(name: str, about: str) -> Any:
    return typer.Option(name, help=about)


def text_option(name: str, about: str, metavar: str = "TEXT") -> Any:
    return typer.Option(name, metavar=metavar, help=about)


def id_option(name: str, about: str) -> Any:
    return typer.Option(name, metavar="ID", help=about, autocompletion=_complete_id)


Id = Annotated[
    str,
    typer.Argument(metavar="ID", help="An id, or the start of one.", autocompletion=_complete_id),
]
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", autocompletion=_complete_id)]
Json = Annotated[bool, flag("--json", "Print JSON.")]
Why = Annotated[
    str, typer.Option("--why", metavar="TEXT", help="Your reason. `gitmem why` shows it later.")
]
MaybeWhy = Annotated[
    str | None,
    typer.Option("--why", metavar="TEXT", help="Your reason. `gitmem why` shows it later."),
]
KindOption = Annotated[str | None, _choice(Kind, "kind", "What kind of memory it is")]
TierOption = Annotated[str | None, _choice(Tier, "tier", "How long it lasts")]
SourceOption = Annotated[str | None, _choice(Source, "source", "Where it comes from")]
StatusOption = Annotated[str | None, _choice(Status, "status", "Only this status")]
StanceOption = Annotated[str | None, _choice(Stance, "stance", "How widely it is agreed")]
Topic = Annotated[str | None, typer.Option("--topic", metavar="TEXT", help="Its subject.")]
Paths = Annotated[
    list[str] | None,
    typer.Option("--path", metavar="GLOB", help="Files that it applies to. Repeatable."),
]
When = Annotated[
    list[str] | None,
    typer.Option(
        "--when",
        metavar="MOMENT",
        help="When it applies: commit, push, test, deploy, plan, or a command. Repeatable.",
    ),
]
Cites = Annotated[
    list[str] | None,
    typer.Option(
        "--cites",
        metavar="PATH[:LINES]",
        help="Code that it describes. gitmem warns when that code changes. Repeatable.",
    ),
]
Expires = Annotated[
    str | None,
    typer.Option(
        "--expires",
        metavar="DATE",
        help="The last day that agents are given it: 2027-01-15, or 14d.",
    ),
]
Fields = Annotated[
    list[str] | None,
    typer.Option("--field", metavar="KEY=VALUE", help="Any other field. Repeatable."),
]
AtPaths = Annotated[
    list[str] | None,
    typer.Option("--path", metavar="FILE", help="A file being worked on. Repeatable."),
]
AtMoments = Annotated[
    list[str] | None,
    typer.Option(
        "--when",
        metavar="MOMENT",
        help="commit, push, test, deploy, plan, or a command. Repeatable.",
    ),
]
AtPrompt = Annotated[
    str | None, typer.Option("--prompt", metavar="TEXT", help="What the user asked.")
]
OnTopic = Annotated[
    str | None,
    typer.Option("--topic", metavar="TEXT", help="Leave out decisions on other topics."),
]
Session = Annotated[str | None, typer.Option("--session", metavar="S", help="A conversation's id.")]
Quote = Annotated[
    str | None,
    typer.Option(
        "--quote",
        metavar="TEXT",
        help="For an agent: the user's words, which make it their rule or decision.",
    ),
]
Private = Annotated[bool, flag("--private", "Use the private store, which stays on this machine.")]
User = Annotated[bool, flag("--user", "Use your own store, which all your projects see.")]


def store_of(private: bool, user: bool) -> StoreName | None:
    if private and user:
        raise typer.BadParameter("--private and --user name two stores; choose one")
    return "private" if private else "user" if user else None


def text_of(argument: str) -> str:
    if argument != "-":
        return argument
    if len(data := sys.stdin.buffer.read(_LARGEST_INPUT + 1)) > _LARGEST_INPUT:
        raise InvalidInput(
            f"the input is over {_LARGEST_INPUT:,} bytes", "split it up or import it"
        )
    return decode(data)


def fields_of(pairs: Sequence[str] | None) -> dict[str, object]:
    """`KEY=` stands for no value. A number is read as one only if it would be written the same."""
    from gitmem.records.frontmatter import scalar

    fields = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InvalidInput(f"--field takes KEY=VALUE, not {one_line(pair)!r}")
        fields[key.strip()] = scalar(value.strip())
    return fields
