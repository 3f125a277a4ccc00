"""The command that writes a memory."""

from typing import Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say


def remember(
    text: Annotated[str, typer.Argument(help="What to remember, or - to read standard input.")],
    kind: options.KindOption = None,
    tier: options.TierOption = None,
    source: options.SourceOption = None,
    topic: options.Topic = None,
    paths: options.Paths = None,
    when: options.When = None,
    cites: options.Cites = None,
    expires: options.Expires = None,
    supersedes: Annotated[
        list[str] | None,
        options.id_option("--supersedes", "A memory that this replaces. Repeatable."),
    ] = None,
    fields: options.Fields = None,
    why: options.MaybeWhy = None,
    private: options.Private = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Store a memory.

    Example: `gitmem remember "Keep sessions in Postgres" --kind decision --why "Failover"`
    """
    choices: dict[str, Any] = {"kind": kind, "tier": tier, "source": source}
    with terminal.opened() as memory:
        done = memory.remember(
            options.text_of(text),
            **choices,
            topic=topic,
            paths=paths or (),
            when=when or (),
            cites=cites or (),
            expires=expires,
            supersedes=supersedes or (),
            fields=options.fields_of(fields),
            store=options.store_of(private, user),
            why=why,
        )
        replaced = memory.show(done.id).record.supersedes if supersedes else ()
    if as_json:
        terminal.as_json(done.to_json())
        return
    where = "" if done.store == "project" else f" in the {done.store} store"
    instead = f", superseding {', '.join(replaced)}" if replaced else ""
    say("Remembered ", (done.id, "cyan"), where, instead, terminal.commit_note(done.commit))
