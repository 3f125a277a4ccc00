"""Most tests start from the same repository, and to copy it takes a tenth of the time."""

import os
import shutil
from pathlib import Path

from tests.repos import Repo

# These differ for every test, and no step leaves them in a repository.
_OWN_VARIABLES = {
    "HOME",
    "GIT_CONFIG_GLOBAL",
    "GITMEM_USER_STORE",
    "GITMEM_DATA_DIR",
    "PYTEST_CURRENT_TEST",
}


class Templates:
    """A step really runs once for each starting state. After that its result is copied."""

    def __init__(self, folder):
        self._folder = folder
        self._results = {}

    def after(self, step, path):
        """The repository at `path`, as `step(path)` leaves it."""
        key = (step, _starting_state(path))
        if key in self._results:
            shutil.rmtree(path, ignore_errors=True)
            shutil.copytree(self._results[key], path, copy_function=shutil.copy)
            Repo(path).git("update-index", "-q", "--refresh")  # git knows a file by its inode
        else:
            step(path)
            self._results[key] = shutil.copytree(path, self._folder / str(len(self._results)))
        return Repo(path)


def _starting_state(path):
    variables = {item for item in os.environ.items() if item[0] not in _OWN_VARIABLES}
    files = {
        (file.relative_to(folder), file.read_bytes())
        for folder in (path, Path(os.environ["HOME"]))
        for file in folder.rglob("*")
        if file.is_file() and file != path / ".git" / "index"
    }
    return frozenset(variables), frozenset(files)
