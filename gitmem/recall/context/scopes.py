"""The memories that load by themselves: at a file, or at a moment."""

import functools
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PurePosixPath

from wcmatch import glob

from gitmem.index.catalog import Catalog
from gitmem.recall.rank import precedence
from gitmem.recall.shell import moments
from gitmem.records.errors import InvalidInput
from gitmem.records.fields import BRACKETED_NAME, MOST_PATTERNS
from gitmem.records.record import Entry
from gitmem.records.text import one_line
from gitmem.store.checkout import Checkout

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
# Braces are expanded before brackets are read, so `[,]` has to become `\,`.
_ESCAPED = re.compile(r"\[([*?\[{},])\]")


@functools.lru_cache(maxsize=4096)
def matcher(pattern: str) -> Callable[[str], bool]:
    """As in .gitignore: a bare name fits at any depth, and a folder covers what is under it."""
    pattern = pattern.replace("\\", "/").rstrip("/")
    anchored = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
    names = (
        glob.escape(name) if BRACKETED_NAME.fullmatch(name) else _ESCAPED.sub(r"\\\1", name)
        for name in anchored.split("/")
    )
    # A file such as `[id].tsx` may be meant as it is written.
    either = ("/".join(names), glob.escape(anchored))
    shapes = [f"{shape}{under}" for shape in either for under in ("", "/**")]
    try:
        return glob.compile(shapes, flags=_FLAGS, limit=MOST_PATTERNS * len(shapes)).match
    except Exception:  # wcmatch, bracex and re share no base class
        return lambda path: False


def covers(patterns: Iterable[str], path: str) -> bool:
    """A pattern that starts with `!` takes files out again."""
    hits = [(p.startswith("!"), matcher(p.removeprefix("!"))(path)) for p in patterns]
    return any(hit for is_negative, hit in hits if not is_negative) and (True, True) not in hits


def relative(path: str, start: Path, work_tree: Path | None) -> str | None:
    """From the top of the work tree, with forward slashes. None for a file outside it."""
    if work_tree is None:
        return path
    for normal in (os.path.normpath, os.path.realpath):
        try:
            full = Path(normal(start / path))
        except (OSError, ValueError):
            return None
        if full.is_relative_to(work_tree):
            return full.relative_to(work_tree).as_posix()
    return None


def _names_found(folder: Path, path: str) -> int:
    """How many of the path's leading names exist under this folder."""
    steps = (Path(path), *Path(path).parents[:-1])
    return sum(os.path.lexists(folder / step) for step in steps)


def is_committed_by(checkout: Checkout, command: str) -> Callable[[str], bool]:
    """Whether a line that commits takes a file as it is in the work tree, staged or not."""
    if (words := moments.staged_by(command)) is None:
        return lambda path: True
    named = {relative(word, checkout.start, checkout.work_tree) for word in words if word}
    return lambda path: bool(named & {path, *map(str, PurePosixPath(path).parents)})


def in_project(checkout: Checkout, path: str) -> str:
    """As `relative`, for a path that a user gave. One outside the project is an error.

    It is read from the current folder, unless more of it exists from the top of the work tree.
    """
    starts = (checkout.start, checkout.work_tree or checkout.start)
    inside = {s: found for s in starts if (found := relative(path, s, checkout.work_tree))}
    if not inside:
        raise InvalidInput(f"{one_line(path)!r} is outside this project", "name one of its files")
    return inside[max(inside, key=lambda start: _names_found(start, path))]


def _by_precedence(entries: Iterable[Entry]) -> list[Entry]:
    found = {entry.id: entry for entry in entries}
    return sorted(found.values(), key=lambda e: (precedence(e.record), e.id), reverse=True)


class PathScopes:
    """Reads each glob's memories once, however many files are asked about."""

    def __init__(self, catalog: Catalog) -> None:
        self._globs = functools.cache(lambda: catalog.targets("paths"))
        self._under = functools.cache(lambda pattern: catalog.linking_to(pattern, "paths"))

    def at(self, path: str) -> list[Entry]:
        fitting = (pattern for pattern in self._globs() if matcher(pattern)(path))
        found = _by_precedence(entry for pattern in fitting for entry in self._under(pattern))
        is_covered = functools.cache(functools.partial(covers, path=path))
        return [entry for entry in found if is_covered(entry.record.paths)]


def at_moment(catalog: Catalog, named: Collection[str], command: str) -> list[Entry]:
    """`named` are moments that no command shows, such as planning."""
    now = {*named, *moments.moments_of(command)}

    def applies_now(when: str) -> bool:
        if when.lower() in moments.MOMENTS:
            return when.lower() in now
        return bool(command) and moments.matches(when, command)

    fitting = filter(applies_now, catalog.targets("when"))
    return _by_precedence(entry for when in fitting for entry in catalog.linking_to(when, "when"))
