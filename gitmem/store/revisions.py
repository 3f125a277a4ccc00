"""The memories that a commit changed, each as it was before and after."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from gitmem.records import codec
from gitmem.records.errors import InvalidInput
from gitmem.records.layout import id_in_name, is_memory_path
from gitmem.records.record import Record
from gitmem.store import history
from gitmem.store.history import Commit
from gitmem.store.store import Store

_MOST_FILES_READ_WHOLE = 500


@dataclass(frozen=True)
class Revision:
    """One memory before and after a commit. None means absent, or with `broken`, unreadable."""

    id: str
    path: str
    before: Record | None
    after: Record | None
    broken: bool = False


def revisions(store: Store, commit: Commit, only: Collection[str] | None = None) -> list[Revision]:
    """With `only`, just the memories with those ids. A file that was moved is still one memory."""
    changes = [change for change in commit.changes if is_memory_path(change.path)]
    if only and len(changes) > _MOST_FILES_READ_WHOLE:
        # In a large import, the files' names save reading thousands of others.
        changes = [c for c in changes if id_in_name(c.path) in (None, *only)] or changes
    found: dict[str, Revision] = {}
    for path, (old, new) in history.contents(store.objects, changes).items():
        for is_new, data in ((False, old), (True, new)):
            if data is None:
                continue
            id = codec.id_in(data, path)
            if only is not None and id not in only:
                continue
            revision = replace(found.get(id) or Revision(id, path, None, None), path=path)
            try:
                record = store.parse(data, commit.oid, path)
            except InvalidInput:
                found[id] = replace(revision, broken=True)
            else:
                found[id] = (
                    replace(revision, after=record) if is_new else replace(revision, before=record)
                )
    return list(found.values())
