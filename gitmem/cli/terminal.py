"""Output: tables and colour on a terminal, plain text in a pipe. Users' text is never markup."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from gitmem.records.secrets.scan import safe_error
from gitmem.records.text import printable, printable_json

if TYPE_CHECKING:
    from rich.progress import Progress

    from gitmem.memory import Memory

# A piece of a line: text, or text with a style.
Piece = str | tuple[str, str]

# Work this small is over before a bar could be read.
_SMALLEST_BAR = 20


def say(*pieces: Piece, to: TextIO | None = None) -> None:
    stream = to or sys.stdout
    styled = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
    if not stream.isatty():
        print("".join(printable(text) for text, _ in styled), file=stream, flush=True)
        return
    from rich.console import Console
    from rich.text import Text

    line = Text.assemble(*((printable(text), style) for text, style in styled))
    Console(file=stream, soft_wrap=True).print(line)


def error(message: str) -> None:
    say(("gitmem: ", "bold red"), safe_error(message), to=sys.stderr)


def notices(messages: Iterable[str]) -> None:
    for message in messages:
        say(("note: ", "yellow"), message, to=sys.stderr)


def as_json(value: object) -> None:
    print(printable_json(value, indent=2 if sys.stdout.isatty() else None))


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The last column is the long one. In a pipe, cells are parted by tabs, with no header, and
    a cell's further lines are indented."""
    if not sys.stdout.isatty():
        for row in rows:
            say("\t".join(row).replace("\n", "\n    "))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers[:-1]:
        grid.add_column(header, no_wrap=True, style="cyan" if header == headers[0] else "dim")
    grid.add_column(headers[-1], overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(grid)


class _Bars:
    """One bar at a time, on standard error, gone when its task is done."""

    def __init__(self) -> None:
        self._shown: Progress | None = None

    def __call__(self, task: str, done: int, total: int) -> None:
        if self._shown is None and done < total and total >= _SMALLEST_BAR:
            from rich.console import Console
            from rich.progress import Progress

            self._shown = Progress(console=Console(stderr=True), transient=True)
            self._shown.add_task(task, total=total)
            self._shown.start()
        if self._shown:
            self._shown.update(
                self._shown.task_ids[0], description=task, completed=done, total=total
            )
        if done >= total:
            self.stop()

    def stop(self) -> None:
        if self._shown:
            self._shown.stop()
        self._shown = None


@contextmanager
def opened(session: str | None = None) -> Iterator["Memory"]:
    """The memory of the current folder, with progress bars where someone is watching."""
    from gitmem.memory import Memory  # help and completion should not wait for this

    bars = _Bars()
    try:
        progress = bars if sys.stderr.isatty() else None
        with Memory(session=session, progress=progress, anywhere=True) as memory:
            yield memory
    finally:
        bars.stop()


def commit_note(commit: str | None) -> Piece:
    return (f" (commit {commit[:10]})", "dim") if commit else ""


def value(shown: object) -> str:
    """A field's value, for people."""
    if isinstance(shown, list | tuple):
        return ", ".join(map(value, shown)) or "none"
    if shown is None:
        return "none"
    return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)


def pairs(values: Mapping[str, object]) -> None:
    width = max(map(len, values))
    for name, shown in values.items():
        say((f"{name:<{width}}  ", "dim"), value(shown))
