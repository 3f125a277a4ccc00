"""Commands that start, stop and check on the daemon."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from gitmem import channel
from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.records.errors import Refused, StoreError
from gitmem.records.text import count

app = typer.Typer(
    help="Control the background process that keeps searches fast.", no_args_is_help=True
)

_BUSY_SECONDS = 30
_START_SECONDS = 60


def repository() -> str:
    from gitmem.store.checkout import discover

    return str(discover(None).common_dir.resolve())


def _serving() -> str:
    """In a folder without a memory, that is the daemon which all such folders share."""
    return channel.personal_dir_for(channel.project_dir(".")) or repository()


def ask(repository: str, kind: str) -> dict[str, Any]:
    with suppress(channel.Lost):
        answer = channel.ask(repository, kind, wait=_BUSY_SECONDS, timeout=_BUSY_SECONDS)
        if isinstance(answer, dict):
            return {"running": True, **answer}
    return {"running": False, "pid": None}


def _wait(until: Callable[[], object]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not until() and time.monotonic() < deadline:
        time.sleep(0.05)


def _report(state: dict[str, Any], as_json: bool) -> None:
    if as_json:
        terminal.as_json(state)
    elif state["running"]:
        how = "running" if state["warm"] else "starting up"
        served = count(state["requests"], "request")
        say(f"The daemon is {how}: process {state['pid']}, {served} served.")
    else:
        say("The daemon is not running. A hook or a search starts it.")


@app.command()
def start(as_json: options.Json = False) -> None:
    """Start it, and keep it running even when it is idle."""
    if channel.is_switched_off():
        raise Refused("GITMEM_NO_DAEMON is set", "unset it to use the daemon")
    with terminal.opened() as memory:
        memory.policy()
    here = repository()
    if not ask(here, "stay")["running"]:
        channel.spawn(here, "--stay")
    _wait(lambda: ask(here, "stay").get("warm"))
    if not (state := ask(here, "status"))["running"]:
        raise StoreError(
            "the daemon did not start",
            f"check that it can write to {here} and {channel.run_folder()}",
        )
    _report(state, as_json)


@app.command()
def stop(as_json: options.Json = False) -> None:
    """Stop it. It starts again on demand."""
    from gitmem.installation.parts import stop_daemon

    stopped = stop_daemon(Path(_serving()))
    if as_json:
        terminal.as_json({"running": False, "pid": None, "stopped": stopped})
    else:
        say("Stopped the daemon." if stopped else "The daemon was not running.")


@app.command()
def status(as_json: options.Json = False) -> None:
    """Say whether it is running."""
    _report(ask(_serving(), "status"), as_json)


@app.command()
def install(
    dry_run: Annotated[
        bool, options.flag("--dry-run", "Print the entry, and write nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write the systemd, launchd or Task Scheduler entry that starts it at login."""
    from gitmem.installation import login_service

    service = login_service.service_for(Path(repository()))
    if not dry_run:
        login_service.install(service)
    if as_json:
        terminal.as_json(service.to_json())
        return
    say(f"Would write {service.path}:\n\n{service.content}" if dry_run else f"Wrote {service.path}")
    say(f"To switch it on:  {service.start}\nTo switch it off: {service.stop}")
