"""Where a `Memory` was opened: in a project, or in a folder that has only the person's memory."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from gitmem.index.database import Progress
from gitmem.index.workspace import Workspace
from gitmem.records.errors import StoreError
from gitmem.store import folders
from gitmem.store.checkout import Checkout, NoMemory, discover, has_memory, plain_folder

# The daemon sets this, to hand out the project's or the personal workspace that it keeps open.
keeper: ContextVar[Callable[[Checkout, bool], Workspace | None] | None] = ContextVar(
    "keeper", default=None
)


def has_personal_memory() -> bool:
    return folders.user_store_folder().is_dir() or folders.personal_folder().is_dir()


class Place:
    """Opens each of the two workspaces at its first use. `is_personal` says which one is in use."""

    def __init__(self, path: Path | None, progress: Progress | None, *, anywhere: bool) -> None:
        self.is_personal, self._progress = False, progress
        self._outside: NoMemory | None = None
        self._opened: dict[bool, Workspace] = {}
        self._own: list[Workspace] = []
        # The daemon works in the personal folder, which git may refuse to find since it is bare.
        is_stand_in = (path or Path.cwd()).resolve() == folders.personal_folder()
        try:
            self._checkout = plain_folder(path) if is_stand_in else discover(path)
        except NoMemory as error:
            if not anywhere:
                raise
            self._checkout, self._outside = plain_folder(path), error

    @property
    def has_project(self) -> bool:
        """Whether a project's memory is here, without asking a remote."""
        return not self._outside and has_memory(self._checkout)

    @property
    def workspace(self) -> Workspace:
        if self._outside and not self.is_personal:
            raise self._outside
        if self.is_personal not in self._opened:
            self._opened[self.is_personal] = self._open()
        return self._opened[self.is_personal]

    def _open(self) -> Workspace:
        if (keep := keeper.get()) and (kept := keep(self._checkout, self.is_personal)):
            return kept
        workspace = Workspace(self._checkout, self._progress, is_personal=self.is_personal)
        if self.is_personal:
            with suppress(OSError, StoreError):  # in a sandbox the index is kept in memory
                workspace.stores["project"].create_repository()
                workspace.folder.mkdir(exist_ok=True)
        self._own.append(workspace)
        return workspace

    def leave_enclosing_project(self) -> None:
        """From here on, work on the submodule or nested clone itself."""
        if inner := self._checkout.inner:
            self.close()
            self._checkout, self._opened, self._own = inner, {}, []

    def close(self) -> None:
        for workspace in self._own:
            workspace.close()
