"""The folders that gitmem writes to, and what to say when their disk is full or read-only."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs

from gitmem import channel
from gitmem.records.errors import StoreError


def user_store_folder() -> Path:
    default = platformdirs.user_data_path("gitmem", appauthor=False) / "user.git"
    return Path(os.environ.get("GITMEM_USER_STORE") or default).absolute()


def personal_folder() -> Path:
    """The index, the prompts and the daemon's files for all folders that have no memory."""
    return Path(channel.personal_dir())


def copies_folder() -> Path:
    """The safe copies of every project's private store."""
    return Path(channel.data_folder(), "projects")


def copies_list(common_dir: Path) -> Path:
    """Names the safe copies that this clone has used, one on each line."""
    return common_dir / "gitmem" / "copies"


def clone_name_file(folder: Path) -> Path:
    """Tells a clone apart from those that shared its private store before it did."""
    return folder / "clone"


def kept_outside(common_dir: Path | None) -> dict[str, list[Path]]:
    """The existing folders that gitmem keeps outside any clone, apart from the user store.

    `project` has the safe copies of this clone's private memories, which its other clones share.
    `other projects` has those of the rest. `personal` is for folders without a memory: it has
    prompts and quotes but no memories, and its daemon is that of a repository at that path.
    """
    names: list[str] = []
    with suppress(OSError):
        names = copies_list(common_dir).read_text("utf-8").split() if common_dir else []
    copies = sorted(copies_folder().glob("*.git"))
    return {
        "project": [copy for copy in copies if copy.name in names],
        "other projects": [copy for copy in copies if copy.name not in names],
        "personal": [folder for folder in [personal_folder()] if folder.is_dir()],
    }


def cache_folder() -> Path:
    return platformdirs.user_cache_path("gitmem", appauthor=False)


def model_folder() -> Path:
    # Not fastembed's default, the temp folder, which is emptied at a reboot.
    return Path(os.environ.get("GITMEM_MODEL_DIR") or cache_folder() / "models").absolute()


def hub_cache(models: Path, name: str) -> Path:
    """Where the hub's client keeps one model's files."""
    return models / f"models--{name.replace('/', '--')}"


def shipped(name: str) -> Path:
    """`templates` or `hooks`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def settings_file() -> Path:
    default = platformdirs.user_config_path("gitmem", appauthor=False) / "settings.toml"
    return Path(os.environ.get("GITMEM_SETTINGS") or default)


IS_FULL = "the disk is full; free some space, then try again"

_IN_A_SANDBOX = "in an agent's sandbox, use gitmem's MCP tools, which can write"
# With less, a command could fail halfway, or take the room that a commit needs.
_LEAST_FREE_BYTES = 2_000_000
_NO_ROOM = ("No space left", "Out of diskspace", "quota exceeded")


def has_room(folder: Path) -> bool:
    with suppress(OSError):
        total, _, free = shutil.disk_usage(folder)
        return free >= _LEAST_FREE_BYTES or not total  # some mounts report no size at all
    return True


def cannot_write(place: object, error: OSError) -> StoreError:
    is_barred = error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    cause = IS_FULL if error.errno == errno.ENOSPC else error.strerror or error
    if is_barred:
        return StoreError(f"cannot write to {place}: {cause}", _IN_A_SANDBOX)
    return StoreError(f"cannot write to {place}: {cause}")


def fault_behind(said: str, folder: Path) -> str | None:
    """For a git that failed in `folder`. It words these in many ways, and may omit the cause."""
    if "remote:" in said:
        return None
    if "Read-only file system" in said:
        return f"cannot write to {folder}: Read-only file system; {_IN_A_SANDBOX}"
    if any(sign in said for sign in _NO_ROOM) or ("write" in said and not has_room(folder)):
        return IS_FULL
    return None
