"""Install the git hooks beside whatever is there.

On a memory branch, a conditional include points `core.hooksPath` at gitmem's own folder. Code
branches keep their hooks. It has to be this way round: husky's relative hooks path
finds nothing in a checkout of the memory branch, and the pre-commit framework blocks every commit
there for want of its configuration.
"""

import shlex
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gitmem.errors import Refused
from gitmem.places import shipped
from gitmem.store.code import Checkout
from gitmem.store.command import Git

_LOCAL = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
_ON_CODE = {"pre-push": "check pushes from a code branch too", "pre-commit": "enforce guards"}
_INCLUDE = "includeIf.onbranch:gitmem/**.path"
_MARK = "# Installed by gitmem."
# From this version on, git also runs hooks that are named in its configuration.
_CONFIGURED_HOOKS = (2, 54)


@dataclass(frozen=True)
class Installed:
    """The files that were written, or removed."""

    files: tuple[str, ...]
    notices: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def _write(name: str, folder: Path) -> str:
    """An editor's or a server's PATH may lack gitmem. -P keeps the checkout off the import path."""
    python = shlex.quote(Path(sys.executable).as_posix())
    first, _, rest = (shipped("hooks") / name).read_text(encoding="utf-8").partition("\n")
    script = f"{first}\n{_MARK}\n" + rest.replace(
        "gitmem check --hook", f"{python} -P -m gitmem check --hook"
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(script.encode())
    (folder / name).chmod(0o755)
    return str(folder / name)


def _is_ours(file: Path) -> bool:
    return file.is_file() and _MARK.encode() in file.read_bytes()


def _is_free(git: Git, file: Path) -> bool:
    """Whether git would run this file, and it is nobody else's."""
    paths = (
        git.maybe("config", "--no-includes", "--show-scope", "--get-all", "core.hooksPath") or ""
    )
    is_redirected = any(not line.startswith("command") for line in paths.splitlines())
    return not is_redirected and (_is_ours(file) or not (file.exists() or file.is_symlink()))


def _on_code_branches(git: Git, common_dir: Path, own: Path, name: str) -> Installed:
    """The memory branch can also be pushed from a checkout of the code, and guards are for code."""
    if _is_free(git, common_dir / "hooks" / name):
        return Installed((_write(name, common_dir / "hooks"),))
    command = shlex.quote((own / name).as_posix())
    version = git.text("version").split()[2].split(".")
    if (int(version[0]), int(version[1])) >= _CONFIGURED_HOOKS:
        git.raw("config", "--local", f"hook.gitmem-{name}.command", command)
        git.raw("config", "--local", f"hook.gitmem-{name}.event", name)
        return Installed(())
    return Installed((), (f"another tool owns {name}; to {_ON_CODE[name]}, have it run {command}",))


def install(checkout: Checkout, *, server: bool) -> Installed:
    common_dir = checkout.common_dir
    git, own = Git(common_dir, is_git_dir=True), common_dir / "gitmem" / "hooks"
    if server:
        if not _is_free(git, common_dir / "hooks" / "pre-receive"):
            raise Refused(
                f"another pre-receive hook is in place; have it run {_write('pre-receive', own)}"
            )
        return Installed((_write("pre-receive", common_dir / "hooks"),))
    files = [_write(name, own) for name in _LOCAL]
    git.raw("config", "--file", str(own / "config"), "core.hooksPath", own.as_posix())
    git.raw("config", "--local", _INCLUDE, "gitmem/hooks/config", "gitmem/hooks/config")
    on_code = [_on_code_branches(git, common_dir, own, name) for name in _ON_CODE]
    files += [file for done in on_code for file in done.files]
    return Installed(tuple(files), tuple(notice for done in on_code for notice in done.notices))


def uninstall(checkout: Checkout) -> Installed:
    common_dir = checkout.common_dir
    git = Git(common_dir, is_git_dir=True)
    git.maybe("config", "--local", "--unset", _INCLUDE, "gitmem/hooks/config")
    for name in _ON_CODE:
        git.maybe("config", "--local", "--remove-section", f"hook.gitmem-{name}")
    (common_dir / "gitmem" / "hooks" / "config").unlink(missing_ok=True)
    ours = [
        file
        for folder in ("hooks", "gitmem/hooks")
        for file in (common_dir / folder).glob("*")
        if _is_ours(file)
    ]
    for file in ours:
        file.unlink()
    return Installed(tuple(map(str, sorted(ours))))
