"""What a reader should know about a memory that is served."""

from datetime import date

from gitmem.grounding.branches import Branches
from gitmem.grounding.cites import CitedCode
from gitmem.index.catalog import Catalog
from gitmem.model import loops
from gitmem.model.outcomes import failure_note
from gitmem.model.record import STANDING, Record
from gitmem.recall import lookalikes
from gitmem.store.code import Checkout

_ASK = "the cause may lie elsewhere, so report outcome bad only if the memory is wrong"


class Warnings:
    """Judged against the reader's checkout as it is now. Make a new one for each read."""

    def __init__(self, checkout: Checkout | None, catalog: Catalog, today: date) -> None:
        """With no checkout, as for a read of the past, the code is not looked at."""
        self._catalog, self._today = catalog, today
        self._branches = Branches(checkout) if checkout else None
        self._code = (
            CitedCode(checkout, checkout.work_tree) if checkout and checkout.work_tree else None
        )

    def about(self, record: Record) -> list[str]:
        found = list(filter(None, [loops.warning(record, self._today)]))
        if record.failure and record.status in STANDING:
            found.append(f"reported bad, and waiting for a person: it {failure_note(record)}")
        if suspicion := self._catalog.suspects.get(record.id):
            found.append(f"in doubt on this machine: {suspicion}; {_ASK}")
        if not found and (doubt := lookalikes.warning(self._catalog, record)):
            found.append(doubt)
        unmerged = self._branches.warning(record) if self._branches else None
        if unmerged:  # its code is not here yet, which is not the same as stale
            return [*found, unmerged]
        if self._code:
            found += filter(None, map(self._code.warning, record.cites))
        return found
