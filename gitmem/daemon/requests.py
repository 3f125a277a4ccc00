"""Do a client's work as the client would: in its folder, with its environment and its terminal."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from gitmem.cli import app, hook, mcp_tools
from gitmem.index import detect_agent

_NEVER_WAIT = ("recall", "context", "why", "show", "statusline")


class _Captured(io.StringIO):
    def __init__(self, *, is_terminal: bool) -> None:
        super().__init__()
        self._is_terminal = is_terminal

    def isatty(self) -> bool:
        return self._is_terminal


def _set_environment(wanted: Mapping[str, str]) -> None:
    current = dict(os.environ)
    for name in current.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in wanted.items() if current.get(name) != value})


@contextmanager
def as_client(folder: str, environment: Mapping[str, str]) -> Iterator[None]:
    """Both belong to the whole process, so requests are served one at a time."""
    own = dict(os.environ)
    try:
        _set_environment(environment)
        with chdir(folder):
            yield
    finally:
        _set_environment(own)


def command(arguments: list[str], terminals: tuple[bool, bool, int]) -> tuple[int, str, str]:
    out, err = _Captured(is_terminal=terminals[0]), _Captured(is_terminal=terminals[1])
    if terminals[2]:
        os.environ.setdefault("COLUMNS", str(terminals[2]))
    status = 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            app.run(arguments)
        except SystemExit as exit:
            status = int(exit.code or 0)
    return status, out.getvalue(), err.getvalue()


def waits_for_vectors(kind: str, details: list[Any]) -> bool:
    """Whether a request may have to compare a text with every memory."""
    if kind == "hook":
        return False
    return (details[0][0] if kind == "command" else details[0]) not in _NEVER_WAIT


def answer(repository: str, kind: str, details: list[Any]) -> object:
    if kind == "hook":
        return hook.answer(details[0], details[1], repository)
    if kind == "tool":
        return json.dumps(mcp_tools.call(*details))
    # A client whose parents cannot be seen from here does the work itself.
    return command(*details) if detect_agent.can_see_client() else None
