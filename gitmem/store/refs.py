"""List a repository's refs.

git packs a ref before it removes the loose file, so reading in the other order misses none.
"""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gitmem.store.git import Git

SYMBOLIC = "ref: "

_OID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_PLAIN_NAME = re.compile(r"refs/(heads|remotes|gitmem)(/\w[\w.-]*)+")
_NO_SUCH_FILE = (FileNotFoundError, IsADirectoryError, NotADirectoryError)


def _text(file: str | Path) -> str:
    with suppress(*_NO_SUCH_FILE), open(file, "rb") as opened:  # noqa: PTH123
        return opened.read().decode(errors="replace")
    return ""


def _packed(common_dir: Path, prefix: str) -> dict[str, str]:
    text = _text(common_dir / "packed-refs")
    found = re.finditer(rf" ({re.escape(prefix)}.*)", text)
    return {m[1]: text[text.rfind("\n", 0, m.start()) + 1 : m.start()] for m in found}


def _loose(common_dir: Path, folder: str) -> Iterator[tuple[str, str]]:
    with suppress(*_NO_SUCH_FILE), os.scandir(common_dir / folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from _loose(common_dir, f"{folder}/{entry.name}")
            elif not entry.name.endswith(".lock") and (value := _text(entry.path).strip()):
                yield f"{folder}/{entry.name}", value


def value_of(common_dir: Path, ref: str) -> str | None:
    """Its object id, or "" where there is no such ref."""
    if not _PLAIN_NAME.fullmatch(ref) or (common_dir / "reftable").exists():
        return None
    with suppress(OSError):
        value = _text(common_dir / ref).strip() or _packed(common_dir, ref).get(ref, "")
        return value if not value or _OID.fullmatch(value) else None
    return None


def head(git_dir: Path, common_dir: Path) -> tuple[str, str] | None:
    """The commit, or "" before the first, and the branch's ref, or "HEAD" where it is detached."""
    with suppress(OSError):
        value = _text(git_dir / "HEAD").strip()
        if _OID.fullmatch(value):
            return value, "HEAD"
        ref = value.removeprefix(SYMBOLIC)
        return None if (commit := value_of(common_dir, ref)) is None else (commit, ref)
    return None


@functools.cache
def _matcher(pattern: str) -> re.Pattern[str]:
    if "*" not in pattern:
        return re.compile(re.escape(pattern) + (".*" if pattern.endswith("/") else "(/.*)?"))
    return re.compile(re.escape(pattern).replace(r"\*\*", ".+").replace(r"\*", "[^/]*"))


def matching(common_dir: Path, *patterns: str) -> dict[str, tuple[str, str]] | None:
    """As `git for-each-ref` has them: each one's object id, and its target if it is symbolic."""
    if (common_dir / "reftable").exists():
        return None
    values: dict[str, str] = {}
    try:
        for pattern in patterns:
            start = pattern.partition("*")[0]
            is_folder = start == pattern and (common_dir / start).is_dir()
            folder = start.rstrip("/") if is_folder else start.rpartition("/")[0]
            loose = dict(_loose(common_dir, folder))
            found = _packed(common_dir, start) | loose
            values |= {name: found[name] for name in found if _matcher(pattern).fullmatch(name)}
    except OSError:
        return None
    listed = {}
    for name, value in sorted(values.items()):
        target = value.removeprefix(SYMBOLIC) if value.startswith(SYMBOLIC) else ""
        oid = value_of(common_dir, target) if target else value
        if not (oid and _OID.fullmatch(oid)):
            return None
        listed[name] = (oid, target)
    return listed


def listed(common_dir: Path, *patterns: str) -> dict[str, tuple[str, str]]:
    """Each ref's object id, and what it points to if it is symbolic."""
    if (found := matching(common_dir, *patterns)) is not None:
        return found
    shape = "--format=%(refname) %(objectname) %(symref)"
    lines = Git(common_dir, is_git_dir=True).text("for-each-ref", shape, *patterns).splitlines()
    return {name: (oid, target) for name, oid, target in (line.split(" ") for line in lines)}
