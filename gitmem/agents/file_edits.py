"""Edit other programs' files. All edits are decided first, and then all or none are made."""

import os
import stat
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.records.errors import InvalidInput, Refused


@dataclass(frozen=True)
class Edit:
    """None means that the file does not exist. `mode` is for a new file, before the umask."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int = 0o666

    @property
    def changes(self) -> bool:
        return self.before != self.after


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read_file(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InvalidInput(f"{path} is not a regular file", "move it away")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InvalidInput(
            f"{path} cannot be read: {error.strerror}", "check its owner and permissions"
        ) from None


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def check_writable(edit: Edit) -> None:
    """Check first, since a rename would replace even a file that its owner made read-only."""
    if edit.before is None and edit.path.is_symlink():
        raise Refused(
            f"{edit.path} is a link to a file that does not exist", "fix or remove the link"
        )
    target = real(edit.path)
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise Refused(f"{folder} is a file where a folder is needed", "move it away")
    for needed in (folder, target) if edit.before is not None else (folder,):
        if not os.access(needed, os.W_OK):
            raise Refused(f"{needed} is read-only", "make it writable, then try again")


def _put(path: Path, content: bytes | None, mode: int) -> None:
    target = real(path)
    if content is None:
        target.unlink(missing_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    kept = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    draft = target.with_name(f".gitmem-{uuid.uuid4().hex[:8]}.tmp")
    try:
        draft.touch(mode if kept is None else 0o600, exist_ok=False)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if kept is not None:
            draft.chmod(kept)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def apply(edits: Iterable[Edit]) -> None:
    done: list[Edit] = []
    for edit in edits:
        try:
            if read_file(edit.path) not in (edit.before, edit.after):
                raise OSError(0, "another program changed it meanwhile")
            _put(edit.path, edit.after, edit.mode)
        except OSError as error:
            for earlier in reversed(done):
                with suppress(OSError):
                    _put(earlier.path, earlier.before, earlier.mode)
            raise Refused(
                f"{edit.path} cannot be written: {error.strerror}",
                "nothing was changed, so fix that and try again",
            ) from None
        done.append(edit)


def remove_empty_folders(file: Path, keep: Collection[Path]) -> None:
    """Remove a deleted file's empty parents. Stop at a folder in `keep`, a link or one with
    files."""
    with suppress(OSError):
        for folder in file.parents:
            if folder in keep or folder.is_symlink():
                return
            with suppress(FileNotFoundError):
                folder.rmdir()
