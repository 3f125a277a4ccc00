"""Commands that agents and their hosts run."""

import sys
from typing import Annotated

import typer

from gitmem.cli import options, terminal
from gitmem.cli.remember import say_remembered
from gitmem.cli.terminal import say
from gitmem.errors import GitmemError
from gitmem.model.text import count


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
    """Print what an agent is given: the core, or what a file, a moment or a prompt calls for.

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
    """End a piece of work with its lesson. With no options, in a terminal, it asks.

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
        say("This was known as ", (done.breached, "cyan"), ", so it counts as a breach.")
    if done.guard:
        say("A guard against it is proposed as ", (done.guard, "cyan"), ".")
    if done.next_actions:
        say(f"The next conversation starts with {count(len(done.next_actions), 'next action')}.")


def hook(
    agent: Annotated[str, typer.Argument(help="claude-code, codex, gemini or cursor.")],
) -> None:
    """Answer one hook event, given as JSON on standard input. It always exits with 0."""
    from gitmem.agents.hook_client import run_hook

    run_hook([agent])


def mcp(as_json: options.Json = False) -> None:
    """Serve the MCP tools on standard input and output."""
    from gitmem.agents.mcp_server import serve

    serve()


def statusline(as_json: options.Json = False) -> None:
    """Print one short line for an agent's status bar, or nothing where there is no memory."""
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
    """Stop all capture in this clone: prompts, failures, hits, checkpoints and wrap-ups."""
    with terminal.opened() as memory:
        changed = memory.pause()
    if as_json:
        terminal.as_json({"paused": True, "changed": changed})
    else:
        say("Capture is paused until `gitmem resume`. Memory is still served.")


def resume(as_json: options.Json = False) -> None:
    """Capture again. For people only."""
    with terminal.opened() as memory:
        changed = memory.resume()
    if as_json:
        terminal.as_json({"paused": False, "changed": changed})
    else:
        say("Capture is on.")
