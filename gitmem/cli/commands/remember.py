"""Commands that write a memory, or try one out."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import say_proposed
from gitmem.cli.terminal import say
from gitmem.records.record import STANDING
from gitmem.records.text import one_line

if TYPE_CHECKING:
    from gitmem.remember.neighbours import Neighbour
    from gitmem.remember.results import Remembered

# Help lists these parameters of `remember` in a panel of their own.
RARE_OPTIONS = (
    *("tier", "source", "cites", "same_as", "distinct", "stance", "mode"),
    *("release", "confidence", "due", "uncertain", "incident", "fields", "quote"),
)


def _print_neighbours(neighbours: "Sequence[Neighbour]") -> None:
    for neighbour in neighbours:
        marks: list[str] = []
        if neighbour.record.status not in STANDING:
            marks.append(neighbour.record.status)
        if neighbour.relation == "conflict":
            marks.append(neighbour.reason)
        if not neighbour.compared:
            marks.append("not compared")
        say(
            (f"  {neighbour.relation:<10}", "dim" if neighbour.relation == "related" else "yellow"),
            (neighbour.id, "cyan"),
            f"  {one_line(neighbour.text, 100)}",
            (f"  ({'; '.join(marks)})" if marks else "", "dim"),
        )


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
    same_as: Annotated[
        str | None, options.id_option("--same-as", "Count this as a repeat of that memory.")
    ] = None,
    distinct: Annotated[
        bool, options.flag("--distinct", "It neither repeats nor contradicts similar memories.")
    ] = False,
    stance: options.StanceOption = None,
    mode: Annotated[
        str | None,
        options.text_option(
            "--mode", "Load this rule only in that mode, such as creative.", "NAME"
        ),
    ] = None,
    release: Annotated[
        str | None, options.text_option("--release", "For a hold: what would end it early.")
    ] = None,
    confidence: Annotated[
        str | None, options.text_option("--confidence", "For a prediction: 0.8, or 80%.", "SHARE")
    ] = None,
    due: Annotated[
        str | None, options.text_option("--due", "For a prediction: when it can be judged.", "DATE")
    ] = None,
    uncertain: Annotated[
        str | None, options.text_option("--uncertain", "For a prediction: what is not known.")
    ] = None,
    incident: Annotated[
        str | None, options.text_option("--incident", "For a regression: what happened, or an id.")
    ] = None,
    fields: options.Fields = None,
    why: options.MaybeWhy = None,
    quote: options.Quote = None,
    private: options.Private = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Store a memory.

    Example: `gitmem remember "Keep sessions in Postgres" --kind decision --why "Failover"`
    """
    choices: dict[str, Any] = {"kind": kind, "tier": tier, "source": source}
    own = {"stance": stance, "mode": mode, "release": release, "incident": incident}
    own |= {"confidence": confidence, "due": due, "uncertain": uncertain}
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
            same_as=same_as,
            distinct=distinct,
            fields={k: v for k, v in own.items() if v} | options.fields_of(fields),
            store=options.store_of(private, user),
            why=why,
            quote=quote,
        )
        if not as_json:
            terminal.notices(memory.announce_download())
    if as_json:
        terminal.as_json(done.to_json())
    else:
        say_remembered(done)


def say_remembered(done: "Remembered", *, with_neighbours: bool = True) -> None:
    if done.proposal:
        say_proposed(done.proposal)
        return
    where = "" if done.store == "project" else f" in the {done.store} store"
    instead = f", superseding {', '.join(done.superseded)}" if done.superseded else ""
    verb = (
        "Already known, so counted as a repeat of "
        if done.action == "reinforced"
        else "Remembered "
    )
    say(verb, (done.id, "cyan"), where, instead, terminal.commit_note(done.commit))
    for warning in done.warnings:
        say((f"! {warning}", "yellow"))
    if with_neighbours and done.action == "created" and not done.warnings:
        _print_neighbours(done.neighbours)
        own = {
            one.relation if one.compared else "unread"
            for one in done.neighbours
            if not one.record.followed_from
        }
        if any(one.record.followed_from and one.relation == "conflict" for one in done.neighbours):
            say("A followed memory is read-only here, and a person's own rule stands over it.")
            say("`gitmem review list` shows how to settle that for the whole team.")
        _say_what_to_do(own)


def _say_what_to_do(relations: Collection[str]) -> None:
    if "conflict" in relations:
        say("Both are kept until you settle the conflict. Run the same command again with one of:")
    elif "duplicate" in relations:
        say("You need do nothing: these seem to say the same, so a search shows only one of them.")
        say("If you know better, run the same command again with one of:")
    elif "unread" in relations:
        say("gitmem compares only English by itself, and leaves the rest to the reader, if any.")
        say(
            "If one of these says the same or the opposite, run the same command again with one of:"
        )
    else:
        if relations:
            say("You need do nothing: a related memory is only on the same subject.")
        return
    say("  --supersedes ID  the new text replaces that memory")
    say("  --same-as ID     both say the same")
    say("  --distinct       both are true, and are about different things")


def known(
    text: Annotated[str, typer.Argument(help="A statement, or - to read standard input.")],
    kind: options.KindOption = None,
    fields: options.Fields = None,
    as_json: options.Json = False,
) -> None:
    """Show which memories a text repeats or contradicts, without storing it."""
    with terminal.opened() as memory:
        found = memory.known(
            options.text_of(text), fields={"kind": kind, **options.fields_of(fields)}
        )
    if as_json:
        terminal.as_json({"neighbours": [neighbour.to_json() for neighbour in found]})
    elif found:
        _print_neighbours(found)
    else:
        say("Nothing like it is known.")
