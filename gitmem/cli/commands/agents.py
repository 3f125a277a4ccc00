"""Commands that connect an agent, and those that a connected agent runs."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitmem.agents.profiles import AGENTS, profile_of
from gitmem.cli import options, terminal
from gitmem.cli.commands.remember import say_remembered
from gitmem.cli.terminal import say
from gitmem.records.errors import GitmemError, StoreError
from gitmem.records.text import count

if TYPE_CHECKING:
    from gitmem.agents.connect.run import Connection

Agent = Annotated[
    str,
    typer.Argument(
        metavar="AGENT", help=f"One of {', '.join(AGENTS)}.", autocompletion=lambda: list(AGENTS)
    ),
]
Everywhere = Annotated[bool, options.flag("--user", "For all your projects, not just this one.")]
DryRun = Annotated[bool, options.flag("--dry-run", "Say what would change, and change nothing.")]


def _root(agent: str, user: bool) -> Path | None:
    from gitmem.store.checkout import discover

    profile_of(agent)
    if user:
        return None
    try:
        root = discover(None).work_tree
    except StoreError as error:
        fix = "add --user, for all your projects"
        raise StoreError(error.cause, ", or ".join(filter(None, [error.fix, fix]))) from None
    if not root:
        raise StoreError("there is no work tree here", "go to a checkout, or add --user")
    return root


def _has_memory(root: Path) -> bool:
    from gitmem.store.git import Git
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
    """Connect a coding agent, such as claude-code, codex, copilot or cursor.

    It adds hooks, the MCP server and a short skill to the agent's settings. It is safe to run
    again.
    """
    from gitmem.agents.connect import run as connecting

    root = _root(agent, user)
    done = connecting.connect(agent, root, dry_run=dry_run)
    if root and not _has_memory(root):
        done = replace(done, notices=("there is no memory yet; run `gitmem init`", *done.notices))
    if root and root != Path.cwd() and AGENTS[agent].is_started_at_the_top:
        notice = f"start it in {root}: from a sub-folder it finds only what --user installs"
        done = replace(done, notices=(*done.notices, notice))
    summary = (
        "is connected. Restart it if it is running." if done.written else "is already connected."
    )
    _report(done, root, summary, as_json)


def disconnect(
    agent: Agent, user: Everywhere = False, dry_run: DryRun = False, as_json: options.Json = False
) -> None:
    """Remove what `connect` added to an agent's settings. The memories stay."""
    from gitmem.agents.connect import run as connecting

    root = _root(agent, user)
    done = connecting.disconnect(agent, root, dry_run=dry_run)
    summary = "is disconnected." if done.written or done.removed else "was not connected."
    _report(done, root, summary, as_json)


def doctor(
    restore: Annotated[
        bool,
        typer.Option("--restore", help="Bring back commits that were dropped from the branch."),
    ] = False,
    let_go: Annotated[
        bool, typer.Option("--let-go", help="Accept that the branch was deleted or rewound.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Check that gitmem and your agents work, and say how to fix them.

    If the memory branch was deleted, this brings it back.
    """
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


def context(
    paths: options.AtPaths = None,
    when: options.AtMoments = None,
    prompt: options.AtPrompt = None,
    topic: options.OnTopic = None,
    modes: Annotated[
        list[str] | None,
        options.text_option("--mode", "A mode, such as creative. Repeatable.", "NAME"),
    ] = None,
    session: options.Session = None,
    as_json: options.Json = False,
) -> None:
    """Print the memories that an agent is given.

    With no options, it prints the core: what every conversation starts with.

    Example: `gitmem context --path src/billing/tax.py --when commit`
    """
    with terminal.opened(session) as memory:
        given = memory.context(
            paths=paths or (), when=when or (), prompt=prompt, topic=topic, modes=modes or ()
        )
    if as_json:
        terminal.as_json(given.to_json())
    elif given.text:
        say(given.text)
    elif sys.stderr.isatty():
        terminal.notices(["nothing loads here; `gitmem inspect` with the same options says why"])


def wrap_up(
    did: Annotated[str | None, options.text_option("--did", "What was done.")] = None,
    failed: Annotated[str | None, options.text_option("--failed", "What failed.")] = None,
    fix: Annotated[str | None, options.text_option("--fix", "What fixed it.")] = None,
    next_time: Annotated[
        str | None, options.text_option("--next-time", "The advice, in one sentence.")
    ] = None,
    next_actions: Annotated[
        list[str] | None, options.text_option("--next-action", "What is left to do. Repeatable.")
    ] = None,
    session: options.Session = None,
    private: options.Private = False,
    user: options.User = False,
    as_json: options.Json = False,
) -> None:
    """Record the lesson from a piece of work.

    With no options, in a terminal, it asks you four questions.

    Example: `gitmem wrap-up --failed "CI ran out of memory" --next-time "Run jest with -w 2"`
    """
    if not (did or failed or fix or next_time or next_actions or as_json) and terminal.can_ask():
        questions = ("What did you do?", "What failed?", "What fixed it?", "What next time?")
        did, failed, fix, next_time = (
            typer.prompt(q, "", prompt_suffix=" ", show_default=False) for q in questions
        )
    with terminal.opened(session) as memory:
        done = memory.wrap_up(
            did=did,
            failed=failed,
            fix=fix,
            next_time=next_time,
            next_actions=next_actions or (),
            store=options.store_of(private, user),
        )
    if as_json:
        terminal.as_json(done.to_json())
        return
    if done.lesson:
        say_remembered(done.lesson, with_neighbours=False)
    else:
        say("No lesson was written, since there was no --next-time and no --fix.")
    if done.breached:
        say("The memory ", (done.breached, "cyan"), " already said this, so it counts as a breach.")
    if done.guard:
        say(
            "A guard against it is proposed as ",
            (done.guard, "cyan"),
            ". See `gitmem review list`.",
        )
    if done.next_actions:
        say(f"The next conversation starts with {count(len(done.next_actions), 'next action')}.")


def hook(
    agent: Annotated[str, typer.Argument(help="The agent, by the name that `connect` takes.")],
) -> None:
    """Answer one of an agent's hook events.

    It reads the event as JSON from standard input, and always exits with 0.
    """
    from gitmem.cli.hook_client import run_hook

    run_hook([agent])


def mcp(as_json: options.Json = False) -> None:
    """Serve the MCP tools on standard input and output."""
    from gitmem.cli.mcp_server import serve

    serve()


def statusline(as_json: options.Json = False) -> None:
    """Print one short line for an agent's status bar.

    It prints nothing where gitmem is not set up.
    """
    try:
        with terminal.opened() as memory:
            line = memory.status_line()
    except GitmemError:
        line = ""
    if as_json:
        terminal.as_json({"text": line})
    elif line:
        say(line)


def pause(as_json: options.Json = False) -> None:
    """Stop learning from conversations in this clone.

    gitmem then records no prompts, failures, uses, checkpoints or wrap-ups. Agents are still given
    memories.
    """
    with terminal.opened() as memory:
        changed = memory.pause()
    if as_json:
        terminal.as_json({"paused": True, "changed": changed})
    else:
        say("Capture is paused: gitmem learns nothing from conversations until `gitmem resume`.")
        say("Agents are still given memories.")


def resume(as_json: options.Json = False) -> None:
    """Start learning from conversations again.

    An agent cannot run this.
    """
    with terminal.opened() as memory:
        changed = memory.resume()
    if as_json:
        terminal.as_json({"paused": False, "changed": changed})
    else:
        say("Capture is on: gitmem learns from conversations.")
