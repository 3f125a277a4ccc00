"""Commands that read the audit log."""

import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.own_fields import own_fields
from gitmem.records.record import STANDING
from gitmem.records.text import excerpt, one_line

if TYPE_CHECKING:
    from gitmem.recall.events import Event, FieldChange
    from gitmem.records.record import Entry

_SHOWN_LENGTH = 300
_LOG_LENGTH = 50
# The event's own line and reason already say these.
_SAID_BY_THE_EVENT = ("failure", "failed", "was", "quarantines", "good", "unhelpful", "bad", "used")


def describe(change: "FieldChange") -> str:
    before, after = (
        one_line(terminal.value(v), _SHOWN_LENGTH) for v in (change.before, change.after)
    )
    if change.field == "readable":
        return "the file was repaired" if change.after else "the file can no longer be read"
    if change.field == "text" and None in (change.before, change.after):
        return f'written: "{after}"' if change.after else "the file was deleted"
    if change.field == "text":
        return f'text: "{before}" -> "{after}"'
    return (
        f"{change.field}: {after}"
        if change.before is None
        else f"{change.field}: {before} -> {after}"
    )


def _print_event(event: "Event") -> None:
    how = ", by hand" if event.by_hand else f", by the rule {event.rule}" if event.rule else ""
    code = f", code at {event.code[:10]}" if event.code else ""
    say(
        (f"\n{event.time:%Y-%m-%d %H:%M}  ", "dim"),
        (f"{event.op} {event.outcome}" if event.outcome else event.op, "bold"),
        f" by {event.actor}{how}",
        (f"  (commit {event.commit[:10]}{code})", "dim"),
    )
    if event.reason:
        say(textwrap.indent(event.reason, "    "))
    for change in event.changes:
        if change.field in _SAID_BY_THE_EVENT and not event.by_hand:
            continue
        say("    ", (change.id, "cyan"), (f" {describe(change)}", "dim"))


def _with_its_fields(entry: "Entry") -> str:
    fields = (f"({label}: {value})" for label, value in own_fields(entry.record).items())
    return "\n".join(excerpt(part, _SHOWN_LENGTH) for part in (entry.text, *fields))


def why(
    asked: Annotated[
        list[str], typer.Argument(metavar="ID_OR_QUESTION", help="An id, or a question.")
    ],
    session: Annotated[
        str | None,
        typer.Option(
            "--session", metavar="S", help="Also say whether that conversation was shown it."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show who changed a memory, when and why.

    Example: `gitmem why "why are sessions in Redis?"`
    """
    with terminal.opened() as memory:
        story = memory.why(" ".join(asked))
        delivery = memory.delivery(story.id, session) if session else None
    if as_json:
        terminal.as_json(story.to_json() | ({"session": delivery.to_json()} if delivery else {}))
        return
    rows = [[e.id, e.record.status, _with_its_fields(e)] for e in story.chain]
    terminal.table(["id", "status", "memory"], rows or [[story.id, "gone", "(no readable file)"]])
    for event in story.events:
        _print_event(event)
    if delivery:
        verdict = "had it" if delivery.shown else "did not have it"
        say((f"\nThe conversation {delivery.session} {verdict}: ", "bold"), f"{delivery.reason}.")


def _print_learnings(lessons: "Sequence[Entry]") -> None:
    parts = {"did": "Did", "trouble": "Failed", "fix": "Fix"}
    for day, of_the_day in groupby(lessons, lambda lesson: lesson.record.created.date()):
        say((f"## {day}\n", "bold"))
        for lesson in of_the_day:
            record = lesson.record
            state = "" if record.status in STANDING else f", {record.status}"
            say(
                textwrap.indent(f"- {lesson.text}", "  ").lstrip(),
                (f" ({record.id}, {record.author}{state})", "dim"),
            )
            for name in filter(record.details.get, parts):
                say(f"  - {parts[name]}: {one_line(str(record.details[name]), 1000)}")
        say()
    if not lessons:
        terminal.notices(["there are no lessons yet; `gitmem wrap-up` writes one"])


def log(
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit",
            "-n",
            metavar="N",
            min=1,
            help=f"The newest N; {_LOG_LENGTH}, or all with --json.",
        ),
    ] = None,
    skip: Annotated[
        int, typer.Option("--skip", metavar="N", min=0, help="Leave out the newest N.")
    ] = 0,
    op: Annotated[
        str | None, typer.Option("--op", metavar="OP", help="Only this change, such as retire.")
    ] = None,
    actor: Annotated[
        str | None, typer.Option("--by", metavar="NAME", help="Only this person's or agent's.")
    ] = None,
    learnings: Annotated[
        bool, options.flag("--learnings", "List the lessons by date instead.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List the latest changes to memories, oldest first."""
    if learnings and (skip or op or actor):
        raise InvalidInput("--learnings takes no --skip, --op or --by")
    if learnings:
        with terminal.opened() as memory:
            lessons = memory.list(kind="lesson")[-(limit or 0) :]
        if as_json:
            terminal.as_json({"results": [lesson.to_json() for lesson in lessons]})
        else:
            _print_learnings(lessons)
        return
    with terminal.opened() as memory:
        most = limit or (None if as_json else _LOG_LENGTH)
        events = memory.log(limit=most, skip=skip, op=op, actor=actor)
    if as_json:
        terminal.as_json({"events": [event.to_json() for event in events]})
        return
    rows = []
    for event in events:
        store = "" if event.store == "project" else f" ({event.store})"
        reason = one_line(event.reason.removeprefix(event.summary), _SHOWN_LENGTH)
        what = f"{event.op}{store}: {event.summary}\n{reason}".strip()
        rows.append(
            [event.commit[:10], f"{event.time:%Y-%m-%d %H:%M}", one_line(event.actor, 24), what]
        )
    terminal.table(["commit", "time (UTC)", "who", "change"], rows)
    if not limit and len(events) == _LOG_LENGTH:
        terminal.notices([f"these are only {_LOG_LENGTH}; -n shows more, and --skip older ones"])
