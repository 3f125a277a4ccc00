"""Install the git hooks beside those of other tools, and keep them working.

On a memory branch, a conditional include points `core.hooksPath` at gitmem's own folder. Code
branches keep their hooks. The project's hooks cannot serve the memory branch: husky's relative
hooks path finds nothing in a checkout of it, and the pre-commit framework blocks every commit there
because its configuration file is missing.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.records.errors import Refused, StoreError
from gitmem.records.result import JsonResult
from gitmem.store import config
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git
from gitmem.team.git_hooks import pre_commit, scripts
from gitmem.team.git_hooks.scripts import LINE, MARK, ON_CODE, read

_INCLUDE = ("includeif.onbranch:gitmem/**.path", "gitmem/hooks/config")
_EFFECT_IF_MISSING = {
    "pre-commit": "guards do not block a commit",
    "pre-push": "a `git push` of the memory is not fully checked",
}


@dataclass(frozen=True)
class Installed(JsonResult):
    """The files that were written, or removed."""

    files: tuple[str, ...]
    notices: tuple[str, ...] = ()


def _hooks_folder(checkout: Checkout) -> Path:
    return scripts.folder_of(checkout.common_dir)


def _git(checkout: Checkout) -> Git:
    return Git(checkout.common_dir, is_git_dir=True)


def _wanted(checkout: Checkout) -> Sequence[str]:
    """The hooks that should run on code branches.

    The pre-commit framework hides most of a push from its hooks, so gitmem adds its own pre-push
    hook even where it was only set up through the framework.
    """
    if (_hooks_folder(checkout) / "config").exists():
        return ON_CODE
    return ["pre-push"] if scripts.framework_lists(checkout, "pre-push") else []


def _configure(checkout: Checkout, names: Sequence[str]) -> None:
    """Name the hooks in git's configuration. An older git ignores this until it is upgraded."""
    git, settings = _git(checkout), config.of(checkout.git_dir)
    if names == ON_CODE and _INCLUDE[1] not in config.saved(checkout.git_dir, _INCLUDE[0]):
        git.raw("config", "--local", "--add", *_INCLUDE)
    for name in names:
        for part, value in (("command", scripts.command(name)), ("event", name)):
            if settings.get(key := f"hook.gitmem-{name}.{part}") != value:
                git.raw("config", "--local", "--replace-all", key, value)


def _write_hooks(
    checkout: Checkout, names: Sequence[str], installation: str, outdated: Sequence[Path]
) -> list[Path]:
    files = scripts.scripts(_hooks_folder(checkout), installation)
    if names == ON_CODE:
        files |= scripts.for_memory_branches(_hooks_folder(checkout))
    for file, text in files.items():
        scripts.write(file, text)
    _configure(checkout, names)
    for file in outdated:
        file.unlink(missing_ok=True)
    for name in names:
        scripts.add_to_hook_file(checkout, name)
    if outdated:
        scripts.offer_to_lfs(checkout)
    return list(files)


def _repair(checkout: Checkout) -> None:
    if not (names := _wanted(checkout)):
        return
    own = _hooks_folder(checkout)
    kept = scripts.installation_in(own / "pre-commit")
    # A hook file that is a full copy of the script would go out of date, so it is replaced. One
    # that differs was edited by the user, and stays.
    copies = []
    for name in names:
        for file in scripts.own_files(checkout, name):
            if read(file) != read(own / name):
                continue
            if f"hook.gitmem-{name}.event" in config.of(checkout.git_dir):
                # That configured hook may be running now, and git would fail if the file vanished.
                scripts.write(file, scripts.stub(name))
            else:
                copies.append(file)
    _write_hooks(checkout, names, kept or scripts.this_installation(), copies)
    pre_commit.note_if_enclosed(checkout)


def _repositories(checkout: Checkout) -> list[Checkout]:
    return [checkout, *filter(None, [checkout.inner])]


def repair(checkout: Checkout) -> None:
    """Repair the hooks after a move, an upgrade or another tool's install. It writes nothing if
    they are in order."""
    for repository in _repositories(checkout):
        with suppress(OSError, StoreError):  # it may be read-only
            _repair(repository)


def problems(checkout: Checkout) -> list[tuple[str, str, str]]:
    """The name, the cause and the fix for each hook that git should run but does not."""
    repair(checkout)
    fix = f"use git 2.54 or later, or start that shell script with this line: {LINE}"
    if scripts.git_runs_configured_hooks():
        fix = "remove the `hook.*.enabled` setting of git that turns it off"
    return [
        (name, f"{_EFFECT_IF_MISSING[name]}, since {file} does not run gitmem's hook", fix)
        for repository in _repositories(checkout)
        for name in _wanted(repository)
        if (file := scripts.file_without_our_hook(repository, name))
    ]


def _install_on_server(checkout: Checkout) -> Installed:
    file = scripts.usual_folder(checkout) / "pre-receive"
    is_free = not config.saved(checkout.git_dir, "core.hookspath") and (
        MARK in read(file) or not os.path.lexists(file)
    )
    file = file if is_free else _hooks_folder(checkout) / file.name
    scripts.write(file, scripts.script(file.name, scripts.this_installation()))
    if not is_free:
        raise Refused("another pre-receive hook is in place", f"have it run {file}")
    return Installed((str(file),))


def _installed_files(checkout: Checkout) -> list[Path]:
    return [file for name in ON_CODE for file in scripts.own_files(checkout, name)]


def install(checkout: Checkout, *, server: bool) -> Installed:
    """In a submodule, install the hooks in the submodule, since they must see its commits."""
    checkout = checkout.nearest
    if server:
        return _install_on_server(checkout)
    _write_hooks(checkout, ON_CODE, scripts.this_installation(), _installed_files(checkout))
    files = [
        *(_hooks_folder(checkout) / name for name in scripts.NAMES),
        *_installed_files(checkout),
    ]
    return Installed(
        tuple(map(str, files)), tuple(f"{cause}; {fix}" for _, cause, fix in problems(checkout))
    )


def uninstall(checkout: Checkout) -> Installed:
    checkout = checkout.nearest
    git, installed = _git(checkout), _installed_files(checkout)
    # This goes first, or the daemon would reinstall the other files.
    (_hooks_folder(checkout) / "config").unlink(missing_ok=True)
    git.maybe("config", "--local", "--unset-all", *_INCLUDE)
    for name in ON_CODE:
        git.maybe("config", "--local", "--remove-section", f"hook.gitmem-{name}")
        scripts.remove_from_hook_file(checkout, name)
    files = [*scripts.usual_folder(checkout).glob("*"), *_hooks_folder(checkout).rglob("*")]
    ours = sorted(file for file in files if MARK in read(file))
    for file in ours:
        file.unlink()
    if installed:
        scripts.offer_to_lfs(checkout)
    return Installed(tuple(map(str, ours)))
