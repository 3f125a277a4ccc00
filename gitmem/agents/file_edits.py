"""Changes to other programs' files: decided in full first, then made all or not at all."""

import os
import stat
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gitmem.recall.context.marks import file_mark
from gitmem.records.errors import InvalidInput, Refused


@dataclass(frozen=True)
class Edit:
    """None stands for no file. `mode` is that of a new file, before the umask."""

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
    """A rename would replace even a read-only file, which its owner did not want changed."""
    if edit.before is None and edit.path.is_symlink():
        raise Refused(f"{edit.path} is a link to a file that does not exist", "mend or remove it")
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
                "nothing was changed, so try again when that is mended",
            ) from None
        done.append(edit)


def remove_empty_folders(file: Path, keep: Collection[Path]) -> None:
    """Upwards from a file that is gone, as far as a folder in `keep`, a link or a full one."""
    with suppress(OSError):
        for folder in file.parents:
            if folder in keep or folder.is_symlink():
                return
            with suppress(FileNotFoundError):
                folder.rmdir()


@dataclass(frozen=True)
class Exported:
    """Paths are relative to the project. `written` holds only the files that changed, and `ids`
    every memory that the files now hold."""

    written: tuple[str, ...]
    removed: tuple[str, ...]
    ids: tuple[str, ...]
    omitted: int
    notices: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class FileChanges:
    edits: Sequence[Edit] = ()
    ids: Sequence[str] = ()
    notices: Sequence[str] = ()


def is_inside(path: Path, root: Path) -> bool:
    """Wherever its links lead. git's own folder is not part of the project."""
    target = real(path)
    return target.is_relative_to(real(root)) and ".git" not in target.relative_to(real(root)).parts


def is_ours(path: Path) -> bool:
    with suppress(InvalidInput):
        return file_mark((read_file(path) or b"").decode(errors="replace")) == "exported"
    return False


def reconcile(
    root: Path, wanted: Mapping[Path, tuple[str, Sequence[str]]], existing: Iterable[Path]
) -> FileChanges:
    """`wanted` gives each file's text and ids. Ours among `existing` go unless they are wanted."""
    edits, notices = [], []
    ids: list[str] = []
    for path, (text, held) in wanted.items():
        name = path.relative_to(root).as_posix()
        if not is_inside(path, root):
            notices.append(f"{name} was not written: a link leads it outside the project")
        elif (path.exists() or path.is_symlink()) and not is_ours(path):
            notices.append(f"{name} was not written: that file is not gitmem's")
        else:
            ids += held
            before = read_file(path)
            if (before or b"").replace(b"\r\n", b"\n") != text.encode():
                edits.append(Edit(path, before, text.encode()))
    kept = set(map(real, wanted))
    stale = (p for p in sorted(existing) if real(p) not in kept and is_inside(p, root))
    edits += [Edit(path, read_file(path), None) for path in stale if is_ours(path)]
    return FileChanges(edits, ids, notices)


def carry_out(
    root: Path, plans: Sequence[FileChanges], wanted: Iterable[str], dry_run: bool
) -> Exported:
    """`wanted` are the ids that the files should hold; those that they do not are omitted."""
    edits = list({real(e.path): e for plan in plans for e in plan.edits if e.changes}.values())
    for edit in edits:
        check_writable(edit)
    if not dry_run:
        apply(edits)
        for edit in edits:
            if edit.after is None:
                # The tool's own folder stays: it is how we know that the project uses the tool.
                remove_empty_folders(edit.path, {root, root / edit.path.relative_to(root).parts[0]})
    ids = dict.fromkeys(id for plan in plans for id in plan.ids)
    return Exported(
        tuple(e.path.relative_to(root).as_posix() for e in edits if e.after is not None),
        tuple(e.path.relative_to(root).as_posix() for e in edits if e.after is None),
        tuple(ids),
        len(set(wanted) - set(ids)),
        tuple(notice for plan in plans for notice in plan.notices),
    )
