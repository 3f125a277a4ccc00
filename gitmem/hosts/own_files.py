"""Keep a set of generated files in a project, among files that are not ours."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gitmem.errors import InvalidInput
from gitmem.hosts.edits import Edit, apply, check_writable, read_file, real, remove_empty_folders
from gitmem.hosts.marks import file_mark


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
class Plan:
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
) -> Plan:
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
    return Plan(edits, ids, notices)


def carry_out(root: Path, plans: Sequence[Plan], wanted: Iterable[str], dry_run: bool) -> Exported:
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
