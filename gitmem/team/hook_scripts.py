"""The text of the git hooks. Their place is looked up at each run, so a repository can be moved."""

import functools
import os
import re
import shlex
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import gitmem
from gitmem.places import shipped

NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
# The memory branch can also be pushed from a checkout of the code, and guards are for code.
ON_CODE = ("pre-commit", "pre-push")
MARK = "# Installed by gitmem."

_FOLDER = "$(git rev-parse --git-common-dir)/gitmem/hooks"
# In any shell hook, this runs gitmem's first. In a clone without gitmem it does nothing.
LINE = f'gitmem_hooks="{_FOLDER}"; [ ! -f "$gitmem_hooks/first" ] || . "$gitmem_hooks/first"'

_INSTALLATION = re.compile(r"(?m)^python=(.+)\npackage=(.+)$")


def folder_of(common_dir: Path) -> Path:
    return common_dir / "gitmem" / "hooks"


def read(file: Path) -> str:
    """Empty where there is none."""
    with suppress(OSError):
        return file.read_bytes().decode(errors="surrogateescape")
    return ""


def write(file: Path, text: str) -> None:
    """Whole or not at all, since a shell may be reading it."""
    if read(file) == text:
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=file.parent, prefix="new-")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as opened:
            opened.write(text.encode(errors="surrogateescape"))
        draft.chmod(0o755)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def _template(name: str) -> str:
    return (shipped("hooks") / name).read_text(encoding="utf-8")


def this_installation() -> str:
    python, package = (shlex.quote(Path(p).as_posix()) for p in (sys.executable, gitmem.__file__))
    return f"python={python}\npackage={package}"


def installation_in(script: Path) -> str | None:
    """The one that this script runs, if it is still there."""
    with suppress(ValueError):
        found = _INSTALLATION.search(read(script))
        if found and all(Path(shlex.split(path)[0]).exists() for path in found.groups()):
            return found[0]
    return None


def script(name: str, installation: str) -> str:
    first, _, rest = _template(name).partition("\n")
    body = re.sub(r"(exec )?gitmem(?= check --hook)", "run_gitmem", rest)
    return f"{first}\n{MARK}\n{installation}\n{_template('find-gitmem')}\n{body}"


def stub(name: str) -> str:
    """What takes the one place that git has for a hook's file."""
    return f"#!/bin/sh\n{MARK}\n{LINE}\n" + _template("lfs") * (name == "pre-push")


def command(name: str) -> str:
    """For a configured hook. git adds the arguments."""
    return f'hook="{_FOLDER}/{name}"; [ ! -x "$hook" ] || "$hook"'


def _quoted(value: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", r"\n") + '"'


def scripts(folder: Path, installation: str) -> dict[Path, str]:
    texts = {folder / name: script(name, installation) for name in NAMES}
    return {folder / "first": f"{MARK}\n{_template('first')}", **texts}


def for_memory_branches(folder: Path) -> dict[Path, str]:
    """Their hooks folder, and the settings that they include. A relative hooks path would be read
    from the work tree, so this one must be written again after a move."""
    settings = f"{MARK}\n[core]\n\thooksPath = {_quoted((folder / 'branch').as_posix())}\n"
    for name in (name for name in NAMES if name not in ON_CODE):
        settings += f'[hook "gitmem-{name}"]\n\tevent = {name}\n'
        settings += f"\tcommand = {_quoted(command(name))}\n"
    return {**{folder / "branch" / name: stub(name) for name in NAMES}, folder / "config": settings}
