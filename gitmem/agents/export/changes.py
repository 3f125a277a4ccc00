"""Work out which exported files must change, and change them without touching the user's own."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.agents.file_edits import (
    Edit,
    apply,
    check_writable,
    read_file,
    real,
    remove_empty_folders,
)
from gitmem.recall.context.marks import file_mark
from gitmem.records.errors import InvalidInput
from gitmem.records.result import JsonResult


@dataclass(frozen=True)
class Exported(JsonResult):
    """The result of an export. Paths are relative to the project.

    `written` lists only the files that changed. `ids` lists every memory that the files now
    contain.
    """

    written: tuple[str, ...]
    removed: tuple[str, ...]
    ids: tuple[str, ...]
    omitted: int
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileChanges:
    edits: Sequence[Edit] = ()
    ids: Sequence[str] = ()
    notices: Sequence[str] = ()


def is_inside(path: Path, root: Path) -> bool:
    """Whether it is in the project once links are followed. git's own folder does not count."""
    target = real(path)
    return target.is_relative_to(real(root)) and ".git" not in target.relative_to(real(root)).parts


def is_ours(path: Path) -> bool:
    with suppress(InvalidInput):
        return file_mark((read_file(path) or b"").decode(errors="replace")) == "exported"
    return False


def reconcile(
    root: Path, wanted: Mapping[Path, tuple[str, Sequence[str]]], existing: Iterable[Path]
) -> FileChanges:
    """Plan the edits that give the `wanted` files, each with its text and ids.

    Files in `existing` that gitmem wrote are removed unless they are wanted.
    """
    edits, notices = [], []
    ids: list[str] = []
    for path, (text, its_ids) in wanted.items():
        name = path.relative_to(root).as_posix()
        if not is_inside(path, root):
            notices.append(f"{name} was not written: a link makes it point outside the project")
        elif (path.exists() or path.is_symlink()) and not is_ours(path):
            notices.append(f"{name} was not written: that file is not gitmem's")
        else:
            ids += its_ids
            before = read_file(path)
            if (before or b"").replace(b"\r\n", b"\n") != text.encode():
                edits.append(Edit(path, before, text.encode()))
    kept = set(map(real, wanted))
    stale = (p for p in sorted(existing) if real(p) not in kept and is_inside(p, root))
    edits += [Edit(path, read_file(path), None) for path in stale if is_ours(path)]
    return FileChanges(edits, ids, notices)


def apply_changes(
    root: Path, plans: Sequence[FileChanges], wanted: Iterable[str], dry_run: bool
) -> Exported:
    """Make the edits. Ids in `wanted` that end up in no file are counted as omitted."""
    edits = list({real(e.path): e for plan in plans for e in plan.edits if e.changes}.values())
    for edit in edits:
        check_writable(edit)
    if not dry_run:
        apply(edits)
        for edit in edits:
            if edit.after is None:
                # The tool's own folder stays, because it shows that the project uses the tool.
                remove_empty_folders(edit.path, {root, root / edit.path.relative_to(root).parts[0]})
    ids = dict.fromkeys(id for plan in plans for id in plan.ids)
    return Exported(
        tuple(e.path.relative_to(root).as_posix() for e in edits if e.after is not None),
        tuple(e.path.relative_to(root).as_posix() for e in edits if e.after is None),
        tuple(ids),
        len(set(wanted) - set(ids)),
        tuple(notice for plan in plans for notice in plan.notices),
    )
