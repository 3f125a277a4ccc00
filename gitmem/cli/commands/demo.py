"""A tour of the real commands, in a scratch repository."""

import io
import json
import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

import typer

from gitmem.cli import options, terminal
from gitmem.cli.terminal import say
from gitmem.store.folders import model_folder
from gitmem.store.git import Git

_INSTRUCTIONS = """\
# Testing

- Run `make check` before every commit.
- Tests must not reach the network; use the fakes in `tests/fakes`.

# Releases

- Never deploy on a Friday afternoon.
"""
# What each step shows, and its command. `{last}` is the id of the newest memory.
_STEPS = (
    ("Start a memory. gitmem sees the instruction files that are already there.", "init"),
    ("Each statement becomes a memory.", "import CLAUDE.md"),
    (
        "Add a decision.",
        "remember 'Keep sessions in Postgres, not Redis: they must survive a failover.'"
        " --kind decision",
    ),
    ("Find it in other words.", "recall 'where do we store login state?' --explain"),
    ("A question that nothing answers gets nothing.", "recall 'what is the capital of Peru?'"),
    (
        "Replace it.",
        "remember 'Keep sessions in Redis, with replication on.' --supersedes {last}"
        " --why 'Failover now keeps Redis data, and Postgres was the bottleneck at login.'",
    ),
    ("The old decision is no longer served.", "recall 'which database stores sessions?'"),
    ("Ask why it changed.", "why 'why are sessions in Redis?'"),
)


def _set_environment(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


@contextmanager
def _scratch_project() -> Iterator[None]:
    """The tour must not see, or touch, the user's own repository or user store."""
    with tempfile.TemporaryDirectory(prefix="gitmem-demo-", ignore_cleanup_errors=True) as folder:
        original = dict(os.environ)
        kept = {name: value for name, value in original.items() if not name.startswith("GIT_")}
        own = {
            "GITMEM_NO_DAEMON": "1",
            "GITMEM_ACTOR": "human:you",
            "GITMEM_MODEL_DIR": str(model_folder()),
            "GITMEM_DATA_DIR": str(Path(folder, ".git", "data")),
            "GITMEM_USER_STORE": str(Path(folder, ".git", "user.git")),
        }
        _set_environment(kept | own)
        try:
            with chdir(folder):
                Git(Path(folder)).raw("init", "--quiet")
                Path("CLAUDE.md").write_text(_INSTRUCTIONS, encoding="utf-8")
                yield
        finally:
            _set_environment(original)


def _run(context: typer.Context, command: str) -> None:
    root = context.find_root().command
    root.main(shlex.split(command), prog_name="gitmem", standalone_mode=False)


def _newest_id() -> str:
    with terminal.opened() as memory:
        return memory.log(limit=1)[0].ids[0]


def _commands() -> Iterator[tuple[str, str]]:
    for about, command in _STEPS:
        yield about, command.format(last=_newest_id()) if "{last}" in command else command


def demo(context: typer.Context, as_json: options.Json = False) -> None:
    """See gitmem at work in a throwaway repository."""
    steps = []
    with _scratch_project():
        for about, command in _commands():
            if as_json:
                with redirect_stdout(io.StringIO()) as output:
                    _run(context, f"{command} --json")
                steps.append({"command": command, "output": json.loads(output.getvalue())})
            else:
                say((f"\n# {about}\n", "green"), (f"$ gitmem {command}", "bold"))
                _run(context, command)
        if as_json:
            terminal.as_json({"steps": steps})
            return
        say(("\n# It is all plain git.\n", "green"), ("$ git log --oneline gitmem/main", "bold"))
        say(Git(Path.cwd()).text("log", "--oneline", "gitmem/main"))
        say("\nTo start in your own repository, run `gitmem init` there.")
