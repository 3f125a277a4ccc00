"""Keep a clone's private store level with its safe copy, which the project's clones share.

The store itself stays in the clone. So it also outlives the home folder, which a container loses,
and it can be written from a sandbox.
"""

import uuid
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from gitmem.index.ledger import activity
from gitmem.index.request import Request
from gitmem.index.workspace import Workspace
from gitmem.records.actor import GITMEM
from gitmem.records.errors import GitmemError
from gitmem.remember.build import join
from gitmem.store import copies, folders, last_tip, packing
from gitmem.store.store import REF, Store
from gitmem.team.erase.cleanup import share_purges

_WHAT = "safe copy"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")
_TITLE = "Take in the private memories of another clone"


def _fetch(into: Store, source: Store, tip: str) -> None:
    if not into.objects.has_commit(tip):
        into.git.raw(*_FETCH, str(source.git_dir), REF, settings=["protocol.file.allow=always"])


def _last_agreed_file(private: Store, copy: Store) -> Path:
    return private.git_dir / "gitmem" / f"agreed-{copy.git_dir.stem}"


def _take_in(request: Request, copy: Store, theirs: str) -> None:
    workspace, private = request.workspace, request.stores["private"]
    _fetch(private, copy, theirs)
    if not copies.lines_of(folders.copies_list(request.checkout.common_dir)):
        # The first clone has no name, and keeps the checkpoints that it has.
        copies.write_lines(folders.clone_name_file(workspace.folder), [uuid.uuid4().hex[:8]])

    def joined(ours: str | None) -> str | None:
        both = join(request, private, ours, theirs, _TITLE)[0] if ours else theirs
        return None if both == ours else both

    private.advance(joined, "take in the safe copy")
    workspace.catch_up()


def _exchange(request: Request, copy: Store) -> None:
    private, project = request.stores["private"], request.stores["project"]
    agreed = _last_agreed_file(private, copy)
    private.create_repository()
    with private.writing(), copy.writing():
        share_purges(request.workspace, copy)
        # A copy that has not moved only follows, even where a person gave commits up.
        if (theirs := copy.tip()) and [theirs] != copies.lines_of(agreed):
            _take_in(request, copy, theirs)
        if (ours := private.tip()) is None:
            return
        copies.note_landmarks(copy, request.checkout, project)
        if ours != theirs:
            _fetch(copy, private, ours)
            copy.advance(lambda _: ours, "copy")
            packing.after_write(copy, ours)
        copies.write_lines(agreed, [ours])
        used = folders.copies_list(request.checkout.common_dir)
        copies.write_lines(used, sorted({*copies.lines_of(used), copy.git_dir.name}))


def _note(workspace: Workspace, now: datetime, failure: str | None) -> None:
    """Only a change is logged, since every command tries again."""
    results = [seen.ok for seen in activity.read(workspace.folder) if seen.what == _WHAT]
    if [True, *results][-1] != (failure is None):
        detail = f"private memories are only in this clone: {failure}" if failure else "works again"
        activity.note(workspace.folder, now, _WHAT, detail, ok=failure is None)


def keep_level(workspace: Workspace, now: Callable[[], datetime]) -> None:
    """It never fails, and runs no git command if there is nothing to copy."""
    private, project = workspace.stores["private"], workspace.stores["project"]
    try:
        if workspace.is_personal or last_tip.dropped(private):
            return
        for copy in copies.of_clone(workspace.checkout, project, create=bool(private.tip())):
            tips = {private.tip(), copy.tip()}
            if len(tips) > 1 or [*tips] != copies.lines_of(_last_agreed_file(private, copy)):
                _exchange(Request(workspace, GITMEM, now()), copy)
                _note(workspace, now(), None)
    except (GitmemError, OSError) as error:
        _note(workspace, now(), str(error))
