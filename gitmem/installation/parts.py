"""A part of gitmem that can be removed by itself, and the ways in which parts are removed."""

import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from gitmem import channel
from gitmem.agents.connect.run import disconnect, is_usage_skill
from gitmem.agents.file_edits import read_file, remove_empty_folders
from gitmem.agents.profiles import AGENTS, site_of
from gitmem.records.errors import GitmemError
from gitmem.records.text import count
from gitmem.store.git import Git

OWN_REFS = ("refs/heads/gitmem/", "refs/gitmem/")
FETCHED_REFS = "refs/remotes/*/gitmem/**"
ANCHOR = "GITMEM_HEAD"
_BUSY_SECONDS = 30


@dataclass(frozen=True)
class Part:
    """`stores` are the repositories whose memories go with it, by the name of their export.
    `unshared` says what exists nowhere else, and `obstacle` why it cannot be removed now.
    `remove` may return what is left for the person to do."""

    name: str
    about: str
    places: Sequence[str | Path]
    remove: Callable[[], Sequence[str] | None]
    stores: Mapping[str, Path] = field(default_factory=dict)
    unshared: str | None = None
    obstacle: str | None = None
    notices: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("name", "about", "unshared", "obstacle")}
        return {**plain, "places": list(map(str, self.places)), "notices": list(self.notices)}


def existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.is_symlink() or path.exists()]


def delete(paths: Iterable[Path], top: Path | None = None) -> None:
    """A link is removed, and never what it leads to. Folders below `top`, or else below the home
    folder, go too if that leaves them empty."""
    top = top or Path.home()
    for path in existing(paths):
        if path.is_dir() and not path.is_symlink():
            for file in path.rglob("*") if sys.platform == "win32" else ():
                file.chmod(stat.S_IRWXU)  # git's objects are read-only
            shutil.rmtree(path)
        else:
            path.unlink()
        if top in path.parents:
            remove_empty_folders(path, {top})


def stop_daemon(repository: Path) -> int | None:
    """Wait until it has gone, and return its process id if it ran."""
    with suppress(channel.Lost):
        was = channel.ask(str(repository), "stop", wait=_BUSY_SECONDS, timeout=_BUSY_SECONDS)
        if isinstance(was, dict):
            with suppress(OSError), FileLock(repository / "gitmem/daemon", timeout=_BUSY_SECONDS):
                pass  # it is gone once its lock is free
            return int(was["pid"])
    return None


def refs_in(git_dir: Path, *patterns: str) -> list[str]:
    listing = ("for-each-ref", "--format=%(refname)", *patterns)
    return (Git(git_dir, is_git_dir=True).maybe(*listing) or "").split()


def tips_in(git_dir: Path) -> list[str]:
    """The anchor has the commits of a branch that was deleted by mistake."""
    has_anchor = Git(git_dir, is_git_dir=True).maybe("rev-parse", "--verify", "--quiet", ANCHOR)
    return [*refs_in(git_dir, *OWN_REFS), *([ANCHOR] if has_anchor else [])]


def unshared_in(git_dir: Path, of: str) -> str | None:
    """By what the remotes had when they were last fetched."""
    if not (tips := tips_in(git_dir)):
        return None
    listing = ("rev-list", "--count", "--no-merges", *tips, "--not", "--remotes", "--")
    if (number := Git(git_dir, is_git_dir=True).maybe(*listing)) == "0":
        return None
    return f"{count(int(number), 'commit') if number else 'commits'} of {of} that no remote has"


def delete_memory_refs(git_dir: Path) -> None:
    """From a repository that is the user's own, and stays."""
    git, refs = Git(git_dir, is_git_dir=True), refs_in(git_dir, *OWN_REFS, FETCHED_REFS)
    deletions = "".join(f"delete {ref}\n" for ref in (*refs, ANCHOR))
    git.raw("update-ref", "--no-deref", "--stdin", stdin=deletions.encode())
    branches = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
    for section in ("gitmem", *(f"branch.{name}" for name in branches)):
        git.maybe("config", "--local", "--remove-section", section)
    for ref in refs:
        for base in (git_dir, git_dir / "logs"):
            remove_empty_folders(base / ref, {base / "refs", base / "refs" / "heads"})


def connections(name: str, about: str, roots: Sequence[Path | None]) -> Part:
    """A root of None stands for all the user's projects."""
    found, files, notices = [], list[str](), []
    for root in roots:
        for agent in AGENTS.values():
            try:
                planned = disconnect(agent.name, root, dry_run=True)
            except GitmemError as error:
                notices.append(f"{agent.title} cannot be disconnected: {error}")
                continue
            found.append((agent.name, root))
            files += (*planned.written, *planned.removed)
            # A skill that agents share goes with the last of them, which no one dry run shows.
            skill = site_of(agent, root).skill
            files += [str(skill)] if is_usage_skill(read_file(skill)) else []

    def remove() -> list[str]:
        for agent, root in found:
            disconnect(agent, root)
        return notices

    return Part(name, about, list(map(Path, dict.fromkeys(files))), remove, notices=notices)
