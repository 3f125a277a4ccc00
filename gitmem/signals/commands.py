"""The commands that a shell line runs, without the wrappers around them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from gitmem.signals.patterns import word_set
from gitmem.signals.shell import Piece, split

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh", "powershell"})

_MAX_COMMANDS = 200
_MAX_WORDS = 200
_MAX_NESTING = 3
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)\+?=(.*)", re.DOTALL)
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,4}c[a-z]{0,2}|-Command")
_KEYWORDS = word_set("! { } if then elif else fi while until do done esac")
_HEADS = frozenset({"for", "case", "select", "function"})
# Each runs the rest of its words. Listed with it are its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "time": "-f -o",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "xargs": "-I -n -P -L -d -a -s -E",
    "exec": "-a",
    **dict.fromkeys(("nohup", "command", "builtin", "setsid", "caffeinate", "cross-env"), ""),
}


@dataclass(frozen=True)
class Command:
    """`files` are the targets of its redirections, and `variables` what is set in front of it."""

    words: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()
    files: tuple[str, ...] = ()
    piped: bool = False


def program_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def after_options(words: Sequence[str], valued: str = "") -> Sequence[str]:
    """The words from the first that is neither an option nor the value of one in `valued`."""
    at, takes_value = 0, valued.split()
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in takes_value else 1
    return words[at:]


def _bare(piece: Piece) -> Command:
    words: Sequence[str] = piece.words[:_MAX_WORDS]
    variables = []
    while words:
        name = program_name(words[0])
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            variables.append((assignment[1], assignment[2]))
            words = words[1:]
        elif words[0] in _KEYWORDS:
            words = words[1:]
        elif words[0] in _HEADS:
            words = ()
        elif name in _WRAPPERS and not (name == "command" and {"-v", "-V"} & set(words[1:2])):
            rest = after_options(words[1:], _WRAPPERS[name])[name == "timeout" :]
            if not rest:
                break
            words = rest
        else:
            break
    return Command(tuple(words), tuple(variables), tuple(piece.files), piece.piped)


def _script(words: Sequence[str], stdin: str) -> str | None:
    """The shell code that these words hand to another shell."""
    if words and words[0] == "eval":
        return " ".join(words[1:])
    if not words or program_name(words[0]) not in SHELLS:
        return None
    for at, word in enumerate(words[1:-1], 1):
        if _SCRIPT_FLAG.fullmatch(word):
            return next(iter(after_options(words[at + 1 :])), None)
    return stdin if stdin and not after_options(words[1:]) else None


def _commands(line: str, nesting: int) -> Iterator[Command]:
    for piece in split(line)[:_MAX_COMMANDS]:
        command = _bare(piece)
        script = _script(command.words, piece.stdin) if nesting < _MAX_NESTING else None
        if script is None:
            yield command
            continue
        for inner in _commands(script, nesting + 1):
            yield replace(inner, variables=command.variables + inner.variables)
        yield Command((), files=command.files)


# One hook call asks several questions about the same line, some of them once for each memory.
@lru_cache(maxsize=8)
def parse(line: str) -> tuple[Command, ...]:
    """A command that only sets a variable or redirects has no words."""
    found = (c for c in _commands(line, 0) if c.words or c.variables or c.files)
    return tuple(command for _, command in zip(range(_MAX_COMMANDS), found, strict=False))


def simple_commands(command: str) -> list[list[str]]:
    """The words of each command that a shell line runs. Never raises."""
    return [list(simple.words) for simple in parse(command) if simple.words]
