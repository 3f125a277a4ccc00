"""Commands that import and export files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gitmem.cli import options, terminal
from gitmem.cli.commands.change import say_proposed
from gitmem.cli.terminal import say
from gitmem.records.errors import InvalidInput
from gitmem.records.text import count, one_line

if TYPE_CHECKING:
    from gitmem.importing.write import Imported

_LITTLE = 10
_OTHER_SOURCES = """
gitmem can also learn from:
  gitmem import --history      changes that were reverted, and why
  gitmem import --reviews      advice that reviewers keep giving on GitHub or GitLab
  gitmem import --transcripts  your past conversations with agents"""


def _print_candidates(origins: dict[str, int], *, dry_run: bool) -> None:
    total = sum(origins.values())
    what = "is a private candidate" if total == 1 else "are private candidates"
    shares = ", ".join(f"{number:,} from {origin}" for origin, number in origins.items())
    say(f"Of these, {total:,} {what}: {shares}.")
    if not dry_run:
        say("See them with `gitmem list --private --status open`.")
        say("Keep one with `gitmem decide ID --why ...`, or share it with `gitmem publish ID`.")
        say("Drop one with `gitmem retire ID --why ...`.")


def print_import(done: "Imported", *, dry_run: bool) -> None:
    if dry_run and done.records:
        rows = [
            [r.kind + (" (candidate)" if r.candidate is not None else ""), one_line(r.text, 240)]
            for r in done.records
        ]
        terminal.table(["kind", "memory"], rows)
    replaced = sum(len(record.supersedes) for record in done.records)
    parts = [
        f"{'Would import' if dry_run else 'Imported'} {count(done.created, 'memory', 'memories')}",
        f"superseding {replaced:,}" if replaced else "",
        f"{done.skipped:,} already known" if done.skipped else "",
        count(len(done.problems), "problem") if done.problems else "",
    ]
    if done.created or done.skipped or not done.problems:
        say(", ".join(filter(None, parts)), terminal.commit_note(done.commit))
    if done.candidates:
        _print_candidates(done.candidates, dry_run=dry_run)
    for record in done.gone:
        fate = "kept" if record.id not in done.retired else "to retire" if dry_run else "retired"
        say(f"No longer in its file, {fate}: ", (record.id, "cyan"), f" {one_line(record.gist)}")
    terminal.notices(done.notices)
    for name in done.proposals:
        say_proposed(name)


def import_files(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Files or folders.", readable=False),
    ] = None,
    transcripts: Annotated[
        bool,
        options.flag("--transcripts", "Also learn from the agents' past conversations here."),
    ] = False,
    history: Annotated[
        bool, options.flag("--history", "Also learn from the commits that were reverted.")
    ] = False,
    reviews: Annotated[
        bool,
        options.flag("--reviews", "Also propose the advice that reviewers keep giving."),
    ] = False,
    dry_run: Annotated[
        bool, options.flag("--dry-run", "Show what would be imported, and write nothing.")
    ] = False,
    why: options.MaybeWhy = None,
    share: Annotated[
        bool,
        options.flag(
            "--share", "Also share files that git ignores or that are outside the project."
        ),
    ] = False,
    private: options.Private = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Turn CLAUDE.md, AGENTS.md and similar files into memories.

    It reads instruction files, rules, decision records and other tools' memory. With no path it
    takes every such file in the project. It also takes the agents' own notes about the project,
    which stay private until you publish them. With `--transcripts`, a model reads your past
    prompts for the rules in them. With `--reviews`, it reads maintainers' comments on merged pull
    requests, which `gh` or `glab` fetches.

    Example: `gitmem import --transcripts --dry-run`
    """
    if share and (private or user):
        raise InvalidInput("give only one of --share, --private and --user")
    store = "project" if share else options.store_of(private, user)
    with terminal.opened() as memory:
        done = memory.import_files(
            paths or (),
            store=store,
            dry_run=dry_run,
            why=why,
            transcripts=transcripts,
            history=history,
            reviews=reviews,
        )
    if as_json:
        terminal.as_json(done.to_json())
    else:
        print_import(done, dry_run=dry_run)
        is_bare = not (history or reviews or transcripts) and all(p == Path() for p in paths or ())
        if is_bare and done.created + done.skipped < _LITTLE:
            say(_OTHER_SOURCES)
    failed = done.problems and not (done.created or done.skipped or done.proposals or done.gone)
    for problem in done.problems if failed or not as_json else ():
        terminal.error(str(problem))
    if failed:
        raise typer.Exit(1)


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
    left_out = f"; {done.omitted:,} did not fit" if done.omitted else ""
    say(f"The files contain {count(len(done.ids), 'memory', 'memories')}{left_out}.")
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
    """Write the memories out as JSON Lines, Markdown or AGENTS.md.

    Example: `gitmem export -o AGENTS.md` keeps a marked block there, with rule files and skills.
    """
    chosen: Any = format or ("markdown" if output and output.suffix == ".md" else "jsonl")
    store = options.store_of(private, user) or "project"
    if format == "agents" or (output and output.name in _INSTRUCTION_FILES and not format):
        if store != "project":
            raise InvalidInput(
                "the team commits those files, so only the project store goes there",
                "leave out --private and --user",
            )
        _for_agents(output, dry_run=dry_run, as_json=as_json)
        return
    if dry_run:
        raise InvalidInput(
            "--dry-run is for --format agents",
            "to preview another format, leave out --dry-run and --output",
        )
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
