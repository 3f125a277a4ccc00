"""Commands that change a memory."""

from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.editor import edited_text
from gitmem.cli.terminal import say

if TYPE_CHECKING:
    from gitmem.acts.change import Change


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
    """Mend a memory's wording or fields. With neither, open its text in your editor.

    An empty value removes a field, as in `--expires ""`. If what the memory says is no longer
    true, use `remember --supersedes` instead.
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
    """Settle a matter, so that later chatter never outranks it."""
    with terminal.opened() as memory:
        report(memory.decide(id, why=why, quote=quote), as_json)


def reopen(
    id: options.Id, why: options.Why, quote: options.Quote = None, as_json: options.Json = False
) -> None:
    """Put a decision back in question, or bring a retired memory back."""
    with terminal.opened() as memory:
        report(memory.reopen(id, why=why, quote=quote), as_json)


def retire(
    id: options.Id, why: options.Why, quote: options.Quote = None, as_json: options.Json = False
) -> None:
    """Stop serving a memory. Its file and history stay."""
    with terminal.opened() as memory:
        report(memory.retire(id, why=why, quote=quote), as_json)


def pin(id: options.Id, why: options.Why, as_json: options.Json = False) -> None:
    """Put a memory beyond every automatic change, and every agent's."""
    with terminal.opened() as memory:
        report(memory.pin(id, why=why), as_json)


def unpin(id: options.Id, why: options.Why, as_json: options.Json = False) -> None:
    """Take a pin away."""
    with terminal.opened() as memory:
        report(memory.unpin(id, why=why), as_json)


def undo(
    commit: Annotated[str, typer.Argument(help="A commit, as `gitmem log` shows it.")],
    why: options.MaybeWhy = None,
    as_json: options.Json = False,
) -> None:
    """Take back one commit, by a new one. A memory that it created is retired."""
    with terminal.opened() as memory:
        change = memory.undo(commit, why=why)
    if as_json or change.proposal:
        report(change, as_json)
    elif change.action == "unchanged":
        say(f"Nothing to do: {commit[:10]} has been taken back already.")
    else:
        say(f"Took back {commit}", terminal.commit_note(change.commit))
        terminal.notices(change.warnings)
