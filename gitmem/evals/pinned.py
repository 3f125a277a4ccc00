"""The project's memory as of one commit, for a clone that has no branch there."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from gitmem.store.store import Store
from gitmem.workspace import Workspace


class _Pinned(Store):
    """It reads the real objects, and keeps its own notes in a scratch folder."""

    def __init__(self, real: Store, commit: str, scratch: Path) -> None:
        super().__init__(real.name, scratch)
        self.git, self.objects, self._commit = real.git, real.objects, commit

    def tip(self) -> str:
        return self._commit


@contextmanager
def workspace_at(workspace: Workspace, commit: str) -> Iterator[Workspace]:
    """The repository is left as it was: a branch made here would be stale at the next check."""
    with tempfile.TemporaryDirectory(prefix="gitmem-") as scratch:
        checkout = replace(workspace.checkout, common_dir=Path(scratch))
        with closing(Workspace(checkout, None)) as pinned:
            pinned.stores["project"] = _Pinned(workspace.stores["project"], commit, Path(scratch))
            yield pinned
