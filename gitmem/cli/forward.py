"""Hand a short command to the warm daemon, and print what it printed."""

import os
import stat
import sys

from gitmem import channel

# None of these asks a question, opens an editor, uses the network or runs a user's command.
_READS = ("recall", "known", "context", "why", "show", "statusline", "diff")
_WRITES = ("remember", "outcome", "wrap-up", "decide", "reopen", "retire", "pin", "unpin")
_NEED_THE_MODEL = ("recall", "known", "remember", "diff")
_WAIT_SECONDS = 2
_SECONDS = 600


def _columns() -> int:
    try:
        return os.get_terminal_size().columns
    except OSError:
        return 0


def has_input() -> bool:
    """Whether a pipe or a file was given as standard input. An agent's shell may leave a socket
    open there, and reading that would never end."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return sys.stdin is not None and not sys.stdin.closed
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def forward(arguments: list[str]) -> int | None:
    """The exit status, or None where this process must run the command."""
    command = arguments[0] if arguments else ""
    is_plain = command in _READS + _WRITES and not {"-", "-h", "--help"}.intersection(arguments)
    is_plain &= "--rerank" not in arguments  # hooks would wait behind it
    is_plain &= command != "wrap-up" or not sys.stdout.isatty()
    is_plain &= command != "diff" or not has_input()
    try:
        is_wanted = is_plain and not channel.is_switched_off()
        if not (is_wanted and (repository := channel.project_dir("."))):
            return None
    except OSError:  # the current folder is gone
        return None
    terminals = (sys.stdout.isatty(), sys.stderr.isatty(), _columns())
    start = command in _NEED_THE_MODEL and not os.environ.get("CI")
    try:
        answer = channel.ask(
            repository,
            "command",
            arguments,
            terminals,
            wait=_WAIT_SECONDS,
            timeout=_SECONDS,
            start=start,
        )
    except channel.Lost:
        if command in _READS:
            return None
        unknown = (
            "the daemon stopped before it answered; `gitmem log` shows whether this was written"
        )
        answer = (1, "", f"gitmem: {unknown}\n")
    if not isinstance(answer, tuple):
        return None
    status, out, err = answer
    try:
        for stream, data in ((sys.stdout, out), (sys.stderr, err)):
            stream.write(data)
            stream.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return int(status)
