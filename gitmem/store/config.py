"""Settings of git. git reads them, and its answer is kept until one of their files changes.

libgit2 would give other answers: it ignores `includeIf "hasconfig:…"` and `GIT_CONFIG_COUNT`.
Running git for each call would make a warm recall take over half as long again.
"""

import io
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.store.git import Git

_VARIABLES = ("GIT_CONFIG", "HOME", "XDG_CONFIG_HOME", "USERPROFILE")
# Only git knows where a system file that does not exist yet would be.
_TRUSTED_SECONDS = 60
_MOST_KEPT = 64
_FALSE = ("false", "no", "off", "0", "")


@dataclass(frozen=True)
class _Reading:
    values: Mapping[str, str]
    in_files: Sequence[tuple[str, str]]
    files: Sequence[Path]
    state: object
    time: float


_kept: dict[Path, _Reading] = {}


def _content(file: Path) -> bytes | None:
    with suppress(OSError), io.FileIO(file) as opened:  # every call reads it, so unbuffered
        return opened.readall()
    return None


def _state(files: Sequence[Path]) -> object:
    variables = {name: os.environ[name] for name in os.environ if name.startswith(_VARIABLES)}
    return variables, [*map(_content, files)]


def _usual_files(git_dir: Path) -> list[Path]:
    """HEAD is among them, since an include may depend on the branch."""
    home = Path(os.environ.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111
    named = filter(None, map(os.environ.get, ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")))
    return [
        *(git_dir / name for name in ("config", "config.worktree", "HEAD")),
        home / ".gitconfig",
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git", "config"),
        *map(Path, named),
    ]


def _read(git_dir: Path) -> _Reading:
    listing = Git(git_dir, is_git_dir=True).maybe("config", "--list", "--show-origin", "-z") or ""
    fields = listing.split("\0")[:-1]
    values, in_files, files = {}, [], _usual_files(git_dir)
    for origin, setting in zip(fields[::2], fields[1::2], strict=True):
        name, has_value, value = setting.partition("\n")
        values[name] = value if has_value else "true"
        if origin.startswith("file:"):
            in_files.append((name, value))
            files.append(file := Path(origin.removeprefix("file:")))
            if name.startswith("include") and name.endswith(".path"):
                files.append(file.parent / os.path.expanduser(value))  # noqa: PTH111
    files = list(dict.fromkeys(files))
    return _Reading(values, in_files, files, _state(files), time.monotonic())


def _reading(git_dir: Path) -> _Reading:
    known = _kept.get(git_dir)
    is_recent = known and time.monotonic() - known.time < _TRUSTED_SECONDS
    if not (known and is_recent and known.state == _state(known.files)):
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        known = _kept[git_dir] = _read(git_dir)
    return known


def of(git_dir: Path) -> Mapping[str, str]:
    """Each setting's last value. Names are in lower case, but for their middle part."""
    return _reading(git_dir).values


def saved(git_dir: Path, name: str) -> list[str]:
    """Every value that a file gives, in git's order, and none that only this process has."""
    return [value for key, value in _reading(git_dir).in_files if key == name]


def is_on(git_dir: Path, name: str) -> bool:
    return of(git_dir).get(name, "").lower() not in _FALSE
