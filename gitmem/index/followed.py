"""The copies of followed repositories. A machine has one of each, with its index and its vectors,
which all the projects that follow it share."""

import functools
import hashlib
from contextlib import suppress
from pathlib import Path

from gitmem import channel
from gitmem.index import catalog, database, vectors
from gitmem.index.catalog import Catalog
from gitmem.index.database import Progress
from gitmem.records.following import as_followed, origin_of
from gitmem.records.record import Record
from gitmem.store.store import Store


def followed_folder() -> Path:
    # Not in the cache, which may be emptied while the machine is offline.
    return Path(channel.data_folder(), "followed")


def key_of(url: str) -> str:
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16]


def agreement(project_folder: Path, url: str) -> Path:
    """The file that shows that a person has agreed to this address, in one clone."""
    return project_folder / "agreed" / key_of(url)


class _AsServed(Store):
    def parse(self, data: bytes, commit: str, path: str) -> Record:
        return as_followed(super().parse(data, commit, path))


class Copy:
    """The branch of `store` is the other repository's, after the check that a sync makes."""

    def __init__(self, url: str) -> None:
        self.url, self.origin = url, origin_of(url)
        self.store = Store("project", followed_folder() / f"{key_of(url)}.git")
        self.folder = self.store.git_dir / "gitmem"

    @functools.cached_property
    def catalog(self) -> Catalog:
        return Catalog.open(self.folder, self.origin)

    def catch_up(self, progress: Progress) -> bool:
        """Returns False if nothing has been fetched yet."""
        if not (tip := self.store.tip()):
            return False
        if self.catalog.commit_of(self.store.name) != tip:
            served = _AsServed(self.store.name, self.store.git_dir)
            self.catalog.catch_up(served, served.tip, progress)
        return True

    def close(self) -> None:
        with suppress(KeyError):
            self.__dict__.pop("catalog").db.close()

    def discard_index(self) -> None:
        self.close()
        for name in (catalog.FILE_NAME, vectors.FILE_NAME):
            database.discard(self.folder / name)
