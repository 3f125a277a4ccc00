"""Commands that connect an agent to gitmem, and disconnect it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.errors import StoreError
from gitmem.hosts.profiles import AGENTS, profile_of

if TYPE_CHECKING:
    from gitmem.hosts.connecting import Connection

Agent = Annotated[
    str,
    typer.Argument(
        metavar="AGENT", help=f"One of {', '.join(AGENTS)}.", autocompletion=lambda: list(AGENTS)
    ),
]
Everywhere = Annotated[bool, options.flag("--user", "For all your projects, not just this one.")]
DryRun = Annotated[bool, options.flag("--dry-run", "Say what would change, and change nothing.")]


def _root(agent: str, user: bool) -> Path | None:
    from gitmem.store.code import discover

    profile_of(agent)
    if user:
        return None
    try:
        root = discover(None).work_tree
    except StoreError as error:
        raise StoreError(f"{error}; or add --user, for all your projects") from None
    if not root:
        raise StoreError("there is no work tree here; go to a checkout, or add --user")
    return root


def _has_memory(root: Path) -> bool:
    from gitmem.store.command import Git
    from gitmem.store.store import REF

    return bool(Git(root).maybe("rev-parse", "--verify", "--quiet", REF))


def _report(done: "Connection", root: Path | None, summary: str, as_json: bool) -> None:
    if as_json:
        terminal.as_json(done.to_json())
        return
    verbs = ("Would write", "Would remove") if done.dry_run else ("Wrote", "Removed")
    for verb, files in zip(verbs, (done.written, done.removed), strict=True):
        for file in map(Path, files):
            say(f"{verb} {file.relative_to(root) if root and root in file.parents else file}")
    if not (done.dry_run and (done.written or done.removed)):
        say(f"{AGENTS[done.agent].title} {summary}")
    terminal.notices(done.notices)


def connect(
    agent: Agent, user: Everywhere = False, dry_run: DryRun = False, as_json: options.Json = False
) -> None:
    """Give an agent this memory: hooks, the MCP server and a short skill.

    AGENT is claude-code, codex, gemini or cursor. It is safe to run again.
    """
    from gitmem.hosts import connecting

    root = _root(agent, user)
    done = connecting.connect(agent, root, dry_run=dry_run)
    if root and not _has_memory(root):
        done = replace(done, notices=("there is no memory yet; run `gitmem init`", *done.notices))
    if root and root != Path.cwd() and agent in ("claude-code", "gemini"):
        notice = f"start it in {root}: from a sub-folder it finds only what --user installs"
        done = replace(done, notices=(*done.notices, notice))
    summary = "is connected, from its next start." if done.written else "is already connected."
    _report(done, root, summary, as_json)


def disconnect(
    agent: Agent, user: Everywhere = False, dry_run: DryRun = False, as_json: options.Json = False
) -> None:
    """Take out what `connect` put in, and nothing else. The memory stays."""
    from gitmem.hosts import connecting

    root = _root(agent, user)
    done = connecting.disconnect(agent, root, dry_run=dry_run)
    summary = "is disconnected." if done.written or done.removed else "was not connected."
    _report(done, root, summary, as_json)


def doctor(
    restore: Annotated[
        bool, typer.Option("--restore", help="Bring back what a rewind of the branch dropped.")
    ] = False,
    let_go: Annotated[
        bool, typer.Option("--let-go", help="Accept that the branch was deleted or rewound.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Check every link from the memory to your agents, name each fix, and restore a lost branch."""
    with terminal.opened() as memory:
        findings = memory.doctor(restore=restore, let_go=let_go)
    is_well = all(finding.ok for finding in findings)
    if as_json:
        terminal.as_json({"ok": is_well, "findings": [vars(finding) for finding in findings]})
    for finding in () if as_json else findings:
        say(
            ("ok    ", "green") if finding.ok else ("FAIL  ", "bold red"),
            (finding.link, "bold"),
            f": {finding.detail}",
        )
        if finding.fix:
            say(f"      Fix: {finding.fix}")
    if not is_well:
        raise typer.Exit(1)
