"""Commands about the memory as a whole."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import report
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.policy import MOST_CORE_TOKENS
from gitmem.records.text import count, one_line

if TYPE_CHECKING:
    from gitmem.capture.usage import ReaderUsage
    from gitmem.status import Overview

_FILES_SHOWN = 12
_LOOPS_SHOWN = 20
WEAKER_JUDGE = "more rewordings and conflicts will be missed"


def say_files(files: Sequence[str], indent: int = 2) -> None:
    for name in files[:_FILES_SHOWN]:
        say(" " * indent, name)
    if len(files) > _FILES_SHOWN:
        say(" " * indent, f"and {len(files) - _FILES_SHOWN} more")


def offer_files(overview: "Overview") -> None:
    if not (files := overview.importable):
        return
    say(f"\nFound {count(len(files), 'file')} that gitmem can import:")
    say_files(files)
    say("From the project's top folder, `gitmem import . --dry-run` shows what they would become.")


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items()) or "none"


def _print_reader(reader: "ReaderUsage") -> None:
    line = "no reader, so only what the agent records is kept"
    if reader.readers:
        line = f"read by {' and '.join(reader.readers)}"
    if reader.calls:
        used = [count(reader.calls, "call"), count(reader.tokens, "token")]
        line += f"; {', '.join(used)} and {count(reader.failures, 'failure')} in 7 days"
    if reader.unread:
        line += f"; {count(reader.unread, 'prompt')} unread"
    say((f"{'capture':<11}", "dim"), line)
    for problem in reader.problems:
        say(" " * 11, (problem, "yellow"))


def status(as_json: options.Json = False) -> None:
    """Show what is stored, and what needs your attention."""
    with terminal.opened() as memory:
        overview = memory.status()
    if as_json:
        terminal.as_json(overview.to_json())
        return
    problem = overview.model_problem
    kinds = Counter(item.kind for item in overview.inbox)
    waiting = ", ".join(count(number, kind) for kind, number in kinds.items())
    unshared = count(overview.unshared, "commit") if overview.unshared else "nothing"
    sections = count(overview.reference_sections, "section")
    lines = {
        "branch": f"{overview.branch} at {(overview.commit or '')[:10]}",
        "memories": _tally(overview.by_store),
        "kinds": _tally(overview.by_kind),
        "statuses": _tally(overview.by_status),
        "reference": f"{sections} of the project's docs, which recall also searches"
        if overview.reference_sections
        else "no docs to search; `gitmem policy reference.folders` shows where recall looks",
        "unshared": f"{unshared} that {overview.remote} lacks"
        if overview.remote
        else "everything, since there is no remote",
        "waiting": f"{waiting}; see `gitmem review list`" if waiting else "nothing",
        "search": f"keywords only: {problem}" if problem else f"keywords and {overview.model}",
    }
    if overview.multilingual:
        lines["languages"] = str(overview.multilingual)
    if overview.entailment_problem:
        lines["sameness"] = f"{WEAKER_JUDGE}: {overview.entailment_problem}"
    for name, line in lines.items():
        say((f"{name:<11}", "dim"), line)
    if overview.paused:
        say((f"{'capture':<11}", "yellow"), "paused, so nothing is learned until `gitmem resume`")
    else:
        _print_reader(overview.reader)
    if guards := overview.guards:
        blocked, overridden = sum(g.blocked for g in guards), sum(g.overridden for g in guards)
        acts = f"{count(blocked, 'act')} blocked and {overridden:,} overridden in 90 days"
        say(
            (f"{'guards':<11}", "dim"),
            f"{len(guards):,} in force, with {acts}; see `gitmem guards`",
        )
    for id, note in overview.suspects.items():
        say(
            (f"{'in doubt':<11}", "yellow"),
            f"{id}: {note}; settle it with `gitmem outcome bad {id} --why REASON`, or `good`",
        )
    for latest in overview.activity:
        say(
            (f"{latest.what:<11}", "dim" if latest.ok else "yellow"),
            f"{latest.time} {one_line(latest.detail, 200)}",
        )
    for loop in overview.open_loops[:_LOOPS_SHOWN]:
        say((f"{'open':<11}", "yellow"), f"{loop.kind} {loop.id}".strip(), f": {loop.text}")
    if len(overview.open_loops) > _LOOPS_SHOWN:
        say(
            (f"{'open':<11}", "yellow"),
            f"and {len(overview.open_loops) - _LOOPS_SHOWN:,} more, which --json lists",
        )
    for skipped in overview.problems:
        say((f"{'skipped':<11}", "yellow"), str(skipped))
    offer_files(overview)


def policy(
    key: Annotated[str | None, typer.Argument(help="A setting, such as reference.folders.")] = None,
    value: Annotated[
        str | None, typer.Argument(help="Its new value. Separate a list with commas.")
    ] = None,
    why: options.MaybeWhy = None,
    as_json: options.Json = False,
) -> None:
    """Show the settings that the team shares, or change one.

    Example: `gitmem policy reference.folders docs,handbook`
    """
    with terminal.opened() as memory:
        change = memory.set_policy(key, value, why=why) if key and value is not None else None
        settings = memory.policy()
    commit = change.commit if change else None
    if key and key not in settings:
        raise InvalidInput(f"{key!r} is not a setting", "`gitmem policy` lists them")
    shown = {key: settings[key]} if key else settings
    if as_json:
        terminal.as_json(
            {"settings": shown, "commit": None, **(change.to_json() if change else {})}
        )
        return
    if change and change.proposal:
        report(change, as_json=False)
        return
    for name, setting in shown.items():
        say(f"{name} = {terminal.value(setting)}", terminal.commit_note(commit))
    terminal.notices(change.warnings if change else ())
    if shown.get("budgets.core_tokens", 0) > MOST_CORE_TOKENS:
        limit = f"budgets.core_tokens counts as {MOST_CORE_TOKENS}"
        terminal.notices([f"{limit}, since agents cut off longer context"])


def ui(
    port: Annotated[
        int | None,
        typer.Option(
            "--port", metavar="N", min=0, max=65535, help="The port; by default any free one."
        ),
    ] = None,
    no_open: Annotated[bool, options.flag("--no-open", "Only print the link.")] = False,
    as_json: options.Json = False,
) -> None:
    """Browse, search and review memories in your browser.

    An agent cannot run this.
    """
    from gitmem.web.api import PageMemory
    from gitmem.web.server import serve  # no other command should wait for a web framework

    def announce(url: str) -> None:
        if as_json:
            terminal.as_json({"url": url})
            sys.stdout.flush()
        else:
            say(url)
            say(f"Whoever has this link acts as {actor}. Ctrl-C stops the page.", to=sys.stderr)

    with PageMemory() as memory:
        actor = memory.summary().actor
        serve(memory, port or 0, announce, open_browser=not no_open)
