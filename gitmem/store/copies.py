"""Find the safe copies of a clone's private store, which are kept in gitmem's data folder.

A copy belongs to an address and a person. The address is the remote's, or the clone's own path if
it has no remote. An address may be used again for something else, so a copy also has landmarks:
commits of the project, of which a clone must have one.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from gitmem.store import config, folders
from gitmem.store.checkout import Checkout
from gitmem.store.git import Git
from gitmem.store.store import Store

_URL = re.compile(
    r"(?:[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([^/\\:]{2,}):(?!//))(.*)"
)
_REMOTE_URL = re.compile(r"remote\..+\.url")
# Far enough back to have been pushed, and near enough for a hook to walk there.
_LANDMARK_DEPTH = 1000
_MOST_LANDMARKS = 20
# For a project with a remote and no commits yet.
_ANY = "any"


def _path_address(path: Path) -> str:
    return re.sub(r"[/\\]?\.git$", "", os.path.realpath(path))


def _remote_address(checkout: Checkout) -> str | None:
    """The same over SSH and HTTPS, and with or without a login or `.git`."""
    settings = config.of(checkout.git_dir)
    others = (settings[key] for key in sorted(settings) if _REMOTE_URL.fullmatch(key))
    if not (url := settings.get("remote.origin.url") or next(others, None)):
        return None
    if found := _URL.fullmatch(url):
        return f"{found[1] or found[2]}/{found[3].strip('/').removesuffix('.git')}".lower()
    return _path_address((checkout.work_tree or checkout.git_dir) / url.removeprefix("file://"))


def _prefix(checkout: Checkout, address: str) -> str:
    person = config.of(checkout.git_dir).get("user.name", "")
    digest = hashlib.sha256(ascii((address, person)).encode()).hexdigest()[:16]
    return f"{re.sub('[^a-z0-9]', '', Path(address).name.lower())[:24]}-{digest}"


def lines_of(file: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return file.read_text("utf-8", "replace").splitlines()
    return []


def write_lines(file: Path, lines: list[str]) -> None:
    """Whole or not at all. Call it with a lock that covers the file."""
    draft = file.with_suffix(".new")
    draft.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    draft.replace(file)


def _landmarks_file(copy: Path) -> Path:
    return copy / "gitmem" / "landmarks"


def _far_back(git: Git, start: str) -> list[str]:
    listed = git.maybe("rev-list", "--first-parent", f"-{_LANDMARK_DEPTH}", start, "--")
    return (listed or "").split()[-1:]


def _landmarks(checkout: Checkout, project: Store) -> list[str]:
    """Without a remote the code is none, since projects from one template share its commits."""
    of_memory = _far_back(project.git, project.tip() or "")
    if not _remote_address(checkout):
        return of_memory
    return [*of_memory, *(_far_back(checkout.git, "HEAD") or [_ANY])]


def note_landmarks(copy: Store, checkout: Checkout, project: Store) -> None:
    """Call it with the copy locked."""
    file, new = _landmarks_file(copy.git_dir), _landmarks(checkout, project)
    old = [mark for mark in lines_of(file) if mark not in (*new, _ANY)]
    write_lines(file, [*old, *new][-_MOST_LANDMARKS:])


def _at(address: str, checkout: Checkout, project: Store) -> list[Path]:
    used = lines_of(folders.copies_list(checkout.common_dir))
    return [
        copy
        for copy in _all_at(address, checkout)
        if copy.name in used
        or any(m == _ANY or project.objects.has_commit(m) for m in lines_of(_landmarks_file(copy)))
    ]


def _all_at(address: str, checkout: Checkout) -> list[Path]:
    return sorted(folders.copies_folder().glob(f"{_prefix(checkout, address)}-*.git"))


def _create(address: str, checkout: Checkout, project: Store) -> Path:
    folders.copies_folder().mkdir(0o700, parents=True, exist_ok=True)
    name = f"{_prefix(checkout, address)}-{_landmarks(checkout, project)[0][:8]}.git"
    copy = Store("private", folders.copies_folder() / name)
    copy.create_repository()
    return copy.git_dir


def of_clone(checkout: Checkout, project: Store, *, create: bool) -> list[Store]:
    """The copies of this project, with those from a time when this folder had no remote."""
    if not (create or folders.copies_folder().is_dir()):
        return []
    own, remote = _path_address(checkout.common_dir), _remote_address(checkout)
    found = _at(remote or own, checkout, project)
    if remote and not found and (checkout.common_dir / "shallow").exists():
        # Such a clone may lack every landmark.
        found = sorted(_all_at(remote, checkout), key=lambda copy: copy.stat().st_mtime)[-1:]
    if create and not found:
        found = [_create(remote or own, checkout, project)]
    earlier = _at(own, checkout, project) if remote else []
    return [Store("private", copy) for copy in dict.fromkeys([*found, *earlier])]


def every() -> list[Store]:
    return [Store("private", copy) for copy in sorted(folders.copies_folder().glob("*.git"))]


def related_to(private: Store) -> list[Store]:
    """The copies that share history with this store, under whatever address it had then."""
    tip = private.tip()
    roots = private.git.text("rev-list", "--max-parents=0", tip).split() if tip else []
    return [copy for copy in every() if any(map(copy.objects.has_commit, roots))]
