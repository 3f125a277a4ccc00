"""Commands that read memories."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.records import kinds, measurements
from gitmem.records.guard import has_guard
from gitmem.records.record import STANDING, Entry
from gitmem.records.text import abridged, one_line

if TYPE_CHECKING:
    from gitmem.recall.search import Match
    from gitmem.recall.show import Shown

_LISTED_LENGTH = 160


def _marks(entry: Entry) -> str:
    record = entry.record
    marks = [
        record.kind,
        record.status if record.status != "active" else "",
        record.stance or "",
        f"{record.mode_name} mode" if record.mode_name else "",
        "guarded" if has_guard(record) else "",
        "pinned" if record.pinned else "",
        "constitutional" if record.tier == "constitutional" else "",
        entry.store if entry.store in ("private", "user") else "",
        f"from {record.followed_from}" if record.followed_from else "",
    ]
    return ", ".join(filter(None, marks))


def _row(match: "Match", *, explain: bool) -> list[str]:
    rest = f"see {match.path}" if match.store == "reference" else f"`gitmem show {match.id}`"
    is_a_page = match.record.kind in ("skill", "reference")
    lines = [
        abridged(match.text, rest) if is_a_page else match.text,
        *(f"! {warning}" for warning in match.warnings),
    ]
    if match.record.kind == "measurement":
        lines.append(f"({measurements.describe_measurement(match.record)})")
    if terms := kinds.describe_terms(match.record):
        lines.append(f"({terms})")
    if match.rewordings:
        lines.append(f"(known in {len(match.rewordings) + 1} wordings)")
    if match.record.where_and_when:
        lines.append(f"({match.record.where_and_when})")
    if explain:
        parts = " + ".join(f"{name} {part:.2f}" for name, part in match.explain.items())
        lines.append(f"score {match.score:.2f} = {parts}")
    if not sys.stdout.isatty():
        return [match.id, _marks(match), "\n".join(lines)]
    # A section's id is a whole path, and would squeeze the text.
    id, *above = ("docs", match.id) if match.store == "reference" else (match.id,)
    return [id, _marks(match).replace(", ", "\n"), "\n".join([*above, *lines])]


def recall(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question, or keywords.")],
    k: Annotated[
        int, typer.Option("-k", metavar="N", min=1, help="The most results to give.")
    ] = 10,
    kind: options.KindOption = None,
    as_of: Annotated[
        str | None, typer.Option("--as-of", metavar="TIME", help="Answer from what was known then.")
    ] = None,
    rerank: Annotated[
        bool, options.flag("--rerank", "Order the results with a second, slower model.")
    ] = False,
    explain: Annotated[bool, options.flag("--explain", "Show each part of a score.")] = False,
    as_json: options.Json = False,
) -> None:
    """Find memories by keywords and meaning.

    Example: `gitmem recall "where do we keep login state?"`
    """
    wanted: Any = kind
    with terminal.opened() as memory:
        found = memory.recall(" ".join(query), k=k, kind=wanted, as_of=as_of, rerank=rerank)
    if as_json:
        terminal.as_json(found.to_json(explain=explain))
        return
    if found.results:
        rows = [_row(match, explain=explain) for match in found.results]
        terminal.table(["id", "kind", "memory"], rows)
    elif not found.withheld:
        say("Nothing in memory answers that.", to=sys.stderr)
    for withheld in found.withheld:
        say(("Withheld ", "yellow"), (withheld.id, "cyan"), f": {withheld.reason}")
    if found.omitted:
        say((f"{found.omitted:,} more matched; raise -k to see them.", "dim"), to=sys.stderr)
    if found.results:
        report = f"gitmem outcome good --receipt {found.receipt}"
        say(
            (
                f"Receipt {found.receipt}. If this helped, run `{report}`.",
                "dim",
            ),
            to=sys.stderr,
        )
    terminal.notices(found.notices)


def show(id: options.Id, as_json: options.Json = False) -> None:
    """Print one memory with all its fields."""
    with terminal.opened() as memory:
        shown = memory.show(id)
    values = shown.to_json()
    if as_json:
        terminal.as_json(values)
        return
    say(values.pop("text"))
    for warning in values.pop("warnings"):
        say((f"! {warning}", "yellow"))
    say()
    terminal.pairs(values)


def _state(shown: "Shown") -> str:
    if shown.withheld:
        return ", withheld" if shown.record.status in STANDING else ""
    return ", stale" if any(warning.startswith("stale") for warning in shown.warnings) else ""


def list_memories(
    kind: options.KindOption = None,
    status: options.StatusOption = None,
    private: options.Private = False,
    user: options.User = False,
    followed: Annotated[
        bool, options.flag("--followed", "List those of followed repositories instead.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List all memories, oldest first."""
    wanted: dict[str, Any] = {"kind": kind, "status": status}
    with terminal.opened() as memory:
        entries = memory.list(**wanted, store=options.store_of(private, user), followed=followed)
        notices = memory.notices()
    if as_json:
        terminal.as_json({"results": [entry.to_json() for entry in entries], "notices": notices})
        return
    if entries:
        rows = [
            [
                e.id,
                _marks(e) + _state(e),
                one_line(e.text, _LISTED_LENGTH),
            ]
            for e in entries
        ]
        terminal.table(["id", "kind", "memory"], rows)
    elif kind or status or private or user or followed:
        say("No memory matches.", to=sys.stderr)
    else:
        say('No memories yet. Add one with `gitmem remember "..."`.', to=sys.stderr)
    terminal.notices(notices)
