"""Commands that change a memory."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.history import describe
from gitmem.cli.terminal import say
from gitmem.records.errors import GitmemError, InvalidInput
from gitmem.records.text import decode

if TYPE_CHECKING:
    from gitmem.recall.events import Event
    from gitmem.remember.results import Change

# An undo is among the newest events, though another store or process may have a later one.
_EVENTS_SEARCHED = 10
_CHANGES_SHOWN = 10


def _editor() -> str:
    """The one that git would open. With no terminal, only one that was named on purpose."""
    named = (os.environ.get(name) for name in ("GIT_EDITOR", "VISUAL", "EDITOR"))
    if sys.stdin.isatty():
        asked = subprocess.run(["git", "var", "GIT_EDITOR"], capture_output=True, text=True)
        if editor := asked.stdout.strip():
            return editor
    if editor := next(filter(None, named), ""):
        return editor
    raise InvalidInput("there is no editor to open", "give the new text, or a field to change")


@contextmanager
def edited_text(text: str) -> Iterator[str]:
    """Yield the new text. If it is then refused, the draft is kept and the error names it."""
    editor = _editor()
    with tempfile.NamedTemporaryFile(prefix="gitmem-", suffix=".md", delete=False) as file:
        file.write(f"{text}\n".encode())
    draft = Path(file.name)
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    # As in git, the editor setting is a shell command.
    if subprocess.run(f"{editor} {quote([file.name])}", shell=True).returncode:
        draft.unlink()
        raise InvalidInput(f"the editor ({editor}) failed, so nothing was changed")
    try:
        yield decode(draft.read_bytes())
    except GitmemError as error:
        kept = f"your text is in {draft}"
        fix = f"{error.fix}; {kept}" if error.fix else kept
        raise type(error)(error.cause, fix, line=error.line, field=error.field) from None
    draft.unlink()


def say_proposed(name: str) -> None:
    say(
        "This needs a person's approval, so it is proposed as ",
        (name, "cyan"),
        " and not yet in force.",
    )
    say("Ask them to run `gitmem review list`.")


def report(change: "Change", as_json: bool) -> None:
    if as_json:
        terminal.as_json(change.to_json())
    elif change.proposal:
        say_proposed(change.proposal)
    elif change.action == "unchanged":
        say("Nothing to do: ", (change.id, "cyan"), " is already that way.")
    else:
        done = f"{change.action.capitalize()} "
        say(done, (change.id, "cyan"), terminal.commit_note(change.commit))
        terminal.notices(change.warnings)


def edit(
    id: options.Id,
    new_text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="The new text, or - for standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", help="The same, as an option.")] = None,
    kind: options.KindOption = None,
    tier: options.TierOption = None,
    source: options.SourceOption = None,
    topic: options.Topic = None,
    paths: options.Paths = None,
    when: options.When = None,
    cites: options.Cites = None,
    expires: options.Expires = None,
    fields: options.Fields = None,
    why: options.MaybeWhy = None,
    as_json: options.Json = False,
) -> None:
    """Change a memory's wording or fields.

    With no new text and no options, it opens your editor. An empty value removes a field, as in
    `--expires ""`. If what the memory says is no longer true, use
    `remember --supersedes` instead.
    """
    named = {"kind": kind, "tier": tier, "source": source, "topic": topic}
    given = {**named, "paths": paths, "when": when, "cites": cites, "expires": expires}
    changes = options.fields_of(fields) | {k: v for k, v in given.items() if v is not None}
    text = new_text if text is None else text
    with terminal.opened() as memory:
        if text is None and not changes:
            with edited_text(memory.show(id).text) as typed:
                report(memory.edit(id, typed, why=why), as_json)
        else:
            report(
                memory.edit(id, text and options.text_of(text), fields=changes, why=why), as_json
            )


def decide(
    id: options.Id, why: options.Why, quote: options.Quote = None, as_json: options.Json = False
) -> None:
    """Mark a memory as decided, so that later remarks never outrank it."""
    with terminal.opened() as memory:
        report(memory.decide(id, why=why, quote=quote), as_json)


def reopen(
    id: options.Id, why: options.Why, quote: options.Quote = None, as_json: options.Json = False
) -> None:
    """Put a decision back in question, or bring a retired memory back."""
    with terminal.opened() as memory:
        report(memory.reopen(id, why=why, quote=quote), as_json)


def retire(
    id: options.Id,
    why: options.MaybeWhy = None,
    quote: options.Quote = None,
    as_json: options.Json = False,
) -> None:
    """Stop giving a memory to agents. Its file and history stay.

    It needs `--why`, unless it is a rule that you told an agent.
    """
    with terminal.opened() as memory:
        report(memory.retire(id, why=why, quote=quote), as_json)


def pin(id: options.Id, why: options.Why, as_json: options.Json = False) -> None:
    """Protect a memory from agents and from automatic changes."""
    with terminal.opened() as memory:
        report(memory.pin(id, why=why), as_json)


def unpin(id: options.Id, why: options.Why, as_json: options.Json = False) -> None:
    """Remove a memory's pin."""
    with terminal.opened() as memory:
        report(memory.unpin(id, why=why), as_json)


def _print_restored(undone: "Event") -> None:
    say(f'It was "{undone.summary}".', " This has now changed:" if undone.changes else "")
    for change in undone.changes[:_CHANGES_SHOWN]:
        say("  ", (change.id, "cyan"), f" {describe(change)}")
    if len(undone.changes) > _CHANGES_SHOWN:
        say(f"  and {len(undone.changes) - _CHANGES_SHOWN:,} more")


def undo(
    commit: Annotated[str, typer.Argument(help="A commit, as `gitmem log` shows it.")],
    why: options.MaybeWhy = None,
    as_json: options.Json = False,
) -> None:
    """Take back one change that `gitmem log` lists.

    It adds a commit that reverses the change. A memory that the change created is retired.
    """
    with terminal.opened() as memory:
        change = memory.undo(commit, why=why)
        latest = memory.log(limit=_EVENTS_SEARCHED) if change.commit and not as_json else ()
    if as_json or change.proposal:
        report(change, as_json)
    elif change.action == "unchanged":
        say(f"Nothing to do: {commit[:10]} has been taken back already.")
    else:
        say(f"Took back {commit}", terminal.commit_note(change.commit))
        for event in (event for event in latest if event.commit == change.commit):
            _print_restored(event)
        terminal.notices(change.warnings)
