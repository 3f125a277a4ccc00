"""Which of a repository's packs gitmem made, and how many writes it has made since the last."""

import re
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"pack-[0-9a-f]{40,64}\.pack")


class OwnPacks:
    """Losing these notes costs only disk space, so a failure to write them is no error."""

    def __init__(self, git_dir: Path) -> None:
        self.folder = git_dir / "objects" / "pack"
        self._notes = git_dir / "gitmem" / "packs"

    def claim(self, said: str) -> None:
        """Note each pack that a text names."""
        with suppress(OSError):
            self._notes.mkdir(exist_ok=True)
            for name in _NAME.findall(said):
                (self._notes / name).touch()

    def sizes(self) -> dict[str, int]:
        """Those that `git gc` has not yet taken over, and that nobody has marked to be kept."""
        found = {}
        for note in self._notes.glob("pack-*.pack"):
            pack = self.folder / note.name
            with suppress(OSError):
                if not pack.exists():
                    note.unlink()
                elif not pack.with_suffix(".keep").exists():
                    found[note.name] = pack.stat().st_size
        return found

    def count_write(self) -> None:
        with suppress(OSError):
            self._notes.mkdir(exist_ok=True)
            with (self._notes / "writes").open("ab") as tally:
                tally.write(b".")

    def writes(self) -> int:
        with suppress(OSError):
            return (self._notes / "writes").stat().st_size
        return 0

    def forget_writes(self) -> None:
        (self._notes / "writes").unlink(missing_ok=True)
