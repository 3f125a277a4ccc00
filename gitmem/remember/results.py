"""What a write returns."""

from dataclasses import dataclass, field

from gitmem.records.record import StoreName
from gitmem.records.result import JsonResult
from gitmem.remember.commit import Written
from gitmem.remember.neighbours import Neighbour


@dataclass(frozen=True)
class Change(JsonResult):
    """The result of a request to change a memory.

    If there was nothing to do, `action` is "unchanged" and `commit` is None. If the change waits
    for a person, `action` is "proposed" and `proposal` is its name.
    """

    id: str
    action: str
    commit: str | None
    proposal: str | None
    warnings: tuple[str, ...] = field(default=(), kw_only=True)

    @staticmethod
    def of(id: str, done: str, written: Written) -> "Change":
        return Change(
            id, written.action(done), written.commit, written.proposal, warnings=written.warnings
        )


@dataclass(frozen=True)
class Remembered(Change):
    """The result of `remember`.

    `action` is "created", "proposed", or "reinforced" if the memory `id` already said this.
    """

    store: StoreName
    neighbours: tuple[Neighbour, ...]
    superseded: tuple[str, ...]
