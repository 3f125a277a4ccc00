"""Install the git hooks beside whatever is there, and keep them running.

On a memory branch, a conditional include points `core.hooksPath` at gitmem's own folder. Code
branches keep their hooks. It has to be this way round: husky's relative hooks path
finds nothing in a checkout of the memory branch, and the pre-commit framework blocks every commit
there for want of its configuration.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gitmem.records.errors import Refused, StoreError
from gitmem.store import config
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git
from gitmem.team.git_hooks import guards, scripts
from gitmem.team.git_hooks.scripts import LINE, MARK, ON_CODE, read

_INCLUDE = ("includeif.onbranch:gitmem/**.path", "gitmem/hooks/config")
_LOST = {
    "pre-commit": "guards do not stop a commit",
    "pre-push": "a `git push` of the memory is not fully checked",
}


@dataclass(frozen=True)
class Installed:
    """The files that were written, or removed."""

    files: tuple[str, ...]
    notices: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def _own(checkout: Checkout) -> Path:
    return scripts.folder_of(checkout.common_dir)


def _git(checkout: Checkout) -> Git:
    return Git(checkout.common_dir, is_git_dir=True)


def _wanted(checkout: Checkout) -> Sequence[str]:
    """The pre-commit framework hides most of a push from its hooks, so ours goes beside it."""
    if (_own(checkout) / "config").exists():
        return ON_CODE
    return ["pre-push"] * scripts.framework_lists(checkout, "pre-push")


def _configure(checkout: Checkout, names: Sequence[str]) -> None:
    """An older git ignores configured hooks, and has them once it is upgraded."""
    git, settings = _git(checkout), config.of(checkout.git_dir)
    if names == ON_CODE and _INCLUDE[1] not in config.saved(checkout.git_dir, _INCLUDE[0]):
        git.raw("config", "--local", "--add", *_INCLUDE)
    for name in names:
        for part, value in (("command", scripts.command(name)), ("event", name)):
            if settings.get(key := f"hook.gitmem-{name}.{part}") != value:
                git.raw("config", "--local", "--replace-all", key, value)


def _put(
    checkout: Checkout, names: Sequence[str], installation: str, outdated: Sequence[Path]
) -> list[Path]:
    files = scripts.scripts(_own(checkout), installation)
    if names == ON_CODE:
        files |= scripts.for_memory_branches(_own(checkout))
    for file, text in files.items():
        scripts.write(file, text)
    _configure(checkout, names)
    for file in outdated:
        file.unlink(missing_ok=True)
    for name in names:
        scripts.share(checkout, name)
    if outdated:
        scripts.offer_to_lfs(checkout)
    return list(files)


def _mend(checkout: Checkout) -> None:
    if not (names := _wanted(checkout)):
        return
    own = _own(checkout)
    kept = scripts.installation_in(own / "pre-commit")
    # A slot that holds a whole script goes stale with it. One that differs was edited, and stays.
    copies = []
    for name in names:
        for file in scripts.own_files(checkout, name):
            if read(file) != read(own / name):
                continue
            if f"hook.gitmem-{name}.event" in config.of(checkout.git_dir):
                # This may be running in that configured hook, and git would then miss the file.
                scripts.write(file, scripts.stub(name))
            else:
                copies.append(file)
    _put(checkout, names, kept or scripts.this_installation(), copies)
    guards.note_if_enclosed(checkout)


def _repositories(checkout: Checkout) -> list[Checkout]:
    return [checkout, *filter(None, [checkout.inner])]


def mend(checkout: Checkout) -> None:
    """Undo what a move, an upgrade or another tool's install did to the hooks. Where all is well,
    this writes nothing."""
    for repository in _repositories(checkout):
        with suppress(OSError, StoreError):  # it may be read-only
            _mend(repository)


def problems(checkout: Checkout) -> list[tuple[str, str, str]]:
    """Each hook that is wanted and that git does not run, with cause and fix."""
    mend(checkout)
    fix = f"use git 2.54 or later, or start that shell script with this line: {LINE}"
    if scripts.git_runs_configured_hooks():
        fix = "remove the `hook.*.enabled` setting of git that turns it off"
    return [
        (name, f"{_LOST[name]}, since {file} does not run gitmem's hook", fix)
        for repository in _repositories(checkout)
        for name in _wanted(repository)
        if (file := scripts.obstacle(repository, name))
    ]


def _install_on_server(checkout: Checkout) -> Installed:
    file = scripts.usual_folder(checkout) / "pre-receive"
    is_free = not config.saved(checkout.git_dir, "core.hookspath") and (
        MARK in read(file) or not os.path.lexists(file)
    )
    file = file if is_free else _own(checkout) / file.name
    scripts.write(file, scripts.script(file.name, scripts.this_installation()))
    if not is_free:
        raise Refused("another pre-receive hook is in place", f"have it run {file}")
    return Installed((str(file),))


def _in_slots(checkout: Checkout) -> list[Path]:
    return [file for name in ON_CODE for file in scripts.own_files(checkout, name)]


def install(checkout: Checkout, *, server: bool) -> Installed:
    """In a submodule they go into the submodule, whose commits they are to see."""
    checkout = checkout.nearest
    if server:
        return _install_on_server(checkout)
    _put(checkout, ON_CODE, scripts.this_installation(), _in_slots(checkout))
    files = [*(_own(checkout) / name for name in scripts.NAMES), *_in_slots(checkout)]
    return Installed(
        tuple(map(str, files)), tuple(f"{cause}; {fix}" for _, cause, fix in problems(checkout))
    )


def uninstall(checkout: Checkout) -> Installed:
    checkout = checkout.nearest
    git, in_slots = _git(checkout), _in_slots(checkout)
    (_own(checkout) / "config").unlink(missing_ok=True)  # first, or the daemon would mend the rest
    git.maybe("config", "--local", "--unset-all", *_INCLUDE)
    for name in ON_CODE:
        git.maybe("config", "--local", "--remove-section", f"hook.gitmem-{name}")
        scripts.leave(checkout, name)
    files = [*scripts.usual_folder(checkout).glob("*"), *_own(checkout).rglob("*")]
    ours = sorted(file for file in files if MARK in read(file))
    for file in ours:
        file.unlink()
    if in_slots:
        scripts.offer_to_lfs(checkout)
    return Installed(tuple(map(str, ours)))
