"""List what gitmem has put here, export the memories in it, and remove it. No remote is asked."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitmem.importing.export import to_jsonl
from gitmem.index.detect_agent import calling_agent
from gitmem.installation import in_repository, on_machine, parts
from gitmem.installation.parts import Part
from gitmem.records.actor import is_person, parse_actor
from gitmem.records.errors import GitmemError, InvalidInput, Refused, StoreError
from gitmem.records.layout import is_memory_path
from gitmem.records.record import Record, StoreName
from gitmem.records.result import JsonResult
from gitmem.records.text import one_line
from gitmem.store import folders, history
from gitmem.store.checkout import Checkout, nearest
from gitmem.store.store import Store

_GROUPS = {"here": in_repository.NAMES, "all": (*in_repository.NAMES, *on_machine.NAMES)}


@dataclass(frozen=True)
class Removed(JsonResult):
    """`failed` has the cause for each part that could not be removed whole."""

    removed: tuple[str, ...]
    failed: dict[str, str]
    exported: tuple[str, ...]
    notices: tuple[str, ...]


def refuse_an_agent() -> None:
    """This also runs outside a repository, where there is no request to ask."""
    given = os.environ.get("GITMEM_ACTOR")
    if not is_person(parse_actor(given)) if given else calling_agent():
        raise Refused("only a person can uninstall gitmem", "ask one to run this command")


def _records(store: Store) -> Iterator[Record]:
    """The bundle has the files that cannot be parsed."""
    if not (tip := store.tip()):
        return
    for path, _, entry in history.changed_files(store.objects, None, tip):
        if entry and entry.is_file and is_memory_path(path):
            with suppress(InvalidInput):
                yield store.parse(store.objects.read_blobs([entry.oid])[0], tip, path)


def _export_store(name: str, git_dir: Path, folder: Path) -> list[Path]:
    kind: StoreName = "project" if name == "project" else "user" if name == "user" else "private"
    store, lines, bundle = Store(kind, git_dir), folder / f"{name}.jsonl", folder / f"{name}.bundle"
    lines.write_text(to_jsonl(_records(store), kind), "utf-8", newline="\n")
    store.git.raw("bundle", "create", "--quiet", str(bundle), *parts.tips_in(git_dir), "--")
    return [lines, bundle]


def _export(chosen: Sequence[Part], folder: Path, doomed: Sequence[Path]) -> list[Path]:
    folder = folder.expanduser().resolve()
    if any(folder.is_relative_to(place.resolve()) for place in doomed):
        raise InvalidInput(f"{folder} would be removed too", "export to another folder")
    stores = {name: store for part in chosen for name, store in part.stores.items()}
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InvalidInput(f"{folder} is not empty", "export to a new folder")
        if stores:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        return [file for one in stores.items() for file in _export_store(*one, folder)]
    except (OSError, StoreError) as error:
        raise StoreError(f"the export failed, so nothing was removed: {error}") from None


class Installation:
    """All that gitmem has on this machine, and in the repository around `path` if there is one."""

    def __init__(self, path: Path | None = None) -> None:
        self.checkout: Checkout | None = None
        self.left_alone: list[str] = []
        try:
            self.checkout = nearest(path)
        except StoreError as error:
            self.left_alone.append(f"no repository is looked at: {error.cause}")
        here = in_repository.found(self.checkout) if self.checkout else []
        self.here = [part for part in here if part.places or part.notices]
        self.machine = [p for p in on_machine.found(self.checkout) if p.places or p.notices]
        self.left_alone += on_machine.left_alone(self.checkout)

    def choose(self, words: Sequence[str]) -> list[Part]:
        """A part that is not there is passed over, so that a script can run twice."""
        names = {name for word in words for name in _GROUPS.get(word, [word])}
        if unknown := sorted(names.difference(_GROUPS["all"])):
            choices = ", ".join([*_GROUPS, *_GROUPS["all"]])
            raise InvalidInput(f"{one_line(unknown[0])!r} is not a part", f"choose from {choices}")
        return [part for part in (*self.here, *self.machine) if part.name in names]

    def remove(self, chosen: Sequence[Part], export_to: Path | None) -> Removed:
        refuse_an_agent()
        for part in chosen:
            if part.obstacle:
                raise Refused(f"nothing was removed, since {part.obstacle}", "leave it first")
        repositories = [self.checkout.common_dir.resolve()] if self.checkout else []
        if any(part in self.machine for part in chosen):
            repositories.append(folders.personal_folder())
        for repository in parts.existing(repositories):
            parts.stop_daemon(repository)
        doomed = [place for part in chosen for place in part.places if isinstance(place, Path)]
        exported = _export(chosen, export_to, doomed) if export_to else []
        failed, notices = {}, list[str]()
        for part in chosen:
            try:
                notices += part.remove() or ()
            except (OSError, GitmemError) as error:
                failed[part.name] = str(error)
        removed = tuple(part.name for part in chosen if part.name not in failed)
        return Removed(removed, failed, tuple(map(str, exported)), tuple(notices))
