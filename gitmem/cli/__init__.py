"""The command line: `gitmem`, and `git mem`. It tries the daemon before it imports anything."""

import io
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from gitmem.cli.hook_client import run_hook

        run_hook(sys.argv[2:])
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would default to a code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    from gitmem.cli.forward import forward

    if (status := forward(sys.argv[1:])) is not None:
        sys.exit(status)
    from gitmem.cli.app import run

    run(sys.argv[1:])
