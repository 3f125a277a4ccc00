"""Before each call, see whether a followed file has changed. Nearly always that takes only a few
reads of refs and of file times, and none of the Markdown reader's imports."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from gitmem.importing import followed
from gitmem.index.database import from_json
from gitmem.index.ledger import activity
from gitmem.index.workspace import Workspace
from gitmem.recall.branches import Branches
from gitmem.recall.context import agent_files
from gitmem.recall.gate import missing_lines_mark
from gitmem.records.errors import GitmemError
from gitmem.store import history


def _saved(workspace: Workspace, name: str) -> dict[str, Any]:
    return dict(from_json(workspace.ledger.marks.get(name) or "{}"))


def _save(workspace: Workspace, name: str, values: Mapping[str, Any]) -> None:
    workspace.ledger.marks.set(name, json.dumps(values))


def _import_counts(workspace: Workspace) -> list[int]:
    """How many memories come from files. It changes when anyone's import arrives."""
    return [workspace.catalog.count_links(relation) for relation in ("file", "old file")]


def _follow(workspace: Workspace, now: datetime, tips: Mapping[str, str]) -> None:
    saved, sizes = _saved(workspace, "followed"), _import_counts(workspace)
    if (saved.get("tips"), saved.get("sizes")) == (tips, sizes):
        return
    from gitmem.importing.follow import default_branch, old_imports

    seen: Mapping[str, str] = saved.get("tips", {})
    _, old_count = sizes
    has_old_imports = old_count not in (0, saved.get("sizes", [0, 0])[1])
    # A teammate's import may be from an older commit than this clone has followed to.
    has_new_imports = saved.get("sizes") != sizes
    for store in (workspace.stores["project"], workspace.stores["private"]):
        if has_old_imports and store.tip():
            old_imports.import_again(workspace, now, store, _newest(workspace, tips))
        if not followed.paths_in(store):
            continue
        for ref, tip in tips.items():
            default_branch.follow(
                workspace, now, store, tip, seen.get(ref), trusts_seen=not has_new_imports
            )
    workspace.catch_up()
    _save(workspace, "followed", {"tips": tips, "sizes": _import_counts(workspace)})


def _newest(workspace: Workspace, tips: Mapping[str, str]) -> str | None:
    """The tip of the local branch, or of the remote one if the local branch is behind it."""
    oids, git = list(tips.values()), workspace.stores["project"].git
    return (oids[0] if history.is_ancestor(git, oids[-1], oids[0]) else oids[-1]) if oids else None


def _stamp(path: Path) -> list[int]:
    with suppress(OSError, ValueError):
        status = path.stat()
        return [status.st_mtime_ns, status.st_size, status.st_ino]
    return []


def _note_missing_lines(workspace: Workspace, root: Path, branches: Branches) -> None:
    """Bring up to date the mark from which the gate learns what this checkout's files lack."""
    catalog = workspace.catalog
    threads = {*catalog.targets("file"), *agent_files.USUAL_FILES}
    watched = sorted(name for name in threads if _is_in_the_project(name))
    files = _digest([_stamp(root / name) for name in watched], _import_counts(workspace))
    tips = [*map(catalog.commit_of, workspace.stores)]
    commits = _digest(workspace.checkout.head(), branches.default_refs())
    saved = _saved(workspace, missing_lines_mark(root))
    # Look again if the files changed. New code commits matter only if the files lack a line, and
    # changes of the memory, such as a pin, only if something is withheld.
    if (
        saved.get("files") != files
        or (not saved.get("is_whole") and saved.get("commits") != commits)
        or (saved.get("ids") and saved.get("tips") != tips)
    ):
        from gitmem.importing.follow import missing_lines

        ids, is_whole = missing_lines.find(workspace, root, branches, watched)
        saved = {"files": files, "commits": commits, "tips": tips, "ids": ids, "is_whole": is_whole}
        _save(workspace, missing_lines_mark(root), saved)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def _is_in_the_project(thread: str) -> bool:
    """Anyone who can push can name a thread, so it may point outside the project."""
    return not thread.startswith(("external/", "/", ":")) and ".." not in thread.split("/")


def look(workspace: Workspace, now: Callable[[], datetime]) -> None:
    """Follow any change of the files. An error shows in `gitmem status`, and fails no call."""
    if not any(_import_counts(workspace)):
        return
    branches, checkout = Branches(workspace.checkout), workspace.checkout
    try:
        if workspace.ledger.is_saved:  # it is not in a read-only clone
            _follow(workspace, now(), branches.default_refs())
    except GitmemError as error:
        activity.note(workspace.folder, now(), "following", f"failed: {error}", ok=False)
    if checkout.work_tree:
        try:
            _note_missing_lines(workspace, checkout.work_tree, branches)
        except GitmemError:  # an earlier answer may no longer be true, so nothing is withheld
            _save(workspace, missing_lines_mark(checkout.work_tree), {})
