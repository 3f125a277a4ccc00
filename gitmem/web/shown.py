"""A memory as the page shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gitmem.recall.gate import Gate
from gitmem.recall.show import Warnings, listed
from gitmem.records.record import Entry
from gitmem.store.checkout import Checkout


@dataclass(frozen=True)
class ShownMemory(Entry):
    """`withheld` says why a recall would not serve it. `explain` has the parts of its score, if a
    search ranked it."""

    withheld: str | None
    warnings: tuple[str, ...] = ()
    explain: Mapping[str, float] = field(default_factory=dict)


def viewed(gate: Gate, entries: Sequence[Entry], checkout: Checkout | None) -> list[ShownMemory]:
    """With the warnings that an agent would get. A view of the past has no `checkout`."""
    warnings = Warnings(checkout, gate)
    return [
        ShownMemory(
            e.record,
            e.store,
            e.path,
            e.withheld,
            () if e.withheld else (*warnings.about(e.record),),
        )
        for e in listed(gate, entries)
    ]
