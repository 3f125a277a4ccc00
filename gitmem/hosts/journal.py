"""What `disconnect` cannot tell from the files: who else needs the launcher, and what was there,
but empty, before `connect`."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.hosts import launcher
from gitmem.hosts.edits import Edit, read_file, real


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()


def _shared_start(one: bytes, other: bytes) -> int:
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


class Journal:
    """A lost or damaged journal costs only the return of an empty file, folder or key."""

    def __init__(self) -> None:
        self.path = launcher.own_folder() / "connections.json"
        self._before = read_file(self.path)
        self.connections: set[tuple[str, str]] = set()
        self.empty_folders: set[Path] = set()
        self._patches: dict[str, tuple[str, int, int, bytes]] = {}
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(self._before or b"")
            self.connections = {(str(agent), str(root)) for agent, root in saved["connections"]}
            self.empty_folders = set(map(Path, saved["empty_folders"]))
            for path, (digest, head, tail, middle) in saved["patches"].items():
                self._patches[path] = (digest, int(head), int(tail), bytes.fromhex(middle))

    def note_file(self, path: Path, original: bytes | None, undone: bytes | None) -> None:
        """`undone` is what taking our entries out again would leave. Only the difference is kept,
        since settings can hold keys."""
        self._patches.pop(str(real(path)), None)
        if original is not None and original != undone:
            left = undone or b""
            head = _shared_start(original, left)
            tail = _shared_start(original[head:][::-1], left[head:][::-1])
            middle = original[head : len(original) - tail]
            self._patches[str(real(path))] = (_digest(undone), head, tail, middle)

    def original(self, path: Path, undone: bytes | None) -> bytes | None:
        patch = self._patches.pop(str(real(path)), None)
        if not patch or patch[0] != _digest(undone):
            return undone
        _, head, tail, middle = patch
        left = undone or b""
        return left[:head] + middle + left[len(left) - tail :]

    def note_folder_of(self, file: Path) -> None:
        with suppress(OSError):
            folder = next(parent for parent in file.parents if parent.exists())
            if not any(folder.iterdir()):
                self.empty_folders.add(folder)

    def edit(self) -> Edit:
        saved: dict[str, Any] = {
            "connections": sorted(self.connections),
            "empty_folders": sorted(map(str, self.empty_folders)),
            "patches": {path: [*p[:3], p[3].hex()] for path, p in sorted(self._patches.items())},
        }
        content = json.dumps(saved, indent=2).encode() + b"\n" if self.connections else None
        return Edit(self.path, self._before, content, 0o600)
