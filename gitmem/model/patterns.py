"""Limits on the globs and command patterns that every hook matches.

One that is past them is refused, since a guard that silently fits nothing is worse than none.
"""

import re

from gitmem.errors import InvalidInput
from gitmem.model.text import one_line

LONGEST_PATTERN = 500
MOST_PATTERNS = 256
# Web frameworks name folders so: `[id]`, `[...slug]`, `[[...slug]]`. Nobody means one letter by it.
BRACKETED_NAME = re.compile(r"\[\[?[\w.=+-]{2,}\]\]?")

_TOO_MANY = f"it holds over {MOST_PATTERNS} patterns; use fewer, wider ones"


def checked_command(pattern: str) -> str:
    if len(pattern) > LONGEST_PATTERN:
        raise InvalidInput(
            f"{one_line(pattern, 40)!r} is over {LONGEST_PATTERN} characters; shorten it"
        )
    return pattern


def checked_commands(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if len(patterns) > MOST_PATTERNS:
        raise InvalidInput(_TOO_MANY)
    return tuple(map(checked_command, patterns))


def _expansions(glob: str) -> int:
    if "{" not in glob:
        return 1
    import bracex  # few memories pay for the import

    try:
        return len(
            bracex.expand(re.sub(r"\[[{},]\]", "", glob.replace("\\", "/")), limit=MOST_PATTERNS)
        )
    except (bracex.ExpansionLimitException, RecursionError, OverflowError):
        return MOST_PATTERNS + 1


def checked_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    """Each choice in braces counts as a pattern."""
    if sum(map(_expansions, checked_commands(globs))) > MOST_PATTERNS:
        raise InvalidInput(_TOO_MANY)
    return globs


def literal_glob(path: str) -> str:
    """A glob that fits only this path. A whole name in brackets, such as `[id]`, needs no help."""
    names = (
        name if BRACKETED_NAME.fullmatch(name) else re.sub(r"[*?\[{},]", r"[\g<0>]", name)
        for name in path.split("/")
    )
    return ("./" if path.startswith("!") else "") + "/".join(names)
